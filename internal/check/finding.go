package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
)

// The JSON of these types is a public contract: fields may be added, and never removed or retyped.

// A Finding is one cause, with everything that it affects.
type Finding struct {
	// ID comes from the cluster, the check and the cause.
	ID       string     `json:"id"`
	Cluster  string     `json:"cluster,omitempty"`
	Check    string     `json:"check"`
	Severity Severity   `json:"severity"`
	Subjects []string   `json:"subjects"`
	Summary  string     `json:"summary"`
	Evidence []Evidence `json:"evidence"`
	Why      string     `json:"why"`
	Remedy   Remedy     `json:"remedy"`
	// CausedBy is the ID of the finding that this one is a symptom of.
	CausedBy string `json:"causedBy,omitempty"`
	Change   Change `json:"change,omitempty"`
	// Accepted is set if the user has accepted the finding. AcceptedSubjects is set instead if that leaves some of it open.
	Accepted         *Acceptance `json:"accepted,omitempty"`
	AcceptedSubjects []string    `json:"acceptedSubjects,omitempty"`

	symptomOf    []Link
	ifIntroduced Severity
	isOfPlan     bool
}

// Counts reports whether the finding asks for action: it is neither resolved nor accepted.
func (f Finding) Counts() bool { return f.Change != Resolved && f.Accepted == nil }

// An Acceptance is a user's decision to live with a finding.
type Acceptance struct {
	Reason string `json:"reason"`
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires string `json:"expires,omitempty"`
	Source  string `json:"source"`
}

// A Notice is a remark on the user's own settings.
type Notice struct {
	Source  string `json:"source"`
	Message string `json:"message"`
}

// Evidence is one value, and where it came from.
type Evidence struct {
	Fact   string `json:"fact"`
	Value  string `json:"value"`
	Source string `json:"source"`
	// From is Source before it became text.
	From fact.Origin `json:"-"`
}

// Change says how a finding relates to what was proposed. It is empty if nothing was.
type Change string

// The values of Change.
const (
	Introduced Change = "introduced"
	Existing   Change = "existing"
	Resolved   Change = "resolved"
)

// An Unknown is something that kept a check from a verdict.
type Unknown struct {
	Check    string   `json:"check"`
	Cluster  string   `json:"cluster,omitempty"`
	Needs    string   `json:"needs"`
	Get      string   `json:"get"`
	Subjects []string `json:"subjects,omitempty"`

	whole bool // it concerns subjects that are not even known
}

// Concerns reports whether one of the subjects may be among those that were not judged.
func (u Unknown) Concerns(subjects []string) bool {
	return u.whole || slices.ContainsFunc(subjects, func(subject string) bool { _, found := slices.BinarySearch(u.Subjects, subject); return found })
}

// Status is how a check ended.
type Status string

// The values of Status. Of two that hold, the earlier is given.
const (
	Failed        Status = "failed"
	Undecided     Status = "unknown"
	Passed        Status = "passed"
	NotApplicable Status = "not-applicable"
)

// An Outcome is one check's status on one cluster.
type Outcome struct {
	Check   string `json:"check"`
	Cluster string `json:"cluster,omitempty"`
	Status  Status `json:"status"`
	// Read names the kinds that a check with findings was given, so that a later run on less resolves none of them.
	Read []string `json:"read,omitempty"`
}

// Unchecked is a list of subjects that the input did not hold, while it held others.
type Unchecked struct {
	Cluster string `json:"cluster,omitempty"`
	Needs   string `json:"needs"`
	Get     string `json:"get"`
}

func findingID(cluster, check, cause string) string {
	const length = 8
	sum := sha256.Sum256([]byte(strings.Join([]string{cluster, check, cause}, "\x00")))
	return hex.EncodeToString(sum[:length])
}

// MostExamples is how many subjects of one finding are shown as evidence.
const MostExamples = 3

// merge makes one finding of the faults that share a cause. The gravest gives the wording.
func (p *Pass) merge(cause string, faults []Fault) Finding {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(b.Severity, a.Severity) })
	cluster := p.Snapshot.Cluster.Name.Or("")
	f := Finding{
		ID: findingID(cluster, p.check.Name, cause), Cluster: cluster, Check: p.check.Name,
		Severity: faults[0].Severity, Summary: faults[0].Summary, Why: faults[0].Why, isOfPlan: strings.HasPrefix(p.check.Name, planPrefix),
	}
	shown, steps, commands := map[[2]string]bool{}, map[string]int{}, map[string]bool{}
	edits := map[edit.Edit]bool{}
	show := func(evidence []fact.Evidence) {
		for _, e := range evidence {
			if key := [2]string{e.Fact, e.Value}; !shown[key] {
				shown[key], f.Evidence = true, append(f.Evidence, Evidence{e.Fact, e.Value, e.From.String(), e.From})
			}
		}
	}
	for _, fault := range faults[:min(len(faults), MostExamples)] {
		show(fault.Examples)
	}
	for _, fault := range faults {
		f.Subjects, f.symptomOf = append(f.Subjects, fault.Subjects...), append(f.symptomOf, fault.SymptomOf...)
		f.ifIntroduced = max(f.ifIntroduced, fault.IfIntroduced)
		show(fault.Evidence)
		for _, step := range fault.Remedy {
			i, ok := steps[step.Text]
			if !ok {
				i, steps[step.Text], f.Remedy = len(f.Remedy), len(f.Remedy), append(f.Remedy, Step{Text: step.Text})
			}
			f.Remedy[i].ByHand, f.Remedy[i].Caveat = cmp.Or(f.Remedy[i].ByHand, step.ByHand), step.Caveat
			for _, e := range step.Edits {
				if !edits[e] {
					edits[e], f.Remedy[i].Edits = true, append(f.Remedy[i].Edits, e)
				}
			}
			for _, command := range step.Commands {
				if !commands[command] {
					commands[command], f.Remedy[i].Commands = true, append(f.Remedy[i].Commands, command)
				}
			}
		}
	}
	f.Subjects = p.tidy(f.Subjects)
	return f
}

func (p *Pass) tidy(subjects []string) []string {
	slices.Sort(subjects)
	return slices.DeleteFunc(slices.Compact(subjects), func(subject string) bool { return !p.selects(subject) })
}
