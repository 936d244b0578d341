package userdata

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

const (
	extraArgsOption = "--kubelet-extra-args"
	rangeOption     = "--service-ipv4-cidr"
)

// scriptOptions are those that checks use. Each takes its default from a variable.
var scriptOptions = []struct {
	option, variable string
	key              machine.Key
}{
	{"--apiserver-endpoint", "APISERVER_ENDPOINT", machine.APIEndpoint},
	{"--b64-cluster-ca", "B64_CLUSTER_CA", machine.ClusterCA},
	{"--dns-cluster-ip", "DNS_CLUSTER_IP", machine.DNSAddress},
	{rangeOption, "SERVICE_IPV4_CIDR", machine.ServiceRange},
	{"--service-ipv6-cidr", "SERVICE_IPV6_CIDR", machine.ServiceRange},
	{"--ip-family", "IP_FAMILY", machine.IPFamily},
	{extraArgsOption, "KUBELET_EXTRA_ARGS", ""},
}

// bootstrapScript mirrors the loop over the arguments in amazon-eks-ami's bootstrap.sh.
// Every option takes a separate value, and of all other words the first is the cluster's name.
func (sh *shellState) bootstrapScript(args []string, from fact.Origin) {
	b := newBootstrap(machine.BootstrapScript, from)
	b.Conditional, b.Open = sh.branches > 0, sh.inherits
	values := map[string]string{}
	for _, o := range scriptOptions {
		if sh.exported[o.variable] && !sh.isUnset(o.variable) {
			values[o.option] = sh.lookup(o.variable)
		}
	}
	var others []string
	_, isRangeExported := values[rangeOption]
	for i := 0; i < len(args); i++ {
		if slices.Contains(machine.ScriptOptions, strings.TrimPrefix(args[i], "--")) && strings.HasPrefix(args[i], "--") &&
			i+1 < len(args) {
			values[args[i]] = args[i+1]
			i++
		} else {
			others = append(others, args[i])
		}
	}
	for _, o := range scriptOptions {
		if o.key != "" {
			give(b, o.key, values[o.option], from)
		}
	}
	if !isRangeExported {
		give(b, machine.RangeOption, values[rangeOption], from)
	}
	b.KubeletFlags = *cmdline.Parse(cmdline.Fields(values[extraArgsOption]), from)

	for i, word := range others {
		word, _, _ = strings.Cut(word, "=") // an option's value may be a secret
		if i == 0 {
			give(b, machine.ClusterName, word, from)
		}
		b.Open = b.Open ||
			(len(others) > 1 && strings.HasPrefix(word, cmdline.Computed) && (i > 0 || !strings.HasPrefix(others[1], "--")))
		if strings.HasPrefix(word, "--") && !b.Settings.Has(machine.StrayWord) {
			give(b, machine.StrayWord, word, from)
		}
	}
	if sh.exported["CLUSTER_NAME"] && len(others) == 0 {
		give(b, machine.ClusterName, cmdline.Computed, from)
	}
	sh.Bootstraps = append(sh.Bootstraps, b)
}
