package installer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// group returns what managed and unmanaged node groups share.
func (e *eksctl) group(in field) *iac.SpecGroup {
	name := in.textAt("name")
	g := &iac.SpecGroup{
		Tool:    kube.Eksctl,
		Field:   in.path + " (" + name + ")",
		Name:    name,
		From:    in.from,
		Version: e.version(),
		Zones:   slices.Concat(in.get("availabilityZones").texts(), in.get("localZones").texts()),
		Windows: strings.HasPrefix(in.textAt("amiFamily"), "Windows"),
	}
	if name == "" { // eksctl makes one up
		g.Field, g.Name = in.path, in.path
	}
	g.ID = g.Name
	g.Marks = aws.Tags{
		"alpha.eksctl.io/nodegroup-name": g.Name,
		"eks:nodegroup-name":             g.Name,
		"eks.amazonaws.com/nodegroup":    g.Name,
	}
	if in.get("ami").isSet() {
		g.Version = ""
	}
	g.Subnets = e.subnetsOf(in)

	extra := in.get("kubeletExtraConfig")
	g.UserData = e.userData(in, extra.get("clusterDNS").or(in.get("clusterDNS")),
		extra.get("maxPods").or(in.get("maxPodsPerNode")), in.get("labels"))
	isEdit := func(command string) bool {
		return strings.Contains(command, "kubelet") || strings.Contains(command, "bootstrap.sh")
	}
	g.UserData.Edits = in.get("overrideBootstrapCommand").isSet() || in.get("bottlerocket", "settings", "kubernetes").isSet() ||
		slices.ContainsFunc(in.get("preBootstrapCommands").texts(), isEdit)
	return g
}

func (e *eksctl) subnetsOf(in field) (subnets []*iac.SpecSubnet) {
	isPublic := !in.get("privateNetworking").flag(false)
	names := in.get("subnets").texts()
	for _, name := range names {
		named := e.byName[name]
		i := slices.IndexFunc(named, func(s *iac.SpecSubnet) bool { return s.Public == isPublic })
		switch {
		case i >= 0:
			subnets = append(subnets, named[i])
		case strings.HasPrefix(name, "subnet-"):
			subnets = append(subnets, &iac.SpecSubnet{ID: name})
		default:
			subnets = append(subnets, &iac.SpecSubnet{ID: aws.StandIn("subnet", "named-"+name)})
		}
	}
	if len(names) > 0 || in.get("localZones").isSet() {
		return subnets
	}
	return xslices.Filter(e.Subnets, func(s *iac.SpecSubnet) bool { return s.Public == isPublic })
}

func sizeOf(in field) aws.Size {
	const usual = 2
	least, most := in.get("minSize"), in.get("maxSize")
	desired := in.get("desiredCapacity").number(least.number(min(usual, most.number(usual))))
	return aws.Size{Min: least.number(desired), Max: most.number(desired), Desired: desired}
}

// taintsOf takes a list, or the older mapping of keys to VALUE:EFFECT.
func taintsOf(in field) (taints []kube.Taint) {
	in = in.get("taints")
	if in.isMapping() {
		for _, member := range in.members() {
			taints = append(taints, parseTaint(member.key+"="+member.text()))
		}
		return taints
	}
	for _, taint := range in.items() {
		taints = append(taints, kube.Taint{
			Key: taint.textAt("key"), Value: taint.textAt("value"), Effect: taint.textAt("effect"),
		})
	}
	return taints
}

func (e *eksctl) launchTemplate(in field, g *iac.SpecGroup, groups []string) aws.TemplateRef {
	machineType := in.textAt("instanceType")
	if machineType == "" && !in.get("instanceSelector").isSet() {
		machineType = "m5.large"
	}
	ref := e.template(in, g, machineType, append(groups, in.get("securityGroups", "attachIDs").texts()...))
	g.Template.IMDS = (machine.Metadata{HopLimit: 2, Tokens: "required"})
	switch {
	case in.get("disablePodIMDS").flag(false):
		g.Template.IMDS.HopLimit = 1
	case !in.get("disableIMDSv1").flag(true):
		g.Template.IMDS.Tokens = "optional"
	}
	return ref
}

func (e *eksctl) addManagedGroup(in field) {
	g := e.group(in)
	group := &aws.NodeGroup{
		Resource: aws.Resource{ID: g.ID, From: in.from}, Cluster: e.name, Version: g.Version,
		AMIType: cmp.Or(strings.Replace(in.textAt("amiFamily"), "AmazonLinux", "AL", 1), "AL2023"),
		Types:   in.get("instanceTypes").texts(), ScalingGroups: []string{aws.StandIn("asg", g.Name)}, Size: sizeOf(in),
		Labels: in.get("labels").pairs(), Taints: taintsOf(in), CapacityType: "ON_DEMAND",
	}
	if in.get("spot").flag(false) {
		group.CapacityType = "SPOT"
	}
	group.Labels["alpha.eksctl.io/cluster-name"], group.Labels["alpha.eksctl.io/nodegroup-name"] = e.name, g.Name
	if own := in.get("launchTemplate"); own.isSet() {
		g.UserData, group.Template = nil, &aws.TemplateRef{ID: own.get("id").required(), Version: own.textAt("version")}
	} else {
		g.Shares = map[string]string{aws.EKSOwnGroup: aws.EKSOwnGroup}
		group.Template = new(e.launchTemplate(in, g, []string{aws.EKSOwnGroup}))
	}
	g.Pieces = aws.NodeGroupPieces(aws.NodeGroups, group, false)
	e.Groups = append(e.Groups, g)
}

func (e *eksctl) addGroup(in field) {
	g, clusterTag := e.group(in), aws.ClusterKey(e.name)
	var groups []string
	if in.get("securityGroups", "withShared").flag(true) {
		groups = append(groups, e.shared)
		if aws.IsStandIn(e.shared) {
			g.Shares = map[string]string{e.shared: e.stackName(sharedGroup)}
		}
	}
	if in.get("securityGroups", "withLocal").flag(true) {
		https := inet.Port(inet.TCP, 443)
		g.Own = e.stackGroup(in, aws.StandIn("sg", "nodegroup-"+g.Name), "eksctl-"+e.name+"-nodegroup-"+g.Name+"/SG")
		maps.Copy(g.Own.Tags, tagsOf(in.get("tags")))
		g.Own.In = []aws.GroupRule{
			{Ports: https, Group: e.controlPlane},
			{Ports: inet.PortsOf("tcp", 1025, 65535), Group: e.controlPlane},
		}
		g.Own.Tags[clusterTag], groups = "owned", append(groups, g.Own.ID)
		e.add(in, snapshot.Override{Piece: admits(e.controlPlane, g.Own.ID, https)})
	}
	scaler := &aws.ScalingGroup{
		Resource: aws.Resource{ID: g.ID, Tags: tagsOf(e.root.get("metadata", "tags"), in.get("tags")), From: in.from},
		Templates: []aws.TemplateRef{
			e.launchTemplate(in, g, groups),
		},
		Types: in.get("instancesDistribution", "instanceTypes").texts(),
		Size:  sizeOf(in),
	}
	scaler.Tags[clusterTag], scaler.Tags["alpha.eksctl.io/nodegroup-name"] = "owned", g.Name
	if in.get("iam", "withAddonPolicies", "autoScaler").flag(false) {
		scaler.Tags["k8s.io/cluster-autoscaler/enabled"], scaler.Tags["k8s.io/cluster-autoscaler/"+e.name] = "true", "owned"
	}
	if taints := taintsOf(in); in.get("propagateASGTags").flag(false) {
		templateTags(scaler.Tags, in.get("labels").pairs(), taints)
	}
	g.Pieces = snapshot.Pieces{whole(aws.ScalingGroups, scaler)}
	e.Groups = append(e.Groups, g)
}
