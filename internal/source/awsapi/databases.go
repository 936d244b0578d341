package awsapi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/rds"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var databaseHost = regexp.MustCompile(`\.rds\.([^.]+\.)?amazonaws\.com(\.cn)?$`)

// databaseList is a step that shows all of a kind in the region, if a far end is in RDS. RDS has no filter for a host or a VPC.
func databaseList(kind snapshot.Kind, ask func(*call) error) step {
	isOfRDS := func(description string) bool {
		return description == aws.RDSInterface || strings.HasPrefix(description, aws.ProxyInterface)
	}
	return byName(kind, func(c *call) error {
		if !c.ends.has(LaterEnds) && len(c.ends.matching(databaseHost)) == 0 &&
			!slices.ContainsFunc(c.descriptionsAtEnds(), isOfRDS) {
			return nil
		}
		return c.covers(ask(c))
	}, aws.Interfaces)
}

func listDatabases(c *call) error {
	return pages(c, rds.NewDescribeDBInstancesPaginator(c.rds, &rds.DescribeDBInstancesInput{MaxRecords: smallPageSize}))
}

func listDatabaseClusters(c *call) error {
	return pages(c, rds.NewDescribeDBClustersPaginator(c.rds, &rds.DescribeDBClustersInput{MaxRecords: smallPageSize}))
}

func listDatabaseProxies(c *call) error {
	return pages(c, rds.NewDescribeDBProxiesPaginator(c.rds, &rds.DescribeDBProxiesInput{MaxRecords: smallPageSize}))
}

// databaseHolders returns the VPCs of the instances, clusters and proxies that are far ends.
func (r *reader) databaseHolders() (vpcs []string) {
	isNamed := map[string]bool{}
	for _, cluster := range aws.DatabaseClusters.ReadIn(r.reads...) {
		isNamed[cluster.ID] = r.ends.has(cluster.Host, cluster.ReaderHost) || r.ends.has(cluster.CustomHosts...)
	}
	for _, database := range aws.Databases.ReadIn(r.reads...) {
		if r.ends.has(database.Host) || isNamed[database.Cluster] {
			vpcs = append(vpcs, database.VPC)
		}
	}
	for _, proxy := range aws.DatabaseProxies.ReadIn(r.reads...) {
		if r.ends.has(proxy.Host) {
			vpcs = append(vpcs, proxy.VPC)
		}
	}
	return vpcs
}
