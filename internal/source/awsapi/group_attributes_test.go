package awsapi

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

func TestAttributesAreReadOnlyForTheClustersNetworkGroups(t *testing.T) {
	a := newAccount()
	answer := func(action, list string, members ...string) {
		a.apis[action] = func(form url.Values) (int, string) { return queryReply(form, element(list, members...)) }
	}
	inVPC := element("VpcId", "vpc-1")
	balancer := func(arn string) string { return element("member", element("LoadBalancerArn", arn), inVPC) }
	group := func(arn, protocol, of string) string {
		return element("member", element("TargetGroupArn", arn), element("Protocol", protocol), inVPC,
			element("LoadBalancerArns", element("member", of)))
	}
	pair := func(key, value string) string { return element("member", element("Key", key), element("Value", value)) }
	answer("DescribeLoadBalancers", "LoadBalancers", balancer("own"), balancer("other"))
	answer("DescribeTargetGroups", "TargetGroups",
		group("tcp", "TCP", "own"), group("http", "HTTP", "own"), group("foreign", "TCP", "other"))
	answer("DescribeTags", "TagDescriptions",
		element("member", element("ResourceArn", "own"), element("Tags", pair("elbv2.k8s.aws/cluster", "prod"))))
	answer("DescribeTargetGroupAttributes", "Attributes", pair(aws.ProxyProtocol, "true"), pair(aws.PreserveClientIP, "false"))

	_, s := a.read(t, Target{}, aws.Balancers, aws.TargetGroups, aws.BalancerTags, aws.TargetGroupAttributes)
	if got := fmt.Sprint(
		aws.TargetGroupAttributes.Keys(s),
	); got != "[tcp]" ||
		len(a.calls["DescribeTargetGroupAttributes"]) != 1 {
		t.Fatalf("read those of %s with %v", got, a.calls["DescribeTargetGroupAttributes"])
	}
	if own := aws.TargetGroupAttributes.Seen(s)[0]; !*own.SendsHeader || *own.KeepsClients {
		t.Errorf("sends the header: %t, keeps clients: %t", *own.SendsHeader, *own.KeepsClients)
	}
}
