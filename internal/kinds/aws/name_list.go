package aws

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A NameList is what a call lists of one resource, whose ID it has.
type NameList struct {
	Resource
	Items []string `json:"Items"`
	// Partial is set if there may be more, as on a further page.
	Partial bool `json:"Partial"`
}

// nameList sorts the items, so that two replies which list them in another order agree.
func nameList(id string, items []string, isPartial bool, from fact.Origin) *NameList {
	return &NameList{Resource: Resource{ID: id, From: from}, Items: xslices.SortedSet(items), Partial: isPartial}
}

func (l *NameList) isPartial() bool { return l.Partial }

func (l *NameList) leaveOpen() { l.Partial = true }

func (l *NameList) include(other pagedRecord) {
	l.Items = xslices.SortedSet(slices.Concat(l.Items, other.(*NameList).Items))
}
