package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/trace"
)

func newReachCommand(streams Streams) *cobra.Command {
	o := checkOptions{forOneCluster: "reach"}
	var protocol string
	cmd := &cobra.Command{
		Use:   "reach FROM TO:PORT [PATH...]",
		Short: "Say whether one thing may open a connection to another, and which rule says no",
		Long: `reach follows a connection and its replies through every gate: NetworkPolicies,
the Service, source NAT, security groups, network ACLs, routes, NAT and internet
gateways, VPC endpoints, peerings and transit gateways. It names the rule that
decided at each, and the address that the far end sees. A refusal comes with the
narrowest change that would allow it. No packet is sent, and no name is looked
up. FROM and TO are each one of:

  kind/name       a pod, deployment, daemonset, statefulset, node, instance,
                  nodegroup, nodepool or loadbalancer
  control-plane
  internet
  an address

TO can also be a Service, its name in cluster DNS, or the DNS name of an AWS API,
a database, a cache, a file system or a load balancer.

With a plan or manifests among the PATHs, it asks of the state after the change.

Exit codes: 0 allowed, 1 refused, 3 unknown, and 2 as for check.`,
		Example: `  kubeseam reach deployment/shop/orders orders.c9ak.us-east-1.rds.amazonaws.com:5432
  kubeseam reach pod/shop/web-0 service/kube-system/kube-dns:53 --protocol udp
  terraform show -json tfplan | kubeseam reach nodegroup/workers internet:443 --live -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("reach needs two ends, as in kubeseam reach deployment/NAMESPACE/NAME HOST:PORT")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			question, err := trace.AskReach(args[0], args[1], protocol, o.Source.Namespace)
			if err != nil {
				return err
			}
			if err := o.takePaths(args[2:], streams); err != nil {
				return err
			}
			read := func(ctx context.Context) (source.Input, error) { return o.ReadReach(ctx, question) }
			return o.rule(cmd.Context(), streams, read, func(input source.Input) (trace.Ruling, error) {
				return o.Reach(input, question)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&protocol, "protocol", "tcp", "tcp or udp")
	o.addOutputFlag(flags, reachFormats)
	addSourceFlags(flags, &o.Source)
	o.addUpgradeFlag(flags)
	flags.Lookup("namespace").Usage = "the namespace of an end that names none"
	flags.Lookup("probe").Hidden = true
	return cmd
}
