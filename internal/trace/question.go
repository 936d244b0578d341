package trace

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/parse/errorline"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Question is what the user typed or pasted.
type Question struct {
	// text is what was typed, and "" for a paste.
	text string
	// namespace, unless it is "", is that of a name which has none.
	namespace string
	// isName is set if the text is one word, which may name an object.
	isName bool
	// isOnlyName is set for the subject of another command, which takes no error line.
	isOnlyName bool
	// denial is that of the last line which holds one, or nil.
	denial *logs.Line
	// lines holds those that some check knows or, if there is none, all.
	lines []line
	// described holds the objects that a paste of kubectl describe is about.
	described []string
	// explaining holds the checks that know one of the lines, those that know it best first.
	explaining []explanation
}

// A line is one message, and its place in a paste, which counts from 1.
type line struct {
	text   string
	number int
}

// An explanation is a check, with those of its own lines that match, and the numbers of the pasted ones that they match.
type explanation struct {
	*check.Check
	match   check.Match
	lines   check.Lines
	numbers []int
	// onlyOf, unless it is nil, holds the ids of the only findings that can give the lines.
	onlyOf map[string]bool
}

var errUnknownLine = errors.New("no check knows that error line, and no object reports it; " +
	"run kubeseam check, which looks for every cause, or name the object, as in pod/NAMESPACE/NAME")

// tidy undoes what copying does to a line: a terminal wraps and colours it, and a JSON log escapes its quotes.
func tidy(text string) string {
	text = strings.Join(strings.Fields(colours.ReplaceAllString(text, "")), " ")
	return strings.NewReplacer(`\\\"`, `"`, `\"`, `"`, `\u003c`, "<", `\u003e`, ">", "‘", "'", "’", "'", "“", `"`, "”", `"`, "│ ", "").
		Replace(text)
}

var colours = regexp.MustCompile(`\x1b\[[\d;]*m`)

// Ask takes a subject that was typed. It refuses what it can before anything is read.
func Ask(text, namespace string, checks []*check.Check) (Question, error) {
	q := Question{text: tidy(text), namespace: namespace}
	if q.text == "" {
		return q, errors.New("the subject is empty; give kind/name, a host name, an AWS id, or an error line in quotes")
	}
	q.isName = !strings.Contains(q.text, " ")
	if !q.isName || q.mayBeReason() {
		q.match([]line{{text: q.text}}, checks)
	}
	if q.isName && !q.IsLine() {
		_, err := parse(q.text)
		return q, err
	}
	return q, nil
}

// mayBeReason reports whether one word may be part of a message, such as ImagePullBackOff. That of a known kind is not.
func (q Question) mayBeReason() bool {
	word, _, hasKind := strings.Cut(q.text, "/")
	return !hasKind || kindNamed(subject.Type(word)) == nil
}

// MostPasted is the size of the largest paste, in bytes.
const MostPasted = 1 << 20

var (
	figures   = regexp.MustCompile(`[0-9a-f]*\d[0-9a-f]*`)
	describes = regexp.MustCompile(`(?m)^Name: +(\S+)\s*$(?:\nNamespace: +(\S+))?`)
)

// AskPasted takes a block of a log, or of what kubectl describe prints, and picks the lines that it knows.
func AskPasted(text, namespace string, checks []*check.Check) (Question, error) {
	q := Question{namespace: namespace}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	var lines []line
	isSeen := map[string]bool{"": true}
	for i, raw := range strings.Split(text, "\n") {
		own := tidy(raw)
		// A log repeats itself, with other times and ids.
		if key := figures.ReplaceAllString(own, "0"); !isSeen[key] {
			isSeen[key], lines = true, append(lines, line{own, i + 1})
		}
	}
	if len(lines) == 0 {
		return q, errors.New("standard input is empty; pipe in a log, or the output of kubectl describe")
	}
	for _, match := range describes.FindAllStringSubmatch(text, mostWords) {
		q.described = append(q.described, path.Join(match[2], match[1]))
	}
	q.match(lines, checks)
	const mostWrapped = 20
	if !q.IsLine() && len(lines) <= mostWrapped { // it may be one message that a terminal or Terraform has wrapped
		whole := Question{namespace: namespace, described: q.described}
		if whole.match([]line{{tidy(text), lines[0].number}}, checks); whole.IsLine() {
			return whole, nil
		}
	}
	return q, nil
}

// match finds the checks that know one of the lines. A vague match counts only where there is no better one.
func (q *Question) match(lines []line, checks []*check.Check) {
	shapes := xslices.Map(lines, func(l line) errorline.Shape { return errorline.Parse(l.text) })
	best := make([]check.Match, len(lines))
	for _, c := range checks {
		e := explanation{Check: c}
		for i, l := range lines {
			if own, match := c.Lines.Matching(l.text, shapes[i]); match > check.NoMatch {
				e.match, e.lines, best[i] = max(e.match, match), append(e.lines, own...), max(best[i], match)
				e.numbers = xslices.AppendNew(e.numbers, l.number)
			}
		}
		q.explaining = append(q.explaining, e)
	}
	least := min(slices.Max(best), check.ByShape)
	q.explaining = xslices.Filter(q.explaining, func(e explanation) bool { return e.match >= max(least, check.Vague) })
	slices.SortStableFunc(q.explaining, func(a, b explanation) int { return cmp.Compare(b.match, a.match) })
	for i, l := range lines {
		if best[i] >= least {
			q.lines = append(q.lines, l)
		}
		if denial := logs.ParseDenial(l.text); denial != nil {
			q.denial = logs.DenialLine(denial, logs.Pasted)
		}
	}
}

// IsLine reports whether the question holds an error line that some check explains.
func (q Question) IsLine() bool { return len(q.explaining) > 0 }

// Checks returns those that explain its lines, the likeliest first.
func (q Question) Checks() []*check.Check {
	return xslices.Map(q.explaining, func(e explanation) *check.Check { return e.Check })
}

// AddTo returns the cluster with the question's denial among its log lines, so that the checks judge that very call.
func (q Question) AddTo(cluster snapshot.Change) snapshot.Change {
	if q.denial == nil {
		return cluster
	}
	for _, s := range []**snapshot.Snapshot{&cluster.Before, &cluster.After} {
		if *s != nil {
			d := (*s).Draft()
			d.Put(logs.Lines, q.denial)
			*s = d.Done()
		}
	}
	return cluster
}

// Policies returns the ARNs whose policies have a say in the question's denial.
func (q Question) Policies(s *snapshot.Snapshot) []string {
	if q.denial == nil {
		return nil
	}
	return access.AskedBy(s, q.denial)
}

// Bearing returns the checks that can have a say in the answer. An error line or a bare name can lead anywhere.
func (q Question) Bearing(checks []*check.Check) []*check.Check {
	n, err := parse(q.text)
	if err != nil || !q.isName || q.mayBeReason() {
		return checks
	}
	return xslices.Filter(checks, func(c *check.Check) bool { return c.Hops.BearsOn(n.kind) })
}
