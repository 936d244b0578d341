package cluster

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The AWS CLI and kubectl each have a current setting of their own, so saved replies can be of another region,
// account or cluster than the objects beside them. Joined, the two would give findings that neither has.

// landmarks are what a cluster's own objects tell of its place in AWS.
type landmarks struct {
	region, name, account string
	// instances holds those of the Nodes, and ready one that surely runs and is visible to the account, or "".
	instances map[string]bool
	ready     string
	// addresses holds the Nodes'.
	addresses []netip.Addr
	// hosts holds the names of its load balancers.
	hosts map[string]bool
}

func landmarksOf(reads snapshot.Reads) landmarks {
	marks := landmarks{instances: map[string]bool{}, hosts: kube.BalancerHosts(reads)}
	s := present(onlyKinds(reads, kube.Nodes, kube.Deployments, kube.Services))
	names, _ := collectVotes(s)
	for _, node := range kube.Nodes.Seen(s) {
		if id := node.InstanceID(); id != "" {
			marks.instances[id], marks.addresses = true, append(marks.addresses, node.Address)
		}
		if node.InstanceID() != "" && node.IsReady() && node.ComputeType() == "" && !redact.Suspected(node.InstanceID()) {
			marks.ready = node.InstanceID()
		}
		if node.ComputeType() != "hybrid" && marks.region == "" {
			marks.region = aws.RegionOfZone(node.Zone())
		}
		names.controllers.add(node.From, node.Labels["alpha.eksctl.io/cluster-name"])
	}
	marks.name = names.controllers.only().Or("")
	if clusters := aws.EKSClusters.ReadIn(reads...); marks.region == "" && len(clusters) > 0 {
		marks.region = regionOfRecord(clusters[0])
	}
	marks.account = marks.accountIn(reads)
	return marks
}

// regionOfRecord returns "" if the record does not tell.
func regionOfRecord(record snapshot.Record) string {
	var place string
	switch r := record.(type) {
	case *aws.Subnet:
		place = r.Zone
	case *aws.Instance:
		place = r.Zone
	case *aws.Interface:
		place = r.Zone.Fact(r.From).Or("")
	case *aws.Zone:
		place = r.ID
	case *aws.Balancer:
		place, _ = xslices.First(r.Zones)
	case *aws.ScalingGroup:
		place, _ = xslices.First(r.Zones)
	case *aws.TargetGroup:
		place = r.ID
	case *aws.EKSCluster:
		place = r.ARN
	case *aws.Queue:
		place = r.Region
	}
	if parts := strings.Split(place, ":"); len(parts) > 3 {
		place = parts[3]
	}
	return aws.RegionOfZone(place)
}

// isTiedBy reports whether a record shows that the reply which holds it is of the cluster's account and region.
func (m landmarks) isTiedBy(record snapshot.Record) bool {
	switch r := record.(type) {
	case *aws.Instance:
		return m.instances[r.ID] || (m.name != "" && r.Tags.Names(m.name) && !m.isElsewhere(r))
	case *aws.Interface:
		return r.Instance != "" && m.instances[r.Instance]
	case *aws.ScalingGroup:
		return slices.ContainsFunc(r.Instances, func(id string) bool { return m.instances[id] })
	case *aws.Balancer:
		return m.hosts[strings.ToLower(r.DNSName)]
	case *aws.EKSCluster:
		return r.ID == m.name && !m.isElsewhere(r)
	}
	return false
}

func (m landmarks) isElsewhere(record snapshot.Record) bool {
	region := regionOfRecord(record)
	return region != "" && m.region != "" && region != m.region
}

// Every VPC has some of each of these.
var neverEmpty = []snapshot.Kind{aws.Subnets, aws.RouteTables, aws.SecurityGroups, aws.NetworkACLs}

// contradiction says what shows by itself that a reply is not the cluster's, or is "".
func (m landmarks) contradiction(read *snapshot.Read) string {
	for _, list := range read.Lists {
		mustHaveSome := (m.region != "" && slices.Contains(neverEmpty, list.Kind)) ||
			(m.ready != "" && (list.Kind == aws.Instances || list.Kind == aws.Interfaces))
		if mustHaveSome && list.Failure == nil && !list.Continues && len(read.Records[list.Kind]) == 0 {
			return "a list of " + list.Kind.Name() + " is empty"
		}
	}
	if reason := m.otherRegionOfKeys(read); reason != "" && len(read.Lists) > 0 {
		return reason
	}
	for _, kind := range snapshot.Kinds() {
		records := read.Records[kind]
		if len(records) > 0 &&
			!slices.ContainsFunc(records, func(record snapshot.Record) bool { return !m.isElsewhere(record) }) {
			return "the cluster is in " + m.region + ", and these are of " + regionOfRecord(records[0])
		}
	}
	return ""
}

// lacksNodes says that replies of which none is tied to the cluster show other machines than its Nodes, or is "".
// A Node that is not Ready or is Auto Mode's may have no instance to show, so then another cluster's name has to confirm it.
func (m landmarks) lacksNodes(reads snapshot.Reads) string {
	isPartial := func(read *snapshot.Read) bool {
		return slices.ContainsFunc(read.Lists, func(l snapshot.List) bool {
			return (l.Kind == aws.Instances || l.Kind == aws.Interfaces) && (l.Continues || l.Failure != nil)
		})
	}
	machines := map[string]bool{}
	for _, instance := range aws.Instances.ReadIn(reads...) {
		machines[instance.ID] = true
	}
	instances := len(machines)
	for _, eni := range aws.Interfaces.ReadIn(reads...) {
		if eni.Instance != "" {
			machines[eni.Instance] = true
		}
	}
	clusters := aws.EKSClusters.ReadIn(reads...)
	switch {
	case slices.ContainsFunc(reads, isPartial):
	case m.ready != "" && instances > 1: // a single one was asked for by its id
		return "the instances include none of the Nodes', such as " + m.ready
	case m.name != "" && len(clusters) > 0 && len(m.instances) > 0 &&
		(len(machines) > 0 || m.liesOutside(aws.Subnets.ReadIn(reads...))):
		return "the cluster's own objects name it " + m.name + ", and these are of " + clusters[0].ID
	}
	return ""
}

// liesOutside reports whether there are subnets, and the Nodes' addresses are known to be in none of them.
func (m landmarks) liesOutside(subnets []*aws.Subnet) bool {
	for _, subnet := range subnets {
		for _, address := range m.addresses {
			if !address.IsValid() ||
				slices.ContainsFunc(subnet.Ranges, func(r netip.Prefix) bool { return r.Contains(address) }) {
				return false
			}
		}
	}
	return len(subnets) > 0
}

func isSavedRegionalReply(read *snapshot.Read) bool {
	kinds := slices.Collect(maps.Keys(read.Records))
	for _, list := range read.Lists {
		kinds = append(kinds, list.Kind)
	}
	isOther := func(kind snapshot.Kind) bool {
		return kind.Spec().Source != snapshot.FromAWS || kind.Spec().Scope == snapshot.InAccount
	}
	return !read.Live && len(kinds) > 0 && !slices.ContainsFunc(kinds, isOther)
}

// foreignReplies returns why each saved reply that is not the cluster's is not. What was saved beside
// such a reply goes with it, unless something in that folder is tied to the cluster.
func foreignReplies(reads snapshot.Reads) map[*snapshot.Read]string {
	replies := xslices.Filter(reads, isSavedRegionalReply)
	if len(replies) == 0 {
		return nil
	}
	marks, reasons := landmarksOf(reads), map[*snapshot.Read]string{}
	isTied := func(read *snapshot.Read) (tied bool) {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) { tied = tied || marks.isTiedBy(record) })
		return tied
	}
	lacksNodes := ""
	if !slices.ContainsFunc(replies, isTied) {
		lacksNodes = marks.lacksNodes(replies)
	}
	for _, folder := range xslices.GroupBy(replies, (*snapshot.Read).Folder) {
		shared := ""
		for _, read := range folder {
			if reason := marks.contradiction(read); reason != "" {
				reasons[read] = reason
				shared = reason
			} else if reason := cmp.Or(marks.otherKeys(read), marks.otherCertificates(read)); reason != "" {
				reasons[read] = reason
			}
		}
		shared = cmp.Or(shared, lacksNodes)
		if shared == "" || (marks.ready == "" && lacksNodes == "") || slices.ContainsFunc(folder, isTied) {
			continue
		}
		for _, read := range folder {
			reasons[read] = shared
		}
	}
	return reasons
}

// separateForeign takes from each part the replies that are not its own, and says so in the reads that they came from.
// Where those describe an EKS cluster, they become a part of their own.
func separateForeign(parts []Part, originals snapshot.Reads) []Part {
	remarks, isUsed := map[string]string{}, map[string]bool{}
	var others []Part
	for i := range parts {
		part := &parts[i]
		reasons := foreignReplies(part.Reads)
		var own, foreign snapshot.Reads
		for _, read := range part.Reads {
			if reason := reasons[read]; reason != "" {
				remarks[read.Place()] = reason
				foreign = append(foreign, read)
			} else {
				isUsed[read.Place()] = true
				own = append(own, read)
			}
		}
		part.Reads = own
		if clusters := aws.EKSClusters.ReadIn(foreign...); len(clusters) > 0 {
			others = append(others, Part{Name: clusters[0].ID, Reads: foreign})
			part.Name = landmarksOf(own).name
		}
	}
	for _, read := range originals {
		if reason := remarks[read.Place()]; reason != "" && !isUsed[read.Place()] {
			read.Remark = "not this cluster's, and not used for it, since " + reason +
				"; save them again in the cluster's account and region"
		}
	}
	return append(parts, others...)
}
