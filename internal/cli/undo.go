package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/fix/live"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
)

type undoOptions struct {
	consent
	access source.Options
}

func newUndoCommand(streams Streams) *cobra.Command {
	var o undoOptions
	cmd := &cobra.Command{
		Use:   "undo [JOURNAL]",
		Short: "Show what takes a run of fix back, and with --apply do it",
		Long: `undo takes back the last run of fix --apply that has not been taken back, or the
one whose journal is named. Without --apply it only shows what it would restore
and delete. It refuses another cluster or account. It leaves alone what someone
has changed or taken into use since, and then exits 2.`,
		Example: `  kubeseam undo
  kubeseam undo --apply`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error { return o.run(cmd.Context(), streams, names) },
	}
	flags := cmd.Flags()
	o.addFlags(flags, "restore the old values")
	flags.StringVar(&o.access.ClusterName, "cluster-name", "", "refuse the journal of another cluster")
	addAccessFlags(flags, &o.access)
	flags.Lookup("profile").Usage, flags.Lookup("region").Usage = "the AWS profile (default: the journal's)", "refuse the journal of another AWS region"
	return cmd
}

func (o *undoOptions) run(ctx context.Context, streams Streams, names []string) error {
	o.access.Live = true
	if err := cmp.Or(o.access.ChooseContexts(), o.access.RequireOneCluster("undo")); err != nil {
		return err
	}
	if err := o.require(streams); err != nil {
		return err
	}
	folder, err := journal.UserFolder()
	if err != nil {
		return err
	}
	if o.apply {
		unlock, err := folder.Lock()
		if err != nil {
			return err
		}
		defer unlock()
	}
	o.access.AWS.Session = newSession(streams, false, newConsole(streams.Err))
	if len(names) > 0 {
		j, err := folder.Named(names[0])
		if err != nil {
			return err
		}
		u, err := o.prepare(ctx, streams, j)
		if err != nil {
			return err
		}
		return o.restore(ctx, streams, u)
	}
	return o.walkBack(ctx, streams, folder)
}

// An undoing is one journal, with what can be taken back of it now.
type undoing struct {
	apply.Run
	entries []*journal.Entry
	refused []error
}

// walkBack undoes the newest run that undo has not dealt with yet, and names the one before it.
func (o *undoOptions) walkBack(ctx context.Context, streams Streams, folder journal.Folder) error {
	paths, err := folder.Paths()
	if err != nil {
		return err
	}
	var blocked *undoing
	for i, path := range paths {
		j, err := journal.Open(path)
		if err != nil {
			return err
		} else if !j.HasChanges() {
			continue
		}
		u, err := o.prepare(ctx, streams, j)
		if err != nil {
			return err
		}
		// What an earlier undo has left alone must not hide the runs before it for ever.
		if j.Undone && len(u.entries) == 0 {
			blocked = cmp.Or(blocked, u)
			continue
		}
		defer nameEarlierRun(streams, paths[i+1:])
		return o.restore(ctx, streams, u)
	}
	if blocked != nil {
		return o.restore(ctx, streams, blocked)
	}
	say(streams.Out, "Nothing is left to restore.")
	return nil
}

func nameEarlierRun(streams Streams, paths []string) {
	for _, path := range paths {
		if j, err := journal.Open(path); err == nil && j.HasChanges() && !j.Undone {
			say(streams.Out, "The run of ", j.Began.Format(time.DateTime), " UTC is also in place. The next undo takes it back: ",
				path)
			return
		}
	}
}

func (o *undoOptions) prepare(ctx context.Context, streams Streams, j *journal.Journal) (*undoing, error) {
	world, err := o.connect(ctx, j)
	if err != nil {
		return nil, err
	}
	tell := func(e edit.Edit, to edit.Value) {
		if to == e.Old && e.Kind.Creates {
			say(streams.Out, "  done: deleted ", e.Made())
		} else {
			say(streams.Out, "  done: ", e, " is ", to)
		}
	}
	u := &undoing{Run: apply.Run{Journal: j, World: world, Tell: tell}}
	u.entries, u.refused, err = u.ToRestore(ctx)
	return u, err
}

func (o *undoOptions) connect(ctx context.Context, j *journal.Journal) (*live.World, error) {
	made := j.Entries(journal.Started, journal.Done)
	opts := live.Options{
		Machine: slices.ContainsFunc(made, func(e *journal.Entry) bool { return e.Kind.Side == edit.OnThisMachine }),
	}
	o.access.Kubernetes.UserAgent = "kubeseam/" + version()
	if j.Place.Names(edit.InKubernetes) && len(made) > 0 {
		opts.Kubernetes = &o.access.Kubernetes
	}
	if j.Place.Names(edit.InAWS) && len(made) > 0 {
		opts.AWS = new(o.access.AWS)
		opts.AWS.ProfileHint, opts.AWS.Region = j.Place.Profile, cmp.Or(o.access.AWS.Region, j.Place.Region)
		// The fix may have reached the account through the kubeconfig's role.
		if client, err := kubeapi.Connect(o.access.Kubernetes); err == nil &&
			awsapi.AccountOfRole(client.Hints.Role) == j.Place.Account {
			opts.AWS.RoleHint = client.Hints.Role
		}
	}
	world := live.Connect(ctx, opts)
	world.Place.Cluster = o.access.ClusterName
	if err := j.Place.Differs(world.Place); err != nil {
		return nil, err
	}
	for _, entry := range made {
		if err := world.Reaches(entry.Kind.Side); err != nil {
			return nil, fmt.Errorf("%s is out of reach: %w", entry.Target, err)
		}
	}
	return world, nil
}

func (o *undoOptions) restore(ctx context.Context, streams Streams, u *undoing) error {
	j := u.Journal
	say(streams.Out, "The run of ", j.Began.Format(time.DateTime), " UTC, on ", j.Place, ".")
	say(streams.Out, "Its journal is ", j.Path)
	edits := journal.Edits(u.entries, journal.Started, journal.Done)
	sayChanges(streams.Out, "To restore:", edits, true)
	for _, refusal := range u.refused {
		streams.complain("left alone, since " + refusal.Error())
	}
	switch {
	case len(edits) == 0:
		say(streams.Out, "Nothing is left to restore.")
	case !o.apply:
		say(streams.Out, "Nothing was changed. To restore these, add --apply.")
	default:
		if err := o.ask(ctx, streams, describeUndo(edits)+" in "+j.Place.String()); err != nil {
			return err
		}
	}
	if o.apply {
		if err := u.Restore(ctx, u.entries); err != nil {
			sayChanges(streams.Out, "Not restored:", journal.Edits(u.entries, journal.Started, journal.Done), true)
			return fmt.Errorf("%w; the same command goes on from here", err)
		}
	}
	if len(u.refused) > 0 {
		return exitCode(exitFailure)
	}
	return nil
}

func describeUndo(edits []edit.Edit) string {
	var deleted, parts []string
	for _, e := range edits {
		if e.Kind.Creates {
			deleted = append(deleted, e.Made())
		}
	}
	if restored := len(edits) - len(deleted); restored > 0 {
		parts = append(parts, "restore "+prose.Count(restored, "value"))
	}
	if len(deleted) > 0 {
		parts = append(parts, "delete "+prose.List(deleted))
	}
	return prose.List(parts)
}
