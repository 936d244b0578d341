package loadbalancer

import (
	"slices"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const ofEKS = "eks-cluster-sg-prod"

func twoTaggedGroups(c *Cluster) { c.Attach("nodes", ofEKS) }

func extraGroup(tags ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddGroup("extra", tags...)
		c.Attach("nodes", "extra")
	}
}

func nlb(targets string) func(*Cluster) {
	return func(c *Cluster) { c.AddNLB("web", public, targets, Public...) }
}

func legacyTaggedGroup(c *Cluster) { extraGroup("KubernetesCluster", c.Name)(c) }

var groupsLog = `E0305 08:00:00.000000 1 controller.go:302] "Unhandled Error" err="error processing service shop/web (retrying with exponential backoff): ` +
	`failed to ensure load balancer: Multiple tagged security groups found for instance i-0abc; ensure only the k8s security group is tagged; ` +
	`the tagged groups were ` + ID(
	"sg",
	"nodes",
) + `(nodes) ` + ID(
	"sg",
	"extra",
) + `(extra) "` + "\n"

func withCloudConfig(c *Cluster) {
	c.Pods[len(c.Pods)-1].Spec.Containers[0].Args = []string{"--cloud-config=/etc/kubernetes/cloud.config"}
}

func init() { scenarios[ClusterTagAmbiguous] = clusterTagAmbiguousScenarios }

var clusterTagAmbiguousScenarios = []scenario{
	{
		Name:  "EKS's group and the module's",
		Build: With(OnEKS("v2.4.6"), twoTaggedGroups, nlb("ip"), func(c *Cluster) { c.AddNodeGroup("workers", "nodes", ofEKS) }),
		Want:  check.Failed,
		Says: []string{
			isError,
			"node/worker-c",
			"nodegroup/workers",
			"delete-tags --resources " + ID("sg", "nodes"),
			"would not last",
			"gives up before",
		},
	},
	{
		Name:  "a blank value still counts",
		Build: With(OnEKS("v2.13.4"), extraGroup("kubernetes.io/cluster/prod", ""), nlb("ip")),
		Want:  check.Failed,
		Says:  []string{"cannot open"},
	},
	{
		Name:  "none is tagged",
		Build: With(OnEKS("v2.13.4"), extraGroup(), nlb("instance"), func(c *Cluster) { c.Groups[0].Tags = nil }),
		Want:  check.Failed,
		Says:  []string{"none does", "create-tags --resources " + ID("sg", "nodes")},
	},
	{
		Name:          "the controller has the wrong cluster name",
		Build:         With(OnEKS("v2.13.4", "--cluster-name=pord"), extraGroup(), nlb("ip")),
		Want:          check.Failed,
		Says:          []string{"--cluster-name is pord"},
		AlsoElsewhere: []string{"controller-setting-mismatch"},
	},
	{
		Name:  "the filter matches nothing",
		Build: With(OnEKS("v2.13.4", "--service-target-eni-security-group-tags=role=lb"), twoTaggedGroups, nlb("ip")),
		Want:  check.Failed,
		Says:  []string{"Key=role,Value=lb"},
	},
	{
		Name:  "the legacy tag counts for the cloud controller",
		Build: With(OnKops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...)),
		Want:  check.Failed,
		Says:  []string{"--tags Key=KubernetesCluster", "resync"},
	},
	{
		Name: "a pod's own interface",
		Build: With(OnEKS("v2.13.4"), nlb("ip"), func(c *Cluster) {
			c.Pods[0].Annotations = map[string]string{"vpc.amazonaws.com/pod-eni": `[{"eniId":"eni-0branch"}]`}
			c.Instances[0].NetworkInterfaces[0].PrivateIpAddresses = slices.Delete(
				c.Instances[0].NetworkInterfaces[0].PrivateIpAddresses, 0, 1)
			c.Extra["aws/interfaces.json"] = Object{"NetworkInterfaces": []ec2.NetworkInterface{{
				NetworkInterfaceId: new("eni-0branch"), VpcId: &c.VPC, PrivateIpAddress: &c.Pods[0].Status.PodIP,
				Groups: []ec2.GroupIdentifier{{GroupId: c.Groups[0].GroupId}, {GroupId: c.Groups[1].GroupId}},
			}}}
		}),
		Want: check.Failed,
		Says: []string{"pod/shop/web-a", "eni-0branch"},
	},
	{
		Name: "other nodes rely on the second tag",
		Build: With(OnEKS("v2.13.4"), extraGroup(), nlb("instance"), func(c *Cluster) {
			c.Instances[0].SecurityGroups[1].GroupId = c.Groups[1].GroupId
		}),
		Want:    check.Failed,
		Says:    []string{"would break other nodes"},
		SaysNot: []string{"delete-tags", "worker-b"},
	},
	{
		Name:  "AWS data alone does not show whether the cloud config turns the rules off",
		Build: With(OnKops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...), Without("k8s/*")),
		Want:  check.Undecided,
		Says:  []string{"Services"},
	},
	{
		Name: "an old line about an interface that is fine now",
		Build: With(OnEKS("v2.13.4"), nlb("ip"), Without("k8s/services.json"), func(c *Cluster) {
			c.Extra["controller.log"] = "expected exactly one securityGroup tagged with kubernetes.io/cluster/prod for eni " +
				*c.Instances[0].NetworkInterfaces[0].NetworkInterfaceId + ", got: []"
		}),
		OutdatedLog: true,
		Want:        check.Undecided,
	},
	{
		Name:  "only a template",
		Build: With(OnEKS("v2.13.4"), func(c *Cluster) { c.AddNodeGroup("batch", "nodes", ofEKS) }),
		Want:  check.Failed,
		Says:  []string{isWarning, "launch template batch, version 2"},
	},
	{
		Name: "Karpenter discovers both",
		Build: With(OnEKS("v2.13.4"), RunsKarpenter, func(c *Cluster) {
			c.Extra["k8s/class.json"] = Object{
				"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": Object{"name": "default", "uid": "1"},
				"spec": Object{"securityGroupSelectorTerms": []Object{{"tags": Object{"karpenter.sh/discovery": "*"}}}},
			}
			for _, group := range c.Groups {
				Tag(&group.Tags, "karpenter.sh/discovery", c.Name)
			}
		}),
		Want: check.Failed,
		Says: []string{isWarning, "ec2nodeclass/default"},
	},
	{
		Name:  "only the log shows it",
		Build: With(OnKops("v1.32.1"), Without("aws/*", "k8s/*"), func(c *Cluster) { c.Extra["controller.log"] = groupsLog }),
		Want:  check.Failed,
		Says:  []string{"service/shop/web", "When this was logged", ID("sg", "extra")},
	},

	{
		Name: "one group without a tag",
		Build: With(OnEKS("v2.13.4"), nlb("ip"), func(c *Cluster) { c.Groups[0].Tags = nil },
			Without("aws/security-groups.json")),
		Want: check.Passed,
	},
	{
		Name:  "another cluster's tag",
		Build: With(OnEKS("v2.13.4"), extraGroup("kubernetes.io/cluster/staging", "owned"), nlb("instance")),
		Want:  check.Passed,
	},
	{
		Name:  "the legacy tag does not count for the other controller",
		Build: With(OnEKS("v2.13.4"), legacyTaggedGroup, nlb("ip")),
		Want:  check.Passed,
	},
	{
		Name: "the filter picks one",
		Build: With(OnEKS("v2.7.0", "--service-target-eni-security-group-tags=aws:eks:cluster-name=prod"), twoTaggedGroups,
			nlb("ip")),
		Want: check.Passed,
	},
	{
		Name: "tagged groups on different interfaces",
		Build: With(OnEKS("v2.13.4"), nlb("instance"), func(c *Cluster) {
			c.Instances[0].NetworkInterfaces = append(c.Instances[0].NetworkInterfaces, ec2.InstanceNetworkInterface{
				NetworkInterfaceId: new("eni-0second"), Groups: []ec2.GroupIdentifier{{GroupId: c.Groups[1].GroupId}},
				Attachment: &ec2.InstanceNetworkInterfaceAttachment{DeviceIndex: new(int32(1))},
			})
		}),
		Want: check.Passed,
	},
	{
		Name: "rule management is off",
		Build: With(OnEKS("v2.13.4"), twoTaggedGroups, func(c *Cluster) {
			service, b := c.AddNLB("web", public, "ip", Public...)
			service.Annotations[LB+"security-groups"] = "sg-0own"
			delete(b.Spec, "networking")
			c.AddNodeGroup("workers", "nodes", ofEKS)
		}),
		Want: check.Passed,
	},
	{
		Name: "the kops spec turns the rules off",
		Build: With(OnKops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...), withCloudConfig, func(c *Cluster) {
			c.AddKopsSpec("  cloudConfig:\n    disableSecurityGroupIngress: true\n")
		}),
		Want: check.Passed,
	},
	{
		Name:  "security groups not read",
		Build: With(OnEKS("v2.13.4"), twoTaggedGroups, nlb("ip"), Without("aws/security-groups.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "the controller's flags not read",
		Build: With(OnEKS("v2.13.4"), twoTaggedGroups, nlb("ip"), Without("k8s/pods.json", "k8s/deployments.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "a cloud config may turn the rules off",
		Build: With(OnKops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...), withCloudConfig),
		Want:  check.Undecided,
		Says:  []string{"--cloud-config"},
	},
}
