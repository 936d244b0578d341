package aws

import (
	"cmp"

	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// DatabaseProxies is the kind of DatabaseProxy.
var DatabaseProxies = define(Type{
	ID: "database-proxies", Name: "RDS proxies",
	Commands:  once("rds describe-db-proxies"),
	Terraform: conversions{"aws_db_proxy": databaseProxyFromPlan},
	Pieces:    snapshot.PieceNames{"proxy-place": ProxyPlace("")},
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

func databaseProxyFromPlan(v terraform.Values) pieces {
	proxy := &DatabaseProxy{
		Resource: planned(
			v,
			v.Named("name"),
		),
		Host:    hostFromPlan(v, "endpoint", "name"),
		Port:    proxyPorts[v.Text("engine_family")],
		Subnets: knownSubnets(v, "vpc_subnet_ids"),
		Groups:  groupsFromPlan(v, "vpc_security_group_ids"),
	}
	return append(withoutOldName(v, "name"), v.Whole(proxy), ProxyPlace(proxy.ID))
}

// A ProxyPlace gives a proxy the VPC of its subnets.
type ProxyPlace string

// Stage implements snapshot.Piece.
func (ProxyPlace) Stage() snapshot.Stage { return snapshot.PutPlaced }

// Take implements snapshot.Piece.
func (ProxyPlace) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (id ProxyPlace) Put(d *snapshot.Draft) {
	if proxy, ok := DatabaseProxies.Edit(d, string(id)); ok {
		proxy.VPC = cmp.Or(vpcOf(d, proxy.Subnets), proxy.VPC)
	}
}
