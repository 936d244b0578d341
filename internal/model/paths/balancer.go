package paths

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func balancerRef(b *aws.Balancer) subject.Ref { return BalancerType.Of(b.Name) }

// Balancers returns the subjects of those that were read.
func Balancers(s *snapshot.Snapshot) subject.Refs {
	return xslices.Map(aws.AllBalancers(s), balancerRef)
}

var balancersByName = snapshot.Index(aws.AllBalancers, func(b *aws.Balancer) string { return b.Name })

func balancerNamed(s *snapshot.Snapshot, t Target) (*aws.Balancer, bool) {
	switch {
	case t.Subject.Type == BalancerType:
		return xslices.First(balancersByName(s, t.Subject.Name))
	case t.Host == "":
		return nil, false
	}
	return aws.BalancerAt(s, strings.TrimPrefix(t.Host, "dualstack."))
}

// descriptionOf returns that of a load balancer's interfaces.
func descriptionOf(b *aws.Balancer) string {
	_, name, _ := strings.Cut(b.ID, ":loadbalancer/")
	return "ELB " + cmp.Or(name, b.Name)
}

var balancersByInterface = snapshot.Index(aws.AllBalancers, descriptionOf)

func ofBalancer(s *snapshot.Snapshot, b *aws.Balancer) []*End {
	return managed{
		ref: balancerRef(b), name: "load balancer " + b.Name, class: "load balancer", from: b.From,
		subnets: b.Subnets, groups: b.Groups, interfaces: interfacesByDescription(s, descriptionOf(b)),
		unfiltered: b.Type == aws.Network && len(b.Groups) == 0, isPublic: b.Scheme == aws.InternetFacing,
	}.ends(s)
}

// toBalancer ends at a listener. The name of one that faces the internet stands for its public addresses, also in its own VPC.
func toBalancer(s *snapshot.Snapshot, t Target, b *aws.Balancer) resolver {
	if t.Port == 0 {
		return always(endsAt(lacking("name", noPort(t))))
	}
	step := passing("name", fact.Shows("scheme of load balancer "+b.Name, string(b.Scheme), b.From))
	next := toEnds(ofBalancer(s, b), dialling{
		port: t.Port, isPublic: b.Scheme == aws.InternetFacing, admits: listenerOf(s, b), beyond: behindListener,
	})
	return func(from *End) resolution { return resolution{steps: []Step{step}, ends: next(from).ends} }
}

const behindListener = "the way on from the load balancer to its targets"

func listenerOf(s *snapshot.Snapshot, b *aws.Balancer) func(inet.Ports, *reach.Class) Step {
	return func(port inet.Ports, _ *reach.Class) Step {
		listed := aws.ListenersOf(s, b)
		listeners, gap := listed.Unpack()
		if gap != nil {
			return lacking("listener", gap)
		}
		var others []string
		for _, listener := range listeners {
			text := listener.Protocol + " " + strconv.Itoa(int(listener.Port))
			if listener.Port == port.From && slices.Contains(protocolsOf(listener), port.Protocol) {
				return passing("listener", fact.Shows("listener of "+b.Name, text, listed.From()))
			}
			others = append(others, text)
		}
		return wrongPort("listener", "The load balancer does not listen on "+port.String()+".",
			"Call one of its ports, or give it a listener on that one.",
			fact.Shows("listeners of "+b.Name, cmp.Or(prose.List(others), "none"), listed.From()))
	}
}

func protocolsOf(listener aws.Listener) []inet.Protocol {
	switch listener.Protocol {
	case "UDP", "QUIC":
		return []inet.Protocol{inet.UDP}
	case "TCP_UDP", "TCP_QUIC":
		return []inet.Protocol{inet.TCP, inet.UDP}
	}
	return []inet.Protocol{inet.TCP}
}

// sendsToNodes reports whether the load balancer with the name has instances for targets, and no addresses.
func sendsToNodes(s *snapshot.Snapshot, name string) bool {
	b := balancersByName(s, name)[0]
	groups := aws.TargetGroupsFor(s, b.ID)
	hasAddresses := slices.ContainsFunc(groups, func(g *aws.TargetGroup) bool { return g.Type == inet.IPTargets })
	return b.Type == aws.Classic || (len(groups) > 0 && !hasAddresses)
}
