package snapshot

import (
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// GroupBy indexes rows under each key that keys gives for them.
func GroupBy[K comparable, T any](rows []T, keys func(T) []K) map[K][]T {
	index := map[K][]T{}
	for _, row := range rows {
		for _, key := range keys(row) {
			index[key] = append(index[key], row)
		}
	}
	return index
}

func first[T any](rows []T) (row T, ok bool) {
	if len(rows) == 0 {
		return row, false
	}
	return rows[0], true
}

var nodesByInstance = Derive(func(s *Snapshot) map[string][]*Node {
	return GroupBy(NodesOf(s).Seen(), func(n *Node) []string { return []string{n.InstanceID()} })
})

// NodeOf returns the Node that runs on an instance, if it was read.
func (s *Snapshot) NodeOf(instance string) (*Node, bool) {
	if instance == "" {
		return nil, false
	}
	return first(nodesByInstance(s)[instance])
}

var balancersByHost = Derive(func(s *Snapshot) map[string][]*Balancer {
	return GroupBy(s.AllBalancers(), func(b *Balancer) []string { return []string{strings.ToLower(b.DNSName)} })
})

// AllBalancers returns the load balancers of both generations that were read.
func (s *Snapshot) AllBalancers() []*Balancer {
	return slices.Concat(ClassicBalancersOf(s).Seen(), BalancersOf(s).Seen())
}

// BalancerAt returns the load balancer with the DNS name, if it was read.
func (s *Snapshot) BalancerAt(host string) (*Balancer, bool) {
	return first(balancersByHost(s)[strings.ToLower(host)])
}

// TagsOf returns the tags of a load balancer or a target group, if they were read.
func (s *Snapshot) TagsOf(id string) Tags {
	if tagged, ok := BalancerTagsOf(s).Find(id); ok {
		return tagged.Tags
	}
	return nil
}

var groupsByBalancer = Derive(func(s *Snapshot) map[string][]*TargetGroup {
	return GroupBy(TargetGroupsOf(s).Seen(), func(g *TargetGroup) []string { return g.Balancers })
})

// TargetGroupsFor returns the target groups that were read for a load balancer.
func (s *Snapshot) TargetGroupsFor(b *Balancer) []*TargetGroup { return groupsByBalancer(s)[b.ID] }

var bindingsByService = Derive(func(s *Snapshot) map[string][]*Binding {
	return GroupBy(BindingsOf(s).Seen(), func(b *Binding) []string { return []string{b.Service} })
})

// BindingsFor returns the TargetGroupBindings that were read for a Service.
func (s *Snapshot) BindingsFor(service string) []*Binding { return bindingsByService(s)[service] }

type namespacedLabel struct{ namespace, key, value string }

var podsByLabel = Derive(func(s *Snapshot) map[namespacedLabel][]*Pod {
	index := map[namespacedLabel][]*Pod{}
	for _, pod := range PodsOf(s).Seen() {
		for key, value := range pod.Labels {
			label := namespacedLabel{pod.Namespace, key, value}
			index[label] = append(index[label], pod)
		}
	}
	return index
})

// SelectPods returns the pods that were read and that match a Service's selector.
func (s *Snapshot) SelectPods(namespace string, selector map[string]string) []*Pod {
	var fewest []*Pod
	for key, value := range selector {
		pods := podsByLabel(s)[namespacedLabel{namespace, key, value}]
		if len(pods) == 0 {
			return nil
		}
		if fewest == nil || len(pods) < len(fewest) {
			fewest = pods
		}
	}
	matcher := labels.SelectorFromValidatedSet(selector)
	return slices.DeleteFunc(slices.Clone(fewest), func(p *Pod) bool { return !matcher.Matches(labels.Set(p.Labels)) })
}

// A prefixIndex finds the row whose range holds an address, in one look-up for each prefix length in use.
type prefixIndex[T any] struct {
	rows    map[vpcPrefix]T
	lengths []int
}

type vpcPrefix struct {
	vpc    string
	prefix netip.Prefix
}

func (x *prefixIndex[T]) add(vpc string, prefixes []netip.Prefix, row T) {
	if x.rows == nil {
		x.rows = map[vpcPrefix]T{}
	}
	for _, prefix := range prefixes {
		x.rows[vpcPrefix{vpc, prefix.Masked()}] = row
		if !slices.Contains(x.lengths, prefix.Bits()) {
			x.lengths = append(x.lengths, prefix.Bits())
		}
	}
}

func (x *prefixIndex[T]) find(vpc string, address netip.Addr) (row T, ok bool) {
	for _, bits := range x.lengths {
		if prefix, err := address.Prefix(bits); err == nil {
			if row, ok = x.rows[vpcPrefix{vpc, prefix}]; ok {
				break
			}
		}
	}
	return row, ok
}

var subnetsByRange = Derive(func(s *Snapshot) *prefixIndex[*Subnet] {
	var index prefixIndex[*Subnet]
	for _, subnet := range SubnetsOf(s).Seen() {
		index.add(subnet.VPC, subnet.Ranges, subnet)
	}
	return &index
})

// SubnetAt returns the subnet of a VPC that holds the address, if it was read.
func (s *Snapshot) SubnetAt(vpc string, address netip.Addr) (*Subnet, bool) {
	return subnetsByRange(s).find(vpc, address)
}

// An instance's reply describes its interfaces too, so either list will do.
var allInterfaces = Derive(func(s *Snapshot) []*Interface {
	var all []*Interface
	for _, instance := range InstancesOf(s).Seen() {
		if !instance.Gone {
			all = append(all, instance.Interfaces...)
		}
	}
	return append(all, InterfacesOf(s).Seen()...)
})

var interfacesByAddress = Derive(func(s *Snapshot) *prefixIndex[*Interface] {
	var index prefixIndex[*Interface]
	for _, eni := range allInterfaces(s) {
		index.add(eni.VPC, eni.Addresses, eni)
	}
	return &index
})

// InterfaceAt returns the network interface of a VPC that holds the address, if it was read.
func (s *Snapshot) InterfaceAt(vpc string, address netip.Addr) (*Interface, bool) {
	return interfacesByAddress(s).find(vpc, address)
}

var interfacesByID = Derive(func(s *Snapshot) map[string][]*Interface {
	return GroupBy(allInterfaces(s), func(eni *Interface) []string { return []string{eni.ID} })
})

// InterfaceByID returns a network interface, if either list described it.
func (s *Snapshot) InterfaceByID(id string) (*Interface, bool) { return first(interfacesByID(s)[id]) }

var primaryInterfaces = Derive(func(s *Snapshot) map[string]*Interface {
	index := map[string]*Interface{}
	for _, eni := range allInterfaces(s) {
		if eni.Primary {
			index[eni.Instance] = eni
		}
	}
	return index
})

// PrimaryInterface returns an instance's first network interface, if it was read.
func (s *Snapshot) PrimaryInterface(instance string) (*Interface, bool) {
	eni, ok := primaryInterfaces(s)[instance]
	return eni, ok
}

var linesBySubject = Derive(func(s *Snapshot) map[string][]*Line {
	return GroupBy(slices.Concat(LogLinesOf(s).Seen(), EventsOf(s).Seen()), func(l *Line) []string { return []string{l.Subject} })
})

// LinesAbout returns what controllers logged or reported about a subject.
func (s *Snapshot) LinesAbout(subject string) []*Line { return linesBySubject(s)[subject] }
