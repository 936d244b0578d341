package aws

import (
	"cmp"
	"net/netip"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// NATGateways is the kind of NATGateway.
var NATGateways = define(Type{
	ID: "nat-gateways", Name: "NAT gateways", Scope: snapshot.InVPC,
	Commands:  once("ec2 describe-nat-gateways"),
	Terraform: conversions{"aws_nat_gateway": natGatewayFromPlan, "aws_eip": onlyReferredTo},
	Pieces:    snapshot.PieceNames{"in-vpc-of": InVPCOf{}},
}, all("NatGateways", natGatewayFromAPI))

// A NATGateway is a VPC's NAT gateway. A regional one has no subnet.
type NATGateway struct {
	Resource
	Subnet          string       `json:"Subnet"`
	Gone            bool         `json:"Gone"`
	Private         bool         `json:"Private"`
	PublicAddresses []netip.Addr `json:"PublicAddresses"`
	// PrivateAddress is its first one. It is not valid until the gateway exists.
	PrivateAddress snapshot.Added[netip.Addr] `json:"PrivateAddress"`
}

func natGatewayFromAPI(in *ec2types.NatGateway, from fact.Origin) *NATGateway {
	gateway := &NATGateway{
		Resource: ec2Resource(in.NatGatewayId, in.VpcId, nil, from),
		Subnet:   text(in.SubnetId),
		Private:  in.ConnectivityType == ec2types.ConnectivityTypePrivate,
		Gone: in.State == ec2types.NatGatewayStateDeleted || in.State == ec2types.NatGatewayStateDeleting ||
			in.State == ec2types.NatGatewayStateFailed,
	}
	gateway.PrivateAddress = optionalAddress(nil)
	for i, address := range in.NatGatewayAddresses {
		if i == 0 || value(address.IsPrimary) {
			gateway.PrivateAddress = optionalAddress(address.PrivateIp)
		}
		if public, err := netip.ParseAddr(text(address.PublicIp)); err == nil {
			gateway.PublicAddresses = append(gateway.PublicAddresses, public)
		}
	}
	return gateway
}

func natGatewayFromPlan(v terraform.Values) pieces {
	gateway := &NATGateway{
		Resource: Resource{ID: v.Self(), VPC: v.Known("vpc_id"), From: v.From()},
		Subnet:   v.ID("subnet_id", terraform.Subnet), Private: v.Text("connectivity_type") == "private",
		PrivateAddress: optionalAddress(new(v.Known("private_ip"))),
	}
	public := v.Known("public_ip")
	if eip, ok := v.Find(terraform.ElasticIP, v.ID("allocation_id", terraform.ElasticIP)); ok {
		public = cmp.Or(public, eip.Known("public_ip"))
	}
	if address, err := netip.ParseAddr(public); err == nil {
		gateway.PublicAddresses = []netip.Addr{address}
	}
	return pieces{v.Whole(gateway), InVPCOf{Gateway: gateway.ID}}
}

// InVPCOf gives a NAT gateway the VPC of its subnet.
type InVPCOf struct {
	Gateway string `json:"Gateway"`
}

// Stage implements snapshot.Piece.
func (InVPCOf) Stage() snapshot.Stage { return snapshot.PutCreated }

// Take implements snapshot.Piece.
func (InVPCOf) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (p InVPCOf) Put(d *snapshot.Draft) {
	gateway, ok := NATGateways.Edit(d, p.Gateway)
	if !ok {
		return
	}
	if subnet, ok := Subnets.Find(d.Snapshot, gateway.Subnet); ok {
		gateway.VPC = subnet.VPC
	}
}

// onlyReferredTo keeps a type of resource in the document, for the attributes that others take from it.
func onlyReferredTo(terraform.Values) pieces { return nil }
