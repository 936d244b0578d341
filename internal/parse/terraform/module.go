package terraform

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
)

var majorVersion = regexp.MustCompile(`^[=~> ]*(18|19|2\d)\.`)

// eksModule recognises terraform-aws-modules/eks by its variables, since it may be vendored, and a constraint is no version.
func eksModule(s *scope) *Module {
	has := func(name string) bool { return s.module.Variables[name] != nil }
	if s.call == nil || s.module == nil || !has("eks_managed_node_groups") || s.declared("aws_eks_cluster.this") == nil {
		return nil
	}
	module := &Module{Address: s.address, Major: 18, Inputs: map[string]bool{}}
	for name := range s.call.Expressions {
		module.Inputs[name] = true
	}
	switch match := majorVersion.FindStringSubmatch(s.call.VersionConstraint); {
	case has("kubernetes_version"):
		module.Major = 21
	case has("authentication_mode"):
		module.Major = 20
	case has("node_security_group_enable_recommended_rules"):
		module.Major = 19
	case match != nil:
		module.Major, _ = strconv.Atoi(match[1])
	}
	return module
}

// only returns the id of a resource that a module has once.
func (w *world) only(s *scope, local, attribute string) (ids []string) {
	for _, r := range w.instances[s.within(local)] {
		_, id := w.provides(r, attribute)
		ids = append(ids, id)
	}
	return ids
}

var (
	fromControlPlane = regexp.MustCompile(`^(?:ingress_cluster_(?:443|kubelet|\d+_webhook)|egress_cluster_443)$`)
	fromNodes        = regexp.MustCompile(`^(?:ingress_nodes_443|egress_nodes_(?:443|kubelet))$`)
)

// byConvention links what well-known modules pass through locals and dynamic blocks, which a plan does not show.
func (v Values) byConvention(key string, wanted Type) (ids []string, ok bool) {
	w, s := v.w, v.w.scopeOf(v.module)
	switch {
	case wanted == VPC && s.declared("aws_vpc.this") != nil && s.declared("aws_subnet.private") != nil: // terraform-aws-modules/vpc
		ids = w.only(s, "aws_vpc.this", "id")
	case s.eks == nil:
	case wanted == EKSCluster:
		ids = w.only(s.top, "aws_eks_cluster.this", "name")
	case wanted == LaunchTemplate:
		ids = w.only(s, "aws_launch_template.this", "id")
	case wanted == InstanceProfile:
		ids = w.only(s, "aws_iam_instance_profile.this", "name")
	case wanted == Role:
		ids = w.only(s, "aws_iam_role.this", "arn")
	case wanted == Subnet:
		ids = w.moduleSubnets(s)
	case key == "source_security_group_id":
		ids = v.moduleRuleSource(s)
	case wanted == SecurityGroup && v.Type == string(EKSCluster):
		ids = append(w.input(s, s.eks.Variable("additional_security_group_ids"), SecurityGroup), w.controlPlaneGroup(s)...)
	case wanted == SecurityGroup && v.Type == string(LaunchTemplate):
		ids = w.moduleNodeGroups(s)
	}
	return ids, len(ids) > 0
}

// input returns the ids that a call gives a variable.
func (w *world) input(s *scope, name string, wanted Type) []string {
	found := &candidates{}
	w.follow(found, place{scope: s}, []step{{name: "var"}, {name: name}}, wanted)
	if found.opaque || (found.conditional && len(found.ids) > 1) {
		return []string{AfterApply}
	}
	return found.ids
}

func (w *world) controlPlaneGroup(top *scope) []string {
	return append(w.only(top, "aws_security_group.cluster", "id"),
		w.input(top, top.eks.Variable("security_group_id"), SecurityGroup)...)
}

func (w *world) sharedNodeGroup(top *scope) []string {
	return append(w.only(top, "aws_security_group.node", "id"), w.input(top, "node_security_group_id", SecurityGroup)...)
}

// groupSetting returns what the call sets for one node group. One reference within the map of groups hides all its constants.
func (w *world) groupSetting(s *scope, key string) (value any, isKnown bool) {
	all, isKnown := w.variable(s.top, s.name+"s")
	value = At(At(all, keyIn(s.index)), key)
	if value != nil || !isKnown {
		return value, isKnown
	}
	defaults, isKnown := w.variable(s.top, s.name+"_defaults")
	return At(defaults, key), isKnown
}

func (w *world) moduleSubnets(s *scope) []string {
	own := &candidates{}
	if s == s.top {
		own.ids = w.input(s, "control_plane_subnet_ids", Subnet)
	} else if value, isKnown := w.groupSetting(s, "subnet_ids"); isKnown {
		own.addConstant(value, Subnet)
	} else if len(slices.Concat(w.input(s.top, s.name+"s", Subnet), w.input(s.top, s.name+"_defaults", Subnet))) > 0 {
		return []string{AfterApply}
	}
	if len(own.ids) > 0 {
		return own.ids
	}
	return w.input(s.top, "subnet_ids", Subnet)
}

func (w *world) moduleNodeGroups(s *scope) []string {
	attach, isKnown := w.groupSetting(s, "attach_cluster_primary_security_group")
	further, _ := w.groupSetting(s, "vpc_security_group_ids")
	if !isKnown {
		return []string{AfterApply}
	}
	given := &candidates{}
	given.addConstant(further, SecurityGroup)
	ids := slices.Concat(given.ids, w.sharedNodeGroup(s.top), w.only(s, "aws_security_group.this", "id"))
	if attach == true {
		ids = append(ids, w.only(s.top, "aws_eks_cluster.this", "cluster_security_group_id")...)
	}
	return ids
}

func (v Values) moduleRuleSource(s *scope) []string {
	w, key := v.w, keyIn(v.index)
	nodeRules, _ := w.variable(s, "node_security_group_additional_rules")
	clusterRules, _ := w.variable(s, s.eks.Variable("security_group_additional_rules"))
	switch v.local {
	case "aws_security_group_rule.node":
		if cmp.Or(At(At(nodeRules, key), "source_cluster_security_group"), any(fromControlPlane.MatchString(key))) == true {
			return w.controlPlaneGroup(s)
		}
	case "aws_security_group_rule.cluster":
		if cmp.Or(At(At(clusterRules, key), "source_node_security_group"), any(fromNodes.MatchString(key))) == true {
			return w.sharedNodeGroup(s)
		}
	}
	return nil
}
