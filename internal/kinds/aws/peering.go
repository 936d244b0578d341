package aws

import (
	"cmp"
	"net/netip"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Peerings is the kind of Peering.
var Peerings = define(Type{
	ID: "peerings", Name: "VPC peering connections",
	Commands: once("ec2 describe-vpc-peering-connections"),
	Terraform: conversions{
		"aws_vpc_peering_connection":          peeringFromPlan,
		"aws_vpc_peering_connection_accepter": accepterFromPlan,
	},
	Pieces:  snapshot.PieceNames{"accept-peering": AcceptPeering{}, "settle-peering": SettlePeering("")},
	Derived: []snapshot.Derivation{snapshot.DerivedFrom(VPCs, followRanges)},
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

const active = "active"

// isAccepted does not trust any other status, since the requester's state is stale once the other side has accepted.
func isAccepted(v terraform.Values) bool {
	return v.Text("accept_status") == active || (v.IsAfter && v.Is("auto_accept"))
}

func peeringFromPlan(v terraform.Values) pieces {
	peering := &Peering{
		Resource: planned(v, v.Self()),
		Sides:    [2]PeeringSide{{VPC: v.ID("vpc_id", terraform.VPC)}, {VPC: v.ID("peer_vpc_id", terraform.VPC)}},
	}
	if isAccepted(v) {
		peering.Status = active
	}
	return pieces{v.Whole(peering), SettlePeering(peering.ID)}
}

// accepterFromPlan leaves the connection as it is when the resource is deleted, as the provider does.
func accepterFromPlan(v terraform.Values) pieces {
	if !isAccepted(v) {
		return nil
	}
	id := v.ID("vpc_peering_connection_id", terraform.Peering)
	return pieces{AcceptPeering{ID: id}, SettlePeering(id)}
}

// AcceptPeering makes a connection active.
type AcceptPeering struct {
	snapshot.Part
	ID string `json:"ID"`
}

// Put implements snapshot.Piece.
func (p AcceptPeering) Put(d *snapshot.Draft) {
	if peering, ok := Peerings.Edit(d, p.ID); ok {
		peering.Status = active
	}
}

// SettlePeering gives a connection the ranges and regions of its VPCs. Without those or a status it is unknown.
type SettlePeering string

// Stage implements snapshot.Piece.
func (SettlePeering) Stage() snapshot.Stage { return snapshot.PutUnresolved }

// Take implements snapshot.Piece.
func (SettlePeering) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (id SettlePeering) Put(d *snapshot.Draft) {
	peering, ok := Peerings.Edit(d, string(id))
	if !ok {
		return
	}
	isKnown := peering.Status != ""
	for i := range peering.Sides {
		side := &peering.Sides[i]
		if vpc, ok := VPCs.Find(d.Snapshot, side.VPC); ok && side.Ranges == nil && !vpc.Partial {
			side.Ranges = vpc.Ranges
		}
		for subnet := range Subnets.Unsorted(d.Snapshot) {
			if subnet.VPC == side.VPC {
				side.Region = cmp.Or(side.Region, RegionOfZone(subnet.Zone))
			}
		}
		isKnown = isKnown && (side.Ranges != nil || peering.Status != active)
	}
	if !isKnown {
		forget(d, Peerings, peering.ID, Peerings.Need("whether "+peering.ID+" is accepted, and the ranges of its VPCs"))
	}
}

// changedRanges returns those that a change gives a VPC which exists.
func changedRanges(d *snapshot.Draft, id string) ([]netip.Prefix, bool) {
	was, existed := VPCs.Find(d.Base, id)
	now, exists := VPCs.Find(d.Snapshot, id)
	if !existed || !exists {
		return nil, false
	}
	return now.Ranges, !slices.Equal(was.Ranges, now.Ranges)
}

// followRanges gives the sides of connections the new ranges of their VPCs.
func followRanges(d *snapshot.Draft, peerings *snapshot.KindOf[*Peering], _ map[string]bool) {
	for _, peering := range slices.Collect(peerings.Unsorted(d.Snapshot)) {
		for i, side := range peering.Sides {
			ranges, isChanged := changedRanges(d, side.VPC)
			if !isChanged {
				continue
			}
			if own, ok := peerings.Edit(d, peering.ID); ok {
				own.Sides[i].Ranges = ranges
			}
		}
	}
}
