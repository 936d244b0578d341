package credentials

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The problems of instance metadata.
const (
	OneHop      Problem = "hop limit"
	MetadataOff Problem = "metadata off"
	OnFargate   Problem = "fargate"
)

// MetadataNeeds is what tells whether a pod reaches instance metadata.
var MetadataNeeds = snapshot.Inputs{Needs, templates.Needs, kube.NodePools}

// MetadataOn says whether a pod on the node gets an answer from instance metadata.
// The token's reply is sent with the hop limit as its TTL, and a pod's network is one hop further than the node's.
func MetadataOn(s *snapshot.Snapshot, name string, hostNetwork bool) (step Step) {
	node, gap := kube.Nodes.Require(s, name).Unpack()
	switch {
	case gap != nil:
		return Step{Gap: gap}
	case node.ComputeType() == "fargate":
		step.Problem = OnFargate
		step.show("instance metadata of node "+name, "none: it runs on Fargate", node.From)
		return step
	case node.ComputeType() == "hybrid":
		return Step{
			Gap: fact.Need("what a controller on a hybrid node has in place of instance metadata", "read the controller's log"),
		}
	}
	found := metadataOf(s, node)
	options, gap := found.Unpack()
	label := "instance metadata of " + options.Of
	switch {
	case gap != nil:
		step.Gap = gap
	case options.Disabled:
		step.Problem = MetadataOff
		step.show(label, "disabled", found.From(), options.Ref)
	case options.HopLimit == 0 || (options.HopLimit == 1 && options.Tokens == ""):
		step.Gap = aws.Instances.Need("the instances' MetadataOptions")
	default:
		step.show(
			label,
			fmt.Sprintf("hop limit %d, tokens %s", options.HopLimit, cmp.Or(options.Tokens, "not set")),
			found.From(),
			options.Ref,
		)
		if options.HopLimit == 1 && options.Tokens == "required" && !hostNetwork {
			step.Problem = OneHop
		}
	}
	if step.Problem != "" && HasMetadataProxy(s) {
		return Step{Gap: ProxyGap}
	}
	return step
}

// metadataOf returns the options of a node's instance, or those of its successor if a change gives that others.
func metadataOf(s *snapshot.Snapshot, node *kube.Node) fact.Fact[templates.Metadata] {
	if s.Before != nil {
		next, was := templates.NextMetadata(s, node), templates.NextMetadata(s.Before, node)
		if next.IsKnown() && next.Or(templates.Metadata{}).Metadata != was.Or(templates.Metadata{}).Metadata {
			return next
		}
	}
	instance := aws.Instances.Require(s, node.InstanceID())
	if node.ComputeType() == "auto" && instance.Or(&aws.Instance{}).IMDS.HopLimit == 0 {
		fixed := machine.Metadata{HopLimit: 1, Tokens: "required"}
		return fact.Known(templates.Metadata{Metadata: fixed, Of: "every Auto Mode node", Ref: node.Subject()}, node.From)
	}
	return fact.Map(instance, func(i *aws.Instance) templates.Metadata {
		return templates.Metadata{Metadata: i.IMDS, Of: i.ID, Ref: i.Subject()}
	})
}

// ProxyGap is for a pod whose requests to instance metadata such a proxy may answer.
var ProxyGap = fact.Need("what kube2iam or kiam answers in place of instance metadata", "read the controller's log")

// HasMetadataProxy reports whether kube2iam or kiam runs.
var HasMetadataProxy = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	isProxy := func(c kube.Container) bool { return c.Program() == "kube2iam" || c.Program() == "kiam" }
	return kube.Pods.Any(s, func(pod *kube.Pod) bool { return slices.ContainsFunc(pod.Containers, isProxy) }) ||
		kube.DaemonSets.Any(s, func(w *kube.Workload) bool { return slices.ContainsFunc(w.Containers, isProxy) })
})
