package network

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func eniRemedy(s *snapshot.Snapshot, user eniUser, isShared bool) check.Remedy {
	switch {
	case user.zone == "":
		return check.Do("Give each node an ENIConfig whose subnet lies in the node's zone.")
	case !isShared && user.name != podnet.DefaultConfig:
		return applyConfig(s, user.name, user.zone)
	}
	var remedy check.Remedy
	if _, exists := kube.ENIConfigs.Find(s, user.zone); !exists {
		remedy = applyConfig(s, user.zone, user.zone)
	}
	if user.name != podnet.DefaultConfig {
		return remedy.Do("One ENIConfig serves one zone. Change the label or annotation by which these nodes name " + user.name +
			", so that each names that of its zone.")
	}
	set := user.plugin.Set
	return remedy.Do("Have each node take the ENIConfig that is named after its zone. This restarts the VPC CNI:",
		s.Kubectl(set.Namespace, "set", "env", "daemonset/"+set.Name, "-c", user.plugin.Container.Name,
			"ENI_CONFIG_LABEL_DEF="+corev1.LabelTopologyZone))
}

func applyConfig(s *snapshot.Snapshot, name, zone string) check.Remedy {
	subnet := likelyPodSubnet(s, zone)
	if subnet == nil {
		return check.Do("Give ENIConfig " + name + " a spec.subnet for pods in " + zone + ". Make that subnet if there is none.")
	}
	spec := map[string]any{"subnet": subnet.ID}
	if groups := groupsFor(s, name); len(groups) > 0 {
		spec["securityGroups"] = groups
	}
	manifest := shell.JSON(map[string]any{
		"apiVersion": "crd.k8s.amazonaws.com/v1alpha1",
		"kind":       "ENIConfig",
		"metadata":   map[string]any{"name": name},
		"spec":       spec,
	})
	return check.Do("If "+subnet.Label()+" is the pods' subnet in "+zone+", apply this, here and in the code that owns the ENIConfigs:",
		shell.Format("%s | %s", shell.New("echo", manifest), s.Kubectl("", "apply", "-f", "-"))).
		About(subnet.Subject())
}

// groupsFor keeps an ENIConfig's security groups. A new one gets those on which the others agree, or else the node's.
func groupsFor(s *snapshot.Snapshot, name string) []string {
	if own, ok := kube.ENIConfigs.Find(s, name); ok {
		return own.Groups
	}
	sets := xslices.Map(kube.ENIConfigs.Seen(s), func(c *kube.ENIConfig) []string { return xslices.SortedSet(c.Groups) })
	if sets = slices.CompactFunc(sets, slices.Equal); len(sets) != 1 {
		return nil
	}
	return sets[0]
}

// sharedSpace is the range from which the guide of EKS takes the pods' subnets.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// likelyPodSubnet returns the one subnet of a zone that has no nodes and that a sign points to, or nil.
var likelyPodSubnet = snapshot.DeriveBy(func(s *snapshot.Snapshot, zone string) *aws.Subnet {
	holds := func(all []*fleets.Fleet, subnet *aws.Subnet) bool {
		return slices.ContainsFunc(all, func(f *fleets.Fleet) bool { return f.Subnet == subnet })
	}
	candidates := xslices.Filter(aws.Subnets.SeenIn(s, s.VPC.Or("")), func(subnet *aws.Subnet) bool {
		return subnet.Zone == zone && !holds(fleets.OfNodes(s).All, subnet) && !terraform.IsAddress(subnet.ID)
	})
	for _, sign := range []func(*aws.Subnet) bool{
		func(subnet *aws.Subnet) bool { return holds(fleets.OfPods(s).All, subnet) },
		func(subnet *aws.Subnet) bool { return slices.ContainsFunc(rangesOfConfigs(s), overlapping(subnet)) },
		func(subnet *aws.Subnet) bool { return overlapping(subnet)(sharedSpace) },
	} {
		if fitting := xslices.Filter(candidates, sign); len(fitting) == 1 {
			return fitting[0]
		}
	}
	return nil
})

func overlapping(subnet *aws.Subnet) func(netip.Prefix) bool {
	return func(r netip.Prefix) bool { return slices.ContainsFunc(subnet.Ranges, r.Overlaps) }
}

// rangesOfConfigs returns the VPC's ranges that hold the subnet of some ENIConfig, and no node.
func rangesOfConfigs(s *snapshot.Snapshot) []netip.Prefix {
	vpc, ok := aws.VPCs.Find(s, s.VPC.Or(""))
	if !ok {
		return nil
	}
	return xslices.Filter(vpc.Ranges, func(r netip.Prefix) bool {
		hasNodes := slices.ContainsFunc(fleets.OfNodes(s).All, func(f *fleets.Fleet) bool { return overlapping(f.Subnet)(r) })
		return !hasNodes && kube.ENIConfigs.Any(s, func(config *kube.ENIConfig) bool {
			subnet, ok := aws.Subnets.Find(s, config.Subnet)
			return ok && overlapping(subnet)(r)
		})
	})
}
