package paths

import (
	"slices"
	"sync"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Faults is Ask for a check, which has thousands of workloads to judge and shows only what is not allowed.
// An answer of allowed has no paths, and what AWS does with one class of pods is worked out once for all workloads.
func Faults(s *snapshot.Snapshot, from []*End, to Destination) Answer {
	isOpen := len(from) > 0
	for _, source := range from {
		behind := to.behind(source)
		isOpen = isOpen && len(behind.ends) > 0 && conclude(behind.steps).Is(true)
		for _, target := range behind.ends {
			isOpen = isOpen && isPlainlyOpen(s, source, target, behind, to.Protocol)
		}
	}
	if !isOpen {
		return Ask(s, from, to)
	}
	return Answer{Allowed: fact.Of(true)}
}

// A crossingKey is the same for connections from pods that AWS's gates treat alike.
type crossingKey struct {
	from podPlace
	to   *reach.Class
	port inet.Ports
}

var openCrossings = snapshot.Derive(func(*snapshot.Snapshot) *sync.Map { return new(sync.Map) })

// isPlainlyOpen knows only of a pod that dials a private address which is no pod's and no node's. It is false for any other.
func isPlainlyOpen(s *snapshot.Snapshot, from, to *End, behind resolution, protocol inet.Protocol) bool {
	target, isPlaced := to.class.Get()
	if from.peer.Pod == nil || !isPlaced || to.machine != nil || to.isPublic || to.shortcut != nil || behind.service != nil {
		return false
	}
	port := inet.Port(protocol, to.port)
	key := crossingKey{from.place, target, port}
	isOpen, isKnown := openCrossings(s).Load(key)
	if !isKnown {
		way := cross(s, from, to, port)
		isOpen = conclude(slices.Concat(way.steps, to.arrival(port, way.seenAs))).Is(true)
		openCrossings(s).Store(key, isOpen)
	}
	c := netpolicy.Connection{From: from.peer, To: to.peer, Port: port}
	return isOpen.(bool) && netpolicy.Judge(s, c, netpolicy.Egress).Passes.Is(true)
}
