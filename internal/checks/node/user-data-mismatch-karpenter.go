package node

import (
	"cmp"
	"fmt"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// judgeClassImages compares the images that an EC2NodeClass selects with the family that Karpenter writes user data for.
func judgeClassImages(s *snapshot.Snapshot, h *hosts.Host) (faults []check.Fault, gap *fact.Gap) {
	family := images.Named(h.Class.Family)
	for _, found := range images.OfClass(s, h.Class) {
		image, isKnown := found.Get()
		switch {
		case !isKnown && (h.Class.Proposed || !workingClasses(s)[h.Class]):
			gap = cmp.Or(gap, found.Gap())
		case isKnown && family != "" && image.Family.Bootstrapper() != family.Bootstrapper():
			faults = append(faults, check.Fault{
				Cause:   "format",
				Summary: "These nodes cannot join: their user data does not suit their AMI.",
				Evidence: fact.EvidenceList{
					fact.Shows("amiFamily of "+h.Source, h.Class.Family, h.Class.From),
					fact.Shows("AMI", image.Label, found.From()),
				},
				Why: fmt.Sprintf("Karpenter writes user data for %s, as the family says, and %s is set up by %s.",
					family.Bootstrapper(), image.Family, image.Family.Bootstrapper()),
				Remedy: check.Do(matchFamily(h, image)),
			})
		}
	}
	return faults, gap
}

// workingClasses holds those that have a Ready node.
var workingClasses = snapshot.Derive(func(s *snapshot.Snapshot) map[*kube.NodeClass]bool {
	classes := map[*kube.NodeClass]bool{}
	for _, h := range hosts.All(s) {
		classes[h.Class] = classes[h.Class] || h.IsReady()
	}
	return classes
})

func matchFamily(h *hosts.Host, image images.Image) string {
	return fmt.Sprintf(
		"In %s, make amiFamily and amiSelectorTerms agree: select an image of that family, or name the family of %s.",
		h.Source,
		image.Family,
	)
}

// karpenterSettings holds the variable, and the chart's value, from which Karpenter writes each setting into user data.
var karpenterSettings = map[machine.Key]string{
	machine.ClusterName: "CLUSTER_NAME (settings.clusterName in its chart)",
	machine.APIEndpoint: "CLUSTER_ENDPOINT (settings.clusterEndpoint in its chart)",
	machine.ClusterCA:   "CLUSTER_CA_BUNDLE (settings.clusterCABundle in its chart)",
}
