package netpolicy

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The VPC CNI's controller turns each rule into addresses and ports, and its agent sees a packet before kube-proxy translates it.
// This file mirrors pkg/resolvers/endpoints.go of aws/amazon-network-policy-controller-k8s 1.1.10.

// addressesOf returns a Service's address, or else the range from which it gets one.
func addressesOf(s *snapshot.Snapshot, service *kube.Service) []netip.Prefix {
	text, _ := xslices.First(service.ClusterIPs)
	if address, err := netip.ParseAddr(text); err == nil {
		return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
	}
	return xslices.Map(xslices.Head(podnet.ServiceRanges(s).Or(nil), 1), func(r podnet.Range) netip.Prefix { return r.Prefix })
}

// byHostPods is for a node. The controller takes a selected pod's address even if that is its node's.
func (q *question) byHostPods(r *rule, term *peerTerm) fact.Fact[bool] {
	some := no
	for _, pod := range hostPods(q.s, q.other.Node) {
		some = fact.Or(some, q.byPod(r, term, pod))
	}
	gap := kube.Pods.In(q.s, r.of.Namespace).Gap()
	if term.namespaces != nil {
		gap = kube.Pods.Unlisted(q.s)
	}
	if gap != nil {
		return fact.Or(some, fact.Unknown[bool](gap))
	}
	return some
}

type portInNamespace struct {
	namespace, name string
	number          int32
}

// podsByPort holds one pod of each class that has a port with a name which some policy uses.
var podsByPort = snapshot.Derive(func(s *snapshot.Snapshot) map[portInNamespace][]*kube.Pod {
	x, byPort, isListed := indexOf(s), map[portInNamespace][]*kube.Pod{}, map[Key]bool{}
	for _, pod := range kube.Pods.Seen(s) {
		ports := x.portsOf(pod)
		if ports == "" || pod.Finished {
			continue
		}
		key := Key{class: x.classOf(pod), ports: ports}
		if isListed[key] {
			continue
		}
		isListed[key] = true
		for _, port := range xslices.FlatMap(pod.Containers, func(c kube.Container) []kube.ContainerPort { return c.Ports }) {
			at := portInNamespace{pod.Namespace, port.Name, port.Port}
			byPort[at] = append(byPort[at], pod)
		}
	}
	return byPort
})

// namedOnSiblings mirrors getIngressRulesPorts, which opens on each selected pod the numbers that a name has on any of them.
func (q *question) namedOnSiblings(r *rule, port kube.PolicyPort) fact.Fact[bool] {
	some := no
	if gap := kube.Pods.In(q.s, q.own.Namespace).Gap(); gap != nil {
		some = fact.Unknown[bool](gap)
	}
	for _, pod := range podsByPort(q.s)[portInNamespace{q.own.Namespace, port.Name, q.Port.From}] {
		if some = fact.Or(some, fact.And(r.of.pods.matches(&pod.Meta, pod.Labels), q.namedOn(pod, port))); some.Is(true) {
			break
		}
	}
	return some
}

// layouts returns one of a Service's pods for each way in which they declare their ports.
var layouts = snapshot.DeriveBy(func(s *snapshot.Snapshot, service *kube.Service) (kept []*kube.Pod) {
	pods := kube.SelectPods(s, service.Namespace, service.Selector)
	if len(service.Selector) == 0 { // the controller takes that to select all
		pods = kube.Pods.SeenIn(s, service.Namespace)
	}
	hasSamePorts := func(a, b kube.Container) bool { return slices.Equal(a.Ports, b.Ports) }
	for _, pod := range pods {
		if !slices.ContainsFunc(kept, func(other *kube.Pod) bool {
			return slices.EqualFunc(pod.Containers, other.Containers, hasSamePorts)
		}) {
			kept = append(kept, pod)
		}
	}
	return kept
})

func (q *question) backends() fact.Fact[[]*kube.Pod] {
	if gap := kube.Pods.In(q.s, q.Service.Namespace).Gap(); gap != nil {
		return fact.Unknown[[]*kube.Pod](gap)
	}
	pods := layouts(q.s, q.Service)
	if len(pods) == 0 && q.To.Pod != nil {
		pods = []*kube.Pod{q.To.Pod}
	}
	return fact.Of(pods)
}

// onServicePort mirrors getMatchingServiceClusterIPs: each port of the rule becomes the Service's port that leads to it.
func (q *question) onServicePort(r *rule) fact.Fact[bool] {
	some := fact.Of(len(r.ports) == 0)
	for _, port := range r.ports {
		switch {
		case isFlawed(r, port):
			some = fact.Or(some, fact.Unknown[bool](flawed(&r.of.Meta)))
		case port.Protocol != q.Port.Protocol:
		case port.Name == "" && port.Port == 0:
			return yes
		default:
			if listener := q.listenerFor(port); !listener.IsAbsent() {
				some = fact.Or(some, fact.Then(listener, func(own kube.ServicePort) fact.Fact[bool] {
					return fact.And(q.within(own.Port, port.EndPort), fact.Not(q.leaks(r, port, own)))
				}))
			}
		}
	}
	return some
}

// listenerFor mirrors getMatchingServicePort. It is absent if no port of the Service leads to the rule's.
func (q *question) listenerFor(port kube.PolicyPort) fact.Fact[kube.ServicePort] {
	leadsTo := func(name string, number int32) (kube.ServicePort, bool) {
		return xslices.Find(q.Service.Ports, func(own kube.ServicePort) bool {
			isByName := own.Target.Type == intstr.String
			return own.Protocol == port.Protocol &&
				((isByName && own.Target.StrVal == name) || (!isByName && own.Target.IntVal == number))
		})
	}
	if own, ok := leadsTo(port.Name, port.Port); ok {
		return fact.Of(own)
	}
	none := fact.Absent[kube.ServicePort](q.Service.From)
	if port.Name == "" &&
		!slices.ContainsFunc(q.Service.Ports, func(own kube.ServicePort) bool { return own.Target.Type == intstr.String }) {
		return none
	}
	return fact.Then(q.backends(), func(pods []*kube.Pod) fact.Fact[kube.ServicePort] {
		for _, pod := range pods {
			found := declared(pod, port.Protocol, func(own kube.ContainerPort) bool {
				return (port.Name != "" && own.Name == port.Name) || own.Port == port.Port
			})
			if gap := found.Gap(); gap != nil {
				return fact.Unknown[kube.ServicePort](gap)
			}
			if on, ok := found.Get(); ok {
				if own, ok := leadsTo(on.Name, on.Port); ok {
					return fact.Of(own)
				}
			}
		}
		return none
	})
}

// leaks mirrors hasTargetPortBypass: a Service's port stays closed if its name leads, on some pod, to a number that the rule lacks.
func (q *question) leaks(r *rule, port kube.PolicyPort, listener kube.ServicePort) fact.Fact[bool] {
	if port.Name != "" || listener.Target.Type != intstr.String {
		return no
	}
	return fact.Map(q.backends(), func(pods []*kube.Pod) bool {
		return slices.ContainsFunc(pods, func(pod *kube.Pod) bool {
			on, ok := declared(pod, port.Protocol, isNamed(listener.Target.StrVal)).Get()
			direct := question{Connection: Connection{Port: inet.Port(port.Protocol, on.Port)}}
			return ok && direct.onPorts(r, func(*rule, kube.PolicyPort) fact.Fact[bool] { return no }).Is(false)
		})
	})
}

// mostPorts is how many the agent's map holds for one range of addresses.
const mostPorts = 24

var (
	tooManyPorts = fact.Need(
		"which ports the VPC CNI keeps of more than 24 for one peer",
		"give the NetworkPolicies ranges of ports",
	)
	ownerless = fact.Need("what the VPC CNI does with a pod that has no owner, for which AWS promises nothing",
		"run it from a Deployment or a Job")
)

// overflows reports whether the policies give the far end more ports than the agent keeps.
func (q *question) overflows(policies []*policy) bool {
	ports := map[kube.PolicyPort]bool{}
	for _, r := range xslices.FlatMap(policies, func(p *policy) []rule { return p.rules[q.direction] }) {
		onAnyPort := rule{peers: r.peers, of: r.of}
		holdsIt := func(term peerTerm) bool { return term.Block.IsValid() && q.inBlocks(term.PolicyPeer).Is(true) }
		if !q.bySelectors(&onAnyPort).Is(true) && !slices.ContainsFunc(r.peers, holdsIt) {
			continue
		}
		if len(r.ports) == 0 { // it replaces the others
			return false
		}
		for _, port := range r.ports {
			ports[port] = true
		}
	}
	return len(ports) > mostPorts
}
