package lab

import (
	"fmt"
	"os"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// BenchmarkAxes grows a cluster tenfold along each axis on which two lists meet, so that a scan of one for each member of the
// other shows as a ratio far above ten.
func BenchmarkAxes(b *testing.B) {
	for _, axis := range []struct {
		name, command string
		count         int
		build         func(count int) *testcluster.Cluster
	}{
		{"fixes", "fix", 500, manyFixes},
		{"fixes-and-pods", "fix", 500, manyFixesAndPods},
		{"selectors", "check", 3_000, manySelectors},
		{"groups", "check", 3_000, manyGroups},
		{"node-pools", "check", 10_000, manyNodePools},
		{"alb-group", "check", 10_000, oneLargeGroup},
		{"acl-rules", "check", 10_000, manyACLEntries},
		{"subnets", "check", 3_000, manySubnets},
	} {
		b.Run(axis.name, func(b *testing.B) {
			saved := func(count int) string {
				dir := b.TempDir()
				must(0, os.CopyFS(dir, axis.build(count).Files()))(b)
				return dir
			}
			tenth, all := saved(axis.count/10), saved(axis.count)
			compare(b, func() { kubeseam(b, axis.command, tenth) }, []string{axis.command, all})
		})
	}
}

func wiredEKS(controller string) *testcluster.Cluster {
	c := testcluster.EKS(controller)
	testcluster.Wire(c)
	return c
}

// Each Ingress needs an annotation for its target type.
func manyFixes(count int) *testcluster.Cluster {
	c := wiredEKS("v2.13.4")
	for i := range count {
		c.AddIngress(fmt.Sprint("site-", i))
	}
	return c
}

// For each fix there is also a node with 20 pods.
func manyFixesAndPods(count int) *testcluster.Cluster {
	c := manyFixes(count)
	for i := range count {
		node := c.AddNode(fmt.Sprint("node-", i), testcluster.Zones[i%len(testcluster.Zones)])
		for n := range 20 {
			pod := c.AddPod(testcluster.Namespace, fmt.Sprint(node.Name, "-", n), "example.com/app:1.0", node)
			pod.Labels = map[string]string{"app": node.Name}
		}
	}
	return c
}

// addTenantsDatabase adds a pod that waits for a node, with a volume in a zone.
func addTenantsDatabase(c *testcluster.Stateful, number int, zone string, selector map[string]string) *corev1.Pod {
	name := fmt.Sprint("db-", number)
	c.AddBoundClaim(name, zone)
	pod := c.AddWaitingPod(name, name)
	pod.Spec.NodeSelector = selector
	return pod
}

// Each tenant has six nodes, and on each a pod that selects the tenant and has a volume.
func manySelectors(count int) *testcluster.Cluster {
	c := testcluster.NewStateful()
	for i := range count {
		zone, tenant := testcluster.Zones[i%len(testcluster.Zones)], fmt.Sprint("t", i/6)
		node := c.AddWorker(fmt.Sprint("node-", i), zone)
		node.Labels["tenant"] = tenant
		pod := addTenantsDatabase(c, i, zone, map[string]string{"tenant": tenant})
		pod.Spec.NodeName, pod.Status = node.Name, corev1.PodStatus{Phase: corev1.PodRunning}
	}
	return c.Done()
}

// Pods of different sizes wait in a zone where nothing launches. There is an Auto Scaling group for every ten.
func manyGroups(count int) *testcluster.Cluster {
	c := testcluster.NewStateful()
	c.AddAutoscaler("v1.33.0")
	for i := range count / 10 {
		c.AddScalingGroup(fmt.Sprint("group-", i), "a")
	}
	for i := range count {
		requests := addTenantsDatabase(c, i, "d", nil).Spec.Containers[0].Resources.Requests
		requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(10+i), resource.DecimalSI)
	}
	return c.Done()
}

// Each tenant has a NodePool, and ten pods that wait in a zone where it has no subnet.
func manyNodePools(count int) *testcluster.Cluster {
	c := testcluster.NewStateful()
	c.AddKarpenter()
	for i := range count / 10 {
		tenant := fmt.Sprint("t", i)
		c.Pools = append(c.Pools, object{"metadata": object{"name": tenant}, "spec": object{"template": object{
			"metadata": object{"labels": object{"tenant": tenant}},
			"spec":     object{"nodeClassRef": object{"kind": "EC2NodeClass", "name": "default"}},
		}}})
	}
	for i := range count {
		addTenantsDatabase(c, i, "d", map[string]string{"tenant": fmt.Sprint("t", i/10)})
	}
	return c.Done()
}

// All Ingresses are in one group, which has no load balancer.
func oneLargeGroup(count int) *testcluster.Cluster {
	c := wiredEKS("v2.13.4")
	for i := range count {
		c.AddIngress(fmt.Sprint("site-", i), "group.name", "shared", "target-type", "ip")
	}
	return c
}

// Each entry is for one of the ports that replies go to. They are far more than AWS allows.
func manyACLEntries(count int) *testcluster.Cluster {
	c := wiredEKS("v2.13.4")
	var entries []ec2.NetworkAclEntry
	for i := range int32(count / 2) { //nolint:gosec // Thousands.
		entries = append(entries, testcluster.ACLEntry(1+i, "allow", "6", 33_000+2*i, 33_000+2*i))
	}
	entries = append(entries, testcluster.ACLEntry(32_000, "allow", "-1", 0, 0))
	c.SetACL(entries, entries)
	return c
}

// No subnet has the role tag that a Service needs, so the remedy has to choose among them all.
func manySubnets(count int) *testcluster.Cluster {
	c := wiredEKS("v2.8.3")
	c.RetagSubnets(testcluster.InternalRole)
	for i := range count {
		zone := testcluster.Zones[i%len(testcluster.Zones)]
		c.AddSubnet(fmt.Sprint("spare-", i), zone, "private").CidrBlock = new(fmt.Sprintf("10.0.%d.%d/28", 64+i/16, i%16*16))
	}
	c.AddService("edge", "type", "external", "nlb-target-type", "ip", "scheme", "internal")
	return c
}
