package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/controller"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const componentHops = hop.DNSServer | hop.Proxy | hop.PodNetwork | hop.Controller | hop.Driver | hop.PodIdentity

var componentDown = &check.Check{
	Name:       "system-component-down",
	Title:      "Cluster DNS, kube-proxy, the network plugin, or a controller or agent that has work, is missing or not ready",
	Severity:   check.Error,
	Needs:      components.Needs,
	Hops:       componentHops,
	ReadsState: true,
	ByHand:     "the component's own log tells what to change",
	Lines: check.Explains("add cmd: Error received from AddNetwork gRPC call", `Error received from (?:Add|Del)Network gRPC call`,
		`failed to setup network policy`, `container runtime network not ready`, `cni plugin not initialized`,
		`failed to connect service \S*:50051`, `Checking for IPAM connectivity`, `waiting for IPAM-?D`,
		`no networks? (?:config )?found in /etc/cni`, `Unhealthy nodes in the kubernetes cluster`).
		OrLike("dial tcp 127.0.0.1:50051: connect: connection refused").At(hop.PodNetwork).
		Or("driver name ebs.csi.aws.com not found in the list of registered CSI drivers",
			`not found in the list of registered CSI drivers`).At(hop.Driver).
		Or("timed out waiting for external-attacher of ebs.csi.aws.com CSI driver", `timed out waiting for external-attacher`,
			`waiting for a volume to be created,? either by`).
		Or(`no endpoints available for service "aws-load-balancer-webhook-service"`,
			`no endpoints available for service`).At(hop.Controller).
		OrLike(`Get "https://172.20.0.1:443/version": dial tcp 172.20.0.1:443: i/o timeout`,
			"dial tcp 172.20.0.1:443: connect: connection refused").At(hop.Proxy).
		OrLike("dial tcp 169.254.170.23:80: connect: connection refused").At(hop.PodIdentity).
		Or(`plugin/ready: Plugins not ready: "kubernetes"`, `Plugins not ready`, `detected for zone`, `Still waiting on: \W*kubernetes`).
		OrLike(
			"dial tcp: lookup db.shop.svc on 172.20.0.10:53: read udp 10.0.1.5:41234->172.20.0.10:53: i/o timeout",
			"dial tcp: lookup db.shop.svc on 172.20.0.10:53: read: connection refused",
			"java.net.UnknownHostException: db.shop.svc",
		).At(hop.DNSServer|hop.Proxy).
		Or("InsufficientNumberOfReplicas: The add-on is unhealthy", `InsufficientNumberOfReplicas`, `EKS Add-On \(`).
		At(componentHops).
		OrVaguely("CrashLoopBackOff", `CrashLoopBackOff`, `Back-off restarting failed container`).
		OrVaguely("OOMKilled"),
	Terraform: check.InTerraform("keep it, or set preserve = true first, which leaves its software in place.", "aws_eks_addon").
		Or("add an aws_eks_addon for coredns and for kube-proxy, or set bootstrap_self_managed_addons = true.", "aws_eks_cluster").
		InModule("list coredns and kube-proxy in {addons}.").
		Since(21, "addons", "The cause is a new default: since version 21 a cluster gets no add-on that is not listed."),
	Run: checkComponents,
}

func checkComponents(p *check.Pass) check.Verdict {
	s := p.Snapshot
	shared := []fact.Fact[components.Component]{components.DNS(s), components.Planned(s, kube.KubeProxy)}
	for _, software := range components.Controllers {
		shared = append(shared, components.Controller(s, software))
	}
	verdict := check.Records(kube.Nodes)(p).Judge(p, judgeAgents)
	for _, found := range shared {
		// What a whole cluster depends on is every namespace's business.
		verdict.Add(judgeComponent(s, found))
	}
	return verdict
}

func judgeAgents(s *snapshot.Snapshot, node *kube.Node) check.Verdict {
	if !node.IsReady() || placement.IsLeaving(s, node) {
		return check.Skip()
	}
	agents := append(components.Agents(s, node), components.Proxy(s, node), components.Network(s, node))
	return check.ForEach(agents, func(found fact.Fact[components.Component]) check.Verdict { return judgeComponent(s, found) })
}

func judgeComponent(s *snapshot.Snapshot, found fact.Fact[components.Component]) check.Verdict {
	c, isNeeded := found.Get()
	switch {
	case !isNeeded:
		return check.Unknown(found.Gap())
	case !c.IsBroken():
		return check.OK()
	}
	fault := check.Fault{
		Cause: string(c.Software), Subjects: c.Subjects, Hops: c.Hop, Examples: c.Evidence,
		Summary: consequenceOf(c),
		Why:     "None of its pods that could do the work is Ready. Everything that depends on it still reports itself healthy.",
		Remedy:  remedyFor(s, c), Suspects: suspectsOf(s, c),
	}
	if c.Hop == hop.Controller {
		fault.SymptomOf = controller.SettingMismatch.On(c.Subjects...)
	}
	if c.State == components.Missing {
		fault.Cause += " missing"
		fault.Why = "It has no pod that could do the work. Everything that depends on it still reports itself healthy."
	}
	return check.Fail(fault)
}

func consequenceOf(c components.Component) string {
	state := " is down"
	if c.State == components.Missing {
		state = " is missing"
	}
	name := "the " + strings.TrimPrefix(string(c.Software), "another ") + state
	switch {
	case c.Hop == hop.DNSServer:
		return "Pods cannot look up any name: cluster DNS" + state + "."
	case c.Hop == hop.Proxy:
		return "Pods on these nodes reach Services by old rules or not at all: kube-proxy" + state + "."
	case c.Hop == hop.PodNetwork:
		return "New pods on these nodes get no address: the network plugin (" + string(c.Software) + ")" + state + "."
	case c.Hop == hop.Driver:
		return "Volumes cannot be mounted on these nodes: the node plugin of " + name + "."
	case c.Hop == hop.PodIdentity:
		return "Pods on these nodes get no credentials: " + name + "."
	case c.Software == kube.LoadBalancerController:
		return "Load balancers are not made, and new pods do not become their targets: " + name + "."
	case c.Software == kube.Karpenter:
		return "No node is added for a pod that waits: Karpenter" + state + "."
	case c.Software == kube.Autoscaler:
		return "No node is added for a pod that waits: " + name + "."
	}
	return "Volumes are not made or attached: the controller of " + name + "."
}

func remedyFor(s *snapshot.Snapshot, c components.Component) check.Remedy {
	if len(c.Pods) > 0 {
		pod := c.Pods[0]
		text := "Mend what keeps its pods from starting:"
		switch state := cmp.Or(pod.State.Fact(pod.From).Or(nil), &kube.PodState{}); {
		case pod.Deleting:
			text = "See what holds up the deletion of its pods, such as a finalizer. New ones come once those are gone:"
		case slices.ContainsFunc(state.Containers, func(own kube.ContainerState) bool { return own.Ended == "OOMKilled" }):
			text = "Raise its memory limit. Its log may tell what took the memory:"
		case state.Started:
			text = "Read in its log why it stops, and take back what was last changed in it:"
		}
		return check.DoForFirst(text, failures.Inspect(s, pod))
	}
	name, isNamed := s.Name.Get()
	eks, _ := aws.EKS(s)
	switch workload, hasWorkload := xslices.Find(c.Subjects, isWorkload); {
	case eks != nil && eks.IsNew():
		return check.Do("Make the add-on " + c.AddOn + " together with the cluster.")
	case c.IsRemoved || (hasWorkload && failures.IsChanged(s, workload)):
		return check.Do("Keep it, or bring what replaces it in the same change.")
	case hasWorkload:
		return check.Do(
			"Give it a pod where it is needed: see to its replicas, its selector and tolerations, or what refuses its pods:",
			s.Kubectl(workload.Namespace, "describe", string(workload.Type), workload.Name),
		)
	case c.AddOn != "" && isNamed && controllers.IsEKS(s).Is(true):
		return check.Do("Install it:", s.AWS("eks", "create-addon", "--cluster-name", name, "--addon-name", c.AddOn))
	}
	return check.Do("Install it, or delete what was left behind by it.")
}

func isWorkload(ref subject.Ref) bool {
	return ref.Type == kube.Deployments.Spec().Subject || ref.Type == kube.DaemonSets.Spec().Subject
}

// suspectsOf selects the findings that keep a component's own pods from running.
func suspectsOf(s *snapshot.Snapshot, c components.Component) []hop.Scope {
	own := xslices.Filter(c.Subjects, func(ref subject.Ref) bool { return isWorkload(ref) })
	var suspects []hop.Scope
	for _, pod := range xslices.Head(c.Pods, check.MostExamples) {
		own = append(own, pod.Subject())
		for _, f := range failures.OfPod(s, pod).All {
			suspects = append(suspects, f.Suspects...)
		}
	}
	suspects = append(suspects, (hop.Fargate | hop.ScaleUp | hop.Metadata | hop.IRSA).On(own...))
	if c.Hop == hop.Driver || c.Hop == hop.PodIdentity {
		suspects = append(suspects, c.Hop.On(c.Subjects...))
	}
	return suspects
}
