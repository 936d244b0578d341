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
	"github.com/kubeseam/kubeseam/internal/engine"
	"github.com/kubeseam/kubeseam/internal/fix"
	"github.com/kubeseam/kubeseam/internal/source"
)

const defaultWait = 20 * time.Second

type fixOptions struct {
	checkOptions
	consent
	engine.FixOptions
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
	o.addOutputFlag(flags, fixFormats)
	flags.StringSliceVar(&o.only, "only", nil, "fix only the findings of these checks or topics")
	flags.StringSliceVar(&o.skip, "skip", nil, "leave out the findings of these checks or topics")
	flags.StringSliceVar(&o.IDs, "id", nil, "fix only the findings with these ids")
	o.addFlags(flags, "make the safe fixes")
	flags.BoolVar(&o.AllowDisruptive, "allow-disruptive", false, "with --apply, make the disruptive fixes too")
	flags.DurationVar(&o.Wait, "wait", defaultWait, "with --apply, how long to check again until the controllers have acted")
	o.addIgnoreFlag(flags)
	o.addInputFlags(flags)
	o.addFleetFlags(flags)
	return cmd
}

func (o *fixOptions) run(ctx context.Context, streams Streams) error {
	if o.apply && !o.Source.Live && !o.node {
		return errors.New("--apply changes only what was read live; leave the PATHs out, or add --live")
	}
	if o.apply {
		o.forOneCluster = "fix --apply"
		if err := o.chooseContexts(); err != nil {
			return err
		}
	}
	if err := o.require(streams); err != nil {
		return err
	}
	input, err := o.gather(ctx, streams, o.ReadAll)
	if err != nil {
		return err
	}
	if len(o.skip) > 0 {
		o.Skipped, _ = check.Select(checks.All(), o.skip, nil) // the names were accepted above
	}
	plan := o.Plan(input, o.FixOptions)
	for _, notice := range plan.Notices {
		streams.complain(notice.String())
	}
	if o.output == "text" && !input.IsEmpty() {
		if err := plan.Report.WriteText(streams.Out, styleOf(streams.Out)); err != nil {
			return fmt.Errorf("write the plan: %w", err)
		}
	}
	err = o.act(ctx, streams, input, plan)
	if o.output == "json" {
		if err := plan.Report.WriteJSON(streams.Out); err != nil {
			return fmt.Errorf("write the plan: %w", err)
		}
	}
	return err
}

func (o *fixOptions) act(ctx context.Context, streams Streams, input source.Input, plan *engine.Plan) error {
	for _, crash := range plan.Crashes {
		streams.complain(crash)
	}
	switch failed := complainOfReads(streams, input) || len(plan.Crashes) > 0; {
	case o.apply:
		return plan.Apply(ctx, o.operator(streams))
	case failed:
		return exitCode(exitFailure)
	}
	if err := plan.RequireIDs(); err != nil {
		return err
	}
	if o.output == "text" {
		say(streams.Out, "Nothing was changed.", howToApply(plan.Fixes, input))
	}
	return nil
}

func howToApply(fixes []*fix.Fix, input source.Input) string {
	has := func(grade fix.Grade) bool {
		return slices.ContainsFunc(fixes, func(f *fix.Fix) bool {
			return f.Grade == grade && f.IsLive && f.Owner == "" && !f.Accepted
		})
	}
	switch {
	case input.IsFleet() && (has(fix.Safe) || has(fix.Disruptive)):
		return " To make a cluster's fixes, name it alone with --context, and add --apply."
	case input.Live == nil:
	case has(fix.Disruptive):
		return " To make the fixes, add --apply --allow-disruptive."
	case has(fix.Safe):
		return " To make the fixes, add --apply."
	}
	return ""
}
