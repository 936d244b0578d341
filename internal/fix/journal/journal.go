// Package journal records the changes of fix --apply, each before it is made, so that a rerun can go on and undo can go back.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/safefile"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	format = "kubeseam fix journal"
	// Version is the one that is written. Every earlier one is still read, and has a fixture.
	Version = 1
	// mostBytes is far beyond any run.
	mostBytes = 64 << 20
)

// A Journal is one run of fix --apply, with the reruns that completed it.
type Journal struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Began   time.Time `json:"began"`
	Place   Place     `json:"place"`
	// Undone is set once undo has begun. No rerun goes on from there.
	Undone bool   `json:"undone"`
	Fixes  []*Fix `json:"fixes"`

	// Path is the file.
	Path string `json:"-"`

	isSaved bool
}

// A Fix is the changes for one finding, in order.
type Fix struct {
	Finding string   `json:"finding"`
	Check   string   `json:"check"`
	Grade   string   `json:"grade"`
	Entries []*Entry `json:"changes"`
}

// An Entry is one change, and how far it got.
type Entry struct {
	edit.Edit
	State State `json:"state"`
	// WasSent is set if a rerun found it started, and not made. EC2 may yet come to show it.
	WasSent bool `json:"-"`
}

// A State is how far a change got.
type State string

// The values of State.
const (
	Planned State = "planned"
	// Started is written ahead of the change, so only the target can tell whether it was made.
	Started State = "started"
	Done    State = "done"
	// Dropped is for a change that was not made, and will not be.
	Dropped  State = "dropped"
	Restored State = "restored"
)

// Has reports whether any change is in one of the states.
func (f *Fix) Has(states ...State) bool {
	return slices.ContainsFunc(f.Entries, func(e *Entry) bool { return slices.Contains(states, e.State) })
}

// Pending returns the changes that are yet to be made, or may be.
func (f *Fix) Pending() []*Entry {
	return xslices.Without(f.Entries, func(e *Entry) bool { return e.State != Planned && e.State != Started })
}

// Edits returns those of the entries that are in one of the states.
func Edits(entries []*Entry, states ...State) (edits []edit.Edit) {
	for _, entry := range entries {
		if slices.Contains(states, entry.State) {
			edits = append(edits, entry.Edit)
		}
	}
	return edits
}

// Entries returns the changes that are in one of the states, in order.
func (j *Journal) Entries(states ...State) (entries []*Entry) {
	for _, fix := range j.Fixes {
		for _, entry := range fix.Entries {
			if slices.Contains(states, entry.State) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// IsUnfinished reports whether the run stopped short, and can go on.
func (j *Journal) IsUnfinished() bool { return !j.Undone && len(j.Entries(Planned, Started)) > 0 }

// Save replaces the file, and returns once that is on disk.
func (j *Journal) Save() error {
	data, err := json.MarshalIndent(j, "", "  ")
	if err == nil {
		err = safefile.Write(j.Path, append(data, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("the journal cannot be written: %w", err)
	}
	j.isSaved = true
	return nil
}

// IsSaved reports whether the file exists.
func (j *Journal) IsSaved() bool { return j.isSaved }

// HasChanges reports whether any change may still be in place.
func (j *Journal) HasChanges() bool { return len(j.Entries(Started, Done)) > 0 }

// Open reads a journal, and refuses one that it cannot follow to the letter.
func Open(path string) (*Journal, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, mostBytes))
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	var head struct {
		Format  string
		Version int
	}
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(data, &head); {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("%s:%d: the journal is damaged: %w", path,
			1+bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n")), err)
	case head.Format != format:
		return nil, fmt.Errorf("%s is not a journal of kubeseam fix", path)
	case head.Version > Version:
		return nil, fmt.Errorf(
			"%s is from a newer release: its format is version %d, and this one reads up to %d; upgrade kubeseam",
			path,
			head.Version,
			Version,
		)
	}
	j, decoder := &Journal{Path: path, isSaved: true}, json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(j); err == nil {
		err = j.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: the journal is damaged: %w", path, err)
	}
	return j, nil
}

func (j *Journal) validate() error {
	if j.Version < 1 || len(j.Fixes) == 0 {
		return errors.New("it has no version, or no fix")
	}
	for _, fix := range j.Fixes {
		if fix == nil || slices.Contains(fix.Entries, nil) {
			return errors.New("a fix or a change is null")
		}
		for _, entry := range fix.Entries {
			reopened, err := entry.Reopen()
			if err != nil {
				return err
			}
			entry.Edit = reopened
			if !slices.Contains([]State{Planned, Started, Done, Dropped, Restored}, entry.State) {
				return fmt.Errorf("the %s has the state %q", entry.Edit, entry.State)
			}
			if !j.Place.Names(entry.Kind.Side) {
				return fmt.Errorf("it does not say where %s is", entry.Target)
			}
		}
	}
	return nil
}
