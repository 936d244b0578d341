// Package compat holds what is known of versions, as data: what each Kubernetes release takes away, and what each release of a
// controller needs. A bare number is a minor version of Kubernetes 1.
package compat

import (
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Newest is the newest minor version of Kubernetes that the tables cover.
const Newest = 37

// Name returns a minor version as people write it.
func Name(minor int) string { return "1." + strconv.Itoa(minor) }

// A Source says where a table comes from, and how far it goes.
type Source struct {
	// Facts is what the table tells, and From who published that.
	Facts, From string
	// Newest is the newest release that it covers.
	Newest string
}

// Origin returns the source as evidence cites it.
func (s Source) Origin() fact.Origin { return fact.Origin{Source: s.From} }

// Sources returns that of every table.
func Sources() []Source {
	all := []Source{APISource, KubeletSource, SkewSource, ImageSource, SupportSource}
	for _, c := range Controllers {
		all = append(all, c.Source)
	}
	return append(all, PodIdentitySource, DefinitionSource)
}

// Beyond returns the gap for a minor version that the tables do not cover, and nil for any other.
func Beyond(minor int) *fact.Gap {
	if minor <= Newest {
		return nil
	}
	return fact.Need("what Kubernetes changes after "+Name(Newest)+", where this release's tables end",
		"use a newer release of kubeseam")
}
