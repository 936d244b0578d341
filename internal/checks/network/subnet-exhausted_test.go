package network

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func free(subnet string, count int32) change {
	return func(c *Cluster) { c.Subnet(subnet).AvailableIpAddressCount = &count }
}

func overflow(c *Cluster) {
	Tag(&c.AddSubnet("pods-a", "a", "private").Tags, "kubernetes.io/role/cni", "1")
}

// blocksInUse has one address taken in each of the first /28 blocks of private-a.
func blocksInUse(count int) change {
	return func(c *Cluster) {
		var addresses []Object
		for block := range count {
			addresses = append(addresses, Object{"PrivateIpAddress": fmt.Sprint("10.0.1.", 16*block+5)})
		}
		c.Extra["aws/interfaces.json"] = Object{"NetworkInterfaces": []Object{
			{
				"NetworkInterfaceId": ID("eni", "other"),
				"VpcId":              c.VPC,
				"SubnetId":           ID("subnet", "private-a"),
				"PrivateIpAddresses": addresses,
			},
		}}
	}
}

func podsIn(subnet string) change {
	return func(c *Cluster) {
		vpcCNI("v1.19.2", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "true")(c)
		podLimits("20")(c)
		c.Extra["k8s/eniconfig.json"] = Object{
			"apiVersion": "crd.k8s.amazonaws.com/v1alpha1", "kind": "ENIConfig",
			"metadata": Object{"name": "default", "resourceVersion": "1"}, "spec": Object{"subnet": ID("subnet", subnet)},
		}
	}
}

var prefixes = vpcCNI("v1.19.2", "ENABLE_PREFIX_DELEGATION", "true")

func init() { scenarios[subnetExhausted] = subnetScenarios }

var subnetScenarios = []scenario{
	{
		Name:  "no room for a node",
		Build: wired(free("private-a", 9)),
		Want:  check.Failed,
		Says:  []string{`"severity":"warning"`, "one more m5.large", "set env daemonset/aws-node"},
	},
	{
		Name: "a pod waits",
		Build: wired(free("private-a", 0), func(c *Cluster) {
			c.Pods[0].Status.Phase, c.Pods[0].Status.PodIP = corev1.PodPending, ""
		}),
		Want: check.Failed,
		Says: []string{`"severity":"error"`, "pod/shop/web-a"},
	},
	{
		Name:    "no free block",
		Build:   wired(prefixes, blocksInUse(16)),
		Want:    check.Failed,
		Says:    []string{"/28"},
		SaysNot: []string{"WARM_IP_TARGET"},
	},
	{
		Name: "too old to discover subnets", AlsoElsewhere: []string{"controller-version-unsupported"},
		Build:   wired(vpcCNI("v1.16.4"), free("private-a", 3), overflow),
		Want:    check.Failed,
		SaysNot: []string{"role/cni"},
	},
	{
		Name:  "the ENIConfig's subnet is full",
		Build: wired(podsIn("public-a"), free("public-a", 3)),
		Want:  check.Failed,
		Says:  []string{"ENIConfig"},
		Also:  []*check.Check{eniConfigMissing}, // one subnet cannot serve three zones
	},
	{Name: "a tagged subnet takes the overflow", Build: wired(free("private-a", 3), overflow), Want: check.Passed},
	{Name: "just room", Build: wired(free("private-a", 10)), Want: check.Passed},
	{Name: "a small warm pool", Build: wired(vpcCNI("v1.19.2", "WARM_IP_TARGET", "2"), free("private-a", 3)), Want: check.Passed},
	{Name: "a free block", Build: wired(prefixes, blocksInUse(14)), Want: check.Passed},
	{Name: "an overlay", Build: wired(overlay, free("private-a", 3)), Want: check.Passed},
	{Name: "IPv6", Build: wired(vpcCNI("v1.19.2", "ENABLE_IPv6", "true"), free("private-a", 3)), Want: check.Passed},
	{Name: "a subnet without nodes", Build: wired(free("public-a", 0)), Want: check.Passed},
	{
		Name: "custom networking", Build: wired(podsIn("public-a"), free("private-a", 3)),
		Want: check.Passed, Also: []*check.Check{eniConfigMissing},
	},
	{
		Name:  "the type was not read",
		Build: wired(free("private-a", 9), Without("aws/instance-types.json")),
		Want:  check.Undecided,
	},
	{Name: "the interfaces were not read", Build: wired(prefixes), Want: check.Undecided},
	{
		Name:  "Fargate has no address left",
		Build: wired(OnFargate, free("private-c", 0)),
		Want:  check.Failed,
		Says:  []string{"Fargate profile"},
	},
	{Name: "Fargate keeps no spare ones", Build: wired(OnFargate, free("private-c", 3)), Want: check.Passed},
}
