package bootstrap

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/shell"
)

// Script is the bootstrapper of Amazon Linux 2 and Ubuntu.
const Script = "/etc/eks/bootstrap.sh"

// ScriptArguments returns those of bootstrap.sh. The cluster's name comes first, since a release takes
// the first word that it does not know for the name, and passes over the rest.
func ScriptArguments(c Cluster, k Kubelet, nodeName string) []string {
	family := "ipv4"
	if c.IsIPv6() {
		family = "ipv6"
	}
	args := []string{
		c.Name, "--apiserver-endpoint", c.Endpoint, "--b64-cluster-ca", c.CA, "--ip-family", family,
		"--service-" + family + "-cidr", c.ServiceRange.String(), "--dns-cluster-ip", c.DNS.String(),
	}
	if k.maxPods > 0 {
		args = append(args, "--use-max-pods", "false")
	}
	if flags := k.flags(nodeName); len(flags) > 0 {
		args = append(args, "--kubelet-extra-args", strings.Join(flags, " "))
	}
	return args
}

func scriptUserData(c Cluster, k Kubelet) string {
	args := ScriptArguments(c, k, "")
	lines := []string{shell.Join(Script, args[0])}
	for option := range slices.Chunk(args[1:], 2) {
		lines = append(lines, shell.Join(option...))
	}
	return "#!/bin/bash\nset -euo pipefail\n" + strings.Join(lines, " \\\n  ") + "\n"
}
