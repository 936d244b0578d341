package node

import (
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var versionSkew = &check.Check{
	Name:     "version-skew",
	Title:    "A kubelet or kube-proxy is newer than the API server, or too many minor versions behind it",
	Severity: check.Error,
	Needs:    snapshot.Inputs{hosts.Needs, kube.DaemonSets, aws.Insights},
	Hops:     hop.Registration,
	ByHand:   "it replaces nodes or upgrades a component",
	Lines: check.Explains(`WARNING: version difference between client and server exceeds the supported minor version skew`, `supported minor version skew`, `kubelet version is higher than the control plane`).
		Or(`Nodegroup Kubernetes version should be equal to Cluster kubernetes version`, `Nodegroup Kubernetes version should be equal`),
	Terraform: check.InTerraform(`raise version one minor at a time, the cluster first and then every node group.`,
		"aws_eks_cluster", "aws_eks_node_group"),
	Run: checkSkew,
}

// A skew is the components of one program and minor version that an API server does not support.
type skew struct {
	server     releases.Component
	components []releases.Component
}

func checkSkew(p *check.Pass) check.Verdict {
	s := p.Snapshot
	servers, gap := releases.APIServers(s).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	pods := kube.Pods.In(s, "kube-system").Gap()
	verdict := check.Unlisted(kube.DaemonSets.In(s, "kube-system").Gap(), pods)
	if len(kube.Nodes.Seen(s)) > 0 {
		verdict.Add(check.Unlisted(kube.Nodes.Unlisted(s)))
	} else {
		verdict.Add(check.Unknown(kube.Nodes.Unlisted(s)))
	}
	verdict.Add(check.Unlisted(hosts.GroupLists(s)...))
	verdict.Add(check.Unknown(kube.BeyondTables(s)))
	for _, node := range kube.Nodes.Seen(s) {
		verdict.Add(judgeRuntime(s, node))
	}
	skews := map[string]*skew{}
	for _, c := range releases.Clients(s) {
		if !p.Selects(c.Subject) {
			continue
		}
		server, unsupported := releases.Unsupported(c, servers)
		node, onNode := kube.Nodes.Find(s, c.Node)
		switch {
		case c.Gap != nil || !unsupported:
			verdict.Add(check.OK().Unless(c.Gap).About(c.Subject))
		case onNode && node.IsControlPlane() && pods != nil:
			verdict.Add(check.Unknown(pods).About(c.Subject)) // its own API server may be at another stage of an upgrade
		default:
			cause := fmt.Sprintf("%s 1.%d", c.Program, c.Minor)
			if skews[cause] == nil {
				skews[cause] = &skew{server: server}
			}
			skews[cause].components = append(skews[cause].components, c)
		}
	}
	for cause, skew := range xslices.InKeyOrder(skews) {
		verdict.Add(check.Fail(skew.fault(s, cause)))
	}
	return verdict
}

func (k *skew) fault(s *snapshot.Snapshot, cause string) check.Fault {
	first := k.components[0]
	fault := check.Fault{Cause: cause}
	if first.IsNext { // no node has that version yet
		fault.Severity = check.Warning
	}
	for i, c := range k.components {
		fault.Subjects = append(fault.Subjects, c.Subject)
		if i < check.MostExamples {
			fault.Evidence.Show(c.Program+" of "+c.Subject.String(), c.Version, c.From)
		}
	}
	name := "API server"
	if k.server.Node != "" {
		name += " on " + k.server.Node
	}
	fault.Evidence.Show(name, k.server.Version, k.server.From)
	fault.Evidence.Add(aws.InsightsOn(s, first.Program+" version skew")...)

	const outside = " Outside that range either side may drop what the other relies on, with no error that names the versions."
	if first.Minor > k.server.Minor {
		fault.Summary = fmt.Sprintf("%s is newer than the API server's 1.%d, which Kubernetes does not support.", cause,
			k.server.Minor)
		fault.Why = "A node's components may be older than the API servers, and never newer than any of them." + outside
		fault.Remedy = check.Do(
			fmt.Sprintf("Upgrade every API server to 1.%d, one minor version at a time, or take %s back to 1.%d.", first.Minor,
				first.Program, k.server.Minor),
		)
		return fault
	}
	fault.Summary = fmt.Sprintf("%s is %d minor versions behind the API server's 1.%d, which Kubernetes does not support.", cause,
		k.server.Minor-first.Minor, k.server.Minor)
	fault.Why = fmt.Sprintf("At that version it may be at most %d behind.", compat.MostBehind(first.Minor)) + outside
	fault.Remedy = k.catchUp(s)
	return fault
}

func (k *skew) catchUp(s *snapshot.Snapshot) check.Remedy {
	first := k.components[0]
	target := compat.Name(k.server.Minor)
	if u, ok := kube.UpgradeOf(s); ok && u.Previous != 0 { // it has to catch up before the step, and may not be newer
		target = compat.Name(u.Previous)
	}
	switch {
	case first.IsNext:
		return check.Do("Give the group an image for " + target + " before it launches another node.")
	case first.Program == releases.Kubelet:
		groups := map[string]bool{}
		for _, c := range k.components {
			if node, ok := kube.Nodes.Find(s, c.Node); ok && node.Labels["eks.amazonaws.com/nodegroup"] != "" {
				groups[node.Labels["eks.amazonaws.com/nodegroup"]] = true
			}
		}
		text := "Drain the nodes, and replace them with ones that run " + target + "."
		if len(groups) > 0 {
			text += " An update of their managed node groups does both: " + strings.Join(xslices.SortedKeys(groups),
				", ") + "."
		}
		return check.Do(text)
	case controllers.IsEKS(s).Is(true):
		return check.Do(
			"EKS does not upgrade kube-proxy with the cluster. Update the add-on, or the DaemonSet's image, to one of these:",
			s.AWS("eks", "describe-addon-versions", "--addon-name", "kube-proxy", "--kubernetes-version", target, "--query",
				"addons[].addonVersions[].addonVersion"),
		)
	}
	return check.Do(
		"Upgrade kube-proxy to " + target + " with the tool that installed it, which also migrates its configuration.")
}
