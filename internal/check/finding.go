package check

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// The JSON of these types is a public contract: fields may be added, and never removed or retyped.

// A Finding is one cause, with everything that it affects.
type Finding struct {
	// ID comes from the cluster, the check and the cause.
	ID      string `json:"id"`
	Cluster string `json:"cluster,omitempty"`
	// Context is "" outside a fleet. Clusters of one name give their findings the same ids, and differ only in this.
	Context  string       `json:"context,omitempty"`
	Check    string       `json:"check"`
	Severity Severity     `json:"severity"`
	Subjects subject.Refs `json:"subjects"`
	Summary  string       `json:"summary"`
	Evidence []Evidence   `json:"evidence"`
	Why      string       `json:"why"`
	Remedy   Remedy       `json:"remedy"`
	// CausedBy is the ID of the finding that this one is a symptom of.
	CausedBy string `json:"causedBy,omitempty"`
	Change   Change `json:"change,omitempty"`
	// Stage is nil unless an upgrade that was asked about introduces it.
	Stage *Stage `json:"stage,omitempty"`
	// Accepted is set if the user has accepted the finding. AcceptedSubjects is set instead if that leaves some of it open.
	Accepted         *Acceptance  `json:"accepted,omitempty"`
	AcceptedSubjects subject.Refs `json:"acceptedSubjects,omitempty"`

	// Zones are the availability zones at fault.
	Zones []string `json:"-"`
	// Hops are the links of why's paths that it breaks.
	Hops hop.Set `json:"-"`
	// FollowsStep is as in Fault.
	FollowsStep bool `json:"-"`
	// Explains holds the subjects whose present failures it accounts for.
	Explains subject.Refs `json:"-"`

	symptomOf    []Link
	suspects     []hop.Scope
	despite      fact.EvidenceList
	ifIntroduced Severity
	isOfPlan     bool
	isMixed      bool
}

// IsMixed reports whether the finding would be less grave for some of its subjects alone.
func (f Finding) IsMixed() bool { return f.isMixed }

// Counts reports whether the finding asks for action: it is neither resolved nor accepted.
func (f Finding) Counts() bool { return f.Change != Resolved && f.Accepted == nil }

// HasSubject reports whether the finding is on the subject.
func (f Finding) HasSubject(ref subject.Ref) bool { return subject.Contains(f.Subjects, ref) }

// IsIn reports whether a scope selects the finding.
func (f Finding) IsIn(scope hop.Scope) bool {
	return (scope.IDs == 0 || f.Hops&scope.IDs != 0) &&
		(scope.Subjects == nil || slices.ContainsFunc(scope.Subjects, f.HasSubject))
}

// HasSubjectBeyond reports whether the finding has a subject that an earlier one lacks.
func (f Finding) HasSubjectBeyond(earlier Finding) bool {
	return slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return !earlier.HasSubject(ref) })
}

// Shows reports whether the finding's evidence speaks of the resource with the key.
func (f Finding) Shows(key string) bool {
	hasKey := func(ref subject.Ref) bool { return ref.Key() == key }
	return slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return slices.ContainsFunc(e.Refs, hasKey) })
}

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

func (n Notice) String() string { return n.Source + ": " + n.Message }

// Evidence is one value, and where it came from.
type Evidence struct {
	Fact   string `json:"fact"`
	Value  string `json:"value"`
	Source string `json:"source"`
	// From is Source before it became text.
	From fact.Origin `json:"-"`
	// Refs holds the resources that it speaks of.
	Refs subject.Refs `json:"-"`
	// IsQuote is set if the value is in another program's words.
	IsQuote bool `json:"-"`
}

// Show returns a model's evidence as reports hold it.
func Show(e fact.Evidence) Evidence {
	return Evidence{e.Fact, e.Value, e.From.String(), e.From, e.Refs, e.IsQuote}
}

// Equal reports whether two pieces of evidence read the same.
func (e Evidence) Equal(other Evidence) bool {
	return e.Fact == other.Fact && e.Value == other.Value && e.Source == other.Source
}

// Change says how a finding relates to what was proposed. It is empty if nothing was.
type Change string

// The values of Change.
const (
	Introduced Change = "introduced"
	Existing   Change = "existing"
	Resolved   Change = "resolved"
)

// Missing is something that kept a check from a verdict.
type Missing struct {
	Check    string       `json:"check"`
	Cluster  string       `json:"cluster,omitempty"`
	Context  string       `json:"context,omitempty"`
	Needs    string       `json:"needs"`
	Get      string       `json:"get"`
	Subjects subject.Refs `json:"subjects,omitempty"`

	whole  bool // it concerns subjects that are not even known
	isList bool

	hasList, isMixed bool
}

// IsWhole reports whether it concerns the check as such, whatever its subjects.
func (m Missing) IsWhole() bool { return m.whole }

// HasList reports whether a list of further subjects is among what is missing.
func (m Missing) HasList() bool { return m.hasList }

// IsMixed reports whether Get may read otherwise for some of its subjects alone.
func (m Missing) IsMixed() bool { return m.isMixed }

// IsList reports whether all that is missing is a list of further subjects. Those that were read have their verdicts.
func (m Missing) IsList() bool { return m.isList }

// Concerns reports whether one of the subjects may be among those that were not judged.
func (m Missing) Concerns(subjects subject.Refs) bool {
	return m.whole || slices.ContainsFunc(subjects, func(ref subject.Ref) bool { return subject.Contains(m.Subjects, ref) })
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
	Context string `json:"context,omitempty"`
	Status  Status `json:"status"`
	// Judged is the number of subjects that got a whole verdict. An unknown check may have many.
	Judged int `json:"judged"`
	// Read names the kinds that a check with findings was given, so that a later run on less resolves none of them.
	Read []string `json:"read,omitempty"`
}

// Unchecked is a list of subjects that the input did not hold, while it held others. The checks that want it are unknown.
type Unchecked struct {
	Cluster string `json:"cluster,omitempty"`
	Context string `json:"context,omitempty"`
	Needs   string `json:"needs"`
	Get     string `json:"get"`
}

// DecidesNothing reports whether some check is unknown, and none has passed or failed.
func DecidesNothing(outcomes []Outcome) bool {
	has := func(status Status) bool {
		return slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Status == status })
	}
	return has(Undecided) && !has(Passed) && !has(Failed)
}
