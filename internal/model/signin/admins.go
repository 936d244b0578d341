package signin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AdminNeeds is what tells who is an admin.
var AdminNeeds = snapshot.Inputs{Needs, kube.RoleBindings, kube.ClusterRoles, aws.AccessPolicies, aws.Callers}

// Admins returns the ARNs of the principals that have admin access, but for a creator that no API shows, and the gap if there may
// be more.
func Admins(s *snapshot.Snapshot) (admins []string, gap *fact.Gap) {
	mode, gap := Mode(s).Unpack()
	if mode == "" {
		return nil, gap
	}
	arns, gap := mapped(s, mode)
	for _, arn := range arns {
		admin := IsAdmin(s, Parse(arn))
		gap = cmp.Or(gap, admin.Gap())
		if admin.Is(true) {
			admins = append(admins, arn)
		}
	}
	return admins, gap
}

// mapped returns the principals that the mode's sources name, and the gap of a source that was not read.
func mapped(s *snapshot.Snapshot, mode aws.AuthMode) (arns []string, gap *fact.Gap) {
	if mode != aws.ConfigMapMode {
		for _, entry := range aws.AccessEntries.Seen(s) {
			arns = append(arns, entry.ID)
		}
		for _, principal := range aws.Principals.Seen(s) {
			arns = append(arns, principal.ID)
		}
		gap = aws.Principals.Incomplete(s)
	}
	if mode != aws.APIMode {
		configMap, mapGap := kube.ConfigMaps.Get(s, kube.AWSAuthMap).Unpack()
		gap = cmp.Or(gap, mapGap)
		if configMap != nil {
			for _, line := range slices.Concat(configMap.Auth.Roles, configMap.Auth.Users) {
				arns = append(arns, line.ARN)
			}
			for _, binding := range kube.RoleBindings.Seen(s) { // mapAccounts makes each ARN its own user name
				arns = append(arns,
					xslices.Filter(binding.Users, func(user string) bool { return strings.HasPrefix(user, "arn:") })...)
			}
		}
	}
	return xslices.SortedSet(arns), gap
}

// IsAdmin reports whether a principal may do anything in the cluster. A node's role does not count: nobody can sign in with it.
func IsAdmin(s *snapshot.Snapshot, p Principal) fact.Fact[bool] {
	found := Of(s, Query{Principal: p})
	m, ok := found.Get()
	switch {
	case !ok:
		return fact.Unknown[bool](found.Gap())
	case m.Flaw == LinesDisagree:
		return fact.Unknown[bool](
			fact.NeedKubectl("one line in aws-auth for "+p.Name+", which has several", "-n", "kube-system", "edit", "configmap",
				"aws-auth"),
		)
	case m.Flaw != NoFlaw, strings.Contains(m.Username, "{{EC2PrivateDNSName}}"):
		return fact.Known(false, m.From)
	case slices.Contains(m.Groups, MastersGroup):
		return fact.Known(true, m.From)
	case m.MakesNode():
		return fact.Known(false, m.From)
	}
	bound := isBound(s, m)
	if m.Entry == nil || bound.Is(true) {
		return bound
	}
	policies, ok := aws.AccessPolicies.Find(s, m.Entry.ID)
	switch {
	case ok && policies.MakeAdmin():
		return fact.Known(true, policies.From)
	case !ok || policies.Partial:
		return fact.Unknown[bool](aws.AccessPolicies.GapForMore(s))
	}
	return bound
}

var bindingsBySubject = snapshot.IndexEach(kube.RoleBindings.Seen, func(b *kube.RoleBinding) (subjects []string) {
	for _, group := range b.Groups {
		subjects = append(subjects, "group "+group)
	}
	return append(subjects, b.Users...)
})

func isBound(s *snapshot.Snapshot, m Mapping) fact.Fact[bool] {
	bindings := slices.Clone(bindingsBySubject(s, m.Username))
	for _, group := range append([]string{"system:authenticated"}, m.Groups...) {
		bindings = append(bindings, bindingsBySubject(s, "group "+group)...)
	}
	var gap *fact.Gap
	// A name that holds the session's can hardly be bound.
	if len(m.Groups) > 0 || !strings.Contains(m.Username, "{{") {
		gap = kube.RoleBindings.Incomplete(s)
	}
	for _, binding := range bindings {
		role, roleGap := kube.ClusterRoles.Get(s, binding.Role).Unpack()
		isBuiltIn := slices.Contains([]string{"admin", "edit", "view"}, binding.Role) ||
			strings.HasPrefix(binding.Role, "system:") ||
			strings.HasPrefix(binding.Role, "eks:")
		if binding.Role == "cluster-admin" || (role != nil && role.Unlimited) {
			return fact.Known(true, binding.From)
		}
		if !isBuiltIn {
			gap = cmp.Or(gap, roleGap)
		}
	}
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Known(false, m.From)
}

// Exists reports whether IAM still has a principal. A mapping outlasts the role that it names.
func Exists(s *snapshot.Snapshot, p Principal) fact.Fact[bool] {
	isCaller := aws.Callers.Any(s, func(caller *aws.Caller) bool { return Parse(caller.ARN).key() == p.key() })
	if role := Described(s, p); role.IsKnown() || isCaller || p.Kind == "root" {
		return fact.Known(true, role.From())
	}
	own := RoleNamed(s, p.Name)
	if own.key() != p.key() {
		return fact.Unknown[bool](
			fact.Need("whether "+p.ARN()+" still exists, since users and other accounts' roles are not read",
				"check with its credentials, or make a role of this account an admin too"),
		)
	}
	// A list of roles does not say whose it is.
	isForeign := func(role *aws.Role) bool { return Parse(role.ARN).Account != own.Account }
	if listed := aws.Roles.Get(s, p.Name); listed.IsAbsent() && !aws.Roles.Any(s, isForeign) {
		return fact.Known(false, listed.From())
	}
	return fact.Unknown[bool](aws.Roles.GapForMore(s))
}
