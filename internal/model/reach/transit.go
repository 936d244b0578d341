package reach

import (
	"cmp"
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var attachmentsByVPC = snapshot.Index(func(s *snapshot.Snapshot) []*aws.TransitVPCAttachment {
	return xslices.Filter(aws.TransitVPCAttachments.Seen(s), func(a *aws.TransitVPCAttachment) bool {
		return a.State == "available" || a.State == "modifying" || a.State == ""
	})
}, func(a *aws.TransitVPCAttachment) string { return a.VPC })

func attachmentOf(s *snapshot.Snapshot, gateway, vpc string) (*aws.TransitVPCAttachment, bool) {
	return xslices.Find(attachmentsByVPC(s, vpc), func(a *aws.TransitVPCAttachment) bool { return a.Gateway == gateway })
}

// subnetIn returns an attachment's subnet in a zone.
func subnetIn(s *snapshot.Snapshot, attachment *aws.TransitVPCAttachment, zone string) fact.Fact[*aws.Subnet] {
	found := fact.Absent[*aws.Subnet](attachment.From)
	if len(attachment.Subnets) == 0 || zone == "" {
		found = fact.Unknown[*aws.Subnet](aws.TransitVPCAttachments.Need("the subnets and zones of " + attachment.ID))
	}
	for _, id := range attachment.Subnets {
		switch subnet, ok := aws.Subnets.Find(s, id); {
		case !ok || subnet.Zone == "":
			found = fact.Unknown[*aws.Subnet](aws.Subnets.GapForMore(s))
		case subnet.Zone == zone:
			return fact.Known(subnet, attachment.From)
		}
	}
	return found
}

// transit carries a packet through a transit gateway, to a subnet of the attachment that its table picks.
// A gateway translates no address, so a packet goes on to its target where a part of that was not read.
func (p *packet) transit(id string, at *aws.Subnet, l leg) arrival {
	if !l.isReply {
		p.namesTarget = fact.Of(false) // only inbound rules may name a group across one
	}
	entry, ok := p.enterTransit(id, at, l)
	if !ok {
		return arrival{}
	}
	step := l.step(Gateway, "transit gateway")
	step.Refs = aws.TransitGateways.Refs(id)
	route, step := p.transitRoute(step, entry, l)
	if !step.Passes.Is(true) {
		p.add(step)
		return arrival{}
	}
	exit, isVPC := aws.TransitVPCAttachments.Find(p.s, route.Attachments[0])
	if !isVPC {
		gap := beyond("the network behind " + route.Attachments[0])
		if other, ok := aws.TransitAttachments.Find(p.s, route.Attachments[0]); !ok || other.VPC != "" {
			gap = cmp.Or(aws.TransitVPCAttachments.Incomplete(p.s), gap)
		}
		p.add(step.lacking(gap))
		return arrival{fate: lost}
	}
	if !l.isReply {
		p.namesSource = fact.And(p.namesSource, fact.Of(entry.RefersToGroups && exit.RefersToGroups && l.staysIn(exit.VPC)),
			fact.Map(aws.TransitGateways.Require(p.s, id), func(g *aws.TransitGateway) bool { return g.RefersToGroups }))
	}
	return p.leaveTransit(step, exit, at.Zone, l)
}

// enterTransit reports false if the VPC's attachment is not known.
func (p *packet) enterTransit(id string, at *aws.Subnet, l leg) (*aws.TransitVPCAttachment, bool) {
	step := l.step(Gateway, "attachment")
	step.Place, step.Cause = "attachment of "+at.VPC+" to "+id, id+" "+at.VPC
	step.Refs = aws.TransitGateways.Refs(id)
	entry, ok := attachmentOf(p.s, id, at.VPC)
	// A route that works needs an attachment, which in a shared VPC only its owner sees. So absence alone proves nothing.
	if listed := aws.TransitVPCAttachments.All(p.s); !ok && listed.IsKnown() && p.wasAttached(id, at.VPC) {
		step.From = listed.From()
		p.add(step.refusing("none that is available", "The VPC is not attached to the transit gateway.").
			advising("Keep its attachment, have it accepted, or make a new one."))
		return nil, false
	} else if !ok {
		p.add(step.lacking(aws.TransitVPCAttachments.GapForMore(p.s)))
		return nil, false
	}
	step.From = entry.From
	switch subnet, gap := subnetIn(p.s, entry, at.Zone).Unpack(); {
	case gap != nil:
		p.add(step.lacking(gap))
	case subnet == nil:
		p.add(step.refusing(entry.ID+", with no subnet in "+at.Zone, "A transit gateway serves only its attachment's zones.").
			advising("Add a subnet of " + at.Zone + " to " + entry.ID + "."))
	default:
		if subnet != at {
			p.acl(ACLIn, subnet, l)
		}
		p.add(step.passing(entry.ID + ", in " + subnet.ID))
	}
	return entry, true
}

// wasAttached reports whether the VPC has an attachment in any state, or had one before a change.
func (p *packet) wasAttached(gateway, vpc string) bool {
	isIt := func(a *aws.TransitVPCAttachment) bool { return a.Gateway == gateway && a.VPC == vpc }
	return aws.TransitVPCAttachments.Any(p.s, isIt) || (p.s.Before != nil && aws.TransitVPCAttachments.Any(p.s.Before, isIt))
}

// transitRoute takes the longest prefix in the table that is associated with the entering attachment.
func (p *packet) transitRoute(step Step, entry *aws.TransitVPCAttachment, l leg) (aws.TransitRoute, Step) {
	var best aws.TransitRoute
	attachment, gap := aws.TransitAttachments.Require(p.s, entry.ID).Unpack()
	if gap != nil {
		return best, step.lacking(gap)
	}
	if attachment.Table == "" {
		return best, p.withoutTable(step, attachment)
	}
	table, gap := aws.TransitRoutes.Require(p.s, attachment.Table).Unpack()
	if gap != nil || table.Partial {
		return best, step.lacking(cmp.Or(gap, aws.TransitRoutes.Need("all routes of "+attachment.Table)))
	}
	step.Place = "route of " + table.ID + " of " + entry.Gateway + " for " + l.destination()
	step.From, step.Cause = table.From, table.ID
	step.Refs = append(subject.List(aws.TransitRoutes.Ref(table.ID)), step.Refs...)
	var longest netip.Prefix
	for _, route := range table.Routes {
		ranges := []netip.Prefix{route.Destination}
		if !route.Destination.IsValid() {
			if ranges, gap = prefixList(p.s, route.PrefixList).Unpack(); gap != nil {
				return best, step.lacking(gap)
			}
		}
		if own, ok := p.longest(ranges, l.target); ok && own.Bits() > longest.Bits() {
			best, longest = route, own
		}
	}
	advice := "Give " + table.ID + " a route for " + l.to.addressLabel() + ", or let the attachment there propagate to it."
	switch {
	case !longest.IsValid():
		return best, step.refusing("none", "The transit gateway has no route there.").advising(advice)
	case best.Blackhole:
		return best, step.refusing(longest.String()+" to a blackhole", "The transit gateway drops it.").advising(advice)
	case len(best.Attachments) == 0:
		return best, step.lacking(aws.TransitRoutes.Need("the attachment to which " + table.ID + " sends " + longest.String()))
	}
	return best, step.passing(longest.String() + " to " + prose.List(best.Attachments))
}

// withoutTable is for an attachment that shows no association, which only the gateway's owner would see.
func (p *packet) withoutTable(step Step, attachment *aws.TransitAttachment) Step {
	gateway, gap := aws.TransitGateways.Require(p.s, attachment.Gateway).Unpack()
	switch {
	case gap != nil:
		return step.lacking(gap)
	case gateway.Owner != attachment.Owner:
		return step.lacking(fact.Need("the routes of "+gateway.ID+", which is another account's", "ask its owner"))
	}
	step.Place, step.Cause, step.From = "route table of "+attachment.ID, attachment.ID, attachment.From
	return step.refusing("none", "A transit gateway drops what comes from an attachment without a route table.").
		advising("Associate " + attachment.ID + " with a route table of " + gateway.ID + ".")
}

// leaveTransit picks the exit's subnet in the target's zone, or on the way to another network in the sender's.
func (p *packet) leaveTransit(step Step, exit *aws.TransitVPCAttachment, zone string, l leg) arrival {
	isLast := l.staysIn(exit.VPC)
	if isLast {
		zone = l.to.Subnet.Zone
	}
	subnet, gap := subnetIn(p.s, exit, zone).Unpack()
	if subnet == nil && !isLast && len(exit.Subnets) == 1 { // failing that it takes any zone
		subnet, _ = aws.Subnets.Find(p.s, exit.Subnets[0])
	}
	switch {
	case subnet != nil:
		p.add(step)
		return arrival{fate: forwarded, at: subnet}
	case !isLast:
		p.add(step.lacking(beyond(exit.VPC)))
		return arrival{fate: lost}
	case gap != nil:
		p.add(step.lacking(gap))
	default:
		p.add(step) // it is the reply that finds no attachment in its zone
	}
	return arrival{}
}
