package network

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/egress"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var noEgress = &check.Check{
	Name:       "node-no-egress",
	Title:      "Nodes reach neither the internet nor a VPC endpoint for an AWS API that they need",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{fleets.Needs, egress.Needs, reach.BeyondVPC},
	Hops:       hop.Egress,
	AffectedBy: []edit.Kind{edit.Rule},
	Lines: joinFailed.
		Or("Exhausted retries while describing cluster!", `Exhausted retries while describing cluster`, `failed to retrieve PrivateDnsName`).
		Or(`Failed to pull image "602401143452.dkr.ecr.us-east-1.amazonaws.com/eks/pause": dial tcp 203.0.113.7:443: i/o timeout`, `(?:pull|resolve).*i/o timeout`).
		Or(`Connect timeout on endpoint URL: "https://ec2.us-east-1.amazonaws.com/"`, `Connect timeout on endpoint URL`).
		Or("Timed out retrieving private DNS name", `Timed out retrieving private DNS name`, `failed to get sandbox image`).
		OrLike(`failed to do request: Head "https://registry.k8s.io/v2/pause/manifests/3.10": context deadline exceeded`,
			`Post "https://sts.us-east-1.amazonaws.com/": dial tcp 203.0.113.7:443: i/o timeout`).
		OrVaguely("retrying request EC2/DescribeInstances, attempt 3", `retrying request EC2/`, `PrivateDnsName is not available`),
	Terraform: check.InTerraform(`give the nodes' subnets a table whose route for 0.0.0.0/0 has a nat_gateway_id, or keep every VPC endpoint that they need.`, "aws_route", "aws_route_table", "aws_default_route_table", "aws_route_table_association", "aws_nat_gateway", "aws_internet_gateway", "aws_vpc_endpoint").
		Or(`associate it with a table that leads to a NAT gateway, or behind an internet gateway set map_public_ip_on_launch = true.`, "aws_subnet"),
	Kops:   "name under subnets only Private ones with an egress that works, or in Public ones leave associatePublicIp on.",
	Eksctl: "for privateNetworking keep vpc.nat.gateway at Single or HighlyAvailable, or name under vpc.subnets ones that have a way out.",
	Run:    check.Each(nodeFleets, judgeEgress),
}

func judgeEgress(s *snapshot.Snapshot, fleet *fleets.Fleet) check.Verdict {
	endpoints, gap := aws.VPCEndpoints.In(s, fleet.Subnet.VPC).Unpack()
	verdict := check.Unknown(gap)
	for _, endpoint := range endpoints {
		verdict.Add(judgeEndpointGroups(s, fleet, endpoint))
	}
	for _, h := range fleet.Hosts {
		verdict.Add(judgeWayOut(s, h, fleet).About(h.Subject, fleet.Subnet.Subject()).Despite(hosts.ShowReady(h)))
	}
	return verdict
}

// withPublicAddress is the class of a fleet whose routes are known to take it to the internet.
var withPublicAddress = snapshot.DeriveBy(func(_ *snapshot.Snapshot, class *reach.Class) *reach.Class {
	own := *class
	own.Public = fact.Of[[]netip.Addr](nil)
	return &own
})

var https = inet.Port(inet.TCP, 443)

var s3API = reach.API("s3")

func judgeWayOut(s *snapshot.Snapshot, h *hosts.Host, fleet *fleets.Fleet) check.Verdict {
	way, gap := egress.Of(s, h, fleet.Subnet).Unpack()
	if gap != nil {
		// The way out may lie behind a transit gateway, in a VPC that was read too.
		if reach.Ask(s, reach.Flow{From: fleet.Class, To: reach.Internet, Port: https}).Allowed.Is(true) {
			return check.OK()
		}
		return check.Unknown(gap)
	}
	filters := reach.Ask(s, reach.Flow{From: withPublicAddress(s, fleet.Class), To: reach.Internet, Port: https})
	if way.Fault == "" && filters.Allowed.Is(true) {
		return check.OK()
	}
	listed := egress.Missing(s, h, fleet.Subnet, way.Table)
	missing, gap := listed.Unpack()
	switch isMeantToBeClosed := way.Exit == routes.Missing || way.Fault == ""; {
	case gap == nil && len(missing) == 0:
		return judgeGatewayEndpoint(s, fleet, way)
	case way.Fault == "" && !filters.IsRefused():
		return check.Unknown(filters.Allowed.Gap())
	case gap != nil:
		return check.Unknown(gap)
	case isMeantToBeClosed && !controllers.IsEKS(s).Is(true):
		return check.Unknown(fact.Need("whether a cluster of one's own that is closed to the internet uses ECR and the EC2 API",
			"see where its images come from"))
	}
	fault := check.Fault{
		Summary:  "Nodes in these subnets cannot join or pull images: they reach neither the internet nor all the AWS APIs that they need.",
		Evidence: one(fact.ShowsAbsence("VPC endpoint for "+prose.List(missing), "none", listed.From())),
	}
	if way.Fault == "" {
		fault = refusal.Explain(s, filters, fault)
		fault.Remedy.Add(check.Do(orEndpoints))
		return check.Fail(fault)
	}
	fault.Cause, fault.Why, fault.Remedy = way.Table.ID, way.Fault, restoreEgress(s, fleet.Subnet, way, missing)
	fault.Evidence = slices.Concat(way.Steps, fault.Evidence)
	return check.Fail(fault)
}

// judgeGatewayEndpoint is for nodes that depend on their endpoints. Those with an interface are judged with or without a way out.
func judgeGatewayEndpoint(s *snapshot.Snapshot, fleet *fleets.Fleet, way egress.Way) check.Verdict {
	endpoint, ok := egress.GatewayEndpoint(s, fleet.Subnet.VPC, "s3")
	if !ok || !slices.Contains(endpoint.RouteTables, way.Table.ID) {
		return check.OK()
	}
	return refusal.Judge(s, reach.Flow{From: fleet.Class, To: s3API, Port: https}, check.Fault{
		Summary:  "These nodes cannot pull images: they reach neither the internet nor S3, from which ECR serves the layers.",
		Evidence: one(fact.Shows("gateway endpoint for s3", endpoint.ID, endpoint.From).About(aws.VPCEndpoints.Ref(endpoint.ID))),
	})
}

const orEndpoints = "Or create the missing VPC endpoints, with private DNS and a security group that admits 443 from the nodes."

func restoreEgress(s *snapshot.Snapshot, subnet *aws.Subnet, way egress.Way, missing []string) check.Remedy {
	if way.Exit == routes.Internet {
		return check.Do("Launch new nodes with public addresses, or in subnets behind a NAT gateway.")
	}
	if way.Exit == routes.Missing && slices.Equal(missing, []string{"s3"}) {
		if endpoint, ok := egress.GatewayEndpoint(s, subnet.VPC, "s3"); ok {
			return check.Do("Add the route table to the gateway endpoint for S3, from which ECR serves image layers:",
				s.AWS("ec2", "modify-vpc-endpoint", "--vpc-endpoint-id", endpoint.ID, "--add-route-table-ids", way.Table.ID))
		}
		return check.Do(
			"Add the gateway endpoint for S3, from which ECR serves image layers:",
			s.AWS("ec2", "create-vpc-endpoint", "--vpc-id", subnet.VPC, "--service-name", "com.amazonaws."+s.Region+".s3",
				"--route-table-ids", way.Table.ID),
		)
	}
	// A table with a dead route had a way out before. One with none may be meant to have none.
	if gateway := egress.WorkingGateway(s, subnet); gateway != "" && way.Exit != routes.Missing {
		return check.Do(
			"Send the subnet's traffic through a NAT gateway that works, here and in the code that owns the VPC:",
			s.AWS("ec2", "replace-route", "--route-table-id", way.Table.ID, "--destination-cidr-block", "0.0.0.0/0",
				"--nat-gateway-id", gateway),
		)
	}
	return check.Do("Give " + way.Table.ID + " a default route through a NAT gateway in a public subnet. " + orEndpoints).
		About(aws.RouteTables.Ref(way.Table.ID))
}

// judgeEndpointGroups matters with a NAT gateway too: private DNS sends all of the VPC to the endpoint.
func judgeEndpointGroups(s *snapshot.Snapshot, fleet *fleets.Fleet, endpoint *aws.VPCEndpoint) check.Verdict {
	needed := egress.IsNeeded(s, endpoint.Service)
	if !egress.Answers(s, endpoint) || needed.Is(false) {
		return check.Skip()
	}
	sides, gap := fleets.OfEndpoint(s, endpoint).Unpack()
	shown := fact.Shows("VPC endpoint for "+endpoint.Service+", with private DNS", endpoint.ID, endpoint.From)
	return check.ForEach(sides, func(side *fleets.Fleet) check.Verdict {
		verdict := refusal.Judge(s, reach.Flow{From: fleet.Class, To: side.Class, Port: https}, check.Fault{
			Summary:  "These nodes cannot reach AWS APIs that they need: their VPC endpoints refuse them.",
			Evidence: one(shown.About(aws.VPCEndpoints.Ref(endpoint.ID))),
			Why:      "Private DNS sends the whole VPC to the endpoint, so a NAT gateway does not help.",
		})
		if verdict.HasFaults() {
			return verdict.Unless(needed.Gap())
		}
		return verdict
	}).Unless(gap)
}
