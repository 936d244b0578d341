package snapshot

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Cluster says which cluster a snapshot is of.
type Cluster struct {
	Name fact.Fact[string]
	VPC  fact.Fact[string]
	// Region is "" where nothing names it.
	Region string
	Access Access
	// Gone is set if a plan deletes it.
	Gone bool
}

// Access holds the choices that led a live read to the cluster. Printed
// commands repeat them, so that a pasted remedy reaches the same cluster.
type Access struct{ Kubeconfig, Context, Profile string }

// EKS returns the cluster as EKS describes it, if that was read.
func (s *Snapshot) EKS() (*EKSCluster, bool) { return first(EKSClustersOf(s).Seen()) }

// Kops returns the cluster's kops spec, if one was given.
func (s *Snapshot) Kops() (*KopsSpec, bool) { return first(KopsSpecsOf(s).Seen()) }

// votes collects what several records say about one value.
type votes map[string]*vote

type vote struct {
	count int
	from  fact.Origin
}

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

func firstKnown(gap *fact.Gap, guesses ...fact.Fact[string]) fact.Fact[string] {
	for _, guess := range guesses {
		if guess.IsKnown() {
			return guess
		}
	}
	return fact.Unknown[string](gap)
}

// witnesses are the things that can name a cluster or its VPC, the most trusted first.
type witnesses struct{ described, nodes, controllers, balancers votes }

func newWitnesses() witnesses { return witnesses{votes{}, votes{}, votes{}, votes{}} }

func (w witnesses) verdict(gap *fact.Gap, lastResort votes) fact.Fact[string] {
	return firstKnown(gap, w.described.only(), w.nodes.most(), w.controllers.only(), w.balancers.most(), lastResort.only())
}

func hear(s *Snapshot) (names, vpcs witnesses) {
	names, vpcs = newWitnesses(), newWitnesses()
	for _, eks := range EKSClustersOf(s).Seen() {
		names.described.add(eks.From, eks.ID)
		vpcs.described.add(eks.From, eks.VPC)
	}
	for _, spec := range KopsSpecsOf(s).Seen() {
		names.described.add(spec.From, spec.Name)
		vpcs.described.add(spec.From, spec.VPC)
	}
	if s.Filled.IsNew && IsStandIn(s.Filled.Spec.VPC) {
		vpcs.described.add(s.Filled.Spec.From, s.Filled.Spec.VPC)
	}
	for _, node := range NodesOf(s).Seen() {
		if instance, ok := InstancesOf(s).Find(node.InstanceID()); ok {
			names.nodes.add(instance.From, instance.Tags.Clusters()...)
			vpcs.nodes.add(instance.From, instance.VPC)
		}
	}
	hearController := func(containers []Container, from fact.Origin) {
		for i := range containers {
			if c := &containers[i]; len(c.Flags) > 0 && c.IsLoadBalancerController() {
				names.controllers.add(from, c.LiteralFlag("cluster-name"))
				vpcs.controllers.add(from, c.LiteralFlag("aws-vpc-id"))
			}
		}
	}
	for _, deployment := range DeploymentsOf(s).Seen() {
		hearController(deployment.Containers, deployment.From)
	}
	for _, pod := range PodsOf(s).Seen() {
		hearController(pod.Containers, pod.From)
	}
	for _, line := range LogLinesOf(s).Seen() {
		names.controllers.add(line.From, line.Cluster)
	}
	for _, service := range ServicesOf(s).Seen() {
		for _, host := range service.Addresses {
			if balancer, ok := s.BalancerAt(host); ok {
				names.balancers.add(balancer.From, s.TagsOf(balancer.ID).Clusters()...)
				vpcs.balancers.add(balancer.From, balancer.VPC)
			}
		}
	}
	return names, vpcs
}

// LiteralFlag returns a flag's value, or "" if it still holds a variable or a placeholder.
func (c *Container) LiteralFlag(name string) string {
	if value := c.Flags[name]; !strings.ContainsAny(value, "$<") {
		return value
	}
	return ""
}

func identify(s *Snapshot, opts Options) Cluster {
	names, vpcs := hear(s)
	cluster := Cluster{Region: regionOf(s), Access: opts.Access, Gone: s.Cluster.Gone}

	tagged := votes{}
	for _, instance := range InstancesOf(s).Seen() {
		tagged.add(instance.From, instance.Tags.Clusters()...)
	}
	for _, resource := range BalancerTagsOf(s).Seen() {
		tagged.add(resource.From, resource.Tags.Clusters()...)
	}
	nameGap := &fact.Gap{Needs: "the cluster's name", Get: "pass --cluster-name NAME"}
	cluster.Name = names.verdict(orFailure(nameGap, InstancesOf(s).Gap()), tagged)
	// A plan may give the cluster's successor another name.
	if eks, ok := s.EKS(); opts.Name != "" && opts.Name != cluster.Name.Value() && (!ok || !eks.IsNew()) {
		cluster.Name = fact.Known(opts.Name, fact.Origin{Source: "--cluster-name"})
	}

	members, all := votes{}, votes{}
	for _, instance := range InstancesOf(s).Seen() {
		if instance.Tags.Names(cluster.Name.Value()) {
			members.add(instance.From, instance.VPC)
		}
	}
	for _, subnet := range SubnetsOf(s).Seen() {
		all.add(subnet.From, subnet.VPC)
		if eks, ok := s.EKS(); ok && slices.Contains(eks.Subnets, subnet.ID) {
			members.add(subnet.From, subnet.VPC)
		}
	}
	vpcGap := &fact.Gap{Needs: "the cluster's VPC, which its Nodes and their instances tell", Kind: Instances.Name}
	cluster.VPC = firstKnown(orFailure(vpcGap, InstancesOf(s).Gap()), vpcs.verdict(nil, members), all.only())
	return cluster
}

// orFailure prefers the gap of a read that failed, since it names the permission or the fault.
func orFailure(gap, read *fact.Gap) *fact.Gap {
	if read.Tried {
		return read
	}
	return gap
}

var regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+`)

// RegionOfZone returns the region that a zone's name begins with, or "".
func RegionOfZone(zone string) string { return regionPattern.FindString(zone) }

func regionOf(s *Snapshot) string {
	for _, node := range NodesOf(s).Seen() {
		if region := RegionOfZone(node.Zone()); region != "" {
			return region
		}
	}
	if eks, ok := s.EKS(); ok {
		if parts := strings.Split(eks.ARN, ":"); len(parts) > 3 {
			return parts[3]
		}
	}
	regions := votes{}
	for _, subnet := range SubnetsOf(s).Seen() {
		regions.add(subnet.From, RegionOfZone(subnet.Zone))
	}
	return regions.only().Value()
}
