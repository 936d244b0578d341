package edit

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Kind is one sort of change. Each is declared in a file of its own, with define.
type Kind struct{ *spec }

// A spec is all that checks, trials, journals and undo need to know of a kind.
// The calls that make one in AWS or on a machine are listed in package live.
type spec struct {
	// ID stands in journals, and never changes. Kinds share one only if their targets differ.
	ID string
	// Noun comes before the edit's Field where a sentence names it.
	Noun string
	// Side is filled in by define, from the targets.
	Side Side
	// Targets are the kinds of record that it changes. On a machine there are none, and TargetType names the target.
	Targets    targets
	TargetType subject.Type
	// Rights holds the IAM actions, or the verbs on its targets, that applying and undoing it need.
	Rights []string
	// OnlyNames, if set, limits those verbs to the objects with these names.
	OnlyNames []string
	// Creates is set if it makes a thing of its own, so that undo deletes that.
	Creates bool
	// IsNudge is set if it only makes something act on the edits before it. The value that it replaces is of no account.
	IsNudge bool
	// IsShared is set if it can bear on any subject of the checks that it affects, and not only on those of its finding.
	IsShared bool

	// Command returns what makes the edit by hand. Prepare, unless it is nil, returns one that has to run before it.
	Command, Prepare func(snapshot.Cluster, Edit) shell.Command
	// Batch stands in for Command where one command can set the same value on several targets.
	Batch func(c snapshot.Cluster, e Edit, keys []string) shell.Command
	// Apply changes a draft as the edit, and the controllers that act on it, would. It passes over a target that was not read.
	Apply func(*snapshot.Draft, Edit)
	// Risk completes "disruptive, because", or is "" for an edit that is safe.
	Risk func(*snapshot.Snapshot, Edit) string

	// The rest may be nil.

	// Harm completes "manual, because", where the edit would do more than a disruptive fix may.
	Harm func(*snapshot.Snapshot, Edit) string
	// Forbidden does so where the edit may not even be printed. No check proposes those, but a controller's flags can ask for
	// anything.
	Forbidden func(*snapshot.Snapshot, Edit) string
	// Made names what the edit creates, where that is more than its value.
	Made func(Edit) string
	// Record returns the one that holds the old value, where that is not the target's own.
	Record func(Edit) (kind snapshot.Kind, key string)
	// Same reports whether two values that differ as text mean the same.
	Same func(a, b string) bool
	// Renew returns the value to write in place of New, for a nudge, which has to differ from the last.
	Renew func(e Edit, present Value, now time.Time) Value
	// Payload reads the edit's Payload back from its Field, where undo needs it.
	Payload func(Edit) (any, error)

	// Get and Set are for Kubernetes. Setting the old value back has to leave the object as it was, to the byte.
	Get func(*Object, Edit) Value
	Set func(o *Object, e Edit, to Value) error
	// Create returns the object to make if the target is not there. fetch gets another of its kind by name.
	Create func(e Edit, fetch func(name string) (*Object, error)) (*Object, error)
}

// A Side is where a target lives.
type Side int

// The values of Side.
const (
	InAWS Side = iota + 1
	InKubernetes
	OnThisMachine
)

// kinds is filled while the package is initialised, and only read afterwards.
var kinds []Kind

type targets = []snapshot.Kind

func define(s spec) Kind {
	switch {
	case s.Targets == nil:
		s.Side = OnThisMachine
	case s.Targets[0].Spec().Source == snapshot.FromAWS:
		s.Side = InAWS
	default:
		s.Side = InKubernetes
	}
	hasRights := s.Side == OnThisMachine || s.Rights != nil
	hasField := s.Side != InKubernetes || (s.Get != nil && s.Set != nil)
	if (s.Command == nil && s.Batch == nil) || s.Apply == nil || s.Risk == nil || !hasField || !hasRights {
		panic("the edit " + s.ID + " is not fully declared")
	}
	kinds = append(kinds, Kind{&s})
	return Kind{&s}
}

// Kinds returns all of them.
func Kinds() []Kind { return slices.Clone(kinds) }

// always returns a Risk that does not depend on the edit.
func always(reason string) func(*snapshot.Snapshot, Edit) string {
	return func(*snapshot.Snapshot, Edit) string { return reason }
}

// changesNoRecord is the Apply of a nudge.
func changesNoRecord(*snapshot.Draft, Edit) {}

// trialOrigin is the origin of what a trial adds.
var trialOrigin = fact.Origin{Source: "the fix", Planned: true}

func (k Kind) String() string { return k.ID }

// MarshalText implements encoding.TextMarshaler.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.ID), nil }

// UnmarshalText takes any kind with the ID. Edit.Reopen then picks the one for the target.
func (k *Kind) UnmarshalText(id []byte) error {
	found, ok := xslices.Find(kinds, func(other Kind) bool { return other.ID == string(id) })
	if !ok {
		return fmt.Errorf("no change is of the kind %q", id)
	}
	*k = found
	return nil
}

// Reopen checks an edit that was read from a journal, and fills in what its JSON leaves out.
func (e Edit) Reopen() (_ Edit, err error) {
	if e.Kind.spec == nil {
		return e, fmt.Errorf("the change to %s has no kind", e.Target)
	}
	i := slices.IndexFunc(kinds, func(k Kind) bool {
		return k.ID == e.Kind.ID && (k.targetKind(e.Target) != nil || (k.Side == OnThisMachine && k.TargetType == e.Target.Type))
	})
	switch {
	case i < 0 || e.Target.Name == "":
		return e, fmt.Errorf("%q is no target for a change of the kind %s", e.Target, e.Kind)
	case !e.Old.IsSet && !e.New.IsSet:
		return e, fmt.Errorf("the change to %s has no value", e.Target)
	}
	e.Kind = kinds[i]
	if e.Kind.Payload != nil {
		e.Payload, err = e.Kind.Payload(e)
	}
	return e, err
}

func (k Kind) targetKind(target subject.Ref) snapshot.Kind {
	table, _ := xslices.Find(k.Targets, func(t snapshot.Kind) bool { return t.Spec().Subject == target.Type })
	return table
}
