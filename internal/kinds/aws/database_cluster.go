package aws

import (
	"slices"
	"strings"

	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// DatabaseClusters is the kind of DatabaseCluster.
var DatabaseClusters = define(Type{
	ID: "database-clusters", Name: "RDS clusters",
	Commands:  once("rds describe-db-clusters"),
	Terraform: conversions{"aws_rds_cluster": databaseClusterFromPlan},
	Pieces:    snapshot.PieceNames{"member-settings": MemberSettings{}, "membership": Membership{}},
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

func databaseClusterFromPlan(v terraform.Values) pieces {
	const identifier, groups = "cluster_identifier", "vpc_security_group_ids"
	cluster := &DatabaseCluster{
		Resource: planned(v, v.Named(identifier)), Port: portFromPlan(v),
		Host: hostFromPlan(v, "endpoint", identifier), ReaderHost: hostFromPlan(v, "reader_endpoint", identifier),
	}
	all := append(withoutOldName(v, identifier), v.Whole(cluster))
	if v.IsAfter && v.Action == terraform.Update &&
		(cluster.Port != portFromPlan(v.Before()) || !sameSet(groupsFromPlan(v, groups), groupsFromPlan(v.Before(), groups))) {
		all = append(all, MemberSettings{Cluster: cluster.ID, Port: cluster.Port, Groups: groupsFromPlan(v, groups)})
	}
	return all
}

// MemberSettings are what a cluster decides for its members.
type MemberSettings struct {
	snapshot.Part
	Cluster string   `json:"Cluster"`
	Port    int32    `json:"Port"`
	Groups  []string `json:"Groups"`
}

// Put implements snapshot.Piece.
func (p MemberSettings) Put(d *snapshot.Draft) {
	for _, member := range editWhere(d, Databases, func(database *Database) bool { return database.Cluster == p.Cluster }) {
		member.Port, member.Groups = p.Port, p.Groups
	}
}

// A Membership makes a database one of a cluster's.
type Membership struct {
	snapshot.Part
	Cluster  string `json:"Cluster"`
	Database string `json:"Database"`
	IsWriter bool   `json:"IsWriter"`
	IsNew    bool   `json:"IsNew"`
	// Ends is set if the database goes, and is not just changed.
	Ends bool `json:"Ends"`
}

// Put implements snapshot.Piece. The first member of a cluster becomes its writer.
func (p Membership) Put(d *snapshot.Draft) {
	switch cluster, ok := DatabaseClusters.Edit(d, p.Cluster); {
	case !ok || cluster.Writer == p.Database || slices.Contains(cluster.Readers, p.Database):
	case cluster.Writer == "" && (p.IsWriter || (p.IsNew && len(cluster.Readers) == 0)):
		cluster.Writer = p.Database
	default:
		cluster.Readers = append(cluster.Readers, p.Database)
	}
}

// Take implements snapshot.Piece. Which of several readers follows a writer is not known.
func (p Membership) Take(d *snapshot.Draft) {
	cluster, ok := DatabaseClusters.Edit(d, p.Cluster)
	if !ok || !p.Ends {
		return
	}
	cluster.Readers = xslices.Remove(cluster.Readers, p.Database)
	if cluster.Writer == p.Database {
		cluster.Writer = ""
	}
	if cluster.Writer == "" && len(cluster.Readers) == 1 {
		cluster.Writer, cluster.Readers = cluster.Readers[0], nil
	}
}
