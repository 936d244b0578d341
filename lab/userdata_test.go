package lab

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/check"
)

const groupSize = 5

func TestGroupsThatNeverJoined(t *testing.T) {
	const password, inTemplate, inInstances = "planted-Pa55word", "172.20.0.10", "10.100.0.10"
	userData := func(clusterDNS string) string {
		return base64.StdEncoding.EncodeToString(
			[]byte(bootstrap(clusterDNS) + "PASSWORD=" + password + "\necho admin:" + password + " | chpasswd\n"))
	}
	a := newAccount(t)
	a.tagRoles()
	a.addEKSCluster()
	a.addGroupWithTemplate("right", userData(dnsAddress))
	a.addGroupWithTemplate("wrong", userData(inTemplate))
	a.addGroupWithoutTemplate("old", userData(inInstances))

	var asked atomic.Int32
	counter := awsProxy(t, func(_ http.ResponseWriter, _ *http.Request, body []byte) bool {
		if form, _ := url.ParseQuery(string(body)); form.Get("Action") == "DescribeInstanceAttribute" {
			asked.Add(1)
		}
		return false
	})
	asJSON := kubeseam(t, counter, "KUBECONFIG=/dev/null", "check", "-o", "json").expect(t, 1)
	if asked.Load() != 1 {
		t.Errorf("asked for the user data of %d instances, want that of one in the group without a template", asked.Load())
	}
	findings := asJSON.report(t).Findings
	// A template or a launch configuration shows that its group's next node is at fault too.
	const subjects = groupSize + 1
	for _, address := range []string{inTemplate, inInstances} {
		isIt := func(f check.Finding) bool {
			return f.Check == dnsCheck && shows(f, address, dnsAddress) && len(f.Subjects) == subjects
		}
		if len(findings) != 2 || !slices.ContainsFunc(findings, isIt) {
			t.Errorf("want two findings, one of them with %s on %d subjects, got %+v", address, subjects, findings)
		}
	}

	asText := kubeseam(t, "KUBECONFIG=/dev/null",
		"check").expect(t, 1, "nodegroup/wrong", "launch template wrong", "--dns-cluster-ip "+dnsAddress)
	for _, secret := range []string{password, userData(inTemplate), userData(inInstances)} {
		asJSON.expectNo(t, secret)
		asText.expectNo(t, secret)
	}
}

func (a *account) addEKSCluster() {
	must(a.eks.CreateCluster(a.t.Context(), &eks.CreateClusterInput{
		Name: new(a.owner), Version: new("1.34"), RoleArn: new("arn:aws:iam::123456789012:role/cluster"),
		ResourcesVpcConfig:      &ekstypes.VpcConfigRequest{SubnetIds: a.allSubnets()},
		KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: new(serviceRange)},
	}))(a.t)
}

func (a *account) addGroupWithTemplate(name, userData string) {
	must(a.ec2.CreateLaunchTemplate(a.t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name,
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
			ImageId:      new(eksImage),
			InstanceType: ec2types.InstanceTypeM5Large,
			UserData:     &userData,
		},
	}))(a.t)
	input := a.groupInput(name)
	input.LaunchTemplate = &scaling.LaunchTemplateSpecification{LaunchTemplateName: &name, Version: new("1")}
	must(a.scaling.CreateAutoScalingGroup(a.t.Context(), input))(a.t)
}

func (a *account) addGroupWithoutTemplate(name, userData string) {
	must(a.scaling.CreateLaunchConfiguration(a.t.Context(), &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: &name, ImageId: new(eksImage), InstanceType: new("m5.large"), UserData: &userData,
	}))(a.t)
	input := a.groupInput(name)
	input.LaunchConfigurationName = &name
	must(a.scaling.CreateAutoScalingGroup(a.t.Context(), input))(a.t)
}

func (a *account) groupInput(name string) *autoscaling.CreateAutoScalingGroupInput {
	return &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name,
		MinSize:              new(int32(groupSize)),
		MaxSize:              new(int32(groupSize)),
		VPCZoneIdentifier:    new(a.subnets["private-a"]),
		Tags:                 []scaling.Tag{{Key: new(clusterKey), Value: new("owned"), PropagateAtLaunch: new(true)}},
	}
}
