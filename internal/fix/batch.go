package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// tryEach grades the fixes that have no grade yet. Those that cannot affect each other share a trial.
func (p *planner) tryEach(fixes []*Fix) {
	var local []*Fix
	for _, fix := range fixes {
		switch {
		case fix.Grade != "":
		case p.NoShortcuts || slices.ContainsFunc(fix.Changes, reachesFurther):
			p.tryAlone(fix)
		default:
			local = append(local, fix)
		}
	}
	if len(local) == 0 {
		return
	}
	ties := ties{}
	ties.addRequests(p.Snapshot)
	if p.present != nil {
		ties.addRequests(p.present.Snapshot)
	}
	for _, batch := range ties.batches(local) {
		p.tryBatch(ties, batch)
	}
}

// reachesFurther reports whether an edit can bear on more than the load balancers that its object has a part in today.
func reachesFurther(e edit.Edit) bool {
	isOwn := (e.Kind == edit.Annotation || e.Kind == edit.Resync) && e.Target.Namespace != ""
	// By these, objects come to share a load balancer.
	return !isOwn || strings.HasSuffix(e.Field, "group.name") || strings.HasSuffix(e.Field, "load-balancer-name") ||
		strings.HasSuffix(e.Field, "ingress.class") || strings.Contains(e.Field, "/actions.")
}

// parts is into how many a batch is split. With four, one that ends in single trials costs a third more than those alone.
const parts = 4

// tryBatch grades the fixes by one trial, and tries again in smaller batches those for which that is not conclusive.
func (p *planner) tryBatch(ties ties, batch []*Fix) {
	if len(batch) == 1 {
		p.tryAlone(batch[0])
		return
	}
	if open := p.tryShared(ties, batch); len(open) > 0 {
		for part := range slices.Chunk(open, (len(open)+parts-1)/parts) {
			p.tryBatch(ties, part)
		}
	}
}

// ties sorts subjects into circles: a load balancer, the objects that ask for it, the Services behind it, and so on from those.
// It leads from each subject towards the one that stands for its circle.
type ties map[subject.Ref]subject.Ref

func (t ties) circleOf(ref subject.Ref) subject.Ref {
	for {
		next, isTied := t[ref]
		if !isTied {
			return ref
		}
		t[ref] = cmp.Or(t[next], next) // which keeps the ways short
		ref = next
	}
}

func (t ties) addRequests(s *snapshot.Snapshot) {
	for _, request := range lbowner.Requests(s) {
		members := membersOf(request)
		for _, ref := range members {
			if own, first := t.circleOf(ref), t.circleOf(members[0]); own != first {
				t[own] = first
			}
		}
	}
}

func membersOf(request *lbowner.Request) subject.Refs {
	members := subjectsOf(request)
	for _, b := range request.Backends {
		members = append(members, b.Subject)
	}
	if balancer, ok := request.Existing.Get(); ok {
		members = append(members, aws.Balancers.Ref(balancer.Name))
	}
	return members
}

// circlesOf returns those of a fix's targets, and of its finding's subjects.
func (t ties) circlesOf(fix *Fix) subject.Refs {
	targets := xslices.Map(fix.Changes, func(e edit.Edit) subject.Ref { return e.Target })
	return xslices.Distinct(xslices.Map(slices.Concat(targets, fix.Of.Subjects), t.circleOf))
}

// batches sorts the fixes so that no two in a batch have a circle in common. All in a batch also make the same kinds of edit to
// the same kinds of object, since a model may ask whether a table has changed at all.
func (t ties) batches(fixes []*Fix) (batches [][]*Fix) {
	type turn struct {
		sort   string
		number int
	}
	position, nextTurn := map[turn]int{}, map[subject.Ref]int{}
	for _, fix := range fixes {
		sorts := xslices.Map(fix.Changes, func(e edit.Edit) string { return e.Kind.ID + " of " + string(e.Target.Type) })
		own, circles := turn{sort: strings.Join(xslices.SortedSet(sorts), ", ")}, t.circlesOf(fix)
		for _, circle := range circles {
			own.number = max(own.number, nextTurn[circle])
		}
		for _, circle := range circles {
			nextTurn[circle] = own.number + 1
		}
		if _, ok := position[own]; !ok {
			position[own] = len(batches)
			batches = append(batches, nil)
		}
		batches[position[own]] = append(batches[position[own]], fix)
	}
	return batches
}
