package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/config"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
	"github.com/kubeseam/kubeseam/internal/source/managed"
)

func eksTypes() map[string]conversion {
	return map[string]conversion{"aws_eks_cluster": convertCluster, "aws_eks_node_group": convertNodeGroup, "aws_eks_addon": convertAddOn}
}

func ownGroup(v values) string {
	return cmp.Or(v.block("vpc_config").known("cluster_security_group_id"), v.address+snapshot.OwnGroupOf)
}

func convertCluster(v values) pieces {
	vpc, network, access := v.block("vpc_config"), v.block("kubernetes_network_config"), v.block("access_config")
	cluster := &snapshot.EKSCluster{
		Resource: snapshot.Resource{ID: v.named("name"), VPC: vpc.known("vpc_id"), From: v.from()},
		ARN:      v.known("arn"), Version: v.known("version"), Endpoint: v.known("endpoint"),
		SecurityGroup: ownGroup(v), Subnets: vpc.ids("subnet_ids", subnets), Groups: vpc.ids("security_group_ids", groups),
		PublicAccess: vpc.flag("endpoint_public_access", true), PrivateAccess: vpc.flag("endpoint_private_access", false), PublicRanges: vpc.texts("public_access_cidrs"),
		AuthMode: snapshot.AuthMode(access.known("authentication_mode")),
		Issuer:   strings.TrimPrefix(v.block("identity").block("oidc").known("issuer"), "https://"),

		AutoModeCompute: v.block("compute_config").is("enabled"), AutoModeBalancing: network.block("elastic_load_balancing").is("enabled"),
		AutoModeStorage: v.block("storage_config").block("block_storage").is("enabled"),
	}
	if ranges := network.prefixes("service_ipv6_cidr", "service_ipv4_cidr"); len(ranges) > 0 {
		cluster.ServiceRange = ranges[0]
	}
	if data := v.block("certificate_authority").known("data"); data != "" {
		cluster.CA = config.EncodedAuthority(data, v.w.after(v.resource).from())
	}
	if cluster.PublicAccess == nil {
		cluster.PrivateAccess = nil
	}
	if !v.isNew() {
		return pieces{whole(snapshot.EKSClusters, cluster), snapshot.ClusterPiece{Name: cluster.ID}}
	}
	isOn := func(flag *bool) bool { return flag == nil || *flag }
	// Without the block EKS makes the creator an admin. With it, the provider sends false for a flag that is left out.
	hasAccessBlock := len(v.blocks("access_config")) > 0
	cluster.Birth = &snapshot.Birth{
		Subject: v.address, DefaultAddOns: isOn(v.flag("bootstrap_self_managed_addons", true)),
		CreatorIsAdmin: isOn(access.flag("bootstrap_cluster_creator_admin_permissions", !hasAccessBlock)),
	}
	if access.text("authentication_mode") == "" {
		cluster.AuthMode = snapshot.ConfigMapMode
	}
	if len(cluster.PublicRanges) == 0 {
		cluster.PublicRanges = []string{"0.0.0.0/0"}
	}
	tags, _ := v.tags() // those that are not known yet match no selector that is
	return append(managed.NewCluster(cluster, network.text("ip_family") == "ipv6"), managed.OwnGroupTags(cluster, tags)...)
}

var replaceReasons = map[string]string{
	"replace_because_tainted": "it is tainted", "replace_by_request": "-replace asks for it", "replace_by_triggers": "replace_triggered_by asks for it",
}

// forcesOf trusts the plan's own word. No attribute of a cluster is a secret, unless it is marked.
func forcesOf(r *resource) (forces []snapshot.Forced) {
	for _, path := range r.forces {
		steps, _ := path.([]any)
		var name strings.Builder
		old, value, unknown := any(r.before), any(r.after), r.unknown
		for _, s := range steps {
			if key, ok := s.(string); ok {
				name.WriteString("." + key)
			} else {
				name.WriteString(indexText(s))
			}
			old, value, unknown = at(old, s), at(value, s), at(unknown, s)
		}
		forced := snapshot.Forced{Attribute: strings.TrimPrefix(name.String(), "."), Old: describe(old), New: describe(value)}
		if holdsTrue(unknown) {
			forced.New = snapshot.AfterApply
		}
		forces = append(forces, forced)
	}
	if len(forces) == 0 {
		forces = []snapshot.Forced{{New: cmp.Or(replaceReasons[r.reason], "the plan does not say")}}
	}
	return forces
}

func describe(value any) string {
	list, isList := value.([]any)
	if !isList {
		text, _ := lenient.Text(value)
		return cmp.Or(text, "not set")
	}
	var texts []string
	for _, element := range list {
		text, ok := lenient.Text(element)
		if !ok {
			return fmt.Sprintf("blocks: %d", len(list))
		}
		texts = append(texts, text)
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}

func (v values) cluster() string {
	if name := v.id("cluster_name", clusters); name != snapshot.AfterApply || len(v.w.made[clusters]) != 1 {
		return name
	}
	return v.w.after(v.w.byID[[2]string{string(clusters), v.w.made[clusters][0]}]).named("name")
}

func scalerOf(v values) string {
	return cmp.Or(v.block("resources").block("autoscaling_groups").known("name"), v.address+".resources[0].autoscaling_groups[0].name")
}

var taintEffects = map[string]string{"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}

func convertNodeGroup(v values) pieces {
	size := v.block("scaling_config")
	group := &snapshot.NodeGroup{
		Resource: snapshot.Resource{ID: v.named("node_group_name"), From: v.from()}, Cluster: v.cluster(),
		AMIType: v.known("ami_type"), Version: v.known("version"), CapacityType: v.known("capacity_type"),
		Subnets: v.ids("subnet_ids", subnets), Labels: v.pairs("labels"), ScalingGroups: []string{scalerOf(v)},
		Size: snapshot.Size{Min: size.number("min_size"), Max: size.number("max_size"), Desired: size.number("desired_size")},
	}
	// EKS refuses the ARN of anything but a role, so that no node ever has it.
	group.Role = v.id("node_role_arn", roles)
	if group.Role == snapshot.AfterApply || (strings.HasPrefix(group.Role, "arn:") && !strings.Contains(group.Role, ":role/")) {
		group.Role = ""
	}
	if group.Types = v.texts("instance_types"); v.isUnknown("instance_types") {
		group.Types = nil
	}
	for _, taint := range v.blocks("taint") {
		group.Taints = append(group.Taints, snapshot.Taint{Key: taint.text("key"), Value: taint.text("value"), Effect: taintEffects[taint.text("effect")]})
	}
	for _, template := range v.blocks("launch_template") {
		group.Template = new(templateRef(template, "id", "name"))
	}
	all := managed.NodeGroup(group, v.isNew())
	if slices.ContainsFunc([]string{"min_size", "max_size"}, size.isPending) || v.isPending("labels") {
		all = append(all, v.doubt(snapshot.ScalingGroups, "scaling_config or labels", group.ScalingGroups...))
	}
	return all
}

func convertAddOn(v values) pieces {
	addOn := managed.AddOn{Name: v.text("addon_name"), Values: v.text("configuration_values"), From: v.from()}
	switch {
	case v.isNew():
		return addOn.Installed()
	case v.action == snapshot.Delete && !v.is("preserve"):
		return addOn.Removed()
	case v.action == snapshot.Update:
		return addOn.Configured()
	}
	return nil
}
