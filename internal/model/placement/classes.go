package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Class is nodes that a demand cannot tell apart, but for their room. Demands are tried on classes, so that the work does not
// grow with pods times nodes.
type Class struct {
	Nodes []*kube.Node
	// others counts the further nodes that it stands for among Contenders.
	others int
	// roomiest returns the nodes that no other beats in every resource.
	roomiest func() []*kube.Node
	// Largest does the same for the nodes when they are empty.
	Largest func() []*kube.Node
}

// Classes sorts the nodes that were read for a demand.
func Classes(s *snapshot.Snapshot, d *Demand) []*Class {
	return ClassesBy(s, strings.Join(d.Keys(), "\n"))
}

// ClassesBy is Classes for any demand with the keys, which are joined by line breaks.
var ClassesBy = snapshot.DeriveBy(func(s *snapshot.Snapshot, keys string) []*Class {
	return classesOf(s, kube.Nodes.Seen(s), keys)
})

func classesOf(s *snapshot.Snapshot, all []*kube.Node, keys string) (classes []*Class) {
	for _, nodes := range Alike(s, all, strings.Split(keys, "\n")) {
		classes = append(classes, &Class{
			Nodes:    nodes,
			roomiest: sync.OnceValue(func() []*kube.Node { return roomiest(nodes, usedByNode(s)) }),
			Largest:  sync.OnceValue(func() []*kube.Node { return roomiest(nodes, nil) }),
		})
	}
	return classes
}

// Alike sorts nodes by the given labels, and by their zones, taints, drivers and state.
func Alike(s *snapshot.Snapshot, nodes []*kube.Node, keys []string) (sets [][]*kube.Node) {
	keys = slices.Concat(keys, xslices.SortedKeys(standardKeys))
	index := map[string]int{}
	for _, node := range nodes {
		signature := signatureOf(s, node, keys)
		i, seen := index[signature]
		if !seen {
			i = len(sets)
			index[signature] = len(sets)
			sets = append(sets, nil)
		}
		sets[i] = append(sets[i], node)
	}
	return sets
}

func signatureOf(s *snapshot.Snapshot, node *kube.Node, keys []string) string {
	parts := []any{
		node.Zone(),
		node.ComputeType(),
		node.KubeletVersion,
		kube.KubeletVersion(s, node).Or(""),
		node.Ready,
		node.Unschedulable,
		node.Deleting,
		node.Allocatable.Pods > 0,
		s.Clock.IsYoung(node.Created, node.ReadySince).Is(true),
	}
	for _, taint := range node.Taints {
		if strings.HasSuffix(taint.Key, "ClusterAutoscaler") {
			taint.Value = "" // a time, which differs on every node
		}
		parts = append(parts, taint)
	}
	for _, key := range keys {
		value, has := node.Labels[key]
		if key == nameKey {
			value = node.Name
		}
		parts = append(parts, has, value)
	}
	if registry, ok := kube.CSINodes.Find(s, node.Name); ok {
		parts = append(parts, registry.Drivers, registry.Migrated)
	}
	return fmt.Sprintln(parts...)
}

var usedByNode = snapshot.Derive(func(s *snapshot.Snapshot) map[string]kube.Resources {
	used := map[string]kube.Resources{}
	for _, pod := range kube.Pods.Seen(s) {
		if pod.Node != "" && !pod.Finished {
			used[pod.Node] = used[pod.Node].Plus(pod.Requests)
		}
	}
	return used
})

func roomiest(nodes []*kube.Node, used map[string]kube.Resources) (kept []*kube.Node) {
	free := map[*kube.Node]kube.Resources{}
	for _, node := range nodes {
		free[node] = less(node.Allocatable, used[node.Name])
	}
	byRoom := func(a, b *kube.Node) int {
		return cmp.Or(cmp.Compare(free[b].CPU, free[a].CPU), cmp.Compare(free[b].Memory, free[a].Memory),
			cmp.Compare(a.Name, b.Name))
	}
	for _, node := range slices.SortedFunc(slices.Values(nodes), byRoom) {
		beats := func(other *kube.Node) bool { return free[other].Short(kube.Resources{}, free[node]) == "" }
		if !slices.ContainsFunc(kept, beats) {
			kept = append(kept, node)
		}
	}
	return kept
}

// less returns what is left. Room for one pod is as good as room for many.
func less(have, used kube.Resources) kube.Resources {
	left := kube.Resources{
		CPU: have.CPU - used.CPU, Memory: have.Memory - used.Memory, Storage: have.Storage - used.Storage,
		Pods: min(have.Pods-used.Pods, 1), Other: maps.Clone(have.Other),
	}
	for name := range left.Other {
		left.Other[name] -= used.Other[name]
	}
	return left
}
