package controllers

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// CloudFinalizer is what the cloud controller puts on a Service that it has taken.
const CloudFinalizer = "service.kubernetes.io/load-balancer-cleanup"

func isCloudController(c *kube.Container) bool {
	program, forAWS := c.Program(), c.Flags["cloud-provider"] == "aws"
	if strings.Contains(program, "cloud-controller-manager") {
		return forAWS || strings.Contains(c.Image, "provider-aws") || strings.HasPrefix(program, "aws-")
	}
	return forAWS && isControllerManager(c)
}

// Until 1.27 kube-controller-manager could hold the cloud controller.
func isControllerManager(c *kube.Container) bool {
	return c.Program() == "kube-controller-manager" || c.Name == "kube-controller-manager"
}

// Cloud returns the AWS cloud controller, in-tree or external. Its version is
// filled in wherever the cluster's is known, even if it is not seen to run.
var Cloud = snapshot.Derive(func(s *snapshot.Snapshot) *Controller {
	c := &Controller{Name: "cloud controller", newest: [2]int{1, 37}}
	if found := findContainers(s, isCloudController); len(found) > 0 {
		c = c.seen(found[0])
	} else {
		c.Installed, c.Inferred = unseenCloud(s)
	}
	if !c.Version.Known() {
		c.Version, c.VersionFrom = kubernetesVersion(s)
	}
	return c
})

func unseenCloud(s *snapshot.Snapshot) (installed fact.Fact[string], inferred bool) {
	eks := IsEKS(s)
	if eks.Is(true) {
		return fact.Known("", eks.From()), false
	}
	listed := listedInSystem(s, kube.Pods)
	if gap := hiddenProvider(s); gap != nil {
		return fact.Unknown[string](gap), false
	}
	if listed.IsAbsent() && len(findContainers(s, isControllerManager)) > 0 {
		return listed, false // the control plane shows itself, and has no cloud controller
	}
	if spec, ok := iac.Kops(s); ok {
		return fact.Known("", spec.From), true
	}
	for _, service := range kube.Services.Seen(s) {
		hasELB := slices.ContainsFunc(service.Addresses, func(host string) bool {
			return strings.Contains(host, CloudBalancerName(service))
		})
		if slices.Contains(service.Finalizers, CloudFinalizer) || (service.UID != "" && hasELB) {
			return fact.Known("", service.From), true
		}
	}
	if gap := eks.Gap(); gap != nil {
		return fact.Unknown[string](gap), false
	}
	// Where nothing at all runs as a pod of kube-system, a missing pod says little. There the
	// nodes' provider IDs speak for a controller, and only a Service that it has left alone against.
	isWaiting := func(service *kube.Service) bool {
		return service.Exists() && service.IsLoadBalancer() && service.Class == "" && len(service.Addresses) == 0
	}
	if listed.IsAbsent() && len(kube.Pods.SeenIn(s, systemNamespace)) == 0 &&
		!kube.Services.Any(s, isWaiting) {
		for _, node := range kube.Nodes.Seen(s) {
			if node.InstanceID() != "" {
				return fact.Known("", node.From), true
			}
		}
	}
	return listed, false
}

// hiddenProvider returns the gap if a variable decides whether a controller manager is the one for AWS.
func hiddenProvider(s *snapshot.Snapshot) *fact.Gap {
	const flag = "cloud-provider"
	for _, found := range findContainers(s, func(c *kube.Container) bool {
		return strings.HasSuffix(c.Program(), "controller-manager") && c.HidesFlag(flag)
	}) {
		return (&Controller{Name: found.container.Program()}).hidden(flag)
	}
	return nil
}

// CloudConfigGap is nil if the cloud controller has its defaults, or a kops spec tells what it has instead.
// Its configuration file is never read.
var CloudConfigGap = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	_, isSpecified := iac.Kops(s)
	switch c := Cloud(s); {
	case isSpecified || IsEKS(s).Is(true):
		return nil
	case c.Container == nil:
		return kube.Pods.In(s, systemNamespace).Gap() // only its pod shows whether it is given one
	case c.Setting("cloud-config", "").Is(""):
		return nil
	}
	return fact.Need("the cloud controller's --cloud-config file, which kubeseam does not read",
		"under kops, add the output of kops get cluster -o yaml")
})

// CloudBalancerName returns the name that the cloud controller gives a Service's load balancer.
func CloudBalancerName(service *kube.Service) string {
	const longest = 32
	name := "a" + strings.ReplaceAll(service.UID, "-", "")
	return name[:min(len(name), longest)]
}

// IsEKS reports whether EKS runs the control plane.
var IsEKS = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[bool] {
	if eks, ok := aws.EKS(s); ok {
		return fact.Known(true, eks.From)
	}
	if spec, ok := iac.Kops(s); ok {
		return fact.Known(false, spec.From)
	}
	for _, server := range kube.ServerVersions.Seen(s) {
		return fact.Known(strings.Contains(server.Version, "-eks-"), server.From)
	}
	for _, node := range kube.Nodes.Seen(s) {
		if node.IsControlPlane() {
			return fact.Known(false, node.From)
		}
	}
	for _, node := range kube.Nodes.Seen(s) {
		if strings.Contains(node.KubeletVersion, "-eks-") || node.Labels["eks.amazonaws.com/nodegroup"] != "" ||
			node.ComputeType() != "" {
			return fact.Known(true, node.From)
		}
	}
	// Ubuntu's kubelets for EKS have plain versions, so Nodes without a mark prove nothing.
	return fact.Unknown[bool](kube.ServerVersions.GapForMore(s))
})

// HasAutoMode reports whether EKS Auto Mode's load balancing is on.
var HasAutoMode = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[bool] {
	if eks, ok := aws.EKS(s); ok {
		return fact.Known(eks.AutoModeBalancing, eks.From)
	}
	for _, node := range kube.Nodes.Seen(s) {
		if node.ComputeType() == "auto" {
			return fact.Known(true, node.From)
		}
	}
	if eks := IsEKS(s); eks.Is(false) {
		return eks
	}
	return fact.Unknown[bool](aws.EKSClusters.GapForMore(s))
})

// IsElsewhere reports whether the Nodes' provider IDs show a cluster that is not on AWS.
var IsElsewhere = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	nodes := kube.Nodes.Seen(s)
	return len(nodes) > 0 && !IsEKS(s).Is(true) && !slices.ContainsFunc(nodes, func(n *kube.Node) bool {
		return !strings.Contains(n.ProviderID, "://") || strings.HasPrefix(n.ProviderID, "aws://")
	})
})

// StatedVersions returns the control plane's version as the API servers give it, or else as EKS does, which trails an upgrade.
// At a stage of one that is only asked about, it is that stage's.
func StatedVersions(s *snapshot.Snapshot) []*kube.ServerVersion {
	if u, ok := kube.UpgradeOf(s); ok {
		return []*kube.ServerVersion{{Version: compat.Name(u.ControlPlane), From: u.From}}
	}
	stated := xslices.Filter(kube.ServerVersions.Seen(s), func(server *kube.ServerVersion) bool {
		return ParseVersion(server.Version).Known()
	})
	if eks, ok := aws.EKS(s); ok && stated == nil && ParseVersion(eks.Version).Known() {
		return []*kube.ServerVersion{{Version: eks.Version, From: eks.From}}
	}
	return stated
}

// kubernetesVersion returns the control plane's version, or failing that the newest kubelet's.
func kubernetesVersion(s *snapshot.Snapshot) (Version, fact.Origin) {
	if server, ok := xslices.First(StatedVersions(s)); ok {
		return ParseVersion(server.Version), server.From
	}
	var newest Version
	var from fact.Origin
	for _, node := range kube.Nodes.Seen(s) {
		if v := ParseVersion(node.KubeletVersion); v.Known() && (!newest.Known() || !newest.AtLeast(v.parts[:]...)) {
			newest, from = v, node.From
		}
	}
	if spec, ok := iac.Kops(s); ok && !newest.Known() {
		return ParseVersion(spec.Version), spec.From
	}
	return newest, from
}

// CloudNodes returns the Nodes on which the cloud controller may be the leader.
func CloudNodes(s *snapshot.Snapshot) []*kube.Node {
	var nodes []*kube.Node
	for _, pod := range kube.Pods.Seen(s) {
		runsIt := slices.ContainsFunc(pod.Containers, func(c kube.Container) bool { return isCloudController(&c) })
		if node, ok := kube.Nodes.Find(s, pod.Node); ok && runsIt && !pod.Finished {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) > 0 {
		return nodes
	}
	return xslices.Filter(kube.Nodes.Seen(s), (*kube.Node).IsControlPlane)
}

// MayBeEKS is false only for a cluster that is known to be none of EKS.
func MayBeEKS(s *snapshot.Snapshot) bool { return !IsEKS(s).Is(false) }

// MayBeSelfManaged is false only for a cluster that is known to be one of EKS.
func MayBeSelfManaged(s *snapshot.Snapshot) bool { return !IsEKS(s).Is(true) }

// MayBeOnAWS is false only for a cluster that is known to run elsewhere.
func MayBeOnAWS(s *snapshot.Snapshot) bool { return !IsElsewhere(s) }
