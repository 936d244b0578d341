package paths

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/egress"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A machine is a node's or an instance's first interface. For a group's next node there is one in each of its subnets.
type machine struct {
	*hosts.Host
	class fact.Fact[*reach.Class]
	// The rest is asked for once for each of its pods.
	key      placeKey
	settings *podSettings
	isHybrid bool
}

func newMachine(s *snapshot.Snapshot, h *hosts.Host, class fact.Fact[*reach.Class]) *machine {
	return &machine{h, class, keyOf(s, class), settingsOn(s, h), h.IsHybrid()}
}

// A placeKey is the same for interfaces that all of AWS's gates treat alike.
type placeKey struct {
	subnet    *aws.Subnet
	groups    string
	stretches [2]int
	isPublic  bool
	// lacks is what was not read of it, or "".
	lacks string
}

func keyOf(s *snapshot.Snapshot, found fact.Fact[*reach.Class]) placeKey {
	class, gap := found.Unpack()
	switch {
	case gap != nil:
		return placeKey{lacks: gap.Needs}
	case class == nil:
		return placeKey{}
	}
	key := placeKey{subnet: class.Subnet, groups: strings.Join(class.Groups, " "), isPublic: !class.Public.IsAbsent()}
	for i, address := range xslices.Head(class.Addresses, len(key.stretches)) {
		key.stretches[i] = 1 + reach.Stretch(s, address)
	}
	// Some rule may single out a public address too.
	if public, ok := xslices.First(class.Public.Or(nil)); ok {
		key.groups += " " + strconv.Itoa(reach.Stretch(s, public))
	}
	return key
}

func (m *machine) nodeName() string {
	if m.Node == nil {
		return ""
	}
	return m.Node.Name
}

var machinesOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, h *hosts.Host) (all []*machine) {
	add := func(class fact.Fact[*reach.Class]) { all = append(all, newMachine(s, h, class)) }
	if h.IsHybrid() {
		add(fact.Unknown[*reach.Class](fact.Need("the network of the hybrid nodes", "see its routes and firewalls")))
		return all
	}
	ids, groups, gap := fleets.Whereabouts(s, h)
	for _, id := range ids {
		add(fact.Map(aws.Subnets.Require(s, id), func(subnet *aws.Subnet) *reach.Class {
			class := &reach.Class{
				Name: "nodes", Subnet: subnet, Groups: xslices.SortedSet(groups), Addresses: addressesOf(h),
				SourcePorts: reach.LinuxPorts, Public: egress.PublicAddresses(s, h, subnet),
			}
			if h.Node == nil && !h.Next {
				class.Name = "instance"
			}
			return class
		}))
	}
	if gap != nil {
		add(fact.Unknown[*reach.Class](gap))
	}
	return all
})

func addressesOf(h *hosts.Host) []netip.Addr {
	var addresses []netip.Addr
	if h.Instance != nil {
		addresses = append(addresses, h.Instance.Address)
	}
	if h.Node != nil && (h.Instance == nil || h.Node.Address.Is6()) {
		addresses = append(addresses, h.Node.Address)
	}
	return slices.Compact(xslices.Remove(addresses, netip.Addr{}))
}

var allHosts = snapshot.Derive(func(s *snapshot.Snapshot) []*hosts.Host {
	return xslices.Filter(slices.Concat(hosts.All(s), hosts.Managed(s)), func(h *hosts.Host) bool {
		return h.Next || h.Node != nil || h.Instance != nil
	})
})

var hostsBySubject = snapshot.IndexEach(allHosts, func(h *hosts.Host) []subject.Ref {
	refs := subject.List(h.Subject, aws.Instances.Ref(h.InstanceID()))
	if !h.Next {
		refs = append(refs, aws.NodeGroups.Ref(h.Group), kube.NodePools.Ref(h.Group))
	}
	return xslices.Distinct(refs)
})

// machineNamed returns that of a Node, which may not have been read.
var machineNamed = snapshot.DeriveBy(func(s *snapshot.Snapshot, node string) *machine {
	if h, ok := xslices.First(hostsBySubject(s, kube.Nodes.Ref(node))); ok && len(machinesOf(s, h)) > 0 {
		return machinesOf(s, h)[0]
	}
	h, class := hosts.Unread(s, kube.Nodes.Ref(node)), fact.Unknown[*reach.Class](kube.Nodes.GapFor(s, node))
	return newMachine(s, h, class)
})

// OfHosts returns the ends of some machines, as their first interfaces.
func OfHosts(s *snapshot.Snapshot, all ...*hosts.Host) []*End {
	type key struct {
		placeKey
		netpolicy.Key
		isStopped bool
	}
	var classes sorter[key]
	for _, h := range all {
		for _, m := range machinesOf(s, h) {
			e := m.end(strings.Replace(h.Subject.String(), "/", " ", 1))
			classes.add(key{m.key, netpolicy.KeyOf(s, e.peer), e.fault != nil}, member{h.Subject, m.nodeName()},
				func() *End { return e })
		}
	}
	return classes.ends
}

func (m *machine) end(name string) *End {
	if m.Next {
		name = "the next node of " + name
	}
	e := &End{peer: netpolicy.Peer{Name: name, Addresses: asPrefixes(addressesOf(m.Host))}, class: m.class, machine: m}
	if class, ok := m.class.Get(); ok {
		e.peer, e.from = peerOf(name, class), m.class.From()
	}
	e.peer.Node = m.nodeName()
	if m.Instance != nil {
		e.from = m.Instance.From
		if m.Instance.Stopped || m.Instance.Gone {
			e.fault = new(refusing("", "The instance does not run.", "Start it.",
				fact.Shows("state of "+m.Instance.ID, "stopped or terminated", e.from).About(m.Instance.Subject())))
		}
	}
	return e
}

// ofMachines takes a node, any instance, or a group, which stands for its machines and its next ones.
func ofMachines(s *snapshot.Snapshot, ref subject.Ref) []*End {
	all := hostsBySubject(s, ref)
	if pool, ok := kube.NodePools.Find(s, ref.Name); ok && ref == kube.NodePools.Ref(ref.Name) {
		all = slices.Concat(all, hostsBySubject(s, kube.NodeClasses.Ref(pool.Class)))
	}
	if instance, ok := aws.Instances.Find(s, ref.Name); ok && len(all) == 0 && ref == instance.Subject() {
		all = []*hosts.Host{{Subject: ref, Instance: instance}}
	}
	// A machine that runs says more than one that is to come, so it gives its class the details.
	isNext := func(h *hosts.Host) bool { return h.Next }
	return OfHosts(s, slices.Concat(xslices.Without(all, isNext), xslices.Filter(all, isNext))...)
}
