package cli

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeseam/kubeseam/internal/bootstrap"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
)

// eksNodeOptions are what node user-data and node bootstrap share.
type eksNodeOptions struct {
	cluster        bootstrap.Request
	labels, taints []string
	maxPods        int32
	timeout        time.Duration
	aws            awsapi.Options
}

func (o *eksNodeOptions) addFlags(flags *pflag.FlagSet, timeout time.Duration, defaultRegion string) {
	flags.StringVar(&o.cluster.Name, "cluster-name", "", "the EKS cluster's `name` (required)")
	flags.StringSliceVar(&o.labels, "label", nil, "a label of the Node, as `KEY=VALUE`; can be repeated")
	flags.StringSliceVar(&o.taints, "taint", nil, "a taint of the Node, as `KEY[=VALUE]:EFFECT`; can be repeated")
	flags.Int32Var(&o.maxPods, "max-pods", 0, "the kubelet's limit, a `number` of pods (default: the image's own)")
	flags.Func("service-cidr", "the service `range`, if EKS reports none", func(text string) (err error) {
		if o.cluster.ServiceRange, err = netip.ParsePrefix(text); err != nil {
			return errors.New("it is not a range such as 10.100.0.0/16")
		}
		return nil
	})
	flags.Func("dns-cluster-ip", "the DNS `address`, if it is not the tenth of the service range", func(text string) (err error) {
		if o.cluster.DNS, err = netip.ParseAddr(text); err != nil {
			return errors.New("it is not an IP address")
		}
		return nil
	})
	flags.DurationVar(&o.timeout, "timeout", timeout, "how long to keep asking AWS for a value")
	flags.StringVar(&o.aws.Profile, "profile", "", "the AWS profile")
	flags.StringVar(&o.aws.Region, "region", "", "the AWS region (default: "+defaultRegion+")")
}

func (o *eksNodeOptions) validate(flags *pflag.FlagSet) (bootstrap.Kubelet, error) {
	switch err := o.cluster.Validate(); {
	case err != nil:
		return bootstrap.Kubelet{}, err
	case flags.Changed("max-pods") && o.maxPods < 1:
		return bootstrap.Kubelet{}, errors.New("--max-pods has to be 1 or more")
	case o.timeout <= 0:
		return bootstrap.Kubelet{}, errors.New("--timeout has to be more than 0")
	}
	return bootstrap.ParseKubelet(o.labels, o.taints, o.maxPods)
}

// ask returns what asks AWS, and the context that bounds its waiting.
func (o *eksNodeOptions) ask(ctx context.Context, streams Streams) (context.Context, context.CancelFunc, *awsapi.Asker) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("the --timeout of %s ran out", o.timeout))
	o.aws.Session = newSession(streams, false, newConsole(streams.Err))
	return ctx, cancel, &awsapi.Asker{Options: o.aws, Waiting: func(reason string) { streams.complain("waiting to " + reason) }}
}

func takesOnlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, and %q is none; the cluster is named with --cluster-name", cmd.CommandPath(),
			args[0])
	}
	return nil
}

const systemNames = "al2023, al2, ubuntu, bottlerocket or windows"

type userDataOptions struct {
	eksNodeOptions
	system, output string
	base64         bool
}

func newUserDataCommand(streams Streams) *cobra.Command {
	var o userDataOptions
	cmd := &cobra.Command{
		Use:   "user-data --cluster-name NAME --os SYSTEM",
		Short: "Print user data for an EKS node, with nothing left to guess",
		Long: `user-data asks EKS, and prints user data in the format of the node's system, with
the endpoint, CA, service range and DNS address spelt out. On Windows it asks
EC2 for the node's name at boot, and gives that to the kubelet and kube-proxy.
It needs the IAM permission eks:DescribeCluster, and changes nothing.`,
		Example: `  kubeseam node user-data --cluster-name prod --os al2023
  kubeseam node user-data --cluster-name prod --os windows --label team=shop --taint os=windows:NoSchedule
  kubeseam node user-data --cluster-name prod --os bottlerocket --base64 -o json`,
		Args: takesOnlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, streams) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.system, "os", "", "the image's `system` (required): "+systemNames)
	o.addFlags(flags, time.Minute, "that of the profile")
	flags.BoolVar(&o.base64, "base64", false, "encode the user data, as a launch template takes it")
	flags.StringVarP(&o.output, "output", "o", "text", "`format`: text, or json for Terraform's external data source")
	return cmd
}

func (o *userDataOptions) run(cmd *cobra.Command, streams Streams) error {
	kubelet, err := o.validate(cmd.Flags())
	family := bootstrap.Systems[o.system]
	switch {
	case err != nil:
		return err
	case o.system == "":
		return errors.New("--os is needed: " + systemNames)
	case family == "":
		return fmt.Errorf("--os %q is not %s", o.system, systemNames)
	case o.output != "text" && o.output != "json":
		return fmt.Errorf("the output format %q is not text or json", o.output)
	}
	ctx, cancel, asker := o.ask(cmd.Context(), streams)
	defer cancel()
	described, err := asker.Cluster(ctx, o.cluster.Name)
	if err != nil {
		return err
	}
	cluster, err := o.cluster.Resolve(described, asker.Region)
	if err != nil {
		return err
	}
	text, err := bootstrap.UserData(family, cluster, kubelet)
	if err != nil {
		return err
	}
	if family == images.Windows && cluster.IsIPv6() {
		streams.complain("warning: cluster " + cluster.Name + " uses IPv6, for which EKS does not support Windows nodes")
	}
	return o.print(streams.Out, cluster, text)
}

func (o *userDataOptions) print(w io.Writer, c bootstrap.Cluster, text string) error {
	end := ""
	if o.base64 {
		text, end = base64.StdEncoding.EncodeToString([]byte(text)), "\n"
	}
	if o.output == "text" {
		_, err := io.WriteString(w, text+end)
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	// Terraform takes one object of strings, and nothing else.
	return encoder.Encode(map[string]string{
		"user_data": text, "cluster_name": c.Name, "endpoint": c.Endpoint, "certificate_authority": c.CA,
		"service_cidr": c.ServiceRange.String(), "dns_cluster_ip": c.DNS.String(),
	})
}
