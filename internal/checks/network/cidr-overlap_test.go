package network

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func peered(destination string) change {
	return func(c *Cluster) {
		table := privateTable(c)
		table.Routes = append(table.Routes, ec2.Route{
			DestinationCidrBlock: &destination, VpcPeeringConnectionId: new(ID("pcx", "office")),
		})
	}
}

func init() { scenarios[cidrOverlap] = overlapScenarios }

var overlapScenarios = []scenario{
	{
		Name:  "a peered range among the Services",
		Build: wired(peered("172.20.8.0/24")),
		Want:  check.Failed,
		Says:  []string{"172.20.0.0/16", "172.20.8.0/24", ID("pcx", "office")},
	},
	{Name: "the very same range", Build: wired(peered("172.20.0.0/16")), Want: check.Failed},
	{
		Name:  "the overlay holds the VPC",
		Build: wired(calico("IPIP", "10.0.0.0/8")),
		Want:  check.Failed,
		Says:  []string{"pod range of Calico", "10.0.0.0/16"},
	},
	{Name: "the VPC CNI and a default route", Build: wired(), Want: check.Passed},
	{Name: "a summary route", Build: wired(peered("172.16.0.0/12")), Want: check.Passed},
	{Name: "an overlay apart", Build: wired(overlay), Want: check.Passed},
	{
		Name:  "the routes were not read",
		Build: wired(peered("172.20.8.0/24"), Without("aws/route-tables.json")),
		Want:  check.Undecided,
	},
	{
		Name:  "no node was read",
		Build: wired(peered("172.20.8.0/24"), Without("k8s/nodes.json", "aws/instances.json")),
		Want:  check.Undecided,
	},
}
