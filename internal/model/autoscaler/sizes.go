package autoscaler

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Rooms returns all the amounts of CPU and memory that Simulate may compare a demand's with, however much that asks for.
// So it gives the same for two demands that differ only in size, unless one of these lies between them.
func Rooms(s *snapshot.Snapshot, g *Group, d *placement.Demand) (rooms []kube.Resources) {
	if g.ownerGap != nil || !slices.ContainsFunc(g.Zones, d.Allows) {
		return nil
	}
	add := func(room kube.Resources, node *kube.Node) {
		used := placement.Overhead(s, node)
		rooms = append(rooms, room, kube.Resources{CPU: room.CPU - used.CPU, Memory: room.Memory - used.Memory})
	}
	for _, node := range samplesOf(s, sampling{g, strings.Join(d.Keys(), "\n")}) {
		add(node.Allocatable, node)
	}
	if len(rooms) > 0 || g.Described(s).Gap() != nil {
		return rooms
	}
	allocatable, _ := g.allocatable(s)
	for _, zone := range g.Zones {
		if d.Allows(zone) {
			add(allocatable, g.next(s, d, zone).Node)
		}
	}
	if discovery, installed := g.Discovery.Get(); installed {
		capacity, _ := g.capacity(s)
		add(capacity, g.template(s, discovery.By.Version))
	}
	return rooms
}
