package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// secureGateway proposes one with an HTTPS listener and a configuration. Unless host is "", a route for that attaches to it.
func secureGateway(config Object, host string) func() *Cluster {
	return With(OnEKS("v3.3.0"), wildcard, func(c *Cluster) {
		const api = "gateway.networking.k8s.io/v1"
		for _, kind := range []string{"Gateway", "GatewayClass", "HTTPRoute", "GRPCRoute", "ListenerSet"} {
			c.Extra["k8s/"+kind+".json"] = Object{"apiVersion": api, "kind": kind + "List", "items": []Object{}}
		}
		add := func(api, kind string, meta, spec Object) {
			c.Extra["edge/"+kind+".json"] = Object{"apiVersion": api, "kind": kind, "metadata": meta, "spec": spec}
		}
		edge := Object{"namespace": Namespace, "name": "edge"}
		parameters := Object{"group": "gateway.k8s.aws", "kind": "LoadBalancerConfiguration", "name": "edge"}
		add(api, "GatewayClass", Object{"name": "alb"}, Object{"controllerName": "gateway.k8s.aws/alb"})
		add("gateway.k8s.aws/v1beta1", "LoadBalancerConfiguration", edge, config)
		add(api, "Gateway", edge, Object{
			"gatewayClassName": "alb", "listeners": []Object{{"name": "https", "protocol": "HTTPS", "port": 443}},
			"infrastructure": Object{"parametersRef": parameters},
		})
		if host != "" {
			redirect := Object{"type": "RequestRedirect", "requestRedirect": Object{"hostname": "example.org"}}
			add(api, "HTTPRoute", edge, Object{
				"parentRefs": []Object{{"name": "edge"}}, "hostnames": []string{host},
				"rules": []Object{{"filters": []Object{redirect}}},
			})
		}
	})
}

func onListener(protocolPort, arn string) Object {
	return Object{"listenerConfigurations": []Object{{"protocolPort": protocolPort, "defaultCertificate": arn}}}
}

var (
	oneSubnetGone   = Object{"loadBalancerSubnets": []Object{{"identifier": "private-a"}, {"identifier": "private-x"}}}
	gatewayLacksOne = secureGateway(oneSubnetGone, shopHost)
	idleListener    = secureGateway(onListener("HTTPS:443", foreignARN), "")
)

var gatewayReferences = []scenario{
	{
		Name: "a Gateway's certificate is issued", Build: secureGateway(onListener("HTTPS:443", shopARN), "example.net"),
		Want: check.Passed,
	},
	{
		Name: "a Gateway's certificate is elsewhere", Build: secureGateway(onListener("HTTPS:443", foreignARN), shopHost),
		Want: check.Failed, Says: []string{"gateway/shop/edge", "HTTPS:443 of loadbalancerconfiguration/shop/edge"},
	},
	{
		Name: "it is for a port that the Gateway lacks", Build: secureGateway(onListener("HTTPS:8443", foreignARN), shopHost),
		Want: check.Passed,
	},
	{Name: "its port has no route yet", Build: idleListener, Want: check.Failed, Says: []string{"first route"}},
	{
		Name: "nothing covers a route's host", Build: secureGateway(Object{}, "example.net"),
		Want: check.Failed, Says: []string{"covers example.net"},
	},
	{Name: "a route's host is a placeholder", Build: secureGateway(Object{}, "shop.${DOMAIN}"), Want: check.Undecided},
	{Name: "a Gateway's subnet is gone", Build: gatewayLacksOne, Want: check.Failed, Also: []*check.Check{subnetDiscovery}},
	{
		Name: "a Gateway's group is gone", Build: secureGateway(Object{"securityGroups": []string{"sg-0gone"}}, shopHost),
		Want: check.Failed, Says: []string{"spec.securityGroups"},
	},
}
