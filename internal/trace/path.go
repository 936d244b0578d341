package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The JSON of these types is a public contract: fields may be added, and never removed or retyped.

// A Path is one subject's hops, each with its mark.
type Path struct {
	Subject string `json:"subject"`
	Cluster string `json:"cluster,omitempty"`
	Steps   []Step `json:"steps"`
}

// A Mark says how a hop stands.
type Mark string

// The values of Mark. Of two that hold, the earlier is given.
const (
	Broken  Mark = "broken"
	Unknown Mark = "unknown"
	Fine    Mark = "fine"
)

// A Step is a hop with what the checks say of it.
type Step struct {
	Name     string           `json:"name"`
	Status   Mark             `json:"status"`
	Evidence []check.Evidence `json:"evidence"`
	// Findings holds ids.
	Findings []string  `json:"findings"`
	Fault    string    `json:"fault,omitempty"`
	Missing  []Missing `json:"missing"`
}

// Missing is something that was not read, and the command or permission that supplies it.
type Missing struct {
	Needs string `json:"needs"`
	Get   string `json:"get"`
}

// Checked is a snapshot, and what every check made of it.
type Checked struct {
	*snapshot.Snapshot
	Result check.Result
}

// A walk gathers the findings and unknowns that the paths in one cluster meet.
type walk struct {
	Checked
	met       map[string]bool // by a finding's id
	undecided map[int]bool    // by the index in Result.Unknown
}

func newWalk(c Checked) *walk { return &walk{c, map[string]bool{}, map[int]bool{}} }

func (w *walk) follow(subject string) Path {
	path := Path{Subject: subject, Cluster: w.Cluster.Name.Or("")}
	onPath := map[string]bool{}
	for _, hop := range hopsOf(w.Snapshot, subject) {
		step := w.mark(hop)
		for _, id := range step.Findings {
			onPath[id] = true
		}
		path.Steps = append(path.Steps, step)
	}
	// No finding on the subject may be lost for want of a hop.
	rest := Step{Name: "other checks", Status: Fine}
	for _, f := range w.Result.Findings {
		if !onPath[f.ID] && concerns(f, subject) {
			w.meet(&rest, f)
		}
	}
	if len(rest.Findings) > 0 {
		path.Steps = append(path.Steps, rest)
	}
	return path
}

func (w *walk) meet(step *Step, f check.Finding) {
	if f.Change == check.Resolved {
		return
	}
	w.met[f.ID], step.Findings = true, append(step.Findings, f.ID)
	if f.Severity > check.Note {
		step.Status = Broken
	}
}

func (s Scope) takes(f check.Finding) bool {
	isNamed := func(subject string) bool { _, found := slices.BinarySearch(f.Subjects, subject); return found }
	return (s.Checks == nil || slices.Contains(s.Checks, f.Check)) && (s.Subjects == nil || slices.ContainsFunc(s.Subjects, isNamed))
}

func (w *walk) mark(hop Hop) Step {
	step := Step{Name: hop.Name, Status: Fine, Fault: hop.Fault}
	for _, e := range hop.Facts {
		if shown := (check.Evidence{Fact: e.Fact, Value: e.Value, Source: e.From.String()}); len(step.Evidence) < mostFacts && !slices.Contains(step.Evidence, shown) {
			step.Evidence = append(step.Evidence, shown)
		}
	}
	miss := func(needs, get string) {
		if step.Status = Unknown; !slices.Contains(step.Missing, Missing{needs, get}) {
			step.Missing = append(step.Missing, Missing{needs, get})
		}
	}
	if hop.Gap != nil {
		miss(hop.Gap.Needs, w.Cluster.Hint(hop.Gap))
	}
	for i, unknown := range w.Result.Unknown {
		if slices.Contains(hop.Checks, unknown.Check) && unknown.Concerns(hop.Subjects) {
			w.undecided[i] = true
			miss(unknown.Needs, unknown.Get)
		}
	}
	if hop.Fault != "" {
		step.Status = Broken
	}
	scopes := scopesOf([]Hop{hop})
	for _, f := range w.Result.Findings {
		if slices.ContainsFunc(scopes, func(s Scope) bool { return s.takes(f) }) {
			w.meet(&step, f)
		}
	}
	return step
}

// result returns what the walk met, with the cause of each symptom.
func (w *walk) result() (result check.Result) {
	for _, f := range w.Result.Findings {
		if w.met[f.ID] && f.CausedBy != "" {
			w.met[f.CausedBy] = true
		}
	}
	involved := map[string]bool{}
	for _, f := range w.Result.Findings {
		if w.met[f.ID] {
			result.Findings, involved[f.Check] = append(result.Findings, f), true
		}
	}
	for i, unknown := range w.Result.Unknown {
		if w.undecided[i] {
			result.Unknown, involved[unknown.Check] = append(result.Unknown, unknown), true
		}
	}
	result.Outcomes = slices.DeleteFunc(slices.Clone(w.Result.Outcomes), func(o check.Outcome) bool { return !involved[o.Check] })
	result.Crashes = w.Result.Crashes
	return result
}
