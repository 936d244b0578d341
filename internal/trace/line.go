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
	// Status is unknown where nothing was read.
	Status check.Status `json:"status"`
}

// mostPaths bounds how many objects of one line are followed.
const mostPaths = 2

func (q Question) explain(clusters []Checked) (answer Answer) {
	if len(clusters) == 0 {
		for _, c := range q.explaining {
			answer.Causes = append(answer.Causes, Cause{Check: c.Name, Title: c.Title, Status: check.Undecided})
		}
	}
	for _, cluster := range clusters {
		w := newWalk(cluster)
		answer.Paths = append(answer.Paths, q.walk(w)...)
		for _, c := range q.explaining {
			for i, unknown := range w.Result.Unknown {
				w.undecided[i] = w.undecided[i] || unknown.Check == c.Name
			}
			outcome := w.Result.Outcomes[slices.IndexFunc(w.Result.Outcomes, func(o check.Outcome) bool { return o.Check == c.Name })]
			answer.Causes = append(answer.Causes, Cause{c.Name, outcome.Cluster, c.Title, outcome.Status})
		}
		answer.Result.Append(w.result())
	}
	return answer
}

// walk follows the objects that the line names. If no explaining finding is on their paths, it follows the subjects of those that
// there are.
func (q Question) walk(w *walk) (paths []Path) {
	words, subjects := distinctWords(q.Text), subjectsOf(w.Checked)
	follow := func(ref subject.Ref) {
		// An id of the network says little by itself, and narrows the findings instead.
		isOfNetwork := slices.Contains([]subject.Type{"securitygroup", "subnet", "vpc"}, ref.Type)
		hasPath := (kindNamed(ref.Type) != nil && !isOfNetwork) || len(hostsBySubject(w.Snapshot, ref)) > 0
		if hasPath && len(paths) < mostPaths && !slices.ContainsFunc(paths, func(p Path) bool { return p.Subject == ref }) {
			paths = append(paths, w.follow(ref))
		}
	}
	for _, word := range words {
		if n, err := parse(word); err == nil {
			if found := n.find(w.Checked, subjects, q.Namespace); len(found) == 1 {
				follow(found[0])
			}
		}
	}
	explaining := xslices.Without(w.Result.Findings, func(f check.Finding) bool {
		return f.Change == check.Resolved ||
			!slices.ContainsFunc(q.explaining, func(c *check.Check) bool { return c.Name == f.Check })
	})
	nearer := xslices.Without(explaining, func(f check.Finding) bool {
		return !w.met[f.ID] && !slices.ContainsFunc(words, func(word string) bool { return hasValue(f, word) })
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
	const most = 64
	for _, pattern := range []*regexp.Regexp{namePattern, qualifiedPattern} {
		for _, match := range pattern.FindAllStringSubmatch(line, most) {
			words = append(words, strings.Join(match[2:], "")+"/"+match[1])
		}
	}
	for _, word := range wordPattern.FindAllString(line, -1) {
		isQuoted := strings.ContainsAny(word, `"'`)
		word = strings.Trim(word, `"'`)
		if (isQuoted || strings.ContainsAny(word, "./-")) && len(words) < most && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}
