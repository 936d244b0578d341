// Package apply makes a journal's changes, and takes them back. Each is a comparison and then a write,
// and the journal is on disk before either, so a run may be killed at any point.
package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A World holds the targets.
type World interface {
	// Read returns the present value of an edit's field.
	Read(ctx context.Context, e edit.Edit) (edit.Value, error)
	// Write sets it to the edit's New, or back to its Old.
	Write(ctx context.Context, e edit.Edit, to edit.Value) error
}

// A ChangedError means that someone else has changed a value.
type ChangedError struct {
	Edit        edit.Edit
	Want, Found edit.Value
}

func (e *ChangedError) Error() string {
	return fmt.Sprintf("the %s has changed: it is %s, and not %s", e.Edit, e.Found, e.Want)
}

// A Run works on one journal.
type Run struct {
	Journal *journal.Journal
	World   World
	// Tell hears of each change that is made.
	Tell func(e edit.Edit, to edit.Value)
}

// Resume asks the targets how far an unfinished run got, and returns the fixes that it left half made.
// Those that it had not begun are dropped, to be planned again from what is true now. It saves nothing.
func (r Run) Resume(ctx context.Context) (begun []*journal.Fix, err error) {
	for _, entry := range r.Journal.Entries(journal.Started) {
		if entry.Kind.IsNudge {
			continue // it is made again
		}
		now, err := r.World.Read(ctx, entry.Edit)
		if err != nil && !errors.Is(err, ErrGone) {
			return nil, fmt.Errorf("read the %s: %w", entry.Edit, err)
		}
		entry.State, entry.WasSent = journal.Planned, true
		if err == nil && entry.Same(now, entry.New) {
			entry.State = journal.Done
		}
	}
	for _, fix := range r.Journal.Fixes {
		switch {
		case !fix.Has(journal.Done, journal.Started):
			drop(fix)
		case fix.Has(journal.Planned, journal.Started):
			begun = append(begun, fix)
		}
	}
	return begun, nil
}

func drop(fix *journal.Fix) {
	for _, entry := range fix.Entries {
		if entry.State == journal.Planned {
			entry.State = journal.Dropped
		}
	}
}

// Apply makes what is left of the fixes, and stops at the first failure. If a
// target has changed already it makes no change at all, and a new journal is not saved.
func (r Run) Apply(ctx context.Context, fixes []*journal.Fix) error {
	for _, fix := range fixes {
		for _, entry := range fix.Pending() {
			if _, err := r.compare(ctx, entry); err != nil {
				return r.refuse(fix, err)
			}
		}
	}
	for _, fix := range fixes {
		r.Journal.Fixes = xslices.AppendNew(r.Journal.Fixes, fix)
	}
	for _, fix := range fixes {
		for _, entry := range fix.Pending() {
			if err := r.make(ctx, entry); err != nil {
				return r.refuse(fix, err)
			}
		}
	}
	return nil
}

// refuse gives up the rest of a fix whose target has changed or is gone, which would otherwise stop every rerun.
func (r Run) refuse(fix *journal.Fix, err error) error {
	var changed *ChangedError
	if (!errors.As(err, &changed) && !errors.Is(err, ErrGone)) || !slices.Contains(r.Journal.Fixes, fix) {
		return err
	}
	for _, entry := range fix.Pending() {
		entry.State = journal.Dropped
	}
	return errors.Join(err, r.Journal.Save())
}

// compare returns the target's value, which is the old one or the new.
func (r Run) compare(ctx context.Context, entry *journal.Entry) (edit.Value, error) {
	now, err := r.World.Read(ctx, entry.Edit)
	switch {
	case err != nil:
		return now, fmt.Errorf("read the %s: %w", entry.Edit, err)
	case !entry.Kind.IsNudge && !entry.Same(now, entry.Old) && !entry.Same(now, entry.New):
		return now, &ChangedError{entry.Edit, entry.Old, now}
	}
	return now, nil
}

func (r Run) make(ctx context.Context, entry *journal.Entry) error {
	now, err := r.compare(ctx, entry)
	if err != nil {
		return err
	}
	if entry.State == journal.Planned {
		// An earlier fix has the same change, or someone else has made it. Either way it is not this one's to undo.
		if entry.Same(now, entry.New) && !entry.Kind.IsNudge {
			entry.State = journal.Dropped
			if r.wasSent(entry.Edit) {
				entry.State = journal.Done
			}
			return r.Journal.Save()
		}
		entry.Old, entry.State = now, journal.Started
		// Each nudge has to differ from the last, which may be that of the fix before.
		if entry.Kind.Renew != nil {
			entry.New = entry.Kind.Renew(entry.Edit, now, time.Now())
		}
		if err := r.Journal.Save(); err != nil {
			entry.State = journal.Planned
			return err
		}
	}
	if err := r.write(ctx, entry, entry.New); err != nil {
		var refused interface{ IsRefusal() bool }
		if errors.As(err, &refused) && refused.IsRefusal() {
			entry.State = journal.Planned
			return errors.Join(err, r.Journal.Save())
		}
		return err
	}
	entry.State = journal.Done
	return r.Journal.Save()
}

func (r Run) wasSent(e edit.Edit) bool {
	return slices.ContainsFunc(r.Journal.Entries(journal.Planned, journal.Dropped), func(entry *journal.Entry) bool {
		return entry.WasSent && entry.Edit == e
	})
}

// IsRefusal is true: nothing was written.
func (*ChangedError) IsRefusal() bool { return true }

// write looks again after a failure, since the retry of a write that went through is refused as a duplicate.
func (r Run) write(ctx context.Context, entry *journal.Entry, to edit.Value) error {
	if err := r.World.Write(ctx, entry.Edit, to); err != nil {
		if now, readErr := r.World.Read(ctx, entry.Edit); readErr != nil || entry.Kind == edit.RestartKubelet ||
			!entry.Same(now, to) {
			return fmt.Errorf("set the %s: %w", entry.Edit, err)
		}
	}
	r.Tell(entry.Edit, to)
	return nil
}
