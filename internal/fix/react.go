package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A reaction is what the controllers do once some edits are made.
type reaction struct {
	// moved holds the objects whose load balancers get other subnets, and changed those whose load balancers get other settings.
	moved, changed []string
	// unsure is set if a load balancer may move, and what was read does not tell.
	unsure bool
	// harm says what goes beyond a disruptive fix, or is "".
	harm string
}

type reactor struct {
	reaction
	before, edited *snapshot.Snapshot
	edits          []edit.Edit
	next           *snapshot.Draft
}

// react returns the snapshot once the controllers have acted on the edits.
func react(before *snapshot.Snapshot, edits []edit.Edit) (*snapshot.Snapshot, reaction) {
	edited := overlay(before, edits)
	r := &reactor{before: before, edited: edited, edits: edits, next: edited.Draft()}
	r.balancers()
	for _, e := range edits {
		switch e.Kind {
		case edit.Tag:
			r.karpenter(e)
		case edit.ProxyName:
			r.rollOutProxy(e)
		case edit.SolverClass:
			r.retryChallenges(e)
		default:
		}
	}
	return r.next.Done(), r.reaction
}

func (r *reactor) balancers() {
	isRetagged := slices.ContainsFunc(r.edits, func(e edit.Edit) bool { return e.Type() == "subnet" })
	byTarget := snapshot.GroupBy(r.edits, func(e edit.Edit) []string { return []string{e.Target} })
	earlier := snapshot.GroupBy(lbowner.Requests(r.before), func(request *lbowner.Request) []string { return request.Subjects })
	r.unsure = isRetagged && kube.Services.Of(r.before).Unlisted() != nil
	for _, request := range lbowner.Requests(r.edited) {
		var own []edit.Edit
		for _, subject := range subjectsOf(request) {
			own = append(own, byTarget[subject]...)
		}
		was := earlier[request.Subjects[0]]
		if (!isRetagged && len(own) == 0) || len(was) == 0 || was[0].Existing.IsAbsent() || !was[0].IsAWS() {
			continue
		}
		if len(own) > 0 {
			r.changed = append(r.changed, request.Subjects...)
		}
		if request.Owner != was[0].Owner || request.Type != was[0].Type || request.Creates().Is(true) {
			r.harm = cmp.Or(r.harm, "the controller would replace the load balancer of "+request.Subjects[0])
		}
		r.move(was[0], request, own)
		if slices.ContainsFunc(own, func(e edit.Edit) bool { return strings.Contains(e.Field, "healthcheck-") }) {
			r.checkHealthAnew(request)
		}
	}
}

// subjectsOf adds the Services behind an Ingress, whose annotations count too.
func subjectsOf(request *lbowner.Request) []string {
	subjects := slices.Clone(request.Subjects)
	for _, b := range request.Backends {
		subjects = append(subjects, "service/"+b.ServiceKey)
	}
	return distinct(subjects)
}

func idsOf(choice *subnets.Choice) (ids []string) {
	for _, subnet := range cmp.Or(choice, &subnets.Choice{}).Subnets() {
		ids = append(ids, subnet.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// move gives a load balancer the subnets that its owner will pick at the next full reconcile.
func (r *reactor) move(was, request *lbowner.Request, own []edit.Edit) {
	repair := subnets.RepairOf(request)
	isNamedAnew := repair == subnets.ByAnnotation && !slices.Equal(was.Subnets.Named, request.Subnets.Named)
	if repair != subnets.ByTags && !isNamedAnew {
		return
	}
	old, planned := subnets.Plan(r.before, was), subnets.Plan(r.edited, request)
	balancer, exists := request.Existing.Get()
	choice, isKnown := planned.Get()
	switch {
	case planned.IsAbsent():
	case !isKnown || !exists:
		r.unsure = true
	case choice.Failure != "" && (!old.IsKnown() || old.Value().Failure == ""):
		r.harm = cmp.Or(r.harm, "the controller would then fail on "+request.Subjects[0]+": "+choice.Failure)
	case choice.Failure != "" || len(choice.Picked) == 0 || slices.Equal(idsOf(choice), slices.Sorted(slices.Values(balancer.Subnets))):
	case len(own) > 0 || !slices.Equal(idsOf(choice), idsOf(old.Value())):
		r.moved = append(r.moved, request.Subjects...)
		for _, kind := range []snapshot.Kind{aws.ClassicBalancers, aws.Balancers} {
			alter(r.next, kind, balancer.ID, func(b *aws.Balancer) { b.Subnets, b.Zones = idsOf(choice), choice.Zones() })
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
		alter(r.next, kind, key, func(health *aws.Health) {
			health.Targets = slices.Clone(health.Targets)
			for i, target := range health.Targets {
				if target.State == aws.Unhealthy || target.State == aws.Unused {
					health.Targets[i].State, health.Targets[i].Reason, health.Targets[i].Description = aws.Initial, "", ""
				}
			}
		})
	}
}

// karpenter selects again. It replaces a node whose groups are no longer the selected ones, or whose subnet is not among them.
func (r *reactor) karpenter(e edit.Edit) {
	for _, class := range kube.NodeClasses.Of(r.edited).Seen() {
		terms := class.GroupTerms
		if e.Type() == "subnet" {
			terms = class.SubnetTerms
		}
		if !slices.ContainsFunc(terms, func(term kube.SelectorTerm) bool { return aws.Tags(term.Tags).Has(e.Field) }) {
			continue
		}
		if e.Type() != "subnet" || e.Old.IsSet {
			r.harm = cmp.Or(r.harm, "EC2NodeClass "+class.Name+" selects by the tag "+e.Field+", so Karpenter may replace its nodes")
		}
		alter(r.next, kube.NodeClasses, class.Key(), func(c *kube.NodeClass) { c.HasStatus, c.NoSubnets = false, false })
	}
}

// rollOutProxy gives the DaemonSet's pods its new template. What the old ones logged, and the names that they ran under, go with them.
func (r *reactor) rollOutProxy(e edit.Edit) {
	namespace, name := e.Object()
	for _, pod := range kube.Pods.Of(r.edited).SeenIn(namespace) {
		if pod.Owner == "daemonset/"+name {
			alter(r.next, kube.Pods, pod.Key(), func(p *kube.Pod) { p.Containers = withOwnName(p.Containers, e.Field) })
		}
	}
	for _, files := range machine.Machines.Of(r.edited).Seen() {
		if strings.HasPrefix(files.Pod, namespace+"/"+name+"-") {
			r.next.Forget(machine.Machines, files.Key())
		}
	}
}

// retryChallenges looks ahead to the next attempt: a Challenge keeps the solver that it began with until it is deleted or expires.
func (r *reactor) retryChallenges(e edit.Edit) {
	for _, a := range acme.Attempts(r.before) {
		if issuer, ok := a.Issuer.Get(); !ok || issuer.Key() != e.Key() || a.Challenge == nil {
			continue
		}
		r.next.Forget(kube.Challenges, a.Challenge.Key())
		r.next.Forget(kube.ChallengeAnswers, a.Challenge.Key())
		for _, in := range kube.Ingresses.Of(r.before).SeenIn(a.Namespace) {
			if acme.IsSolver(in) && slices.ContainsFunc(in.Paths, func(path kube.IngressPath) bool { return strings.EqualFold(path.Host, a.Host) }) {
				r.next.Forget(kube.Ingresses, in.Key())
			}
		}
	}
}
