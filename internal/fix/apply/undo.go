package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fix/journal"
)

// ToRestore returns the changes that undo would take back, in its order, and those that it refuses. It saves nothing.
// The nudges come last, so that the controllers and pods then see the old values.
func (r Run) ToRestore(ctx context.Context) (entries []*journal.Entry, refused []error, err error) {
	var nudges []*journal.Entry
	for _, entry := range slices.Backward(r.Journal.Entries(journal.Started, journal.Done)) {
		if entry.Kind.IsNudge() {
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
	return append(entries, nudges...), refused, nil
}

func (r Run) isMade(ctx context.Context, entry *journal.Entry) (bool, error) {
	switch now, err := r.World.Read(ctx, entry.Edit); {
	case errors.Is(err, ErrGone):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read the %s: %w", entry.Edit, err)
	case entry.Kind.IsNudge() || entry.Same(now, entry.New):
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
		if isMade {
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
