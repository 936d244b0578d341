package signin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// byConfigMap mirrors aws-iam-authenticator, which compares each line with
// the caller's ARN in lower case. That of a role has no path, and that of a user has.
func byConfigMap(s *snapshot.Snapshot, q Query) fact.Fact[Mapping] {
	found := kube.ConfigMaps.Get(s, kube.AWSAuthMap)
	from := found.From()
	flawed := func(flaw Flaw, steps ...fact.Evidence) fact.Fact[Mapping] {
		return fact.Known(Mapping{Flaw: flaw, Steps: steps, From: from}, from)
	}
	configMap, gap := found.Unpack()
	switch {
	case found.IsAbsent():
		return flawed(NotMapped, fact.ShowsAbsence("ConfigMap kube-system/aws-auth", "none", from))
	case gap != nil:
		return fact.Unknown[Mapping](gap)
	}
	auth := configMap.Auth
	lines, wanted := auth.Users, q.ARN()
	if q.Kind == "role" {
		lines, wanted = auth.Roles, q.Bare().ARN()
		if auth.RolesFault != "" {
			return flawed(Unparsable, fact.Shows("mapRoles of aws-auth", auth.RolesFault, from))
		}
	}
	matches := xslices.Filter(lines, func(line kube.Mapping) bool {
		return strings.EqualFold(strings.TrimSpace(line.ARN), wanted)
	})
	var steps fact.EvidenceList
	for _, line := range matches {
		steps.Show("its line in aws-auth", describe(line), from)
	}
	steps = slices.CompactFunc(steps, fact.Evidence.Equal)
	switch {
	case len(steps) > 1:
		return flawed(LinesDisagree, steps...)
	case len(steps) == 1:
		return fact.Known(Mapping{Username: matches[0].Username, Groups: matches[0].Groups, Steps: steps, From: from}, from)
	case slices.Contains(auth.Accounts, q.Account):
		return fact.Known(
			Mapping{
				Username: wanted,
				From:     from,
				Steps:    fact.EvidenceList{fact.Shows("mapAccounts of aws-auth", q.Account, from)},
			},
			from,
		)
	}
	for _, line := range lines {
		near, shown := Parse(line.ARN), fact.Shows("nearest line in aws-auth", line.ARN, from).
			About(aws.AccessEntries.Ref(line.ARN), aws.RoleRef(line.ARN))
		switch {
		case near.key() == q.key() && near.Path != "":
			return flawed(OnlyWithPath, shown)
		case strings.EqualFold(near.Name, q.Name) && redactedAccount(near, q.Principal) != nil:
			return fact.Unknown[Mapping](redactedAccount(near, q.Principal))
		case redact.Suspected(near.Name):
			return fact.Unknown[Mapping](redact.Gap("an ARN in aws-auth", near.Name))
		case q.Profile != "" && strings.EqualFold(near.Name, aws.NameInARN(q.Profile)),
			near.Kind == "instance-profile" && strings.EqualFold(near.Name, q.Name):
			return flawed(OnlyItsProfile, shown)
		}
	}
	return flawed(NotMapped, fact.Shows("its line in aws-auth", "none", from))
}

func describe(line kube.Mapping) string {
	groups := strings.Join(xslices.SortedSet(line.Groups), ", ")
	return cmp.Or(line.Username, "no username") + " in " + cmp.Or(groups, "no group")
}

// The groups that mean something to every cluster on EKS.
const (
	NodesGroup        = "system:nodes"
	MastersGroup      = "system:masters"
	WindowsProxyGroup = "eks:kube-proxy-windows"
)

// MakesNode reports whether the node authorizer takes the principal for a kubelet, or it may do anything anyway.
func (m Mapping) MakesNode() bool {
	if m.Entry != nil && m.Entry.Type != "" {
		return m.Entry.Type != "STANDARD"
	}
	return slices.Contains(m.Groups, MastersGroup) ||
		(slices.Contains(m.Groups, NodesGroup) && strings.HasPrefix(m.Username, "system:node:"))
}

// ServesWindows reports whether a kube-proxy that signs in as the node may read Services.
func (m Mapping) ServesWindows() bool {
	return (m.Entry != nil && m.Entry.Type == "EC2_WINDOWS") || slices.Contains(m.Groups, WindowsProxyGroup) ||
		slices.Contains(m.Groups, MastersGroup)
}
