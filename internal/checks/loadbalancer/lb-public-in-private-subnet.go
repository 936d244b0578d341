package loadbalancer

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed lb-public-in-private-subnet.md
var publicInPrivateSubnetPage string

var publicInPrivateSubnet = &check.Check{
	Name:     "lb-public-in-private-subnet",
	Topic:    topic,
	Title:    "An internet-facing load balancer has a subnet with no way back to the internet",
	Severity: check.Error,
	Needs:    slices.Concat(balancers.Needs, subnetNeeds),
	Lines: []check.Line{
		check.Explains(`curl: (28) Failed to connect to web-1.us-east-1.elb.amazonaws.com port 443: Connection timed out`, `elb\.[\w.-]*amazonaws\.com.*(?:timed out|timeout)`),
		check.Explains(`InvalidSubnet: VPC vpc-0123456789abcdef0 has no internet gateway`, `has no internet gateway`),
	},
	Terraform: []check.Setting{
		{
			Types:  "aws_route aws_route_table aws_route_table_association",
			Advice: `give the subnet a table whose route for 0.0.0.0/0 has the internet gateway as its gateway_id.`,
		},
		{
			Types:  "aws_subnet aws_ec2_tag",
			Advice: `keep kubernetes.io/role/elb in the tags of public subnets only.`,
		},
	},
	Page: publicInPrivateSubnetPage,
	Run:  eachSubnet(aws.InternetFacing, checkWayOut),
}

// eachSubnet returns a check's body that judges every subnet of every load balancer with the scheme.
func eachSubnet(scheme aws.Scheme, judge func(*check.Pass, *lbowner.Request, subnets.Placement, *aws.Subnet)) func(*check.Pass) {
	return func(p *check.Pass) {
		for _, r := range balancers.BoundRequests(p) {
			if has := r.Scheme(); p.Lacks(r.Subjects, has.Gap()) || has.Value() != scheme {
				continue
			}
			placement := subnets.Place(p.Snapshot, r)
			p.Lacks(r.Subjects, placement.Gap)
			for _, subnet := range placement.Subnets {
				judge(p, r, placement, subnet)
			}
		}
	}
}

func checkWayOut(p *check.Pass, r *lbowner.Request, placement subnets.Placement, subnet *aws.Subnet) {
	found := routes.Table(p.Snapshot, subnet)
	if p.Lacks(r.Subjects, found.Gap()) {
		return
	}
	table := found.Value()
	exit, target := routes.Default(table)
	route := "default route of " + table.ID
	if !slices.Contains(table.Subnets, subnet.ID) {
		route += ", the VPC's main table"
	}
	fault := check.Fault{
		Cause:    subnet.ID,
		Subjects: r.Subjects,
		Summary:  "Clients that are given the load balancer's address in " + subnet.Zone + " time out: replies from " + subnet.ID + " do not reach them.",
		Evidence: []fact.Evidence{placementEvidence(r, placement, subnet)},
	}
	switch exit {
	case routes.Internet:
		p.OK()
		return
	case routes.Opaque:
		p.Unknown(&fact.Gap{Needs: "what lies behind " + target + ", the way out of " + subnet.ID, Get: "make sure by hand that it leads to an internet gateway"}, r.Subjects...)
		return
	case routes.NAT:
		fault.Evidence = append(fault.Evidence, fact.Shows(route, target, table.From))
		fault.Why = "A NAT gateway carries only connections that begin inside the VPC. "
	case routes.Blackhole:
		fault.Evidence = append(fault.Evidence, fact.Shows(route, "blackhole (was "+target+")", table.From))
		fault.Why = "The target of its default route is gone. "
	case routes.Missing:
		fault.Evidence = append(fault.Evidence, fact.Shows(route, "none", table.From))
		fault.Why = "Its route table has no default route. "
	}
	if !slices.Contains(table.Subnets, subnet.ID) {
		fault.Evidence = append(fault.Evidence, fact.Lacks("route table associated with "+subnet.ID, "none", table.From))
	}
	switch {
	case r.Subnets.Named != nil:
		fault.Why += "Subnets that are named explicitly are used without a look at their routes."
	case r.Owner == lbowner.LoadBalancerController && subnet.Tags.Has(subnets.RoleKey(aws.InternetFacing)):
		fault.Why += "The controller goes by the role tag, and does not look at routes."
		fault.Evidence = append(fault.Evidence, roleEvidence(subnet, aws.InternetFacing))
	default:
		fault.Why += "An internet-facing load balancer needs a default route to an internet gateway in each of its subnets."
	}
	fault.Remedy = moveSteps(p, r, strandedZones(p.Snapshot, placement))
	if exit != routes.NAT {
		fault.Remedy = append(fault.Remedy, check.Do("If "+subnet.ID+" is meant to be public, it is enough to give it a route for 0.0.0.0/0 to the internet gateway."))
	}
	p.Fail(fault)
}

// strandedZones returns every zone to move in, so that the findings on one load balancer share one remedy.
func strandedZones(s *snapshot.Snapshot, placement subnets.Placement) []string {
	return placement.ZonesWhere(func(subnet *aws.Subnet) bool {
		table, ok := routes.Table(s, subnet).Get()
		if !ok {
			return false
		}
		exit, _ := routes.Default(table)
		return exit != routes.Internet && exit != routes.Opaque
	})
}
