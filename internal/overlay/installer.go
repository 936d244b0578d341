package overlay

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A filling is a draft with what installers' files have added to it so far.
type filling struct {
	*snapshot.Draft
	iac.Filled
	plan *iac.Plan
}

// fill lays installers' files over the plans. The first makes the cluster, unless that exists, and each adds the groups
// that were not observed. A file that says nothing of the network comes last.
func fill(draft *snapshot.Draft, plans []*iac.Plan) {
	plans = slices.Concat(
		xslices.Filter(plans, func(p *iac.Plan) bool { return p.Spec != nil && !p.Spec.Bare }),
		xslices.Filter(plans, func(p *iac.Plan) bool { return p.Spec != nil && p.Spec.Bare }))
	d := &filling{Draft: draft}
	for i, plan := range plans {
		d.Layer = plan.Layer()
		d.plan = plan
		if i == 0 {
			d.Filled = iac.Filled{Spec: plan.Spec, IsNew: !exists(draft, plan)}
			if d.IsNew {
				apply(draft, plan)
			} else {
				putAll(draft, slices.Clone(plan.Spec.Running))
			}
		}
		for _, group := range plan.Spec.Groups {
			fillGroup(d, group)
		}
		d.Put(iac.Fillings, &d.Filled)
	}
}

// exists reports whether anything shows that the file has been applied. Stand-ins would then double what is there.
func exists(d *snapshot.Draft, plan *iac.Plan) bool {
	name := plan.Cluster
	hasRecords := func(kind snapshot.Kind) bool { return len(d.Records(kind)) > 0 }
	return slices.ContainsFunc([]snapshot.Kind{aws.EKSClusters, kube.Nodes, kube.Services, kube.Pods, kube.Deployments},
		hasRecords) ||
		aws.Instances.Any(d.Snapshot, func(i *aws.Instance) bool { return !i.Gone && i.Tags.Names(name) }) ||
		aws.BalancerTags.Any(d.Snapshot, func(r *aws.Resource) bool { return r.Tags.Names(name) }) ||
		aws.Subnets.Any(d.Snapshot, func(s *aws.Subnet) bool {
			return iac.IsMadeFor(s.Tags, name) &&
				!slices.ContainsFunc(plan.Spec.Subnets, func(e *iac.SpecSubnet) bool { return e.ID == s.ID })
		})
}

func isMarked(g *iac.SpecGroup, tags aws.Tags) bool {
	for key, value := range g.Marks {
		if tags[key] == value {
			return true
		}
	}
	return false
}

func fillGroup(d *filling, g *iac.SpecGroup) {
	if slices.ContainsFunc(d.Groups, func(other iac.FilledGroup) bool { return other.ID == g.ID }) {
		return
	}
	isOwn := func(tags aws.Tags) bool {
		return isMarked(g, tags) && (tags.Names(d.Layer.Cluster) || iac.IsMadeFor(tags, d.Layer.Cluster))
	}
	_, isManaged := aws.NodeGroups.Find(d.Snapshot, g.ID)
	isDescribed := isManaged ||
		aws.ScalingGroups.Any(d.Snapshot, func(s *aws.ScalingGroup) bool {
			return isOwn(s.Tags) || (g.Tool == kube.Kops && s.ID == g.ID)
		})
	switch {
	case isDescribed && g.Tool == kube.Eksctl: // its user data tells more than the file. That of kops tells nothing
	case isDescribed,
		kube.Nodes.Any(d.Snapshot, func(n *kube.Node) bool { return isMarked(g, n.Labels) }),
		aws.Instances.Any(d.Snapshot, func(i *aws.Instance) bool { return !i.Gone && isOwn(i.Tags) }):
		if data := g.UserData; data != nil &&
			len(data.Bootstraps[0].KubeletConfig)+len(data.Bootstraps[0].KubeletFlags.Flags) > 0 {
			d.Groups = append(d.Groups, iac.FilledGroup{SpecGroup: g})
		}
	default:
		d.Groups = append(d.Groups, iac.FilledGroup{SpecGroup: g, IsNew: true})
		putAll(d.Draft, slices.Clone(g.Pieces))
		placeGroup(d, g)
		addLaunchTemplate(d, g)
	}
}

// placeGroup gives a new group the observed subnets where there are such.
func placeGroup(d *filling, g *iac.SpecGroup) {
	var subnets, zones []string
	for _, entry := range g.Subnets {
		id, zone := entry.ID, entry.Zone
		if subnet, ok := iac.SubnetOf(d.Snapshot, d.Layer.Cluster, d.plan.Spec, entry); ok {
			id, zone = subnet.ID, subnet.Zone
		}
		if len(g.Zones) == 0 || zone == "" || aws.IsStandIn(zone) || slices.Contains(g.Zones, zone) {
			subnets = xslices.Distinct(append(subnets, id))
			zones = xslices.Distinct(append(zones, zone))
		}
	}
	if len(subnets) == 0 || slices.ContainsFunc(zones, func(zone string) bool { return zone == "" || aws.IsStandIn(zone) }) {
		zones = g.Zones
	}
	if len(subnets) == 0 { // with none it would pass every check on its network
		subnets = []string{aws.StandIn("subnet", "of-"+g.Name)}
	}
	scaler := g.ID
	if group, ok := aws.NodeGroups.Edit(d.Draft, g.ID); ok {
		group.Subnets, scaler = subnets, group.ScalingGroups[0]
	}
	if group, ok := aws.ScalingGroups.Edit(d.Draft, scaler); ok {
		group.Subnets, group.Zones = subnets, zones
	}
}

// addLaunchTemplate gives a new group its launch template, with the cluster's observed security groups for their stand-ins.
func addLaunchTemplate(d *filling, g *iac.SpecGroup) {
	if g.Template == nil {
		return
	}
	ids := slices.Clone(g.Template.Groups[0])
	for i, id := range ids {
		if name, isShared := g.Shares[id]; isShared && !d.IsNew {
			ids[i] = observedGroup(d, id, name)
		}
	}
	if g.Own != nil {
		d.Put(aws.SecurityGroups, g.Own).(*aws.SecurityGroup).HasRules = d.IsNew
		if !d.IsNew && len(g.Shares) == 0 {
			ids = append(ids, terraform.AfterApply) // the observed groups are yet to get their rules for it
		}
	}
	d.Put(aws.LaunchTemplates, g.Template).(*aws.LaunchTemplate).Groups = [][]string{ids}
}

func observedGroup(d *filling, standIn, name string) string {
	if eks, ok := aws.EKSClusters.Find(d.Snapshot, d.Layer.Cluster); ok && standIn == aws.EKSOwnGroup {
		return cmp.Or(eks.SecurityGroup, terraform.AfterApply)
	}
	for _, id := range aws.SecurityGroups.Keys(d.Snapshot) {
		if group, _ := aws.SecurityGroups.Find(d.Snapshot, id); group.Name == name || group.Tags["Name"] == name {
			return id
		}
	}
	return terraform.AfterApply
}
