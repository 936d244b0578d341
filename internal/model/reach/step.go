package reach

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Gate is one kind of thing that traffic has to pass.
type Gate int

// The gates of a request, and then those of its reply. A gateway is whatever a route leads to.
const (
	GroupOut Gate = iota
	ACLOut
	Route
	Gateway
	ACLIn
	GroupIn
	ReplyACLOut
	ReplyRoute
	ReplyGateway
	ReplyACLIn
)

// IsReply reports whether it is the reply that meets the gate.
func (g Gate) IsReply() bool { return g >= ReplyACLOut }

// IsOutbound reports whether the gate applies outbound rules.
func (g Gate) IsOutbound() bool { return g == GroupOut || g == ACLOut || g == ReplyACLOut }

// Hop returns the link of why's paths that the gate is part of.
func (g Gate) Hop() hop.Set {
	switch g {
	case GroupOut, GroupIn:
		return hop.SecurityGroups
	case Route, ReplyRoute, Gateway, ReplyGateway:
		return hop.Routes
	}
	return hop.NetworkACL
}

// A Step is what one gate does.
type Step struct {
	Gate Gate
	// Name is a word or two, such as "NAT gateway".
	Name string
	// Passes is unknown if what decides it was not read.
	Passes fact.Fact[bool]
	// Place and Rule are how evidence speaks of the gate and of what decided. Rule is "" if that was not read.
	Place, Rule string
	From        fact.Origin
	// Cause is the same for all flows that the same rules refuse. Findings' ids rest on it.
	Cause string
	// Refs holds the resources whose rules were applied.
	Refs subject.Refs
	// Why says in a sentence why it refuses. For a gateway, Advice says what to do about that.
	Why, Advice string

	// The rest is what a rule or a route would have to name to let the traffic pass.
	Peer  *Class
	Ports inet.Ports
	IPv6  bool
	// Own is set for security groups. NamesPeer is then set if a rule may name the peer's, and PrefixList if it may name that.
	Own        *Class
	NamesPeer  bool
	PrefixList string
	// ACL is set for a network ACL, and Entry is then the number of the deciding one.
	ACL   *aws.NetworkACL
	Entry int32
	// Table is set for a route, and Route is the one that was taken, if any was.
	Table *aws.RouteTable
	Route aws.Route
}

// Refuses reports whether the gate is known to stop the traffic.
func (s Step) Refuses() bool { return s.Passes.Is(false) }

// Evidence shows the step.
func (s Step) Evidence() fact.Evidence { return fact.Shows(s.Place, s.Rule, s.From).About(s.Refs...) }

func (s Step) passing(rule string) Step {
	s.Rule, s.Passes = rule, fact.Known(true, s.From)
	return s
}

func (s Step) refusing(rule, why string) Step {
	s.Rule, s.Why, s.Passes = rule, why, fact.Known(false, s.From)
	return s
}

func (s Step) advising(advice string) Step {
	s.Advice = advice
	return s
}

func (s Step) lacking(gap *fact.Gap) Step {
	s.Passes = fact.Unknown[bool](gap)
	return s
}
