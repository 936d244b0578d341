package reach

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// leavesAWS reports whether the target is reached by way of the internet.
func (l leg) leavesAWS() bool { return l.to.Subnet == nil && IsPublic(l.target) }

const notOnInternet = "The route leads to the internet, where a private address goes nowhere."

// enter lets a request in from outside. It reports false if that comes from a private network, whose way in is not known.
func (p *packet) enter(l leg) bool {
	step := l.step(Gateway, "internet gateway")
	p.namesSource = fact.Of(false)
	if !IsPublic(l.source) || l.to.Subnet == nil {
		step.Name = "gateway"
		p.add(step.lacking(fact.Need("the network that holds "+l.from.addressLabel()+", and its way there",
			"if it is a VPC of this account, add its subnets, route tables, network ACLs, security groups and interfaces")))
		return false
	}
	if l.target.Is4() {
		p.add(publicAddress(step, l.to).advising("Put an internet-facing load balancer before it."))
	}
	return true
}

func publicAddress(step Step, c *Class) Step {
	step.Place, step.From, step.Cause = "public address of "+c.title(), c.Public.From(), "public address"
	addresses, hasSome := c.Public.Get()
	switch {
	case c.Public.IsAbsent():
		return step.refusing("none", "An internet gateway serves only what has a public address.")
	case !hasSome:
		return step.lacking(c.Public.Gap())
	case len(addresses) == 0:
		return step.passing("one that AWS assigns")
	}
	return step.passing(prose.List(xslices.Map(addresses, netip.Addr.String)))
}

// internetGateway takes the step of the route that leads to it.
func (p *packet) internetGateway(route Step, at *aws.Subnet, l leg) arrival {
	shown := describeRoute(route.Route)
	switch {
	case l.to.Subnet != nil && IsPublic(l.target):
		p.add(route.passing(shown).lacking(fact.Need("the way between two VPCs over the internet", "ask about each half")))
		return arrival{fate: lost}
	case !l.leavesAWS():
		p.add(route.refusing(shown, notOnInternet))
		return arrival{}
	case l.isReply && aws.IDPrefix(route.Route.Target) == "eigw":
		p.add(route.refusing(shown, "An egress-only gateway lets nothing in."))
		return arrival{}
	case at != l.start:
		p.add(route.refusing(shown, "An internet gateway serves only its own VPC, so this traffic needs a NAT gateway."))
		return arrival{}
	}
	p.add(route.passing(shown))
	if l.target.Is6() {
		return arrival{fate: left, as: Outside(l.source)}
	}
	if !l.isReply {
		p.add(publicAddress(l.step(Gateway, "internet gateway"), l.from).
			advising("Give it a public address, or route its subnet through a NAT gateway."))
	}
	if l.from.Public.IsAbsent() {
		return arrival{}
	}
	return arrival{fate: left, as: l.from.publicly()}
}

// natGateway takes the step of the route that leads to it.
func (p *packet) natGateway(route Step, at *aws.Subnet, l leg) arrival {
	id, shown := route.Route.Target, describeRoute(route.Route)
	if l.isReply {
		p.add(route.refusing(shown, "The replies go to a NAT gateway, which drops what it has not seen begin."))
		return arrival{}
	}
	step := l.step(Gateway, "NAT gateway")
	gateway, subnet, gap := natGatewayOf(p.s, id)
	if gap != nil {
		p.steps = append(p.steps, route.passing(shown), step.lacking(gap))
		return arrival{fate: lost}
	}
	step.Place, step.Cause, step.From, step.Refs = "NAT gateway "+id, id, gateway.From, aws.NATGateways.Refs(id)
	as := behind(gateway, subnet)
	switch {
	case gateway.Gone:
		p.add(route.refusing(shown+", which is deleted or failed", "The route leads to something that was deleted."))
		return arrival{}
	case !l.leavesAWS() && p.leadsOnlyOut(subnet, l):
		p.add(route.refusing(shown, notOnInternet))
		return arrival{}
	case subnet == at:
		p.add(route.refusing(shown, "The NAT gateway's own subnet has no route to an internet gateway."))
		return arrival{}
	}
	p.add(route.passing(shown))
	if subnet == nil { // a regional one lies in no subnet, and has its own way out
		p.add(step.passing("translates the source"))
		return arrival{fate: left, as: as.publicly()}
	}
	p.acl(ACLIn, subnet, l)
	if _, isKnown := gateway.PrivateAddress.Fact(gateway.From).Get(); l.leavesAWS() || (isKnown && len(as.Addresses) > 0) {
		p.add(step.passing("translates the source"))
		return arrival{fate: translated, at: subnet, as: as}
	}
	p.add(step.lacking(aws.NATGateways.Need("the private address of " + id)))
	return arrival{fate: lost}
}

// natGatewayOf returns no subnet for one that is gone or regional.
func natGatewayOf(s *snapshot.Snapshot, id string) (*aws.NATGateway, *aws.Subnet, *fact.Gap) {
	gateway, gap := aws.NATGateways.Require(s, id).Unpack()
	if gap != nil || gateway.Gone || gateway.Subnet == "" {
		return gateway, nil, gap
	}
	subnet, gap := aws.Subnets.Require(s, gateway.Subnet).Unpack()
	return gateway, subnet, gap
}

// behind returns the sender as it is seen behind a NAT gateway.
func behind(gateway *aws.NATGateway, subnet *aws.Subnet) *Class {
	c := &Class{Name: "NAT gateway " + gateway.ID, Subnet: subnet, Unfiltered: true, SourcePorts: AWSPorts}
	c.Public = fact.Known(slices.SortedFunc(slices.Values(gateway.PublicAddresses), netip.Addr.Compare), gateway.From)
	if gateway.Private {
		c.Public = fact.Absent[[]netip.Addr](gateway.From)
	}
	if address := gateway.PrivateAddress.Fact(gateway.From).Or(netip.Addr{}); address.IsValid() {
		c.Addresses = []netip.Addr{address}
	}
	return c
}

// leadsOnlyOut reports whether a NAT gateway's subnet has no way to a private target either.
// The fault is then the route that is missing before the gateway.
func (p *packet) leadsOnlyOut(subnet *aws.Subnet, l leg) bool {
	if subnet == nil {
		return true
	}
	onward := fact.Then(routes.Table(p.s, subnet), func(table *aws.RouteTable) fact.Fact[aws.Route] {
		return p.longestRoute(table, l)
	})
	return onward.IsAbsent() || aws.IDPrefix(onward.Or(aws.Route{}).Target) == "igw"
}

// serviceLists holds the prefix lists that routes send to gateway endpoints.
var serviceLists = snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
	lists := map[string]bool{}
	for _, table := range aws.RouteTables.Seen(s) {
		for _, route := range xslices.Filter(table.Routes, isToGatewayEndpoint) {
			lists[route.PrefixList] = true
		}
	}
	return lists
})

// An endpoint of a firewall takes ranges, and never a list.
func isToGatewayEndpoint(route aws.Route) bool {
	return !route.Destination.IsValid() && aws.IDPrefix(route.Target) == "vpce"
}

// gatewayEndpoint takes the step of the route, and reports false if the table has none for the target's service.
func (p *packet) gatewayEndpoint(route Step, at *aws.Subnet, l leg) (arrival, bool) {
	if l.to.Service != "s3" && l.to.Service != "dynamodb" {
		return arrival{}, false
	}
	listed := xslices.Filter(route.Table.Routes, isToGatewayEndpoint)
	for _, endpoint := range aws.VPCEndpoints.SeenIn(p.s, at.VPC) {
		if !endpoint.Gateway || !endpoint.Working || endpoint.Service != l.to.Service ||
			!slices.Contains(endpoint.RouteTables, route.Table.ID) {
			continue
		}
		// A plan does not show the route that AWS adds for it.
		own, _ := xslices.Find(listed, func(r aws.Route) bool { return r.Target == endpoint.ID })
		p.serviceList = own.PrefixList
		route.Refs = append(route.Refs, aws.VPCEndpoints.Ref(endpoint.ID))
		if at != l.start {
			p.add(route.refusing("the gateway endpoint "+endpoint.ID, "A gateway endpoint serves only its own VPC.").
				advising("Give the sender's VPC an endpoint of its own, or take " + route.Table.ID + " off this one."))
			return arrival{}, true
		}
		p.add(route.passing("the gateway endpoint " + endpoint.ID))
		return arrival{fate: left, as: l.from}, true
	}
	if gap := aws.VPCEndpoints.In(p.s, at.VPC).Gap(); gap != nil && len(listed) > 0 {
		p.add(route.lacking(gap))
		return arrival{fate: lost}, true
	}
	return arrival{}, false
}
