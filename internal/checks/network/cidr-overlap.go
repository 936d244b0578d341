package network

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var cidrOverlap = &check.Check{
	Name:     "cidr-overlap",
	Title:    "The service range or an overlay's pod range overlaps the VPC, or a network that the nodes have a route to",
	Severity: check.Error,
	Needs:    snapshot.Inputs{fleets.Needs, kube.IPPools},
	Hops:     hop.Ranges,
	Lines: check.Explains("Network 10.32.0.0/12 overlaps with existing route 10.32.0.0/16 on host",
		`overlaps with existing route`),
	Terraform: check.InTerraform(`choose a range that lies outside the cluster's own.`, "aws_route", "aws_vpc_ipv4_cidr_block_association", "aws_vpc").
		Or(`choose a kubernetes_network_config.service_ipv4_cidr outside the VPC and its routes, before the cluster is made.`, "aws_eks_cluster").
		InModule(`choose a {service_ipv4_cidr} outside the VPC and its routes, before the cluster is made.`),
	Kops:    "choose a serviceClusterIPRange, podCIDR and nonMasqueradeCIDR outside networkCIDR and the nodes' routes, before the cluster is made.",
	Eksctl:  "choose a kubernetesNetworkConfig.serviceIPv4CIDR outside vpc.cidr and the nodes' routes, before the cluster is made.",
	Applies: controllers.MayBeOnAWS,
	Run:     checkOverlaps,
}

func checkOverlaps(p *check.Pass) check.Verdict {
	s := p.Snapshot
	id, gap := s.VPC.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	services, servicesGap := podnet.ServiceRanges(s).Unpack()
	pods, podsGap := podRanges(s)
	tables, verdict := nodeTables(p)
	vpc, vpcGap := aws.VPCs.Require(s, id).Unpack()
	if vpcGap == nil && vpc.Partial {
		vpcGap = aws.VPCs.GapForMore(s)
	}
	verdict.Add(check.Unknown(servicesGap), check.Unknown(podsGap), check.Unknown(vpcGap))
	for i, own := range slices.Concat(services, pods) {
		verdict.Add(check.OK())
		overlap := func(other netip.Prefix, name string, from fact.Origin, refs ...subject.Ref) {
			verdict.Add(
				check.Fail(
					overlapFault(s, own, i < len(services), other.String(),
						fact.Shows(name, other.String(), from).About(refs...)),
				),
			)
		}
		if vpc != nil {
			for _, block := range xslices.Filter(vpc.Ranges, own.Overlaps) {
				overlap(block, "range of "+vpc.ID, vpc.From)
			}
		}
		for _, table := range tables {
			for _, route := range table.Routes {
				if isShadowed(route, own) {
					overlap(route.Destination, "route of "+table.ID+" to "+route.Target, table.From,
						aws.RouteTables.Ref(table.ID))
				}
			}
		}
	}
	return verdict
}

// podRanges returns those of an overlay. Where the plugin was not read, an installer's file may tell them.
func podRanges(s *snapshot.Snapshot) ([]podnet.Range, *fact.Gap) {
	overlay, gap := podnet.OverlayOf(s).Unpack()
	if specified := podnet.SpecifiedRanges(s); gap != nil && len(specified) > 0 {
		return specified, nil
	} else if overlay == nil {
		return nil, gap
	}
	return overlay.Ranges.Unpack()
}

// nodeTables returns the route tables of the nodes' subnets, and the verdict on those that are not known.
func nodeTables(p *check.Pass) (tables []*aws.RouteTable, rest check.Verdict) {
	machines := nodeFleets(p)
	rest = machines.Rest
	if len(machines.All) == 0 {
		rest.Add(check.Unknown(kube.Nodes.Unlisted(p.Snapshot))) // nothing tells whose routes count
	}
	for _, fleet := range machines.All {
		if table, gap := routes.Table(p.Snapshot, fleet.Subnet).Unpack(); gap != nil {
			rest.Add(check.Unknown(gap))
		} else {
			tables = append(tables, table)
		}
	}
	return xslices.Distinct(tables), rest
}

// isShadowed leaves out summary routes, and those that lead a node's own part of the pod range to it.
func isShadowed(route aws.Route, own podnet.Range) bool {
	toNode := aws.IDPrefix(route.Target) == "i" || aws.IDPrefix(route.Target) == "eni"
	return route.Destination.Overlaps(own.Prefix) && route.Destination.Bits() >= own.Bits() && route.Target != "local" &&
		!route.Blackhole &&
		!toNode
}

func overlapFault(s *snapshot.Snapshot, own podnet.Range, isServices bool, other string, evidence fact.Evidence) check.Fault {
	fault := check.Fault{
		Cause: own.String() + " " + other, Subjects: aws.VPCs.Refs(s.VPC.Or("")),
		Summary:  "Pods cannot rely on reaching " + other + ": the cluster uses the same addresses for its own.",
		Evidence: fact.EvidenceList{fact.Shows(own.Place, own.String(), own.From), evidence},
		Why:      "A node takes any address of the pod range to be a pod's, and never hands it to the VPC.",
		Remedy:   check.Do("Move the other network, or give the overlay a new pool outside it and recreate the pods."),
	}
	if isServices {
		fault.Why = "kube-proxy takes over each address that a Service gets, so a machine of the other network vanishes when a Service happens to get its address."
		fault.Remedy = check.Do(
			"Move the other network, or reach it through a load balancer or PrivateLink. Changing the service range takes a new cluster.",
		)
	}
	return fault
}
