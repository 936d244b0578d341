package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/trace"
)

func newCanCommand(streams Streams) *cobra.Command {
	o := checkOptions{forOneCluster: "can"}
	var resource string
	var conditions []string
	cmd := &cobra.Command{
		Use:   "can SUBJECT ACTION [PATH...]",
		Short: "Say whether a workload, node or role may make an AWS call, and why not",
		Long: `can works out which role SUBJECT really uses, and puts the call to every policy
that has a say: the role's own, its boundary, its session's, a VPC endpoint's,
the organization's, and that of a key, a repository or a bucket. It names the
statement that decided. A refusal comes with the narrowest one that would allow
the call. No call is made. SUBJECT is one of:

  kind/name     a pod, deployment, daemonset, statefulset, sa, node, instance,
                nodegroup, nodepool or fargateprofile
  a role's ARN
  caller        whoever reads AWS

With a plan or manifests among the PATHs, it asks of the state after the change.

Exit codes: 0 allowed, 1 refused, 3 unknown, and 2 as for check.`,
		Example: `  kubeseam can deployment/shop/orders s3:GetObject --resource 'arn:aws:s3:::invoices/*'
  kubeseam can nodegroup/workers ec2:CreateTags --condition aws:RequestTag/team=shop
  terraform show -json tfplan | kubeseam can sa/shop/orders sqs:SendMessage --live -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("can needs a subject and an action, as in kubeseam can deployment/NAMESPACE/NAME s3:GetObject")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			call, err := access.ParseCall(args[1], resource, conditions)
			if err != nil {
				return err
			}
			question, err := trace.AskCan(args[0], o.Source.Namespace, call)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(args[2:], func(path string) bool { return strings.HasPrefix(path, "arn:") }); i >= 0 {
				return errors.New("an ARN is no PATH; put --resource before it")
			}
			if err := o.takePaths(args[2:], streams); err != nil {
				return err
			}
			read := func(ctx context.Context) (source.Input, error) { return o.ReadCan(ctx, question) }
			return o.rule(cmd.Context(), streams, read, func(input source.Input) (trace.Ruling, error) {
				return o.Can(input, question)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&resource, "resource", "*", "the `ARN` that the call is on; a * in it means every match")
	flags.StringArrayVar(
		&conditions,
		"condition",
		nil,
		"a condition key of the call, as `KEY=VALUE`, or KEY= if it has none; can be repeated",
	)
	o.addOutputFlag(flags, canFormats)
	addSourceFlags(flags, &o.Source)
	o.addUpgradeFlag(flags)
	flags.Lookup("namespace").Usage = "the namespace of a subject that names none"
	flags.Lookup("probe").Hidden = true
	return cmd
}
