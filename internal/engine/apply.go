package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An Operator is whoever watches a run of Apply, and allows it.
type Operator interface {
	// Say tells of progress, in one line.
	Say(parts ...any)
	// ShowChanges lists edits under a heading, and does nothing if there are none.
	ShowChanges(heading string, edits []edit.Edit)
	// Warn tells of what went wrong, and does not stop the run.
	Warn(message string)
	// Confirm says what is about to happen, and returns an error unless that may be done.
	Confirm(ctx context.Context, what string) error
}

// An application is one run of Apply.
type application struct {
	*Plan
	Operator
}

// Apply makes the fixes that may be made, after those that an earlier run left half made, and then checks again.
// It keeps a journal, and is the only way in which the engine changes anything.
func (p *Plan) Apply(ctx context.Context, operator Operator) error {
	switch {
	case len(p.Crashes) > 0 || p.input.IsEmpty() || slices.ContainsFunc(p.input.Reads, isFatal):
		return errors.New("nothing was changed, since the fixes were tried on less than the whole cluster")
	case slices.ContainsFunc(p.input.Reads, func(r *snapshot.Read) bool { return r.Collection != nil }):
		return errors.New("nothing was changed, since a snapshot tells of the past; leave it out of the PATHs")
	}
	return (&application{p, operator}).run(ctx)
}

func isFatal(r *snapshot.Read) bool { return r.Fatal }

func (a *application) run(ctx context.Context) error {
	a.Report.Applied = &report.Applied{}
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
		a.Say("  done: ", e, " is ", to)
		a.Report.Applied.Made = append(a.Report.Applied.Made, e)
	}}
	fixes, isResumed, err := a.resume(ctx, folder, &run)
	if err != nil {
		return err
	}
	resumed := xslices.Map(fixes, func(f *journal.Fix) string { return f.Finding })
	if err := a.RequireIDs(resumed...); err != nil {
		return err
	}
	fixes = append(fixes, a.choose(resumed)...)
	if len(fixes) == 0 {
		a.Say("Nothing was changed.")
		if isResumed {
			return run.Journal.Save()
		}
		return nil
	}
	entries := xslices.FlatMap(fixes, (*journal.Fix).Pending)
	for _, entry := range entries {
		if err := world.Reaches(entry.Kind.Side); err != nil {
			return fmt.Errorf("nothing was changed, since %s is out of reach: %w", entry.Target, err)
		}
	}
	if err := a.Confirm(ctx, "make "+prose.Count(len(entries), "change")+" to "+world.Place.String()); err != nil {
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
	access := a.engine.SourceFor(nil)
	opts := live.Options{Machine: access.Node != nil}
	if access.Live {
		opts.Kubernetes = &access.Kubernetes
	}
	if a.input.Region != "" {
		opts.AWS = &awsapi.Options{
			Profile:  cluster.Access.Profile,
			Region:   a.input.Region,
			RoleHint: a.input.Role,
			Session:  access.AWS.Session,
		}
	}
	world := live.Connect(ctx, opts)
	world.Place.Cluster = cluster.Name.Or("")
	return world
}

// resume takes up the last journal if its run stopped short in this same place, so that one undo covers both runs.
func (a *application) resume(
	ctx context.Context,
	folder journal.Folder,
	run *apply.Run,
) (fixes []*journal.Fix, isResumed bool, _ error) {
	last := a.unfinished(folder, run.Journal.Place)
	if last == nil {
		return nil, false, nil
	}
	last.Place, run.Journal = last.Place.Or(run.Journal.Place), last
	begun, err := run.Resume(ctx)
	for _, f := range begun {
		left := journal.Edits(f.Entries, journal.Planned, journal.Started)
		heading := "The run of " + last.Began.Format(time.DateTime) + " UTC left its fix of " + f.Check + " half made. "
		if reason := a.holdsBack(f); reason == "" {
			fixes, heading = append(fixes, f), heading+"The rest:"
		} else {
			heading += "The rest stays unmade, since " + reason + ":"
		}
		a.ShowChanges(heading, left)
	}
	return fixes, true, err
}

// unfinished returns the last journal if its run can go on here, and otherwise nil.
func (a *application) unfinished(folder journal.Folder, here journal.Place) *journal.Journal {
	last, err := folder.Last()
	if err != nil && !errors.Is(err, journal.ErrNone) {
		a.Warn("a new journal is begun, since " + err.Error())
	}
	isOutOfReach := func(e *journal.Entry) bool { return !here.Names(e.Kind.Side) }
	if err != nil || !last.IsUnfinished() || last.Place.Differs(here) != nil ||
		slices.ContainsFunc(last.Entries(journal.Planned, journal.Started), isOutOfReach) {
		return nil
	}
	return last
}

// holdsBack says why a half-made fix is not completed, or is "". What this run has learnt counts too.
func (a *application) holdsBack(begun *journal.Fix) string {
	isDisruptive := begun.Grade != string(fix.Safe)
	for _, f := range a.Fixes {
		switch {
		case f.Finding != begun.Finding:
		case f.Accepted:
			return "its finding is now accepted"
		case f.Owner != "":
			return f.Owner + " would undo it"
		case f.Grade == fix.Manual && slices.ContainsFunc(f.Changes, func(e edit.Edit) bool { return !e.Kind.IsNudge }):
			return "it is now graded manual"
		case f.Grade == fix.Disruptive:
			isDisruptive = true
		}
	}
	switch {
	case !a.selects(begun.Finding, begun.Check):
		return "these flags do not select it"
	case isDisruptive && !a.options.AllowDisruptive:
		return "it needs --allow-disruptive"
	}
	return ""
}

// choose returns the fixes that may be made, and says why the others are not.
func (a *application) choose(resumed []string) (chosen []*journal.Fix) {
	seen := slices.Clone(resumed)
	for _, f := range a.Fixes {
		id := cmp.Or(f.MendedBy, f.Finding)
		skip := func(reason string) { a.Say("Skipped ", f.Check, " ", f.Finding, ": ", reason, ".") }
		switch {
		case slices.Contains(seen, id) || f.Grade == fix.Manual:
		case f.Accepted:
			skip("its finding is accepted")
		case f.Owner != "":
			skip(f.Owner + " would undo it, so make the edit there")
		case !f.IsLive || f.Cluster != a.input.Live.Name.Or(""):
			skip("its target was read from a file, and not live")
		case f.Grade == fix.Disruptive && !a.options.AllowDisruptive:
			skip("it is disruptive, and needs --allow-disruptive")
		default:
			entries := xslices.Map(f.Changes, func(e edit.Edit) *journal.Entry {
				return &journal.Entry{Edit: e, State: journal.Planned}
			})
			chosen = append(chosen, &journal.Fix{Finding: f.Finding, Check: f.Check, Grade: string(f.Grade), Entries: entries})
		}
		seen = append(seen, id)
	}
	return chosen
}

func (a *application) sumUp(j *journal.Journal, entries []*journal.Entry) {
	done := a.Report.Applied
	done.Uncertain = journal.Edits(entries, journal.Started)
	// A change that an earlier fix has made is dropped too.
	done.NotMade = slices.DeleteFunc(journal.Edits(entries, journal.Planned, journal.Dropped), func(e edit.Edit) bool {
		return slices.ContainsFunc(done.Made, func(made edit.Edit) bool { return made.String() == e.String() })
	})
	a.ShowChanges("Perhaps done, since no answer came:", done.Uncertain)
	a.ShowChanges("Not done:", done.NotMade)
	// A change is sent only once the journal has it.
	if !j.IsSaved() {
		a.Say("Nothing was changed.")
		return
	}
	done.Journal = j.Path
	if j.IsUnfinished() {
		a.Say("The same command goes on from here.")
	}
	a.Say("To take it back: kubeseam undo --apply ", shell.Quote(j.Path))
}
