package kube

import (
	"maps"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Rollouts holds the workloads whose pods a change replaces, adds or removes. It is worked out, and never read.
var Rollouts = snapshot.Define[*Rollout](snapshot.Spec{Name: "the rollouts that a change starts", Scope: snapshot.InNamespace})

// A Rollout is what a change does to one workload's pods. The snapshot's pods are those that it leaves.
type Rollout struct {
	Subject subject.Ref
	// Template is nil if the workload is gone, scaled to zero, or not known.
	Template *Workload
	// Labels holds those of the pods that it replaces, and those of the new ones.
	Labels []map[string]string
	// IsUnplaced is set if no present pod tells where the new ones will run.
	IsUnplaced bool
	// MovesPorts is set if the new pods listen or are probed otherwise than the present ones.
	MovesPorts bool
}

// Key returns its workload, as findings name it.
func (r *Rollout) Key() string { return r.Subject.String() }

// Scope implements snapshot.Scoped.
func (r *Rollout) Scope() string { return r.Subject.Namespace }

// Gap returns what is missing of pods that are yet to be placed.
func (r *Rollout) Gap() *fact.Gap {
	return fact.Need("the nodes and addresses of pods that a change has yet to make", "check again after the rollout")
}

var selectRollouts = indexByLabel(Rollouts, func(r *Rollout) []map[string]string { return r.Labels })

// RolloutsBehind returns those that may change a Service's endpoints.
func RolloutsBehind(s *snapshot.Snapshot, service *Service) []*Rollout {
	return selectRollouts(s, service.Namespace, service.Selector)
}

// PodsToCome returns the rollout that gives a Service pods whose place is not known, if there is one.
func PodsToCome(s *snapshot.Snapshot, service *Service) (*Rollout, bool) {
	return xslices.Find(RolloutsBehind(s, service), func(r *Rollout) bool {
		return r.IsUnplaced && service.Selects(r.Template.labels())
	})
}

func (w *Workload) labels() map[string]string { return w.PodLabels.Fact(w.From).Or(nil) }

func init() {
	for _, kind := range []snapshot.Kind{Deployments, DaemonSets, StatefulSets} {
		Pods.DeriveFrom(
			kind,
			func(d *snapshot.Draft, _ *snapshot.KindOf[*Pod], deleted map[string]bool) { rollOut(d, kind, deleted) },
		)
	}
}

// templateIn returns what a workload makes its pods from, or nil if that was not read.
func templateIn(s *snapshot.Snapshot, kind snapshot.Kind, key string) *Workload {
	switch record, _ := s.Record(kind, key); w := record.(type) {
	case *Workload:
		return w
	case *StatefulSet:
		return w.Pods.Fact(w.From).Or(nil)
	}
	return nil
}

// rollOut does what the controllers of one kind of workload will do. It starts from the pods before the change, so that it
// can be done again.
func rollOut(d *snapshot.Draft, kind snapshot.Kind, deleted map[string]bool) {
	podsOf := xslices.GroupByEach(Pods.Seen(d.Base), func(pod *Pod) []string {
		own, key := pod.Workload()
		if _, remains := Pods.Find(d.Snapshot, pod.Key()); own != kind || pod.Finished || !remains {
			return nil
		}
		return []string{key}
	})
	keys := slices.Concat(
		xslices.SortedKeys(deleted),
		xslices.Map(slices.Concat(d.Base.Records(kind), d.Records(kind)), snapshot.Record.Key),
	)
	for _, key := range xslices.SortedSet(keys) {
		was, w := templateIn(d.Base, kind, key), templateIn(d.Snapshot, kind, key)
		r := &Rollout{
			Subject: kind.Ref(key),
			Labels:  xslices.Map(podsOf[key], func(pod *Pod) map[string]string { return pod.Labels }),
		}
		if was != nil {
			r.Labels = append(r.Labels, was.labels())
		}
		switch {
		case deleted[key], w != nil && w.Idle && (was == nil || !was.Idle) && w.Proposed:
			for _, pod := range podsOf[key] {
				d.Forget(Pods, pod.Key())
			}
		case w == nil && was != nil:
			for _, pod := range podsOf[key] {
				d.Withhold(Pods, pod.Key(), "", &fact.Gap{
					Needs: "the pods of " + r.Key() + " after the change",
					Get:   "check its manifest in a run without the plan, or check again after the apply",
					Tried: true,
				})
			}
		case w == nil || w.Idle || (was == nil && !w.Proposed) || !r.replace(d, was, w, podsOf[key]):
			continue
		}
		d.Put(Rollouts, r)
	}
}

// replace puts the new pods in place of the present ones, and reports whether they differ. was is nil if it was not read.
func (r *Rollout) replace(d *snapshot.Draft, was, w *Workload, pods []*Pod) bool {
	var oldLabels map[string]string
	switch {
	case was != nil && !was.Idle:
		oldLabels = was.labels()
	case len(pods) > 0:
		was = pods[0].asTemplate(w)
	default:
		was = &Workload{}
	}
	isMoved := was.HostNetwork != w.HostNetwork || !content.Equal(was.Placement, w.Placement)
	if !isMoved && was.ServiceAccount == w.ServiceAccount && content.Equal(was.Containers, w.Containers) &&
		maps.Equal(was.labels(), w.labels()) && content.Equal(was.Requests, w.Requests) && isHostedAlike(was, w) &&
		signsInAlike(was, w) && isSetAlike(was, w) {
		return false
	}
	r.Template, r.Labels = w, append(r.Labels, w.labels())
	r.IsUnplaced = isMoved || len(pods) == 0
	r.MovesPorts = !slices.EqualFunc(was.Containers, w.Containers, func(a, b Container) bool {
		return slices.Equal(a.Ports, b.Ports) && content.Equal(a.Readiness, b.Readiness)
	})
	for _, pod := range pods {
		if isMoved && pod.IsOfDaemonSet() {
			d.Forget(Pods, pod.Key())
			continue
		}
		next := d.Put(Pods, pod).(*Pod)
		next.takeTemplate(w, oldLabels)
		if isMoved {
			next.unplace(w.Placement, d.Clock.Now)
		}
	}
	return true
}

func isHostedAlike(a, b *Workload) bool {
	first, second := a.Hosting.Fact(a.From).Or(nil), b.Hosting.Fact(b.From).Or(nil)
	return first == nil || second == nil || content.Equal(first, second)
}

func signsInAlike(a, b *Workload) bool {
	first, second := a.Access.Fact(a.From), b.Access.Fact(b.From)
	return !first.IsKnown() || !second.IsKnown() || content.Equal(first.Or(nil), second.Or(nil))
}

func isSetAlike(a, b *Workload) bool {
	first, second := a.Settings.Fact(a.From), b.Settings.Fact(b.From)
	return !first.IsKnown() || !second.IsKnown() || content.Equal(first.Or(nil), second.Or(nil))
}

// asTemplate returns what a pod shows of the template that it was made from. What webhooks and the API server may have added
// is taken to be as in the new one.
func (p *Pod) asTemplate(w *Workload) *Workload {
	was := &Workload{ServiceAccount: p.ServiceAccount, HostNetwork: p.HostNetwork, Placement: w.Placement, Requests: w.Requests}
	if p.Placement != nil && !p.IsOfDaemonSet() {
		was.Placement.Selector, was.Placement.Required = p.Placement.Selector, p.Placement.Required
	}
	for _, c := range w.Containers {
		if own, ok := xslices.Find(p.Containers, func(own Container) bool { return own.Name == c.Name }); ok {
			own.Env = c.Env
			was.Containers = append(was.Containers, own)
		}
	}
	if own, isKept := p.Settings.Fact(p.From).Get(); isKept {
		was.Settings = snapshot.Keep(own.ofContainersIn(w))
	}
	labels := maps.Clone(w.labels())
	for key := range labels {
		labels[key] = p.Labels[key]
	}
	was.PodLabels = snapshot.Keep(labels)
	return was
}

// takeTemplate makes the pod one that webhooks have yet to see. Its node and address stand in for those that it will get.
func (p *Pod) takeTemplate(w *Workload, oldLabels map[string]string) {
	p.UID, p.ResourceVersion, p.Audience, p.From = "", "", "", w.From
	p.Containers, p.ServiceAccount, p.HostNetwork, p.Requests = w.Containers, w.ServiceAccount, w.HostNetwork, w.Requests
	p.Access, p.Settings, p.HasGitRepo = w.Access, w.Settings, w.HasGitRepo
	p.Labels = maps.Collect(maps.All(p.Labels))
	for key := range oldLabels {
		delete(p.Labels, key)
	}
	maps.Copy(p.Labels, w.labels())
}

// unplace makes it one that waits for the scheduler.
func (p *Pod) unplace(placement Placement, now time.Time) {
	p.Node, p.IPs, p.BranchInterface, p.Unschedulable = "", nil, "", ""
	p.Ready, p.ContainersReady, p.Pending = false, false, true
	p.Placement, p.Created = &placement, now
}
