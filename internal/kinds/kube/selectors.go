package kube

import (
	"maps"
	"reflect"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A SelectingClass is Karpenter's EC2NodeClass or Auto Mode's NodeClass, which choose their nodes' network alike.
type SelectingClass interface {
	snapshot.Record
	Metadata() *Meta
	Subject() subject.Ref
	// Type says which of the two it is.
	Type() *Type
	Selects() fact.Fact[Selectors]
	// SetSelectors is for a draft's own copy.
	SetSelectors(Selectors)
}

// Selectors are the subnets and security groups that a class asks for, and those that it has got.
type Selectors struct {
	GroupTerms  []SelectorTerm `json:"GroupTerms"`
	SubnetTerms []SelectorTerm `json:"SubnetTerms"`
	// Groups and Subnets are what Karpenter reports to have selected, if HasStatus.
	Groups    []Selected `json:"Groups"`
	Subnets   []Selected `json:"Subnets"`
	HasStatus bool       `json:"HasStatus"`
	// NoGroups and NoSubnets are set if a condition says that the selector matched nothing.
	NoGroups  bool `json:"NoGroups"`
	NoSubnets bool `json:"NoSubnets"`
}

// TagKeys returns the keys that its terms name.
func (s Selectors) TagKeys() []string { return TagsIn(slices.Concat(s.GroupTerms, s.SubnetTerms)) }

// withStatusOf keeps the status of the present class, unless the terms that it is derived from change.
func (s Selectors) withStatusOf(old Selectors) Selectors {
	if reflect.DeepEqual(s.GroupTerms, old.GroupTerms) && reflect.DeepEqual(s.SubnetTerms, old.SubnetTerms) {
		s.Groups, s.Subnets, s.HasStatus = old.Groups, old.Subnets, old.HasStatus
	}
	return s
}

// A Selected is a subnet or a security group in a class's status.
type Selected struct {
	ID     string `json:"ID"`
	Zone   string `json:"Zone"`
	ZoneID string `json:"ZoneID"`
}

// A SelectorTerm picks AWS resources by id, by name or by tags.
type SelectorTerm struct {
	ID   string            `json:"ID"`
	Name string            `json:"Name"`
	Tags map[string]string `json:"Tags"`
}

// TagsIn returns the keys that the terms name.
func TagsIn(terms []SelectorTerm) (keys []string) {
	for _, term := range terms {
		keys = slices.AppendSeq(keys, maps.Keys(term.Tags))
	}
	return keys
}

// UnfilledIn returns the gap if the object is a manifest, and one of the terms has a placeholder.
func (m *Meta) UnfilledIn(terms []SelectorTerm) *fact.Gap {
	var values []string
	for _, term := range terms {
		values = append(values, term.ID, term.Name)
		for key, value := range term.Tags {
			values = append(values, key, value)
		}
	}
	return m.Unfilled(values...)
}

type selectorTerm struct {
	ID   string            `json:"id"`
	Name string            `json:"name"`
	Tags map[string]string `json:"tags"`
}

func (t selectorTerm) convert() SelectorTerm { return SelectorTerm(t) }

type selected struct {
	ID     string `json:"id"`
	Zone   string `json:"zone"`
	ZoneID string `json:"zoneID"`
}

func (s selected) convert() Selected { return Selected(s) }

// selectorSpec and selectorStatus are the parts of an object that both kinds have.
type selectorSpec struct {
	GroupTerms  []selectorTerm `json:"securityGroupSelectorTerms"`
	SubnetTerms []selectorTerm `json:"subnetSelectorTerms"`
}

type selectorStatus struct {
	Subnets    []selected  `json:"subnets"`
	Groups     []selected  `json:"securityGroups"`
	Conditions []condition `json:"conditions"`
}

func convertSelectors(spec selectorSpec, status selectorStatus, meta Meta) Selectors {
	hasStatus := len(status.Conditions)+len(status.Subnets) > 0 && !meta.Proposed
	return Selectors{
		GroupTerms:  xslices.Map(spec.GroupTerms, selectorTerm.convert),
		SubnetTerms: xslices.Map(spec.SubnetTerms, selectorTerm.convert),
		Groups:      xslices.Map(status.Groups, selected.convert),
		Subnets:     xslices.Map(status.Subnets, selected.convert),
		HasStatus:   hasStatus,
		NoGroups:    hasStatus && conditionOf(status.Conditions, "SecurityGroupsReady").Reason == "SecurityGroupsNotFound",
		NoSubnets:   hasStatus && conditionOf(status.Conditions, "SubnetsReady").Reason == "SubnetsNotFound",
	}
}
