package snapshot

import (
	"maps"
	"slices"
)

// Resources is what a pod asks for, or a node has to give. CPU is in thousandths, and Memory and Storage in bytes.
type Resources struct {
	CPU, Memory, Storage, Pods int64
	// Other holds extended resources, such as GPUs.
	Other map[string]int64
}

// Plus returns the sum.
func (r Resources) Plus(other Resources) Resources {
	sum := Resources{r.CPU + other.CPU, r.Memory + other.Memory, r.Storage + other.Storage, r.Pods + other.Pods, r.Other}
	if len(other.Other) > 0 {
		sum.Other = maps.Clone(other.Other)
		for name, amount := range r.Other {
			sum.Other[name] += amount
		}
	}
	return sum
}

// Short returns the first resource of which r lacks what wanted asks for beside used, by its name in Kubernetes, or "".
func (r Resources) Short(used, wanted Resources) string {
	lacks := func(have, used, wanted int64) bool { return wanted > 0 && used+wanted > have }
	switch {
	case lacks(r.Pods, used.Pods, wanted.Pods):
		return "pods"
	case lacks(r.CPU, used.CPU, wanted.CPU):
		return "cpu"
	case lacks(r.Memory, used.Memory, wanted.Memory):
		return "memory"
	case lacks(r.Storage, used.Storage, wanted.Storage):
		return "ephemeral-storage"
	}
	for _, name := range slices.Sorted(maps.Keys(wanted.Other)) {
		if lacks(r.Other[name], used.Other[name], wanted.Other[name]) {
			return name
		}
	}
	return ""
}
