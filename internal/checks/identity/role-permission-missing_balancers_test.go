package identity

import (
	"slices"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeseam/kubeseam/internal/model/calls"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// gateway adds a new one of the sort alb or nlb, with one listener and no configuration.
func gateway(sort, protocol string) func(site) {
	return func(c site) {
		const api = "gateway.networking.k8s.io/v1"
		c.Extra["class.json"] = Object{
			"apiVersion": api, "kind": "GatewayClass", "metadata": Object{"name": "aws"},
			"spec": Object{"controllerName": "gateway.k8s.aws/" + sort},
		}
		c.Extra["gateway.json"] = Object{
			"apiVersion": api, "kind": "Gateway", "metadata": Object{"name": "edge", "namespace": Namespace},
			"spec": Object{
				"gatewayClassName": "aws",
				"listeners":        []Object{{"name": "web", "protocol": protocol, "port": 443, "hostname": "www.example.com"}},
			},
		}
	}
}

// certificateByClass gives the Ingresses' class parameters that name one.
func certificateByClass(c site) {
	c.Classes[0].Spec.Parameters = &networkingv1.IngressClassParametersReference{Kind: "IngressClassParams", Name: "alb"}
	c.Extra["params.json"] = Object{
		"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams", "metadata": Object{"name": "alb"},
		"spec": Object{"certificateArn": []string{"arn:aws:acm:us-east-1:" + Account + ":certificate/1"}},
	}
}

func TestCallsFollowTheLoadBalancer(t *testing.T) {
	for name, test := range map[string]struct {
		work            []func(site)
		tag, has, lacks string
	}{
		"a Gateway's ALB":       {[]func(site){gateway("alb", "HTTP")}, "gateway.k8s.aws.alb/stack", "CreateRule", "acm:"},
		"a Gateway's NLB":       {[]func(site){gateway("nlb", "TLS")}, "gateway.k8s.aws.nlb/stack", "acm:List", "CreateRule"},
		"the shared group":      {[]func(site){alb()}, "elbv2.k8s.aws/resource", "shield:GetSubscription", "SetSubnets"},
		"named subnets":         {[]func(site){alb("subnets", "a,b")}, "ingress.k8s.aws/stack", "SetSubnets", "SetSecurityGroups"},
		"named groups":          {[]func(site){alb("security-groups", "a")}, "ingress.k8s.aws/stack", "SetSecurityGroups", "ec2:Create"},
		"a class's certificate": {[]func(site){alb(), certificateByClass}, "ingress.k8s.aws/stack", "ListenerCertificates", "acm:"},
	} {
		needs := needsOf(t, running(balancerImage+"v3.8.0", balancerFlags, test.work...)())
		sendsTag := func(need calls.Need) bool { return need.RequestTags.Values[test.tag] != "" && need.HasWork.Is(true) }
		actions := strings.Join(actionsOf(needs), " ")
		if !slices.ContainsFunc(needs, sendsTag) || !strings.Contains(actions, test.has) ||
			strings.Contains(actions, test.lacks) {
			t.Errorf("%s: want the tag %s, %s and no %s, got %s", name, test.tag, test.has, test.lacks, actions)
		}
	}
}
