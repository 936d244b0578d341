package awsapi

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	entriesPath = "/clusters/prod/access-entries"
	rolePrefix  = "arn:aws:iam::111122223333:role/"
)

var nodeKinds = []snapshot.Kind{
	aws.Instances, aws.LaunchTemplates, aws.Images, aws.InstanceData, aws.InstanceProfiles,
	aws.Roles, aws.Principals, aws.AccessEntries, aws.AccessPolicies,
}

func fixed(body string) api { return func(url.Values) (int, string) { return http.StatusOK, body } }

// withFleet makes prod a cluster of EKS with two groups, of which one has a launch template, and with many users.
func withFleet(instances int, mode string) *account {
	a := newAccount()
	userData := base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\n/etc/eks/bootstrap.sh prod"))
	tag := func(key, value string) string {
		return "<item><key>" + key + "</key><value>" + value + "</value></item>"
	}
	var items strings.Builder
	for i := range instances {
		tags := tag("aws:autoscaling:groupName", "plain")
		if i%2 == 0 {
			tags = tag("aws:autoscaling:groupName", "templated") + tag("aws:ec2launchtemplate:id",
				"lt-1") + tag("aws:ec2launchtemplate:version", "3")
		}
		fmt.Fprintf(
			&items,
			`<item><instanceId>i-%d</instanceId><vpcId>vpc-1</vpcId><imageId>ami-1</imageId><launchTime>%d-01-01T00:00:00Z</launchTime>
			<iamInstanceProfile><arn>arn:aws:iam::111122223333:instance-profile/path/nodes</arn></iamInstanceProfile><tagSet>%s</tagSet></item>`,
			i,
			2000+i,
			tag("kubernetes.io/cluster/prod", "owned")+tags,
		)
	}
	a.apis["DescribeInstances"] = fixed(
		"<Response><reservationSet><item><instancesSet>" + items.String() + "</instancesSet></item></reservationSet></Response>")
	a.apis["DescribeAutoScalingGroups"] = func(form url.Values) (int, string) { return queryReply(form, "") }
	a.apis["DescribeLaunchTemplateVersions"] = fixed(
		`<Response><launchTemplateVersionSet><item><launchTemplateId>lt-1</launchTemplateId><versionNumber>3</versionNumber>
		<launchTemplateData><imageId>ami-2</imageId><userData>` + userData + `</userData></launchTemplateData></item></launchTemplateVersionSet></Response>`,
	)
	a.apis["DescribeImages"] = fixed(
		"<Response><imagesSet><item><imageId>ami-1</imageId><name>amazon-eks-node-1.30-v1</name></item></imagesSet></Response>")
	a.apis["DescribeInstanceAttribute"] = fixed("<Response><userData><value>" + userData + "</value></userData></Response>")
	a.apis["GetInstanceProfile"] = func(form url.Values) (int, string) {
		return queryReply(form, "<InstanceProfile><InstanceProfileName>"+form.Get("InstanceProfileName")+
			"</InstanceProfileName><Roles><member><RoleName>node</RoleName><Arn>"+rolePrefix+
			"node</Arn></member></Roles></InstanceProfile>")
	}
	a.apis["/clusters/prod"] = fixed(
		`{"cluster": {"name": "prod", "resourcesVpcConfig": {"vpcId": "vpc-1"}, "accessConfig": {"authenticationMode": "` + mode +
			`"}}}`,
	)
	a.apis["/clusters/prod/node-groups"] = fixed("{}")

	var principals []string
	for i := range 100 {
		principals = append(principals, fmt.Sprint(rolePrefix, "user-", i))
	}
	principals = append(principals, rolePrefix+"node")
	for _, arn := range principals {
		a.apis[entriesPath+"/"+arn] = fixed(
			fmt.Sprintf(`{"accessEntry": {"clusterName": "prod", "principalArn": %q, "type": "EC2_LINUX"}}`, arn))
		a.apis[entriesPath+"/"+arn+"/access-policies"] = fixed("{}")
	}
	a.apis[entriesPath+"/"+principals[3]+"/access-policies"] = fixed(
		`{"associatedAccessPolicies": [{"policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", "accessScope": {"type": "cluster"}}]}`,
	)
	a.apis[entriesPath] = fixed(`{"accessEntries": ["` + strings.Join(principals, `", "`) + `"]}`)
	return a
}

func (a *account) requests() (count int) {
	for _, calls := range a.calls {
		count += len(calls)
	}
	return count
}

func TestRequestsDoNotGrowWithNodes(t *testing.T) {
	small, large := withFleet(4, "API"), withFleet(500, "API")
	small.read(t, Target{}, nodeKinds...)
	_, s := large.read(t, Target{}, nodeKinds...)
	if small.requests() != large.requests() {
		t.Errorf("%d requests for 4 nodes, and %d for 500", small.requests(), large.requests())
	}
	if data := aws.InstanceData.Seen(s); len(data) != 1 || data[0].Instance != "i-499" || len(data[0].Bootstraps) != 1 {
		t.Errorf("want the user data of the newest instance without a template, got %+v", data)
	}
	if asked := large.calls["DescribeImages"]; len(asked) != 1 || asked[0].Get("Filter.1.Value.2") != "ami-2" ||
		len(aws.Images.Seen(s)) != 1 {
		t.Errorf("images were asked for with %v", asked)
	}
	if profile, ok := aws.InstanceProfiles.Find(s, "nodes"); !ok || profile.Role.ID != "node" {
		t.Errorf("got %+v", profile)
	}
}

func TestEntriesAreDescribedForNodesAndUntilAnAdminIsFound(t *testing.T) {
	_, s := withFleet(2, "API").read(t, Target{}, nodeKinds...)
	if entry, ok := aws.AccessEntries.Find(s, rolePrefix+"node"); !ok || entry.Type != "EC2_LINUX" {
		t.Errorf("got %+v", entry)
	}
	if len(aws.Principals.Seen(s)) != 101 || len(aws.AccessEntries.Seen(s)) != 1+parallelCalls ||
		!slices.ContainsFunc(aws.AccessPolicies.Seen(s), (*aws.EntryPolicies).MakeAdmin) {
		t.Errorf("%d listed and %d described", len(aws.Principals.Seen(s)), len(aws.AccessEntries.Seen(s)))
	}
	old := withFleet(2, "CONFIG_MAP")
	if old.read(t, Target{}, nodeKinds...); len(old.calls[entriesPath]) != 0 {
		t.Error("entries were listed in a mode that has none")
	}
}

func TestEachDeniedReadOfNodesIsOnlyUnknown(t *testing.T) {
	for path, action := range map[string]string{
		"DescribeImages": "ec2:DescribeImages", "DescribeInstanceAttribute": "ec2:DescribeInstanceAttribute", "GetInstanceProfile": "iam:GetInstanceProfile",
		entriesPath: "eks:ListAccessEntries", entriesPath + "/" + rolePrefix + "node": "eks:DescribeAccessEntry",
	} {
		a := withFleet(2, "API")
		a.apis[path] = func(url.Values) (int, string) {
			if strings.HasPrefix(action, "eks:") {
				return http.StatusForbidden, `{"__type": "AccessDeniedException"}`
			}
			return refusal(http.StatusForbidden, "AccessDenied")
		}
		result, _ := a.read(t, Target{}, nodeKinds...)
		for _, read := range result.Reads {
			if read.Fatal || (read.Source == action) != strings.HasSuffix(read.Detail, "permission "+action) {
				t.Errorf("without %s: got %+v", action, read)
			}
		}
		if len(a.calls[path]) != 1 {
			t.Errorf("%s was called %d times", action, len(a.calls[path]))
		}
	}
}
