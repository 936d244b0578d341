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
	"github.com/kubeseam/kubeseam/internal/source/aws"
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
		Long: `undo takes back the last run of fix --apply, or the one whose journal is named.
Without --apply it only shows what it would restore. It refuses another cluster
or account, and leaves a value alone that someone has changed since; it then
exits 2.`,
		Example: `  kubeseam undo
  kubeseam undo --apply`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error { return o.run(cmd.Context(), streams, names) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	o.addFlags(flags, "restore the old values")
	flags.StringVar(&o.access.ClusterName, "cluster-name", "", "refuse the journal of another cluster")
	addAccessFlags(flags, &o.access)
	flags.Lookup("profile").Usage, flags.Lookup("region").Usage = "the AWS profile (default: the journal's)", "refuse the journal of another AWS region"
	return cmd
}

func (o *undoOptions) run(ctx context.Context, streams Streams, names []string) error {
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
	var j *journal.Journal
	if len(names) > 0 {
		j, err = folder.Named(names[0])
	} else {
		j, err = folder.Last()
	}
	if err != nil {
		return err
	}
	world, err := o.connect(ctx, j)
	if err != nil {
		return err
	}
	return o.restore(ctx, streams, apply.Run{Journal: j, World: world, Tell: func(e edit.Edit, to edit.Value) { say(streams.Out, "  done: ", e, " is ", to) }})
}

func (o *undoOptions) connect(ctx context.Context, j *journal.Journal) (*live.World, error) {
	made := j.Entries(journal.Started, journal.Done)
	opts := live.Options{Machine: slices.ContainsFunc(made, func(e *journal.Entry) bool { return e.Kind.Side() == edit.OnThisMachine })}
	if o.access.Kubernetes.UserAgent = "kubeseam/" + version(); j.Place.Names(edit.InKubernetes) && len(made) > 0 {
		opts.Kubernetes = &o.access.Kubernetes
	}
	if j.Place.Names(edit.InAWS) && len(made) > 0 {
		opts.AWS = &aws.Options{Profile: o.access.AWS.Profile, ProfileHint: j.Place.Profile, Region: cmp.Or(o.access.AWS.Region, j.Place.Region)}
	}
	world := live.Connect(ctx, opts)
	world.Place.Cluster = o.access.ClusterName
	if err := j.Place.Differs(world.Place); err != nil {
		return nil, err
	}
	for _, entry := range made {
		if err := world.Reaches(entry.Kind.Side()); err != nil {
			return nil, fmt.Errorf("%s is out of reach: %w", entry.Target, err)
		}
	}
	return world, nil
}

func (o *undoOptions) restore(ctx context.Context, streams Streams, run apply.Run) error {
	j := run.Journal
	say(streams.Out, "The run of ", j.Began.Format(time.DateTime), " UTC, on ", j.Place, ".")
	say(streams.Out, "Its journal is ", j.Path)
	entries, refused, err := run.ToRestore(ctx)
	if err != nil {
		return err
	}
	sayChanges(streams.Out, "To restore:", editsOf(entries, journal.Started, journal.Done), true)
	for _, refusal := range refused {
		streams.complain("left alone, since " + refusal.Error())
	}
	switch {
	case len(entries) == 0:
		say(streams.Out, "Nothing is left to restore.")
	case !o.apply:
		say(streams.Out, "Nothing was changed. To restore these, add --apply.")
	default:
		if err := o.ask(ctx, streams, "restore "+prose.Count(len(entries), "value")+" in "+j.Place.String()); err != nil {
			return err
		}
	}
	if o.apply {
		if err := run.Restore(ctx, entries); err != nil {
			sayChanges(streams.Out, "Not restored:", editsOf(entries, journal.Started, journal.Done), true)
			return fmt.Errorf("%w; the same command goes on from here", err)
		}
	}
	if len(refused) > 0 {
		return exitCode(exitFailure)
	}
	return nil
}
