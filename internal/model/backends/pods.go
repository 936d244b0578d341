package backends

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Source is where some of a Service's pods come from: a workload's template, or a pod that runs.
type Source struct {
	Ref    subject.Ref
	Labels map[string]string
	// Ports are the names of its containers' ports.
	Ports []string
	From  fact.Origin
	// Gap is set if its labels or ports are not all known.
	Gap *fact.Gap
}

func portNames(containers []kube.Container) (names []string) {
	for _, c := range containers {
		for _, port := range c.Ports {
			if port.Name != "" {
				names = append(names, port.Name)
			}
		}
	}
	return names
}

// templatesIn returns the workloads of a namespace, those that are scaled to zero too.
var templatesIn = snapshot.Index(allTemplates, func(t *Source) string { return t.Ref.Namespace })

func allTemplates(s *snapshot.Snapshot) (all []*Source) {
	add := func(kind snapshot.Kind, meta *kube.Meta, template fact.Fact[*kube.Workload]) {
		source := &Source{Ref: kind.Ref(meta.Key()), From: meta.From, Gap: template.Gap()}
		all = append(all, source)
		w, isKept := template.Get()
		if !isKept {
			return
		}
		labels, labelsGap := w.PodLabels.Fact(w.From).Unpack()
		sidecars, sidecarsGap := w.SidecarPorts.Fact(w.From).Unpack()
		source.Labels, source.Ports = labels, append(portNames(w.Containers), sidecars...)
		unfilled := meta.Unfilled(slices.AppendSeq(slices.Clone(source.Ports), maps.Values(labels))...)
		source.Gap = fact.FirstGap(labelsGap, sidecarsGap, unfilled, meta.MalformedGap(source.Ref))
	}
	for _, kind := range []*snapshot.KindOf[*kube.Workload]{kube.Deployments, kube.DaemonSets} {
		for _, w := range kind.Seen(s) {
			add(kind, &w.Meta, fact.Of(w))
		}
	}
	for _, set := range kube.StatefulSets.Seen(s) {
		add(kube.StatefulSets, &set.Meta, set.Pods.Fact(set.From))
	}
	return all
}

// lateLabels are put on a pod after it is made from its template, by Kubernetes or by a leader's election.
var lateLabels = []string{
	"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash", "pod-template-hash",
	"vault-active", "openbao-active", "spilo-role", "isMaster",
}

// rolloutLabel marks the Services of Argo Rollouts, whose workloads are not read.
const rolloutLabel = "rollouts-pod-template-hash"

func (t *Source) isSelectedBy(selector map[string]string) bool {
	isMatched := false
	for key, wanted := range selector {
		value, has := t.Labels[key]
		if (has && value != wanted) || (!has && !slices.Contains(lateLabels, key)) {
			return false
		}
		isMatched = isMatched || has
	}
	return isMatched
}

// A Selection is what stands behind a Service with a selector.
type Selection struct {
	// Sources are the workloads that it selects, then one of its pods for each set of port names.
	Sources []*Source
	// Nearest is the workload that it most nearly selects, if it selects nothing. It may be nil.
	Nearest *Source
	// List is the list that would have shown more, and Gap is set if there may be more.
	List fact.Origin
	Gap  *fact.Gap
}

// SelectionOf returns what a Service selects.
var SelectionOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, service *kube.Service) Selection {
	namespace := service.Namespace
	pods := kube.Pods.In(s, namespace)
	found := Selection{List: pods.From(), Gap: fact.FirstGap(
		service.Unfilled(slices.Collect(maps.Values(service.Selector))...), service.MalformedGap(service.Subject()),
		pods.Gap(), kube.Deployments.In(s, namespace).Gap(), kube.DaemonSets.In(s, namespace).Gap(),
		kube.StatefulSets.In(s, namespace).Gap(), kube.Deployments.Unresolved(s),
	)}
	for _, template := range candidates(s, service) {
		found.Gap = fact.FirstGap(found.Gap, template.Gap)
		if template.isSelectedBy(service.Selector) {
			found.Sources = append(found.Sources, template)
		}
	}
	seen := map[string]bool{}
	for _, pod := range kube.SelectPods(s, namespace, service.Selector) {
		names := portNames(pod.Containers)
		if key := strings.Join(names, " "); !pod.Finished && !seen[key] {
			seen[key] = true
			found.Sources = append(found.Sources, &Source{Ref: pod.Subject(), Labels: pod.Labels, Ports: names, From: pod.From})
		}
	}
	if len(found.Sources) > 0 {
		return found
	}
	found.Nearest = nearest(s, service)
	// An operator makes pods from kinds that are not read, and may have yet to.
	if _, isRollout := service.Selector[rolloutLabel]; isRollout || (!service.Exists() && found.Nearest == nil) {
		found.Gap = fact.FirstGap(found.Gap, fact.Need("what makes the pods of "+service.Subject().String(),
			"add the manifest of its workload, or check again once that runs"))
	}
	return found
})

// candidates returns the templates that have one of the selector's labels, and those whose labels are in doubt.
func candidates(s *snapshot.Snapshot, service *kube.Service) []*Source {
	var fewest []*Source
	isFirst := true
	for key, value := range xslices.InKeyOrder(service.Selector) {
		own := templatesByLabel(s, [3]string{service.Namespace, key, value})
		if !slices.Contains(lateLabels, key) && (isFirst || len(own) < len(fewest)) {
			fewest, isFirst = own, false
		}
	}
	return slices.Concat(fewest, templatesByLabel(s, [3]string{service.Namespace}))
}

var templatesByLabel = snapshot.IndexEach(allTemplates, func(t *Source) (keys [][3]string) {
	if t.Gap != nil {
		return [][3]string{{t.Ref.Namespace}}
	}
	for key, value := range t.Labels {
		keys = append(keys, [3]string{t.Ref.Namespace, key, value})
	}
	return keys
})

// nearest returns the workload that a Service was likely meant for: one of its name, or one whose labels differ from its
// selector in a single key that is missing or misspelt.
func nearest(s *snapshot.Snapshot, service *kube.Service) *Source {
	const mostTypos = 3
	templates := templatesIn(s, service.Namespace)
	if own, ok := xslices.Find(templates, func(t *Source) bool { return t.Ref.Name == service.Name }); ok {
		return own
	}
	near, _ := xslices.Find(templates, func(t *Source) bool {
		differing := xslices.Filter(xslices.SortedKeys(service.Selector), func(key string) bool {
			return t.Labels[key] != service.Selector[key]
		})
		if len(differing) != 1 {
			return false
		}
		value, has := t.Labels[differing[0]]
		wanted := service.Selector[differing[0]]
		return (!has && len(service.Selector) > 1) || (has && prose.Distance(value, wanted) <= min(mostTypos, len(wanted)/2))
	})
	return near
}

// HasPort reports whether something that a Service selects declares the name of a port's target. A number needs no declaring.
func HasPort(s *snapshot.Snapshot, service *kube.Service, port kube.ServicePort) fact.Fact[bool] {
	selection := SelectionOf(s, service)
	declares := func(t *Source) bool { return slices.Contains(t.Ports, port.Target.StrVal) }
	if port.Target.Type == intstr.Int || slices.ContainsFunc(selection.Sources, declares) {
		return fact.Of(true)
	}
	// The endpoints also show the ports of sidecars, which a webhook may add. A change leaves those alone.
	was := cmp.Or(s.Before, s)
	old, existed := kube.Services.Find(was, service.Key())
	if existed &&
		slices.Contains(xslices.Map(old.Ports, func(p kube.ServicePort) intstr.IntOrString { return p.Target }), port.Target) {
		isTemplate := func(t *Source) bool { return t.Ref.Type != kube.Pods.Spec().Subject && declares(t) }
		if !slices.ContainsFunc(SelectionOf(was, old).Sources, isTemplate) {
			resolved := targets.ResolvesPort(was, old, port.Name)
			if !resolved.Is(false) && (was == s || SelectionOf(was, old).Gap == nil) {
				return resolved
			}
		}
	}
	if gap := fact.FirstGap(selection.Gap, service.Unfilled(port.Target.StrVal)); gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(false)
}
