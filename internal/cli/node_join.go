package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/bootstrap/join"
	"github.com/kubeseam/kubeseam/internal/report"
)

func newJoinCommand(streams Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join ADDRESS [flags of kubeadm join]",
		Short: "Run kubeadm join, and keep the address that was typed",
		Long: `kubeadm join uses ADDRESS only for discovery, and then the address that the
cluster advertises. This verifies the cluster at ADDRESS, runs the real kubeadm
through it, and leaves it in the kubelet's kubeconfig. If kube-proxy has another
address, it prints what an admin has to apply.

It takes every flag of kubeadm join, --config and --token too, except
--discovery-token-unsafe-skip-ca-verification. Those below are its own.`,
		Example: `  sudo kubeseam node join 203.0.113.7:6443 --token TOKEN --discovery-token-ca-cert-hash sha256:HASH
  sudo kubeseam node join --config join.yaml --tls-server-name kubernetes`,
		DisableFlagParsing:    true, // most are kubeadm's
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, words []string) error {
			ctx, stop := holdSignals(cmd.Context())
			defer stop()
			err := join.Run(ctx, words, join.Output{Out: streams.Out, Err: streams.Err, Style: styleOf(streams.Out)})
			if errors.Is(err, join.ErrHelp) {
				return cmd.Help()
			}
			if refusal, ok := errors.AsType[*join.Error](err); ok && len(refusal.Remedy) > 0 {
				streams.complain(refusal.Message)
				_, _ = fmt.Fprint(streams.Err, "\n",
					report.Steps(refusal.Remedy, styleOf(streams.Err))) // there is nowhere else to say it
				return exitCode(exitFailure)
			}
			return err
		},
	}
	// These are declared for the help text, and read with kubeadm's.
	cmd.Flags().String("tls-server-name", "", "check the certificate for this `name`, such as kubernetes, in place of ADDRESS")
	cmd.Flags().Duration("discovery-timeout", 5*time.Minute, "how long to keep trying ADDRESS")
	cmd.Flags().Bool("dry-run", false, "do the discovery and print the steps; needs neither kubeadm nor root")
	return cmd
}

// holdSignals keeps any number of signals from ending the process, so that files with secrets can be removed first.
func holdSignals(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	ending, pipe := make(chan os.Signal, 1), make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(ending, s)
		}
	}
	signal.Notify(pipe, syscall.SIGPIPE) // makes a closed output an error of the write
	go func() {
		select {
		case <-ending:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(ending)
		signal.Stop(pipe)
		cancel(nil)
	}
}
