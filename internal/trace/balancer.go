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
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/model/failures"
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

// balancerHops leads from the request to the targets of the backends that are wanted.
func balancerHops(s *snapshot.Snapshot, r *lbowner.Request, isWanted func(*lbowner.Backend) bool) []Hop {
	owner := ownerHop(s, r)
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
	gates, registered := gateHops(s, r, pools, subjects), targetsHop(s, r, pools)
	registered.Subjects = subjects
	for _, b := range backends {
		if r.Existing.IsAbsent() {
			showPlanned(&registered, b)
		}
		if !b.TargetType.Is(inet.InstanceTargets) {
			continue
		}
		unnamed := subject.Refs{}
		for _, node := range targets.Nodes(s, b).Or(&targets.NodeSet{}).WithoutID {
			unnamed = append(unnamed, node.Subject())
		}
		registered.Also = append(registered.Also, hop.ProviderID.On(unnamed...))
	}
	return slices.Concat([]Hop{owner, referencesHop(s, r), subnetsHop(s, r), balancerHop(s, r)}, gates, []Hop{registered},
		protocolHops(s, r, backends, subjects))
}

func ownerHop(s *snapshot.Snapshot, r *lbowner.Request) Hop {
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
	if r.Owner == lbowner.LoadBalancerController || r.Owner == lbowner.Outside {
		link.dependOn(components.Controller(s, kube.LoadBalancerController), "the controller", "")
	}
	link.Also = []hop.Scope{hop.ALBGroup.On(r.Subjects...)}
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

func balancerHop(s *snapshot.Snapshot, r *lbowner.Request) Hop {
	link := Hop{Name: "load balancer", Gap: r.Existing.Gap()}
	b, exists := r.Existing.Get()
	fault := "There is none yet."
	if exists || r.HasAddress() {
		fault = "Its controller cannot bring it up to date."
	}
	for _, object := range failures.OfRequest(s, r) {
		link.addFailures(failures.Found{All: object.All}, fault)
		if len(object.All) > 0 && link.Next == nil {
			link.Next = new(s.Kubectl(object.Ref.Namespace, "describe", string(object.Ref.Type), object.Ref.Name))
		}
	}
	switch {
	case exists:
		link.show(b.Name, fmt.Sprintf("%s, %s", b.Type, b.Scheme), b.From)
		link.judged("that it exists")
	case link.Gap != nil || link.Fault != "":
	case slices.ContainsFunc(r.Objects(), (*kube.Meta).Exists):
		link.Fault = "There is none."
		link.Suspects = []hop.Scope{(hop.Owner | hop.References | hop.Subnets | hop.ALBGroup).On(r.Subjects...)}
	default:
		link.addGap(notYet("the load balancer"))
	}
	return link
}

// gateHops is what lies between a load balancer and its targets. Routes are shown only where one leads nowhere.
func gateHops(s *snapshot.Snapshot, r *lbowner.Request, pools targets.Pools, subjects subject.Refs) []Hop {
	groups := &Hop{Name: "security groups", IDs: hop.SecurityGroups, Subjects: subjects, Gap: pools.Gap}
	acls := &Hop{Name: "network ACLs", IDs: hop.NetworkACL, Subjects: subjects, Gap: pools.Gap}
	routes := &Hop{Name: "routes", IDs: hop.Routes, Subjects: subjects}
	byID := map[hop.Set]*Hop{groups.IDs: groups, acls.IDs: acls, routes.IDs: routes}
	var open []reach.Step
	isTried := false
	for _, pool := range pools.All {
		paths, gap := lbpaths.Of(s, pool)
		groups.addGap(gap)
		acls.addGap(gap)
		isTried = isTried || len(paths) > 0
		for _, path := range paths {
			for _, step := range path.Answer(s).Steps {
				if step.Refuses() {
					byID[step.Gate.Hop()].Facts.Add(step.Evidence())
				} else if step.Passes.Is(true) && (step.Gate == reach.GroupIn || step.Gate == reach.ACLIn) {
					open = append(open, step)
				}
			}
		}
	}
	if !isTried {
		lacking := fact.Need("a target, to try the way to it", "ask again once the load balancer has one")
		groups.addGap(lacking)
		acls.addGap(lacking)
	}
	if b, ok := r.Existing.Get(); ok {
		groups.show("groups of the load balancer", prose.Commas(b.Groups), b.From)
	}
	for _, step := range open {
		byID[step.Gate.Hop()].Facts.Add(step.Evidence())
	}
	if len(routes.Facts) > 0 {
		return []Hop{*groups, *acls, *routes}
	}
	return []Hop{*groups, *acls}
}

// showPlanned shows the target group that a backend is going to get.
func showPlanned(link *Hop, b *lbowner.Backend) {
	name := b.ServiceKey + ":" + b.Port.String()
	if targetType, ok := b.TargetType.Get(); ok {
		link.show("target type that "+name+" will get", string(targetType)+", from "+b.TargetTypeBy, b.TargetType.From())
	}
	planned := targets.HealthCheckOf(b)
	check, ok := planned.Get()
	if !ok {
		return
	}
	text := check.Protocol + " on the traffic port"
	if check.Port != 0 {
		text = fmt.Sprintf("%s on port %d", check.Protocol, check.Port)
	}
	if check.Path != "" {
		text += ", " + check.Path + ", expecting " + check.Codes
	}
	link.show("health check that "+name+" will get", text, planned.From())
}

func targetsHop(s *snapshot.Snapshot, r *lbowner.Request, pools targets.Pools) Hop {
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
		link.judged("that some target is healthy")
		fault := "No target of " + pool.Name() + " is healthy."
		switch found := failures.OfPool(s, r, pool); {
		case states[aws.Healthy]+states[aws.Unchecked] > 0:
		case states[aws.Initial] > 0 || (len(health) == 0 && s.Clock.IsYoung(pool.Balancer.Created).Is(true)):
			link.addGap(firstMinutes)
		case len(found.All) > 0:
			link.addFailures(found, fault)
		case len(health) > 0:
			link.breakWith(fault, failures.ReportOnTargets(pool, health).Evidence())
		default:
			link.breakWith(fault)
		}
	}
	return link
}
