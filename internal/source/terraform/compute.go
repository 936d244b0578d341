package terraform

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/userdata"
)

func computeTypes() map[string]conversion {
	return map[string]conversion{
		"aws_launch_template": convertTemplate, "aws_autoscaling_group": convertScaler, "aws_autoscaling_group_tag": convertScalerTag,
		"aws_instance": convertInstance, "aws_lb": convertBalancer, "aws_alb": convertBalancer,
	}
}

// versionOf returns the number of a launch template's latest version, which most updates add to.
func versionOf(v values) int64 {
	if !v.isUnknown("latest_version") {
		return int64(max(v.number("latest_version"), 1))
	}
	if v.isNew() {
		return 1
	}
	return versionOf(v.w.before(v.resource)) + 1
}

func metadataOf(v values) snapshot.Metadata {
	options := v.block("metadata_options")
	return snapshot.Metadata{HopLimit: options.number("http_put_response_hop_limit"), Tokens: options.known("http_tokens"), Disabled: options.text("http_endpoint") == "disabled"}
}

func convertTemplate(v values) pieces {
	profile := v.block("iam_instance_profile")
	template := &snapshot.LaunchTemplate{
		Resource: snapshot.Resource{ID: v.self(), From: v.from()}, Name: v.named("name"), Version: versionOf(v),
		Groups: [][]string{v.ids("vpc_security_group_ids", groups)}, Image: v.text("image_id"), Type: v.known("instance_type"),
		Profile: cmp.Or(profile.id("arn", profiles), profile.id("name", profiles)), IMDS: metadataOf(v),
	}
	if !v.isUnknown("user_data") {
		template.UserData = userdata.Embedded(v.text("user_data"), v.w.after(v.resource).from())
	}
	for _, eni := range v.blocks("network_interfaces") {
		own := eni.ids("security_groups", groups)
		if eni.number("device_index") != 0 || eni.number("network_card_index") != 0 {
			template.Groups = append(template.Groups, own)
			continue
		}
		if len(own) > 0 {
			template.Groups[0] = own
		}
		if eni.known("associate_public_ip_address") != "" {
			template.PublicAddress = new(eni.is("associate_public_ip_address"))
		}
	}
	is := int64(v.number("default_version"))
	if v.isUnknown("default_version") && (v.isNew() || v.is("update_default_version")) {
		is = template.Version
	}
	template.Default = is == template.Version
	all := pieces{whole(snapshot.LaunchTemplates, template)}
	if v.isAfter && v.action == snapshot.Update {
		all = append(all, snapshot.DefaultVersion{Template: template.ID, Was: int64(v.w.before(v.resource).number("default_version")), Is: is})
	}
	return all
}

// templateRef takes a version that is not known to be the template's new one: no other would be unknown.
func templateRef(v values, id, name string) snapshot.TemplateRef {
	ref := snapshot.TemplateRef{ID: v.id(id, templates), Version: v.text("version")}
	if ref.ID == "" || ref.ID == snapshot.AfterApply {
		if named := v.id(name, templates); snapshot.IsAddress(named) {
			ref.ID = named
		} else if named != "" && named != snapshot.AfterApply {
			ref.ID, ref.Name = "", named
		}
	}
	if template := v.w.byID[[2]string{string(templates), ref.ID}]; template != nil && ref.Version == snapshot.AfterApply {
		ref.Version = strconv.FormatInt(versionOf(v.w.after(template)), 10)
	}
	return ref
}

func convertScaler(v values) pieces {
	group := &snapshot.ScalingGroup{
		Resource: snapshot.Resource{ID: v.named("name"), Tags: snapshot.Tags{}, From: v.from()},
		Subnets:  v.ids("vpc_zone_identifier", subnets), Frozen: slices.Contains(v.texts("suspended_processes"), "Launch"),
		Size: snapshot.Size{Min: v.number("min_size"), Max: v.number("max_size"), Desired: max(v.number("desired_capacity"), v.number("min_size"))},
	}
	if !v.isUnknown("availability_zones") {
		group.Zones = v.texts("availability_zones")
	}
	for _, tag := range slices.Concat(v.blocks("tag"), v.blocks("tags")) {
		group.Tags[tag.text("key")] = tag.text("value")
	}
	for _, template := range v.blocks("launch_template") {
		group.Templates = append(group.Templates, templateRef(template, "id", "name"))
	}
	mixed := v.block("mixed_instances_policy").block("launch_template")
	for _, part := range append([]values{mixed}, mixed.blocks("override")...) {
		for _, template := range part.blocks("launch_template_specification") {
			group.Templates = append(group.Templates, templateRef(template, "launch_template_id", "launch_template_name"))
		}
		if name := part.known("instance_type"); name != "" {
			group.Types = append(group.Types, name)
		}
	}
	all := pieces{whole(snapshot.ScalingGroups, group), snapshot.GroupZones{Group: group.ID}}
	if v.isUnknown("tag") || group.Tags.Has(snapshot.AfterApply) || slices.ContainsFunc([]string{"min_size", "max_size"}, v.isPending) {
		all = append(all, v.doubt(snapshot.ScalingGroups, "a tag or a size", group.ID))
	}
	return all
}

func convertScalerTag(v values) pieces {
	tag := snapshot.TagPiece{Of: v.id("autoscaling_group_name", scalers), Key: v.block("tag").text("key"), Value: v.block("tag").text("value")}
	if tag.Of == snapshot.AfterApply || tag.Key == snapshot.AfterApply {
		return pieces{v.doubt(snapshot.ScalingGroups, "autoscaling_group_name or key", tag.Of)}
	}
	return pieces{tag}
}

// convertInstance follows only the security groups of one that runs. A new one is a host once it has booted.
func convertInstance(v values) pieces {
	switch {
	case v.isAfter && v.action == snapshot.Update:
		return pieces{snapshot.InstanceGroups{Instance: v.self(), Groups: v.ids("vpc_security_group_ids", groups)}}
	case !v.isAfter && v.action.Removes():
		return pieces{snapshot.Leaves{Kind: snapshot.Instances, Key: v.self()}}
	}
	return nil
}

// convertBalancer follows only the changes to one that was read: a state does not show its targets.
func convertBalancer(v values) pieces {
	if !v.isAfter || v.action != snapshot.Update {
		return nil
	}
	return pieces{snapshot.BalancerPlace{Balancer: v.named("arn"), Groups: v.ids("security_groups", groups), Subnets: v.ids("subnets", subnets)}}
}
