package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/watch"
)

const (
	defaultListen   = "127.0.0.1:9808"
	defaultInterval = 5 * time.Minute
	// Shorter intervals would take from the request budgets that the cluster's controllers need.
	shortestInterval = 10 * time.Second
)

type watchOptions struct {
	checkOptions
	listen      string
	serveReport bool
	interval    time.Duration
}

func newWatchCommand(streams Streams) *cobra.Command {
	var o watchOptions
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Keep checking the live cluster, and serve metrics and the report",
		Long: `watch follows Kubernetes, polls AWS, and runs the checks again soon after a change.
It changes nothing, and runs until it is stopped. It serves:

  /metrics       findings, unknowns and each source's last good read
  /healthz       200 while it runs
  /readyz        200 once it has run, unless a source is stale
  /              the report as a page
  /report.json   the report as JSON`,
		Example: `  kubeseam watch
  kubeseam watch --listen :9808 --aws-interval 10m`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("watch reads only the live cluster, and takes no PATH")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), streams) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", defaultListen, "the `address` to serve on")
	flags.BoolVar(&o.serveReport, "serve-report", false,
		"serve the report, which shows the network's layout, beyond loopback too")
	flags.DurationVar(&o.interval, "aws-interval", defaultInterval, "the time between reads of AWS")
	o.addSelectionFlags(flags)
	o.addIgnoreFlag(flags)
	addSourceFlags(flags, &o.Source)
	flags.Lookup("live").Hidden = true
	flags.Lookup("timeout").Usage = "bound on each read of AWS; 0 for none"
	return cmd
}

func (o *watchOptions) run(ctx context.Context, streams Streams) error {
	if o.interval < shortestInterval {
		return fmt.Errorf("--aws-interval has to be at least %s", shortestInterval)
	}
	o.Source.AWS.Session = newSession(streams, false, newConsole(streams.Err))
	o.Source.Live, o.forOneCluster = true, "watch"
	if err := o.prepare(); err != nil {
		return err
	}
	follower, err := source.Follow(o.SourceFor(o.Checks))
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return cannotListen(o.listen, err)
	}
	watcher := &watch.Watcher{
		Source: follower, Engine: &o.Engine, Accept: o.accept, Interval: o.interval,
		Log: func(line string) { say(streams.Err, time.Now().UTC().Format(time.RFC3339), " ", line) },
	}
	audience, what := watch.Nobody, "metrics"
	if o.serveReport {
		audience, what = watch.Everybody, "metrics and the report"
	} else if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		audience, what = watch.ThisMachine, "metrics and the report"
	}
	watcher.Log("serving " + what + " on http://" + listener.Addr().String())

	const slowestClient = time.Minute
	server := &http.Server{
		Handler: watcher.Handler(audience), ErrorLog: log.New(io.Discard, "", 0),
		ReadTimeout: slowestClient, WriteTimeout: slowestClient, ReadHeaderTimeout: slowestClient / 6,
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error { return errors.Join(watcher.Run(ctx), server.Close()) })
	return group.Wait()
}

func cannotListen(address string, err error) error {
	if cause, ok := errors.AsType[*os.SyscallError](err); ok {
		err = cause.Err
	} else if cause, ok := errors.AsType[*net.OpError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot listen on %s (%w), so choose another HOST:PORT with --listen", address, err)
}

// accept reads the ignore file at each run, since a mounted ConfigMap changes in place.
func (o *watchOptions) accept(s *snapshot.Snapshot, result *check.Result) (notices []check.Notice) {
	if file, err := o.readIgnoreFile(); err == nil {
		o.Ignore = file
	} else {
		notices = []check.Notice{{Source: o.ignorePath, Message: "its last good version is used, since " + err.Error()}}
	}
	review := o.Review()
	review.Mark(s, result)
	return append(notices, review.Notices()...)
}
