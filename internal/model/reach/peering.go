package reach

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const activePeering = "active"

// peering carries a packet to the other VPC, and never further.
func (p *packet) peering(id string, at *aws.Subnet, l leg) arrival {
	step := l.step(Gateway, "peering")
	peering, gap := aws.Peerings.Require(p.s, id).Unpack()
	if gap != nil {
		p.add(step.lacking(gap))
		return arrival{}
	}
	step.Place, step.Cause, step.From, step.Refs = "peering "+id, id, peering.From, aws.Peerings.Refs(id)
	own, other := peering.Sides[0], peering.Sides[1]
	if other.VPC == at.VPC {
		own, other = other, own
	}
	shown := own.VPC + " with " + other.VPC
	const direct = "Peer the two VPCs themselves, or attach both to a transit gateway."
	mayHold := l.to.Subnet == nil && !l.leavesAWS() && (len(other.Ranges) == 0 || holds(other.Ranges, l.target))
	switch {
	case own.VPC != at.VPC || other.VPC == "" || peering.Status == "":
		p.add(step.lacking(aws.Peerings.Need("the state and the two VPCs of " + id)))
	case peering.Status != activePeering:
		p.add(step.refusing(peering.Status, "A peering carries traffic only while it is active.").
			advising("Have the owner of " + peering.Sides[1].VPC + " accept it, or make a new one."))
	case at != l.start:
		p.add(step.refusing(shown, "A peering carries no traffic of a third network.").advising(direct))
	case mayHold:
		p.add(step.passing(shown).lacking(beyond(other.VPC)))
	case !l.staysIn(other.VPC):
		p.add(step.refusing(shown, "A peering leads only to the ranges of the VPC at its other end.").advising(direct))
	default:
		p.add(step.passing(shown))
	}
	if own.Region != other.Region && own.Region != "" && other.Region != "" {
		p.namesSource, p.namesTarget = fact.Of(false), fact.Of(false)
	}
	return arrival{}
}

// beyond is the gap for a network that was not read.
func beyond(network string) *fact.Gap {
	return fact.Need(
		"what becomes of the traffic in "+network,
		"if that is a VPC of this account and region, add its subnets, route tables, network ACLs, security groups and interfaces",
	)
}

// Link returns the id of a peering or a transit gateway that joins two VPCs, or "".
func Link(s *snapshot.Snapshot, a, b string) string {
	for _, peering := range aws.Peerings.Seen(s) {
		sides := [2]string{peering.Sides[0].VPC, peering.Sides[1].VPC}
		if peering.Status == activePeering && (sides == [2]string{a, b} || sides == [2]string{b, a}) {
			return peering.ID
		}
	}
	for _, attachment := range attachmentsByVPC(s, a) {
		if _, ok := attachmentOf(s, attachment.Gateway, b); ok {
			return attachment.Gateway
		}
	}
	return ""
}
