package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var internalInPublicSubnet = &check.Check{
	Name:       "lb-internal-in-public-subnet",
	Title:      "An internal load balancer has a public subnet in a zone that has a private one",
	Severity:   check.Warning,
	Needs:      subnets.Needs,
	Hops:       hop.Subnets,
	AffectedBy: []edit.Kind{edit.SubnetTag, edit.Resync, edit.Annotation},
	Terraform:  subnetTagSettings,
	Run:        eachSubnet(aws.Internal, judgePrivate),
}

func judgePrivate(s *snapshot.Snapshot, r *lbowner.Request, placement subnets.Placement, subnet *aws.Subnet) check.Verdict {
	public := routes.IsPublic(s, subnet)
	if r.Owner == lbowner.Outside || r.Subnets.Named != nil || public.Is(false) {
		return check.OK()
	}
	listed := subnets.Sites(s, subnet.VPC)
	sites, gap := listed.Unpack()
	if gap := fact.FirstGap(public.Gap(), r.Gap, gap); gap != nil {
		return check.Unknown(gap)
	}
	var private []subnets.Site
	for _, site := range sites {
		if site.Zone != subnet.Zone {
			continue
		}
		if gap := site.Public.Gap(); gap != nil {
			return check.Unknown(gap)
		}
		if site.Public.Is(false) {
			private = append(private, site)
		}
	}

	fault := check.Fault{
		Cause: subnet.ID,
		Evidence: fact.EvidenceList{
			placementEvidence(r, placement, subnet),
			fact.Shows("routes of "+subnet.ID, "lead to an internet gateway", public.From()),
		},
	}
	if len(private) == 0 {
		fault.Cause, fault.Severity = "no private subnet", check.Note
		fault.Summary = "An internal load balancer is in public subnets, because their zones have no private ones."
		fault.Evidence.Add(fact.ShowsAbsence("private subnets in "+subnet.Zone, "none", listed.From()))
		fault.Why = "It gets only private addresses there, so this is safe while the public subnets' network ACLs and routes suit internal traffic."
		fault.Remedy = check.Do(
			"Nothing is needed. To keep internal traffic apart, add private subnets tagged " + subnets.RoleKey(aws.Internal) +
				"=1.",
		)
		return check.Fail(fault)
	}

	fault.Zones = []string{subnet.Zone}
	fault.Summary = "An internal load balancer uses a public subnet in " + subnet.Zone +
		". Its address there fails for clients in any network to which only the private subnets have a route."
	fault.Why = "The load balancer got this subnet under earlier tags, or the reason cannot be told from what was read."
	choice, isDiscovered := subnets.Discovered(s, r).Get()
	stillPicked := isDiscovered && choice.Picked[subnet.Zone].Subnet == subnet
	if stillPicked {
		fault.Why = "For an internal load balancer " + ownerName(r) +
			" goes by tags and then by the smallest id. It does not prefer a private subnet."
		fault.Evidence.Add(roleEvidence(subnet, aws.Internal))
	}
	for _, site := range private {
		value := "unused"
		if stillPicked {
			value = choice.Dropped[site.ID]
		}
		fault.Evidence.Add(fact.Shows("private "+site.Label(), value, site.From).About(site.Subject()))
	}
	fault.Evidence.Add(ownerEvidence(r)...)
	fault.Remedy = moveSteps(s, r, placement.ZonesWhere(func(in *aws.Subnet) bool { return routes.IsPublic(s, in).Is(true) }))
	return check.Fail(fault)
}
