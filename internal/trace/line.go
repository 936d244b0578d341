package trace

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Cause is a check whose fault gives the line that was pasted.
type Cause struct {
	Check   string `json:"check"`
	Cluster string `json:"cluster,omitempty"`
	Title   string `json:"title"`
	// Status is unknown where nothing was read. It is passed if the check's findings do not bear on the line.
	Status check.Status `json:"status"`
	// Judged is the number of subjects on which the check reached a verdict.
	Judged int `json:"judged"`
	// Lines holds the numbers of the first few lines of a paste that it knows.
	Lines []int `json:"lines,omitempty"`
}

// Verdict words the status.
func (c Cause) Verdict() string {
	switch {
	case c.Status == check.Failed:
		return "found"
	case c.Status == check.Undecided:
		return "unknown"
	case c.Status == check.NotApplicable:
		return "ruled out: it applies to nothing here"
	case c.Judged == 0:
		return "ruled out"
	}
	return "ruled out for the " + prose.Count(c.Judged, "object") + " that it judged"
}

// These bound how many objects of one question are followed, and how many of its words are taken for names.
const mostPaths, mostWords = 2, 64

func (e explanation) cause() Cause {
	const mostNumbers = 3
	numbers := xslices.Head(xslices.Remove(e.numbers, 0), mostNumbers)
	return Cause{Check: e.Name, Title: e.Title, Status: check.Undecided, Lines: numbers}
}

// gives reports whether a finding of the check can give the lines that were pasted.
func (e explanation) gives(f check.Finding) bool {
	return f.Check == e.Name && f.Change != check.Resolved && (!e.ReadsState || e.lines.BearOn(f)) &&
		(e.onlyOf == nil || e.onlyOf[f.ID])
}

var byLikelihood = []check.Status{check.Failed, check.Undecided, check.Passed, check.NotApplicable}

func (q Question) explain(clusters []Checked) (answer Answer) {
	if len(clusters) == 0 {
		answer.Causes = xslices.Map(q.explaining, explanation.cause)
	}
	answer.Unfound = q.described
	for _, cluster := range clusters {
		w := newWalk(cluster)
		if len(q.named(w, q.described)) > 0 {
			answer.Unfound = nil
		}
		own := q
		own.explaining = w.withExplainers(slices.Clone(q.explaining))
		answer.Paths = append(answer.Paths, own.pathsIn(w)...)
		causes := xslices.Map(own.explaining, w.causeOf)
		xslices.SortBy(causes, func(c Cause) int { return slices.Index(byLikelihood, c.Status) })
		answer.Causes = append(answer.Causes, causes...)
		answer.Result.Append(w.result())
	}
	return answer
}

// pathsIn follows the call or the connection that the lines are about, or else the objects.
func (q Question) pathsIn(w *walk) []Path {
	if q.denial != nil {
		return []Path{w.deniedPath(q.denial)}
	}
	if to, ok := q.dialled(); ok {
		return q.followDialled(w, to)
	}
	return q.walk(w)
}

// withExplainers puts the checks that quote such a line in place of the one that would show it had none explained it.
func (w *walk) withExplainers(all []explanation) []explanation {
	i := slices.IndexFunc(all, func(e explanation) bool { return e.IsResidual })
	if i < 0 {
		return all
	}
	residual := all[i]
	all = slices.Clone(all)
	explaining := xslices.Filter(
		w.Result.Findings,
		func(f check.Finding) bool { return len(f.Explains) > 0 && residual.lines.BearOn(f) },
	)
	if len(explaining) > 0 && !slices.ContainsFunc(w.Result.Findings, residual.gives) {
		all = slices.Delete(all, i, i+1)
	}
	for _, f := range explaining {
		if j := slices.IndexFunc(all, func(e explanation) bool { return e.Name == f.Check }); j >= 0 {
			all[j].lines = slices.Concat(all[j].lines, residual.lines)
		} else {
			all = slices.Insert(all, 0, explanation{w.checks[f.Check], residual.match, residual.lines, residual.numbers, nil})
		}
	}
	return all
}

func (w *walk) causeOf(e explanation) Cause {
	outcome, _ := xslices.Find(w.Result.Outcomes, func(o check.Outcome) bool { return o.Check == e.Name })
	cause := e.cause()
	cause.Cluster, cause.Judged, cause.Status = outcome.Cluster, outcome.Judged, outcome.Status
	if cause.Status == check.Failed {
		cause.Status = check.Passed
	}
	for i, unknown := range w.Result.Unknown {
		if unknown.Check == e.Name {
			w.undecided[i], cause.Status = true, check.Undecided
		}
	}
	if slices.ContainsFunc(w.Result.Findings, func(f check.Finding) bool { return f.Severity > check.Note && e.gives(f) }) {
		cause.Status = check.Failed
	}
	return cause
}

// walk follows the objects that the lines name, or else those that report the same. If no explaining finding is on their paths,
// it follows the subjects of those that there are.
func (q Question) walk(w *walk) (paths []Path) {
	follow := func(ref subject.Ref) {
		// An id of the network says little by itself, and narrows the findings instead.
		isOfNetwork := slices.Contains([]subject.Type{"securitygroup", "subnet", "vpc"}, ref.Type)
		hasPath := (kindNamed(ref.Type) != nil && !isOfNetwork) || len(hostsBySubject(w.Snapshot, ref)) > 0
		if hasPath && len(paths) < mostPaths && !slices.ContainsFunc(paths, func(p Path) bool { return p.Subject == ref }) {
			paths = append(paths, w.follow(ref))
		}
	}
	words := distinctWords(strings.Join(xslices.Map(q.lines, func(l line) string { return l.text }), "\n"))
	described, named := q.named(w, q.described), q.named(w, words)
	reporters := reporting(w.Snapshot, q.lines)
	switch both := xslices.Filter(reporters, func(ref subject.Ref) bool { return slices.Contains(named, ref) }); {
	case len(described) > 0:
		named = described
	case len(both) > 0:
		named = both
	case len(reporters) > 0:
		named = reporters
	case !q.IsLine() && q.text == "": // any log names many things
		named = nil
	}
	for _, ref := range named {
		follow(ref)
	}
	explaining := xslices.Filter(w.Result.Findings, func(f check.Finding) bool {
		return slices.ContainsFunc(q.explaining, func(e explanation) bool { return e.gives(f) })
	})
	nearer := xslices.Filter(explaining, func(f check.Finding) bool {
		return w.met[f.ID] || slices.ContainsFunc(words, func(word string) bool { return hasValue(f, word) })
	})
	if len(nearer) > 0 {
		explaining = nearer
	}
	for _, f := range explaining {
		if !w.met[f.ID] && len(f.Subjects) > 0 {
			follow(mostTelling(f.Subjects))
		}
		w.met[f.ID] = true
	}
	return paths
}

// named returns the objects that one of the words names beyond doubt.
func (q Question) named(w *walk, words []string) (refs subject.Refs) {
	subjects := subjectsOf(w.Checked)
	for _, word := range words {
		if n, err := parse(word); err == nil {
			if found := n.find(w.Checked, subjects, q.namespace); len(found) == 1 {
				refs = append(refs, found[0])
			}
		}
	}
	return refs
}

// hasValue reports whether a word of the pasted line is among the values that a finding shows, or the resources that it names.
func hasValue(f check.Finding, word string) bool {
	return f.Shows(word) || slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return ref.Key() == word }) ||
		slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return prose.HasWord(e.Value, word) })
}

// mostTelling picks the one that users see break.
func mostTelling(subjects subject.Refs) subject.Ref {
	for _, kind := range []subject.Type{"certificate", "service", "ingress", "pod", "node", "instance", "nodegroup"} {
		if ref, ok := xslices.Find(subjects, func(ref subject.Ref) bool { return ref.Type == kind }); ok {
			return ref
		}
	}
	return subjects[0]
}

var (
	wordPattern = regexp.MustCompile(`arn:[\w:/.-]+|["'][\w.-]+["']|[\w][\w./-]*\w`)
	// The Load Balancer Controller names its object in fields of their own.
	namePattern = regexp.MustCompile(`"name": ?"([\w.-]+)", ?"namespace": ?"([\w-]+)"`)
	// A pod on a node, as the kubelet writes it, and a Service by its DNS name.
	qualifiedPattern = regexp.MustCompile(`\b([a-z0-9][a-z0-9.-]*)(?:_([a-z0-9-]+)\(|\.([a-z0-9-]+)\.svc\b)`)
)

// distinctWords returns what may be a name. A plain word is none, although some object may be called "kubernetes" or "error".
func distinctWords(line string) (words []string) {
	for _, pattern := range []*regexp.Regexp{namePattern, qualifiedPattern} {
		for _, match := range pattern.FindAllStringSubmatch(line, mostWords) {
			words = append(words, strings.Join(match[2:], "")+"/"+match[1])
		}
	}
	for _, word := range wordPattern.FindAllString(line, -1) {
		isQuoted := strings.ContainsAny(word, `"'`)
		word = strings.Trim(word, `"'`)
		if (isQuoted || strings.ContainsAny(word, "./-")) && len(words) < mostWords && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}
