package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// fill lays installers' files over all else. The first makes the cluster, unless that exists, and each adds the groups that were not observed.
func (d *draft) fill(plans []*Plan) {
	plans = slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool { return p.Spec == nil })
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(plans, func(a, b *Plan) int { return rank[a.Spec.Bare] - rank[b.Spec.Bare] })
	for i, plan := range plans {
		d.fills, d.plan = true, plan
		if i == 0 {
			d.Filled = Filled{Spec: plan.Spec, IsNew: !d.exists(plan)}
			if d.Filled.IsNew {
				d.apply(plan)
			} else {
				d.putAll(slices.Clone(plan.Spec.Running))
			}
		}
		for _, group := range plan.Spec.Groups {
			d.fillGroup(group)
		}
	}
}

func holds[T Record](table *Table[T], fits func(T) bool) bool {
	for _, record := range table.byKey {
		if fits(record) {
			return true
		}
	}
	return false
}

// exists reports whether anything shows that the file has been applied. Stand-ins would then double what is there.
func (d *draft) exists(plan *Plan) bool {
	name := plan.Cluster
	return len(EKSClustersOf(d.Snapshot).byKey)+len(NodesOf(d.Snapshot).byKey)+len(ServicesOf(d.Snapshot).byKey)+len(PodsOf(d.Snapshot).byKey)+len(DeploymentsOf(d.Snapshot).byKey) > 0 ||
		holds(InstancesOf(d.Snapshot), func(i *Instance) bool { return !i.Gone && i.Tags.Names(name) }) ||
		holds(BalancerTagsOf(d.Snapshot), func(r *Resource) bool { return r.Tags.Names(name) }) ||
		holds(SubnetsOf(d.Snapshot), func(s *Subnet) bool {
			return isMadeFor(s.Tags, name) && !slices.ContainsFunc(plan.Spec.Subnets, func(e *SpecSubnet) bool { return e.ID == s.ID })
		})
}

func (g *SpecGroup) isMarked(tags Tags) bool {
	for key, value := range g.Marks {
		if tags[key] == value {
			return true
		}
	}
	return false
}

func (d *draft) fillGroup(g *SpecGroup) {
	if slices.ContainsFunc(d.Filled.Groups, func(other FilledGroup) bool { return other.ID == g.ID }) {
		return
	}
	isOwn := func(tags Tags) bool {
		return g.isMarked(tags) && (tags.Names(d.plan.Cluster) || isMadeFor(tags, d.plan.Cluster))
	}
	_, isManaged := NodeGroupsOf(d.Snapshot).byKey[g.ID]
	isDescribed := isManaged || holds(ScalingGroupsOf(d.Snapshot), func(s *ScalingGroup) bool { return isOwn(s.Tags) || (g.Tool == Kops && s.ID == g.ID) })
	switch {
	case isDescribed && g.Tool == Eksctl: // its user data tells more than the file. That of kops tells nothing
	case isDescribed, holds(NodesOf(d.Snapshot), func(n *Node) bool { return g.isMarked(n.Labels) }), holds(InstancesOf(d.Snapshot), func(i *Instance) bool { return !i.Gone && isOwn(i.Tags) }):
		if data := g.UserData; data != nil && len(data.Bootstraps[0].KubeletConfig)+len(data.Bootstraps[0].KubeletFlags.Flags) > 0 {
			d.Filled.Groups = append(d.Filled.Groups, FilledGroup{SpecGroup: g})
		}
	default:
		d.Filled.Groups = append(d.Filled.Groups, FilledGroup{g, true})
		d.putAll(slices.Clone(g.Pieces))
		d.placeGroup(g)
		d.guardGroup(g)
	}
}

// placeGroup gives a new group the observed subnets where there are such.
func (d *draft) placeGroup(g *SpecGroup) {
	var subnets, zones []string
	for _, entry := range g.Subnets {
		id, zone := entry.ID, entry.Zone
		if subnet, ok := d.SubnetOf(d.plan.Cluster, d.plan.Spec, entry); ok {
			id, zone = subnet.ID, subnet.Zone
		}
		if len(g.Zones) == 0 || zone == "" || IsStandIn(zone) || slices.Contains(g.Zones, zone) {
			subnets, zones = with(subnets, id), with(zones, zone)
		}
	}
	if len(subnets) == 0 || slices.ContainsFunc(zones, func(zone string) bool { return zone == "" || IsStandIn(zone) }) {
		zones = g.Zones
	}
	if len(subnets) == 0 { // with none it would pass every check on its network
		subnets = []string{StandIn("subnet", "of-"+g.Name)}
	}
	scaler := g.ID
	if group, ok := edit(d, NodeGroupsOf(d.Snapshot), g.ID); ok {
		group.Subnets, scaler = subnets, group.ScalingGroups[0]
	}
	if group, ok := edit(d, ScalingGroupsOf(d.Snapshot), scaler); ok {
		group.Subnets, group.Zones = subnets, zones
	}
}

// guardGroup gives a new group its launch template, with the cluster's observed security groups for their stand-ins.
func (d *draft) guardGroup(g *SpecGroup) {
	if g.Template == nil {
		return
	}
	template, ids := d.copyOf(g.Template).(*LaunchTemplate), slices.Clone(g.Template.Groups[0])
	for i, id := range ids {
		if name, isShared := g.Shares[id]; isShared && !d.Filled.IsNew {
			ids[i] = d.observedGroup(id, name)
		}
	}
	if g.Own != nil {
		own := d.copyOf(g.Own).(*SecurityGroup)
		SecurityGroupsOf(d.Snapshot).set(own)
		if own.HasRules = d.Filled.IsNew; !own.HasRules && len(g.Shares) == 0 {
			ids = append(ids, AfterApply) // the observed groups are yet to get their rules for it
		}
	}
	template.Groups = [][]string{ids}
	LaunchTemplatesOf(d.Snapshot).set(template)
}

func (d *draft) observedGroup(standIn, name string) string {
	if eks, ok := EKSClustersOf(d.Snapshot).byKey[d.plan.Cluster]; ok && standIn == EKSOwnGroup {
		return cmp.Or(eks.SecurityGroup, AfterApply)
	}
	for _, id := range slices.Sorted(maps.Keys(SecurityGroupsOf(d.Snapshot).byKey)) {
		if group := SecurityGroupsOf(d.Snapshot).byKey[id]; group.Name == name || group.Tags["Name"] == name {
			return id
		}
	}
	return AfterApply
}

// Amends is a change that an installer will make to what was observed.
type Amends struct{ Piece }

func (p Amends) put(d *draft) {
	d.fills = false
	p.Piece.put(d)
	d.fills = true
}

// SharedTags are those that kops will put on an existing subnet. One that names the cluster has had its turn.
type SharedTags struct {
	part
	Subnet string
	Tags   Tags
}

func (SharedTags) take(*draft) {}

func (p SharedTags) put(d *draft) {
	if subnet, ok := SubnetsOf(d.Snapshot).byKey[p.Subnet]; ok && !subnet.Tags.Names(d.plan.Cluster) {
		for key, value := range p.Tags {
			Amends{TagPiece{Of: p.Subnet, Key: key, Value: value}}.put(d)
		}
	}
}

// Complete says that a file names all that there will be of a kind.
type Complete struct {
	part
	Kind *Kind
	From fact.Origin
}

func (Complete) take(*draft)    {}
func (p Complete) put(d *draft) { d.tables[p.Kind].cover(List{}, p.From) }
