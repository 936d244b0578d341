package change

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func endpoint(before, after Object) func(*Cluster) {
	return func(c *Cluster) {
		c.VPCConfig()["endpointPrivateAccess"] = before["endpoint_private_access"] != false
		Plans(Updates("aws_eks_cluster.main", ClusterInState(before), ClusterInState(after)))(c)
	}
}

func ranges(isPrivateToo bool, ranges ...string) Object {
	return Object{"endpoint_private_access": isPrivateToo, "public_access_cidrs": ranges}
}

func init() { scenarios[closesEndpoint] = endpointScenarios }

var (
	closed = Object{"endpoint_public_access": false}

	endpointScenarios = []testcheck.Scenario{
		{
			Name:  "turned off",
			Build: wired(endpoint(nil, closed)),
			Want:  check.Failed,
			Says:  []string{`"warning"`, "vpc_config.endpoint_public_access = true"},
		},
		{
			Name:  "by the default of module 19",
			Build: wired(UpgradesModule),
			Want:  check.Failed,
			Also:  []*check.Check{duplicatesRule},
			Says:  []string{"cluster_endpoint_public_access = true", "new default"},
		},
		{
			Name: "on purpose in module 21",
			Build: wired(Plan{
				Calls:   map[string]Call{"module.k8s": EKSModule(21, closed)},
				Changes: []Change{Updates("module.k8s.aws_eks_cluster.this[0]", ClusterInState(nil), ClusterInState(closed))},
			}.AddTo),
			Want:    check.Failed,
			Says:    []string{"In module.k8s", "set endpoint_public_access = true"},
			SaysNot: []string{"new default"},
		},
		{
			Name:  "narrowed",
			Build: wired(endpoint(nil, ranges(true, "198.51.100.0/24"))),
			Want:  check.Failed,
			Says:  []string{`"warning"`, "198.51.100.0/24"},
		},
		{
			Name:          "narrowed past the nodes",
			Build:         wired(endpoint(ranges(false, "0.0.0.0/0"), ranges(false, "198.51.100.0/24"))),
			Want:          check.Failed,
			Says:          []string{`"error"`, NATAddress},
			AlsoElsewhere: []string{"api-unreachable-from-nodes"},
		},
		{
			Name: "narrowed to the nodes", Build: wired(endpoint(ranges(false, "0.0.0.0/0"), ranges(false, NATAddress+"/32"))),
			Want: check.Failed, Says: []string{`"warning"`},
		},
		{Name: "closed already", Build: wired(endpoint(closed, closed)), Want: check.Passed},
		{
			Name:  "split into halves",
			Build: wired(endpoint(ranges(true, "198.51.100.0/24"), ranges(true, "198.51.100.0/25", "198.51.100.128/25"))),
			Want:  check.Passed,
		},
		{
			Name:  "ranges after apply",
			Build: wired(endpoint(nil, Object{"public_access_cidrs": Ref{"aws_eip.vpn.public_ip"}})),
			Want:  check.Undecided,
		},
	}
)
