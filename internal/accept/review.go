package accept

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	mostNamed  = 3
	markSource = kube.IgnoreKey + " on "
)

// A Review is one run's use of an ignore file and of the objects' marks.
type Review struct {
	file   *File
	checks []*check.Check
	today  string
	// isPartial is set if the run leaves subjects out, so that it cannot tell what matches nothing.
	isPartial bool

	matched, undecided map[*pattern]bool
	tried              map[*entry]bool
	clusters           []string
	notices            []check.Notice
}

// Review begins a run. An entry holds to the end of its last day in UTC, by the clock and not by the input's age.
func (f *File) Review(checks []*check.Check, now time.Time, namespace string) *Review {
	return &Review{
		file: f, checks: checks, today: now.UTC().Format(time.DateOnly), isPartial: namespace != "",
		matched: map[*pattern]bool{}, undecided: map[*pattern]bool{}, tried: map[*entry]bool{},
	}
}

func (r *Review) hasExpired(e *entry) bool { return e.Expires != "" && e.Expires < r.today }

// granted holds, for each finding, the acceptance of each accepted subject.
type granted []map[subject.Ref]check.Acceptance

func (g granted) add(finding int, ref subject.Ref, a check.Acceptance) {
	if g[finding] == nil {
		g[finding] = map[subject.Ref]check.Acceptance{}
	}
	if _, has := g[finding][ref]; !has {
		g[finding][ref] = a
	}
}

// Mark accepts findings in one cluster's result.
func (r *Review) Mark(s *snapshot.Snapshot, result *check.Result) {
	grants := make(granted, len(result.Findings))
	byCheck := map[string][]int{}
	for i, f := range result.Findings {
		byCheck[f.Check] = append(byCheck[f.Check], i)
	}
	r.clusters = append(r.clusters, s.Name.Or(""))
	for _, e := range r.file.entries {
		if !r.hasExpired(e) && (e.cluster == "" || e.cluster == s.Name.Or("")) {
			r.applyEntry(e, result, byCheck, grants)
		}
	}
	r.applyMarks(marksIn(s), result, grants)

	causes := map[string]check.Finding{}
	for i := range result.Findings {
		f := &result.Findings[i]
		cause := causes[f.CausedBy]
		if !r.outlasts(f.Accepted) {
			f.Accepted = nil
		}
		// A symptom goes with its cause where it concerns the same things, and is no graver.
		if cause.Accepted != nil && f.Severity <= cause.Severity && !f.HasSubjectBeyond(cause) {
			for _, ref := range cause.Subjects {
				grants.add(i, ref, *cause.Accepted)
			}
		}
		if f.Counts() {
			decide(f, grants[i])
		}
		if cause.Accepted != nil && f.Accepted == nil {
			f.CausedBy = "" // it has to be shown in full
		}
		causes[f.ID] = *f
	}
	result.Regroup()
}

// outlasts reports whether an acceptance still holds that a finding brings from an earlier run. The object with its mark may be
// out of sight now.
func (r *Review) outlasts(a *check.Acceptance) bool {
	return a != nil && strings.HasPrefix(a.Source, markSource) && !r.hasExpired(&entry{Acceptance: *a})
}

func (r *Review) applyEntry(e *entry, result *check.Result, byCheck map[string][]int, grants granted) {
	r.tried[e] = true
	isDecided := decides(result, e.checks)
	for n := range e.subjects {
		p := &e.subjects[n]
		r.undecided[p] = r.undecided[p] || !isDecided
		for _, name := range e.checks {
			for _, i := range byCheck[name] {
				for _, ref := range p.matching(result.Findings[i].Subjects) {
					r.matched[p] = true
					grants.add(i, ref, e.Acceptance)
				}
			}
		}
	}
}

func (r *Review) applyMarks(marks []*mark, result *check.Result, grants granted) {
	if len(marks) == 0 {
		return
	}
	bySubject := map[subject.Ref][]int{}
	for i, f := range result.Findings {
		for _, ref := range f.Subjects {
			bySubject[ref] = append(bySubject[ref], i)
		}
	}
	for _, m := range marks {
		e, err := m.parse(r.checks)
		if err == nil && r.hasExpired(&e) {
			err = fmt.Errorf("it expired on %s", e.Expires)
		}
		if err != nil {
			r.notice(m.places, kube.IgnoreKey+" accepts nothing, since "+err.Error())
			continue
		}
		used := map[string]bool{}
		for ref, place := range m.subjects {
			for _, i := range bySubject[ref] {
				if slices.Contains(e.checks, result.Findings[i].Check) {
					used[place], e.Source = true, markSource+place
					grants.add(i, ref, e.Acceptance)
				}
			}
		}
		// A mark that many objects inherit from a template is of use while it is for one of them.
		if len(used) == 0 && len(e.checks) > 0 && !r.isPartial && decides(result, e.checks) {
			r.notice(m.places, kube.IgnoreKey+" matches nothing: no finding that it names has this subject")
		}
	}
}

func (r *Review) notice(places []string, message string) {
	r.notices = append(r.notices, check.Notice{Source: prose.Some(places, mostNamed), Message: message})
}

// decides reports whether all the checks ran, and left nothing unknown.
func decides(result *check.Result, checks []string) bool {
	ran := 0
	for _, outcome := range result.Outcomes {
		if slices.Contains(checks, outcome.Check) {
			ran++
		}
	}
	return ran == len(checks) &&
		!slices.ContainsFunc(result.Unknown, func(u check.Missing) bool { return slices.Contains(checks, u.Check) })
}

// peers are the kinds that stand side by side among a finding's subjects. Other kinds
// are views of the same thing, as a node group is of its nodes.
var peers = map[subject.Type]subject.Type{
	"ingress": "service", "instance": "node", "nodepool": "nodegroup", "daemonset": "deployment", "statefulset": "deployment",
	"validatingwebhookconfiguration": "mutatingwebhookconfiguration",
	// A kubeconfig, a ConfigMap and a node each hold an address of their own.
	"file": "node", "configmap": "node",
}

func familyOf(ref subject.Ref) subject.Type { return cmp.Or(peers[ref.Type], ref.Type) }

// decide accepts a finding if all its subjects of one kind are accepted, so that one more of that kind makes it count again.
func decide(f *check.Finding, grants map[subject.Ref]check.Acceptance) {
	if len(grants) == 0 {
		return
	}
	isOpen := map[subject.Type]bool{}
	for _, ref := range f.Subjects {
		if _, ok := grants[ref]; ok {
			f.AcceptedSubjects = append(f.AcceptedSubjects, ref)
		} else {
			isOpen[familyOf(ref)] = true
		}
	}
	if i := slices.IndexFunc(f.AcceptedSubjects, func(ref subject.Ref) bool { return !isOpen[familyOf(ref)] }); i >= 0 {
		f.Accepted, f.AcceptedSubjects = new(grants[f.AcceptedSubjects[i]]), nil
	}
}

// Notices says what accepts nothing, once every cluster is marked.
func (r *Review) Notices() []check.Notice {
	notices := slices.Clone(r.file.notices)
	for _, e := range r.file.entries {
		var idle []string
		for n := range e.subjects {
			if p := &e.subjects[n]; !r.matched[p] && !r.undecided[p] {
				idle = append(idle, p.text)
			}
		}
		switch {
		case r.hasExpired(e):
			notices = append(notices, check.Notice{
				Source: e.Source, Message: "this entry accepts nothing, since it expired on " + e.Expires,
			})
		case r.tried[e] && !r.isPartial && len(idle) > 0:
			notices = append(notices, check.Notice{
				Source: e.Source, Message: "this entry matches nothing for " + prose.Some(idle, mostNamed),
			})
		case !r.tried[e]:
			if hint := r.nameHint(e.cluster); hint != "" {
				notices = append(
					notices,
					check.Notice{
						Source:  e.Source,
						Message: fmt.Sprintf("this entry accepts nothing, since it is for the cluster %q%s", e.cluster, hint),
					},
				)
			}
		}
	}
	checkCluster := func(cluster string, from fact.Origin) {
		if cluster == "" || slices.Contains(r.clusters, cluster) {
			return
		}
		if hint := r.nameHint(cluster); hint != "" {
			message := fmt.Sprintf("this need guards nothing, since it is for the cluster %q%s", cluster, hint)
			notices = xslices.AppendNew(notices, check.Notice{Source: from.String(), Message: message})
		}
	}
	for _, need := range r.file.Needs {
		checkCluster(need.Cluster, need.From)
	}
	for _, need := range r.file.Connections {
		checkCluster(need.Cluster, need.Origin)
	}
	return append(notices, r.notices...)
}

// nameHint returns "" for what looks like another cluster of a fleet, such as prod-2 beside prod-1.
func (r *Review) nameHint(cluster string) string {
	letters := func(name string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(name), unicode.IsDigit), "")
	}
	for _, checked := range r.clusters {
		switch {
		case checked == "":
			return ", and nothing names the one that was checked; pass --cluster-name"
		case strings.EqualFold(cluster, checked) || prose.Distance(letters(cluster), letters(checked)) == 1:
			return fmt.Sprintf("; did you mean %q?", checked)
		}
	}
	return ""
}
