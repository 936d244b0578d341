package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// sources returns the API calls that gave something.
func sources(r report.Report) (read []string) {
	for _, input := range r.Inputs {
		if input.Status == "read" && !strings.HasPrefix(input.Detail, "0 ") {
			read = append(read, input.Source)
		}
	}
	return read
}

func TestNodeTemplatesOfEKS(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	second, private := c.addGroup("eks-cluster-sg-demo-1234567890"), c.subnets["private-a"]+","+c.subnets["private-b"]
	sh(t, "", fmt.Sprintf(`
		aws eks create-cluster --name demo --kubernetes-version 1.34 --role-arn arn:aws:iam::123456789012:role/cluster --resources-vpc-config subnetIds=%[1]s \
			--kubernetes-network-config serviceIpv4Cidr=%[7]s
		for name in managed batch; do
			aws ec2 create-launch-template --launch-template-name $name --launch-template-data 'ImageId=%[6]s,InstanceType=m5.large,SecurityGroupIds=%[2]s,%[3]s'
		done
		aws ec2 authorize-security-group-ingress --group-id %[2]s --protocol tcp --port 10250 --cidr 10.20.0.0/16
		aws iam create-role --role-name node --assume-role-policy-document {}
		aws eks create-nodegroup --cluster-name demo --nodegroup-name managed --subnets %[4]s \
			--node-role arn:aws:iam::123456789012:role/node --launch-template name=managed,version=1
		aws autoscaling create-auto-scaling-group --auto-scaling-group-name batch --min-size 0 --max-size 1 --vpc-zone-identifier %[1]s \
			--launch-template 'LaunchTemplateName=batch,Version=$Latest' --tags Key=%[5]s,Value=owned`,
		private, c.nodeGroup, second, c.subnets["private-a"], clusterKey, ownImage, serviceRange))
	// EKS would map the node group's role by itself.
	sh(t, "", `kubectl create configmap aws-auth -n kube-system --from-literal 'mapRoles=
- {rolearn: "arn:aws:iam::123456789012:role/node", username: "system:node:{{SessionName}}", groups: [system:bootstrappers, system:nodes]}
- {rolearn: "arn:aws:iam::123456789012:role/admin", username: admin, groups: [system:masters]}'
		aws iam create-role --role-name admin --assume-role-policy-document {}`)
	t.Cleanup(func() { cleanUp(t, "kubectl delete configmap aws-auth -n kube-system") })

	// With no kubeconfig, the region's only EKS cluster is the one.
	for _, variables := range [][]string{nil, {"KUBECONFIG=/dev/null"}} {
		found := kubeseam(t, append(variables, "check", "-o", "json")...).expect(t, 0).report(t).Findings
		if len(found) != 1 || found[0].Check != "sg-cluster-tag-ambiguous" ||
			!slices.Equal(subject.Strings(found[0].Subjects), []string{"nodegroup/batch", "nodegroup/managed"}) {
			t.Errorf("with %v: got %+v", variables, found)
		}
	}
}

func TestNetworkLoadBalancerOlderThanItsTags(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, c.subnets["public-c"])
	c.addWorkers()
	c.startCloudController(c.subnets["private-a"])
	service := c.addService(
		serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, map[string]string{annotationPrefix + "type": "nlb"}))
	eventually(t, "the Service has an address", func() bool { return c.hasAddress(service) || c.warnings(service) != "" })
	if warnings := c.warnings(service); warnings != "" {
		t.Fatal(warnings)
	}

	// The controller looks again with the right tags, and leaves the subnets as they are.
	c.tag(map[string]string{clusterKey: "shared"}, c.subnets["public-c"])
	sh(t, "", "kubectl annotate service web again=1")
	eventually(t, "the controller has looked again", func() bool {
		return strings.Count(sh(t, "", "cat "+c.controllerLog()), `reason="EnsuredLoadBalancer"`) >= 2
	})
	found := kubeseam(t, "check").expect(t, 1, "lb-zone-missing", "us-east-1c", "would be picked today", "never changes")
	if read := sources(kubeseam(t, "check", "-o", "json").report(t)); !slices.Contains(read, "elbv2:DescribeTargetHealth") {
		t.Errorf("read only %v", read)
	}
	for _, command := range found.printedCommands() {
		sh(t, "", command)
	}
	kubeseam(t, "check", "--strict", "--live", servingCertificate, skipControlPlane).expect(t, 0)
}
