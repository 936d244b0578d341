package aws

import (
	"cmp"
	"strings"

	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Databases is the kind of Database.
var Databases = define(Type{
	ID: "databases", Name: "RDS instances", Subject: "database",
	Commands: once("rds describe-db-instances"),
	Terraform: conversions{
		"aws_db_instance":          databaseFromPlan,
		"aws_rds_cluster_instance": databaseFromPlan,
		"aws_db_subnet_group":      subnetGroupFromPlan,
	},
	Pieces: snapshot.PieceNames{"database-place": DatabasePlace{}, "database-subnets": DatabaseSubnets{}},
}, all("DBInstances", databaseFromAPI).decisive("VpcSecurityGroups", "DBSubnetGroup", "Endpoint", "Port"))

// A Database is an RDS instance. Its ID is its identifier.
type Database struct {
	Resource
	// Host, Port, Zone and Subnets are not known where they are empty, as while it is being created.
	Host string `json:"Host"`
	Port int32  `json:"Port"`
	Zone string `json:"Zone"`
	// Subnets are those of its subnet group.
	Subnets     []string `json:"Subnets"`
	SubnetGroup string   `json:"SubnetGroup"`
	IsMultiZone bool     `json:"IsMultiZone"`
	Groups      []string `json:"Groups"`
	IsPublic    bool     `json:"IsPublic"`
	Status      string   `json:"Status"`
	// Cluster is the identifier of the DatabaseCluster that it is a member of, or "".
	Cluster string `json:"Cluster"`
}

func databaseFromAPI(in *rdstypes.DBInstance, from fact.Origin) *Database {
	endpoint, group := value(in.Endpoint), value(in.DBSubnetGroup)
	database := &Database{
		Resource: named(in.DBInstanceIdentifier, in.InstanceCreateTime, from),
		Host:     hostName(endpoint.Address), Port: cmp.Or(value(endpoint.Port), value(in.DbInstancePort)),
		Zone: text(in.AvailabilityZone), SubnetGroup: text(group.DBSubnetGroupName), IsMultiZone: value(in.MultiAZ),
		IsPublic: value(in.PubliclyAccessible), Status: text(in.DBInstanceStatus), Cluster: text(in.DBClusterIdentifier),
	}
	database.VPC = text(group.VpcId)
	for _, subnet := range group.Subnets {
		database.Subnets = append(database.Subnets, text(subnet.SubnetIdentifier))
	}
	for _, membership := range in.VpcSecurityGroups {
		if text(membership.Status) != "removing" {
			database.Groups = append(database.Groups, text(membership.VpcSecurityGroupId))
		}
	}
	return database
}

func hostName(name *string) string { return strings.ToLower(text(name)) }
