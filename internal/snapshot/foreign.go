package snapshot

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// The AWS CLI and kubectl each have a current setting of their own, so saved replies can be of another region,
// account or cluster than the objects beside them. Joined, the two would give findings that neither has.

// landmarks are what a cluster's own objects tell of its place in AWS.
type landmarks struct {
	region, name string
	// instances holds those of the Nodes, and ready one that surely runs and is visible to the account, or "".
	instances map[string]bool
	ready     string
	// addresses holds the Nodes'.
	addresses []netip.Addr
	// hosts holds the names of its load balancers.
	hosts map[string]bool
}

func landmarksOf(reads []*Read) landmarks {
	marks := landmarks{instances: map[string]bool{}, hosts: map[string]bool{}}
	s, _ := build(onlyKinds(reads, Nodes, Deployments, Services, Ingresses), Options{}, false)
	names, _ := hear(s)
	for _, node := range NodesOf(s).Seen() {
		if id := node.InstanceID(); id != "" {
			marks.instances[id], marks.addresses = true, append(marks.addresses, node.Address)
		}
		if node.InstanceID() != "" && node.IsReady() && node.ComputeType() == "" && !LooksRedacted(node.InstanceID()) {
			marks.ready = node.InstanceID()
		}
		if node.ComputeType() != "hybrid" && marks.region == "" {
			marks.region = RegionOfZone(node.Zone())
		}
		names.controllers.add(node.From, node.Labels["alpha.eksctl.io/cluster-name"])
	}
	marks.name = names.controllers.only().Value()
	var hosts []string
	for _, service := range ServicesOf(s).Seen() {
		hosts = append(hosts, service.Addresses...)
	}
	for _, ingress := range IngressesOf(s).Seen() {
		hosts = append(hosts, ingress.Addresses...)
	}
	for _, host := range hosts {
		marks.hosts[strings.ToLower(host)] = true
	}
	if clusters := RecordsOf[*EKSCluster](EKSClusters, reads...); marks.region == "" && len(clusters) > 0 {
		marks.region = regionOfRecord(clusters[0])
	}
	return marks
}

// regionOfRecord returns "" if the record does not tell.
func regionOfRecord(record Record) string {
	var place string
	switch r := record.(type) {
	case *Subnet:
		place = r.Zone
	case *Instance:
		place = r.Zone
	case *Interface:
		place = r.Zone
	case *Zone:
		place = r.ID
	case *Balancer:
		place, _ = first(r.Zones)
	case *ScalingGroup:
		place, _ = first(r.Zones)
	case *TargetGroup:
		place = r.ID
	case *EKSCluster:
		place = r.ARN
	}
	if parts := strings.Split(place, ":"); len(parts) > 3 {
		place = parts[3]
	}
	return RegionOfZone(place)
}

// isTiedBy reports whether a record shows that the reply which holds it is of the cluster's account and region.
func (m landmarks) isTiedBy(record Record) bool {
	switch r := record.(type) {
	case *Instance:
		return m.instances[r.ID] || (m.name != "" && r.Tags.Names(m.name) && !m.isElsewhere(r))
	case *Interface:
		return r.Instance != "" && m.instances[r.Instance]
	case *ScalingGroup:
		return slices.ContainsFunc(r.Instances, func(id string) bool { return m.instances[id] })
	case *Balancer:
		return m.hosts[strings.ToLower(r.DNSName)]
	case *EKSCluster:
		return r.ID == m.name && !m.isElsewhere(r)
	}
	return false
}

func (m landmarks) isElsewhere(record Record) bool {
	region := regionOfRecord(record)
	return region != "" && m.region != "" && region != m.region
}

// Every VPC has some of each of these.
var neverEmpty = []*Kind{Subnets, RouteTables, SecurityGroups, NetworkACLs}

// contradiction says what shows by itself that a reply is not the cluster's, or is "".
func (m landmarks) contradiction(read *Read) string {
	for _, list := range read.Lists {
		mustHaveSome := (m.region != "" && slices.Contains(neverEmpty, list.Kind)) || (m.ready != "" && (list.Kind == Instances || list.Kind == Interfaces))
		if mustHaveSome && list.Failure == nil && !list.Continues && len(read.Records[list.Kind]) == 0 {
			return "a list of " + list.Kind.Name + " is empty"
		}
	}
	for _, kind := range Kinds() {
		records := read.Records[kind]
		if len(records) > 0 && !slices.ContainsFunc(records, func(record Record) bool { return !m.isElsewhere(record) }) {
			return "the cluster is in " + m.region + ", and these are of " + regionOfRecord(records[0])
		}
	}
	return ""
}

// lacksNodes says that replies of which none is tied to the cluster show other machines than its Nodes, or is "".
// A Node that is not Ready or is Auto Mode's may have no instance to show, so then another cluster's name has to confirm it.
func (m landmarks) lacksNodes(reads []*Read) string {
	isPartial := func(read *Read) bool {
		return slices.ContainsFunc(read.Lists, func(l List) bool {
			return (l.Kind == Instances || l.Kind == Interfaces) && (l.Continues || l.Failure != nil)
		})
	}
	machines := map[string]bool{}
	for _, instance := range RecordsOf[*Instance](Instances, reads...) {
		machines[instance.ID] = true
	}
	instances := len(machines)
	for _, eni := range RecordsOf[*Interface](Interfaces, reads...) {
		if eni.Instance != "" {
			machines[eni.Instance] = true
		}
	}
	clusters := RecordsOf[*EKSCluster](EKSClusters, reads...)
	switch {
	case slices.ContainsFunc(reads, isPartial):
	case m.ready != "" && instances > 1: // a single one was asked for by its id
		return "the instances include none of the Nodes', such as " + m.ready
	case m.name != "" && len(clusters) > 0 && len(m.instances) > 0 && (len(machines) > 0 || m.liesOutside(RecordsOf[*Subnet](Subnets, reads...))):
		return "the cluster's own objects name it " + m.name + ", and these are of " + clusters[0].ID
	}
	return ""
}

// liesOutside reports whether there are subnets, and the Nodes' addresses are known to be in none of them.
func (m landmarks) liesOutside(subnets []*Subnet) bool {
	for _, subnet := range subnets {
		for _, address := range m.addresses {
			if !address.IsValid() || slices.ContainsFunc(subnet.Ranges, func(r netip.Prefix) bool { return r.Contains(address) }) {
				return false
			}
		}
	}
	return len(subnets) > 0
}

// IAM has no regions.
var globalKinds = []*Kind{Callers, Roles, InstanceProfiles, OIDCProviders}

func isSavedRegionalReply(read *Read) bool {
	kinds := slices.Collect(maps.Keys(read.Records))
	for _, list := range read.Lists {
		kinds = append(kinds, list.Kind)
	}
	isOther := func(kind *Kind) bool { return !kind.FromAWS() || slices.Contains(globalKinds, kind) }
	return !read.Live && len(kinds) > 0 && !slices.ContainsFunc(kinds, isOther)
}

// foreignReplies returns why each saved reply that is not the cluster's is not. What was saved beside
// such a reply goes with it, unless something in that folder is tied to the cluster.
func foreignReplies(reads []*Read) map[*Read]string {
	replies := slices.DeleteFunc(slices.Clone(reads), func(read *Read) bool { return !isSavedRegionalReply(read) })
	if len(replies) == 0 {
		return nil
	}
	marks, reasons := landmarksOf(reads), map[*Read]string{}
	isTied := func(read *Read) (tied bool) {
		read.EachRecord(func(_ *Kind, record Record) { tied = tied || marks.isTiedBy(record) })
		return tied
	}
	lacksNodes := ""
	if !slices.ContainsFunc(replies, isTied) {
		lacksNodes = marks.lacksNodes(replies)
	}
	for _, folder := range GroupBy(replies, func(read *Read) []string { return []string{read.folder()} }) {
		shared := ""
		for _, read := range folder {
			if reason := marks.contradiction(read); reason != "" {
				reasons[read] = reason
				shared = reason
			}
		}
		if shared = cmp.Or(shared, lacksNodes); shared == "" || (marks.ready == "" && lacksNodes == "") || slices.ContainsFunc(folder, isTied) {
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
func separateForeign(parts []Part, originals []*Read) []Part {
	remarks, isUsed := map[string]string{}, map[string]bool{}
	var others []Part
	for i := range parts {
		part := &parts[i]
		reasons := foreignReplies(part.Reads)
		var own, foreign []*Read
		for _, read := range part.Reads {
			if reason := reasons[read]; reason != "" {
				remarks[read.place()] = reason
				foreign = append(foreign, read)
			} else {
				isUsed[read.place()] = true
				own = append(own, read)
			}
		}
		part.Reads = own
		if clusters := RecordsOf[*EKSCluster](EKSClusters, foreign...); len(clusters) > 0 {
			others = append(others, Part{Name: clusters[0].ID, Reads: foreign})
			part.Name = landmarksOf(own).name
		}
	}
	for _, read := range originals {
		if reason := remarks[read.place()]; reason != "" && !isUsed[read.place()] {
			read.Remark = "not this cluster's, and not used for it, since " + reason + "; save them again in the cluster's account and region"
		}
	}
	return append(parts, others...)
}
