package access

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Home returns the partition, region and account that the cluster is in. The account is "" if nothing tells.
var Home = snapshot.Derive(func(s *snapshot.Snapshot) aws.ARN {
	var arns []string
	if eks, ok := aws.EKS(s); ok {
		arns = append(arns, eks.ARN)
	}
	for _, h := range hosts.All(s) {
		if h.Instance != nil {
			arns = append(arns, h.Instance.Profile)
		}
		arns = append(arns, h.Role.Or(hosts.Role{}).ARN)
	}
	home := aws.ARN{Partition: "aws", Region: s.Region}
	for _, arn := range append(arns, xslices.Map(aws.Callers.Seen(s), (*aws.Caller).Key)...) {
		if parsed := aws.ParseARN(arn); parsed.AccountID != "" {
			home.Partition, home.AccountID = parsed.Partition, parsed.AccountID
			break
		}
	}
	return home
})

// ARN returns that of a resource in the cluster's region and account. iam.Some stands for either where it is not known.
func ARN(s *snapshot.Snapshot, service, resource string) string {
	arn := Home(s)
	arn.Service, arn.Resource = service, resource
	arn.Region, arn.AccountID = cmp.Or(arn.Region, iam.Some), cmp.Or(arn.AccountID, iam.Some)
	if service == "iam" {
		arn.Region = ""
	}
	return arn.String()
}

// IAM takes a role's name in any case.
var rolesByName = snapshot.Index(aws.Roles.Seen, func(r *aws.Role) string { return strings.ToLower(r.ID) })

// roleAt returns the role that an ARN names, with or without its path.
func roleAt(s *snapshot.Snapshot, arn string) (*aws.Role, bool) {
	parsed := aws.ParseARN(arn)
	return xslices.Find(rolesByName(s, strings.ToLower(aws.NameInARN(arn))), func(role *aws.Role) bool {
		return strings.HasPrefix(parsed.Resource, "role/") && aws.ParseARN(role.ARN).AccountID == parsed.AccountID
	})
}

// withPath returns a role's ARN as IAM spells it, if the role was read.
func withPath(s *snapshot.Snapshot, arn string) string {
	if role, ok := roleAt(s, arn); ok {
		return role.ARN
	}
	return arn
}

// RoleNamed returns the ARN of one of the account's own roles.
func RoleNamed(s *snapshot.Snapshot, name string) string {
	if role, ok := xslices.First(rolesByName(s, strings.ToLower(name))); ok && Home(s).AccountID == "" {
		return role.ARN
	}
	return withPath(s, ARN(s, "iam", "role/"+name))
}

// described returns the role with its boundary and its tags.
func described(s *snapshot.Snapshot, arn string) fact.Fact[*aws.Role] {
	role, ok := roleAt(s, arn)
	if ok && role.IsDescribed() {
		return fact.Known(role, role.From)
	}
	if gap := foreign(s, arn); gap != nil {
		return fact.Unknown[*aws.Role](gap)
	}
	name := aws.NameInARN(arn)
	return fact.Unknown[*aws.Role](
		missing(s, aws.Roles, name, "the permissions boundary of role "+name+", which only get-role shows"),
	)
}

// foreign returns the gap for a principal whose policies are not among those that were read.
func foreign(s *snapshot.Snapshot, arn string) *fact.Gap {
	parsed, name := aws.ParseARN(arn), aws.NameInARN(arn)
	_, isRead := roleAt(s, arn)
	switch home := Home(s).AccountID; {
	case isRead:
		return nil
	case iam.IsPlaceholder(arn) || parsed.AccountID == "":
		return fact.Need(
			"a role's whole ARN, where there is a placeholder or something else",
			"the manifests with the ARN spelt out",
		)
	case !strings.HasPrefix(parsed.Resource, "role/"):
		return fact.Need("the policies of "+arn+", since kubeseam reads only those of roles",
			"try the call with aws iam simulate-principal-policy")
	case len(rolesByName(s, strings.ToLower(name))) > 0, home != "" && home != parsed.AccountID:
		return fact.Need("the policies of role "+name+" in account "+parsed.AccountID,
			"save the output of aws iam get-account-authorization-details, with that account's credentials")
	}
	return nil
}

// missing returns the gap for one record, in words that name it.
func missing(s *snapshot.Snapshot, kind interface {
	GapFor(s *snapshot.Snapshot, key string) *fact.Gap
	Withheld(s *snapshot.Snapshot) map[string]*fact.Gap
}, key, what string,
) *fact.Gap {
	if gap := kind.Withheld(s)[key]; gap != nil {
		return gap
	}
	gap := *kind.GapFor(s, key)
	if gap.Kind == "" && !strings.Contains(gap.Needs, "after apply") {
		return &gap // a denial is the same for every record, and its advice says so
	}
	if !gap.Tried {
		gap.Needs = what
	}
	return &gap
}

// held returns the policy in a record.
func held(s *snapshot.Snapshot, kind *snapshot.KindOf[*aws.HeldPolicy], key, name string) iam.Policy {
	policy := iam.Policy{Name: name, Ref: kind.Ref(key)}
	switch record, ok := kind.Find(s, key); {
	case !ok:
		policy.Document = fact.Unknown[*aws.Policy](missing(s, kind, key, name))
	case record.Policy == nil:
		policy.Document = fact.Absent[*aws.Policy](record.From)
	default:
		policy.Document = fact.Known(record.Policy, record.From)
	}
	return policy
}

func unread(name string, gap *fact.Gap) iam.Policy {
	return iam.Policy{Name: name, Document: fact.Unknown[*aws.Policy](gap)}
}

func managed(s *snapshot.Snapshot, arn string) iam.Policy {
	return held(s, aws.ManagedPolicies, arn, "policy "+aws.NameInARN(arn))
}

var deletion = fact.Origin{Source: "the change", Planned: true}

// deletedRoles holds the names of those that a plan deletes.
var deletedRoles = snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
	names := map[string]bool{}
	for _, resource := range iac.InTerraform(s) {
		if role, ok := snapshot.WholeIn[*aws.Role](resource.Before); ok && resource.Action == terraform.Delete {
			names[role.ID] = true
		}
	}
	return names
})

// isDeleted reports whether a plan deletes a role, and makes no other in its place. That takes no list to show.
func isDeleted(s *snapshot.Snapshot, name string) bool {
	_, remains := aws.Roles.Find(s, name)
	return s.Before != nil && !remains && deletedRoles(s)[name] && aws.Roles.Unresolved(s) == nil
}

// ownPolicies returns a role's attached and inline policies, and its boundary unless it is known to have none.
var ownPolicies = snapshot.DeriveBy(func(s *snapshot.Snapshot, arn string) []iam.Set {
	name := aws.NameInARN(arn)
	identity := iam.Set{Kind: iam.Identity, Holder: "role " + name, Ref: aws.Roles.Ref(name)}
	if isDeleted(s, name) {
		identity.From = deletion
		return []iam.Set{identity}
	}
	if gap := foreign(s, arn); gap != nil {
		identity.Policies = []iam.Policy{unread("the policies of "+name, gap)}
		return []iam.Set{identity}
	}
	add := func(kind *snapshot.KindOf[*aws.NameList], what string, policy func(string) iam.Policy) {
		list, ok := kind.Find(s, name)
		if ok {
			identity.Policies = append(identity.Policies, xslices.Map(list.Items, policy)...)
			identity.From = cmp.Or(identity.From, list.From)
		}
		if what += " of role " + name; !ok || list.Partial {
			identity.Policies = append(identity.Policies, unread(what, missing(s, kind, name, what)))
		}
	}
	add(aws.AttachedPolicies, "the attached policies", func(arn string) iam.Policy { return managed(s, arn) })
	add(aws.InlinePolicyNames, "the inline policies", func(policy string) iam.Policy {
		return held(s, aws.InlinePolicies, aws.InlineKey(name, policy), "inline policy "+policy+" of role "+name)
	})

	boundary := iam.Set{Kind: iam.Boundary, Holder: identity.Holder, Ref: identity.Ref}
	switch role, gap := described(s, arn).Unpack(); {
	case gap != nil:
		boundary.Policies = []iam.Policy{unread("the permissions boundary of role "+name, gap)}
	case role.Boundary.Fact(role.From).Is(""):
		return []iam.Set{identity}
	default:
		boundary.Policies, boundary.From = []iam.Policy{managed(s, role.Boundary.Fact(role.From).Or(""))}, role.From
	}
	return []iam.Set{identity, boundary}
})

// controlPolicies returns the service control policies on an account, on each unit above it and on the root, as far as they were
// read, and whether that is all of them. Those that were not read are left out, and never make an answer unknown.
func controlPolicies(s *snapshot.Snapshot, account string) (sets []iam.Set, isWhole bool) {
	organization, isRead := xslices.First(aws.Organizations.Seen(s))
	if isRead && organization.Management == account {
		return nil, true
	}
	if !isRead {
		// It may be the management account. A complete list without an organization shows that there is none.
		return nil, aws.Organizations.Incomplete(s) == nil
	}
	const deepest = 7 // the account, five units and the root
	isWhole = true
	for target, level := account, 0; level < deepest; level++ {
		set, ok := controlSet(s, target)
		if len(set.Policies) > 0 {
			sets = append(sets, set)
		}
		isWhole = isWhole && ok
		parents, ok := aws.Parents.Find(s, target)
		if !ok || len(parents.Items) == 0 {
			return sets, isWhole && strings.HasPrefix(target, "r-")
		}
		target = parents.Items[0]
	}
	return sets, false
}

// controlSet takes a policy that was not read to allow everything, so that the others can still deny.
func controlSet(s *snapshot.Snapshot, target string) (set iam.Set, isWhole bool) {
	list, ok := aws.ControlPolicyLists.Find(s, target)
	if !ok {
		return set, false
	}
	set, isWhole = iam.Set{Kind: iam.Control, Holder: target, From: list.From}, !list.Partial
	for _, id := range list.Items {
		policy, ok := aws.ControlPolicies.Find(s, id)
		if isWhole = isWhole && ok; ok {
			set.Policies = append(set.Policies, iam.Policy{
				Name: "service control policy " + policy.Name, Ref: aws.ControlPolicies.Ref(id),
				Document: fact.Known(policy.Policy, policy.From),
			})
		}
	}
	if !isWhole {
		set.Policies = append(set.Policies, iam.Policy{Name: "those that are left out", Document: fact.Of(allowAll)})
	}
	return set, isWhole
}

var allowAll = &aws.Policy{Statements: []aws.Statement{{Actions: []string{"*"}, Resources: []string{"*"}}}}
