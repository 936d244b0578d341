package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[internalInPublicSubnet] = internalInPublicSubnetScenarios }

var internalInPublicSubnetScenarios = []scenario{
	{
		Name: "the role tag is on the public subnet",
		Build: With(OnKops("v1.32.1"), classicIn(internal, "private-a", "private-b", "public-c"), func(c *Cluster) {
			Untag(&c.Subnet("private-c").Tags, InternalRole)
			Tag(&c.Subnet("public-c").Tags, InternalRole, "1")
		}),
		Want: check.Failed,
		Says: []string{
			`"severity":"warning"`,
			"loses its zone to " + subnetID("public-c"),
			"create-tags --resources " + subnetID("private-c"),
			"resync",
		},
	},
	{
		Name: "without role tags the smallest id wins",
		Build: With(OnKops("v1.32.1"), proposedService("internal", "true"), func(c *Cluster) {
			Untag(&c.Subnet("private-a").Tags, InternalRole)
			first := c.AddSubnet("first", "a", "public")
			Tag(&first.Tags, c.Key(), "shared")
			*first.SubnetId = "subnet-000"
			*c.RouteTables[1].Associations[3].SubnetId = "subnet-000"
		}),
		Want: check.Failed,
		Says: []string{"will get subnet-000", "has the smaller id"},
	},
	{
		Name: "the zone has only public subnets",
		Build: With(OnKops("v1.32.1"), classicIn(internal, Public...), func(c *Cluster) {
			for _, name := range Private {
				c.Route(name, "public")
			}
		}),
		Want:     check.Passed,
		Findings: 1,
		Says:     []string{`"severity":"note"`},
	},
	{
		Name: "named explicitly",
		Build: With(OnKops("v1.32.1"), func(c *Cluster) {
			c.AddClassic(c.AddService("web", "internal", "true", "subnets", "public-a,public-b,public-c"), internal, Public...)
		}),
		Want: check.Passed,
	},
	{Name: "private subnets", Build: With(OnKops("v1.32.1"), classicIn(internal, Private...)), Want: check.Passed},
	{
		Name:  "the Service was not read",
		Build: With(OnKops("v1.32.1"), classicIn(internal, Public...), Without("k8s/services.json")),
		Want:  check.Undecided,
	},
}
