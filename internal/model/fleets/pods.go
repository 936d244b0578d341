package fleets

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Pods is the fleets of the addresses that pods have in the VPC. One with an interface of its own has that one's groups.
type Pods struct {
	All       []*Fleet
	byAddress map[netip.Addr]*Fleet
}

// OfPods sorts the pods, and the endpoints where the pods were not read.
var OfPods = snapshot.Derive(func(s *snapshot.Snapshot) *Pods {
	pods, sorter, vpc := &Pods{byAddress: map[netip.Addr]*Fleet{}}, newSorter("pods", reach.LinuxPorts), s.VPC.Or("")
	type place struct {
		eni    *aws.Interface
		subnet *aws.Subnet
	}
	known := map[place]*Fleet{}
	add := func(address netip.Addr, node string) {
		eni, found := aws.InterfaceAt(s, vpc, address)
		subnet, inVPC := aws.SubnetAt(s, vpc, address)
		switch f := known[place{eni, subnet}]; {
		case !found || !inVPC || pods.byAddress[address] != nil:
		case f != nil: // an interface is on one node
			f.Addresses, pods.byAddress[address] = append(f.Addresses, address), f
		default:
			var compute hosts.Compute
			if own, ok := kube.Nodes.Find(s, node); ok {
				compute = hosts.ComputeOf(own)
			} else if instance, ok := aws.Instances.Find(s, eni.Instance); ok && instance.Managed {
				compute = hosts.AutoMode
			}
			f = sorter.add(subnet, eni.Groups, compute, node, address)
			known[place{eni, subnet}], pods.byAddress[address] = f, f
		}
	}
	for _, pod := range kube.Pods.Seen(s) {
		for _, address := range pod.IPs {
			if !pod.Finished {
				add(address, pod.Node)
			}
		}
	}
	for _, set := range slices.Concat(kube.EndpointSlices.Seen(s), kube.Endpoints.Seen(s)) {
		for _, endpoint := range set.Endpoints {
			if endpoint.Pod != "" {
				add(endpoint.Address, endpoint.Node)
			}
		}
	}
	pods.All = sorter.sorted()
	return pods
})

// At returns the fleet of an address. It is absent if the address is outside the VPC, as on an overlay.
func At(s *snapshot.Snapshot, address netip.Addr) fact.Fact[*Fleet] {
	if f := OfPods(s).byAddress[address]; f != nil {
		return fact.Known(f, f.Subnet.From)
	}
	if gap := s.VPC.Gap(); gap != nil || !address.IsValid() {
		return fact.Unknown[*Fleet](fact.FirstGap(gap, kube.EndpointSlices.Need("a pod's address, which was redacted")))
	}
	if f := ofInterface(s, address); f != nil {
		return fact.Known(f, f.Subnet.From)
	}
	id := s.VPC.Or("")
	vpc, hasVPC := aws.VPCs.Find(s, id)
	subnets := aws.Subnets.In(s, id)
	_, inSubnet := aws.SubnetAt(s, id, address)
	switch {
	case inSubnet:
		return fact.Unknown[*Fleet](aws.Interfaces.GapForMore(s))
	case hasVPC && !slices.ContainsFunc(vpc.Ranges, func(r netip.Prefix) bool { return r.Contains(address) }):
		return fact.Absent[*Fleet](vpc.From)
	case !hasVPC && subnets.IsKnown():
		return fact.Absent[*Fleet](subnets.From())
	}
	return fact.Unknown[*Fleet](aws.Subnets.GapForMore(s))
}

// ofInterface is for an address that no pod was seen to have, such as a registered target's.
var ofInterface = snapshot.DeriveBy(func(s *snapshot.Snapshot, address netip.Addr) *Fleet {
	eni, found := aws.InterfaceAt(s, s.VPC.Or(""), address)
	subnet, inVPC := aws.SubnetAt(s, s.VPC.Or(""), address)
	if !found || !inVPC {
		return nil
	}
	return shared(s, sharedKey{subnet, strings.Join(eni.Groups, " ")})
})

type sharedKey struct {
	subnet *aws.Subnet
	groups string
}

var shared = snapshot.DeriveBy(func(_ *snapshot.Snapshot, key sharedKey) *Fleet {
	return newSorter("pods", reach.LinuxPorts).add(key.subnet, strings.Fields(key.groups), "", "")
})
