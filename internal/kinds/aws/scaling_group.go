package aws

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ScalingGroups is the kind of ScalingGroup.
var ScalingGroups = define(Type{
	ID: "scaling-groups", Name: "Auto Scaling groups", Subject: "autoscalinggroup",
	Commands:     once("autoscaling describe-auto-scaling-groups"),
	Terraform:    conversions{"aws_autoscaling_group": scalingGroupFromPlan, "aws_autoscaling_group_tag": scalingTagFromPlan},
	Pieces:       snapshot.PieceNames{"group-zones": GroupZones{}},
	OtherSubject: "nodegroup", // where EKS does not manage it
}, all("AutoScalingGroups", scalingGroupFromAPI))

// A ScalingGroup is an Auto Scaling group. Its ID is its name.
type ScalingGroup struct {
	Resource
	Templates []TemplateRef `json:"Templates"`
	// Zones is in the order of the API, which the autoscaler relies on. Types holds the overrides of a mixed policy.
	Zones     []string `json:"Zones"`
	Subnets   []string `json:"Subnets"`
	Types     []string `json:"Types"`
	Size      Size     `json:"Size"`
	Instances []string `json:"Instances"`
	// Frozen is set if launches are suspended.
	Frozen bool `json:"Frozen"`
	// IsMixed is set if it has a mixed instances policy, which then holds its templates.
	IsMixed bool `json:"IsMixed"`
	// Capacity is what its instances give toward the desired size, by their weights.
	Capacity snapshot.Added[int32] `json:"Capacity"`
	// ServiceRole is the ARN of the service-linked role that launches its instances, or "" for the account's default one.
	ServiceRole snapshot.Added[string] `json:"ServiceRole"`
}

// Size is the bounds of a group, and what it is to have now.
type Size struct {
	Min     int32 `json:"Min"`
	Max     int32 `json:"Max"`
	Desired int32 `json:"Desired"`
}

func scalingGroupFromAPI(in *scalingtypes.AutoScalingGroup, from fact.Origin) *ScalingGroup {
	group := &ScalingGroup{Resource: Resource{
		ID: text(in.AutoScalingGroupName), Created: value(in.CreatedTime), From: from,
		Tags: convertTags(in.Tags, func(t scalingtypes.TagDescription) (*string, *string) { return t.Key, t.Value }),
	}}
	group.Zones, group.Subnets = in.AvailabilityZones, strings.FieldsFunc(text(in.VPCZoneIdentifier), func(r rune) bool {
		return r == ',' || r == ' '
	})
	group.Size = Size{Min: value(in.MinSize), Max: value(in.MaxSize), Desired: value(in.DesiredCapacity)}
	group.Frozen = slices.ContainsFunc(in.SuspendedProcesses, func(p scalingtypes.SuspendedProcess) bool {
		return text(p.ProcessName) == "Launch"
	})
	var capacity int32
	for _, instance := range in.Instances {
		group.Instances = append(group.Instances, text(instance.InstanceId))
		if !strings.HasPrefix(string(instance.LifecycleState), "Terminat") {
			weight, _ := strconv.ParseInt(text(instance.WeightedCapacity), 10, 32) // without one it counts once
			capacity += int32(max(weight, 1))
		}
	}
	group.Capacity, group.ServiceRole = snapshot.Keep(capacity), snapshot.Keep(text(in.ServiceLinkedRoleARN))
	add := func(template *scalingtypes.LaunchTemplateSpecification) {
		if template != nil {
			group.Templates = append(group.Templates, TemplateRef{
				ID: text(template.LaunchTemplateId), Name: text(template.LaunchTemplateName), Version: text(template.Version),
			})
		}
	}
	add(in.LaunchTemplate)
	if name := text(in.LaunchConfigurationName); name != "" {
		group.Templates = append(group.Templates, TemplateRef{Configuration: name})
	}
	group.IsMixed = in.MixedInstancesPolicy != nil
	if policy := in.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		add(policy.LaunchTemplate.LaunchTemplateSpecification)
		for _, override := range policy.LaunchTemplate.Overrides {
			add(override.LaunchTemplateSpecification)
			if override.InstanceType != nil {
				group.Types = append(group.Types, *override.InstanceType)
			}
		}
	}
	return group
}

func scalingGroupFromPlan(v terraform.Values) pieces {
	group := &ScalingGroup{
		Resource: Resource{ID: v.Named("name"), Tags: Tags{}, From: v.From()},
		Subnets:  v.IDs("vpc_zone_identifier", terraform.Subnet),
		Frozen:   slices.Contains(v.Texts("suspended_processes"), "Launch"),
		Size: Size{
			Min:     v.Number("min_size"),
			Max:     v.Number("max_size"),
			Desired: max(v.Number("desired_capacity"), v.Number("min_size")),
		},
		ServiceRole: snapshot.Keep(v.Text("service_linked_role_arn")),
	}
	if !v.IsUnknown("availability_zones") {
		group.Zones = v.Texts("availability_zones")
	}
	for _, tag := range slices.Concat(v.Blocks("tag"), v.Blocks("tags")) {
		group.Tags[tag.Text("key")] = tag.Text("value")
	}
	for _, template := range v.Blocks("launch_template") {
		group.Templates = append(group.Templates, templateRef(template, "id", "name"))
	}
	mixed := v.Block("mixed_instances_policy").Block("launch_template")
	for _, part := range append([]terraform.Values{mixed}, mixed.Blocks("override")...) {
		for _, template := range part.Blocks("launch_template_specification") {
			group.Templates = append(group.Templates, templateRef(template, "launch_template_id", "launch_template_name"))
		}
		if name := part.Known("instance_type"); name != "" {
			group.Types = append(group.Types, name)
		}
	}
	all := pieces{v.Whole(group), GroupZones{Group: group.ID}}
	if v.IsUnknown("tag") || group.Tags.Has(terraform.AfterApply) ||
		slices.ContainsFunc([]string{"min_size", "max_size"}, v.IsPending) {
		all = append(all, v.Unresolved("a tag or a size", group.ID))
	}
	return all
}

func scalingTagFromPlan(v terraform.Values) pieces {
	tag := TagPiece{
		Of:    v.ID("autoscaling_group_name", terraform.ScalingGroup),
		Key:   v.Block("tag").Text("key"),
		Value: v.Block("tag").Text("value"),
	}
	if tag.Of == terraform.AfterApply || tag.Key == terraform.AfterApply {
		return pieces{v.Unresolved("autoscaling_group_name or key", tag.Of)}
	}
	return pieces{tag}
}

// GroupZones gives an Auto Scaling group the zones of its subnets, if those were read.
type GroupZones struct {
	snapshot.Part
	Group string `json:"Group"`
}

// Put implements snapshot.Piece.
func (p GroupZones) Put(d *snapshot.Draft) {
	group, ok := ScalingGroups.Edit(d, p.Group)
	if !ok {
		return
	}
	// The autoscaler goes by the first zone, so an order that was observed stays.
	if zones := zonesOf(d, group.Subnets); zones != nil &&
		!slices.Equal(xslices.Sorted(zones), xslices.Sorted(group.Zones)) {
		group.Zones = zones
	}
}

// IsShort reports whether the group has less than its desired size.
func (g *ScalingGroup) IsShort() fact.Fact[bool] {
	return fact.Map(g.Capacity.Fact(g.From), func(capacity int32) bool { return capacity < g.Size.Desired })
}

// ManagedBy returns the name of the EKS node group that the group belongs to, or "".
func (g *ScalingGroup) ManagedBy() string { return g.Tags["eks:nodegroup-name"] }

// GroupName returns what findings call the group: the name of its EKS node group, or else its own.
func (g *ScalingGroup) GroupName() string { return cmp.Or(g.ManagedBy(), g.ID) }

// OwnScalingGroups returns those whose tags make them the cluster's, and that no node group which was read stands for.
// EKS launches from its own copy of a node group's template, which is not the one to judge or to edit.
var OwnScalingGroups = snapshot.Derive(func(s *snapshot.Snapshot) []*ScalingGroup {
	return xslices.Filter(ScalingGroups.Seen(s), func(g *ScalingGroup) bool {
		_, isDescribed := NodeGroups.Find(s, g.GroupName())
		return !isDescribed && g.Tags.MarkNodesOf(s.Name.Or(""))
	})
})
