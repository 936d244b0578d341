package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/fix/live"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
)

// An application is one run of fix --apply.
type application struct {
	*fixOptions
	streams Streams
	input   source.Input
	plan    fix.Proposal
	out     *report.Fixes
}

// prose is where a person reads, which beside JSON is standard error.
func (a *application) prose() io.Writer {
	if a.output == "json" {
		return a.streams.Err
	}
	return a.streams.Out
}

// say goes on if the output is closed: a fix must not stop halfway for that.
func say(w io.Writer, parts ...any) { _, _ = fmt.Fprintln(w, report.Plain(fmt.Sprint(parts...))) }

func sayChanges(w io.Writer, heading string, edits []edit.Edit, isUndo bool) {
	_, _ = io.WriteString(w, report.Changes(heading, edits, isUndo, styleOf(w)))
}

func editsOf(entries []*journal.Entry, states ...journal.State) (edits []edit.Edit) {
	for _, entry := range entries {
		if slices.Contains(states, entry.State) {
			edits = append(edits, entry.Edit)
		}
	}
	return edits
}

func (a *application) run(ctx context.Context) error {
	a.out.Applied = &report.Applied{}
	if a.input.Live == nil {
		return errors.New("nothing was changed, since the live cluster is not among those selected")
	}
	folder, err := journal.UserFolder()
	if err != nil {
		return err
	}
	unlock, err := folder.Lock()
	if err != nil {
		return err
	}
	defer unlock()

	world := a.connect(ctx)
	run := apply.Run{Journal: folder.New(world.Place, time.Now()), World: world, Tell: func(e edit.Edit, to edit.Value) {
		say(a.prose(), "  done: ", e, " is ", to)
		a.out.Applied.Made = append(a.out.Applied.Made, e)
	}}
	fixes, isResumed, err := a.resume(ctx, folder, &run)
	if err != nil {
		return err
	}
	var resumed []string
	for _, f := range fixes {
		resumed = append(resumed, f.Finding)
	}
	if err := a.requireIDs(a.plan.Fixes, resumed); err != nil {
		return err
	}
	if fixes = append(fixes, a.choose(resumed)...); len(fixes) == 0 {
		say(a.prose(), "Nothing was changed.")
		if isResumed {
			return run.Journal.Save()
		}
		return nil
	}
	var entries []*journal.Entry
	for _, f := range fixes {
		entries = append(entries, slices.DeleteFunc(slices.Clone(f.Entries), func(e *journal.Entry) bool { return e.State != journal.Planned && e.State != journal.Started })...)
	}
	for _, entry := range entries {
		if err := world.Reaches(entry.Kind.Side()); err != nil {
			return fmt.Errorf("nothing was changed, since %s is out of reach: %w", entry.Target, err)
		}
	}
	if err := a.ask(ctx, a.streams, "make "+prose.Count(len(entries), "change")+" to "+world.Place.String()); err != nil {
		return err
	}
	err = run.Apply(ctx, fixes)
	a.sumUp(run.Journal, entries)
	if err != nil {
		return err
	}
	return a.checkAgain(ctx, fixes)
}

func (a *application) connect(ctx context.Context) *live.World {
	cluster := a.input.Live.Cluster
	opts := live.Options{Machine: a.node}
	if a.source.Live {
		opts.Kubernetes = &a.source.Kubernetes
	}
	if a.input.Region != "" {
		opts.AWS = &awsapi.Options{Profile: cluster.Access.Profile, Region: a.input.Region, RoleHint: a.input.Role, Session: a.source.AWS.Session}
	}
	world := live.Connect(ctx, opts)
	world.Place.Cluster = cluster.Name.Or("")
	return world
}

// resume takes up the last journal if its run stopped short in this same place, so that one undo covers both runs.
func (a *application) resume(ctx context.Context, folder journal.Folder, run *apply.Run) (fixes []*journal.Fix, isResumed bool, _ error) {
	last := a.unfinished(folder, run.Journal.Place)
	if last == nil {
		return nil, false, nil
	}
	last.Place, run.Journal = last.Place.Or(run.Journal.Place), last
	begun, err := run.Resume(ctx)
	for _, f := range begun {
		left := editsOf(f.Entries, journal.Planned, journal.Started)
		heading := "The run of " + last.Began.Format(time.DateTime) + " UTC left its fix of " + f.Check + " half made. "
		if reason := a.holdsBack(f); reason == "" {
			fixes, heading = append(fixes, f), heading+"The rest:"
		} else {
			heading += "The rest stays unmade, since " + reason + ":"
		}
		sayChanges(a.prose(), heading, left, false)
	}
	return fixes, true, err
}

// unfinished returns the last journal if its run can go on here, and otherwise nil.
func (a *application) unfinished(folder journal.Folder, here journal.Place) *journal.Journal {
	last, err := folder.Last()
	if err != nil && !errors.Is(err, journal.ErrNone) {
		a.streams.complain("a new journal is begun, since " + err.Error())
	}
	isOutOfReach := func(e *journal.Entry) bool { return !here.Names(e.Kind.Side()) }
	if err != nil || !last.IsUnfinished() || last.Place.Differs(here) != nil || slices.ContainsFunc(last.Entries(journal.Planned, journal.Started), isOutOfReach) {
		return nil
	}
	return last
}

// holdsBack says why a half-made fix is not completed, or is "". What this run has learnt counts too.
func (a *application) holdsBack(begun *journal.Fix) string {
	isDisruptive := begun.Grade != string(fix.Safe)
	for _, f := range a.plan.Fixes {
		switch {
		case f.Finding != begun.Finding:
		case f.Accepted:
			return "its finding is now accepted"
		case f.Owner != "":
			return f.Owner + " would undo it"
		case f.Grade == fix.Manual && slices.ContainsFunc(f.Changes, func(e edit.Edit) bool { return !e.Kind.IsNudge() }):
			return "it is now graded manual"
		case f.Grade == fix.Disruptive:
			isDisruptive = true
		}
	}
	switch {
	case !a.selects(begun.Finding, begun.Check):
		return "these flags do not select it"
	case isDisruptive && !a.allowDisruptive:
		return "it needs --allow-disruptive"
	}
	return ""
}

// choose returns the fixes that may be made, and says why the others are not.
func (a *application) choose(resumed []string) (chosen []*journal.Fix) {
	seen := slices.Clone(resumed)
	for _, f := range a.plan.Fixes {
		id, skip := cmp.Or(f.MendedBy, f.Finding), func(reason string) { say(a.prose(), "Skipped ", f.Check, " ", f.Finding, ": ", reason, ".") }
		switch {
		case slices.Contains(seen, id) || f.Grade == fix.Manual:
		case f.Accepted:
			skip("its finding is accepted")
		case f.Owner != "":
			skip(f.Owner + " would undo it, so make the edit there")
		case !f.IsLive || f.Cluster != a.input.Live.Cluster.Name.Or(""):
			skip("its target was read from a file, and not live")
		case f.Grade == fix.Disruptive && !a.allowDisruptive:
			skip("it is disruptive, and needs --allow-disruptive")
		default:
			entries := make([]*journal.Entry, len(f.Changes))
			for i, e := range f.Changes {
				entries[i] = &journal.Entry{Edit: e, State: journal.Planned}
			}
			chosen = append(chosen, &journal.Fix{Finding: f.Finding, Check: f.Check, Grade: string(f.Grade), Entries: entries})
		}
		seen = append(seen, id)
	}
	return chosen
}

func (a *application) sumUp(j *journal.Journal, entries []*journal.Entry) {
	done := a.out.Applied
	done.Uncertain = editsOf(entries, journal.Started)
	// A change that an earlier fix has made is dropped too.
	done.NotMade = slices.DeleteFunc(editsOf(entries, journal.Planned, journal.Dropped), func(e edit.Edit) bool {
		return slices.ContainsFunc(done.Made, func(made edit.Edit) bool { return made.String() == e.String() })
	})
	sayChanges(a.prose(), "Perhaps done, since no answer came:", done.Uncertain, false)
	sayChanges(a.prose(), "Not done:", done.NotMade, false)
	// A change is sent only once the journal has it.
	if !j.IsSaved() {
		say(a.prose(), "Nothing was changed.")
		return
	}
	if done.Journal = j.Path; j.IsUnfinished() {
		say(a.prose(), "The same command goes on from here.")
	}
	say(a.prose(), "To take it back: kubeseam undo --apply ", shell.Quote(j.Path))
}
