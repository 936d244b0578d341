package scaleup

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A sizeClass is the demands that no group or pool tells apart. Pods that are each sized by themselves fall into a few.
type sizeClass struct {
	// shape is the demand without its CPU and memory. Equal ones are one pointer.
	shape       *placement.Demand
	cpu, memory int64
}

func sizeClassOf(s *snapshot.Snapshot, d *placement.Demand) sizeClass {
	shape := shapeOf(s, d)
	limits := limitsOf(s, shape)
	return sizeClass{shape, roundUp(d.Requests.CPU, limits.cpu), roundUp(d.Requests.Memory, limits.memory)}
}

// demand returns one that stands for all of the class.
func (c sizeClass) demand() *placement.Demand {
	d := *c.shape
	d.Requests.CPU, d.Requests.Memory = c.cpu, c.memory
	return &d
}

var shapes = snapshot.Derive(func(*snapshot.Snapshot) *sync.Map { return &sync.Map{} })

func shapeOf(s *snapshot.Snapshot, d *placement.Demand) *placement.Demand {
	shape := *d
	shape.Requests.CPU, shape.Requests.Memory = 0, 0
	key, _ := json.Marshal(shape) // plain data, which cannot fail
	shared, _ := shapes(s).LoadOrStore(string(key), &shape)
	return shared.(*placement.Demand)
}

// limits holds, sorted, the greatest amounts that something has room for.
type limits struct{ cpu, memory []int64 }

var limitsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, shape *placement.Demand) limits {
	rooms := []kube.Resources{{}} // a pod that asks for none of a resource never lacks it
	for _, group := range groupsFor(s, shape) {
		rooms = append(rooms, autoscaler.Rooms(s, group, shape)...)
	}
	rooms = append(rooms, xslices.Map(poolsFor(s, shape), karpenter.Room)...)
	return limits{
		cpu:    xslices.SortedSet(xslices.Map(rooms, func(room kube.Resources) int64 { return room.CPU })),
		memory: xslices.SortedSet(xslices.Map(rooms, func(room kube.Resources) int64 { return room.Memory })),
	}
})

// roundUp returns the least of the limits that an amount does not exceed, or else an amount that exceeds them all.
func roundUp(amount int64, sorted []int64) int64 {
	if i, _ := slices.BinarySearch(sorted, amount); i < len(sorted) {
		return sorted[i]
	}
	return sorted[len(sorted)-1] + 1
}
