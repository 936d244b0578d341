package mounts

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Elsewhere returns a gap if a file system that the account's list lacks may be another account's or region's, and otherwise nil.
func (m Mount) Elsewhere(s *snapshot.Snapshot) *fact.Gap {
	_, isListed := aws.FileSystems.Find(s, m.FileSystem)
	if s.Before != nil && !isListed {
		_, isListed = aws.FileSystems.Find(s.Before, m.FileSystem)
	}
	if isListed {
		return nil
	}
	leadsOut, gap := hasNeighbours(s).Unpack()
	if m.IsCrossAccount || m.Address.IsValid() || (m.Region != "" && m.Region != s.Region) || leadsOut {
		return fact.Need("file system "+m.FileSystem+", which may be another account's or region's",
			"ask its owner, since kubeseam reads only the cluster's account and region")
	}
	return gap
}

// hasNeighbours reports whether other accounts' mount targets may be in reach: through a route, or in a VPC that is shared.
var hasNeighbours = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[bool] {
	account := access.Home(s).AccountID
	isShared := func(subnet *aws.Subnet) bool { return subnet.Owner != "" && account != "" && subnet.Owner != account }
	leadsOut := func(route aws.Route) bool {
		return slices.Contains([]string{"pcx", "tgw"}, aws.IDPrefix(route.Target)) && !route.Blackhole
	}
	return fact.Then(s.VPC, func(vpc string) fact.Fact[bool] {
		return fact.Or(
			fact.Map(aws.Subnets.In(s, vpc), func(all []*aws.Subnet) bool { return slices.ContainsFunc(all, isShared) }),
			fact.Map(aws.RouteTables.In(s, vpc), func(all []*aws.RouteTable) bool {
				return slices.ContainsFunc(all, func(t *aws.RouteTable) bool { return slices.ContainsFunc(t.Routes, leadsOut) })
			}),
		)
	})
})
