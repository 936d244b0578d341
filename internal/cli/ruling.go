package cli

import (
	"context"
	"fmt"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/webpage"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/trace"
)

// rule answers a question of yes or no, and gives the exit code of its answer.
func (o *checkOptions) rule(
	ctx context.Context,
	streams Streams,
	read func(context.Context) (source.Input, error),
	answer func(source.Input) (trace.Ruling, error),
) error {
	input, err := o.gather(ctx, streams, read)
	if err != nil {
		return err
	}
	if input.IsEmpty() {
		complainOfReads(streams, input)
		return exitCode(exitFailure)
	}
	ruling, err := answer(input)
	if err != nil {
		complainOfReads(streams, input)
		return err
	}
	r := report.NewRuling(ruling, input.Reads)
	switch o.output {
	case "json":
		err = r.WriteJSON(streams.Out)
	case "html":
		err = webpage.WriteReach(streams.Out, r)
	default:
		err = r.WriteText(streams.Out, styleOf(streams.Out))
	}
	switch {
	case err != nil:
		return fmt.Errorf("write the report: %w", err)
	case complainOfReads(streams, input):
		return exitCode(exitFailure)
	case ruling.Answer == trace.Refused:
		return exitCode(exitFindings)
	case ruling.Answer == trace.Undecided:
		return exitCode(exitUnknown)
	}
	return nil
}
