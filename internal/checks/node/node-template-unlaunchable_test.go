package node

import (
	"encoding/base64"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var workerImage = ID("ami", "workers")

// launching is Healthy with m6i.large and m7g.large in each zone, and c7i.large in all but the last.
func launching(changes ...func(*Stateful)) func() *Cluster {
	return With(Healthy(changes...), func(c *Cluster) {
		var types, offerings []Object
		for name, architecture := range map[string]string{"m6i.large": "x86_64", "m7g.large": "arm64", "c7i.large": "x86_64"} {
			types = append(types, Object{
				"InstanceType": name, "ProcessorInfo": Object{"SupportedArchitectures": []string{architecture}},
			})
			for _, zone := range Zones {
				if name != "c7i.large" || zone != "c" {
					offerings = append(offerings,
						Object{"InstanceType": name, "LocationType": "availability-zone", "Location": Region + zone})
				}
			}
		}
		c.Extra["aws/instance-types.json"] = Object{"InstanceTypes": types}
		c.Extra["aws/offerings.json"] = Object{"InstanceTypeOfferings": offerings}
		c.Extra["aws/profiles.json"] = Object{"InstanceProfiles": []Object{{
			"InstanceProfileName": "node", "Roles": c.Extra["aws/roles.json"].(Object)["Roles"],
		}}}
	})
}

// emptyGroup adds the managed group "batch" in each zone, with other members in its reply.
func emptyGroup(members Object) func(*Stateful) {
	return func(c *Stateful) {
		group := c.AddManagedGroup("batch", Zones...)
		group.Nodes = nil
		maps.Copy(group.More, members)
	}
}

func ofTypes(names ...string) Object { return Object{"instanceTypes": names} }

func imageIs(architecture, state string) func(*Stateful) {
	return func(c *Stateful) {
		c.Extra["aws/images.json"] = Object{"Images": []Object{{
			"ImageId": workerImage, "Name": AL2023, "Public": true, "Architecture": architecture, "State": state,
			"DeprecationTime": Created,
		}}}
	}
}

// ownGroup is launching with the self-managed group "batch", whose template has other members.
func ownGroup(members Object, changes ...func(*Stateful)) func() *Cluster {
	add := func(c *Stateful) { c.AddScalingGroup("batch", Zones...).Nodes = nil }
	return With(launching(append([]func(*Stateful){add}, changes...)...), func(c *Cluster) {
		data := c.Extra["aws/launch-template-batch.json"].(Object)["LaunchTemplateVersions"].([]Object)[0]["LaunchTemplateData"]
		maps.Copy(data.(Object), Object{
			"ImageId": workerImage, "IamInstanceProfile": Object{"Name": "node"}, "SecurityGroupIds": []string{ID("sg", "nodes")},
			"UserData": base64.StdEncoding.EncodeToString([]byte(nodeConfig("172.20.0.0/16", ""))),
		})
		maps.Copy(data.(Object), members)
	})
}

var usableImage = imageIs("x86_64", "available")

func launchFails(message string) func(*Stateful) {
	return func(c *Stateful) {
		c.ScalingGroups[0].Launching = 1
		c.AddLaunch(c.ScalingGroups[0], time.Minute, message)
	}
}

// pool adds a NodePool with requirements, given as keys and values in turn, and its class with other members in its spec.
func pool(members Object, requirements ...string) func(*Stateful) {
	return func(c *Stateful) {
		var all []corev1.NodeSelectorRequirement
		for i := 0; i < len(requirements); i += 2 {
			all = append(all,
				corev1.NodeSelectorRequirement{Key: requirements[i], Operator: "In", Values: requirements[i+1 : i+2]})
		}
		_, class := c.AddKarpenter(all...)
		maps.Copy(class["spec"].(Object), Object{"role": "node", "amiSelectorTerms": []Object{{"alias": "al2023@latest"}}})
		maps.Copy(class["spec"].(Object), members)
	}
}

var (
	byAliasAL2 = Object{"amiSelectorTerms": []Object{{"alias": "al2@latest"}}}
	byImageID  = Object{"amiFamily": "AL2023", "amiSelectorTerms": []Object{{"id": workerImage}}}
	spotPool   = pool(nil, "karpenter.sh/capacity-type", "spot")
)

func serverAt(version string) func(*Stateful) {
	return func(c *Stateful) {
		c.Described()["version"] = version
		for _, node := range c.Nodes {
			node.Status.NodeInfo.KubeletVersion = "v" + version + ".5-eks-113cf36"
		}
		c.RemoveAgent("kube-proxy")
		c.AddAgent("kube-proxy", "registry.k8s.io/kube-proxy:v"+version+".5")
	}
}

func plansGroup(amiType string, types any) func(*Stateful) {
	return planned(Creates("aws_eks_node_group.batch", Object{
		"cluster_name": "prod", "node_group_name": "batch", "version": "1.33", "ami_type": amiType, "instance_types": types,
		"node_role_arn": "arn:aws:iam::" + Account + ":role/node", "subnet_ids": []string{ID("subnet", "private-a")},
		"scaling_config": []Object{{"min_size": 0, "max_size": 3, "desired_size": 1}},
	}))
}

func init() { scenarios[templateUnlaunchable] = slices.Concat(launchScenarios, launchesAfterUpgrade) }

var launchScenarios = []scenario{
	{Name: "a managed group", Build: launching(emptyGroup(nil)), Want: check.Passed},
	{
		Name: "Amazon Linux 2 on 1.33", Build: launching(emptyGroup(Object{"amiType": "AL2_x86_64"})),
		Want: check.Failed, Says: []string{"nodegroup/batch", "AL2_x86_64", "1.33"},
	},
	{
		Name: "a group goes by its own version", Build: launching(emptyGroup(Object{"amiType": "AL2_x86_64", "version": "1.32"})),
		Want: check.Passed,
	},
	{
		Name:  "a group whose maximum is 0",
		Build: launching(emptyGroup(Object{"amiType": "AL2_x86_64"}), func(c *Stateful) { c.ScalingGroups[0].Max = 0 }),
		Want:  check.NotApplicable,
	},
	{
		Name: "types of another architecture", Build: launching(emptyGroup(ofTypes("m7g.large"))),
		Want: check.Failed, Says: []string{"arm64", "AL2023_x86_64_STANDARD"},
	},
	{
		Name: "the types were not read", Build: launching(emptyGroup(ofTypes("m7g.large")), withheld("aws/instance-types.json")),
		Want: check.Undecided,
	},
	{
		Name: "one zone offers no type", Build: launching(emptyGroup(ofTypes("c7i.large"))),
		Want: check.Failed, Says: []string{"in us-east-1c", "c7i.large"},
	},
	{Name: "each zone offers some type", Build: launching(emptyGroup(ofTypes("c7i.large", "m6i.large"))), Want: check.Passed},
	{
		Name:  "an instance proves an offering",
		Build: launching(emptyGroup(ofTypes("m6i.large")), withheld("aws/offerings.json")),
		Want:  check.Passed,
	},
	{
		Name: "the offerings were not read", Build: launching(emptyGroup(ofTypes("c7i.large")), withheld("aws/offerings.json")),
		Want: check.Undecided, Says: []string{"describe-instance-type-offerings"},
	},
	{
		Name: "the role is gone", Build: launching(emptyGroup(Object{"nodeRole": "arn:aws:iam::" + Account + ":role/old"})),
		Want: check.Failed, Says: []string{"role old"},
	},
	{
		Name:  "only a list proves a role absent",
		Build: launching(emptyGroup(Object{"nodeRole": "arn:aws:iam::" + Account + ":role/old"}), withheld("aws/roles.json")),
		Want:  check.Undecided,
	},
	{
		Name: "EKS says that the template is gone",
		Build: launching(emptyGroup(Object{"health": HealthIssues("Ec2LaunchTemplateNotFound",
			"We couldn't find the template")})),
		Want: check.Failed, Says: []string{"Ec2LaunchTemplateNotFound: We couldn't find"},
	},

	{Name: "a deprecated image launches", Build: ownGroup(nil, usableImage), Want: check.Passed},
	{
		Name:  "a disabled image",
		Build: ownGroup(nil, imageIs("x86_64", "disabled")),
		Want:  check.Failed, Says: []string{"disabled"},
	},
	{Name: "an image of another architecture", Build: ownGroup(nil, imageIs("arm64", "available")), Want: check.Failed},
	{Name: "the image was not read", Build: ownGroup(nil), Want: check.Undecided},
	{
		Name:  "a launch says that the image is gone",
		Build: ownGroup(nil, launchFails("The image id '["+workerImage+"]' does not exist. Launching EC2 instance failed.")),
		Want:  check.Failed, Says: []string{"does not exist"},
	},
	{
		Name: "the instance profile is gone, and the finding quotes the launch",
		Build: ownGroup(Object{"IamInstanceProfile": Object{"Name": "old"}}, usableImage,
			launchFails("Value (old) for parameter iamInstanceProfile.name is invalid")),
		Want: check.Failed, Says: []string{"instance profile old", "iamInstanceProfile.name is invalid"},
	},
	{
		Name:  "a security group is gone",
		Build: ownGroup(Object{"SecurityGroupIds": []string{ID("sg", "nodes"), ID("sg", "old")}}, usableImage),
		Want:  check.Failed, Says: []string{ID("sg", "old")},
	},

	{Name: "a NodePool", Build: launching(pool(nil)), Want: check.Passed},
	{Name: "a class of Amazon Linux 2 on 1.33", Build: launching(pool(byAliasAL2)), Want: check.Failed, Says: []string{"1.33"}},
	{Name: "a class of Amazon Linux 2 on 1.32", Build: launching(pool(byAliasAL2), serverAt("1.32")), Want: check.Passed},
	{
		Name: "a pool of another architecture", Build: launching(pool(byImageID, corev1.LabelArchStable, "arm64"), usableImage),
		Want: check.Failed, Says: []string{workerImage, "arm64"},
	},
	{
		Name:  "Karpenter skips a zone",
		Build: launching(pool(nil, corev1.LabelInstanceTypeStable, "c7i.large")),
		Want:  check.Passed,
	},
	{
		Name:  "a pool's only zone offers no type",
		Build: launching(pool(nil, corev1.LabelInstanceTypeStable, "c7i.large", corev1.LabelTopologyZone, Region+"c")),
		Want:  check.Failed,
	},
	{
		Name: "the class is gone", Build: launching(pool(nil), func(c *Stateful) { c.NodeClasses = []Object{} }),
		Want: check.Failed, Says: []string{"EC2NodeClass default"},
	},
	{
		Name: "Karpenter finds no image",
		Build: launching(pool(nil), func(c *Stateful) {
			c.NodeClasses[0]["status"] = Object{"conditions": []Object{
				StatusCondition("AMIsReady", "False", "AMINotFound", "AMISelector did not match any AMIs"),
				StatusCondition("Ready", "False", "UnhealthyDependents", "AMIsReady=False"),
			}}
		}),
		Want: check.Failed, Says: []string{"AMISelector did not match"},
	},
	{
		Name: "a class is Ready without its instance profile",
		Build: launching(pool(Object{"role": "", "instanceProfile": "old"}), func(c *Stateful) {
			c.NodeClasses[0]["status"] = Object{"conditions": []Object{StatusCondition("Ready", "True", "Ready", "")}}
		}),
		Want: check.Failed, Says: []string{"instance profile old"},
	},
	{
		Name: "a launch lacks the role for Spot",
		Build: launching(spotPool, func(c *Stateful) {
			c.AddNodeClaim("default-x7k2p",
				StatusCondition("Launched", "Unknown", "LaunchFailed", "AuthFailure.ServiceLinkedRoleCreationNotPermitted"))
		}),
		Want: check.Failed, Says: []string{"create-service-linked-role"},
	},
	{Name: "Karpenter may be able to create the role for Spot", Build: launching(spotPool), Want: check.Undecided},
	{
		Name: "the role for Spot exists",
		Build: launching(spotPool, func(c *Stateful) {
			c.Extra["aws/spot-role.json"] = Object{"Role": Object{"RoleName": "AWSServiceRoleForEC2Spot"}}
		}),
		Want: check.Passed,
	},

	{
		Name:  "a plan for a sound group",
		Build: launching(plansGroup("AL2023_ARM_64_STANDARD", []string{"m7g.large"})),
		Want:  check.Passed,
	},
	{
		Name:  "a plan with types of another architecture",
		Build: launching(plansGroup("AL2023_x86_64_STANDARD", []string{"m7g.large"})),
		Want:  check.Failed, Says: []string{`"introduced"`, "aws_eks_node_group.batch"},
	},
	{Name: "a plan with Amazon Linux 2", Build: launching(plansGroup("AL2_x86_64", []string{"m6i.large"})), Want: check.Failed},
	{
		Name:  "a plan with a type that was not read",
		Build: launching(plansGroup("AL2023_x86_64_STANDARD", []string{"r8g.large"})),
		Want:  check.Undecided,
	},
	{
		Name: "a plan upgrades past the last Amazon Linux 2",
		Build: launching(pool(byAliasAL2), serverAt("1.32"), func(c *Stateful) {
			before := ClusterInState(nil)
			before["version"] = "1.32"
			Plans(Updates("aws_eks_cluster.main", before, Object{"version": "1.33"}))(c.Cluster)
		}),
		Want: check.Failed, Says: []string{`"introduced"`},
	},
	{
		Name:  "Auto Mode's pool has its class",
		Build: With(OnManagedEKS, AutoModePool(Object{"role": "batch"}), batchEntry),
		Want:  check.Passed,
	},
	{
		Name: "Auto Mode's pool has no class", Build: With(OnManagedEKS, AutoModePool(nil)),
		Want: check.Failed, Says: []string{"its NodeClass batch does not exist"},
	},
	{
		Name: "the role of Auto Mode's class is gone", Want: check.Failed, Says: []string{"role gone does not exist"},
		Build: With(OnManagedEKS, AutoModePool(Object{"role": "gone"}), func(c *Cluster) {
			c.Extra["aws/roles.json"] = Object{"Roles": []Object{
				{"RoleName": "nodes", "Arn": NodeRole}, {"RoleName": "admin", "Arn": AdminRole},
			}}
		}),
		Also: []*check.Check{roleUnmapped},
	},
	{
		Name: "Auto Mode's classes were not read", Want: check.Undecided,
		Build: With(OnManagedEKS, AutoModePool(nil), Without("k8s/auto-classes.json")),
	},
}
