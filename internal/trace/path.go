package trace

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The JSON of these types is a public contract: fields may be added, and never removed or retyped.

// A Path is one subject's hops, each with its mark.
type Path struct {
	Subject subject.Ref `json:"subject"`
	Cluster string      `json:"cluster,omitempty"`
	Steps   []Step      `json:"steps"`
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
	// Checks are those that ran.
	Checks []*check.Check
}

// A walk gathers the findings and unknowns that the paths in one cluster meet.
type walk struct {
	Checked
	met       map[string]bool // by a finding's id
	undecided map[int]bool    // by the index in Result.Unknown
}

func newWalk(c Checked) *walk { return &walk{c, map[string]bool{}, map[int]bool{}} }

func (w *walk) follow(ref subject.Ref) Path {
	path := Path{Subject: ref, Cluster: w.Name.Or("")}
	onPath := map[string]bool{}
	for _, link := range hopsOf(w.Snapshot, ref) {
		step := w.mark(link)
		for _, id := range step.Findings {
			onPath[id] = true
		}
		path.Steps = append(path.Steps, step)
	}
	// No finding on the subject may be lost for want of a hop.
	rest := Step{Name: "other checks", Status: Fine}
	for _, f := range w.Result.Findings {
		if !onPath[f.ID] && concerns(f, ref) {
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

// declares reports whether the check with the name declares one of the hops.
func (w *walk) declares(name string, wanted hop.Set) bool {
	i := slices.IndexFunc(w.Checks, func(c *check.Check) bool { return c.Name == name })
	return i >= 0 && w.Checks[i].Hops&wanted != 0
}

func (w *walk) isIn(s Scope, f check.Finding) bool {
	return (s.IDs == 0 || w.declares(f.Check, s.IDs)) && (s.Subjects == nil || slices.ContainsFunc(s.Subjects, f.HasSubject))
}

func (w *walk) mark(link Hop) Step {
	step := Step{Name: link.Name, Status: Fine, Fault: link.Fault}
	for _, e := range link.Facts {
		if shown := check.Show(e); len(step.Evidence) < mostFacts && !slices.ContainsFunc(step.Evidence, shown.Equal) {
			step.Evidence = append(step.Evidence, shown)
		}
	}
	miss := func(needs, get string) {
		step.Status = Unknown
		step.Missing = xslices.AppendNew(step.Missing, Missing{needs, get})
	}
	if link.Gap != nil {
		miss(link.Gap.Needs, w.Hint(link.Gap))
	}
	for i, unknown := range w.Result.Unknown {
		if w.declares(unknown.Check, link.IDs) && unknown.Concerns(link.Subjects) {
			w.undecided[i] = true
			miss(unknown.Needs, unknown.Get)
		}
	}
	if link.Fault != "" {
		step.Status = Broken
	}
	scopes := scopesOf([]Hop{link})
	for _, f := range w.Result.Findings {
		if slices.ContainsFunc(scopes, func(s Scope) bool { return w.isIn(s, f) }) {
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
	result.Outcomes = xslices.Filter(w.Result.Outcomes, func(o check.Outcome) bool { return involved[o.Check] })
	result.Crashes = w.Result.Crashes
	return result
}
