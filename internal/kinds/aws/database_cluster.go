package aws

import (
	"strings"

	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// DatabaseClusters is the kind of DatabaseCluster.
var DatabaseClusters = define(Type{
	ID: "database-clusters", Name: "RDS clusters",
	Commands: once("rds describe-db-clusters"),
}, all("DBClusters", databaseClusterFromAPI).decisive("DBClusterMembers", "IsClusterWriter", "Port"))

// A DatabaseCluster is an Aurora or Multi-AZ cluster. Its ID is its identifier. Only its members tell where it is.
type DatabaseCluster struct {
	Resource
	Host        string   `json:"Host"`
	ReaderHost  string   `json:"ReaderHost"`
	CustomHosts []string `json:"CustomHosts"`
	Port        int32    `json:"Port"`
	// Writer and Readers are the IDs of Databases.
	Writer  string   `json:"Writer"`
	Readers []string `json:"Readers"`
}

func databaseClusterFromAPI(in *rdstypes.DBCluster, from fact.Origin) *DatabaseCluster {
	cluster := &DatabaseCluster{
		Resource: named(in.DBClusterIdentifier, in.ClusterCreateTime, from),
		Host:     hostName(in.Endpoint), ReaderHost: hostName(in.ReaderEndpoint), Port: value(in.Port),
		CustomHosts: xslices.Map(in.CustomEndpoints, strings.ToLower),
	}
	for _, member := range in.DBClusterMembers {
		if value(member.IsClusterWriter) {
			cluster.Writer = text(member.DBInstanceIdentifier)
		} else {
			cluster.Readers = append(cluster.Readers, text(member.DBInstanceIdentifier))
		}
	}
	return cluster
}
