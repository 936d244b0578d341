// Package network holds the checks on what may reach what, and on addresses.
package network

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "network"

// Checks lists the topic's checks.
var Checks = []*check.Check{
	targetBlocked, nodeToNodeBlocked, webhookUnreachable, apiUnreachable, noEgress, subnetExhausted, maxPodsOverCapacity, cidrOverlap, cniMissing,
}

func needs(kinds ...*snapshot.Kind) []*snapshot.Kind { return slices.Concat(fleets.Needs, kinds) }

var endpointNeeds = []*snapshot.Kind{snapshot.EndpointSlices, snapshot.Endpoints}

// nodeFleets returns the subjects of a check on the nodes' place in the VPC.
func nodeFleets(p *check.Pass) []*fleets.Fleet {
	if controllers.IsElsewhere(p.Snapshot) {
		return nil
	}
	for _, gap := range hosts.Lists(p.Snapshot) {
		p.DrawsOn(gap)
	}
	nodes := fleets.OfNodes(p.Snapshot)
	p.Lacks(nodes.Unplaced, nodes.Gap)
	return nodes.All
}
