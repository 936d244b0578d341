package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func TestPathsThroughAGateway(t *testing.T) {
	shared := With(WithGateways(), ServedGateway, UnadmittedRoute)
	proxied := With(WithGateways(), func(c *Cluster) {
		InstallIstio(c)
		gateway := c.Add("Gateway", "shop/edge", "{gatewayClassName: istio, listeners: [{name: http, port: 80, protocol: HTTP}]}")
		gateway["status"] = Conditions("Accepted", "True", "Accepted")
		c.Add("HTTPRoute", "shop/web", WebRoute)
		proxy, balancer := c.AddNLB("edge-istio", "internet-facing", "ip", Public...)
		proxy.Labels = map[string]string{"gateway.networking.k8s.io/gateway-name": "edge"}
		c.SetRules("nodes", Permit("-1", 0, 0, "10.0.0.0/16"))
		c.Empty(balancer)
	})
	for _, test := range []struct {
		build            func() *Cluster
		subject          string
		has, lacks, fail string
	}{
		{shared, "gateway/shop/edge", "pods of web", "pods of handbook", "httproute/docs/handbook"},
		{shared, "httproute/shop/web", "targets", "httproute/docs/handbook", ""},
		{shared, "https://shop.example.com/cart", "targets", "httproute/docs/handbook", ""},
		{shared, "handbook.example.com", "controller", "targets", "listener"},
		{With(proxied, func(c *Cluster) {
			status := Conditions("Conflicted", "True", "ProtocolConflict")
			status["name"] = "http"
			c.Object("Gateway", "edge")["status"].(Object)["listeners"] = []Object{status}
		}), "httproute/shop/web", "pods of the proxy", "proxy", "listener, targets"},
		{proxied, "httproute/shop/web", "pods of the proxy", "proxy", "targets"},
	} {
		answer, err := ask(t, test.build(), test.subject)
		if err != nil {
			t.Fatal(err)
		}
		nameOf := func(step Step) string { return step.Name }
		names := xslices.Map(answer.Paths[0].Steps, nameOf)
		broken := strings.Join(xslices.Map(Marked(answer.Paths, Broken), nameOf), ", ")
		if !slices.Contains(names, test.has) || slices.Contains(names, test.lacks) || broken != test.fail {
			t.Errorf("%s: the hops are %q, and broken are %q", test.subject, names, broken)
		}
	}
}

func TestANewGatewayShowsItsTargetGroups(t *testing.T) {
	c := WithGateways()()
	c.Manifest("Gateway", "shop/edge", "{gatewayClassName: alb, listeners: [{name: http, port: 80, protocol: HTTP}]}")
	c.Manifest("HTTPRoute", "shop/web", WebRoute)
	c.Manifest("TargetGroupConfiguration", "shop/web",
		"{targetReference: {name: web}, defaultConfiguration: {targetType: ip, healthCheckConfig: {healthCheckPath: /up}}}")
	answer, err := ask(t, c, "httproute/shop/web")
	if err != nil {
		t.Fatal(err)
	}
	step, _ := xslices.Find(answer.Paths[0].Steps, func(step Step) bool { return step.Name == "targets" })
	shown := fmt.Sprint(step.Evidence)
	for _, want := range []string{"ip, from TargetGroupConfiguration shop/web", "HTTP on the traffic port, /up, expecting 200-399"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is not in %s", want, shown)
		}
	}
}

func TestAGatewayShowsItsBrokenRoutesFirst(t *testing.T) {
	c := With(WithGateways(), ServedGateway)()
	for i := range mostRoutes {
		c.Add("HTTPRoute", fmt.Sprint("shop/page-", i), "parentRefs: [{name: edge}]")
	}
	c.Add("HTTPRoute", "shop/zoo", "{parentRefs: [{name: edge}], rules: [{backendRefs: [{name: gone, port: 80}]}]}")
	answer, err := ask(t, c, "gateway/shop/edge")
	if err != nil {
		t.Fatal(err)
	}
	if broken := Marked(answer.Paths, Broken); len(broken) != 1 || broken[0].Name != "backend of gone" {
		t.Errorf("broken are %+v", broken)
	}
}
