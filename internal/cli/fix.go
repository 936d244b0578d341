package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
)

const defaultWait = 20 * time.Second

type fixOptions struct {
	checkOptions
	consent
	ids             []string
	allowDisruptive bool
	wait            time.Duration

	selected []*check.Check
}

func newFixCommand(streams Streams) *cobra.Command {
	var o fixOptions
	cmd := &cobra.Command{
		Use:   "fix [PATH...]",
		Short: "Show the changes that mend the findings, and with --apply make them",
		Long: `fix reads what check reads, and gives each finding a fix. It tries each one on its
models of the controllers first, and grades it:

  safe        made by --apply
  disruptive  restarts something, widens access or moves a load balancer;
              made by --apply --allow-disruptive
  manual      left to you, with the steps

Without --apply nothing is changed. --apply asks first, skips what Terraform, Helm
and the like would undo, and keeps a journal for kubeseam undo. It exits 0 or 2.`,
		Example: `  kubeseam fix
  kubeseam fix saved/ -o json
  kubeseam fix --apply
  kubeseam fix --id 5854b0faf99a8042 --apply --allow-disruptive`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := o.takePaths(paths, streams); err != nil {
				return err
			}
			return o.run(cmd.Context(), streams)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	o.addOutputFlag(flags, fixFormats)
	flags.StringSliceVar(&o.only, "only", nil, "fix only the findings of these checks or topics")
	flags.StringSliceVar(&o.skip, "skip", nil, "leave out the findings of these checks or topics")
	flags.StringSliceVar(&o.ids, "id", nil, "fix only the findings with these ids")
	o.addFlags(flags, "make the safe fixes")
	flags.BoolVar(&o.allowDisruptive, "allow-disruptive", false, "with --apply, make the disruptive fixes too")
	flags.DurationVar(&o.wait, "wait", defaultWait, "with --apply, how long to check again until the controllers have acted")
	o.addIgnoreFlag(flags)
	flags.BoolVar(&o.node, "node", false, "read this machine's kubelet and kube-proxy files too")
	addSourceFlags(flags, &o.source)
	return cmd
}

func (o *fixOptions) selects(id, name string) bool {
	return (len(o.ids) == 0 || slices.Contains(o.ids, id)) && slices.ContainsFunc(o.selected, func(c *check.Check) bool { return c.Name == name })
}

func (o *fixOptions) run(ctx context.Context, streams Streams) (err error) {
	if o.selected, err = check.Select(checks.All(), o.only, o.skip); err != nil {
		return err
	}
	if o.apply && !o.source.Live && !o.node {
		return errors.New("--apply changes only what was read live; leave the PATHs out, or add --live")
	}
	if err := o.require(streams); err != nil {
		return err
	}
	// A trial needs every check, whichever findings are to be fixed.
	input, err := o.gather(ctx, streams, checks.All())
	if err != nil {
		return err
	}
	var skipped []*check.Check
	if len(o.skip) > 0 {
		skipped, _ = check.Select(checks.All(), o.skip, nil) // the names were accepted above
	}
	review := o.review(o.source.Namespace)
	plan := fix.Make(input.Clusters, fix.Options{
		Checks: checks.All(), Namespace: o.source.Namespace, Skipped: skipped, Accept: review.Mark,
		Selects: func(f check.Finding) bool { return o.selects(f.ID, f.Check) },
	})
	out := report.NewFixes(plan.Fixes, slices.DeleteFunc(slices.Clone(plan.Unknown), func(u check.Unknown) bool {
		return !slices.ContainsFunc(o.selected, func(c *check.Check) bool { return c.Name == u.Check })
	}))
	for _, notice := range review.Notices() {
		streams.complain(notice.Source + ": " + notice.Message)
	}
	if o.output == "text" && !input.IsEmpty() {
		if err := out.WriteText(streams.Out, styleOf(streams.Out)); err != nil {
			return fmt.Errorf("write the plan: %w", err)
		}
	}
	err = o.act(ctx, streams, input, plan, out)
	if o.output == "json" {
		if err := out.WriteJSON(streams.Out); err != nil {
			return fmt.Errorf("write the plan: %w", err)
		}
	}
	return err
}

func (o *fixOptions) act(ctx context.Context, streams Streams, input source.Input, plan fix.Proposal, out *report.Fixes) error {
	for _, crash := range plan.Crashes {
		streams.complain(crash)
	}
	switch failed := complainOfReads(streams, input) || len(plan.Crashes) > 0; {
	case failed && o.apply:
		return errors.New("nothing was changed, since the fixes were tried on less than the whole cluster")
	case failed:
		return exitCode(exitFailure)
	case o.apply && slices.ContainsFunc(input.Reads, func(r *snapshot.Read) bool { return r.Collection != nil }):
		return errors.New("nothing was changed, since a snapshot tells of the past; leave it out of the PATHs")
	case o.apply:
		return (&application{fixOptions: o, streams: streams, input: input, plan: plan, out: out}).run(ctx)
	}
	if err := o.requireIDs(plan.Fixes, nil); err != nil {
		return err
	}
	if o.output == "text" {
		say(streams.Out, "Nothing was changed.", howToApply(plan.Fixes, input))
	}
	return nil
}

// requireIDs refuses an id that is neither a fix's nor among the others.
func (o *fixOptions) requireIDs(fixes []*fix.Fix, others []string) error {
	for _, id := range o.ids {
		if !slices.Contains(others, id) && !slices.ContainsFunc(fixes, func(f *fix.Fix) bool { return f.Finding == id }) {
			return fmt.Errorf("no finding has the id %q; it may be mended already, and kubeseam fix lists those that there are", id)
		}
	}
	return nil
}

func howToApply(fixes []*fix.Fix, input source.Input) string {
	has := func(grade fix.Grade) bool {
		return slices.ContainsFunc(fixes, func(f *fix.Fix) bool { return f.Grade == grade && f.IsLive && f.Owner == "" && !f.Accepted })
	}
	switch {
	case input.Live == nil:
	case has(fix.Disruptive):
		return " To make the fixes, add --apply --allow-disruptive."
	case has(fix.Safe):
		return " To make the fixes, add --apply."
	}
	return ""
}
