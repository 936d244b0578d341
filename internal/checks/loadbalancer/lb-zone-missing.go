package loadbalancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var zoneMissing = &check.Check{
	Name:       "lb-zone-missing",
	Title:      "A load balancer has targets in a zone that it has not enabled",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{subnets.Needs, targets.PoolNeeds},
	Hops:       hop.Subnets,
	AffectedBy: []edit.Kind{edit.SubnetTag, edit.Resync, edit.Annotation},
	Lines: check.Explains(`Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route traffic to`, `for which LoadBalancer is not configured`).
		Or(`Target is in an Availability Zone that is not enabled for the load balancer`, `Availability Zone that is not enabled`, `Target\.NotInUse`).
		Or(`No tagged subnets found; will fall-back to the current subnet only`, `No tagged subnets found`),
	Terraform: subnetTagSettings,
	Run:       check.Each(balancers.BoundRequests, judgeZones),
}

func judgeZones(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	balancer, gap := r.Existing.Unpack()
	if balancer == nil || r.Creates().Is(true) {
		return check.Unknown(gap)
	}
	zones, gap := subnets.ZonesOf(s, balancer).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	if placement := subnets.Place(s, r); placement.Planned && len(placement.Subnets) > 0 { // a manifest moves it
		zones = placement.ZonesWhere(func(*aws.Subnet) bool { return true })
	}
	var held targets.Zones
	pools := targets.PoolsOf(s, r)
	for _, pool := range pools.All {
		held.Include(pool.Zones(s))
	}
	if pools.Gap != nil {
		held.Include(plannedZones(s, r))
		if len(r.Backends) == 0 {
			held.Gap = pools.Gap
		}
	}
	if missing := held.Outside(zones); len(missing) > 0 {
		return check.Fail(missingZonesFault(s, r, balancer, zones, held))
	}
	if held.Gap == nil || coversVPC(s, balancer.VPC, zones) {
		return check.OK()
	}
	return judgeUnusedTargets(pools.All, zones, held.Gap)
}

// judgeUnusedTargets lets the load balancer's own word decide where the targets' zones were not read.
func judgeUnusedTargets(pools []*targets.Pool, enabled []string, gap *fact.Gap) check.Verdict {
	for _, pool := range pools {
		for _, target := range pool.Health.Or(nil) {
			if target.Reason != "Target.NotInUse" {
				continue
			}
			return check.Fail(check.Fault{
				Cause: "unused targets",

				Summary: "Some targets get no traffic: the load balancer has no subnet in their zone.",
				Evidence: fact.EvidenceList{
					fact.Shows("zones of "+pool.Balancer.Name, strings.Join(enabled, ", "), pool.Balancer.From),
					fact.Shows("target "+target.ID, cmp.Or(target.Description, target.Reason), pool.Health.From()).
						About(aws.Instances.Ref(target.ID)),
				},
				Why: "Which zone that is, and why its subnets were passed over, cannot be told from what was read.",
				Remedy: check.Do(
					"Give the load balancer a subnet in each zone that has nodes. For the exact commands, add the Nodes, subnets and route tables to the input.",
				),
			})
		}
	}
	return check.Unknown(gap)
}

func plannedZones(s *snapshot.Snapshot, r *lbowner.Request) (zones targets.Zones) {
	for _, b := range r.Backends {
		zones.Include(targets.Planned(s, b))
	}
	return zones
}

// coversVPC reports whether no target could be outside the zones, wherever it is.
func coversVPC(s *snapshot.Snapshot, vpc string, zones []string) bool {
	sites, ok := subnets.Sites(s, vpc).Get()
	return ok && !slices.ContainsFunc(sites, func(site subnets.Site) bool { return !slices.Contains(zones, site.Zone) })
}

func missingZonesFault(
	s *snapshot.Snapshot,
	r *lbowner.Request,
	balancer *aws.Balancer,
	enabled []string,
	held targets.Zones,
) check.Fault {
	repair, missing := subnets.RepairOf(r), held.Outside(enabled)
	fault := check.Fault{
		Cause: fmt.Sprint(balancer.Scheme, repair, missing),
		Zones: missing,
		Summary: fmt.Sprintf(
			"Targets in %s get no traffic: the %s load balancer has no subnet there, and cross-zone balancing does not reach them.",
			prose.List(missing),
			balancer.Scheme,
		),
		Evidence: append(fact.EvidenceList{fact.Shows("zones of "+balancer.Name, strings.Join(enabled, ", "), balancer.From)},
			targetEvidence(held, missing)...),
		Remedy: moveSteps(s, r, missing),
	}
	query, _ := subnets.QueryOf(s, r).Get() // there is a choice only where there is a query
	choice, _ := subnets.Discovered(s, r).Get()
	switch {
	case r.Owner == lbowner.Outside:
		fault.Cause, fault.Why = balancer.ID, "The load balancer was made outside the cluster, with subnets in fewer zones than its targets run in."
		return fault
	case r.Subnets.Named != nil:
		named := strings.Join(r.Subnets.Named, ",")
		fault.Cause += named
		fault.Evidence.Add(
			fact.Shows("subnets named by "+r.Subjects[0].String(), named, r.Subnets.From).
				About(aws.Subnets.Refs(r.Subnets.Named...)...),
		)
		fault.Why = "Its subnets are named explicitly, so tags play no part, and it has none of them in that zone."
		return fault
	case choice == nil:
		fault.Why = "What was read does not tell why the subnets there were passed over. "
	case !slices.ContainsFunc(missing, func(zone string) bool { return choice.Picked[zone].Subnet == nil }):
		fault.Why = "The subnets there would be picked today, so the load balancer is older than they are, or than their tags. "
	default:
		fault.Why = fallBack(choice, query)
		if !choice.OwnSubnet {
			fault.Why += "Discovery passes over every subnet there, for the reasons shown. "
		}
	}
	if choice != nil {
		fault.Evidence.Add(droppedEvidence(s, query, choice, missing)...)
	}
	if choice == nil || choice.OwnSubnet {
		fault.Evidence.Add(said(s, subject.Refs{{}}, logs.SaysOwnSubnetOnly)...)
	}
	fault.Evidence.Add(ownerEvidence(r)...)
	if needsLegacyTag(r) {
		fault.Why += "No safe tag repairs it at this version."
		return fault
	}
	fault.Why += map[subnets.Repair]string{
		subnets.ByTags: "Retagging repairs this kind of load balancer, at its next full reconcile.",
		subnets.ByAnnotation: "Retagging does not repair it: " + ownerName(r) +
			" keeps the subnets of a load balancer that exists.",
		subnets.ByHand: "Retagging does not repair it: the cloud controller never changes the subnets of a network load balancer.",
	}[repair]
	return fault
}
