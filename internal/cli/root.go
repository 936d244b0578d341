// Package cli is the command line: one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/kubeseam/kubeseam/internal/memory"
	"github.com/kubeseam/kubeseam/internal/report"
)

// The exit codes. Of those that hold, the first in the order 2, 1, 3 is given.
const (
	exitOK       = 0
	exitFindings = 1
	exitFailure  = 2
	exitUnknown  = 3
)

// exitCode ends a command that has said all that it has to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Streams are what a command reads and writes.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

func (s Streams) complain(message string) {
	_, _ = fmt.Fprintln(s.Err, "kubeseam:", report.Plain(message)) // there is nowhere else to say it
}

var errInterrupted = errors.New("interrupted")

// Main runs the process's command line, and returns its exit code.
func Main() int {
	memory.Economise()
	klog.SetLogger(logr.Discard()) // client-go's failures are reported in plain words

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals) // the first gets a report of what was read, and a second ends the process
		cancel(errInterrupted)
	}()
	return runAs(ctx, os.Args[0], os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr})
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	return runAs(ctx, "kubeseam", args, streams)
}

func runAs(ctx context.Context, program string, args []string, streams Streams) int {
	root := &cobra.Command{
		Use:   "kubeseam",
		Short: "Find where Kubernetes and AWS disagree",
		Long: `kubeseam reads a Kubernetes cluster and its AWS account, works out what the
controllers will decide, and names the two facts that disagree, with the remedy.
Only fix --apply, undo --apply, node bootstrap and node join change anything.`,
		Example: `  kubeseam demo     # see a finding, with no cluster
  kubeseam check    # check the current kubeconfig context and its AWS account`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// cobra's own flag takes -v, which is kubectl's verbosity, and its wording needs a template: see package webpage.
	wantsVersion := root.Flags().Bool("version", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		newCheckCommand(streams),
		newWhyCommand(streams),
		newReachCommand(streams),
		newCanCommand(streams),
		newCollectCommand(streams),
		newFixCommand(
			streams,
		),
		newUndoCommand(streams),
		newWatchCommand(streams),
		newExplainCommand(streams),
		newNodeCommand(streams),
		newDemoCommand(streams),
	)
	root.SetArgs(append([]string{}, adoptName(root, program, args)...)) // cobra takes nil to mean the process's own
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.Args = rejectUnknownCommand
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *wantsVersion {
			_, err := fmt.Fprintln(streams.Out, "kubeseam", version())
			return err
		}
		return cmd.Help()
	}
	keepFlagOrder(root)
	addCompletion(root)

	var code exitCode
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.As(err, &code):
		return int(code)
	default:
		streams.complain(err.Error())
		return exitFailure
	}
}

func rejectUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("no command is named %q; did you mean %s?", args[0], near[0])
	}
	return fmt.Errorf("no command is named %q (see %s --help)", args[0], cmd.CommandPath())
}

// keepFlagOrder has the help list flags as they were added, which puts the common ones first.
func keepFlagOrder(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	for _, child := range cmd.Commands() {
		keepFlagOrder(child)
	}
}
