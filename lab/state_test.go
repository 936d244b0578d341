package lab

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeseam/kubeseam/internal/source/awsapi"
)

// A state is every value that a fix could change, by where it stands.
type state map[string]string

// The values of nudges differ from run to run.
var nudge = regexp.MustCompile(`("kubeseam.io/resync"|"kubectl.kubernetes.io/restartedAt"):"[^"]*"`)

func (c *cluster) state() state {
	s := state{}
	c.addAWSState(s)
	for _, path := range []string{
		"/api/v1/services", "/api/v1/configmaps", "/apis/apps/v1/daemonsets", "/apis/networking.k8s.io/v1/ingresses",
		"/apis/storage.k8s.io/v1/storageclasses", "/apis/cert-manager.io/v1/clusterissuers", "/apis/cert-manager.io/v1/issuers",
	} {
		var list struct{ Items []map[string]any }
		// Few tests have the custom resources.
		if raw, err := c.kube.RESTClient().
			Get().
			AbsPath(path).
			SetHeader("Accept", "application/json").
			DoRaw(c.t.Context()); err == nil {
			must(0, json.Unmarshal(raw, &list))(c.t)
		}
		for _, item := range list.Items {
			object := unstructured.Unstructured{Object: item}
			name := path + " " + object.GetNamespace() + "/" + object.GetName()
			annotations := object.GetAnnotations()
			delete(annotations, "deprecated.daemonset.template.generation") // the API server's
			item["metadata"], item["status"] = map[string]any{"labels": object.GetLabels(), "annotations": annotations}, nil
			unstructured.RemoveNestedField(item, "data", "jws-kubeconfig-"+tokenID) // the controller manager's
			s[name] = nudge.ReplaceAllString(string(must(json.Marshal(item))(c.t)), "$1:0")
		}
	}
	return s
}

func (c *cluster) addAWSState(s state) {
	ctx := c.t.Context()
	inVPC := []types.Filter{{Name: new("vpc-id"), Values: []string{c.vpc}}}
	addTags := func(id *string, tags []types.Tag) {
		for _, tag := range tags {
			s[*id+" tag "+*tag.Key] = *tag.Value
		}
	}
	for _, subnet := range must(c.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: inVPC}))(c.t).Subnets {
		addTags(subnet.SubnetId, subnet.Tags)
	}
	groups := must(c.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: inVPC}))(c.t).SecurityGroups
	isOfController := func(id string) bool {
		return slices.ContainsFunc(groups, func(g types.SecurityGroup) bool {
			return *g.GroupId == id && strings.HasPrefix(*g.GroupName, "k8s-elb-")
		})
	}
	for _, group := range groups {
		if isOfController(*group.GroupId) {
			continue
		}
		addTags(group.GroupId, group.Tags)
		for direction, permissions := range map[string][]types.IpPermission{"in": group.IpPermissions, "out": group.IpPermissionsEgress} {
			for _, rule := range awsapi.Rules(permissions) {
				if !isOfController(rule.Group) {
					s[fmt.Sprint(*group.GroupId, " ", direction, " ", rule.Ports, " ", rule.Range, " ", rule.Group)] = "allowed"
				}
			}
		}
	}
	hostnames := must(
		c.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &c.vpc, Attribute: "enableDnsHostnames"}))(c.t)
	support := must(
		c.ec2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: &c.vpc, Attribute: "enableDnsSupport"}))(c.t)
	s["DNS"] = fmt.Sprint(*hostnames.EnableDnsHostnames.Value, *support.EnableDnsSupport.Value)
	for _, group := range must(c.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{}))(c.t).AutoScalingGroups {
		for _, tag := range group.Tags {
			s[*group.AutoScalingGroupName+" tag "+*tag.Key] = fmt.Sprint(*tag.Value, sdk.ToBool(tag.PropagateAtLaunch))
		}
		data := must(c.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
			LaunchTemplateId: group.LaunchTemplate.LaunchTemplateId, Versions: []string{*group.LaunchTemplate.Version},
		}))(c.t).LaunchTemplateVersions[0].LaunchTemplateData
		s[*group.AutoScalingGroupName+" launches"] = sdk.ToString(data.ImageId) + " " + sdk.ToString(data.UserData)
	}
}

func (c *cluster) expectState(t *testing.T, want state) {
	t.Helper()
	c.state().expect(t, want)
}

func (s state) expect(t *testing.T, want state) {
	t.Helper()
	got, all := s, maps.Clone(want)
	maps.Copy(all, got)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		_, isWanted := want[key]
		if value, has := got[key]; has != isWanted || value != want[key] {
			t.Errorf("%s:\n got %q\nwant %q", key, got[key], want[key])
		}
	}
	if t.Failed() {
		t.FailNow()
	}
}
