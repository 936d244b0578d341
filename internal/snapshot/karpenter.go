package snapshot

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A NodePool is Karpenter's NodePool.
type NodePool struct {
	Meta
	// Class and ClassKind name its node class. That of Auto Mode has the kind NodeClass.
	Class, ClassKind string
	NodeLabels       map[string]string
	Requirements     []corev1.NodeSelectorRequirement
	// Taints leaves out startup taints, which do not count for scheduling.
	Taints []Taint
	// Limits holds only what is limited, by resource, and Used what its nodes have. CPU is in thousandths.
	Limits, Used map[string]int64
	// Unready holds the reason if its condition Ready is false, and is otherwise "".
	Unready string
}

// A manifest leaves the pool's nodes as they are.
func (p *NodePool) merge(earlier *NodePool) *NodePool {
	if !p.Proposed {
		return newer(p, earlier)
	}
	merged := *p
	merged.inherit(&earlier.Meta)
	merged.Used = earlier.Used
	return &merged
}

// A Selected is a subnet or a security group in an EC2NodeClass's status.
type Selected struct{ ID, Zone, ZoneID string }

// A NodeClass is Karpenter's EC2NodeClass.
type NodeClass struct {
	Meta
	GroupTerms, SubnetTerms []SelectorTerm
	// Groups and Subnets are what Karpenter reports to have selected, if HasStatus.
	Groups, Subnets []Selected
	HasStatus       bool
	// NoGroups and NoSubnets are set if a condition says that the selector matched nothing.
	NoGroups, NoSubnets bool
	IMDS                Metadata
	// PublicAddress is nil if it is left to the subnet.
	PublicAddress *bool
	// Family is its amiFamily, or the one in its alias.
	Family string
	// Role and Profile are names, of which it has one.
	Role, Profile string
	UserData      *UserData
	KubeletConfig Settings
}

// A SelectorTerm picks AWS resources by id, by name or by tags.
type SelectorTerm struct {
	ID, Name string
	Tags     map[string]string
}

// Selects reports whether the term picks a resource. Only a security group has a name.
func (t SelectorTerm) Selects(resource *Resource, name string) bool {
	switch {
	case t.ID != "":
		return t.ID == resource.ID
	case t.Name != "":
		return MatchesFilter(t.Name, name)
	}
	for key, pattern := range t.Tags {
		if value, has := resource.Tags[key]; !has || !MatchesFilter(pattern, value) {
			return false
		}
	}
	return len(t.Tags) > 0
}

// UnfilledIn returns the gap if the class is a manifest, and one of its terms has a placeholder.
func (c *NodeClass) UnfilledIn(terms []SelectorTerm) *fact.Gap {
	var values []string
	for _, term := range terms {
		values = append(values, term.ID, term.Name)
		for key, value := range term.Tags {
			values = append(values, key, value)
		}
	}
	return c.Unfilled(values...)
}
