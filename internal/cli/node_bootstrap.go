package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/bootstrap/onnode"
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/node"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
)

type bootstrapOptions struct {
	eksNodeOptions
	root   string
	dryRun bool
}

func newBootstrapCommand(streams Streams) *cobra.Command {
	var o bootstrapOptions
	cmd := &cobra.Command{
		Use:   "bootstrap --cluster-name NAME",
		Short: "Make this instance an EKS node, with the right name and DNS address",
		Long: `bootstrap runs as root on an EKS image of Amazon Linux 2 or 2023, Ubuntu or
Windows. It asks EC2 for the node's name and EKS for the service range, gives
them to the image's own bootstrapper, corrects what that one cannot be told, and
runs the node checks on what was written.

A second run changes nothing. A node that has joined under another name, or
another cluster, is refused. The node's role needs the IAM permissions
eks:DescribeCluster and ec2:DescribeInstances.`,
		Example: `  sudo kubeseam node bootstrap --cluster-name prod --dry-run
  sudo kubeseam node bootstrap --cluster-name prod --label team=shop`,
		Args: takesOnlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, streams) },
	}
	flags := cmd.Flags()
	o.addFlags(flags, defaultTimeout, "the instance's")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the values, their origins and the steps, and change nothing")
	flags.StringVar(&o.root, "root", "", "work on the image in this `folder`, and run its programs there with chroot")
	return cmd
}

func (o *bootstrapOptions) run(cmd *cobra.Command, streams Streams) error {
	kubelet, err := o.validate(cmd.Flags())
	if err != nil {
		return err
	} else if cmd.Flags().Changed("root") && o.root == "" { // a variable that is not set must not mean this machine
		return errors.New("--root is empty")
	}
	ctx, cancel, asker := o.ask(cmd.Context(), streams)
	defer cancel()
	n, err := onnode.Prepare(ctx, asker, onnode.Options{Cluster: o.cluster, Kubelet: kubelet, Root: o.root})
	if err != nil {
		return err
	}

	// A report that cannot be written is no reason to leave a node half set up.
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	for _, value := range n.Values {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", value.Fact, report.Plain(value.Value), report.Plain(value.From.String()))
	}
	_ = table.Flush()
	say := func(line string) { _, _ = fmt.Fprintln(streams.Out, report.Plain(line)) }
	say("")
	if err := n.Apply(cmd.Context(), onnode.Run{Dry: o.dryRun, Say: say, Output: streams.Err}); err != nil || o.dryRun {
		return err
	}
	say("")
	return o.check(n, streams)
}

func (o *bootstrapOptions) check(n *onnode.Node, streams Streams) error {
	var skipped []string
	if o.cluster.DNS.IsValid() {
		skipped = []string{node.ClusterDNSMismatch.Name} // without the cluster's Services it would insist on the tenth address
	}
	selected, err := check.Select(node.Checks, nil, skipped)
	if err != nil {
		return err
	}
	cluster, reads := n.Snapshot()
	result := check.Run(selected, cluster, "")
	switch {
	case len(result.Crashes) > 0:
		return errors.New(result.Crashes[0])
	case len(result.Findings) == 0:
		return summarise(streams.Out, result)
	}
	if err := report.New(result, reads).WriteText(streams.Out, styleOf(streams.Out)); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	if slices.ContainsFunc(result.Findings, func(f check.Finding) bool { return f.Severity >= check.Error }) {
		return errors.New("the node has its values, but the checks found an error")
	}
	return nil
}

// summarise stands in for the report, which would ask for each list that a booting node cannot read.
func summarise(w io.Writer, result check.Result) error {
	byStatus := map[check.Status][]string{}
	for _, outcome := range result.Outcomes {
		// The cluster's other nodes are not this command's subject.
		lacksMoreThanLists := func(m check.Missing) bool { return m.Check == outcome.Check && !m.IsList() }
		if outcome.Status == check.Undecided && !slices.ContainsFunc(result.Unknown, lacksMoreThanLists) {
			outcome.Status = check.Passed
		}
		byStatus[outcome.Status] = append(byStatus[outcome.Status], outcome.Check)
	}
	text := "No findings in the node's files. Checks that passed: " + cmp.Or(prose.List(byStatus[check.Passed]), "none") + ".\n"
	if left := len(byStatus[check.Undecided]); left > 0 {
		text += prose.Count(left,
			"check") + " could not be decided from here. With access to the cluster, run: kubeseam check --only node\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
