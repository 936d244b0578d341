package lab

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

func TestOneSubnet(t *testing.T) {
	for name, annotations := range map[string]map[string]string{
		"public":  nil,
		"private": {annotationPrefix + "internal": "true"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, c.allSubnets()...)
			c.addWorkers()
			c.startCloudController(c.subnets[name+"-a"])
			service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, annotations))
			eventually(t, "the Service has an address", func() bool { return c.hasAddress(service) })
			if subnets := c.balancerOf(service).Subnets; len(subnets) != 1 || c.warnings(service) != "" {
				t.Fatalf("want one subnet and no warning, got %v and %q", subnets, c.warnings(service))
			}

			found := kubeseam(t,
				"check").expect(t, 1, "lb-zone-missing", "us-east-1b and us-east-1c", "tagged for other", "falls back")
			t.Log("\n" + found.stdout)
			requireSameFromFiles(t, c)

			for _, command := range found.printedCommands() {
				sh(t, "", command)
			}
			eventually(t, "the load balancer has every zone", func() bool {
				return len(c.balancerOf(service).Subnets) == len(zones)
			})
			kubeseam(t, "check", "--fail-on", "note", "--strict", "--live", servingCertificate,
				skipControlPlane).expect(t, 0, "No findings (3 checks not run) in demo")
		})
	}
}

func TestTwoTaggedSecurityGroups(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	ofEKS := c.addGroup("eks-cluster-sg-demo-1234567890")
	c.addWorkers(ofEKS)
	c.startCloudController(c.subnets["private-a"])
	service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	eventually(t, "the controller refuses", func() bool {
		return strings.Contains(c.warnings(service), "Multiple tagged security groups found")
	})

	found := kubeseam(
		t,
		"check",
	).expect(t, 1, "sg-cluster-tag-ambiguous", ofEKS, c.nodeGroup, "causes error lb-no-targets", "Multiple tagged security groups")
	t.Log("\n" + found.stdout)
	requireSameFromFiles(t, c)
	kubeseam(t, "check", c.controllerLog()).expect(t, 1, "sg-cluster-tag-ambiguous", "service/default/web", ofEKS)

	for _, command := range found.printedCommands() {
		sh(t, "", command)
	}
	eventually(t, "the instances are registered", func() bool {
		return len(c.balancerOf(service).Instances) == len(zones) && c.hasAddress(service)
	})
	kubeseam(t, "check", "--fail-on", "note", "--strict", "--live", servingCertificate,
		skipControlPlane).expect(t, 0, "No findings (3 checks not run) in demo")
	// The log still holds the old lines, and the present state comes first.
	kubeseam(t, "check", "--live", c.controllerLog()).expect(t, 0)
}

// saveScript is the one in docs/inputs.md, less what a cluster without EKS and ELBv2 has no use for.
const saveScript = `
kubectl version -o FORMAT > version
for kind in nodes pods services endpointslices events deployments daemonsets ingresses ingressclasses mutatingwebhookconfigurations; do
  kubectl get $kind -A -o FORMAT > $kind.txt
done
for kind in vpcs subnets route-tables security-groups instances; do
  aws ec2 describe-$kind --output FORMAT > $kind &
done
aws elb describe-load-balancers --output FORMAT > elb
for name in $(aws elb describe-load-balancers --query 'LoadBalancerDescriptions[].LoadBalancerName' --output text); do
  aws elb describe-instance-health --load-balancer-name $name --output FORMAT > health-$name
done
wait
`

// requireSameFromFiles saves the lab with kubectl and the AWS CLI. Only the evidence's sources may differ from the live read.
func requireSameFromFiles(t *testing.T, c *cluster) {
	t.Helper()
	essence := func(r report.Report) []check.Finding {
		for _, f := range r.Findings {
			for i := range f.Evidence {
				f.Evidence[i].Source = ""
			}
		}
		return r.Findings
	}
	live := essence(kubeseam(t, "check", "-o", "json").expect(t, 1).report(t))
	for _, format := range []string{"json", "yaml"} {
		dir := c.t.TempDir()
		sh(t, dir, strings.ReplaceAll(saveScript, "FORMAT", format))
		saved := essence(kubeseam(t, "KUBECONFIG=/dev/null", "check", dir, "-o", "json").expect(t, 1).report(t))
		if !reflect.DeepEqual(saved, live) {
			t.Errorf("the %s files give other findings:\n files %+v\n  live %+v", format, saved, live)
		}
	}
}
