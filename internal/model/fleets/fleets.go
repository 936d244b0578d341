// Package fleets sorts a cluster's nodes, pods, load balancers and control plane into the classes that reach works on.
package fleets

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs lists the kinds that classes are made from, and that reach reads.
var Needs = snapshot.Inputs{
	hosts.Needs,
	controllers.Needs,
	aws.Interfaces,
	kube.AutoNodeClasses,
	reach.Needs,
}

// A Fleet is a class, with what is in it.
type Fleet struct {
	*reach.Class
	// Hosts is set for nodes. Those that are Next stand for what a group will launch there.
	Hosts []*hosts.Host
	// Compute is that of its members' nodes.
	Compute hosts.Compute
	// HasWorkers is set if some of them are not of the control plane.
	HasWorkers bool
	// onNodes holds the first two Nodes that its members run on, which tells whether any is on another.
	onNodes []string
}

// HasOtherThan reports whether some member runs on another Node than the named one.
func (f *Fleet) HasOtherThan(node string) bool {
	return len(f.onNodes) > 1 || (len(f.onNodes) == 1 && f.onNodes[0] != node)
}

// On returns the fleet's class, for one member on the named Node.
func (f *Fleet) On(node string) *Fleet { return &Fleet{Class: f.Class, onNodes: []string{node}} }

// IsApartFrom reports whether some member of each runs on a different Node.
func (f *Fleet) IsApartFrom(other *Fleet) bool {
	return slices.ContainsFunc(other.onNodes, f.HasOtherThan)
}

// Subjects returns its hosts as findings name them.
func (f *Fleet) Subjects() subject.Refs {
	subjects := make(subject.Refs, len(f.Hosts))
	for i, h := range f.Hosts {
		subjects[i] = h.Subject
	}
	return subjects
}

// A sorter makes one fleet of all that share a subnet, groups and a kind of compute.
type sorter struct {
	name   string
	ports  [2]int32
	fleets map[string]*Fleet
}

func newSorter(name string, ports [2]int32) *sorter { return &sorter{name, ports, map[string]*Fleet{}} }

func (t *sorter) add(subnet *aws.Subnet, groups []string, compute hosts.Compute, node string, addresses ...netip.Addr) *Fleet {
	groups = xslices.SortedSet(groups)
	key := subnet.ID + " " + strings.Join(groups, " ") + " " + string(compute)
	f := t.fleets[key]
	if f == nil {
		f = &Fleet{Class: &reach.Class{Name: t.name, Subnet: subnet, Groups: groups, SourcePorts: t.ports}, Compute: compute}
		t.fleets[key] = f
	}
	for _, address := range addresses {
		if address.IsValid() {
			f.Addresses = append(f.Addresses, address)
		}
	}
	if node != "" && len(f.onNodes) < 2 {
		f.onNodes = xslices.AppendNew(f.onNodes, node)
	}
	return f
}

func (t *sorter) sorted() (all []*Fleet) {
	for _, fleet := range xslices.InKeyOrder(t.fleets) {
		slices.SortFunc(fleet.Addresses, netip.Addr.Compare)
		all = append(all, fleet)
	}
	return all
}

// Nodes is the fleets of a cluster's machines and groups.
type Nodes struct {
	All []*Fleet
	// Unplaced holds the subjects whose subnet is not known, and Gap what would tell it.
	Unplaced subject.Refs
	Gap      *fact.Gap

	byName map[string]*Fleet // by Node name and by instance id
	// subnetGaps holds the gap of each group that may launch in a subnet which was not read.
	subnetGaps map[string]*fact.Gap
}

// Of returns the fleet of a Node or an instance.
func (n *Nodes) Of(name string) fact.Fact[*Fleet] {
	if f := n.byName[name]; f != nil {
		return fact.Known(f, f.Subnet.From)
	}
	return fact.Unknown[*Fleet](cmp.Or(n.Gap, aws.Instances.Gap()))
}

// OfNodes returns the fleets of the primary interfaces.
var OfNodes = snapshot.Derive(func(s *snapshot.Snapshot) *Nodes {
	nodes, sorter := &Nodes{byName: map[string]*Fleet{}, subnetGaps: map[string]*fact.Gap{}}, newSorter("nodes", reach.LinuxPorts)
	for _, h := range slices.Concat(hosts.All(s), hosts.Managed(s)) {
		if h.IsHybrid() || (!h.Next && h.Node == nil && h.Instance == nil) {
			continue
		}
		ids, groups, gap := Whereabouts(s, h)
		for _, id := range ids {
			subnet, subnetGap := aws.Subnets.Require(s, id).Unpack()
			if subnetGap != nil {
				gap = cmp.Or(gap, subnetGap)
				if h.Next {
					nodes.subnetGaps[h.Group] = subnetGap
				}
				continue
			}
			name, address := "", netip.Addr{}
			if h.Node != nil {
				name, address = h.Node.Name, h.Node.Address
			}
			if h.Instance != nil {
				address = h.Instance.Address
			}
			f := sorter.add(subnet, groups, h.Compute, name, address)
			f.Hosts, nodes.byName[name], nodes.byName[h.InstanceID()] = append(f.Hosts, h), f, f
		}
		if gap != nil {
			nodes.Unplaced, nodes.Gap = append(nodes.Unplaced, h.Subject), cmp.Or(nodes.Gap, gap)
		}
	}
	delete(nodes.byName, "")
	nodes.All = sorter.sorted()
	for _, f := range nodes.All {
		hasControlPlane := slices.ContainsFunc(f.Hosts, (*hosts.Host).IsControlPlane)
		f.HasWorkers = slices.ContainsFunc(f.Hosts, func(h *hosts.Host) bool {
			return !h.IsControlPlane() && (!h.Next || !hasControlPlane)
		})
	}
	return nodes
})
