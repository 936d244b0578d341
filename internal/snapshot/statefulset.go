package snapshot

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A StatefulSet is kept for the claims that it makes.
type StatefulSet struct {
	Meta
	// Templates have the names of the volumes. Each pod gets a claim from each.
	Templates []*Claim
	// FirstOrdinal is the number of its first pod.
	FirstOrdinal, Replicas int32
}

// addClaimsOfStatefulSets adds the claims that manifests of StatefulSets will make.
// One stands for all of a template's: that of the first pod which has none yet.
func (d *draft) addClaimsOfStatefulSets() {
	sets, claims := StatefulSetsOf(d.Snapshot), ClaimsOf(d.Snapshot)
	for _, key := range slices.Sorted(maps.Keys(sets.byKey)) {
		set := sets.byKey[key]
		if !set.Proposed {
			continue
		}
		for _, template := range set.Templates {
			for n := range set.Replicas {
				claim := *template
				claim.Name = template.Name + "-" + set.Name + "-" + strconv.Itoa(int(set.FirstOrdinal+n))
				if _, exists := claims.byKey[claim.Key()]; !exists {
					claims.set(&claim)
					break
				}
			}
		}
	}
	for key, gap := range sets.withheld {
		claims.cover(List{Failure: gap, Withheld: []string{key}}, fact.Origin{})
	}
}
