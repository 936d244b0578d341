package keys

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Trouble is a way in which a key will not do.
type Trouble string

// The troubles. They stand in the ids of findings.
const (
	Gone        Trouble = "gone"
	OtherRegion Trouble = "region"
	NotEnabled  Trouble = "state"
	// Revoked is for the grant by which EKS uses the key of the secrets.
	Revoked Trouble = "grant"
	Refused Trouble = "refused"
)

// A Problem is one trouble with one key.
type Problem struct {
	Trouble Trouble
	// Name is the key's id, or an alias that leads to none. Key is nil if it is Gone, or in another region.
	Name string
	Key  *aws.Key
	// Refusals holds one actor's refused calls, if it is Refused. Advised holds those that only some volumes need.
	Refusals, Advised []access.Answer
	Facts             fact.EvidenceList
}

// Judge returns what is wrong with a use. With a gap there may be more.
func Judge(s *snapshot.Snapshot, use Use) ([]Problem, *fact.Gap) {
	problems, gap := judge(s, use)
	if use.Doubt != nil && (len(problems) > 0 || gap != nil) {
		return nil, use.Doubt
	}
	return problems, gap
}

func judge(s *snapshot.Snapshot, use Use) (problems []Problem, gap *fact.Gap) {
	name, gap := use.Key.Unpack()
	if name == "" || isOfAWS(name) {
		return nil, gap
	}
	found := lookUp(s, name)
	switch {
	case found.Trouble != "":
		return []Problem{found.Problem}, nil
	case found.gap != nil || found.Key.IsAWSManaged:
		return nil, found.gap
	case use.Purpose == Secrets:
		return revoked(s, found.Problem)
	}
	for _, actor := range use.users() {
		admission := admits(s, entry{actor, found.Key})
		if len(admission.refusals) == 0 {
			gap = fact.FirstGap(gap, admission.gap)
			continue
		}
		problem := found.Problem
		problem.Trouble, problem.Refusals, problem.Advised = Refused, admission.refusals, admission.advised
		problems = append(problems, problem)
	}
	return problems, gap
}

// isOfAWS reports whether a name is an alias such as aws/ebs. AWS makes its key when it is first needed, and keeps it usable.
func isOfAWS(name string) bool {
	return strings.HasPrefix(name, "alias/aws/") || strings.Contains(name, ":alias/aws/")
}

func isServiceLinked(actor *access.Actor) bool {
	return iam.Principal{Name: actor.Role}.IsServiceLinked()
}

// unsettled returns the gap for a name that only stands for one.
func unsettled(s *snapshot.Snapshot, name string) *fact.Gap {
	switch {
	case name == terraform.AfterApply:
		return fact.Need("a key that is known only after apply", "apply what it depends on first, and plan again")
	case !terraform.IsAddress(name) && (s.IsUnfilled(name) || iam.IsPlaceholder(name)):
		return fact.Need("the key that "+name+" stands for", "the manifests with the key spelt out")
	}
	return nil
}

// A lookup has a Trouble, a gap, or a key that is enabled.
type lookup struct {
	Problem
	gap *fact.Gap
}

var lookUp = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) (l lookup) {
	if l.gap = unsettled(s, name); l.gap != nil {
		return l
	}
	arn := access.KeyARN(s, name)
	if region := aws.ParseARN(name).Region; region != "" && s.Region != "" && region != s.Region {
		l.Trouble, l.Name = OtherRegion, name
		return l
	}
	target := access.KeyID(s, arn)
	id, gap := target.Unpack()
	if l.Name = id; id == "" {
		l.Name = aws.ParseARN(arn).Resource
		return l.lacking(s, name, gap, target.From())
	}
	if strings.Contains(name, "alias/") {
		l.Facts.Show("key of "+aws.ParseARN(arn).Resource, id, target.From())
	}
	found := aws.Keys.Get(s, id)
	key, ok := found.Get()
	switch {
	case !ok:
		return l.lacking(s, name, found.Gap(), found.From())
	case key.State == "" || key.State == "Creating":
		l.gap = aws.Keys.GapFor(s, id).For("the state of key " + id)
	case key.State != "Enabled" && key.State != "Updating": // a key works while its primary region changes
		l.Trouble = NotEnabled
	}
	l.Key = key
	return l
})

// lacking is for a key or an alias that was not found. An account's list says nothing of another's keys.
func (l lookup) lacking(s *snapshot.Snapshot, name string, gap *fact.Gap, list fact.Origin) lookup {
	switch account, home := aws.ParseARN(name).AccountID, access.Home(s).AccountID; {
	case account != "" && home == "":
		l.gap = fact.FirstGap(gap, aws.Callers.Need("the account that the cluster is in"))
	case account != "" && account != home:
		l.gap = fact.Need("the state, policy and grants of key "+l.Name+" in account "+account,
			"save the output of aws kms describe-key, get-key-policy and list-grants, with that account's credentials")
	case gap != nil:
		l.gap = gap
	default:
		l.Trouble = Gone
		l.Facts.Add(fact.ShowsAbsence(l.Name, "not found", list))
	}
	return l
}

// revoked takes EKS's word, since nothing tells its own grant from the others. The key's policy need not name the cluster's role.
func revoked(s *snapshot.Snapshot, problem Problem) ([]Problem, *fact.Gap) {
	cluster, _ := aws.EKS(s)
	if cluster.IsNew() {
		return nil, nil
	}
	health := failures.OfCluster(cluster)
	issue, ok := xslices.Find(health.All, func(f *failures.Failure) bool { return f.Reason == "KmsGrantRevoked" })
	if !ok {
		return nil, health.Gap
	}
	problem.Trouble, problem.Facts = Revoked, append(slices.Clone(problem.Facts), issue.Evidence())
	return []Problem{problem}, nil
}

// The calls that EC2 makes for whoever asks for a volume. AWS lists the advised ones too, as for an image that has another key.
// Their lack is no fault, but a remedy without them may leave the launch failing.
var (
	neededCalls  = []string{"kms:CreateGrant", "kms:Decrypt", "kms:GenerateDataKeyWithoutPlaintext"}
	advisedCalls = []string{"kms:DescribeKey", "kms:ReEncryptFrom", "kms:ReEncryptTo"}
)

type entry struct {
	actor *access.Actor
	key   *aws.Key
}

type admission struct {
	refusals, advised []access.Answer
	gap               *fact.Gap
}

var admits = snapshot.DeriveBy(func(s *snapshot.Snapshot, e entry) (a admission) {
	if e.actor.Lack != "" { // it can make no call at all, which is not the key's fault
		return a
	}
	ask := func(action string) access.Answer {
		return access.Ask(s, e.actor, access.Call{Action: action, Resource: access.KeyARN(s, e.key.ID), IsViaEC2: true})
	}
	for _, answer := range xslices.Map(neededCalls, ask) {
		if a.gap = fact.FirstGap(a.gap, answer.Allowed.Gap()); answer.Allowed.Is(false) {
			a.refusals = append(a.refusals, answer)
		}
	}
	a.advised = xslices.Filter(xslices.Map(advisedCalls, ask), func(answer access.Answer) bool {
		return answer.Allowed.Is(false) &&
			!slices.ContainsFunc(answer.Gates, func(g iam.Gate) bool { return g.Effect == iam.Denies })
	})
	return a
})
