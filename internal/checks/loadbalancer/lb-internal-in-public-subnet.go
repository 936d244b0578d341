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
)

//go:embed lb-internal-in-public-subnet.md
var internalInPublicSubnetPage string

var internalInPublicSubnet = &check.Check{
	Name:      "lb-internal-in-public-subnet",
	Topic:     topic,
	Title:     "An internal load balancer has a public subnet in a zone that has a private one",
	Severity:  check.Warning,
	Needs:     slices.Concat(balancers.Needs, subnetNeeds),
	Terraform: subnetTagSettings,
	Page:      internalInPublicSubnetPage,
	Run:       eachSubnet(aws.Internal, checkPrivate),
}

func checkPrivate(p *check.Pass, r *lbowner.Request, placement subnets.Placement, subnet *aws.Subnet) {
	s := p.Snapshot
	public := routes.IsPublic(s, subnet)
	if r.Owner == lbowner.Outside || r.Subnets.Named != nil || public.Is(false) {
		p.OK()
		return
	}
	sites := subnets.Sites(s, subnet.VPC)
	if p.Lacks(r.Subjects, public.Gap(), r.Gap, sites.Gap()) {
		return
	}
	var private []subnets.Site
	for _, site := range sites.Value() {
		if site.Zone != subnet.Zone {
			continue
		}
		if p.Lacks(r.Subjects, site.Public.Gap()) {
			return
		}
		if !site.Public.Is(true) {
			private = append(private, site)
		}
	}

	fault := check.Fault{
		Cause:    subnet.ID,
		Subjects: r.Subjects,
		Evidence: []fact.Evidence{
			placementEvidence(r, placement, subnet),
			fact.Shows("routes of "+subnet.ID, "lead to an internet gateway", public.From()),
		},
	}
	if len(private) == 0 {
		fault.Cause, fault.Severity = "no private subnet", check.Note
		fault.Summary = "An internal load balancer is in public subnets, because their zones have no private ones."
		fault.Evidence = append(fault.Evidence, fact.Lacks("private subnets in "+subnet.Zone, "none", sites.From()))
		fault.Why = "It gets only private addresses there, so this is safe while the public subnets' network ACLs and routes suit internal traffic."
		fault.Remedy = []check.Step{check.Do("Nothing is needed. To keep internal traffic apart, add private subnets tagged " + subnets.RoleKey(aws.Internal) + "=1.")}
		p.Fail(fault)
		return
	}

	fault.Summary = "An internal load balancer uses a public subnet in " + subnet.Zone +
		". Its address there fails for clients in any network to which only the private subnets have a route."
	fault.Why = "The load balancer got this subnet under earlier tags, or the reason cannot be told from what was read."
	var choice *subnets.Choice
	if q, ok := subnets.QueryOf(s, r).Get(); ok {
		choice = subnets.Discover(s, q).Value()
	}
	stillPicked := choice != nil && choice.Picked[subnet.Zone].Subnet == subnet
	if stillPicked {
		fault.Why = "For an internal load balancer " + ownerName(r) + " goes by tags and then by the smallest id. It does not prefer a private subnet."
		fault.Evidence = append(fault.Evidence, roleEvidence(subnet, aws.Internal))
	}
	for _, site := range private {
		value := "unused"
		if stillPicked {
			value = choice.Dropped[site.ID]
		}
		fault.Evidence = append(fault.Evidence, fact.Shows("private "+site.Label(), value, site.From))
	}
	fault.Evidence = append(fault.Evidence, ownerEvidence(r)...)
	fault.Remedy = moveSteps(p, r, placement.ZonesWhere(func(in *aws.Subnet) bool { return routes.IsPublic(s, in).Is(true) }))
	p.Fail(fault)
}
