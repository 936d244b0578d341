package templates

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Metadata is the options for instance metadata, with what has them.
type Metadata struct {
	machine.Metadata
	Of  string
	Ref subject.Ref
}

// NextMetadata returns the options that a node's successor gets. They are absent if no template or class of its was read.
func NextMetadata(s *snapshot.Snapshot, node *kube.Node) fact.Fact[Metadata] {
	if class, ok := ClassOf(s, node); ok {
		options := class.IMDS // the API server fills in what a manifest leaves out
		options.HopLimit, options.Tokens = cmp.Or(options.HopLimit, 1), cmp.Or(options.Tokens, "required")
		return fact.Known(Metadata{options, "EC2NodeClass " + class.Name, kube.NodeClasses.Ref(class.Name)}, class.From)
	}
	group := node.Labels["eks.amazonaws.com/nodegroup"]
	if instance, ok := aws.Instances.Find(s, node.InstanceID()); ok {
		group = cmp.Or(group, instance.Group())
	}
	for _, ref := range RefsOf(s, group) {
		if t, ok := Version(s, ref).Get(); ok {
			return fact.Known(Metadata{t.IMDS, Name(t), aws.LaunchTemplates.Ref(t.ID)}, t.From)
		}
	}
	return fact.Absent[Metadata](node.From)
}

// ClassOf returns the EC2NodeClass that Karpenter launched a node from, if that was read.
func ClassOf(s *snapshot.Snapshot, node *kube.Node) (*kube.NodeClass, bool) {
	name := node.Labels["karpenter.k8s.aws/ec2nodeclass"]
	if pool, ok := kube.NodePools.Find(s, node.Labels["karpenter.sh/nodepool"]); ok && !pool.IsAutoMode() {
		name = pool.Class
	}
	return kube.NodeClasses.Find(s, name)
}
