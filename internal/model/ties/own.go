package ties

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// For want of better, a snapshot takes its cluster's name and VPC from a controller's flags, or from what that has made.
// So these go only by the cluster's description and its machines.

var instancesOfNodes = snapshot.Derive(func(s *snapshot.Snapshot) (all []*aws.Instance) {
	for _, node := range kube.Nodes.Seen(s) {
		if instance, ok := aws.Instances.Find(s, node.InstanceID()); ok {
			all = append(all, instance)
		}
	}
	return all
})

// Names returns the cluster's name. Where only its machines' tags tell it, the others that they bear follow.
var Names = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]string] {
	if eks, ok := aws.EKS(s); ok && !terraform.IsAddress(eks.ID) {
		return fact.Known([]string{eks.ID}, eks.From)
	}
	name := s.Name.Or("")
	if spec, ok := xslices.Find(iac.KopsSpecs.Seen(s), func(spec *iac.KopsSpec) bool { return spec.Name == name }); ok {
		return fact.Known([]string{name}, spec.From)
	}
	tagged := xslices.FlatMap(instancesOfNodes(s), func(instance *aws.Instance) []string { return instance.Tags.Clusters() })
	if slices.Contains(tagged, name) && !terraform.IsAddress(name) {
		return fact.Known(xslices.Distinct(append([]string{name}, tagged...)), s.Name.From())
	}
	return fact.Unknown[[]string](aws.EKSClusters.Need("the cluster's name, as EKS or the tags of its Nodes' instances tell it"))
})

// VPC returns the cluster's. That of a new cluster may be the address of a resource.
func VPC(s *snapshot.Snapshot) fact.Fact[string] {
	if eks, ok := aws.EKS(s); ok && eks.VPC != "" && !terraform.IsUnread(eks.VPC) {
		return fact.Known(eks.VPC, eks.From)
	}
	if instance, ok := xslices.Find(instancesOfNodes(s), func(i *aws.Instance) bool { return s.VPC.Is(i.VPC) }); ok {
		return fact.Known(instance.VPC, instance.From)
	}
	return fact.Unknown[string](aws.Instances.Need("the cluster's VPC, as EKS or its Nodes' instances tell it"))
}

// Region returns the cluster's.
func Region(s *snapshot.Snapshot) fact.Fact[string] {
	if eks, ok := aws.EKS(s); ok && s.Region != "" && aws.ParseARN(eks.ARN).Region == s.Region {
		return fact.Known(s.Region, eks.From)
	}
	isThere := func(node *kube.Node) bool {
		return s.Region != "" && aws.RegionOfZone(node.Zone()) == s.Region && node.ComputeType() != "hybrid"
	}
	if node, ok := xslices.Find(kube.Nodes.Seen(s), isThere); ok {
		return fact.Known(s.Region, node.From)
	}
	if eks, ok := aws.EKS(s); ok && len(eks.Subnets) > 0 {
		if subnet, ok := aws.Subnets.Find(s, eks.Subnets[0]); ok && aws.RegionOfZone(subnet.Zone) != "" {
			return fact.Known(aws.RegionOfZone(subnet.Zone), subnet.From)
		}
	}
	return fact.Unknown[string](kube.Nodes.Need("the cluster's region, as EKS or its Nodes tell it"))
}

// Endpoint returns the URL of the API server of an EKS cluster.
func Endpoint(s *snapshot.Snapshot) fact.Fact[string] {
	switch eks, ok := aws.EKS(s); {
	case ok && eks.Endpoint != "":
		return fact.Known(eks.Endpoint, eks.From)
	case ok && eks.IsNew():
		return fact.Unknown[string](fact.Need("the endpoint of the new cluster", "check again after the apply"))
	}
	return fact.Unknown[string](aws.EKSClusters.Need("the cluster's API endpoint, as EKS tells it"))
}

// QueuesGap returns nil unless a saved list of queues may be of another region or account than the cluster.
var QueuesGap = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	var account string
	if eks, ok := aws.EKS(s); ok {
		account = aws.ParseARN(eks.ARN).AccountID
	}
	for _, instance := range instancesOfNodes(s) {
		account = cmp.Or(account, aws.ParseARN(instance.Profile).AccountID)
	}
	region := Region(s)
	isElsewhere := func(q *aws.Queue) bool {
		return !q.From.Live && ((q.Region != "" && !region.Is(q.Region)) || (q.Account != "" && q.Account != account))
	}
	switch {
	case !aws.Queues.Any(s, isElsewhere):
		return nil
	case account == "":
		return aws.EKSClusters.Need("the cluster's account, which its SQS queues must be of")
	}
	return fact.FirstGap(region.Gap(), aws.Queues.Need("the SQS queues of the cluster's own account and region"))
})
