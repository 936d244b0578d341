package calls

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The calls are those of pkg/awsutils.
var vpcCNI = &component{
	software: kube.VPCCNI, name: "the VPC CNI", newest: [2]int{1, 23}, needs: ofCNI,
	harm: "Pods get no address once their node has none to spare, and new nodes do not become Ready.",
}

func ofCNI(l list, in *installation) {
	s := l.s
	if in.Workload != nil {
		nodes := xslices.Filter(hosts.All(s), func(h *hosts.Host) bool { return h.Node != nil && isLinuxOnEC2(h) })
		served := xslices.Filter(nodes, func(h *hosts.Host) bool { return placement.RunsOn(in.Workload, h.Node) })
		if len(served) == 0 && len(nodes) > 0 { // a selector that matches nothing is how people turn it off
			return
		}
		if len(served) == len(nodes) {
			addNextNodes(s, in)
		}
	}
	cluster := in.setting("", "CLUSTER_NAME")
	sent := ownedBy("node.k8s.amazonaws.com/instance_id", "i-"+iam.Some).
		andIf(isSet(cluster), "cluster.k8s.amazonaws.com/name", cluster.Or("")).
		andIf(fact.And(isSet(cluster), in.since(1, 19, 4)), "eks:eni:owner", "amazon-vpc-cni")
	sent.IsWhole = sent.IsWhole && in.setting("", "ADDITIONAL_ENI_TAGS").Is("")
	path := "network-interface/eni-" + iam.Some
	own := l.resource("ec2", path, sent.and("node.k8s.amazonaws.com/createdAt", iam.Some))

	l.anywhere("ec2:DescribeNetworkInterfaces")
	l.tag(l.resource("ec2", path, tags{}), sent, "ec2:CreateTags") // on the node's first interface, which it did not make
	isIPv6 := isOn(in.setting("", "ENABLE_IPv6"), false)
	if eks, ok := aws.EKS(s); ok && eks.ServiceRange.Addr().Is6() {
		isIPv6 = fact.Known(true, eks.From)
	}
	l.when(isIPv6).because("address family of the VPC CNI", "IPv6", isIPv6.From()).on(own, "ec2:AssignIpv6Addresses")

	l = l.when(fact.Not(isIPv6))
	l.anywhere("ec2:DescribeInstances")
	l.create(own, "ec2:CreateNetworkInterface", "ec2:CreateTags")
	l.on(l.resource("ec2", "subnet/subnet-"+iam.Some, tags{}), "ec2:CreateNetworkInterface")
	l.on(l.resource("ec2", "security-group/sg-"+iam.Some, tags{}), "ec2:CreateNetworkInterface")
	l.on(own, `ec2:AssignPrivateIpAddresses UnassignPrivateIpAddresses ModifyNetworkInterfaceAttribute
		AttachNetworkInterface DetachNetworkInterface DeleteNetworkInterface`)
	for _, instance := range nodeInstances(l) {
		l.on(instance, "ec2:AttachNetworkInterface DetachNetworkInterface")
	}
	discovery := l.when(in.since(1, 18), isOn(in.setting("", "ENABLE_SUBNET_DISCOVERY"), true))
	discovery.when(in.since(1, 22)).anywhere("ec2:DescribeSubnets")
	discovery.when(in.before(1, 22)).optional().anywhere("ec2:DescribeSubnets") // it falls back on the node's own subnet
}

// addNextNodes is for a plugin that runs everywhere with its node's role, and so will with that of each group's next node.
func addNextNodes(s *snapshot.Snapshot, in *installation) {
	hasOwnRole := func(a *access.Actor) bool { return a.Way != access.Fallback }
	if slices.ContainsFunc(access.OfPods(s, access.Next(s, in.ref, in.Workload).Running(kube.VPCCNI)), hasOwnRole) {
		return
	}
	next := xslices.Filter(hosts.All(s), func(h *hosts.Host) bool { return h.Next && isLinuxOnEC2(h) })
	if len(next) > 0 && len(kube.Nodes.Seen(s)) == 0 && kube.Nodes.Incomplete(s) == nil {
		in.actors = xslices.Filter(in.actors, func(a *access.Actor) bool { return a.Role != "" })
	}
	in.actors = append(in.actors, access.OfHosts(s, next...)...)
}

func isLinuxOnEC2(h *hosts.Host) bool { return !h.IsWindows() && !h.IsHybrid() }
