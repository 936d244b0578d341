package fleets

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var byDescription = snapshot.Index(aws.Interfaces.Seen, func(eni *aws.Interface) string { return eni.Description })

// across returns a fleet in each subnet, for something of AWS's that may have any address there.
func across(s *snapshot.Snapshot, name string, ports [2]int32, subnets, groups []string) fact.Fact[[]*Fleet] {
	sorter := newSorter(name, ports)
	for _, id := range subnets {
		subnet, gap := aws.Subnets.Require(s, id).Unpack()
		if gap != nil {
			return fact.Unknown[[]*Fleet](gap)
		}
		sorter.add(subnet, groups, "", "")
	}
	if len(subnets) == 0 {
		return fact.Unknown[[]*Fleet](fact.Need("the subnets of the "+name, "the whole reply that describes it"))
	}
	return fact.Of(sorter.sorted())
}

// OfBalancer returns a load balancer's fleets. Only a network load balancer keeps its addresses.
var OfBalancer = snapshot.DeriveBy(func(s *snapshot.Snapshot, b *aws.Balancer) fact.Fact[[]*Fleet] {
	found := across(s, "load balancer", reach.AWSPorts, b.Subnets, b.Groups)
	all, ok := found.Get()
	if !ok || b.Type != aws.Network {
		return found
	}
	_, name, _ := strings.Cut(b.ID, ":loadbalancer/")
	for _, f := range all {
		f.Unfiltered = len(b.Groups) == 0
		for _, eni := range byDescription(s, "ELB "+name) {
			if eni.Subnet == f.Subnet.ID && len(eni.Addresses) > 0 {
				f.Addresses = append(f.Addresses[:0], eni.Addresses[0].Addr())
			}
		}
	}
	return found
})

// OfControlPlane returns the fleets of the API servers. EKS moves its interfaces among all the cluster's subnets.
var OfControlPlane = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]*Fleet] {
	if eks, ok := aws.EKS(s); ok {
		groups := slices.Clone(eks.Groups)
		if id := primaryGroup(s, eks); id != "" {
			groups = append(groups, id)
		}
		if own := byDescription(s, "Amazon EKS "+eks.ID); len(own) > 0 {
			groups = own[0].Groups
		}
		return across(s, "control plane", reach.LinuxPorts, eks.Subnets, groups)
	}
	if isEKS := controllers.IsEKS(s); !isEKS.IsKnown() || isEKS.Is(true) {
		return fact.Unknown[[]*Fleet](aws.EKSClusters.GapForMore(s))
	}
	nodes := OfNodes(s)
	own := xslices.Filter(nodes.All, func(f *Fleet) bool { return slices.ContainsFunc(f.Hosts, (*hosts.Host).IsControlPlane) })
	if len(own) == 0 {
		return fact.Unknown[[]*Fleet](
			fact.FirstGap(nodes.Gap, kube.Nodes.Need("the control plane's machines, which are no Nodes that were read")))
	}
	return fact.Of(own)
})

// primaryGroup returns the group that EKS made. An old CLI leaves it out of the cluster's reply, but its tag tells.
func primaryGroup(s *snapshot.Snapshot, eks *aws.EKSCluster) string {
	for _, group := range aws.SecurityGroups.SeenIn(s, eks.VPC) {
		if eks.SecurityGroup == "" && group.Tags["aws:eks:cluster-name"] == eks.ID {
			return group.ID
		}
	}
	return eks.SecurityGroup
}

// OfEndpoint returns the fleets of an interface endpoint.
var OfEndpoint = snapshot.DeriveBy(func(s *snapshot.Snapshot, e *aws.VPCEndpoint) fact.Fact[[]*Fleet] {
	return across(s, "VPC endpoint", reach.AWSPorts, e.Subnets, e.Groups)
})
