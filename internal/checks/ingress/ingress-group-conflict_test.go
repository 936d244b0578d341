package ingress

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// groupOf has two members. Each has annotations as names and values between spaces, and only the first a default backend.
func groupOf(first, second string) func() *Cluster {
	return With(OnEKS("v2.13.4"), func(c *Cluster) {
		shared := []string{"group.name", "storefront", "target-type", "ip"}
		c.AddIngress("web", slices.Concat(shared, strings.Fields(first))...)
		in, _ := c.AddIngress("api", slices.Concat(shared, strings.Fields(second))...)
		in.Spec.DefaultBackend, in.Spec.Rules = nil, c.AddHostIngress("api", "/").Spec.Rules
		c.Ingresses = c.Ingresses[:2]
	})
}

func init() { scenarios[groupConflict] = groupScenarios }

var groupScenarios = []scenario{
	{
		Name:    "scheme",
		Build:   groupOf("scheme internet-facing", "scheme internal"),
		Want:    check.Failed,
		Says:    []string{"internet-facing", "group.name-"},
		SaysNot: []string{"scheme-"},
	},
	{
		Name: "the order of security groups", Want: check.Failed,
		Build: With(groupOf("security-groups a,b", "security-groups b,a"), func(c *Cluster) {
			c.AddGroup("a", "Name", "a")
			c.AddGroup("b", "Name", "b")
		}),
	},
	{Name: "one tag", Build: groupOf("tags a=1,team=x", "tags a=1,team=y"), Want: check.Failed, Says: []string{"tags team"}},
	{
		Name:  "ranges on one port",
		Build: groupOf("inbound-cidrs 10.0.0.0/8", "inbound-cidrs 0.0.0.0/0"),
		Want:  check.Failed,
		Says:  []string{"on port 80"},
	},
	{Name: "a redirect without its listener", Build: groupOf("", "ssl-redirect 443"), Want: check.Failed},
	{
		Name:          "instance targets without a node port",
		Build:         groupOf("", "target-type instance"),
		Want:          check.Failed,
		Says:          []string{"shop/api cannot be built"},
		AlsoElsewhere: []string{"lb-target-type-mismatch"},
	},
	{
		Name:  "a port that the Service lacks",
		Build: With(groupOf("", ""), func(c *Cluster) { c.Services[3].Spec.Ports[0].Port = 81 }),
		Want:  check.Failed,
		Says:  []string{"api:80"},
		Also:  []*check.Check{backendMissing},
	},
	{
		Name: "settings that merge",
		Build: groupOf(
			"scheme internal tags a=1 subnets private-a,private-b",
			`tags b=2 subnets private-b,private-a listen-ports [{"HTTPS":443}]`,
		),
		Want: check.Passed,
	},
	{
		Name:  "ranges on different ports",
		Build: groupOf("inbound-cidrs 10.0.0.0/8", `inbound-cidrs 0.0.0.0/0 listen-ports [{"HTTP":81}]`),
		Want:  check.Passed,
	},
	{Name: "separate groups", Build: groupOf("scheme internal", "scheme internet-facing group.name other"), Want: check.Passed},
	{
		Name:  "a missing Service",
		Build: With(groupOf("", ""), func(c *Cluster) { c.Services = c.Services[:3] }),
		Also:  []*check.Check{backendMissing},
		Want:  check.Passed,
	},
	{Name: "no IngressClasses", Build: With(groupOf("", ""), Without("k8s/ingressclasses.json")), Want: check.Undecided},
}
