package aws

import (
	"net/netip"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Peerings is the kind of Peering.
var Peerings = define(Type{
	ID: "peerings", Name: "VPC peering connections",
	Commands: once("ec2 describe-vpc-peering-connections"),
}, all("VpcPeeringConnections", peeringFromAPI).decisive("Status", "RequesterVpcInfo", "AccepterVpcInfo", "CidrBlockSet"))

// A Peering is a VPC peering connection.
type Peering struct {
	Resource
	Status string `json:"Status"`
	// Sides are the requester's and the accepter's.
	Sides [2]PeeringSide `json:"Sides"`
}

// A PeeringSide is one of the two VPCs. AWS tells its ranges only while the connection is active.
type PeeringSide struct {
	VPC    string         `json:"VPC"`
	Owner  string         `json:"Owner"`
	Region string         `json:"Region"`
	Ranges []netip.Prefix `json:"Ranges"`
}

func peeringFromAPI(in *ec2types.VpcPeeringConnection, from fact.Origin) *Peering {
	return &Peering{
		Resource: named(in.VpcPeeringConnectionId, nil, from), Status: string(value(in.Status).Code),
		Sides: [2]PeeringSide{peeringSideFromAPI(value(in.RequesterVpcInfo)), peeringSideFromAPI(value(in.AccepterVpcInfo))},
	}
}

func peeringSideFromAPI(in ec2types.VpcPeeringConnectionVpcInfo) PeeringSide {
	side := PeeringSide{VPC: text(in.VpcId), Owner: text(in.OwnerId), Region: text(in.Region)}
	side.Ranges = appendRange(nil, in.CidrBlock)
	for _, block := range in.CidrBlockSet {
		side.Ranges = appendRange(side.Ranges, block.CidrBlock)
	}
	for _, block := range in.Ipv6CidrBlockSet {
		side.Ranges = appendRange(side.Ranges, block.Ipv6CidrBlock)
	}
	return side
}
