package aws

import (
	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// DatabaseProxies is the kind of DatabaseProxy.
var DatabaseProxies = define(Type{
	ID: "database-proxies", Name: "RDS proxies",
	Commands: once("rds describe-db-proxies"),
}, all("DBProxies", databaseProxyFromAPI).decisive("VpcSecurityGroupIds", "VpcSubnetIds"))

// A DatabaseProxy is an RDS proxy. Its ID is its name.
type DatabaseProxy struct {
	Resource
	Host    string   `json:"Host"`
	Port    int32    `json:"Port"` // 0 for an engine family that is not known
	Subnets []string `json:"Subnets"`
	Groups  []string `json:"Groups"`
}

// A proxy listens on its engine family's default port, whatever the database's is.
var proxyPorts = map[string]int32{"MYSQL": 3306, "POSTGRESQL": 5432, "SQLSERVER": 1433}

func databaseProxyFromAPI(in *rdstypes.DBProxy, from fact.Origin) *DatabaseProxy {
	return &DatabaseProxy{
		Resource: Resource{ID: text(in.DBProxyName), VPC: text(in.VpcId), Created: value(in.CreatedDate), From: from},
		Host:     hostName(in.Endpoint), Port: proxyPorts[text(in.EngineFamily)],
		Subnets: in.VpcSubnetIds, Groups: in.VpcSecurityGroupIds,
	}
}
