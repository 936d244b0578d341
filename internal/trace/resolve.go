package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A name is a subject as it was typed. Its kind is "" if it had none.
type name struct{ kind, key string }

func parse(text string) (name, error) {
	word, key, hasKind := strings.Cut(text, "/")
	switch k := kindNamed(word); {
	case !hasKind || strings.HasPrefix(text, "arn:"):
		return name{key: text}, nil
	case key == "":
		return name{}, fmt.Errorf("%q names no object; give kind/name, as in service/NAMESPACE/NAME", text)
	case k != nil:
		return name{k.names[0], key}, nil
	}
	return name{strings.ToLower(word), key}, nil
}

// subjectsOf returns, sorted, all that can be asked for in a cluster.
func subjectsOf(c Checked) []string {
	all := map[string]bool{}
	for _, k := range kinds {
		keys, _ := k.list(c.Snapshot, "")
		for _, key := range keys {
			all[k.names[0]+"/"+key] = true
		}
	}
	for _, f := range c.Result.Findings {
		for _, subject := range f.Subjects {
			all[subject] = true
		}
	}
	for _, unknown := range c.Result.Unknown {
		for _, subject := range unknown.Subjects {
			all[subject] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// matches reports whether the name, which may leave out the kind and the namespace, is the subject's.
func (n name) matches(subject, namespace string) bool {
	kind, key, _ := strings.Cut(subject, "/")
	if n.kind != "" && n.kind != kind {
		return n.kind+"/"+n.key == key && kindNamed(n.kind) == nil // NAMESPACE/NAME
	}
	own, bare, namespaced := strings.Cut(key, "/")
	return key == n.key || (namespaced && bare == n.key && (namespace == "" || namespace == own))
}

func (n name) find(c Checked, subjects []string, namespace string) []string {
	found := slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool { return !n.matches(subject, namespace) })
	if instance := "instance/" + n.key; n.kind == "" && slices.Contains(found, instance) {
		return []string{instance} // its Node may have the same name, and has the same path
	}
	if len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(knownAs(c.Snapshot, n.key), func(subject string) bool {
		isMachine := (n.kind == "node" || n.kind == "instance") && len(hostsBySubject(c.Snapshot)[subject]) > 0
		return kindNamed(n.kind) != nil && !strings.HasPrefix(subject, n.kind+"/") && !isMachine
	})
}

func (q Question) resolve(clusters []Checked) (cluster Checked, subject string, err error) {
	n, err := parse(q.Text)
	if err != nil {
		return cluster, "", err
	}
	var all, candidates []string
	holders := 0
	for _, c := range clusters {
		subjects := subjectsOf(c)
		all = append(all, subjects...)
		found := n.find(c, subjects, q.Namespace)
		for _, subject = range found {
			cluster, candidates = c, append(candidates, subject)
			if len(clusters) > 1 {
				candidates[len(candidates)-1] += " in " + cmp.Or(c.Cluster.Name.Or(""), "the cluster without a name")
			}
		}
		holders += min(len(found), 1)
	}
	const mostCandidates = 10
	switch {
	case len(candidates) == 0:
		return cluster, "", q.notFound(n, clusters, all)
	case holders > 1:
		return cluster, "", fmt.Errorf("%q is ambiguous: there are %s; choose with --cluster-name", q.Text, prose.Some(candidates, mostCandidates))
	case len(candidates) > 1:
		return cluster, "", fmt.Errorf("%q is ambiguous: there are %s", q.Text, prose.Some(candidates, mostCandidates))
	}
	return cluster, subject, nil
}

func (q Question) notFound(n name, clusters []Checked, subjects []string) error {
	k := kindNamed(n.kind)
	if prefix, _, isID := strings.Cut(n.key, "-"); n.kind == "" && isID {
		k = kindNamed(map[string]string{"i": "instance", "subnet": "subnet", "sg": "sg", "vpc": "vpc"}[prefix])
	}
	message := fmt.Sprintf("%q was not found", q.Text)
	if gap := q.unread(k, n, clusters); gap != nil {
		message = fmt.Sprintf("%q is not in what was read, which lacks %s (%s)", q.Text, gap.Needs, snapshot.Cluster{}.Hint(gap))
	}
	if k != nil {
		subjects = slices.DeleteFunc(subjects, func(subject string) bool { return !strings.HasPrefix(subject, k.names[0]+"/") })
	} else if n.kind != "" && !slices.ContainsFunc(subjects, func(subject string) bool { return strings.HasPrefix(subject, n.kind+"/") }) {
		var names []string
		for _, k := range kinds {
			names = append(names, k.names[0])
		}
		return fmt.Errorf("%s; the kinds that why follows are %s", message, prose.List(names))
	}
	if near := nearest(n.key, slices.Compact(slices.Sorted(slices.Values(subjects)))); len(near) > 0 {
		return fmt.Errorf("%s; the nearest %s %s", message, prose.Pick(len(near), "is", "are"), prose.List(near))
	}
	if n.kind == "" && k == nil {
		message += ", and no check knows it as an error line; kubeseam check looks for every cause"
	}
	return fmt.Errorf("%s", message)
}

// unread returns the gap that keeps the name from being known to be absent.
func (q Question) unread(k *kind, n name, clusters []Checked) (gap *fact.Gap) {
	if k == nil {
		return nil
	}
	namespace := snapshot.Everywhere
	if own, _, has := strings.Cut(n.key, "/"); k.namespaced && has {
		namespace = own
	} else if k.namespaced {
		namespace = q.Namespace
	}
	for _, c := range clusters {
		// A list that was given is taken to be all there is: the namespace may be the typing error.
		if keys, missing := k.list(c.Snapshot, namespace); len(keys) == 0 || (missing != nil && missing.Tried) {
			gap = cmp.Or(gap, missing)
		}
	}
	return gap
}

func nearest(key string, subjects []string) []string {
	const most = 3
	bare := key[strings.LastIndexByte(key, '/')+1:]
	distances := map[string]int{}
	for _, subject := range subjects {
		_, own, _ := strings.Cut(subject, "/")
		ownBare := own[strings.LastIndexByte(own, '/')+1:]
		// People type a beginning, such as a Deployment's name for its pod's.
		distances[subject] = min(prose.Distance(bare, ownBare), 2+prose.Distance(bare, ownBare[:min(len(ownBare), len(bare))]))
	}
	slices.SortStableFunc(subjects, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	subjects = subjects[:min(len(subjects), most)]
	// Those that are further off only distract.
	return slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool { return distances[subject] > distances[subjects[0]] })
}
