package access

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A target is the resource of a call, with the policies that it has of its own.
type target struct {
	// arn is that of the key, where the call names one of its aliases.
	arn string
	// account and region are "" if they are not known.
	account, region string
	isOwn           fact.Fact[bool]
	policies        []iam.Set
	mustDefer       bool
	grants          *fact.Fact[*aws.GrantList]
	leftOut         []string
	// isControlled is set if an organization's resource control policies can apply to it.
	isControlled bool
	// isOneSided is set if a policy that is left out has to allow the call.
	isOneSided bool
	// key is nil unless it is a key that was read.
	key *aws.Key
}

// hasPolicies holds the further services whose resources can have a policy, which is not read.
var hasPolicies = []string{
	"apigateway", "backup", "codeartifact", "codebuild", "dynamodb", "elasticfilesystem", "es", "events", "execute-api", "glue",
	"kafka-cluster", "kinesis", "kms", "lambda", "logs", "s3", "ecr", "secretsmanager", "ses", "sns", "sqs", "sts",
}

func targetOf(s *snapshot.Snapshot, a *Actor, c Call) target {
	arn, service, account := aws.ParseARN(c.Resource), serviceOf(c.Action), aws.ParseARN(a.Role).AccountID
	t := target{arn: c.Resource, region: cmp.Or(arn.Region, c.Region), isOwn: fact.Of(true)}
	t.isControlled = slices.Contains(hasPolicies, service) &&
		(len(aws.Organizations.Seen(s)) > 0 || aws.Organizations.Incomplete(s) != nil)
	if !strings.ContainsAny(arn.AccountID, "*"+iam.Some) {
		t.account = arn.AccountID
	}
	if t.account != "" {
		t.isOwn = fact.Of(t.account == account)
	}
	isOne := !strings.ContainsAny(arn.Resource, "*"+iam.Some) && t.account != ""
	repository, isRepository := strings.CutPrefix(arn.Resource, "repository/")
	switch {
	case c.IsPresigned:
	case service == "kms" && arn.Service == service && isOne:
		t.takeKey(s, c.Resource)
	case service == "kms" && takesKey(c.Action):
		t.mustDefer = true
		t.take("any key", unread("the key's policy",
			fact.Need("the one key that is meant, since its own policy has to allow the call", "give its ARN with --resource")))
	case service == "s3" && aws.BucketIn(c.Resource) != "":
		t.takeBucket(s, aws.BucketIn(c.Resource), account)
	case service == "ecr" && ((IsEKSRegistry(t.account) && pullCall.MatchString(c.Action)) || takesNoResource(c.Action)):
	case service == "ecr" && isRepository && isOne:
		t.takeRepository(s, repository)
	case service == "sts" && arn.Service == "iam" && isOne:
		t.takeRole(s, c.Resource)
	case service == "ecr" && t.isOwn.Is(false):
		t.take("account "+t.account, unread(
			"the repositories' policies",
			fact.Need(
				"the one repository that is meant, since its policy has to allow the call",
				"give its ARN with --resource",
			),
		))
	case (service == "s3" || service == "ecr") && c.IsPattern:
		t.takeDenials(s, service, c.Resource)
	case t.isOwn.Is(false) && arn.Service != "ec2": // images and subnets are shared without a policy
		t.leftOut = []string{"the resource's policy in account " + t.account + ", which has to allow the call too"}
		t.isOneSided = true
	case slices.Contains(hasPolicies, service) && !takesNoResource(c.Action):
		t.leftOut = []string{"the resource's own policy"}
	}
	return t
}

var pullCall = regexp.MustCompile(`(?i)^ecr:(BatchGetImage|GetDownloadUrlForLayer|BatchCheckLayerAvailability)$`)

// takeRepository takes a saved reply, which does not tell its region, for the cluster's region's unless its path names the other.
func (t *target) takeRepository(s *snapshot.Snapshot, name string) {
	key := aws.RepositoryKey(t.account, name)
	policy := held(s, aws.RepositoryPolicies, key, "the policy of repository "+name)
	from, gap := policy.Document.From(), policy.Document.Gap()
	isElsewhere := t.region != s.Region && s.Region != ""
	if isElsewhere && !from.Live && !strings.Contains(from.Source, t.region) && (gap == nil || !gap.Tried) {
		policy.Document = fact.Unknown[*aws.Policy](fact.Need(policy.Name+" in "+t.region,
			"save the output of aws ecr get-repository-policy for that region, in a file that has the region in its name"))
	}
	t.take("repository "+name, policy)
}

// takeDenials is for a pattern that matches several buckets or repositories. No one policy of theirs allows the call on all,
// but each that was read can deny it on some.
func (t *target) takeDenials(s *snapshot.Snapshot, service, pattern string) {
	kind, noun := aws.BucketPolicies, "bucket"
	if service == "ecr" {
		kind, noun = aws.RepositoryPolicies, "repository"
	}
	set := iam.Set{Kind: iam.Resource, Holder: "each " + noun + " that matches"}
	for _, record := range kind.Seen(s) {
		name := record.ID
		if service == "ecr" { // its statements name no resource, where a bucket's do
			_, name, _ = strings.Cut(name, "/")
			if !aws.MatchesWildcards(cmp.Or(aws.ParseARN(pattern).Resource, "*"), "repository/"+name) {
				continue
			}
		}
		if record.Policy != nil {
			denials := *record.Policy
			denials.Statements = xslices.Map(denials.Statements, withoutAllow)
			set.Policies = append(
				set.Policies,
				iam.Policy{
					Name:     "the policy of " + noun + " " + name,
					Ref:      kind.Ref(record.ID),
					Document: fact.Known(&denials, record.From),
				},
			)
		}
	}
	if len(set.Policies) > 0 {
		set.From = set.Policies[0].Document.From()
		t.policies = []iam.Set{set}
	}
	t.leftOut = []string{"the policy of any " + noun + " that was not read"}
}

// withoutAllow keeps an Allow in its place, so that the other statements keep their numbers, and has it name no action.
func withoutAllow(statement aws.Statement) aws.Statement {
	if !statement.Deny {
		statement.Actions, statement.NotAction = nil, false
	}
	return statement
}

func (t *target) take(holder string, policy iam.Policy) {
	t.policies = []iam.Set{
		{Kind: iam.Resource, Holder: holder, Ref: policy.Ref, From: policy.Document.From(), Policies: []iam.Policy{policy}},
	}
}

// IsHome reports whether an ARN is not known to be of another account or region than the cluster.
func IsHome(s *snapshot.Snapshot, arn string) bool {
	parsed, home := aws.ParseARN(arn), Home(s)
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	return !differ(parsed.AccountID, home.AccountID) && !differ(parsed.Region, home.Region)
}

func (t *target) takeBucket(s *snapshot.Snapshot, name, caller string) {
	t.take("bucket "+name, held(s, aws.BucketPolicies, name, "the policy of bucket "+name))
	// The list does not say whose it is, and is taken for the cluster's account's.
	home := cmp.Or(Home(s).AccountID, caller)
	switch found := aws.Buckets.Get(s, name); {
	case found.IsKnown():
		t.account, t.region, t.isOwn = home, found.Or(nil).Region, fact.Known(home == caller, found.From())
	case found.IsAbsent() && home == caller:
		t.isOwn = fact.Known(false, found.From())
	default:
		t.isOwn = fact.Unknown[bool](
			fact.FirstGap(found.Gap(), fact.Need("the account that owns bucket "+name, "ask as one of its roles")),
		)
	}
}

func (t *target) takeRole(s *snapshot.Snapshot, arn string) {
	t.mustDefer = true
	if role, ok := roleAt(s, arn); ok && role.Trust != nil {
		t.arn, t.policies = role.ARN, []iam.Set{credentials.TrustOf(role)}
		return
	}
	name := aws.NameInARN(arn)
	what := "the trust policy of role " + name
	t.take("role "+name, unread(what, fact.FirstGap(foreign(s, arn), missing(s, aws.Roles, name, what))))
}

// eksRegistries are the accounts from which EKS serves its own images, to every account. "View Amazon container image registries
// for Amazon EKS add-ons" in its user guide lists them.
var eksRegistries = strings.Fields(`602401143452 013241004608 151742754352 918309763551 961992271922 877085696533 800184023465
	533267051163 900889452093 296578399912 491585149902 151610086707 333609536671 121268973566 761377655185 900612956339
	590381155156 455263428931 066635153087 759879836304 558608220178 730335286997 877088126301`)

// IsEKSRegistry reports whether an account is one of those.
func IsEKSRegistry(account string) bool { return slices.Contains(eksRegistries, account) }
