package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/lbpaths"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// notYet is the gap for a hop that lies behind something which does not exist yet.
func notYet(what string) *fact.Gap {
	return fact.Need(what+", still to be made", "ask again once the hops before it are in place")
}

// balancerHops leads from the request to the targets of the backends that are wanted.
func balancerHops(s *snapshot.Snapshot, r *lbowner.Request, isWanted func(*lbowner.Backend) bool) []Hop {
	owner := ownerHop(r)
	if !r.IsAWS() {
		return []Hop{owner}
	}
	subjects := slices.Clone(r.Subjects)
	backends := xslices.Filter(r.Backends, isWanted)
	if len(backends) > 0 {
		subjects = nil
	}
	for _, b := range backends {
		subjects = append(subjects, b.Subject)
	}
	pools := targets.PoolsOf(s, r)
	pools.All = xslices.Without(pools.All, func(p *targets.Pool) bool { return p.Backend != nil && !isWanted(p.Backend) })
	if r.Existing.IsAbsent() {
		pools.Gap = notYet("the load balancer")
	}
	groups, registered := groupsHop(s, r, pools), targetsHop(pools)
	groups.Subjects, registered.Subjects = subjects, subjects
	for _, b := range backends {
		if !b.TargetType.Is(inet.InstanceTargets) {
			continue
		}
		unnamed := subject.Refs{}
		for _, node := range targets.Nodes(s, b).Or(&targets.NodeSet{}).WithoutID {
			unnamed = append(unnamed, node.Subject())
		}
		registered.Also = append(registered.Also, Scope{hop.ProviderID, unnamed})
	}
	return []Hop{owner, subnetsHop(s, r), balancerHop(r), groups, registered}
}

func ownerHop(r *lbowner.Request) Hop {
	link := Hop{Name: "owner", IDs: hop.Owner, Subjects: r.Subjects, Gap: r.Gap, Facts: slices.Clone(r.Steps)}
	switch r.Owner {
	case lbowner.Undecided, lbowner.Nobody:
	case lbowner.OtherVendor:
		link.addGap(
			fact.Need("the path through another vendor's load balancer, which is not followed", "see that controller's events"))
	case lbowner.Outside:
		link.show("load balancer", "made outside the cluster, and fed by TargetGroupBindings", r.Existing.From())
	default:
		link.Facts = append(link.Facts, r.Controller.Evidence())
	}
	link.Also = []Scope{{hop.ALBGroup, r.Subjects}}
	return link
}

func subnetsHop(s *snapshot.Snapshot, r *lbowner.Request) Hop {
	placement := subnets.Place(s, r)
	link := Hop{
		Name: "subnets", Subjects: r.Subjects, Gap: placement.Gap,
		IDs: hop.Subnets,
	}
	verb := "has"
	if placement.Planned {
		verb = "will get"
	}
	byZone := func(a, b *aws.Subnet) int { return cmp.Compare(a.Zone, b.Zone) }
	for _, subnet := range slices.SortedStableFunc(slices.Values(placement.Subnets), byZone) {
		link.show(verb+" in "+subnet.Zone, subnet.Label(), subnet.From)
	}
	plan := subnets.Plan(s, r)
	if choice, ok := plan.Get(); ok && len(placement.Subnets) == 0 && choice.Failure != "" {
		link.show("the owner will say", choice.Failure, plan.From())
	}
	return link
}

func balancerHop(r *lbowner.Request) Hop {
	link := Hop{Name: "load balancer", Gap: r.Existing.Gap()}
	if b, ok := r.Existing.Get(); ok {
		link.show(b.Name, fmt.Sprintf("%s, %s", b.Type, b.Scheme), b.From)
	} else if slices.ContainsFunc(r.Objects(), (*kube.Meta).Exists) && link.Gap == nil {
		link.Fault = "There is none yet."
	} else {
		link.addGap(notYet("the load balancer"))
	}
	return link
}

func groupsHop(s *snapshot.Snapshot, r *lbowner.Request, pools targets.Pools) Hop {
	link := Hop{Name: "security groups", IDs: hop.SecurityGroups, Gap: pools.Gap}
	if b, ok := r.Existing.Get(); ok {
		link.show("groups of the load balancer", prose.Commas(b.Groups), b.From)
	}
	var open fact.EvidenceList
	for _, pool := range pools.All {
		paths, gap := lbpaths.Of(s, pool)
		link.addGap(gap)
		for _, path := range paths {
			answer := path.Answer(s)
			if answer.IsRefused() {
				link.Facts = append(link.Facts, answer.Refusal().Evidence())
			} else if i := slices.IndexFunc(answer.Steps, func(step reach.Step) bool { return step.Gate == reach.GroupIn }); i >= 0 && answer.Allowed.Is(true) {
				open = append(open, answer.Steps[i].Evidence())
			}
		}
	}
	link.Facts = append(link.Facts, open...)
	return link
}

func targetsHop(pools targets.Pools) Hop {
	link := Hop{Name: "targets", IDs: hop.Targets, Gap: pools.Gap}
	for _, pool := range pools.All {
		health, gap := pool.Health.Unpack()
		if link.addGap(gap) {
			continue
		}
		states := map[aws.TargetState]int{}
		for _, target := range health {
			states[target.State]++
		}
		var counts []string
		for state, count := range xslices.InKeyOrder(states) {
			counts = append(counts, fmt.Sprintf("%d %s", count, state))
		}
		link.show(string(pool.Type)+" targets of "+pool.Name(), cmp.Or(prose.List(counts), "none"), pool.Health.From())
		if states[aws.Healthy]+states[aws.Initial] == 0 {
			link.Fault = "No target of " + pool.Name() + " is healthy."
		}
	}
	return link
}
