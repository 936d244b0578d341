package cluster

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// votes collects what several records say about one value.
type votes map[string]*vote

func (v votes) add(from fact.Origin, values ...string) {
	for _, value := range values {
		if value == "" {
			continue
		}
		if v[value] == nil {
			v[value] = &vote{from: from}
		}
		v[value].count++
	}
}

// most returns the value that has more votes than any other.
func (v votes) most() (winner fact.Fact[string]) {
	best := 0
	for value, got := range v {
		switch {
		case got.count > best:
			best, winner = got.count, fact.Known(value, got.from)
		case got.count == best:
			winner = fact.Fact[string]{}
		}
	}
	return winner
}

// only returns the value if there is no other. It is for records that may be another cluster's.
func (v votes) only() fact.Fact[string] {
	if len(v) > 1 {
		return fact.Fact[string]{}
	}
	return v.most()
}

type vote struct {
	count int
	from  fact.Origin
}

func firstKnown(gap *fact.Gap, guesses ...fact.Fact[string]) fact.Fact[string] {
	if guess, ok := xslices.Find(guesses, fact.Fact[string].IsKnown); ok {
		return guess
	}
	return fact.Unknown[string](gap)
}

// witnesses are the things that can name a cluster or its VPC, the most trusted first.
type witnesses struct{ described, nodes, controllers, balancers votes }

func (w witnesses) verdict(gap *fact.Gap, lastResort votes) fact.Fact[string] {
	return firstKnown(gap, w.described.only(), w.nodes.most(), w.controllers.only(), w.balancers.most(), lastResort.only())
}

func newWitnesses() witnesses { return witnesses{votes{}, votes{}, votes{}, votes{}} }

func collectVotes(s *snapshot.Snapshot) (names, vpcs witnesses) {
	names, vpcs = newWitnesses(), newWitnesses()
	for _, eks := range aws.EKSClusters.Seen(s) {
		names.described.add(eks.From, eks.ID)
		vpcs.described.add(eks.From, eks.VPC)
	}
	for _, spec := range iac.KopsSpecs.Seen(s) {
		names.described.add(spec.From, spec.Name)
		vpcs.described.add(spec.From, spec.VPC)
	}
	if filled := iac.FilledIn(s); filled.IsNew && aws.IsStandIn(filled.Spec.VPC) {
		vpcs.described.add(filled.Spec.From, filled.Spec.VPC)
	}
	for _, node := range kube.Nodes.Seen(s) {
		if instance, ok := aws.Instances.Find(s, node.InstanceID()); ok {
			names.nodes.add(instance.From, instance.Tags.Clusters()...)
			vpcs.nodes.add(instance.From, instance.VPC)
		}
	}
	if hasCharts := addControllers(s, names.controllers, vpcs.controllers); hasCharts && s.Before != nil {
		addControllers(s.Before, names.controllers, vpcs.controllers)
	}
	for _, line := range logs.Lines.Seen(s) {
		names.controllers.add(line.From, line.Cluster)
	}
	for _, service := range kube.Services.Seen(s) {
		for _, host := range service.Addresses {
			if balancer, ok := aws.BalancerAt(s, host); ok {
				names.balancers.add(balancer.From, aws.TagsOf(s, balancer.ID).Clusters()...)
				vpcs.balancers.add(balancer.From, balancer.VPC)
			}
		}
	}
	return names, vpcs
}

// addControllers passes over those that a helm_release sets, and reports whether there are any.
// A chart's values are settings to judge, and do not say whose plan it is.
func addControllers(s *snapshot.Snapshot, names, vpcs votes) (hasCharts bool) {
	add := func(containers []kube.Container, from fact.Origin) {
		for i := range containers {
			c := &containers[i]
			if len(c.Flags) == 0 || !c.IsLoadBalancerController() {
				continue
			}
			if terraform.IsOfRelease(from) {
				hasCharts = true
			} else {
				names.add(from, c.LiteralFlag("cluster-name"))
				vpcs.add(from, c.LiteralFlag("aws-vpc-id"))
			}
		}
	}
	for _, deployment := range kube.Deployments.Seen(s) {
		add(deployment.Containers, deployment.From)
	}
	for _, pod := range kube.Pods.Seen(s) {
		add(pod.Containers, pod.From)
	}
	return hasCharts
}

func identify(s *snapshot.Snapshot, opts snapshot.Options) snapshot.Cluster {
	names, vpcs := collectVotes(s)
	cluster := snapshot.Cluster{Region: regionOf(s), Access: opts.Access, Gone: s.Gone}
	cluster.AutoMode = aws.EKSClusters.Any(s, func(c *aws.EKSCluster) bool { return c.AutoModeCompute }) ||
		kube.Nodes.Any(s, func(n *kube.Node) bool { return n.ComputeType() == "auto" })

	tagged := votes{}
	for _, instance := range aws.Instances.Seen(s) {
		tagged.add(instance.From, instance.Tags.Clusters()...)
	}
	for _, resource := range aws.BalancerTags.Seen(s) {
		tagged.add(resource.From, resource.Tags.Clusters()...)
	}
	nameGap := fact.Need("the cluster's name", "pass --cluster-name NAME")
	cluster.Name = names.verdict(orFailure(nameGap, aws.Instances.GapForMore(s)), tagged)
	// A plan may give the cluster's successor another name.
	if eks, ok := aws.EKS(s); opts.Name != "" && !cluster.Name.Is(opts.Name) && (!ok || !eks.IsNew()) {
		cluster.Name = fact.Known(opts.Name, fact.Origin{Source: "--cluster-name"})
	}

	members, all := votes{}, votes{}
	for _, instance := range aws.Instances.Seen(s) {
		if instance.Tags.Names(cluster.Name.Or("")) {
			members.add(instance.From, instance.VPC)
		}
	}
	for _, subnet := range aws.Subnets.Seen(s) {
		all.add(subnet.From, subnet.VPC)
		if eks, ok := aws.EKS(s); ok && slices.Contains(eks.Subnets, subnet.ID) {
			members.add(subnet.From, subnet.VPC)
		}
	}
	vpcGap := aws.Instances.Need("the cluster's VPC, which its Nodes and their instances tell")
	cluster.VPC = firstKnown(orFailure(vpcGap, aws.Instances.GapForMore(s)), vpcs.verdict(nil, members), all.only())
	return cluster
}

// orFailure prefers the gap of a read that failed, since it names the permission or the fault.
func orFailure(gap, read *fact.Gap) *fact.Gap {
	if read.Tried {
		return read
	}
	return gap
}

func regionOf(s *snapshot.Snapshot) string {
	for _, node := range kube.Nodes.Seen(s) {
		if region := aws.RegionOfZone(node.Zone()); region != "" {
			return region
		}
	}
	if eks, ok := aws.EKS(s); ok && regionOfRecord(eks) != "" {
		return regionOfRecord(eks)
	}
	regions := votes{}
	for _, subnet := range aws.Subnets.Seen(s) {
		regions.add(subnet.From, aws.RegionOfZone(subnet.Zone))
	}
	return regions.only().Or("")
}
