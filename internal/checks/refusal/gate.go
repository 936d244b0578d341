package refusal

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// openGate returns the narrowest change that lets traffic pass one of AWS's gates.
func openGate(s *snapshot.Snapshot, step reach.Step) check.Remedy {
	switch {
	case step.Advice != "":
		return check.Do(step.Advice).About(step.Refs...)
	case step.Table != nil:
		return addRoute(s, step)
	case step.Own != nil && step.PrefixList != "":
		return allowPrefixList(s, step)
	case step.Peer.Subnet == nil && len(step.Peer.Addresses) == 0:
		return allowPublic(step)
	case step.Own != nil:
		return allowInGroup(s, step)
	}
	return allowInACL(s, step)
}

// allowPublic has no command, since kubeseam never proposes a rule that is open to the world.
func allowPublic(step reach.Step) check.Remedy {
	traffic, direction := step.Ports.String(), " from"
	if step.Gate.IsReply() {
		traffic = fmt.Sprintf("replies on ports %d-%d", reach.AWSPorts[0], reach.AWSPorts[1])
	}
	if step.Gate.IsOutbound() {
		direction = " to"
	}
	return check.Do("In the " + step.Place + ", allow " + traffic + direction + " the public addresses that are needed.").
		About(step.Refs...)
}

// rangesOf returns the subnet of a class, in which its addresses come and go, or else each of its addresses.
func rangesOf(c *reach.Class, ipv6 bool) []netip.Prefix {
	if c.Subnet == nil {
		return xslices.Map(c.Addresses, func(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a, a.BitLen()) })
	}
	return xslices.Head(xslices.Filter(c.Subnet.Ranges, func(own netip.Prefix) bool { return own.Addr().Is6() == ipv6 }), 1)
}

// vpcRange returns the range of its VPC that holds a class, so that one entry or route serves all the subnets there.
func vpcRange(s *snapshot.Snapshot, c *reach.Class, ipv6 bool) string {
	own, _ := xslices.First(rangesOf(c, ipv6))
	if c.Subnet != nil {
		vpc, _ := aws.VPCs.Find(s, c.Subnet.VPC)
		if whole, ok := xslices.Find(cmp.Or(vpc, &aws.VPC{}).Ranges, own.Overlaps); ok {
			return whole.String()
		}
	}
	return own.String()
}

// ownGroup prefers the group that has the cluster's tag. A load balancer's shared backend group has it too.
func ownGroup(s *snapshot.Snapshot, c *reach.Class) string {
	for _, id := range c.Groups {
		if group, ok := aws.SecurityGroups.Find(s, id); ok && group.Tags.Has(aws.ClusterKey(s.Name.Or(""))) {
			return id
		}
	}
	return c.Groups[0]
}

const allowIt = "Allow it, here and in the code that owns the group:"

func allowInGroup(s *snapshot.Snapshot, step reach.Step) check.Remedy {
	rule := aws.RulePiece{Of: ownGroup(s, step.Own), Egress: step.Gate.IsOutbound(), GroupRule: aws.GroupRule{Ports: step.Ports}}
	if step.NamesPeer {
		rule.Group = ownGroup(s, step.Peer)
		return check.Edit(s, allowIt, edit.Allow(rule))
	}
	edits := xslices.Map(rangesOf(step.Peer, step.IPv6), func(r netip.Prefix) edit.Edit {
		rule.Range = r
		return edit.Allow(rule)
	})
	if len(edits) == 0 {
		return check.Do("Allow "+step.Ports.String()+" with subnet "+step.Peer.Subnet.ID+" in "+rule.Of+".").
			About(aws.SecurityGroups.Ref(rule.Of), step.Peer.Subnet.Subject())
	}
	return check.Edit(s, allowIt, edits...)
}

// allowPrefixList lets traffic out to the service behind a gateway endpoint.
func allowPrefixList(s *snapshot.Snapshot, step reach.Step) check.Remedy {
	from, to := edit.PortRange(step.Ports)
	return check.Do(allowIt, s.AWS("ec2", "authorize-security-group-egress", "--group-id", ownGroup(s, step.Own),
		"--ip-permissions", fmt.Sprintf("IpProtocol=%s,FromPort=%d,ToPort=%d,PrefixListIds=[{PrefixListId=%s}]",
			edit.ProtocolName(step.Ports.Protocol), from, to, step.PrefixList)))
}

// addRoute has a command where a peering or a transit gateway already joins the two VPCs.
func addRoute(s *snapshot.Snapshot, step reach.Step) check.Remedy {
	table, peer := step.Table, step.Peer
	advise := func(text string) check.Remedy { return check.Do(text).About(step.Refs...) }
	switch own, _ := xslices.First(peer.Addresses); {
	case peer.Subnet != nil && peer.Subnet.VPC == table.VPC:
		return check.Do("Delete that route, or point it at the appliance's successor.")
	case peer.Subnet == nil && own.IsValid() && !reach.IsPublic(own):
		return advise("Give " + table.ID + " a route for " + own.String() + ", to the peering or the gateway that leads there.")
	case peer.Subnet == nil && step.Gate.IsReply():
		return advise("Move it to a subnet whose default route leads to an internet gateway, or put a load balancer before it.")
	case peer.Subnet == nil:
		return advise("Give " + table.ID + " a default route that leads out: to a NAT gateway in a public subnet, " +
			"or for that subnet itself to an internet gateway.")
	}
	destination, link := vpcRange(s, peer, step.IPv6), reach.Link(s, table.VPC, peer.Subnet.VPC)
	if link == "" {
		return advise("Join " + table.VPC + " and " + peer.Subnet.VPC + " by a peering or a transit gateway, and give " +
			table.ID + " a route for " + destination + " to that.")
	}
	verb, rangeFlag, linkFlag := "create-route", "--destination-cidr-block", "--transit-gateway-id"
	// A route that is at least as long would go on winning.
	if taken, _ := netip.ParsePrefix(destination); step.Route.Destination.Bits() >= taken.Bits() {
		verb, destination = "replace-route", step.Route.Destination.String()
	}
	if step.IPv6 {
		rangeFlag = "--destination-ipv6-cidr-block"
	}
	if aws.IDPrefix(link) == "pcx" {
		linkFlag = "--vpc-peering-connection-id"
	}
	return check.Do("Route it, here and in the code that owns the table:",
		s.AWS("ec2", verb, "--route-table-id", table.ID, rangeFlag, destination, linkFlag, link))
}
