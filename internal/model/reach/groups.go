package reach

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func covers(rule inet.Ports, protocol inet.Protocol, port int32) bool {
	return rule.Protocol == inet.AnyProtocol ||
		(rule.Protocol == protocol && (!protocol.HasPorts() || (rule.From <= port && port <= rule.To)))
}

// groups applies the union of one end's security groups. They are stateful, so a reply needs no rule.
func (p *packet) groups(gate Gate, l leg) Step {
	own, peer, address, names := l.to, l.from, l.source, p.namesSource
	if gate == GroupOut {
		own, peer, address, names = l.from, l.to, l.target, p.namesTarget
	}
	label := peer.Label()
	if names.Is(false) {
		label = peer.addressLabel()
	}
	step := applyGroups(p.s, gate, own, l.ports, label, func(rule aws.GroupRule) fact.Fact[bool] {
		if rule.Group != "" {
			return fact.And(names, isNamedBy(rule, peer))
		}
		return p.inRange(rule, address)
	})
	step.Refs = append(step.Refs, aws.SecurityGroups.Refs(peer.Groups...)...)
	step.Peer, step.NamesPeer, step.IPv6 = peer, names.Is(true) && len(peer.Groups) > 0, address.Is6()
	step.PrefixList = p.serviceList
	return step
}

// applyGroups takes the first rule for the port that matches. peer is how evidence speaks of the other end, or "" for anyone.
func applyGroups(
	s *snapshot.Snapshot, gate Gate, own *Class, port inet.Ports, peer string, matches func(aws.GroupRule) fact.Fact[bool],
) Step {
	direction, preposition, why := "inbound", " from ", "None of the receiver's security groups lets it in."
	if gate == GroupOut {
		direction, preposition, why = "outbound", " to ", "None of the sender's security groups lets it out."
	}
	step := Step{Gate: gate, Name: direction + " rules", Own: own, Ports: port, Refs: aws.SecurityGroups.Refs(own.Groups...)}
	step.Place = direction + " rules of " + strings.Join(own.Groups, ", ")
	step.Cause = step.Place
	var gap *fact.Gap
	var others []string
	if len(own.Groups) == 0 {
		gap = aws.Interfaces.Need("the security groups of the " + own.Name)
	}
	for _, id := range own.Groups {
		group, ok := aws.SecurityGroups.Find(s, id)
		if !ok {
			gap = aws.SecurityGroups.GapForMore(s)
			continue
		}
		step.From = cmp.Or(step.From, group.From)
		if !group.HasRules {
			gap = aws.SecurityGroups.Need(
				"all rules of the security groups, of which a state, a plan or a redacted reply shows only some")
		}
		rules := group.In
		if gate == GroupOut {
			rules = group.Out
		}
		for _, rule := range rules {
			if !covers(rule.Ports, port.Protocol, port.From) {
				continue
			}
			match := matches(rule)
			if match.Is(true) {
				step.Place, step.From = direction+" rules of "+id, group.From
				return step.passing(rule.String() + preposition + peerOf(rule))
			}
			gap, others = cmp.Or(gap, match.Gap()), append(others, peerOf(rule))
		}
	}
	if gap != nil {
		return step.lacking(gap)
	}
	rule := "none for " + port.String()
	if peer != "" {
		rule += preposition + peer
	}
	if len(others) > 0 {
		const mostOthers = 3
		others = xslices.Distinct(others)
		rule += "; only" + preposition + prose.Some(others, mostOthers)
		isGroup := func(peer string) bool { return aws.IDPrefix(peer) == "sg" }
		step.Refs = append(step.Refs, aws.SecurityGroups.Refs(xslices.Filter(xslices.Head(others, mostOthers), isGroup)...)...)
	}
	return step.refusing(rule, why)
}

func peerOf(rule aws.GroupRule) string {
	if named := cmp.Or(rule.Group, rule.PrefixList); named != "" {
		return named
	}
	return rule.Range.String()
}

func isNamedBy(rule aws.GroupRule, peer *Class) fact.Fact[bool] {
	switch {
	case rule.Group == terraform.AfterApply || slices.Contains(peer.Groups, terraform.AfterApply):
		return fact.Unknown[bool](afterApply)
	case len(peer.Groups) == 0 && !peer.Unfiltered:
		return fact.Unknown[bool](aws.Interfaces.Need("the security groups of the " + peer.Name))
	}
	return fact.Of(slices.Contains(peer.Groups, rule.Group))
}

var afterApply = fact.Need("the peer of a security group rule, which is known only after apply",
	"apply what it depends on first, and plan again")

func (p *packet) inRange(rule aws.GroupRule, address netip.Addr) fact.Fact[bool] {
	switch {
	case rule.PrefixList == "":
		return fact.Of(p.contains(rule.Range, address))
	case rule.PrefixList == p.serviceList:
		return fact.Of(true)
	case serviceLists(p.s)[rule.PrefixList] && (p.serviceList != "" || !IsPublic(address)):
		return fact.Of(false) // it holds the public addresses of another service
	}
	return fact.Map(prefixList(p.s, rule.PrefixList), func(ranges []netip.Prefix) bool { return p.anyContains(ranges, address) })
}

func prefixList(s *snapshot.Snapshot, id string) fact.Fact[[]netip.Prefix] {
	list, ok := aws.PrefixLists.Find(s, id)
	if !ok || list.Partial {
		return fact.Unknown[[]netip.Prefix](aws.PrefixLists.GapForMore(s))
	}
	return fact.Known(list.Ranges, list.From)
}

// admitsSomeone is for a request whose source is not known. It can only tell that no rule at all admits the port.
func admitsSomeone(s *snapshot.Snapshot, to *Class, port inet.Ports) Step {
	return applyGroups(s, GroupIn, to, port, "", func(rule aws.GroupRule) fact.Fact[bool] {
		if rule.Range.Bits() == 0 {
			return fact.Of(true)
		}
		return fact.Unknown[bool](fact.Need("the address with which the request arrives", "see the flow logs of the target"))
	})
}

// AdmitsAnyone reports whether some rule lets a port in, whatever its source. It is for traffic that keeps its client's address.
func AdmitsAnyone(s *snapshot.Snapshot, f Flow) Answer {
	step := applyGroups(s, GroupIn, f.To, f.Port, "", func(rule aws.GroupRule) fact.Fact[bool] {
		return fact.Of(rule.Group == "")
	})
	step.Peer, step.IPv6 = f.From, f.IPv6
	return Answer{Allowed: step.Passes, Steps: []Step{step}}
}
