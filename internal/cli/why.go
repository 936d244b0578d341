package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/webpage"
	"github.com/kubeseam/kubeseam/internal/trace"
)

func newWhyCommand(streams Streams) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "why SUBJECT [PATH...]",
		Short: "Follow one object or error line, and show where it breaks",
		Long: `why follows one object hop by hop, marks each hop as fine, broken or unknown,
and ends in the finding and its remedy. SUBJECT is one of:

  kind/name      a service, ingress, pod, node, instance, nodegroup, pvc or
                 certificate, with the namespace between the two if need be
  an AWS id      of an instance, interface, volume, subnet or security group,
                 or the name, ARN or DNS name of a load balancer
  an error line  in quotes; with no cluster at hand it lists the line's causes

It reads what check reads, and has the same exit codes.`,
		Example: `  kubeseam why service/shop/web
  kubeseam why pod/db-0 -n shop saved/
  kubeseam why i-0123456789abcdef0
  kubeseam why 'node(s) had volume node affinity conflict'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("why needs a subject, as in kubeseam why service/NAMESPACE/NAME (see kubeseam why --help)")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			question, err := trace.Ask(args[0], o.Source.Namespace, checks.All())
			if err == nil {
				err = o.takePaths(args[1:], streams)
			}
			if err != nil {
				return err
			}
			return o.answer(cmd.Context(), streams, question)
		},
	}
	o.addOutputFlag(cmd.Flags(), whyFormats)
	o.addVerdictFlags(cmd.Flags())
	cmd.Flags().Lookup("namespace").Usage = "the namespace of a subject that names none"
	return cmd
}

func (o *checkOptions) answer(ctx context.Context, streams Streams, question trace.Question) error {
	input, err := o.gather(ctx, streams, o.ReadAll)
	if err != nil {
		return err
	}
	if input.IsEmpty() && !question.IsLine() {
		complainOfReads(streams, input)
		return exitCode(exitFailure)
	}
	answer, err := o.Why(input, question)
	if err != nil {
		complainOfReads(streams, input)
		return err
	}
	r := report.NewWhy(answer, input.Reads)
	if input.IsEmpty() {
		r.Collect = question.Collect()
	}
	switch o.output {
	case "json":
		err = r.WriteJSON(streams.Out)
	case "html":
		r.Version = version()
		r.Catalogue = checks.All()
		r.Clusters = input.Clusters
		err = webpage.WriteWhy(streams.Out, r)
	default:
		err = r.WriteText(streams.Out, styleOf(streams.Out))
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return o.finish(streams, input, answer.Result, answer.IsUndecided(), answer.DecidesNothing())
}
