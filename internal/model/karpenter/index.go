package karpenter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// MaySuit returns the pools that are worth a try for a demand, in no order and perhaps twice. Any other cannot give its nodes a
// label that the pod selects. It reports false if the pod's labels rule none out.
func MaySuit(s *snapshot.Snapshot, d *placement.Demand) ([]*kube.NodePool, bool) {
	var fewest [][]*kube.NodePool
	for _, labels := range d.Musts() {
		if lists := mayGive(s, d, labels); lists != nil && (fewest == nil || total(lists) < total(fewest)) {
			fewest = lists
		}
	}
	return slices.Concat(fewest...), fewest != nil
}

func total(lists [][]*kube.NodePool) (count int) {
	for _, pools := range lists {
		count += len(pools)
	}
	return count
}

// mayGive returns lists of the pools that may give a node one of the labels, which have one key. It is nil if any pool may.
func mayGive(s *snapshot.Snapshot, d *placement.Demand, labels []placement.Label) [][]*kube.NodePool {
	key := StandardKey(labels[0].Key)
	// Try names the first key that conflicts, and the zone is an obstacle of its own kind.
	mayNameZone := d.Zonal && key >= volumes.ZoneKey
	if key == volumes.ZoneKey || (mayNameZone && len(d.Zones) == 0) {
		return nil
	}
	lists := [][]*kube.NodePool{leavingOpen(s, key)}
	for _, label := range labels {
		lists = append(lists, poolsByLabel(s, placement.Label{Key: key, Value: label.Value}))
	}
	if mayNameZone {
		lists = append(lists, leavingOut(s, d.Zones[0]))
	}
	return lists
}

// named returns the first list of values to which the requirements limit a label.
func (r requirements) named(key string) ([]string, bool) {
	in, ok := xslices.Find(
		r[key],
		func(own corev1.NodeSelectorRequirement) bool { return own.Operator == corev1.NodeSelectorOpIn },
	)
	return in.Values, ok
}

var poolsByLabel = snapshot.IndexEach(kube.NodePools.Seen, func(pool *kube.NodePool) (labels []placement.Label) {
	own := ofPool(pool)
	for key := range own {
		values, _ := own.named(key)
		for _, value := range values {
			labels = append(labels, placement.Label{Key: key, Value: value})
		}
	}
	return labels
})

var poolsByKey = snapshot.IndexEach(kube.NodePools.Seen, func(pool *kube.NodePool) []string {
	return xslices.SortedKeys(ofPool(pool))
})

// leavingOpen returns the pools whose nodes may have a label, and that do not list its values.
var leavingOpen = snapshot.DeriveBy(func(s *snapshot.Snapshot, key string) []*kube.NodePool {
	pools := poolsByKey(s, key)
	if isWellKnown(key) {
		pools = kube.NodePools.Seen(s)
	}
	return xslices.Filter(pools, func(pool *kube.NodePool) bool {
		_, isNamed := ofPool(pool).named(key)
		return !isNamed
	})
})

// leavingOut returns the pools whose requirements rule a zone out.
var leavingOut = snapshot.DeriveBy(func(s *snapshot.Snapshot, zone string) []*kube.NodePool {
	return xslices.Filter(poolsByKey(s, volumes.ZoneKey), func(pool *kube.NodePool) bool {
		return !Allows(pool, volumes.ZoneKey, zone)
	})
})
