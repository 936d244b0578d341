package podnet

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// kubeadmFile returns the ClusterConfiguration that was given, or nil unless all agree on the ranges.
func kubeadmFile(s *snapshot.Snapshot) *machine.KubeadmConfig {
	files := xslices.Without(machine.KubeadmConfigs.Seen(s), func(c *machine.KubeadmConfig) bool { return c.ServiceRange == "" })
	differs := func(c *machine.KubeadmConfig) bool {
		return c.ServiceRange != files[0].ServiceRange || c.PodRange != files[0].PodRange
	}
	if len(files) == 0 || slices.ContainsFunc(files, differs) {
		return nil
	}
	return files[0]
}

// SpecifiedRanges returns the pod ranges that an installer's file gives an overlay, for where no plugin was read.
func SpecifiedRanges(s *snapshot.Snapshot) []Range {
	if spec := iac.FilledIn(s).Spec; spec != nil && spec.PodRange.IsValid() {
		return []Range{{spec.PodRange, "pod range of the " + spec.Tool + " cluster", spec.From}}
	}
	// On a running cluster the plugin may be one that takes no notice of it.
	if file := kubeadmFile(s); file != nil && len(kube.Nodes.Seen(s)) == 0 {
		return parseRanges(file.PodRange, "networking.podSubnet", file.From)
	}
	return nil
}
