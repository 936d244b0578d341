package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/overlay"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A reaction is what the controllers do once some edits are made.
type reaction struct {
	// moved holds the objects whose load balancers get other subnets, and changed those whose load balancers get other settings.
	moved, changed subject.Refs
	// unsure is set if a load balancer may move, and what was read does not tell.
	unsure bool
	// harm says what goes beyond a disruptive fix, or is "".
	harm string
}

// add takes in a later reaction.
func (r *reaction) add(other reaction) {
	r.moved, r.changed = append(r.moved, other.moved...), append(r.changed, other.changed...)
	r.unsure, r.harm = r.unsure || other.unsure, cmp.Or(r.harm, other.harm)
}

// An effect is the reaction on one load balancer, by the first object that asks for it. That is zero for one on none.
type effect struct {
	on subject.Ref
	reaction
}

type reactor struct {
	// reaction is that on the load balancer at hand.
	reaction
	effects        []effect
	before, edited *snapshot.Snapshot
	edits          []edit.Edit
	next           *snapshot.Draft
}

// react returns the snapshot once the controllers have acted on the edits.
func react(before *snapshot.Snapshot, edits []edit.Edit) (after *snapshot.Snapshot, all reaction) {
	after, effects := effectsOf(before, edits)
	for _, e := range effects {
		all.add(e.reaction)
	}
	return after, all
}

// effectsOf is react for each load balancer by itself.
func effectsOf(before *snapshot.Snapshot, edits []edit.Edit) (*snapshot.Snapshot, []effect) {
	edited := overlay.Try(before, func(d *snapshot.Draft) {
		for _, e := range edits {
			e.Kind.Apply(d, e)
		}
	})
	r := &reactor{before: before, edited: edited, edits: edits}
	after := overlay.Try(edited, r.balancers)
	for _, e := range edits {
		if e.Kind.Harm != nil {
			r.effects = append(r.effects, effect{reaction: reaction{harm: e.Kind.Harm(before, e)}})
		}
	}
	return after, r.effects
}

// balancers lets the controllers reconcile the load balancers, which any edit to a subnet or to their objects can move.
func (r *reactor) balancers(next *snapshot.Draft) {
	r.next = next
	isRetagged := slices.ContainsFunc(r.edits, func(e edit.Edit) bool { return e.TargetKind() == aws.Subnets })
	byTarget := xslices.GroupBy(r.edits, func(e edit.Edit) subject.Ref { return e.Target })
	earlier := xslices.GroupByEach(lbowner.Requests(r.before), func(request *lbowner.Request) subject.Refs {
		return request.Subjects
	})
	if isRetagged && kube.Services.Unlisted(r.before) != nil {
		r.effects = append(r.effects, effect{reaction: reaction{unsure: true}})
	}
	for _, request := range lbowner.Requests(r.edited) {
		var own []edit.Edit
		for _, ref := range subjectsOf(request) {
			own = append(own, byTarget[ref]...)
		}
		was := earlier[request.Subjects[0]]
		if (!isRetagged && len(own) == 0) || len(was) == 0 || was[0].Existing.IsAbsent() || !was[0].IsAWS() {
			continue
		}
		r.reaction = reaction{}
		if len(own) > 0 {
			r.changed = append(r.changed, request.Subjects...)
		}
		if request.Owner != was[0].Owner || request.Type != was[0].Type || request.Creates().Is(true) {
			r.harm = cmp.Or(r.harm, "the controller would replace the load balancer of "+request.Subjects[0].String())
		}
		r.move(was[0], request, own)
		if slices.ContainsFunc(own, func(e edit.Edit) bool { return strings.Contains(e.Field, "healthcheck-") }) {
			r.checkHealthAnew(request)
		}
		r.effects = append(r.effects, effect{request.Subjects[0], r.reaction})
	}
}

// subjectsOf adds the Services behind an Ingress, whose annotations count too.
func subjectsOf(request *lbowner.Request) subject.Refs {
	subjects := slices.Clone(request.Subjects)
	for _, b := range request.Backends {
		subjects = append(subjects, kube.Services.Ref(b.ServiceKey))
	}
	return xslices.Distinct(subjects)
}

func idsOf(choice *subnets.Choice) (ids []string) {
	for _, subnet := range cmp.Or(choice, &subnets.Choice{}).Subnets() {
		ids = append(ids, subnet.ID)
	}
	return xslices.Sorted(ids)
}

// move gives a load balancer the subnets that its owner will pick at the next full reconcile.
func (r *reactor) move(was, request *lbowner.Request, own []edit.Edit) {
	repair := subnets.RepairOf(request)
	isNamedAnew := repair == subnets.ByAnnotation && !slices.Equal(was.Subnets.Named, request.Subnets.Named)
	if repair != subnets.ByTags && !isNamedAnew {
		return
	}
	old, wasKnown := subnets.Plan(r.before, was).Get()
	planned := subnets.Plan(r.edited, request)
	balancer, exists := request.Existing.Get()
	choice, isKnown := planned.Get()
	switch {
	case planned.IsAbsent():
	case !isKnown || !exists:
		r.unsure = true
	case choice.Failure != "" && (!wasKnown || old.Failure == ""):
		r.harm = cmp.Or(r.harm, "the controller would then fail on "+request.Subjects[0].String()+": "+choice.Failure)
	case choice.Failure != "" || len(choice.Picked) == 0 ||
		slices.Equal(idsOf(choice), xslices.Sorted(balancer.Subnets)):
	case len(own) > 0 || !slices.Equal(idsOf(choice), idsOf(old)):
		r.moved = append(r.moved, request.Subjects...)
		for _, kind := range []*snapshot.KindOf[*aws.Balancer]{aws.ClassicBalancers, aws.Balancers} {
			if b, ok := kind.Edit(r.next, balancer.ID); ok {
				b.Subnets, b.Zones = idsOf(choice), choice.Zones()
			}
		}
		r.checkHealthAnew(request)
	}
}

// checkHealthAnew takes back the load balancer's verdicts on its targets, which rest on what it no longer has.
func (r *reactor) checkHealthAnew(request *lbowner.Request) {
	for _, pool := range targets.PoolsOf(r.edited, request).All {
		kind, key := aws.InstanceHealth, pool.Balancer.ID
		if pool.Group != nil {
			kind, key = aws.TargetHealth, pool.Group.ID
		}
		if health, ok := kind.Edit(r.next, key); ok {
			for i, target := range health.Targets {
				if target.State == aws.Unhealthy || target.State == aws.Unused {
					target.State = aws.Initial
					target.Reason, target.Description = "", ""
					health.Targets[i] = target
				}
			}
		}
	}
}
