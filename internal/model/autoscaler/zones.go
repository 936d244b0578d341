package autoscaler

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// undecidedZone is the key of the groups that Simulate leaves undecided before it asks for their zones.
const undecidedZone = ""

var groupsByZone = snapshot.IndexEach(Groups, func(g *Group) []string {
	if g.ownerGap != nil || len(g.Zones) == 0 {
		return []string{undecidedZone}
	}
	return g.Zones
})

// MayBeIn returns the groups that may launch in one of the zones, in no order and perhaps twice. Any other suits no pod there.
func MayBeIn(s *snapshot.Snapshot, zones []string) []*Group {
	groups := slices.Clone(groupsByZone(s, undecidedZone))
	for _, zone := range zones {
		groups = append(groups, groupsByZone(s, zone)...)
	}
	return groups
}
