package netpolicy

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A question is a connection as one enforcer sees it at one end.
type question struct {
	s *snapshot.Snapshot
	*enforcer
	Connection
	direction Direction
	// own is the pod whose policies are asked, and other the far end.
	own   *kube.Pod
	other Peer
	// isUntranslated is set if the enforcer sees the Service's address and port, and no pod.
	isUntranslated bool
	// translated is the pod's port, whichever the enforcer sees.
	translated inet.Ports
}

// ends returns the end whose policies count in a direction, and the other.
func (c Connection) ends(d Direction) (own, other Peer) {
	if d == Egress {
		return c.From, c.To
	}
	return c.To, c.From
}

func ask(s *snapshot.Snapshot, e *enforcer, c Connection, d Direction) *question {
	own, other := c.ends(d)
	q := &question{s: s, enforcer: e, Connection: c, direction: d, own: own.Pod, other: other, translated: c.Port}
	if e.software == kube.VPCCNI && d == Egress && c.Service != nil && hasAddress(c.Service) {
		q.isUntranslated = true
		q.other = Peer{Name: "Service " + c.Service.Key(), Addresses: addressesOf(s, c.Service)}
		q.Port = inet.Port(c.ServicePort.Protocol, c.ServicePort.Port)
	}
	return q
}

// allows returns whether some rule of the policies does, and one that does.
func (q *question) allows(policies []*policy) (fact.Fact[bool], *rule) {
	allowed := no
	// Ranges add up, so that several rules may together hold the far end.
	var blocks []kube.PolicyPeer
	var withBlock *rule
	for _, p := range policies {
		rules := p.rules[q.direction]
		for i := range rules {
			r := &rules[i]
			matches := q.bySelectors(r)
			if matches.Is(true) {
				return yes, r
			}
			allowed = fact.Or(allowed, matches)
			for _, term := range r.peers {
				if !term.Block.IsValid() {
					continue
				}
				inBlock := q.inBlocks(term.PolicyPeer)
				if inBlock.Is(false) {
					continue
				}
				onPort := q.onPorts(r, q.namedForAddress)
				if onPort.Is(true) && inBlock.Is(true) {
					return yes, r
				}
				if allowed = fact.Or(allowed, fact.And(onPort, inBlock)); onPort.Is(true) {
					blocks, withBlock = append(blocks, term.PolicyPeer), r
				}
			}
		}
	}
	if len(blocks) > 1 && q.inBlocks(blocks...).Is(true) {
		return yes, withBlock
	}
	return allowed, nil
}

// bySelectors returns whether a rule allows the connection, its ipBlocks aside.
func (q *question) bySelectors(r *rule) fact.Fact[bool] {
	if len(r.peers) == 0 {
		return q.onPorts(r, q.namedForAddress)
	}
	some := no
	for i := range r.peers {
		switch term := &r.peers[i]; {
		case term.Block.IsValid():
		case term.Pods == nil && term.Namespaces == nil:
			some = fact.Or(some, fact.And(q.onPorts(r, q.namedForAddress), fact.Unknown[bool](flawed(&r.of.Meta))))
		case q.isUntranslated:
			if selects := q.selects(r, term, &q.Service.Meta, q.Service.Selector); !selects.Is(false) {
				some = fact.Or(some, fact.And(selects, q.onServicePort(r)))
			}
		case q.other.Pod != nil:
			some = fact.Or(some, q.byPod(r, term, q.other.Pod))
		case q.software == kube.VPCCNI && q.other.Node != "":
			some = fact.Or(some, q.byHostPods(r, term))
		}
	}
	return some
}

func (q *question) byPod(r *rule, term *peerTerm, pod *kube.Pod) fact.Fact[bool] {
	selects := q.selects(r, term, &pod.Meta, pod.Labels)
	if selects.Is(false) {
		return no
	}
	return fact.And(selects, q.onPorts(r, func(r *rule, port kube.PolicyPort) fact.Fact[bool] {
		if q.direction == Ingress {
			return q.namedOnOwn(r, port)
		}
		return q.namedOn(pod, port)
	}))
}

func (q *question) selects(r *rule, term *peerTerm, of *kube.Meta, labels map[string]string) fact.Fact[bool] {
	if term.namespaces == nil && of.Namespace != r.of.Namespace {
		return no
	}
	matches := term.pods.matches(of, labels)
	if term.namespaces == nil || matches.Is(false) {
		return matches
	}
	return fact.And(matches, term.namespaces.matchesNamespace(q.s, of.Namespace))
}

var partly = fact.Need("the address of a peer, since an ipBlock holds only some of those that it may have",
	"ask kubeseam reach about one address")

// IsPartly reports whether a decision is unknown because the policies admit only some of the far end's addresses.
func IsPartly(d Decision) bool { return d.Passes.Gap() == partly }

// addresses returns those that the far end may have. Of two families it takes the pod's.
func (q *question) addresses() []netip.Prefix {
	given, isV6 := q.other.Addresses, isIPv6(q.s, q.own)
	isOther := func(prefix netip.Prefix) bool { return prefix.Addr().Is6() != isV6 }
	switch {
	case q.other.IsInternet && isV6:
		return publicIPv6
	case q.other.IsInternet:
		return public
	case len(given) == 0 && isV6:
		return []netip.Prefix{allIPv6}
	case len(given) == 0:
		return []netip.Prefix{allIPv4}
	case slices.ContainsFunc(given, isOther):
		if own := xslices.Without(given, isOther); len(own) > 0 {
			return own
		}
	}
	return given
}

func (q *question) inBlocks(blocks ...kube.PolicyPeer) fact.Fact[bool] {
	some, all := share(blocks, q.addresses())
	holds := fact.Of(all)
	if some && !all {
		holds = fact.Unknown[bool](partly)
	}
	if q.other.Pod != nil || isNode(q.other) {
		return fact.And(holds, q.blocksMatchCluster)
	}
	return holds
}

var unknownPort = fact.Need(
	"the port of a connection that a NetworkPolicy allows only on some",
	"ask kubeseam reach about one port",
)

// onPorts returns whether a rule has the connection's port. named decides for a port that the rule gives by name.
func (q *question) onPorts(r *rule, named func(*rule, kube.PolicyPort) fact.Fact[bool]) fact.Fact[bool] {
	some := fact.Of(len(r.ports) == 0)
	for _, port := range r.ports {
		switch {
		case isFlawed(r, port):
			some = fact.Or(some, fact.Unknown[bool](flawed(&r.of.Meta)))
		case port.Protocol != q.Port.Protocol && q.Port.Protocol != inet.AnyProtocol:
		case port.Name != "":
			some = fact.Or(some, named(r, port))
		default:
			some = fact.Or(some, q.within(port.Port, port.EndPort))
		}
	}
	return some
}

func isFlawed(r *rule, port kube.PolicyPort) bool {
	return port.Protocol == 0 || r.of.Unfilled(port.Name) != nil
}

// within takes a first port of 0 for all, and a last one of 0 for just the first.
func (q *question) within(first, last int32) fact.Fact[bool] {
	last = max(first, last)
	switch {
	case q.Port.Protocol == inet.AnyProtocol:
	case first == 0 || (first <= q.Port.From && q.Port.To <= last):
		return yes
	case q.Port.To != 0 && (q.Port.To < first || last < q.Port.From):
		return no
	}
	return fact.Unknown[bool](unknownPort)
}

// declared returns the first port of a pod that passes the test and has the protocol. It is absent if there is none.
func declared(pod *kube.Pod, protocol inet.Protocol, test func(kube.ContainerPort) bool) fact.Fact[kube.ContainerPort] {
	for i := range pod.Containers {
		for _, port := range pod.Containers[i].Ports {
			if own := port.Protocol.Fact(pod.From); test(port) && (own.Is(protocol) || !own.IsKnown()) {
				return fact.Map(own, func(inet.Protocol) kube.ContainerPort { return port })
			}
		}
	}
	return fact.Absent[kube.ContainerPort](pod.From)
}

func isNamed(name string) func(kube.ContainerPort) bool {
	return func(port kube.ContainerPort) bool { return port.Name == name }
}

func (q *question) namedOn(pod *kube.Pod, port kube.PolicyPort) fact.Fact[bool] {
	found := declared(pod, port.Protocol, isNamed(port.Name))
	if found.IsAbsent() {
		return no
	}
	return fact.Then(found, func(own kube.ContainerPort) fact.Fact[bool] { return q.within(own.Port, 0) })
}

func (q *question) namedOnOwn(r *rule, port kube.PolicyPort) fact.Fact[bool] {
	matches := q.namedOn(q.own, port)
	if q.software == kube.VPCCNI && !matches.Is(true) {
		return fact.Or(matches, q.namedOnSiblings(r, port))
	}
	return matches
}

// namedForAddress is for a rule that has no selector for the far end. The VPC CNI then has no pod to look the name up on.
func (q *question) namedForAddress(r *rule, port kube.PolicyPort) fact.Fact[bool] {
	switch {
	case q.direction == Ingress:
		return q.namedOnOwn(r, port)
	case q.software == kube.VPCCNI || q.other.Pod == nil:
		return no
	}
	return q.namedOn(q.other.Pod, port)
}

// hasAddress is true for a proposed Service that has yet to get one.
func hasAddress(service *kube.Service) bool {
	return service.Type != "ExternalName" && !slices.Contains(service.ClusterIPs, "None")
}
