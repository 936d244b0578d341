package aws

import (
	"net/netip"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// VPCs is the kind of VPC.
var VPCs = define(Type{
	ID: "vpcs", Name: "VPCs", Subject: "vpc",
	Commands:  once("ec2 describe-vpcs"),
	Terraform: conversions{"aws_vpc": vpcFromPlan, "aws_vpc_ipv4_cidr_block_association": rangeFromPlan},
	Pieces:    snapshot.PieceNames{"range-piece": RangePiece{}, "new-vpc": NewVPC{}},
}, some("Vpcs", vpcFromAPI))

// A VPC is a virtual private cloud.
type VPC struct {
	Resource
	Ranges []netip.Prefix `json:"Ranges"`
	// DHCPOptions is the id of its option set, "default" for none, or "" if the reply left it out.
	DHCPOptions string `json:"DHCPOptions"`
	// Partial is set if only an installer's file tells its ranges, so that it may have more.
	Partial bool `json:"Partial"`
}

func vpcFromAPI(in *ec2types.Vpc, from fact.Origin) *VPC {
	vpc := &VPC{
		Resource:    ec2Resource(in.VpcId, in.VpcId, in.Tags, from),
		Ranges:      appendRange(nil, in.CidrBlock),
		DHCPOptions: text(in.DhcpOptionsId),
	}
	associated := func(state *ec2types.VpcCidrBlockState) bool {
		return state == nil || state.State == ec2types.VpcCidrBlockStateCodeAssociated
	}
	for _, block := range in.CidrBlockAssociationSet {
		if associated(block.CidrBlockState) {
			vpc.Ranges = appendRange(vpc.Ranges, block.CidrBlock)
		}
	}
	for _, block := range in.Ipv6CidrBlockAssociationSet {
		if associated(block.Ipv6CidrBlockState) {
			vpc.Ranges = appendRange(vpc.Ranges, block.Ipv6CidrBlock)
		}
	}
	return vpc
}

func vpcFromPlan(v terraform.Values) pieces {
	id := v.Self()
	vpc := &VPC{
		Resource:    Resource{ID: id, VPC: id, From: v.From()},
		Ranges:      v.Prefixes("cidr_block", "ipv6_cidr_block"),
		DHCPOptions: v.Known("dhcp_options_id"),
	}
	all := pieces{v.Whole(vpc)}
	if len(v.Prefixes("cidr_block")) == 0 {
		all = append(all, v.Unresolved("cidr_block", id))
	}
	if v.IsNew() {
		all = append(all, NewVPC{ID: id, From: v.From()})
	}
	return all
}

func rangeFromPlan(v terraform.Values) pieces {
	vpc, ranges := v.ID("vpc_id", terraform.VPC), v.Prefixes("cidr_block")
	if len(ranges) == 0 {
		return pieces{v.Unresolved("cidr_block", vpc)}
	}
	return pieces{RangePiece{Of: vpc, Range: ranges[0]}}
}

// A RangePiece is a further range of a VPC or a prefix list.
type RangePiece struct {
	snapshot.Part
	Of    string       `json:"Of"`
	Range netip.Prefix `json:"Range"`
}

func (p RangePiece) change(d *snapshot.Draft, change func([]netip.Prefix, netip.Prefix) []netip.Prefix) {
	if vpc, ok := VPCs.Edit(d, p.Of); ok {
		vpc.Ranges = change(vpc.Ranges, p.Range)
	} else if list, ok := PrefixLists.Edit(d, p.Of); ok {
		list.Ranges = change(list.Ranges, p.Range)
	}
}

// Put implements snapshot.Piece.
func (p RangePiece) Put(d *snapshot.Draft) { p.change(d, xslices.AppendNew) }

// Take implements snapshot.Piece.
func (p RangePiece) Take(d *snapshot.Draft) { p.change(d, xslices.Remove) }

// A NewVPC holds only what AWS makes with it, and what the code puts there.
type NewVPC struct {
	ID   string      `json:"ID"`
	From fact.Origin `json:"From"`
}

// Stage implements snapshot.Piece.
func (NewVPC) Stage() snapshot.Stage { return snapshot.PutCreated }

// Take implements snapshot.Piece.
func (NewVPC) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (p NewVPC) Put(d *snapshot.Draft) {
	if vpc, ok := VPCs.Find(d.Snapshot, p.ID); ok && !d.Owns(vpc) {
		return
	}
	resource := func(suffix string) Resource { return Resource{ID: p.ID + suffix, VPC: p.ID, From: p.From} }
	open := []ACLEntry{{inet.AllPorts, 100, anywhere[0], true}, {inet.AllPorts, 101, anywhere[1], true}}
	for _, whole := range []snapshot.Whole{
		{Kind: RouteTables, Record: &RouteTable{Resource: resource(terraform.MainTableOf), Main: true}},
		{Kind: NetworkACLs, Record: &NetworkACL{Resource: resource(terraform.DefaultACLOf), Default: true, In: open, Out: open}},
		{Kind: SecurityGroups, Record: SelfContained(resource(terraform.DefaultGroupOf), "default")},
	} {
		snapshot.IfMissing(whole).Put(d)
	}
	for _, t := range types {
		if t.Scope == snapshot.InVPC && !d.Layer.Partial {
			d.Cover(snapshot.List{Kind: t.Kind, Scopes: []string{p.ID}}, fact.Origin{Source: p.From.Source, Planned: true})
		}
	}
}
