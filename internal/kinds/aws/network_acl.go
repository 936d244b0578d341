package aws

import (
	"cmp"
	"net/netip"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// NetworkACLs is the kind of NetworkACL.
var NetworkACLs = define(Type{
	ID: "network-acls", Name: "network ACLs", Scope: snapshot.InVPC,
	Commands: once("ec2 describe-network-acls"),
	Terraform: conversions{
		"aws_network_acl":             networkACLFromPlan,
		"aws_default_network_acl":     networkACLFromPlan,
		"aws_network_acl_rule":        aclEntryFromPlan,
		"aws_network_acl_association": aclLinkFromPlan,
	},
	Pieces: snapshot.PieceNames{"acl-link": ACLLink{}, "entry-piece": EntryPiece{}},
}, all("NetworkAcls", networkACLFromAPI).decisive("PortRange"))

// A NetworkACL filters the traffic that crosses its subnets' borders. Its entries are in the order of their numbers.
type NetworkACL struct {
	Resource
	Subnets []string   `json:"Subnets"`
	In      []ACLEntry `json:"In"`
	Out     []ACLEntry `json:"Out"`
	// Default is set for the one that new subnets get.
	Default bool `json:"Default"`
}

// An ACLEntry is one rule of a network ACL.
type ACLEntry struct {
	inet.Ports
	Number int32        `json:"Number"`
	Range  netip.Prefix `json:"Range"`
	Allows bool         `json:"Allows"`
}

func networkACLFromAPI(in *ec2types.NetworkAcl, from fact.Origin) *NetworkACL {
	acl := &NetworkACL{Resource: ec2Resource(in.NetworkAclId, in.VpcId, nil, from), Default: value(in.IsDefault)}
	for _, association := range in.Associations {
		acl.Subnets = append(acl.Subnets, text(association.SubnetId))
	}
	xslices.SortBy(in.Entries, func(e ec2types.NetworkAclEntry) int32 { return value(e.RuleNumber) })
	for _, e := range in.Entries {
		ports := value(e.PortRange)
		prefix, _ := netip.ParsePrefix(cmp.Or(text(e.CidrBlock), text(e.Ipv6CidrBlock)))
		entry := ACLEntry{
			Ports:  portsFromAPI(e.Protocol, ports.From, ports.To),
			Number: value(e.RuleNumber),
			Range:  prefix.Masked(),
			Allows: e.RuleAction == ec2types.RuleActionAllow,
		}
		if value(e.Egress) {
			acl.Out = append(acl.Out, entry)
		} else {
			acl.In = append(acl.In, entry)
		}
	}
	return acl
}

func networkACLFromPlan(v terraform.Values) pieces {
	resource, all := resourceFromPlan(v, terraform.Adopted(v))
	resource.Tags = nil
	acl := &NetworkACL{Resource: resource, Default: v.Type == "aws_default_network_acl"}
	for key, entries := range map[string]*[]ACLEntry{"ingress": &acl.In, "egress": &acl.Out} {
		for _, block := range v.Blocks(key) {
			*entries = append(*entries, entryOf(block, "rule_no", "action"))
		}
		if v.IsPending(key) {
			*entries = append(*entries, ACLEntry{})
		}
		xslices.SortBy(*entries, func(e ACLEntry) int32 { return e.Number })
	}
	// The default one holds whatever no other does, whatever its attribute says.
	if !acl.Default || !v.IsAfter {
		for _, subnet := range v.IDs("subnet_ids", terraform.Subnet) {
			all = append(all, aclLink(v, acl.ID, subnet)...)
		}
	}
	return unlessAdopted(v, append(all, v.Whole(acl)))
}

// entryOf leaves the range invalid if anything is not known, which makes the ACL's verdicts unknown.
func entryOf(v terraform.Values, number, action string) ACLEntry {
	ports, hasPorts := portsFromPlan(v, "protocol")
	entry := ACLEntry{Ports: ports, Number: v.Number(number), Allows: v.Text(action) == "allow"}
	if ranges := v.Prefixes("cidr_block", "ipv6_cidr_block"); len(ranges) > 0 && hasPorts {
		entry.Range = ranges[0]
	}
	return entry
}

func aclEntryFromPlan(v terraform.Values) pieces {
	acl := v.ID("network_acl_id", terraform.NetworkACL)
	if acl == terraform.AfterApply {
		return pieces{v.Unresolved("network_acl_id", v.AnyOf(acl, terraform.NetworkACL)...)}
	}
	return pieces{EntryPiece{ACL: acl, Egress: v.Is("egress"), ACLEntry: entryOf(v, "rule_number", "rule_action")}}
}

func aclLinkFromPlan(v terraform.Values) pieces {
	return aclLink(v, v.ID("network_acl_id", terraform.NetworkACL), v.ID("subnet_id", terraform.Subnet))
}

func aclLink(v terraform.Values, acl, subnet string) (all pieces) {
	for _, id := range v.AnyOf(subnet, terraform.Subnet) {
		// Linked to an ACL that was not read, a subnet's verdicts are unknown.
		link := ACLLink{ACL: acl, Subnet: id}
		if id != subnet {
			link.ACL = terraform.AfterApply
		}
		all = append(all, link)
	}
	return all
}

// An ACLLink associates a subnet with a network ACL, or if ACL is "" with its VPC's default one.
type ACLLink struct {
	snapshot.Part
	ACL    string `json:"ACL"`
	Subnet string `json:"Subnet"`
}

// Put implements snapshot.Piece.
func (p ACLLink) Put(d *snapshot.Draft) {
	if subnet, ok := Subnets.Find(d.Snapshot, p.Subnet); ok && p.ACL == "" {
		for acl := range NetworkACLs.Unsorted(d.Snapshot) {
			if acl.Default && acl.VPC == subnet.VPC {
				p.ACL = acl.ID
			}
		}
	}
	associate(d, NetworkACLs, func(a *NetworkACL) *[]string { return &a.Subnets }, p.Subnet, p.ACL)
}

// Take implements snapshot.Piece.
func (p ACLLink) Take(d *snapshot.Draft) { ACLLink{Subnet: p.Subnet}.Put(d) }

// An EntryPiece is one rule of a network ACL.
type EntryPiece struct {
	snapshot.Part
	ACL    string `json:"ACL"`
	Egress bool   `json:"Egress"`
	ACLEntry
}

func (p EntryPiece) change(d *snapshot.Draft, add ...ACLEntry) {
	acl, ok := NetworkACLs.Edit(d, p.ACL)
	if !ok {
		return
	}
	entries := &acl.In
	if p.Egress {
		entries = &acl.Out
	}
	*entries = append(slices.DeleteFunc(*entries, func(e ACLEntry) bool { return e.Number == p.Number }), add...)
	xslices.SortBy(*entries, func(e ACLEntry) int32 { return e.Number })
}

// Target returns the id of the resource that it changes.
func (p EntryPiece) Target() string { return p.ACL }

// Put implements snapshot.Piece.
func (p EntryPiece) Put(d *snapshot.Draft) { p.change(d, p.ACLEntry) }

// Take implements snapshot.Piece.
func (p EntryPiece) Take(d *snapshot.Draft) { p.change(d) }
