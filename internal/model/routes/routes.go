// Package routes says where a subnet's traffic goes.
package routes

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var tablesBySubnet = snapshot.IndexEach(aws.RouteTables.Seen, func(t *aws.RouteTable) []string {
	if t.Main {
		return append([]string{t.VPC}, t.Subnets...)
	}
	return t.Subnets
})

// Table returns the route table associated with a subnet, or else its VPC's main one.
func Table(s *snapshot.Snapshot, subnet *aws.Subnet) fact.Fact[*aws.RouteTable] {
	tables := tablesBySubnet(s, subnet.ID)
	if len(tables) == 0 && aws.RouteTables.In(s, subnet.VPC).IsKnown() {
		tables = tablesBySubnet(s, subnet.VPC)
	}
	if len(tables) == 0 {
		return fact.Unknown[*aws.RouteTable](aws.RouteTables.GapForMore(s))
	}
	return fact.Known(tables[0], tables[0].From)
}

// IsPublic reports whether both controllers take a subnet for public: any route
// to an internet gateway will do, whatever its destination and state.
func IsPublic(s *snapshot.Snapshot, subnet *aws.Subnet) fact.Fact[bool] {
	return fact.Map(Table(s, subnet), func(table *aws.RouteTable) bool {
		return slices.ContainsFunc(table.Routes, toInternetGateway)
	})
}

func toInternetGateway(route aws.Route) bool { return aws.IDPrefix(route.Target) == "igw" }

// An Exit is what a route table does with IPv4 traffic for the internet.
type Exit int

// The exits.
const (
	Missing   Exit = iota
	Blackhole      // its target was deleted
	NAT
	Internet
	Opaque // a firewall endpoint, a transit gateway or an appliance, behind which nothing can be seen
)

// Default returns where the default route leads, and its target.
func Default(table *aws.RouteTable) (Exit, string) {
	var best *aws.Route
	var unreadable string
	for i, route := range table.Routes {
		switch to := route.Destination; {
		case !to.IsValid() && route.Target != "local" && aws.IDPrefix(route.Target) != "vpce":
			unreadable = route.Target // a prefix list, which may hold anything
		// Two /1 routes are the usual way to override a default route.
		case to.Addr().Is4() && to.Bits() <= 1 && (best == nil || to.Bits() > best.Destination.Bits()):
			best = &table.Routes[i]
		}
	}
	switch {
	case best == nil && unreadable != "":
		return Opaque, unreadable
	case best == nil:
		return Missing, ""
	case best.Blackhole:
		return Blackhole, best.Target
	case toInternetGateway(*best), aws.IDPrefix(best.Target) == "cagw":
		return Internet, best.Target
	case aws.IDPrefix(best.Target) == "nat":
		return NAT, best.Target
	}
	return Opaque, best.Target
}

// Specific returns a working route of the tables, other than a default one, that holds the address.
func Specific(tables []*aws.RouteTable, address netip.Addr) (aws.Route, bool) {
	var best aws.Route
	for _, table := range tables {
		for _, route := range table.Routes {
			if !route.Blackhole && route.Destination.Bits() > max(1, best.Destination.Bits()) &&
				route.Destination.Contains(address) {
				best = route
			}
		}
	}
	return best, best.Destination.IsValid()
}

// Refs returns what evidence on a subnet's default route is about: the subnet, the table and the route's target.
func Refs(subnet *aws.Subnet, table *aws.RouteTable) subject.Refs {
	refs := subject.List(subnet.Subject(), aws.RouteTables.Ref(table.ID))
	if _, target := Default(table); target != "" {
		refs = append(refs, aws.RouteTarget.Of(target))
	}
	return refs
}
