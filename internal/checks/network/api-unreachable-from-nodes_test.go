package network

import (
	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func endpointAccess(private bool, ranges ...string) change {
	return func(c *Cluster) {
		c.VPCConfig()["endpointPrivateAccess"], c.VPCConfig()["publicAccessCidrs"] = private, ranges
	}
}

func init() { scenarios[apiUnreachable] = apiScenarios }

var apiScenarios = []scenario{
	{
		Name:  "the list has the VPC's range and not the NAT gateway's",
		Build: wired(endpointAccess(false, "10.0.0.0/16")),
		Want:  check.Failed,
		Says:  []string{NATAddress, "10.0.0.0/16", "endpointPrivateAccess=true"},
	},
	{
		Name:  "no way to the only endpoint",
		Build: wired(endpointAccess(false, "0.0.0.0/0"), noDefaultRoute, allEndpoints),
		Want:  check.Failed,
		Says:  []string{"No VPC endpoint serves the Kubernetes API"},
	},
	{
		Name:  "443 is refused",
		Build: wired(admit(controlPlane)),
		Want:  check.Failed,
		Says:  []string{"--group-id " + ID("sg", controlPlane), "FromPort=443"},
	},
	{Name: "a narrow list with private access", Build: wired(endpointAccess(true, "198.51.100.0/24")), Want: check.Passed},
	{Name: "the list covers the NAT gateway", Build: wired(endpointAccess(false, "203.0.113.0/24")), Want: check.Passed},
	{
		Name: "an old CLI leaves EKS's own group out",
		Build: wired(admit("further"), func(c *Cluster) {
			delete(c.VPCConfig(), "clusterSecurityGroupId")
			c.VPCConfig()["securityGroupIds"] = []string{ID("sg", "further")}
		}),
		Want: check.Passed,
	},
	{
		Name:  "the NAT gateway was not read",
		Build: wired(endpointAccess(false, "10.0.0.0/16"), Without("aws/nat-gateways.json")),
		Want:  check.Undecided,
	},
}
