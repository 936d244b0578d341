package kube

import (
	"maps"
	"slices"
)

// KeptKeys holds the keys whose values are kept as they are. The manual lists them.
type KeptKeys struct{ Annotations, Nginx, Cilium, Variables, Flags []string }

// Kept returns them in no order. The load balancers' annotations have a catalogue of their own.
func Kept() KeptKeys {
	keys := func(set map[string]bool) []string { return slices.Collect(maps.Keys(set)) }
	flags := slices.Collect(maps.Keys(flagsInUse))
	for _, forms := range flagsOfSoftware {
		for name, form := range forms {
			if form < seenFlag {
				flags = append(flags, name)
			}
		}
	}
	variables := maps.Clone(variablesInUse)
	for _, own := range variablesOfSoftware {
		maps.Copy(variables, own)
	}
	return KeptKeys{keys(wholeAnnotations), keys(nginxValues), keys(ciliumKeys), keys(variables), flags}
}
