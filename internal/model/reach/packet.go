package reach

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A packet is one request and its reply, with the steps that they have taken so far.
type packet struct {
	s *snapshot.Snapshot
	*cuts
	steps []Step
	// namesTarget and namesSource say whether a rule of the one end may name the groups of the other.
	namesTarget, namesSource fact.Fact[bool]
	// serviceList is the prefix list of the gateway endpoint that the request takes, or "".
	serviceList string
}

// A leg is a part of the way on which no address is translated.
type leg struct {
	// start is nil for what comes in from the internet.
	start          *aws.Subnet
	from, to       *Class
	source, target netip.Addr
	ports          inet.Ports
	isReply        bool
}

// back returns the leg that replies take from where this one has ended.
func (l leg) back(start *aws.Subnet) leg {
	ports := inet.Ports{Protocol: l.ports.Protocol, From: l.from.SourcePorts[0], To: l.from.SourcePorts[1]}
	return leg{start: start, from: l.to, to: l.from, source: l.target, target: l.source, ports: ports, isReply: true}
}

// step begins one for a gate of the request, or for its counterpart on the way back.
func (l leg) step(gate Gate, name string) Step {
	if l.isReply {
		gate += ReplyACLOut - ACLOut
	}
	return Step{Gate: gate, Name: name, Peer: l.to, Ports: l.ports, IPv6: l.target.Is6()}
}

// destination returns how evidence speaks of the target.
func (l leg) destination() string {
	if l.to.Subnet != nil && len(l.to.Addresses) == 0 {
		return l.to.addressLabel()
	}
	if l.to.isAnyPublic() {
		return "the " + l.to.Name
	}
	return l.target.String()
}

// A fate is what becomes of a packet at a route.
type fate int

const (
	delivered  fate = iota // to the target's subnet. What a gate has stopped counts too, so that every refusal is shown
	left                   // to a public address
	translated             // by a NAT gateway
	forwarded              // to another VPC's subnet, from which it is routed anew
	lost                   // to something that may change its source
)

// An arrival is a fate with its place.
type arrival struct {
	fate
	// at is the subnet of the NAT gateway, or that to which it is forwarded.
	at *aws.Subnet
	// as is the sender as it is seen from there on, if that changes.
	as *Class
}

// mostHops ends a loop of routes. A way through an egress VPC has three.
const mostHops = 6

// send follows a request from one address to another, and its reply.
func send(s *snapshot.Snapshot, f Flow, source, target netip.Addr, cuts *cuts) Answer {
	p := &packet{s: s, cuts: cuts, namesTarget: fact.Of(true), namesSource: fact.Of(true)}
	first := leg{start: f.From.Subnet, from: f.From, to: f.To, source: source, target: target, ports: f.Port}
	last, end, replies := p.request(first)
	if !f.From.Unfiltered { // only the way shows what their rules may name
		p.steps = slices.Insert(p.steps, 0, p.groups(GroupOut, first))
	}
	answer := Answer{Seen: last.from}
	switch {
	case end.fate == left:
		answer.Seen = end.as
	case end.fate == lost || f.To.Subnet == nil:
		answer.Seen, replies = nil, nil
		if !f.To.Unfiltered {
			p.add(admitsSomeone(s, f.To, f.Port))
		}
	case !f.To.Unfiltered:
		p.add(p.groups(GroupIn, last))
	}
	for _, reply := range slices.Backward(replies) {
		if !f.OneWay {
			p.carry(reply)
		}
	}
	answer.Allowed, answer.Steps = conclude(p.steps), p.steps
	return answer
}

func (p *packet) add(step Step) { p.steps = append(p.steps, step) }

// request carries one through each NAT gateway on its way. It returns the last leg, how that ends, and the legs of the reply.
func (p *packet) request(l leg) (last leg, end arrival, replies []leg) {
	if l.start == nil && !p.enter(l) {
		return l, arrival{fate: lost}, nil
	}
	for range mostHops {
		end = p.carry(l)
		if end.fate != translated {
			return l, end, append(replies, l.back(l.to.Subnet))
		}
		replies = append(replies, l.back(end.at))
		p.namesTarget, p.namesSource = fact.Of(false), fact.Of(false)
		l.start, l.from = end.at, end.as
		l.source, _ = xslices.First(end.as.Addresses) // only a private target sees it
	}
	return l, p.loop(l), nil
}

// carry takes a packet along one leg.
func (p *packet) carry(l leg) arrival {
	// Traffic within a subnet meets no ACL and no route.
	if l.start == l.to.Subnet {
		return arrival{}
	}
	at := l.start
	for range mostHops {
		if at == nil || at == l.to.Subnet {
			p.acl(ACLIn, l.to.Subnet, l)
			return arrival{}
		}
		p.acl(ACLOut, at, l)
		next := p.route(at, l)
		if next.fate == delivered && l.to.Subnet != nil {
			next = arrival{fate: forwarded, at: l.to.Subnet}
		}
		if next.fate != forwarded {
			return next
		}
		at = next.at
	}
	return p.loop(l)
}

func (p *packet) loop(l leg) arrival {
	step := l.step(Gateway, "routes")
	step.Place, step.Cause = "routes for "+l.destination(), "loop"
	p.add(step.refusing("a loop", "The routes above lead in a circle.").advising("Point one of those routes onward."))
	return arrival{fate: lost}
}
