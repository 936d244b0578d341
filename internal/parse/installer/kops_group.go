package installer

import (
	"cmp"
	"maps"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// addGroup passes over bastions, which are no nodes, and the groups that Karpenter launches.
func (k *kops) addGroup(root field) {
	in, name := root.get("spec"), root.get("metadata", "name").required()
	role := in.textAt("role")
	if role == "Bastion" || in.textAt("manager") == "Karpenter" {
		return
	}
	g := &iac.SpecGroup{
		Tool:  kube.Kops,
		Field: "InstanceGroup " + name,
		Name:  name,
		ID:    name + "." + k.name,
		From:  root.from,
		ControlPlane: role == "Master" || role == "ControlPlane" ||
			role == "APIServer",
		Version: k.spec.textAt("kubernetesVersion"),
	}
	own := k.nodes
	shared := k.spec.get("kubelet")
	roleTag := "node"
	ofRole := shared
	switch {
	case role == "APIServer":
		g.ID = name + ".apiservers." + k.name
		own = k.masters
		roleTag = "apiserver"
	case g.ControlPlane:
		g.ID = name + ".masters." + k.name
		own = k.masters
		roleTag = "master"
		ofRole = k.spec.get("masterKubelet").or(k.spec.get("controlPlaneKubelet"))
	}
	g.Marks = aws.Tags{"kops.k8s.io/instancegroup": name, "aws:autoscaling:groupName": g.ID, "Name": g.ID}
	kubelet := func(key string) field { return in.get("kubelet", key).or(ofRole.get(key)).or(shared.get(key)) }
	// nodeLabels are set through the API, so the kubelet's limits do not hold for them.
	g.UserData = k.userData(root, kubelet("clusterDNS"), kubelet("maxPods"), field{})
	for _, subnet := range in.get("subnets").or(in.get("zones")).texts() {
		g.Subnets = append(g.Subnets, cmp.Or(k.byName[subnet], &iac.SpecSubnet{ID: aws.StandIn("subnet", subnet)}))
	}

	size := in.get("minSize").number(2)
	if g.ControlPlane {
		size = in.get("minSize").number(1)
	}
	scaler := &aws.ScalingGroup{
		Resource:  aws.Resource{ID: g.ID, Tags: tagsOf(k.spec.get("cloudLabels"), in.get("cloudLabels")), From: root.from},
		Templates: []aws.TemplateRef{k.launchTemplate(in, g, own)}, Types: in.get("mixedInstancesPolicy", "instances").texts(),
		Size: aws.Size{Min: size, Desired: size, Max: in.get("maxSize").number(size)},
	}
	taints := xslices.Map(in.get("taints").texts(), parseTaint)
	maps.Copy(scaler.Tags, k.ownTags(g.ID))
	scaler.Tags["k8s.io/role/"+roleTag], scaler.Tags["kops.k8s.io/instancegroup"] = "1", name
	templateTags(scaler.Tags, in.get("nodeLabels").pairs(), taints)
	g.Pieces = append(g.Pieces, whole(aws.ScalingGroups, scaler))
	k.Groups = append(k.Groups, g)
}

// tokensRequiredFrom is the version from which kops turns IMDSv1 off.
const tokensRequiredFrom = 27

func (k *kops) launchTemplate(in field, g *iac.SpecGroup, own *aws.SecurityGroup) aws.TemplateRef {
	first := in.textAt("securityGroupOverride")
	switch {
	case own == nil:
	case first == "":
		first, g.Shares = own.ID, map[string]string{own.ID: own.Name}
	default: // kops writes its rules into that one, and names it in its own
		k.add(in, snapshot.Override{Piece: aws.MoreRules(first)}, aws.MoreRules(k.nodes.ID), aws.MoreRules(k.masters.ID))
	}
	ref := k.template(in, g, in.textAt("machineType"), append([]string{first}, in.get("additionalSecurityGroups").texts()...))
	metadata, tokens := in.get("instanceMetadata"), "optional"
	if k.minor >= tokensRequiredFrom {
		tokens = "required"
	}
	g.Template.IMDS = machine.Metadata{
		HopLimit: metadata.get("httpPutResponseHopLimit").number(1),
		Tokens:   cmp.Or(metadata.get("httpTokens").oneOf("required", "optional"), tokens),
	}
	if wanted := in.get("associatePublicIp").flag(true); len(g.Subnets) > 0 && g.Subnets[0].Role != "" {
		g.Template.PublicAddress = new(wanted && g.Subnets[0].Public)
	}
	return ref
}
