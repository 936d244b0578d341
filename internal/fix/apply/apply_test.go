package apply

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var errLost = errors.New("no answer")

// A fake holds values by field. Its write with the number failAt fails, after it is made if landsFirst is set; it then stays down
// if so told.
type fake struct {
	values                        map[string]edit.Value
	writes                        []string
	gone                          string
	failAt                        int
	landsFirst, staysDown, isDown bool
}

func (w *fake) Read(_ context.Context, e edit.Edit) (edit.Value, error) {
	switch {
	case w.isDown:
		return edit.None, errLost
	case e.Field == w.gone:
		return edit.None, ErrGone
	}
	return w.values[e.Field], nil
}

func (w *fake) Write(_ context.Context, e edit.Edit, to edit.Value) error {
	w.writes = append(w.writes, e.Field)
	fails := len(w.writes) == w.failAt
	if !fails || w.landsFirst {
		w.values[e.Field] = to
	}
	if w.isDown = fails && w.staysDown; fails {
		return errLost
	}
	return nil
}

var (
	before = map[string]edit.Value{"a": edit.None, "b": edit.To("old"), "nudge": edit.To("earlier")}
	after  = map[string]edit.Value{"a": edit.To("1"), "b": edit.None, "nudge": edit.To("7")}
)

func planned() *journal.Fix {
	fix := &journal.Fix{}
	for _, e := range []edit.Edit{
		{Kind: edit.SubnetTag, Target: subject.Parse("subnet/s"), Field: "a", New: after["a"]},
		{Kind: edit.SubnetTag, Target: subject.Parse("subnet/s"), Field: "b", Old: before["b"]},
		{Kind: edit.Resync, Target: subject.Parse("service/shop/web"), Field: "nudge", New: after["nudge"]},
	} {
		fix.Entries = append(fix.Entries, &journal.Entry{Edit: e, State: journal.Planned})
	}
	return fix
}

func newRun(t *testing.T, w *fake) Run {
	w.values = maps.Clone(before)
	place := journal.Place{Server: "https://a", Account: "1", Region: "r"}
	return Run{journal.Folder(t.TempDir()).New(place, time.Now()), w, func(edit.Edit, edit.Value) {}}
}

// reopened is the run as another process would find it.
func reopened(t *testing.T, r Run) Run {
	t.Helper()
	j, err := journal.Open(r.Journal.Path)
	if err != nil {
		t.Fatal(err)
	}
	r.Journal, r.World.(*fake).isDown = j, false
	return r
}

func undo(t *testing.T, r Run) (refused []error) {
	t.Helper()
	r = reopened(t, r)
	entries, refused, err := r.ToRestore(t.Context())
	if err == nil {
		err = r.Restore(t.Context(), entries)
	}
	if err != nil {
		t.Fatal(err)
	}
	return refused
}

func TestALostAnswerAtEachWrite(t *testing.T) {
	for at := 1; at <= len(after); at++ {
		for _, mode := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
			w := &fake{failAt: at, landsFirst: mode[0], staysDown: true}
			r := newRun(t, w)
			if err := r.Apply(t.Context(), []*journal.Fix{planned()}); !errors.Is(err, errLost) {
				t.Fatalf("got %v", err)
			}
			if reruns := mode[1]; reruns {
				r = reopened(t, r)
				fixes, err := r.Resume(t.Context())
				if len(fixes) == 0 {
					fixes = append(fixes, planned())
				}
				if err = errors.Join(err, r.Apply(t.Context(), fixes)); err != nil || !maps.Equal(w.values, after) ||
					r.Journal.IsUnfinished() {
					t.Errorf("write %d, %v: a rerun leaves %v, %v", at, mode, w.values, err)
				}
			}
			if undo(t, r); !maps.Equal(w.values, before) || reopened(t, r).Journal.IsUnfinished() {
				t.Errorf("write %d, %v: undo leaves %v", at, mode, w.values)
			}
		}
	}
}

func TestAWriteThatWentThroughIsNoFailure(t *testing.T) {
	w := &fake{failAt: 1, landsFirst: true}
	if err := newRun(t, w).Apply(t.Context(), []*journal.Fix{planned()}); err != nil || !maps.Equal(w.values, after) {
		t.Errorf("got %v, %v", w.values, err)
	}
}

func TestASharedChangeIsMadeOnceAndEachFixNudges(t *testing.T) {
	w := &fake{}
	r := newRun(t, w)
	if err := r.Apply(t.Context(), []*journal.Fix{planned(), planned()}); err != nil {
		t.Fatal(err)
	}
	if undo(t, r); strings.Join(w.writes, " ") != "a b nudge nudge b a nudge nudge" || !maps.Equal(w.values, before) {
		t.Errorf("wrote %v", w.writes)
	}
}

func TestOthersChangesAreLeftAlone(t *testing.T) {
	w := &fake{}
	r := newRun(t, w)
	w.values["b"] = edit.To("theirs")
	var changed *ChangedError
	if err := r.Apply(t.Context(), []*journal.Fix{planned()}); !errors.As(err, &changed) || len(w.writes) > 0 {
		t.Fatalf("got %v after %v", err, w.writes)
	}

	w.values["a"], w.values["b"] = after["a"], before["b"]
	if err := r.Apply(t.Context(), []*journal.Fix{planned()}); err != nil {
		t.Fatal(err)
	}
	w.values["b"] = edit.To("theirs")
	if refused := undo(t, r); len(refused) != 1 || w.values["a"] != after["a"] || w.values["b"].Text != "theirs" {
		t.Errorf("undo leaves %v, and refuses %v", w.values, refused)
	}
}

func TestNothingIsWrittenWithoutTheJournal(t *testing.T) {
	w := &fake{}
	r := newRun(t, w)
	r.Journal.Path += "/missing/journal.json"
	if err := r.Apply(t.Context(), []*journal.Fix{planned()}); err == nil || len(w.writes) > 0 {
		t.Errorf("got %v after %v", err, w.writes)
	}
}

func TestADeletedTargetStopsOnlyOneRerun(t *testing.T) {
	w := &fake{failAt: len(after), staysDown: true}
	r := newRun(t, w)
	if err := r.Apply(t.Context(), []*journal.Fix{planned()}); !errors.Is(err, errLost) {
		t.Fatalf("got %v", err)
	}
	r, w.gone = reopened(t, r), "nudge"
	fixes, err := r.Resume(t.Context())
	if err = errors.Join(err, r.Apply(t.Context(), fixes)); !errors.Is(err, ErrGone) || reopened(t, r).Journal.IsUnfinished() {
		t.Errorf("got %v, and the journal is %+v", err, r.Journal.Fixes[0].Entries)
	}
}

func TestAWriteThatShowsLateIsStillUndone(t *testing.T) {
	w := &fake{failAt: 1, staysDown: true}
	r := newRun(t, w)
	if err := r.Apply(t.Context(), []*journal.Fix{planned()}); !errors.Is(err, errLost) {
		t.Fatalf("got %v", err)
	}
	r = reopened(t, r)
	_, err := r.Resume(t.Context())
	w.values["a"] = after["a"]
	if err = errors.Join(err, r.Apply(t.Context(), []*journal.Fix{planned()})); err != nil {
		t.Fatal(err)
	}
	if undo(t, r); !maps.Equal(w.values, before) {
		t.Errorf("undo leaves %v", w.values)
	}
}
