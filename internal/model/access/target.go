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
	case service == "ecr" && isRepository && isOne && !IsEKSRegistry(t.account):
		t.take("repository "+repository, held(s, aws.RepositoryPolicies, aws.RepositoryKey(t.account, repository),
			"the policy of repository "+repository))
	case service == "ecr" && (IsEKSRegistry(t.account) || strings.EqualFold(c.Action, "ecr:GetAuthorizationToken")):
	case service == "sts" && arn.Service == "iam" && t.takeRole(s, c):
	case t.isOwn.Is(false) && arn.Service != "ec2": // images and subnets are shared without a policy
		t.leftOut = []string{"the resource's policy in account " + t.account + ", which has to allow the call too"}
	case slices.Contains(hasPolicies, service):
		t.leftOut = []string{"the resource's own policy"}
	}
	return t
}

var keylessCall = regexp.MustCompile(`(?i)^kms:(CreateKey|ListKeys|ListAliases|ListRetirableGrants|GenerateRandom|\w*CustomKeyStores?)$`)

func takesKey(action string) bool { return !keylessCall.MatchString(action) }

func (t *target) take(holder string, policy iam.Policy) {
	t.policies = []iam.Set{
		{Kind: iam.Resource, Holder: holder, Ref: policy.Ref, From: policy.Document.From(), Policies: []iam.Policy{policy}},
	}
}

func (t *target) takeKey(s *snapshot.Snapshot, arn string) {
	t.mustDefer = true
	id, gap := KeyID(s, arn).Unpack()
	if id == "" {
		t.take("key "+arn, unread("the key's policy", fact.FirstGap(gap, fact.Need("a key for "+arn+", which names none", "correct the ARN"))))
		return
	}
	parsed := aws.ParseARN(arn)
	parsed.Resource = "key/" + id
	t.arn = parsed.String()
	policy, grants := held(s, aws.KeyPolicies, id, "the policy of key "+id), aws.KeyGrants.Require(s, id)
	if !grants.IsKnown() {
		grants = fact.Unknown[*aws.GrantList](missing(s, aws.KeyGrants, id, "the grants of key "+id))
	}
	t.take("key "+id, policy)
	t.grants = &grants
}

// KeyARN returns the ARN for a key's id, for an alias, or for the ARN of either.
func KeyARN(s *snapshot.Snapshot, name string) string {
	switch {
	case strings.HasPrefix(name, "arn:"):
		return name
	case strings.HasPrefix(name, "alias/"):
		return ARN(s, "kms", name)
	}
	if key, ok := aws.Keys.Find(s, name); ok && key.ARN != "" {
		return key.ARN
	}
	return ARN(s, "kms", "key/"+name)
}

// KeyID returns the id of the key that the ARN of a key or an alias names. It is absent for an alias that does not exist, and ""
// for one of AWS's own whose key has yet to be made.
func KeyID(s *snapshot.Snapshot, arn string) fact.Fact[string] {
	parsed := aws.ParseARN(arn)
	if id, ok := strings.CutPrefix(parsed.Resource, "key/"); ok {
		return fact.Of(id)
	}
	if !IsHome(s, arn) {
		return fact.Unknown[string](fact.Need("the key behind "+arn+", which is of another account or region", "name the key by its own ARN"))
	}
	return fact.Map(aws.KeyAliases.Get(s, parsed.Resource), func(alias *aws.KeyAlias) string { return alias.Target })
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
		t.isOwn = fact.Unknown[bool](fact.FirstGap(found.Gap(), fact.Need("the account that owns bucket "+name, "ask as one of its roles")))
	}
}

// takeRole reports whether the trust policy has a say.
func (t *target) takeRole(s *snapshot.Snapshot, c Call) bool {
	role, ok := roleAt(s, c.Resource)
	switch name := aws.NameInARN(c.Resource); {
	case ok && role.Trust != nil:
		t.arn, t.policies = role.ARN, []iam.Set{credentials.TrustOf(role)}
	case c.needsTrust:
		gap := fact.FirstGap(foreign(s, c.Resource), missing(s, aws.Roles, name, "the trust policy of role "+name))
		t.take("role "+name, unread("the trust policy of role "+name, gap))
	default:
		return false
	}
	t.mustDefer = true
	return true
}

// eksRegistries are the accounts from which EKS serves its own images, to every account. "View Amazon container image registries
// for Amazon EKS add-ons" in its user guide lists them.
var eksRegistries = strings.Fields(`602401143452 013241004608 151742754352 918309763551 961992271922 877085696533 800184023465
	533267051163 900889452093 296578399912 491585149902 151610086707 333609536671 121268973566 761377655185 900612956339
	590381155156 455263428931 066635153087 759879836304 558608220178 730335286997 877088126301`)

// IsEKSRegistry reports whether an account is one of those.
func IsEKSRegistry(account string) bool { return slices.Contains(eksRegistries, account) }
