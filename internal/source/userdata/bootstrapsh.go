package userdata

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/cmdline"
)

const extraArgsOption = "--kubelet-extra-args"

// scriptOptions are those that checks use. Each takes its default from a variable.
var scriptOptions = []struct {
	option, variable string
	key              snapshot.Key
}{
	{"--apiserver-endpoint", "APISERVER_ENDPOINT", snapshot.APIEndpoint},
	{"--b64-cluster-ca", "B64_CLUSTER_CA", snapshot.ClusterCA},
	{"--dns-cluster-ip", "DNS_CLUSTER_IP", snapshot.DNSAddress},
	{"--service-ipv4-cidr", "SERVICE_IPV4_CIDR", snapshot.ServiceRange},
	{"--service-ipv6-cidr", "SERVICE_IPV6_CIDR", snapshot.ServiceRange},
	{"--ip-family", "IP_FAMILY", snapshot.IPFamily},
	{extraArgsOption, "KUBELET_EXTRA_ARGS", ""},
}

// bootstrapScript mirrors the loop over the arguments in amazon-eks-ami's bootstrap.sh.
// Every option takes a separate value, and of all other words the first is the cluster's name.
func (sh *shellState) bootstrapScript(args []string, from fact.Origin) {
	b := newBootstrap(snapshot.BootstrapScript, from)
	b.Conditional, b.Open = sh.doubt > 0, sh.inherits
	values := map[string]string{}
	for _, o := range scriptOptions {
		if sh.exported[o.variable] && !sh.isUnset(o.variable) {
			values[o.option] = sh.lookup(o.variable)
		}
	}
	var others []string
	for i := 0; i < len(args); i++ {
		if slices.Contains(snapshot.ScriptOptions, strings.TrimPrefix(args[i], "--")) && strings.HasPrefix(args[i], "--") && i+1 < len(args) {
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
	b.KubeletFlags = *cmdline.Parse(cmdline.Fields(values[extraArgsOption]), from)

	for i, word := range others {
		word, _, _ = strings.Cut(word, "=") // an option's value may be a secret
		if i == 0 {
			give(b, snapshot.ClusterName, word, from)
		}
		b.Open = b.Open || (len(others) > 1 && strings.HasPrefix(word, cmdline.Computed) && (i > 0 || !strings.HasPrefix(others[1], "--")))
		if strings.HasPrefix(word, "--") && !b.Settings.Has(snapshot.StrayWord) {
			give(b, snapshot.StrayWord, word, from)
		}
	}
	if sh.exported["CLUSTER_NAME"] && len(others) == 0 {
		give(b, snapshot.ClusterName, cmdline.Computed, from)
	}
	sh.Bootstraps = append(sh.Bootstraps, b)
}
