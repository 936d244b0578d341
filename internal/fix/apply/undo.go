package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ToRestore returns the changes that undo would take back, in its order, and those that it refuses. It saves nothing.
// The nudges come last, so that the controllers and pods then see the old values.
func (r Run) ToRestore(ctx context.Context) (entries []*journal.Entry, refused []error, err error) {
	var nudges []*journal.Entry
	for _, entry := range slices.Backward(r.Journal.Entries(journal.Started, journal.Done)) {
		if entry.Kind.IsNudge {
			nudges = append(nudges, entry)
			continue
		}
		var changed *ChangedError
		switch isMade, err := r.isMade(ctx, entry); {
		case errors.As(err, &changed):
			refused = append(refused, err)
		case err != nil:
			return nil, nil, err
		case isMade:
			entries = append(entries, entry)
		default:
			entry.State = journal.Restored
		}
	}
	entries, spared, err := r.spare(ctx, entries)
	return append(entries, nudges...), append(refused, spared...), err
}

// A Guard is a World in which taking a change back can do harm, although its value is still as it was set.
type Guard interface {
	// Objection says why the edit is to stay, or is "". Along holds the edits that are being taken back too.
	Objection(ctx context.Context, e edit.Edit, along []edit.Edit) (string, error)
}

// spare leaves out the entries that the world objects to. Where a fix has made an object which stays, all of that fix stays.
func (r Run) spare(ctx context.Context, entries []*journal.Entry) (rest []*journal.Entry, refused []error, _ error) {
	rest = slices.Clone(entries)
	// The objects come first, since what stays of their fixes decides about the others.
	for _, isObject := range []bool{true, false} {
		for _, entry := range entries {
			if (entry.Kind == edit.ClassCopy) != isObject || !slices.Contains(rest, entry) {
				continue
			}
			objection, err := r.objection(ctx, entry, rest)
			if err != nil {
				return nil, nil, err
			} else if objection == "" {
				continue
			}
			stays := []*journal.Entry{entry}
			if isObject {
				stays = r.fixOf(entry).Entries
			}
			refused = append(refused, errors.New(objection))
			rest = slices.DeleteFunc(rest, func(other *journal.Entry) bool { return slices.Contains(stays, other) })
		}
	}
	return rest, refused, nil
}

func (r Run) objection(ctx context.Context, entry *journal.Entry, along []*journal.Entry) (string, error) {
	guard, ok := r.World.(Guard)
	if !ok {
		return "", nil
	}
	edits := xslices.Map(along, func(other *journal.Entry) edit.Edit { return other.Edit })
	return guard.Objection(ctx, entry.Edit, edits)
}

func (r Run) fixOf(entry *journal.Entry) *journal.Fix {
	return r.Journal.Fixes[slices.IndexFunc(r.Journal.Fixes, func(f *journal.Fix) bool { return slices.Contains(f.Entries, entry) })]
}

func (r Run) isMade(ctx context.Context, entry *journal.Entry) (bool, error) {
	switch now, err := r.World.Read(ctx, entry.Edit); {
	case errors.Is(err, ErrGone):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read the %s: %w", entry.Edit, err)
	case entry.Kind.IsNudge || entry.Same(now, entry.New):
		return true, nil
	case entry.Same(now, entry.Old):
		return false, nil
	default:
		return false, &ChangedError{entry.Edit, entry.New, now}
	}
}

// ErrGone is what a World says of a target that has been deleted. There is nothing of it to restore.
var ErrGone = errors.New("it no longer exists")

// Restore takes back what ToRestore returned, and stops at the first failure.
func (r Run) Restore(ctx context.Context, entries []*journal.Entry) error {
	r.Journal.Undone = true
	for _, fix := range r.Journal.Fixes {
		drop(fix)
	}
	if err := r.Journal.Save(); err != nil {
		return err
	}
	for _, entry := range entries {
		isMade, err := r.isMade(ctx, entry)
		// A claim may have come while the question was open.
		if isMade && entry.Kind == edit.ClassCopy {
			var objection string
			if objection, err = r.objection(ctx, entry, entries); objection != "" {
				err = errors.New(objection)
			}
		}
		if isMade && err == nil {
			err = r.write(ctx, entry, entry.Old)
		}
		if err != nil {
			return err
		}
		entry.State = journal.Restored
		if err := r.Journal.Save(); err != nil {
			return err
		}
	}
	return nil
}
