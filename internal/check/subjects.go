package check

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Subjects is the list that a check works through. It says where it is incomplete.
type Subjects[T any] struct {
	All []T
	// Refs returns how findings name one of them.
	Refs func(T) subject.Refs
	// Rest is the verdict on those that could not be listed.
	Rest Verdict
}

// List returns the subjects, with the gap of each list that may hold more, or nil for one that was read.
func List[T any](all []T, refs func(T) subject.Refs, unlisted ...*fact.Gap) Subjects[T] {
	return Subjects[T]{all, refs, Unlisted(unlisted...)}
}

// Judge returns the verdicts on those in the namespace asked for, and on the rest.
// A fault or a gap that names no subjects is about the one that was being judged.
func (s Subjects[T]) Judge(p *Pass, judge func(*snapshot.Snapshot, T) Verdict) Verdict {
	all := All(s.Rest)
	for _, item := range s.All {
		if p.namespace != "" && !p.Selects(s.Refs(item)...) {
			continue
		}
		verdict := recovering(func() Verdict { return judge(p.Snapshot, item) })
		if len(verdict.faults)+len(verdict.unknowns) > 0 {
			verdict = verdict.About(s.Refs(item)...)
		}
		verdict.judged = min(verdict.judged, 1)
		all.Add(verdict)
	}
	return all
}

// Each returns a Check.Run that judges every subject of a list.
func Each[T any](list func(*Pass) Subjects[T], judge func(*snapshot.Snapshot, T) Verdict) func(*Pass) Verdict {
	return func(p *Pass) Verdict { return list(p).Judge(p, judge) }
}

// Records lists every record of a kind as a subject.
func Records[T snapshot.Record](kind *snapshot.KindOf[T]) func(*Pass) Subjects[T] {
	return func(p *Pass) Subjects[T] {
		refs := func(record T) subject.Refs { return subject.List(kind.Ref(record.Key())) }
		return List(kind.Seen(p.Snapshot), refs, kind.Unlisted(p.Snapshot))
	}
}
