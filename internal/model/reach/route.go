package reach

import (
	"cmp"
	"net/netip"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/routes"
)

const (
	local = "local"
	// shortestVPC is the prefix length of the largest range that a VPC can have.
	shortestVPC = 16
)

func (l leg) staysIn(vpc string) bool { return l.to.Subnet != nil && l.to.Subnet.VPC == vpc }

// route sends a packet where its subnet's table says, and through the gateway there.
func (p *packet) route(at *aws.Subnet, l leg) arrival {
	step := l.step(Route, "route")
	// What diverts traffic within a VPC is a firewall, which leaves its addresses alone.
	unseen := arrival{fate: lost}
	if l.staysIn(at.VPC) {
		unseen.fate = delivered
	}
	table, gap := routes.Table(p.s, at).Unpack()
	if gap != nil {
		p.add(step.lacking(gap))
		return unseen
	}
	step.Table, step.From, step.Refs = table, table.From, aws.RouteTables.Refs(table.ID)
	step.Place, step.Cause = "route of "+table.ID+" for "+l.destination(), "route of "+table.ID
	if end, isTaken := p.gatewayEndpoint(step, at, l); isTaken {
		return end
	}
	step.Route, gap = p.longestRoute(table, l).Unpack()
	target, shown := step.Route.Target, describeRoute(step.Route)
	switch kind := aws.IDPrefix(target); {
	case gap != nil:
		p.add(step.lacking(gap))
		return unseen
	case target == "":
		p.add(step.refusing("none", "No route leads there."))
	case step.Route.Blackhole && l.staysIn(at.VPC):
		p.add(step.refusing(shown, "A more specific route than the local one leads to something that was deleted."))
	case step.Route.Blackhole:
		p.add(step.refusing(shown, "The route leads to something that was deleted."))
	case target == local && l.staysIn(at.VPC):
		p.add(step.passing(local))
	case target == local:
		return p.strayLocal(step, at, l)
	case kind == "igw" || kind == "eigw":
		return p.internetGateway(step, at, l)
	case kind == "nat" && !l.staysIn(at.VPC):
		return p.natGateway(step, at, l)
	case kind == "pcx":
		p.add(step.passing(shown))
		return p.peering(target, at, l)
	case kind == "tgw":
		p.add(step.passing(shown))
		return p.transit(target, at, l)
	default:
		p.add(step.passing(shown).lacking(fact.Need("what "+target+" does with the traffic", "see its own rules and routes")))
		return unseen
	}
	return arrival{}
}

func describeRoute(route aws.Route) string {
	shown := route.PrefixList + " to " + route.Target
	if route.Destination.IsValid() {
		shown = route.Destination.String() + " to " + route.Target
	}
	if route.Blackhole {
		shown += ", which is gone"
	}
	return shown
}

// longestRoute is absent if no route holds the target.
func (p *packet) longestRoute(table *aws.RouteTable, l leg) fact.Fact[aws.Route] {
	best, bits := aws.Route{}, -1
	// Every table has a local route for each range of its VPC, which a plan does not show.
	if l.staysIn(table.VPC) {
		best, bits = aws.Route{Target: local}, shortestVPC-1
	} else if vpc, ok := aws.VPCs.Find(p.s, table.VPC); ok {
		if own, ok := p.longest(vpc.Ranges, l.target); ok {
			best, bits = aws.Route{Target: local, Destination: own}, own.Bits()
		}
	}
	var unread *fact.Gap
	for _, route := range table.Routes {
		ranges := []netip.Prefix{route.Destination}
		if !route.Destination.IsValid() && aws.IDPrefix(route.Target) != "vpce" && !l.staysIn(table.VPC) {
			var gap *fact.Gap
			ranges, gap = prefixList(p.s, route.PrefixList).Unpack()
			unread = cmp.Or(unread, gap)
		}
		// Of two that are equally long, a route that spells its range out comes before a prefix list.
		if own, ok := p.longest(ranges, l.target); ok && (own.Bits() > bits || (own.Bits() == bits && best.PrefixList != "")) {
			best, bits = route, own.Bits()
		}
	}
	switch {
	case unread != nil && (bits < 0 || !l.to.isAnyPublic()): // a list holds too little to take the internet from a default route
		return fact.Unknown[aws.Route](unread)
	case bits < 0:
		return fact.Absent[aws.Route](table.From)
	}
	return fact.Known(best, table.From)
}

func (c *cuts) longest(ranges []netip.Prefix, address netip.Addr) (best netip.Prefix, ok bool) {
	for _, r := range ranges {
		if c.contains(r, address) && r.Bits() > best.Bits() {
			best = r
		}
	}
	return best, best.IsValid()
}

// strayLocal is for a target whose address lies in the VPC's own range, and that is in none of its subnets.
func (p *packet) strayLocal(step Step, at *aws.Subnet, l leg) arrival {
	shown := describeRoute(step.Route)
	if l.to.Subnet != nil {
		p.add(step.refusing(shown, "The ranges of the two VPCs overlap, so the traffic never leaves "+at.VPC+".").
			advising("Give the target an address outside the ranges of " + at.VPC + ", or put an endpoint service before it."))
		return arrival{}
	}
	if gap := aws.Subnets.In(p.s, at.VPC).Gap(); gap != nil {
		p.add(step.lacking(gap))
	} else {
		p.add(step.refusing(shown, "The address lies in the range of "+at.VPC+", and in none of its subnets.").
			advising("Correct the address. If it is another network's, that network's range overlaps the VPC's."))
	}
	return arrival{fate: lost}
}
