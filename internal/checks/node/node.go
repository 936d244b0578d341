// Package node holds the checks on nodes and what runs on each of them.
package node

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "node"

// Checks lists the topic's checks.
var Checks = []*check.Check{
	proxyNameMismatch, nodeNameMismatch, clusterDNSMismatch, userDataMismatch, roleUnmapped,
	windowsUnprepared, argsRejected, providerIDMissing, versionSkew, vpcDNSDisabled,
}

func needs(kinds ...snapshot.Kind) []snapshot.Kind { return slices.Concat(hosts.Needs, kinds) }

func subjectOf(node *kube.Node) string { return "node/" + node.Name }

// allHosts returns the subjects of a check on hosts, less those whose files may be several machines'.
func allHosts(p *check.Pass) []*hosts.Host {
	for _, gap := range hosts.Lists(p.Snapshot) {
		p.DrawsOn(gap)
	}
	return slices.DeleteFunc(slices.Clone(hosts.All(p.Snapshot)), func(h *hosts.Host) bool {
		return !p.Selects(h.Subject) || p.Lacks(about(h), h.Mixed)
	})
}

func about(h *hosts.Host) []string { return []string{h.Subject} }

// outlivedTemplate reports whether a host runs, and so did not boot with a fault that its group has today.
func outlivedTemplate(h *hosts.Host) bool { return h.IsReady() && h.Inherited }

// whereToEdit names what a host was launched from.
func whereToEdit(h *hosts.Host) string { return cmp.Or(h.Source, "the nodes' user data") }

// relaunch says how a change to a template reaches the nodes.
func relaunch(h *hosts.Host) check.Step {
	switch {
	case h.IsKubeadm():
		return check.Do("Nodes that have joined keep their own copy under /var/lib/kubelet.")
	case h.Specified != nil && h.Specified.Tool == kube.Kops:
		return check.Do("Nodes that run already need kops update cluster and a rolling update.")
	case h.Specified != nil:
		return check.Do("eksctl does not change a node group that exists: make one under a new name, and delete the old.")
	case h.MergedBy == "Karpenter":
		return check.Do("Karpenter then replaces the nodes by itself, as drifted.")
	}
	return check.Do("Then replace the nodes: user data is read only at the first boot.")
}

var (
	userDataSettings = []check.Setting{{
		Types: "aws_launch_template", Advice: "make the change below in user_data.",
		InModule: "make the change below in the node group's bootstrap_extra_args, or for nodeadm in its cloudinit_pre_nodeadm.",
	}}
	nameSettings = append([]check.Setting{{
		Types: "aws_vpc_dhcp_options aws_vpc_dhcp_options_association", Advice: "keep domain_name at the region's own domain, or first give the nodes their names as below.",
	}}, userDataSettings...)
)
