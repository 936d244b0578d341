package aws

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// VPCEndpoints is the kind of VPCEndpoint.
var VPCEndpoints = define(Type{
	ID: "vpc-endpoints", Name: "VPC endpoints", Scope: snapshot.InVPC,
	Commands: once("ec2 describe-vpc-endpoints"),
	Terraform: conversions{
		"aws_vpc_endpoint":                            vpcEndpointFromPlan,
		"aws_vpc_endpoint_route_table_association":    endpointLinkFromPlan,
		"aws_vpc_endpoint_subnet_association":         endpointLinkFromPlan,
		"aws_vpc_endpoint_security_group_association": endpointLinkFromPlan,
		"aws_vpc_endpoint_policy":                     endpointPolicyFromPlan,
	},
	Pieces: snapshot.PieceNames{"endpoint-link": EndpointLink{}, "endpoint-policy": EndpointPolicy{}},
}, all("VpcEndpoints", vpcEndpointFromAPI))

// A VPCEndpoint leads to a service of AWS without the internet.
type VPCEndpoint struct {
	Resource
	// Service is the name after the region, such as ecr.api.
	Service     string   `json:"Service"`
	Gateway     bool     `json:"Gateway"`
	PrivateDNS  bool     `json:"PrivateDNS"`
	Working     bool     `json:"Working"`
	RouteTables []string `json:"RouteTables"`
	Subnets     []string `json:"Subnets"`
	Groups      []string `json:"Groups"`
	// Policy is nil if it has none, and so lets every call through.
	Policy snapshot.Added[*Policy] `json:"Policy"`
	// OnlyFromOutside is set if its private DNS answers only the queries that come into the VPC. For S3 that is the default.
	OnlyFromOutside snapshot.Added[bool] `json:"OnlyFromOutside"`
}

var servicePrefix = regexp.MustCompile(`^(?:cn\.)?com\.amazonaws\.[a-z0-9-]+\.`)

func vpcEndpointFromAPI(in *ec2types.VpcEndpoint, from fact.Origin) *VPCEndpoint {
	endpoint := &VPCEndpoint{
		Resource:   ec2Resource(in.VpcEndpointId, in.VpcId, nil, from),
		Service:    servicePrefix.ReplaceAllString(text(in.ServiceName), ""),
		Gateway:    in.VpcEndpointType == ec2types.VpcEndpointTypeGateway,
		PrivateDNS: value(in.PrivateDnsEnabled),
		Working: strings.EqualFold(string(in.State), "available") || strings.EqualFold(string(in.State), "pending") ||
			in.State == "",
		RouteTables: in.RouteTableIds,
		Subnets:     in.SubnetIds,
		Policy:      snapshot.Keep(ParsePolicy(text(in.PolicyDocument))),
	}
	onlyFromOutside := value(in.DnsOptions).PrivateDnsOnlyForInboundResolverEndpoint
	endpoint.OnlyFromOutside = snapshot.Keep(ptr.Deref(onlyFromOutside, endpoint.Service == "s3"))
	for _, group := range in.Groups {
		endpoint.Groups = append(endpoint.Groups, text(group.GroupId))
	}
	return endpoint
}

func vpcEndpointFromPlan(v terraform.Values) pieces {
	resource, all := resourceFromPlan(v, v.Self())
	resource.Tags = nil
	endpoint := &VPCEndpoint{
		Resource:    resource,
		Service:     servicePrefix.ReplaceAllString(v.Text("service_name"), ""),
		Working:     true,
		Gateway:     cmp.Or(v.Text("vpc_endpoint_type"), "Gateway") == "Gateway",
		PrivateDNS:  v.Is("private_dns_enabled"),
		RouteTables: v.IDs("route_table_ids", terraform.RouteTable),
		Subnets:     v.IDs("subnet_ids", terraform.Subnet),
		Groups:      v.IDs("security_group_ids", terraform.SecurityGroup),
		Policy:      snapshot.Keep(documentIn(v)),
	}
	isOnlyFromOutside := endpoint.Service == "s3"
	for _, options := range v.Blocks("dns_options") {
		isOnlyFromOutside = options.Is("private_dns_only_for_inbound_resolver_endpoint")
	}
	endpoint.OnlyFromOutside = snapshot.Keep(isOnlyFromOutside)
	if endpoint.Service == terraform.AfterApply || slices.Contains(endpoint.RouteTables, terraform.AfterApply) {
		all = append(all, v.Unresolved("service_name or route_table_ids", endpoint.ID))
	}
	return append(all, v.Whole(endpoint))
}

func endpointLinkFromPlan(v terraform.Values) pieces {
	link := EndpointLink{
		Endpoint: v.ID("vpc_endpoint_id", terraform.VPCEndpoint),
		Table:    v.ID("route_table_id", terraform.RouteTable),
		Subnet:   v.ID("subnet_id", terraform.Subnet),
		Group:    v.ID("security_group_id", terraform.SecurityGroup),
	}
	if link.Endpoint == terraform.AfterApply || link.Table == terraform.AfterApply {
		return pieces{v.Unresolved("vpc_endpoint_id or route_table_id")}
	}
	return pieces{link}
}

// An EndpointLink gives a VPC endpoint one more route table, subnet or security group. The others are "".
type EndpointLink struct {
	snapshot.Part
	Endpoint string `json:"Endpoint"`
	Table    string `json:"Table"`
	Subnet   string `json:"Subnet"`
	Group    string `json:"Group"`
}

func (p EndpointLink) change(d *snapshot.Draft, change func([]string, string) []string) {
	switch endpoint, ok := VPCEndpoints.Edit(d, p.Endpoint); {
	case !ok:
	case p.Table != "":
		endpoint.RouteTables = change(endpoint.RouteTables, p.Table)
	case p.Subnet != "":
		endpoint.Subnets = change(endpoint.Subnets, p.Subnet)
	default:
		endpoint.Groups = change(endpoint.Groups, p.Group)
	}
}

// Put implements snapshot.Piece.
func (p EndpointLink) Put(d *snapshot.Draft) { p.change(d, xslices.AppendNew) }

// Take implements snapshot.Piece.
func (p EndpointLink) Take(d *snapshot.Draft) { p.change(d, xslices.Remove) }
