package lab

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheCloudControllerSkipsANodeWithoutItsInstance(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	stray := nodeOf(c.launch(1, "a")[0])
	stray.Name, stray.Spec.ProviderID = "stray", "aws:///"+region+"a/" // an empty one would be excused for ten minutes
	c.addNode(stray)
	c.startCloudController(c.subnets["private-a"])
	service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	eventually(t, "the Service has an address", func() bool { return c.hasAddress(service) })
	if instances := c.balancerOf(service).Instances; len(instances) != len(zones) || c.warnings(service) != "" {
		t.Fatalf("want the workers alone and no warning, got %v and %q", instances, c.warnings(service))
	}
	kubeseam(t, "check").expect(t, 1, "node-provider-id-missing", "node/stray", "leave out 1 node")
}

func TestVPCWithoutHostNames(t *testing.T) {
	c := newCluster(t)
	c.setDNSHostnames(false)
	c.addWorkers()
	kubeseam(t, "check", "--strict", "--live", servingCertificate, skipControlPlane).expect(t, 0)

	instance := c.launch(1, "a")[0]
	node := nodeOf(instance)
	node.Name = *instance.PrivateDnsName
	c.addNode(node)
	for _, command := range kubeseam(t, "check").expect(t, 1, "vpc-dns-disabled", c.vpc, node.Name).printedCommands() {
		sh(t, "", command)
	}
	kubeseam(t, "check", "--strict", "--live", servingCertificate, skipControlPlane).expect(t, 0)
}
