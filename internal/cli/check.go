package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/engine"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

const defaultTimeout = 5 * time.Minute

type checkOptions struct {
	settings
	engine.Engine
	output       string
	formats      []string
	only, skip   []string
	failOn       check.Severity
	strict, node bool
	allContexts  bool
	newOnly      bool
	verbose      bool
	readsStdin   bool
	// forOneCluster names the command if it refuses a fleet, and is otherwise "".
	forOneCluster string
}

func newCheckCommand(streams Streams) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Check a cluster, live or from saved files",
		Long: `With no PATH, check reads the current kubeconfig context and its AWS account.
With PATHs (files, folders, archives, or - for stdin) it reads only those, and
uses no network unless --live is given. Terraform plans, manifests and kops or
eksctl files among them are laid over the cluster, and each finding is marked as
introduced, existing or resolved. So is an upgrade, with --upgrade-to: the report
then ends with the order of work.

Several contexts, a pattern or --all-contexts check a fleet. Each cluster is read
with the profile, role and region of its own kubeconfig entry.

Exit codes, the first that holds:
  2  wrong usage, nothing to check, or an input that could not be read
  1  a finding at or above --fail-on
  3  not one check could be decided or, with --strict, any could not
  0  otherwise`,
		Example: `  kubeseam check
  kubeseam check saved/
  kubeseam check --live eks_i-0123456789abcdef0.tar.gz
  sudo kubeseam check --node
  kubeseam check --upgrade-to 1.35
  kubeseam check --context '*prod*' --context staging
  terraform show -json tfplan | kubeseam check --live - --new-only
  helm template shop ./chart | kubeseam check --live -n shop -`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := o.takePaths(paths, streams); err != nil {
				return err
			}
			return o.run(cmd.Context(), streams)
		},
	}
	flags := cmd.Flags()
	o.addOutputFlag(flags, checkFormats)
	o.addSelectionFlags(flags)
	flags.BoolVar(&o.newOnly, "new-only", false, "show and count only what is introduced, by a plan or since the baseline")
	flags.BoolVar(&o.verbose, "verbose", false, "list all that could not be decided, and every file that was skipped")
	flags.StringVar(&o.baselinePath, "baseline", "", "mark findings against this earlier JSON `report`")
	o.addVerdictFlags(flags)
	o.addFleetFlags(flags)
	return cmd
}

func (o *checkOptions) addSelectionFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.only, "only", nil, "run only these checks or topics")
	flags.StringSliceVar(&o.skip, "skip", nil, "leave out these checks or topics")
}

func (o *checkOptions) selectChecks() (err error) {
	o.Checks, err = check.Select(checks.All(), o.only, o.skip)
	if err == nil && len(o.Checks) == 0 {
		return errors.New("--only and --skip leave no check to run")
	}
	return err
}

// addVerdictFlags adds what check and why share.
func (o *checkOptions) addVerdictFlags(flags *pflag.FlagSet) {
	flags.TextVar(&o.failOn, "fail-on", check.Error, "exit 1 on a finding of this `severity` or above: error, warning or note")
	flags.BoolVar(&o.strict, "strict", false, "exit 3 if any check could not be decided")
	o.addIgnoreFlag(flags)
	o.addInputFlags(flags)
	o.addUpgradeFlag(flags)
}

// addUpgradeFlag takes any text. The message for a wrong one has the cluster's version, and so comes after the read.
func (o *checkOptions) addUpgradeFlag(flags *pflag.FlagSet) {
	flags.Func(
		"upgrade-to",
		"ask of the cluster as it is upgraded to this Kubernetes `version`, such as 1.35",
		func(version string) error {
			o.Source.UpgradeTo = &version
			return nil
		},
	)
}

func (o *checkOptions) addInputFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.node, "node", false, "read this machine's kubelet and kube-proxy files too")
	addSourceFlags(flags, &o.Source)
}

func (o *checkOptions) takePaths(paths []string, streams Streams) error {
	o.Source.Files, o.readsStdin = files.Find(paths, streams.In), slices.Contains(paths, "-")
	o.Source.Live = o.Source.Live || len(paths) == 0
	if o.Source.Probe && !o.Source.Live {
		return errors.New("--probe uses the network, so with PATHs it needs --live too")
	}
	if o.node {
		o.Source.Node = new(files.ThisMachine())
	}
	return nil
}

func (o *checkOptions) addOutputFlag(flags *pflag.FlagSet, formats []string) {
	o.formats = formats
	flags.StringVarP(&o.output, "output", "o", "text", "report `format`: "+prose.Or(formats))
}

func addSourceFlags(flags *pflag.FlagSet, o *source.Options) {
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "report only on this namespace's objects (default all)")
	flags.BoolVar(&o.Live, "live", false, "read the live cluster as well as the PATHs")
	flags.BoolVar(&o.Probe, "probe", false, "also ask a few kubelets, each API address and each waiting ACME challenge")
	flags.StringVar(&o.ClusterName, "cluster-name", "", "the cluster's name in AWS tags; selects one of several in the input")
	flags.DurationVar(&o.Timeout, "timeout", defaultTimeout, "bound on the whole live read; 0 for none")
	addAccessFlags(flags, o)
}

func addAccessFlags(flags *pflag.FlagSet, o *source.Options) {
	flags.StringVar(&o.Kubernetes.Kubeconfig, "kubeconfig", "", "the kubeconfig file")
	flags.StringArrayVar(&o.Contexts, "context", nil, "the kubeconfig context")
	flags.StringVar(&o.Kubernetes.As, "as", "", "the user to impersonate")
	flags.StringArrayVar(&o.Kubernetes.AsGroups, "as-group", nil, "a group to impersonate; can be repeated")
	flags.StringVar(&o.Kubernetes.RequestTimeout, "request-timeout", "", "bound on each request to Kubernetes, such as 30s")
	flags.StringVar(&o.AWS.Profile, "profile", "", "the AWS profile (default: that of the kubeconfig's exec entry)")
	flags.StringVar(&o.AWS.Region, "region", "", "the AWS region (default: where the nodes are)")
}

// prepare readies the engine from the flags, and refuses what it can before anything is read.
func (o *checkOptions) prepare() error {
	if o.formats != nil && !slices.Contains(o.formats, o.output) {
		return fmt.Errorf("the output format %q is not %s", o.output, prose.Or(o.formats))
	}
	o.Version = version()
	if err := o.selectChecks(); err != nil {
		return err
	}
	if err := o.chooseContexts(); err != nil {
		return err
	}
	return o.load(&o.Engine)
}

// gather runs one of the engine's reads, with its progress shown.
func (o *checkOptions) gather(
	ctx context.Context,
	streams Streams,
	read func(context.Context) (source.Input, error),
) (source.Input, error) {
	if err := o.prepare(); err != nil {
		return source.Input{}, err
	}
	screen := newConsole(streams.Err)
	add, stop := screen.showProgress()
	defer stop()
	o.Source.Progress = add
	if o.Source.AWS.Session == nil {
		o.Source.AWS.Session = newSession(streams, o.readsStdin, screen)
	}
	o.Source.Kubernetes.SignIns = newSignIns(streams, screen)
	return read(ctx)
}

func (o *checkOptions) run(ctx context.Context, streams Streams) error {
	input, err := o.gather(ctx, streams, o.Read)
	if err != nil {
		return err
	}
	result, notices := o.Check(input)
	if o.newOnly {
		result.KeepIntroduced()
	}
	r := o.Report(input, result, notices)
	r.FailOn = o.failOn
	if r.ConcernsNoCluster {
		return writeReport(streams.Out, o.output, r, false)
	}
	r.Strict, r.Verbose = o.strict, o.verbose
	refusal := o.requireChange(input)
	if refusal != nil {
		r.Errors = append(r.Errors, refusal.Error())
	}
	if err := writeReport(streams.Out, o.output, r, input.IsEmpty() && !input.IsFleet()); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	if refusal != nil {
		complainOfReads(streams, input)
		return refusal
	}
	return o.finish(streams, input, result, len(result.Unknown) > 0, check.DecidesNothing(result.Outcomes))
}

func (o *checkOptions) requireChange(input source.Input) error {
	// Given a state for a plan, or nothing at all, the gate would always pass.
	isProposed := func(c snapshot.Change) bool { return c.Before != nil }
	if o.newOnly && o.Baseline == nil && !slices.ContainsFunc(input.Clusters, isProposed) && !input.HasUnusedManifests() {
		return errors.New(
			"--new-only needs a change, --upgrade-to or --baseline, and the input has no plan or manifest; for a plan, use terraform show -json tfplan",
		)
	}
	return nil
}

// complainOfReads says what could not be read, each cause once, and reports whether that fails the run.
func complainOfReads(streams Streams, input source.Input) (failed bool) {
	if input.IsFleet() {
		return complainOfFleet(streams, input)
	}
	said, isEmpty := map[string]bool{}, input.IsEmpty()
	var skipped snapshot.Reads
	for _, read := range input.Reads {
		failed = failed || read.Fatal
		message := read.Source + ": " + read.Detail
		switch {
		case read.Live && !read.Routine && (read.Fatal || read.Status == snapshot.StatusSkipped):
			message = read.Detail
		case read.Fatal:
		default:
			skipped = append(skipped, read)
			continue
		}
		if !said[message] {
			said[message] = true
			streams.complain(message)
		}
	}
	if isEmpty {
		for _, line := range report.WhyNothing(skipped) {
			streams.complain(line)
		}
		streams.complain("nothing to check")
	}
	return failed || isEmpty
}

// finish comes after the report, so that a long one does not scroll the errors away.
func (o *checkOptions) finish(streams Streams, input source.Input, result check.Result, isUndecided, decidesNothing bool) error {
	failed := complainOfReads(streams, input) || len(result.Crashes) > 0
	for _, crash := range result.Crashes {
		streams.complain(crash)
	}
	counts := func(f check.Finding) bool { return f.Severity >= o.failOn && f.Counts() }
	switch {
	case failed:
		return exitCode(exitFailure)
	case slices.ContainsFunc(result.Findings, counts):
		return exitCode(exitFindings)
	case isUndecided && (o.strict || decidesNothing):
		return exitCode(exitUnknown)
	}
	return nil
}
