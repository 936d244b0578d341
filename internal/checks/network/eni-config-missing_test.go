package network

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[eniConfigMissing] = eniConfigScenarios }

const customNetworkingOn = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"

func subnetForPods(zone string) string { return ID("subnet", "pods-"+zone) }

// byZoneLabel turns custom networking on, with a subnet for pods in each zone and an ENIConfig for the given ones.
func byZoneLabel(zones ...string) change {
	return func(c *Cluster) {
		vpcCNI("v1.19.2", customNetworkingOn, "true", "ENI_CONFIG_LABEL_DEF", corev1.LabelTopologyZone)(c)
		podLimits("20")(c)
		for i, zone := range Zones {
			c.AddSubnet("pods-"+zone, zone, "private").CidrBlock = new(fmt.Sprintf("100.64.%d.0/24", i))
		}
		var configs []string
		for _, zone := range zones {
			configs = append(configs, Region+zone, subnetForPods(zone))
		}
		c.SetENIConfigs(configs...)
	}
}

func thirdConfigNames(subnet string) change {
	return func(c *Cluster) {
		c.SetENIConfigs(Region+"a", subnetForPods("a"), Region+"b", subnetForPods("b"), Region+"c", subnet)
	}
}

// thirdConfigHasGroups proposes other security groups for the third zone.
func thirdConfigHasGroups(groups ...string) change {
	return func(c *Cluster) {
		c.Extra["eniconfig.json"] = Object{
			"apiVersion": "crd.k8s.amazonaws.com/v1alpha1", "kind": "ENIConfig", "metadata": Object{"name": Region + "c"},
			"spec": Object{"subnet": subnetForPods("c"), "securityGroups": groups},
		}
	}
}

func annotated(names ...string) change {
	return func(c *Cluster) {
		c.SetENIConfigs("a", subnetForPods("a"), "b", subnetForPods("b"), "c", subnetForPods("c"))
		for i, name := range names {
			c.Nodes[i].Annotations = map[string]string{"k8s.amazonaws.com/eniConfig": name}
		}
	}
}

// groupInFourthZone adds a group without nodes.
func groupInFourthZone(c *Cluster) {
	c.AddSubnet("private-d", "d", "private")
	c.AddNodeGroup("batch", "nodes")
	c.Extra["aws/nodegroup-batch.json"].(Object)["nodegroup"].(Object)["subnets"] = []string{ID("subnet", "private-d")}
}

var (
	allConfigs = byZoneLabel(Zones...)
	twoConfigs = byZoneLabel("a", "b")
	noLabel    = vpcCNI("v1.19.2", customNetworkingOn, "true")
)

var eniConfigScenarios = []scenario{
	{Name: "one for each zone", Build: wired(allConfigs), Want: check.Passed},
	{Name: "custom networking is off", Build: wired(twoConfigs, vpcCNI("v1.19.2")), Want: check.NotApplicable},
	{
		Name: "a zone has none", Build: wired(twoConfigs), Want: check.Failed,
		Says: []string{"no ENIConfig " + Region + "c", subnetForPods("c"), ID("sg", "nodes"), "apply -f -"},
	},
	{
		Name: "no subnet stands out", Want: check.Failed, SaysNot: []string{"apply -f -"},
		Build: wired(twoConfigs, func(c *Cluster) { c.AddSubnet("more", "c", "private").CidrBlock = new("100.64.9.0/24") }),
	},
	{
		Name: "another zone's subnet", Build: wired(allConfigs, thirdConfigNames(subnetForPods("a"))),
		Want: check.Failed, Says: []string{"is in another zone", subnetForPods("a"), subnetForPods("c")},
	},
	{
		Name: "the subnet is gone", Build: wired(allConfigs, thirdConfigNames(ID("subnet", "gone"))),
		Want: check.Failed, Says: []string{"is not in their VPC", ID("subnet", "gone")},
	},
	{Name: "the subnet is a placeholder", Build: wired(allConfigs, thirdConfigNames("${SUBNET}")), Want: check.Undecided},
	{
		Name: "a security group is gone", Build: wired(allConfigs, thirdConfigHasGroups(ID("sg", "nodes"), ID("sg", "gone"))),
		Want: check.Failed, Says: []string{"a security group of ENIConfig " + Region + "c", ID("sg", "gone"), "edit eniconfig"},
	},
	{Name: "no security groups", Build: wired(allConfigs, thirdConfigHasGroups()), Want: check.Passed},
	{
		Name:  "a security group is a placeholder",
		Build: wired(allConfigs, thirdConfigHasGroups("${GROUP}")),
		Want:  check.Undecided,
	},
	{
		Name: "the security groups were not saved", Want: check.Undecided,
		Build: wired(allConfigs, thirdConfigHasGroups(ID("sg", "gone")), Without("aws/security-groups.json")),
	},
	{
		Name: "the label's setting is lost", Build: wired(allConfigs, noLabel),
		Want: check.Failed, Says: []string{"named default", "ENI_CONFIG_LABEL_DEF=topology.kubernetes.io/zone"},
	},
	{
		Name: "a new node has yet to be annotated", Want: check.Passed,
		Build: wired(allConfigs, noLabel, annotated("a", "b"), func(c *Cluster) { MakeNew(c.Nodes[2]) }),
	},
	{Name: "by annotation", Build: wired(allConfigs, annotated("a", "b", "c"), groupInFourthZone), Want: check.Passed},
	{
		Name: "two zones share one", Build: wired(allConfigs, annotated("a", "b", "b")),
		Want: check.Failed, Says: []string{"One ENIConfig serves one zone"},
	},
	{
		Name: "a group can launch in a further zone", Build: wired(allConfigs, groupInFourthZone),
		Want: check.Failed, Says: []string{"nodegroup/batch", Region + "d"},
	},
	{Name: "that zone's node is on Fargate", Build: wired(twoConfigs, OnFargate), Want: check.Passed},
	{Name: "that zone's node is Auto Mode's", Build: wired(twoConfigs, OnAutoMode), Want: check.Passed},
	{
		Name: "that zone's node runs Windows", Want: check.Passed,
		Build: wired(twoConfigs, func(c *Cluster) { c.Nodes[2].Labels[corev1.LabelOSStable] = "windows" }),
	},
	{Name: "they were not saved", Build: wired(allConfigs, Without("k8s/eniconfigs.json")), Want: check.Undecided},
}
