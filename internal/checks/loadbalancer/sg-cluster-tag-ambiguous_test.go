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
	`the tagged groups were ` + ID("sg", "nodes") + `(nodes) ` + ID("sg", "extra") + `(extra) "` + "\n"

var clusterTagAmbiguousScenarios = []scenario{
	{
		name:  "EKS's group and the module's",
		build: with(eks("v2.4.6"), twoTaggedGroups, nlb("ip"), func(c *Cluster) { c.AddNodeGroup("workers", "nodes", ofEKS) }),
		want:  check.Failed,
		says:  []string{isError, "node/worker-c", "nodegroup/workers", "delete-tags --resources " + ID("sg", "nodes"), "would not last", "gives up before"},
	},
	{name: "a blank value still counts", build: with(eks("v2.13.4"), extraGroup("kubernetes.io/cluster/prod", ""), nlb("ip")), want: check.Failed, says: []string{"cannot open"}},
	{
		name:  "none is tagged",
		build: with(eks("v2.13.4"), extraGroup(), nlb("instance"), func(c *Cluster) { c.Groups[0].Tags = nil }),
		want:  check.Failed,
		says:  []string{"none does", "create-tags --resources " + ID("sg", "nodes")},
	},
	{name: "the controller has the wrong cluster name", build: with(eks("v2.13.4", "--cluster-name=pord"), extraGroup(), nlb("ip")), want: check.Failed, says: []string{"--cluster-name is pord"}},
	{name: "the filter matches nothing", build: with(eks("v2.13.4", "--service-target-eni-security-group-tags=role=lb"), twoTaggedGroups, nlb("ip")), want: check.Failed, says: []string{"Key=role,Value=lb"}},
	{name: "the legacy tag counts for the cloud controller", build: with(kops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...)), want: check.Failed, says: []string{"--tags Key=KubernetesCluster", "resync"}},
	{
		name: "a pod's own interface",
		build: with(eks("v2.13.4"), nlb("ip"), func(c *Cluster) {
			c.Pods[0].Annotations = map[string]string{"vpc.amazonaws.com/pod-eni": `[{"eniId":"eni-0branch"}]`}
			c.Instances[0].NetworkInterfaces[0].PrivateIpAddresses = slices.Delete(c.Instances[0].NetworkInterfaces[0].PrivateIpAddresses, 0, 1)
			c.Extra["aws/interfaces.json"] = Object{"NetworkInterfaces": []ec2.NetworkInterface{{
				NetworkInterfaceId: new("eni-0branch"), VpcId: &c.VPC, PrivateIpAddress: &c.Pods[0].Status.PodIP,
				Groups: []ec2.GroupIdentifier{{GroupId: c.Groups[0].GroupId}, {GroupId: c.Groups[1].GroupId}},
			}}}
		}),
		want: check.Failed,
		says: []string{"pod/shop/web-a", "eni-0branch"},
	},
	{
		name: "other nodes rely on the second tag",
		build: with(eks("v2.13.4"), extraGroup(), nlb("instance"), func(c *Cluster) {
			c.Instances[0].SecurityGroups[1].GroupId = c.Groups[1].GroupId
		}),
		want:    check.Failed,
		says:    []string{"would break other nodes"},
		saysNot: []string{"delete-tags", "worker-b"},
	},
	{name: "AWS data alone", build: with(kops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...), without("k8s/*")), want: check.Failed, says: []string{"instance/i-"}},
	{
		name: "an old line about an interface that is fine now",
		build: with(eks("v2.13.4"), nlb("ip"), without("k8s/services.json"), func(c *Cluster) {
			c.Extra["controller.log"] = "expected exactly one securityGroup tagged with kubernetes.io/cluster/prod for eni " + *c.Instances[0].NetworkInterfaces[0].NetworkInterfaceId + ", got: []"
		}),
		outdatedLog: true,
		want:        check.Undecided,
	},
	{name: "only a template", build: with(eks("v2.13.4"), func(c *Cluster) { c.AddNodeGroup("batch", "nodes", ofEKS) }), want: check.Failed, says: []string{isWarning, "launch template batch, version 2"}},
	{
		name: "Karpenter discovers both",
		build: with(eks("v2.13.4"), func(c *Cluster) {
			c.Extra["k8s/class.json"] = Object{
				"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": Object{"name": "default", "uid": "1"},
				"spec": Object{"securityGroupSelectorTerms": []Object{{"tags": Object{"karpenter.sh/discovery": "*"}}}},
			}
			for _, group := range c.Groups {
				Tag(&group.Tags, "karpenter.sh/discovery", c.Name)
			}
		}),
		want: check.Failed,
		says: []string{isWarning, "ec2nodeclass/default"},
	},
	{
		name:  "only the log shows it",
		build: with(kops("v1.32.1"), without("aws/*", "k8s/*"), func(c *Cluster) { c.Extra["controller.log"] = groupsLog }),
		want:  check.Failed,
		says:  []string{"service/shop/web", "When this was logged", ID("sg", "extra")},
	},

	{name: "one group without a tag", build: with(eks("v2.13.4"), nlb("ip"), func(c *Cluster) { c.Groups[0].Tags = nil }, without("aws/security-groups.json")), want: check.Passed},
	{name: "another cluster's tag", build: with(eks("v2.13.4"), extraGroup("kubernetes.io/cluster/staging", "owned"), nlb("instance")), want: check.Passed},
	{name: "the legacy tag does not count for the other controller", build: with(eks("v2.13.4"), legacyTaggedGroup, nlb("ip")), want: check.Passed},
	{
		name:  "the filter picks one",
		build: with(eks("v2.7.0", "--service-target-eni-security-group-tags=aws:eks:cluster-name=prod"), twoTaggedGroups, nlb("ip")),
		want:  check.Passed,
	},
	{
		name: "tagged groups on different interfaces",
		build: with(eks("v2.13.4"), nlb("instance"), func(c *Cluster) {
			c.Instances[0].NetworkInterfaces = append(c.Instances[0].NetworkInterfaces, ec2.InstanceNetworkInterface{
				NetworkInterfaceId: new("eni-0second"), Groups: []ec2.GroupIdentifier{{GroupId: c.Groups[1].GroupId}},
				Attachment: &ec2.InstanceNetworkInterfaceAttachment{DeviceIndex: new(int32(1))},
			})
		}),
		want: check.Passed,
	},
	{
		name: "rule management is off",
		build: with(eks("v2.13.4"), twoTaggedGroups, func(c *Cluster) {
			service, b := c.AddNLB("web", public, "ip", Public...)
			service.Annotations[LB+"security-groups"] = "sg-0own"
			delete(b.Spec, "networking")
			c.AddNodeGroup("workers", "nodes", ofEKS)
		}),
		want: check.Passed,
	},
	{
		name: "the kops spec turns the rules off",
		build: with(kops("v1.32.1"), legacyTaggedGroup, classicIn(public, Public...), func(c *Cluster) {
			c.AddKopsSpec("  cloudConfig:\n    disableSecurityGroupIngress: true\n")
		}),
		want: check.Passed,
	},
	{name: "security groups not read", build: with(eks("v2.13.4"), twoTaggedGroups, nlb("ip"), without("aws/security-groups.json")), want: check.Undecided},
	{name: "the controller's flags not read", build: with(eks("v2.13.4"), twoTaggedGroups, nlb("ip"), without("k8s/pods.json", "k8s/deployments.json")), want: check.Undecided},
}
