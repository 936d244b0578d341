package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Can is the question whether a subject may make a call.
type Can struct {
	name Question
	// principal is zero unless the subject is the caller or an ARN.
	principal subject.Ref
	call      access.Call
}

// AskCan refuses what it can before anything is read.
func AskCan(text, namespace string, call access.Call) (Can, error) {
	q := Can{name: Question{text: strings.TrimSpace(text), namespace: namespace, isOnlyName: true}, call: call}
	var err error
	if q.principal, err = access.ParsePrincipal(q.name.text); err != nil || !q.principal.IsZero() {
		return q, err
	}
	n, err := parse(q.name.text)
	if err == nil && (n.key == "" || (n.kind != "" && kindNamed(n.kind) != nil && !makesCalls(n.kind))) {
		err = noCaller(text)
	}
	return q, err
}

func makesCalls(word subject.Type) bool {
	return slices.ContainsFunc(access.Kinds, func(k snapshot.Kind) bool { return k.Spec().Subject == word })
}

func noCaller(text string) error {
	words := xslices.Map(access.Kinds, func(k snapshot.Kind) string { return string(k.Spec().Subject) })
	return fmt.Errorf("%q is no subject of can; give caller, a role's ARN, or KIND/NAME of a %s", text, prose.Or(words))
}

// subjectsIn returns what the question can mean in a cluster, and all that it could have meant.
func (q Can) subjectsIn(s *snapshot.Snapshot) (found, all subject.Refs) {
	if !q.principal.IsZero() {
		return subject.List(q.principal), nil
	}
	n, _ := parse(q.name.text) // AskCan has seen that it parses
	c := Checked{Snapshot: s}
	all = xslices.Filter(subjectsOf(c), func(ref subject.Ref) bool { return makesCalls(ref.Type) })
	return xslices.Filter(n.find(c, all, q.name.namespace), func(ref subject.Ref) bool { return makesCalls(ref.Type) }), all
}

// Policies returns the ARNs whose policies the answer depends on.
func (q Can) Policies(s *snapshot.Snapshot) []string {
	found, _ := q.subjectsIn(s)
	return xslices.FlatMap(found, func(ref subject.Ref) []string { return access.Asked(access.Of(s, ref), q.call) })
}

// Answer asks in the one cluster that holds the subject. An error is the user's.
func (q Can) Answer(clusters []snapshot.Change) (Ruling, error) {
	var holder *snapshot.Change
	var ref subject.Ref
	var candidates []string
	var all subject.Refs
	for i := range clusters {
		s := clusters[i].After
		found, others := q.subjectsIn(s)
		all = append(all, others...)
		for _, ref = range found {
			holder, candidates = &clusters[i], append(candidates, access.Spell(ref))
			if len(clusters) > 1 {
				candidates[len(candidates)-1] += " in " + s.Name.Or("the cluster without a name")
			}
		}
	}
	if len(candidates) > 1 {
		const most = 10
		return Ruling{}, fmt.Errorf("%q is ambiguous: there are %s; give KIND/NAMESPACE/NAME, or --cluster-name",
			q.name.text, prose.Some(candidates, most))
	}
	if holder == nil {
		n, _ := parse(q.name.text)
		if n.kind != "" && kindNamed(n.kind) == nil && strings.Count(q.name.text, "/") > 1 {
			return Ruling{}, noCaller(q.name.text)
		}
		checked := xslices.Map(clusters, func(c snapshot.Change) Checked { return Checked{Snapshot: c.After} })
		return Ruling{}, q.name.notFound(n, checked, all)
	}
	return ruleOnAll(*holder, func(s *snapshot.Snapshot) Ruling { return ruleOnCall(s, ref, q.call) }), nil
}

func ruleOnCall(s *snapshot.Snapshot, ref subject.Ref, call access.Call) Ruling {
	actors := access.Of(s, ref)
	if len(actors) == 0 {
		gap := fact.Need("a pod or a machine of "+ref.String()+", which shows its role", "ask again once it has one")
		actors = []*access.Actor{{Subjects: subject.List(ref), Gap: gap}}
	}
	verdicts, w := access.Judge(s, actors, call), newWalk(Checked{Snapshot: s})
	var r Ruling
	for _, v := range verdicts {
		hops := callHops(s, v)
		if len(verdicts) > 1 {
			members := fact.Shows(
				"this path is that of",
				prose.Some(subject.Strings(v.Actor.Subjects), check.MostExamples),
				fact.Origin{},
			)
			hops[0].Facts = slices.Insert(hops[0].Facts, 0, members)
		}
		path := w.along(access.Shown(ref), hops)
		if ref == access.Caller && v.Actor.Role != "" {
			path.Subject = access.RoleSubject(v.Actor.Role)
		}
		r.Paths = append(r.Paths, path)
		r.LeftOut = append(append(r.LeftOut, v.LeftOut...), v.SignIn.LeftOut)
		r.Assumes = append(r.Assumes, v.Actor.Assumes...)
	}
	r.LeftOut, r.Assumes = xslices.Remove(xslices.Distinct(r.LeftOut), ""), xslices.Distinct(r.Assumes)
	r.Remedy = grant.Mend(s, verdicts...)
	r.Answer, r.Summary = summarise(access.Spell(ref), verdicts)
	if r.Answer != Allowed {
		r.LeftOut = nil
	}
	return r
}

func summarise(who string, verdicts []access.Verdict) (Result, string) {
	refused := xslices.Filter(verdicts, func(v access.Verdict) bool { return v.Works().Is(false) })
	if len(refused) > 0 {
		v := refused[0]
		if len(refused) < len(verdicts) {
			some := subject.Sorted(xslices.FlatMap(refused, func(v access.Verdict) subject.Refs { return v.Actor.Subjects }))
			who = "Of " + who + ", " + prose.Some(subject.Strings(some), check.MostExamples)
		}
		return Refused, who + " may not call " + v.Call.String() + actingAs(v.Actor) + ": " + v.Reason() + "."
	}
	if v, ok := xslices.Find(verdicts, func(v access.Verdict) bool { return !v.Works().IsKnown() }); ok {
		return Undecided, "Whether " + who + " may call " + v.Call.String() + actingAs(v.Actor) + " depends on " +
			v.Works().Gap().Needs + "."
	}
	roles := xslices.Distinct(xslices.Map(verdicts, func(v access.Verdict) string { return actingAs(v.Actor) }))
	return Allowed, who + " may call " + verdicts[0].Call.String() + strings.Join(roles, " or") + "."
}

// actingAs returns " as role NAME", or "" where there is nothing to add.
func actingAs(a *access.Actor) string {
	switch {
	case a.Role == "" || (a.Way == access.Named && len(a.Facts) == 0):
		return ""
	case a.Way == access.Fallback:
		return " as its node's role " + a.RoleName() + " (it has none of its own)"
	}
	return " as role " + a.RoleName()
}
