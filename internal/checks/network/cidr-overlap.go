package network

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed cidr-overlap.md
var cidrOverlapPage string

var cidrOverlap = &check.Check{
	Name:     "cidr-overlap",
	Topic:    topic,
	Title:    "The service range or an overlay's pod range overlaps the VPC, or a network that the nodes have a route to",
	Severity: check.Error,
	Needs:    needs(kube.IPPools),
	Lines:    []check.Line{check.Explains("Network 10.32.0.0/12 overlaps with existing route 10.32.0.0/16 on host", `overlaps with existing route`)},
	Terraform: []check.Setting{
		{
			Types:  "aws_route aws_vpc_ipv4_cidr_block_association aws_vpc",
			Advice: `choose a range that lies outside the cluster's own.`,
		},
		{
			Types:    "aws_eks_cluster",
			Advice:   `choose a kubernetes_network_config.service_ipv4_cidr outside the VPC and its routes, before the cluster is made.`,
			InModule: `choose a {service_ipv4_cidr} outside the VPC and its routes, before the cluster is made.`,
		},
	},
	Installers: check.Fields{
		Kops:   "choose a serviceClusterIPRange, podCIDR and nonMasqueradeCIDR outside networkCIDR and the nodes' routes, before the cluster is made.",
		Eksctl: "choose a kubernetesNetworkConfig.serviceIPv4CIDR outside vpc.cidr and the nodes' routes, before the cluster is made.",
	},
	Page: cidrOverlapPage,
	Run:  checkOverlaps,
}

func checkOverlaps(p *check.Pass) {
	s := p.Snapshot
	if controllers.IsElsewhere(s) || p.Lacks(nil, s.Cluster.VPC.Gap()) {
		return
	}
	services, overlay := podnet.ServiceRanges(s), podnet.OverlayOf(s)
	p.Lacks(nil, services.Gap())
	ranges := slices.Clone(services.Value())
	if specified := podnet.SpecifiedRanges(s); overlay.Gap() != nil && len(specified) > 0 {
		ranges = append(ranges, specified...)
	} else if p.Lacks(nil, overlay.Gap()); overlay.IsKnown() {
		p.Lacks(nil, overlay.Value().Ranges.Gap())
		ranges = append(ranges, overlay.Value().Ranges.Value()...)
	}
	var tables []*aws.RouteTable
	machines := nodeFleets(p)
	if len(machines) == 0 {
		p.Lacks(nil, kube.Nodes.Of(s).Unlisted()) // nothing tells whose routes count
	}
	for _, fleet := range machines {
		if table := routes.Table(s, fleet.Subnet); !p.Lacks(nil, table.Gap()) && !slices.Contains(tables, table.Value()) {
			tables = append(tables, table.Value())
		}
	}
	vpc := aws.VPCs.Of(s).Require(s.Cluster.VPC.Or(""))
	if !p.Lacks(nil, vpc.Gap()) && vpc.Value().Partial {
		p.Unknown(aws.VPCs.Of(s).Gap())
	}
	for i, own := range ranges {
		p.OK()
		overlap := func(cause string, evidence fact.Evidence) {
			p.Fail(overlapFault(s, own, i < len(services.Value()), cause, evidence))
		}
		if vpc.IsKnown() {
			for _, block := range vpc.Value().Ranges {
				if block.Overlaps(own.Prefix) {
					overlap(block.String(), fact.Shows("range of "+vpc.Value().ID, block.String(), vpc.From()))
				}
			}
		}
		for _, table := range tables {
			for _, route := range table.Routes {
				if isShadowed(route, own) {
					overlap(route.Destination.String(), fact.Shows("route of "+table.ID+" to "+route.Target, route.Destination.String(), table.From))
				}
			}
		}
	}
}

// isShadowed leaves out summary routes, and those that lead a node's own part of the pod range to it.
func isShadowed(route aws.Route, own podnet.Range) bool {
	toNode := aws.IDPrefix(route.Target) == "i" || aws.IDPrefix(route.Target) == "eni"
	return route.Destination.Overlaps(own.Prefix) && route.Destination.Bits() >= own.Bits() && route.Target != "local" && !route.Blackhole && !toNode
}

func overlapFault(s *snapshot.Snapshot, own podnet.Range, isServices bool, other string, evidence fact.Evidence) check.Fault {
	fault := check.Fault{
		Cause: own.String() + " " + other, Subjects: []string{"vpc/" + s.Cluster.VPC.Or("")},
		Summary:  "Pods cannot rely on reaching " + other + ": the cluster uses the same addresses for its own.",
		Evidence: []fact.Evidence{fact.Shows(own.Place, own.String(), own.From), evidence},
		Why:      "A node takes any address of the pod range to be a pod's, and never hands it to the VPC.",
		Remedy:   []check.Step{check.Do("Move the other network, or give the overlay a new pool outside it and recreate the pods.")},
	}
	if isServices {
		fault.Why = "kube-proxy takes over each address that a Service gets, so a machine of the other network vanishes when a Service happens to get its address."
		fault.Remedy = []check.Step{check.Do("Move the other network, or reach it through a load balancer or PrivateLink. Changing the service range takes a new cluster.")}
	}
	return fault
}
