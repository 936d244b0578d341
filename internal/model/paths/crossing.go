package paths

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A crossing is the part of a path that lies between the two ends' policies.
type crossing struct {
	steps []Step
	// seen says in words which address the target sees, and seenAs is its class. They are zero if that is not known.
	seen   string
	seenAs *reach.Class
}

func unknownCrossing(name string, gap *fact.Gap) crossing {
	return crossing{steps: []Step{lacking(name, gap)}}
}

// cross takes a connection from one node or interface to another.
func cross(s *snapshot.Snapshot, from, to *End, port inet.Ports) crossing {
	target, gap := to.class.Unpack()
	switch gap = cmp.Or(from.class.Gap(), gap); {
	case gap != nil:
		return unknownCrossing("network", gap)
	case target == nil:
		return toOverlay(s, from, to, port)
	case from.isOutside() && to.isOutside() && to.isPublic: // nothing of the account lies between them
		return crossing{seen: from.addressText(), seenAs: from.class.Or(nil)}
	case from.peer.Pod == nil:
		return send(s, from, from.class, to, port)
	}
	settings := from.machine.settings
	masquerades := isMasqueraded(s, from, to, settings)
	asItself := func() crossing { return send(s, from, from.class, to, port) }
	asNode := func() crossing { return send(s, from, from.machine.class, to, port) }
	switch {
	case masquerades.Is(true):
		shown := fact.Shows(SourceNAT+" of "+settings.decidedBy, "the pod takes its node's address", settings.from)
		if class, ok := from.machine.class.Get(); ok {
			shown.Value += ", " + addressesIn(peerOf("", class)) + ", in " + class.Subnet.ID
			shown = shown.About(class.Subnet.Subject())
		}
		return asNode().after(passing(SourceNAT, shown))
	case masquerades.Is(false) && (staysInVPC(s, from, to) || settings.decidedBy == ""):
		return asItself()
	case masquerades.Is(false):
		shown := fact.Shows(SourceNAT+" of "+settings.decidedBy, "the pod keeps its address", settings.from)
		return asItself().after(passing(SourceNAT, shown))
	case from.class.IsAbsent():
		return unknownCrossing(SourceNAT, masquerades.Gap())
	}
	// The setting does not matter if both ways end alike.
	own, node := asItself(), asNode()
	if verdict, ok := conclude(node.steps).Get(); ok && conclude(own.steps).Is(verdict) {
		node.seen = ""
		return node
	}
	return unknownCrossing(SourceNAT, masquerades.Gap())
}

func (c crossing) after(step Step) crossing {
	c.steps = slices.Insert(c.steps, 0, step)
	return c
}

// staysInVPC reports whether a pod of the VPC dials one of that VPC's addresses.
func staysInVPC(s *snapshot.Snapshot, from, to *End) bool {
	own, target := from.Subnet(), to.class.Or(&reach.Class{})
	switch {
	case own == nil || to.isPublic:
		return false
	case target.Subnet != nil:
		return target.Subnet.VPC == own.VPC
	}
	vpc, ok := aws.VPCs.Find(s, own.VPC)
	return ok && isWithin(vpc.Ranges, to.peer.Addresses).Is(true)
}

// isWithin is unknown if the ranges hold only some of the addresses. No addresses stand for the internet.
func isWithin(ranges, addresses []netip.Prefix) fact.Fact[bool] {
	if len(addresses) == 0 {
		return fact.Of(slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Bits() == 0 }))
	}
	addresses = xslices.Filter(addresses, func(a netip.Prefix) bool { return a.Addr().Is4() == addresses[0].Addr().Is4() })
	held := xslices.Filter(addresses, func(a netip.Prefix) bool {
		return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Bits() <= a.Bits() && r.Overlaps(a) })
	})
	overlaps := slices.ContainsFunc(addresses, func(a netip.Prefix) bool { return slices.ContainsFunc(ranges, a.Overlaps) })
	if overlaps && len(held) < len(addresses) {
		return fact.Unknown[bool](fact.Need("the exact address, of which a range holds only some", "ask about that address"))
	}
	return fact.Of(overlaps)
}

// isMasqueraded reports whether a pod's connection takes its node's address.
func isMasqueraded(s *snapshot.Snapshot, from, to *End, settings *podSettings) fact.Fact[bool] {
	own, inVPC := from.class.Get()
	switch {
	case !inVPC && !settings.isOverlay:
		return fact.Unknown[bool](cmp.Or(settings.gap, podnet.UnknownPlugin))
	case !inVPC:
		return settings.masquerades
	case usesIPv6(own, to):
		return fact.Of(false)
	// A pod of an IPv6 cluster borrows its node's IPv4.
	case hasFamily(own, true) && !hasFamily(own, false) && from.machine.Compute != hosts.Fargate:
		return fact.Of(true)
	case staysInVPC(s, from, to):
		return fact.Of(false)
	}
	mayUseNode := fact.Of(true)
	if from.place.hasOwnGroups {
		mayUseNode = fact.Not(settings.isStrict)
	}
	return fact.And(mayUseNode, settings.masquerades, fact.Not(isWithin(settings.kept, to.peerFor().Addresses)))
}

func hasFamily(c *reach.Class, ipv6 bool) bool {
	if len(c.Addresses) > 0 {
		return slices.ContainsFunc(c.Addresses, func(a netip.Addr) bool { return a.Is6() == ipv6 })
	}
	return c.Subnet == nil || slices.ContainsFunc(c.Subnet.Ranges, func(r netip.Prefix) bool { return r.Addr().Is6() == ipv6 })
}

// usesIPv6 reports whether the two have only that family in common. A name that stands for any address is taken as IPv4.
func usesIPv6(from *reach.Class, to *End) bool {
	target := to.class.Or(&reach.Class{})
	isSpecific := len(target.Addresses) > 0
	return !hasFamily(target, false) || (!hasFamily(from, false) && isSpecific && hasFamily(target, true))
}

// send asks AWS's gates, for a source that leaves with the class.
func send(s *snapshot.Snapshot, from *End, as fact.Fact[*reach.Class], to *End, port inet.Ports) crossing {
	source, gap := as.Unpack()
	if gap != nil {
		return unknownCrossing("network", gap)
	}
	ipv6 := usesIPv6(source, to)
	if ipv6 && !hasFamily(source, true) {
		return unknownCrossing("network", fact.Need("an IPv6 address of "+from.Name(), "ask about an IPv4 address"))
	}
	answer := reach.Follow(s, reach.Flow{From: source, To: to.class.Or(nil), Port: port, IPv6: ipv6, IsPublic: to.isPublic})
	way := crossing{steps: awsSteps(answer), seenAs: answer.Seen}
	if answer.Seen == nil {
		return way
	}
	way.seen = addressesIn(peerOf("", answer.Seen))
	switch isOwn := source == from.class.Or(nil); {
	case answer.Seen.Subnet == nil && len(answer.Seen.Addresses) == 0 && answer.Seen != source:
		way.seen = "a public address of the " + answer.Seen.Name
	case answer.Seen.Name != source.Name:
		way.seen += " (" + answer.Seen.Name + ")"
	case !isOwn:
		way.seen += " (its node)"
	}
	return way
}
