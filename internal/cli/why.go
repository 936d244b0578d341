package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/webpage"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/trace"
)

func newWhyCommand(streams Streams) *cobra.Command {
	o := checkOptions{forOneCluster: "why"}
	cmd := &cobra.Command{
		Use:   "why SUBJECT [PATH...]",
		Short: "Follow one object or error line, and show where it breaks",
		Long: `why follows one object hop by hop, marks each hop as fine, warning, broken or
unknown, and ends in what breaks it. SUBJECT is one of:

  kind/name      a service, ingress, pod, deployment, daemonset, statefulset, sa,
                 node, instance, nodegroup, nodepool, ec2nodeclass, addon, pvc
                 or certificate, with the namespace between the two if need be
  a host name    or a URL, that an Ingress or a Service serves
  an AWS id      of an instance, interface, volume, subnet or security group,
                 or the name, ARN or DNS name of a load balancer
  an error line  in quotes, or a reason such as ImagePullBackOff; with no cluster
                 at hand it lists the line's causes
  -              a log, or the output of kubectl describe, on standard input

It reads as check does, and has the same exit codes. A broken hop exits 1 too.`,
		Example: `  kubeseam why service/shop/web
  kubeseam why deploy/web -n shop saved/
  kubeseam why shop.example.com
  kubeseam why 'node(s) had volume node affinity conflict'
  kubectl logs -n shop deploy/web --tail 200 | kubeseam why -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("why needs a subject, as in kubeseam why service/NAMESPACE/NAME (see kubeseam why --help)")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.takePaths(args[1:], streams); err != nil {
				return err
			}
			question, err := o.ask(args[0], streams)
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

func (o *checkOptions) ask(subject string, streams Streams) (trace.Question, error) {
	if subject != "-" {
		return trace.Ask(subject, o.Source.Namespace, checks.All())
	}
	if o.readsStdin {
		return trace.Question{}, errors.New("standard input cannot be both the subject and a PATH; save one of them in a file")
	}
	o.readsStdin = true
	decoded := transform.NewReader(streams.In, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, trace.MostPasted+1))
	if err != nil {
		return trace.Question{}, fmt.Errorf("read standard input: %w", err)
	}
	if len(text) > trace.MostPasted {
		return trace.Question{}, fmt.Errorf(
			"the paste is larger than %d MiB; pass its end, as with tail -n 1000",
			trace.MostPasted>>20,
		)
	}
	return trace.AskPasted(string(text), o.Source.Namespace, checks.All())
}

func (o *checkOptions) answer(ctx context.Context, streams Streams, question trace.Question) error {
	input, err := o.gather(ctx, streams, func(ctx context.Context) (source.Input, error) { return o.ReadWhy(ctx, question) })
	if err != nil {
		return err
	}
	if input.IsEmpty() && !question.IsLine() {
		complainOfReads(streams, input)
		return exitCode(exitFailure)
	}
	answer, err := o.Why(input, question)
	if len(answer.Unfound) > 0 && !input.IsEmpty() {
		defer streams.complain("the paste describes " + prose.Some(answer.Unfound, 2) +
			", and that is not in what was read; it may be gone, or of another cluster")
	}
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
	err = o.finish(streams, input, answer.Result, answer.IsUndecided(), answer.DecidesNothing())
	if answer.IsBroken() && !errors.Is(err, exitCode(exitFailure)) {
		return exitCode(exitFindings)
	}
	return err
}
