package lab

import (
	"fmt"
	"os"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// tenTimes has for its floor a cluster with a tenth of something.
func tenTimes(b *testing.B, count int, grow func(c *testcluster.Cluster, count int)) {
	b.Helper()
	saved := func(count int) string {
		c, dir := testcluster.EKS("v2.13.4"), b.TempDir()
		testcluster.Wire(c)
		grow(c, count)
		must(0, os.CopyFS(dir, c.Files()))(b)
		return dir
	}
	tenth, all := saved(count/10), saved(count)
	b.Log(len(kubeseam(b, "check", all, "-o", "json").report(b).Findings), "findings")
	compare(b, func() { kubeseam(b, "check", tenth) }, []string{"check", all})
}

// None of the rules admits the load balancers, so each question has to go through them all.
func BenchmarkTenTimesTheRules(b *testing.B) {
	tenTimes(b, 40_000, func(c *testcluster.Cluster, count int) {
		var rules []ec2.IpPermission
		for i := range int32(count) { //nolint:gosec // Tens of thousands.
			rules = append(rules, testcluster.Permit("tcp", 10_000+i, 10_000+i, fmt.Sprintf("192.168.%d.%d/32", i/250, i%250)))
		}
		for i := range 20 {
			c.AddNLB(fmt.Sprint("web-", i), "internet-facing", "ip", testcluster.Public...)
		}
		c.SetRules("nodes", rules...)
	})
}

func BenchmarkTenTimesTheFindings(b *testing.B) {
	tenTimes(b, 3_000, func(c *testcluster.Cluster, count int) {
		for i := range count {
			service, balancer := c.AddNLB(fmt.Sprint("web-", i), "internet-facing", "ip", testcluster.Public[0])
			service.Annotations[annotationPrefix+"subnets"] = fmt.Sprint("subnet-", i)
			c.Empty(balancer)
		}
	})
}

// All are in one namespace, so each Service has to find its own workload among them.
func BenchmarkTenTimesTheManifests(b *testing.B) {
	tenTimes(b, 5_000, func(c *testcluster.Cluster, count int) {
		for i := range count {
			service := c.AddService(fmt.Sprint("web-", i))
			service.Spec.Selector = map[string]string{"app": service.Name}
			c.Propose(service)
			c.Manifests = append(c.Manifests, object{
				"apiVersion": "apps/v1", "kind": "Deployment",
				"metadata": object{"namespace": service.Namespace, "name": service.Name},
				"spec": object{"template": object{
					"metadata": object{"labels": service.Spec.Selector},
					"spec":     object{"containers": []object{{"name": "main", "image": "web:1"}}},
				}},
			})
		}
	})
}

// Each of 2,000 workloads in one namespace calls the next, and each policy isolates one of them.
func BenchmarkTenTimesThePolicies(b *testing.B) {
	const workloads = 2_000
	tenTimes(b, 5_000, func(c *testcluster.Cluster, count int) {
		for i := range workloads {
			c.AddApp(fmt.Sprint("app", i), "NEXT_URL", fmt.Sprintf("http://app%d.shop.svc", (i+1)%workloads))
		}
		testcluster.ReadyForPolicies(c)
		testcluster.PoliciesByVPCCNI("true", "true")(c)
		for i := range count {
			testcluster.NetworkPolicy(fmt.Sprint("policy-", i), fmt.Sprintf(`{
				podSelector: {matchLabels: {app: app%d, tier: backend}},
				ingress: [{from: [{podSelector: {matchLabels: {tier: backend}}}], ports: [{port: http}]}],
				egress: [{to: [{podSelector: {matchLabels: {app: app%d}}}]}, {ports: [{port: 53, protocol: UDP}]}]
			}`, i%workloads, (i+1)%workloads))(c)
		}
	})
}
