package calls

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The calls are those of pkg/providers and pkg/controllers in aws/karpenter-provider-aws, from 0.33.
var karpenterController = &component{
	software: kube.Karpenter, name: "Karpenter", newest: [2]int{1, 14}, needs: ofKarpenter,
	harm: "Pods wait for nodes that are not launched, or nodes are not cleaned up.",
}

const capacityType = "karpenter.sh/capacity-type"

func ofKarpenter(l list, in *installation) {
	s := l.s
	if !in.Version.AtLeast(0, 33) {
		in.unlisted(fact.Need("the calls of Karpenter before 0.33, which kubeseam does not know", "read the controller's log"))
		l = l.unless(in.made.Unlisted[0])
	}
	in.unlisted(kube.NodePools.Unlisted(s), kube.NodeClasses.Unlisted(s))
	poolsGap := kube.NodePools.Incomplete(s)
	l = l.working(exists(kube.NodePools.Any(s, func(pool *kube.NodePool) bool { return !pool.IsAutoMode() }), poolsGap))
	cluster := in.setting("cluster-name", "CLUSTER_NAME")
	if cluster.Is("") {
		cluster = s.Name
	}
	k := launcher{in, cluster}

	l.anywhere(`ec2:DescribeImages DescribeInstances DescribeInstanceTypes DescribeInstanceTypeOfferings DescribeLaunchTemplates
		DescribeSecurityGroups DescribeSubnets`)
	l.optional().anywhere("ec2:DescribeSpotPriceHistory")
	// GovCloud has no price list that it could ask.
	l.optional().
		when(fact.Not(isOn(in.setting("isolated-vpc", "ISOLATED_VPC"), false))).
		only(access.Home(s).Partition != "aws-us-gov").
		anywhere("pricing:GetProducts")
	l.optional().
		when(in.since(1, 7), fact.Not(isOn(in.setting("isolated-vpc", "ISOLATED_VPC"), false))).
		anywhere("iam:ListInstanceProfiles")
	l.optional().when(in.since(1, 12)).anywhere("ec2:DescribeInstanceStatus")
	l.when(fact.Or(fact.Not(isSet(in.setting("cluster-endpoint", "CLUSTER_ENDPOINT"))),
		isOn(in.setting("eks-control-plane", "EKS_CONTROL_PLANE"), false))).on(k.eksCluster(l), "eks:DescribeCluster")
	queue := in.setting("interruption-queue", "INTERRUPTION_QUEUE")
	l.when(isSet(queue)).because("interruption queue of Karpenter", queue.Or(iam.Some), in.VersionFrom).
		on(l.resource("sqs", queue.Or(iam.Some), tags{}), "sqs:GetQueueUrl ReceiveMessage DeleteMessage")

	classes := xslices.Without(kube.NodeClasses.Seen(s), func(class *kube.NodeClass) bool { return class.Deleting })
	for _, class := range classes {
		pools := karpenter.PoolsOf(s, class)
		own := l.working(exists(len(pools) > 0, poolsGap))
		k.ofClass(own, class)
		for _, pool := range pools {
			k.launch(own, class, pool)
		}
		if len(pools) == 0 {
			k.launch(own, class, nil)
		}
	}
	if len(classes) == 0 {
		k.launch(l.working(exists(false, kube.NodeClasses.Incomplete(s))), nil, nil)
	}
}

// A launcher is an installation of Karpenter, with the name that it has for the cluster.
type launcher struct {
	*installation
	cluster fact.Fact[string]
}

func (k launcher) eksCluster(l list) resource {
	return l.resource("eks", "cluster/"+k.cluster.Or(iam.Some), tags{})
}

// tags returns those on all that it makes for a class, which is nil for one that is yet to be written.
func (k launcher) tags(class *kube.NodeClass) tags {
	name := k.cluster.Or(iam.Some)
	t := ownedBy(aws.ClusterKey(name), "owned").unless(k.cluster.Gap()).
		andIf(k.since(1), "eks:eks-cluster-name", name).andIf(k.before(1), "karpenter.sh/managed-by", name)
	if class == nil {
		t.IsWhole = false
		return t.and("karpenter.k8s.aws/ec2nodeclass", iam.Some)
	}
	return t.and("karpenter.k8s.aws/ec2nodeclass", class.Name).andAll(class.Tags.Fact(class.From))
}

// imageParameters holds where AWS publishes the images of each family, but for Windows.
var imageParameters = map[string]string{
	"al2":          "eks/optimized-ami/",
	"al2023":       "eks/optimized-ami/",
	"bottlerocket": "bottlerocket/",
}

func (k launcher) ofClass(l list, class *kube.NodeClass) {
	s, family := l.s, strings.ToLower(class.Family)
	images := l.unless(class.Unfilled(class.Family)).
		because("image family of EC2NodeClass "+class.Name, cmp.Or(class.Family, "none"), class.From)
	images.only(family == "al2023").on(k.eksCluster(l), "eks:DescribeCluster")
	hasAlias := fact.Map(class.Images.Fact(class.From), func(images kube.ClassImages) bool { return len(images.Terms) == 0 })
	images.when(hasAlias).on(ofAWS(l, "ssm", "parameter/aws/service/"+imageParameters[family]+iam.Some), "ssm:GetParameter")

	passed := l.because("instanceProfile of EC2NodeClass "+class.Name, class.Profile, class.From)
	role := l.resource("iam", "role/"+iam.Some, tags{})
	if class.Role != "" {
		passed = l.because("role of EC2NodeClass "+class.Name, class.Role, class.From)
		k.ofProfile(passed, class)
	}
	if profile, ok := aws.InstanceProfiles.Find(s, class.Profile); ok && profile.Role != nil {
		role.arn = profile.Role.ARN
	} else if class.Role != "" && !placeholder.In(class.Role) {
		// Only the role itself tells its path.
		role.arn, passed = access.RoleNamed(s, class.Role), passed.unless(aws.Roles.Require(s, class.Role).Gap())
	}
	service := "ec2.amazonaws.com"
	if access.Home(s).Partition == "aws-cn" {
		service += ".cn"
	}
	passed.only(class.Role+class.Profile != "").keyed(role, "iam:PassedToService", service, "iam:PassRole")
}

// ofProfile is for the instance profile that it makes around a class's role. From 1.7 that has a path.
func (k launcher) ofProfile(l list, class *kube.NodeClass) {
	region, cluster := cmp.Or(l.s.Region, iam.Some), k.cluster.Or(iam.Some)
	name := cluster + "_" + iam.Some
	if hasPath, gap := k.since(1, 7).Unpack(); gap != nil {
		name = iam.Some
	} else if hasPath {
		name = strings.Join([]string{"karpenter", region, cluster, iam.Some, name}, "/")
	}
	profile := l.resource("iam", "instance-profile/"+name, k.tags(class).and("topology.kubernetes.io/region", region))
	profile.isTaggedAtOnce = true
	// It asks before there is one, and so before there are tags.
	l.on(resource{arn: profile.arn, tags: noTags}, "iam:GetInstanceProfile")
	l.create(profile, "iam:CreateInstanceProfile", "iam:TagInstanceProfile")
	l.on(profile, "iam:AddRoleToInstanceProfile")
	// It cleans up after a class, and after a profile whose role could not be added.
	l.optional().on(profile, "iam:RemoveRoleFromInstanceProfile DeleteInstanceProfile")
}

// launch takes nil for a class or a pool that is yet to be written.
func (k launcher) launch(l list, class *kube.NodeClass, pool *kube.NodePool) {
	sent, spot := k.tags(class).and("karpenter.sh/nodepool", iam.Some), l.only(false)
	if pool != nil {
		sent = sent.and("karpenter.sh/nodepool", pool.Name)
		spot = l.only(karpenter.Allows(pool, capacityType, "spot")).
			because("capacity types of NodePool "+pool.Name, "include spot", pool.From)
		ofSpotRole(spot, pool)
	}
	made := func(path string) resource { return l.resource("ec2", path+iam.Some, sent) }
	template, instance := made("launch-template/lt-"), made("instance/i-")
	l.create(template, "ec2:CreateLaunchTemplate", "ec2:CreateTags")
	l.create(made("fleet/fleet-"), "ec2:CreateFleet", "ec2:CreateTags")
	for _, r := range []resource{instance, made("volume/vol-")} {
		l.create(r, "ec2:CreateFleet", "ec2:CreateTags")
		l.create(r, "ec2:RunInstances", "ec2:CreateTags")
	}
	l.create(made("network-interface/eni-"), "ec2:RunInstances", "ec2:CreateTags")
	spot.create(made("spot-instances-request/sir-"), "ec2:RunInstances", "ec2:CreateTags")

	used := []resource{template, ofAWS(l, "ec2", "image/ami-"+iam.Some)}
	var subnets, groups fact.Fact[karpenter.Selection]
	if class != nil {
		subnets, groups = karpenter.Subnets(l.s, class), karpenter.Groups(l.s, class)
	}
	used = append(append(used, picked(l, "subnet/", "subnet-", subnets)...), picked(l, "security-group/", "sg-", groups)...)
	for _, r := range used {
		l.on(r, "ec2:CreateFleet RunInstances")
	}
	l.on(instance, "ec2:TerminateInstances")
	l.on(template, "ec2:DeleteLaunchTemplate")
	l.tag(instance, noTags.and("Name", iam.Some).and("karpenter.sh/nodeclaim", iam.Some), "ec2:CreateTags")
}

func picked(l list, sort, prefix string, selection fact.Fact[karpenter.Selection]) []resource {
	ids := []string{prefix + iam.Some}
	if known, ok := selection.Get(); ok {
		ids = xslices.Map(known.Picked, func(p karpenter.Pick) string { return p.ID })
	}
	return xslices.Map(ids, func(id string) resource {
		return l.resource("ec2", sort+id, tags{})
	})
}

// ofSpotRole is for an account's first Spot instance, with which EC2 makes a role in the caller's name.
// Whether that role exists where the roles were not listed is left to package launchable.
func ofSpotRole(l list, pool *kube.NodePool) {
	const service = "spot.amazonaws.com"
	role := aws.Roles.Get(l.s, aws.SpotRole)
	if !role.IsAbsent() || hasSpotNode(l.s) {
		return
	}
	if !pool.IsOnlySpot() { // it falls back on the other types
		l = l.optional()
	}
	l.terms.Because = append(slices.Clip(l.terms.Because), fact.ShowsAbsence("role "+aws.SpotRole, "not found", role.From()))
	l.keyed(l.resource("iam", "role/aws-service-role/"+service+"/"+aws.SpotRole, noTags), "iam:AWSServiceName", service,
		"iam:CreateServiceLinkedRole")
}

var hasSpotNode = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return kube.Nodes.Any(s, func(node *kube.Node) bool { return node.Labels[capacityType] == "spot" })
})

// ofAWS returns a resource whose ARN has no account.
func ofAWS(l list, service, path string) resource {
	arn := aws.ParseARN(access.ARN(l.s, service, path))
	arn.AccountID = ""
	return resource{arn: arn.String()}
}
