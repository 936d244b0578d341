package loadbalancer

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var internalInPublicSubnetScenarios = []scenario{
	{
		name: "the role tag is on the public subnet",
		build: with(kops("v1.32.1"), classicIn(internal, "private-a", "private-b", "public-c"), func(c *Cluster) {
			Untag(&c.Subnet("private-c").Tags, InternalRole)
			Tag(&c.Subnet("public-c").Tags, InternalRole, "1")
		}),
		want: check.Failed,
		says: []string{`"severity":"warning"`, "loses its zone to " + subnetID("public-c"), "create-tags --resources " + subnetID("private-c"), "resync"},
	},
	{
		name: "without role tags the smallest id wins",
		build: with(kops("v1.32.1"), proposedService("internal", "true"), func(c *Cluster) {
			Untag(&c.Subnet("private-a").Tags, InternalRole)
			first := c.AddSubnet("first", "a", "public")
			Tag(&first.Tags, c.Key(), "shared")
			*first.SubnetId = "subnet-000"
			*c.RouteTables[1].Associations[3].SubnetId = "subnet-000"
		}),
		want: check.Failed,
		says: []string{"will get subnet-000", "has the smaller id"},
	},
	{
		name: "the zone has only public subnets",
		build: with(kops("v1.32.1"), classicIn(internal, Public...), func(c *Cluster) {
			for _, name := range Private {
				c.Route(name, "public")
			}
		}),
		want:     check.Passed,
		findings: 1,
		says:     []string{`"severity":"note"`},
	},
	{
		name: "named explicitly",
		build: with(kops("v1.32.1"), func(c *Cluster) {
			c.AddClassic(c.AddService("web", "internal", "true", "subnets", "public-a,public-b,public-c"), internal, Public...)
		}),
		want: check.Passed,
	},
	{name: "private subnets", build: with(kops("v1.32.1"), classicIn(internal, Private...)), want: check.Passed},
	{name: "the Service was not read", build: with(kops("v1.32.1"), classicIn(internal, Public...), without("k8s/services.json")), want: check.Undecided},
}
