package trace

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A name is a subject as it was typed. Its kind is "" if it had none.
type name struct {
	kind subject.Type
	key  string
}

func parse(text string) (name, error) {
	word, key, hasKind := strings.Cut(text, "/")
	switch k := kindNamed(subject.Type(word)); {
	case !hasKind || strings.HasPrefix(text, "arn:") || strings.Contains(text, "://"):
		return name{key: text}, nil
	case key == "" && (k != nil || !strings.Contains(word, ".")):
		return name{}, fmt.Errorf("%q names no object; give kind/name, as in service/NAMESPACE/NAME", text)
	case k != nil:
		return name{k.word(), key}, nil
	}
	return name{subject.Type(strings.ToLower(word)), key}, nil
}

// subjectsOf returns, sorted, all that can be asked for in a cluster.
func subjectsOf(c Checked) (all subject.Refs) {
	for _, k := range kinds {
		keys, _ := k.list(c.Snapshot, "")
		all = append(all, xslices.Map(keys, k.Ref)...)
	}
	for _, f := range c.Result.Findings {
		all = append(all, f.Subjects...)
	}
	for _, unknown := range c.Result.Unknown {
		all = append(all, unknown.Subjects...)
	}
	return subject.Sorted(all)
}

// matches reports whether the name, which may leave out the kind and the namespace, is the subject's.
func (n name) matches(ref subject.Ref, namespace string) bool {
	if n.kind != "" && n.kind != ref.Type { // it may be NAMESPACE/NAME
		return string(n.kind)+"/"+n.key == ref.Key() && kindNamed(n.kind) == nil
	}
	return ref.Key() == n.key || (ref.Name == n.key && ref.IsIn(namespace))
}

func (n name) find(c Checked, subjects subject.Refs, namespace string) subject.Refs {
	found := xslices.Filter(subjects, func(ref subject.Ref) bool { return n.matches(ref, namespace) })
	if instance := aws.Instances.Ref(n.key); n.kind == "" && slices.Contains(found, instance) {
		return subject.List(instance) // its Node may have the same name, and has the same path
	}
	if len(found) > 0 {
		least := slices.Min(xslices.Map(found, yieldOf))
		return xslices.Filter(found, func(ref subject.Ref) bool { return yieldOf(ref) == least })
	}
	return slices.DeleteFunc(knownAs(c.Snapshot, n.key), func(ref subject.Ref) bool {
		isMachine := (n.kind == "node" || n.kind == "instance") && len(hostsBySubject(c.Snapshot, ref)) > 0
		return kindNamed(n.kind) != nil && ref.Type != n.kind && !isMachine
	})
}

func yieldOf(ref subject.Ref) int { return cmp.Or(kindNamed(ref.Type), &kind{}).yields }

// A route is an object that the question means, with its hops.
type route struct {
	ref  subject.Ref
	hops func() []Hop
}

// routesIn returns what the question can mean in a cluster. Only for a host name are several no ambiguity.
func (q Question) routesIn(c Checked, n name, subjects subject.Refs) (routes []route, isHost bool) {
	found := n.find(c, subjects, q.namespace)
	// A host's Certificate is on the path of its Ingress.
	isOther := func(ref subject.Ref) bool { return ref.Type != kube.ManagedCertificates.Spec().Subject }
	if kindNamed(n.kind) == nil && !slices.ContainsFunc(found, isOther) {
		if routes = routesTo(c.Snapshot, q.text, q.namespace); len(routes) > 0 {
			return routes, true
		}
	}
	return xslices.Map(found, func(ref subject.Ref) route { return route{ref, func() []Hop { return hopsOf(c, ref) }} }), false
}

func (q Question) resolve(clusters []Checked) (cluster Checked, routes []route, err error) {
	n, err := parse(q.text)
	if err != nil {
		return cluster, nil, notFoundError{err}
	}
	var all subject.Refs
	var candidates []string
	holders, isAmbiguous := 0, false
	for _, c := range clusters {
		subjects := subjectsOf(c)
		all = append(all, subjects...)
		found, isHost := q.routesIn(c, n, subjects)
		for _, r := range found {
			cluster, routes, candidates = c, found, append(candidates, r.ref.String())
			if len(clusters) > 1 {
				candidates[len(candidates)-1] += " in " + cmp.Or(c.Name.Or(""), "the cluster without a name")
			}
		}
		holders, isAmbiguous = holders+min(len(found), 1), isAmbiguous || (len(found) > 1 && !isHost)
	}
	const mostCandidates = 10
	switch {
	case len(candidates) == 0:
		return cluster, nil, notFoundError{q.notFound(n, clusters, all)}
	case holders > 1:
		return cluster, nil, fmt.Errorf("the subject is ambiguous: there are %s; choose with --cluster-name",
			prose.Some(candidates, mostCandidates))
	case isAmbiguous:
		return cluster, nil, fmt.Errorf("%q is ambiguous: there are %s", q.text, prose.Some(candidates, mostCandidates))
	}
	return cluster, routes, nil
}

type notFoundError struct{ error }

func (q Question) notFound(n name, clusters []Checked, subjects subject.Refs) error {
	k := kindNamed(n.kind)
	if prefix, _, isID := strings.Cut(n.key, "-"); n.kind == "" && isID {
		k = kindNamed(map[string]subject.Type{"i": "instance", "subnet": "subnet", "sg": "sg", "vpc": "vpc"}[prefix])
	}
	if host, _, isURL := hostOf(q.text); isURL && strings.Contains(q.text, "://") { // the rest of a URL may hold a secret
		q.text, n = host, name{key: host}
	}
	message := fmt.Sprintf("%q was not found", q.text)
	if gap := q.unread(k, n, clusters); gap != nil {
		message = fmt.Sprintf("%q is not in what was read, which lacks %s (%s)", q.text, gap.Needs, snapshot.Cluster{}.Hint(gap))
	}
	if k != nil {
		subjects = slices.DeleteFunc(subjects, func(ref subject.Ref) bool { return ref.Type != k.word() })
	} else if n.kind != "" && !q.isOnlyName && !slices.ContainsFunc(subjects, func(ref subject.Ref) bool { return ref.Type == n.kind }) {
		names := xslices.Map(kinds, func(k *kind) string { return string(k.word()) })
		return fmt.Errorf("%s; the kinds that why follows are %s", message, prose.List(names))
	}
	if near := nearest(n.key, subject.Sorted(subjects)); len(near) > 0 {
		return fmt.Errorf("%s; the nearest %s %s", message, prose.Pick(len(near), "is", "are"), prose.List(near))
	}
	if n.kind == "" && k == nil && !q.isOnlyName {
		message += ", and no check knows it as an error line; kubeseam check looks for every cause"
	}
	return errors.New(message)
}

// unread returns the gap that keeps the name from being known to be absent.
func (q Question) unread(k *kind, n name, clusters []Checked) (gap *fact.Gap) {
	if k == nil {
		return nil
	}
	namespace := snapshot.Everywhere
	isNamespaced := k.Spec().Scope == snapshot.InNamespace
	if own, _, has := strings.Cut(n.key, "/"); isNamespaced && has {
		namespace = own
	} else if isNamespaced {
		namespace = q.namespace
	}
	for _, c := range clusters {
		// A list that was given is taken to be all there is: the namespace may be the typing error.
		if keys, missing := k.list(c.Snapshot, namespace); len(keys) == 0 || (missing != nil && missing.Tried) {
			gap = cmp.Or(gap, missing)
		}
	}
	return gap
}

func nearest(key string, subjects subject.Refs) []string {
	const most = 3
	bare := key[strings.LastIndexByte(key, '/')+1:]
	distances := map[subject.Ref]int{}
	for _, ref := range subjects {
		ownBare := path.Base(ref.Name)
		// People type a beginning, such as a Deployment's name for its pod's.
		distances[ref] = min(prose.Distance(bare, ownBare), 2+prose.Distance(bare, ownBare[:min(len(ownBare), len(bare))]))
	}
	xslices.SortBy(subjects, func(ref subject.Ref) int { return distances[ref] })
	subjects = xslices.Head(subjects, most)
	// Those that are further off only distract.
	return subject.Strings(
		xslices.Filter(subjects, func(ref subject.Ref) bool { return distances[ref] == distances[subjects[0]] }))
}
