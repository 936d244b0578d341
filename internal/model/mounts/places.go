package mounts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Place is where a mount comes from: a node's first interface, whatever the pod's groups and policies. On Fargate that is
// the pod's own.
type Place struct {
	// Zone is "" if it is not known. Class is nil if there is a Gap.
	Zone  string
	Class *reach.Class
	Gap   *fact.Gap
}

// PlaceOf returns that of the Node with the name.
func PlaceOf(s *snapshot.Snapshot, name string) Place {
	fleet, gap := fleets.OfNodes(s).Of(name).Unpack()
	if gap == nil {
		return placeIn(fleet.Class)
	}
	node, isRead := kube.Nodes.Find(s, name)
	switch {
	case !isRead:
		return Place{Gap: kube.Nodes.GapForMore(s)}
	case node.ComputeType() == "hybrid":
		return Place{Gap: fact.Need("the path from hybrid nodes, which is not followed", "try the mount on one of them")}
	}
	return Place{Zone: node.Zone(), Gap: gap}
}

func placeIn(class *reach.Class) Place { return Place{Zone: class.Subnet.Zone, Class: class} }

// Places is where pods may be put.
type Places struct {
	All []Place
	// Gap is set if there may be more.
	Gap *fact.Gap
}

func (p *Places) add(place Place) { p.All = xslices.AppendNew(p.All, place) }

// Possible returns where the selectors, affinities and tolerations allow the next pod. Room plays no part.
func (u *Use) Possible(s *snapshot.Snapshot) Places {
	pod, exists := xslices.First(u.Pods)
	switch {
	case !exists:
		return u.ofTemplate(s)
	case placement.IsOnFargate(pod):
		return ofFargatePod(s, pod)
	case pod.Node != "" && pod.IsOfDaemonSet():
		return Places{}
	}
	request, gap := placement.RequestOf(s, pod).Unpack()
	switch {
	case request.Demand == nil:
		return Places{Gap: gap}
	case pod.Node != "" && request.NamesNode():
		return Places{}
	}
	return placesFor(s, request.Demand)
}

func (u *Use) ofTemplate(s *snapshot.Snapshot) Places {
	template := placement.Template{Subject: u.Workload, Workload: u.Template}
	if len(aws.FargateProfiles.Seen(s)) > 0 && u.Workload.Type != kube.DaemonSets.Spec().Subject {
		profile, gap := fact.Then(fargate.OfTemplate(s, template), func(pod fargate.Pod) fact.Fact[*aws.FargateProfile] {
			if pod.Hosting != nil && pod.OnEC2 {
				return fact.Absent[*aws.FargateProfile](pod.From)
			}
			return fargate.Selecting(s, pod)
		}).Unpack()
		if gap != nil {
			return Places{Gap: gap}
		} else if profile != nil {
			return inProfile(s, profileKey{name: profile.ID})
		}
	}
	demand := template.Demand()
	source := u.Mount.Or(Mount{}).Source
	if volume, ok := kube.Volumes.Find(s, source.Name); ok && source == kube.Volumes.Ref(volume.Name) {
		demand.Ties = append(demand.Ties, placement.Tie{Affinity: volume.Affinity})
	} else if class, ok := kube.StorageClasses.Find(s, source.Name); ok {
		demand.Ties = append(demand.Ties, placement.Tie{Affinity: volumes.Topology(class)})
	}
	return placesFor(s, demand)
}

func ofFargatePod(s *snapshot.Snapshot, pod *kube.Pod) Places {
	key := profileKey{name: pod.Labels[placement.ProfileKey]}
	if pod.Node != "" {
		key.like = PlaceOf(s, pod.Node).Class
	}
	return inProfile(s, key)
}

// A profileKey names a Fargate profile, and the class whose security groups the pod has. That is nil if they are not known.
type profileKey struct {
	name string
	like *reach.Class
}

var inProfile = snapshot.DeriveBy(func(s *snapshot.Snapshot, key profileKey) (places Places) {
	profile, gap := aws.FargateProfiles.Require(s, key.name).Unpack()
	if gap != nil || len(profile.Subnets) == 0 {
		return Places{Gap: cmp.Or(gap, fargate.Undescribed)}
	}
	for _, id := range profile.Subnets {
		subnet, gap := aws.Subnets.Require(s, id).Unpack()
		if places.Gap = cmp.Or(places.Gap, gap); gap != nil {
			continue
		}
		class := &reach.Class{Name: "pods on Fargate", Subnet: subnet, SourcePorts: reach.LinuxPorts}
		if key.like != nil {
			class.Groups = key.like.Groups
		}
		places.add(placeIn(class))
	}
	return places
})

// placesFor takes the nodes that there are, and for other zones those that their groups may launch.
var placesFor = snapshot.DeriveBy(func(s *snapshot.Snapshot, d *placement.Demand) Places {
	places := Places{Gap: kube.Nodes.Incomplete(s)}
	classes := placement.Classes(s, d)
	for _, class := range classes {
		if admits(d, class.Nodes[0]) {
			for _, place := range spreadOf(s, class).places {
				places.add(place)
			}
		}
	}
	present := xslices.GroupBy(places.All, func(p Place) string { return p.Zone })
	for _, class := range classes {
		places.Gap = fact.FirstGap(places.Gap, spreadOf(s, class).gap)
		for _, launch := range spreadOf(s, class).launches {
			if zone := launch.Subnet.Zone; present[zone] == nil && !slices.Contains(d.Keys(), volumes.ZoneIDKey) &&
				admits(d, movedTo(class.Nodes[0], zone)) {
				places.add(placeIn(launch.Class))
			}
		}
	}
	if len(classes) == 0 && len(d.Keys()) == 0 && hosts.IsPlanned(s) {
		for _, launch := range fleets.Launches(s) {
			places.add(placeIn(launch.Class))
		}
	}
	return places
})

func admits(d *placement.Demand, node *kube.Node) bool {
	_, isKeptOff := placement.Untolerated(d.Placement, placement.Settled(node).Taints)
	isUntied := func(tie placement.Tie) bool { return !placement.Selects(kube.Placement{Required: tie.Affinity}, node) }
	return !isKeptOff && !node.Deleting && !node.IsWindows() && d.Allows(node.Zone()) && placement.Selects(d.Placement, node) &&
		!slices.ContainsFunc(d.Ties, isUntied)
}

func movedTo(node *kube.Node, zone string) *kube.Node {
	next := *node
	next.Name, next.Labels = "", maps.Clone(node.Labels)
	for _, key := range volumes.ZoneKeys {
		if next.Labels[key] != "" {
			next.Labels[key] = zone
		}
	}
	return &next
}

// A spread is where the nodes of a class lie, and where their groups may launch more.
type spread struct {
	places   []Place
	launches []fleets.Launch
	// gap is set if they may launch elsewhere too.
	gap *fact.Gap
}

var spreadOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, class *placement.Class) spread {
	places := xslices.Map(class.Nodes, func(node *kube.Node) Place { return PlaceOf(s, node.Name) })
	groups := xslices.Map(class.Nodes, func(node *kube.Node) string { return groupsByNode(s)[node.Name] })
	launchesOf := func(group string) []fleets.Launch { return fleets.LaunchesOf(s, group) }
	groups = xslices.Distinct(groups)
	unread := xslices.Map(groups, func(group string) *fact.Gap { return fleets.UnreadLaunches(s, group) })
	return spread{xslices.Distinct(places), xslices.FlatMap(groups, launchesOf), fact.FirstGap(unread...)}
})

var groupsByNode = snapshot.Derive(func(s *snapshot.Snapshot) map[string]string {
	groups := map[string]string{}
	for _, h := range slices.Concat(hosts.All(s), hosts.Managed(s)) {
		if h.Node != nil {
			groups[h.Node.Name] = h.Group
		}
	}
	return groups
})

// SubnetFor returns the subnet for a new mount target in a subnet's zone: the first there that has nodes, or else that one.
func SubnetFor(s *snapshot.Snapshot, own *aws.Subnet) *aws.Subnet {
	fleet, ok := xslices.Find(fleets.OfNodes(s).All, func(f *fleets.Fleet) bool { return f.Subnet.Zone == own.Zone })
	if !ok {
		return own
	}
	return fleet.Subnet
}
