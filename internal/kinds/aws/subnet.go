package aws

import (
	"net/netip"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Subnets is the kind of Subnet.
var Subnets = define(Type{
	ID: "subnets", Name: "subnets", Subject: "subnet", Scope: snapshot.InVPC,
	Commands:  once("ec2 describe-subnets"),
	Terraform: conversions{"aws_subnet": subnetFromPlan},
	Pieces:    snapshot.PieceNames{"new-subnet": NewSubnet(""), "tag-piece": TagPiece{}, "shared-tags": SharedTags{}},
}, all("Subnets", subnetFromAPI))

// A Subnet is a VPC's subnet.
type Subnet struct {
	Resource
	Zone    string         `json:"Zone"`
	Ranges  []netip.Prefix `json:"Ranges"`
	Free    *int32         `json:"Free"` // free IPv4 addresses; nil if the reply left them out
	Outpost bool           `json:"Outpost"`
	// Public is set if instances get a public address by default. Owner is the account.
	Public bool   `json:"Public"`
	Owner  string `json:"Owner"`
}

// Label returns the id, with the Name tag if there is one.
func (s *Subnet) Label() string { return labelled(s.ID, s.Tags["Name"]) }

func subnetFromAPI(in *ec2types.Subnet, from fact.Origin) *Subnet {
	subnet := &Subnet{
		Resource: ec2Resource(in.SubnetId, in.VpcId, in.Tags, from),
		Zone:     text(in.AvailabilityZone),
		Ranges:   appendRange(nil, in.CidrBlock),
		Free:     in.AvailableIpAddressCount,
		Outpost:  text(in.OutpostArn) != "",
		Public:   value(in.MapPublicIpOnLaunch),
		Owner:    text(in.OwnerId),
	}
	for _, block := range in.Ipv6CidrBlockAssociationSet {
		if value(block.Ipv6CidrBlockState).State == ec2types.SubnetCidrBlockStateCodeAssociated {
			subnet.Ranges = appendRange(subnet.Ranges, block.Ipv6CidrBlock)
		}
	}
	return subnet
}

func subnetFromPlan(v terraform.Values) pieces {
	resource, all := resourceFromPlan(v, v.Self())
	subnet := &Subnet{
		Resource: resource, Zone: v.Known("availability_zone"), Ranges: v.Prefixes("cidr_block", "ipv6_cidr_block"),
		Public: v.Is("map_public_ip_on_launch"), Outpost: v.Text("outpost_arn") != "",
	}
	if v.IsPending("map_public_ip_on_launch") {
		all = append(all, v.Unresolved("map_public_ip_on_launch", subnet.ID))
	}
	if own := v.Prefixes("cidr_block"); v.IsNew() && len(own) > 0 && own[0].Addr().Is4() && own[0].Bits() > 1 {
		const reservedByAWS = 5
		subnet.Free = new(int32(1)<<(32-own[0].Bits()) - reservedByAWS)
	}
	if v.IsNew() {
		all = append(all, NewSubnet(subnet.ID))
	}
	return append(all, v.Whole(subnet))
}

// A NewSubnet starts with its VPC's default network ACL.
type NewSubnet string

// Stage implements snapshot.Piece.
func (NewSubnet) Stage() snapshot.Stage { return snapshot.PutPlaced }

// Take implements snapshot.Piece.
func (NewSubnet) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (id NewSubnet) Put(d *snapshot.Draft) { ACLLink{Subnet: string(id)}.Put(d) }

// zonesOf returns none unless all the subnets were read.
func zonesOf(d *snapshot.Draft, subnets []string) (zones []string) {
	for _, id := range subnets {
		subnet, ok := Subnets.Find(d.Snapshot, id)
		if !ok || subnet.Zone == "" {
			return nil
		}
		zones = xslices.AppendNew(zones, subnet.Zone)
	}
	return zones
}

// associate moves a subnet to the record with the id, or with "" to none. The index spares a search of every record.
func associate[T snapshot.Record](d *snapshot.Draft, kind *snapshot.KindOf[T], subnets func(T) *[]string, subnet, id string) {
	index := d.Index(kind, func(index map[string]string) {
		for record := range kind.Unsorted(d.Snapshot) {
			for _, member := range *subnets(record) {
				index[member] = record.Key()
			}
		}
	})
	if _, isHeld := d.Record(kind, index[subnet]); isHeld {
		old, ok := kind.Edit(d, index[subnet])
		if !ok {
			return
		}
		*subnets(old) = xslices.Remove(*subnets(old), subnet)
	}
	if record, ok := kind.Edit(d, id); ok {
		*subnets(record) = append(*subnets(record), subnet)
	}
	index[subnet] = id
}

var subnetsByRange = snapshot.Derive(func(s *snapshot.Snapshot) *prefixIndex[*Subnet] {
	return indexByPrefix(Subnets.Seen(s), func(subnet *Subnet) []netip.Prefix { return subnet.Ranges })
})

// SubnetAt returns the subnet of a VPC that holds the address, if it was read.
func SubnetAt(s *snapshot.Snapshot, vpc string, address netip.Addr) (*Subnet, bool) {
	return subnetsByRange(s).find(vpc, address)
}

// Subject returns the subnet as findings name it.
func (s *Subnet) Subject() subject.Ref { return Subnets.Ref(s.ID) }

// IsSharedWithCluster reports whether a subnet is seen to belong to another account than the cluster's.
func IsSharedWithCluster(s *snapshot.Snapshot, subnet *Subnet) bool {
	eks, isEKS := EKS(s)
	return isEKS && subnet.Owner != "" && !strings.Contains(eks.ARN, ":"+subnet.Owner+":")
}
