package aws

import (
	"net/netip"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// SecurityGroups is the kind of SecurityGroup.
var SecurityGroups = define(Type{
	ID: "security-groups", Name: "security groups", Subject: "securitygroup", Scope: snapshot.InVPC,
	Commands: once("ec2 describe-security-groups"),
	Terraform: conversions{
		"aws_security_group":                  securityGroupFromPlan,
		"aws_default_security_group":          securityGroupFromPlan,
		"aws_security_group_rule":             ruleFromPlan,
		"aws_vpc_security_group_ingress_rule": singleRuleFromPlan,
		"aws_vpc_security_group_egress_rule":  singleRuleFromPlan,
		"aws_ec2_tag":                         tagFromPlan,
	},
	Pieces: snapshot.PieceNames{"rule-piece": RulePiece{}, "more-rules": MoreRules("")},
}, all("SecurityGroups", securityGroupFromAPI).
	decisive("IpPermissions", "IpPermissionsEgress", "IpRanges", "UserIdGroupPairs", "FromPort", "ToPort"))

// A SecurityGroup is an EC2 security group.
type SecurityGroup struct {
	Resource
	Name string `json:"Name"`
	// HasRules is false if it may have more: they were left out or redacted, or only infrastructure code shows them.
	HasRules bool        `json:"HasRules"`
	In       []GroupRule `json:"In"`
	Out      []GroupRule `json:"Out"`
}

// Label returns the id with the name.
func (g *SecurityGroup) Label() string { return labelled(g.ID, g.Name) }

// A GroupRule admits or lets out traffic with one peer: a range, a security group or a prefix list.
type GroupRule struct {
	inet.Ports
	Range      netip.Prefix `json:"Range"`
	Group      string       `json:"Group"`
	PrefixList string       `json:"PrefixList"`
}

var anywhere = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

// SelfContained returns a security group that admits its own members and lets everything out.
func SelfContained(resource Resource, name string) *SecurityGroup {
	return &SecurityGroup{
		Resource: resource, Name: name, HasRules: true, In: []GroupRule{{Ports: inet.AllPorts, Group: resource.ID}},
		Out: []GroupRule{{Ports: inet.AllPorts, Range: anywhere[0]}, {Ports: inet.AllPorts, Range: anywhere[1]}},
	}
}

func securityGroupFromAPI(in *ec2types.SecurityGroup, from fact.Origin) *SecurityGroup {
	group := &SecurityGroup{
		Resource: ec2Resource(in.GroupId, in.VpcId, in.Tags, from), Name: text(in.GroupName),
		// The API leaves an empty list out, and the CLI does not.
		HasRules: from.Live || (in.IpPermissions != nil && in.IpPermissionsEgress != nil),
	}
	group.In, group.Out = RulesFromAPI(in.IpPermissions, &group.HasRules), RulesFromAPI(in.IpPermissionsEgress, &group.HasRules)
	return group
}

// RulesFromAPI clears whole if a range does not parse, as one that was redacted.
func RulesFromAPI(permissions []ec2types.IpPermission, whole *bool) (rules []GroupRule) {
	for _, p := range permissions {
		ports := portsFromAPI(p.IpProtocol, p.FromPort, p.ToPort)
		addRange := func(value *string) {
			prefix, err := netip.ParsePrefix(text(value))
			*whole, rules = *whole && err == nil, append(rules, GroupRule{Ports: ports, Range: prefix.Masked()})
		}
		for _, r := range p.IpRanges {
			addRange(r.CidrIp)
		}
		for _, r := range p.Ipv6Ranges {
			addRange(r.CidrIpv6)
		}
		for _, pair := range p.UserIdGroupPairs {
			rules = append(rules, GroupRule{Ports: ports, Group: text(pair.GroupId)})
		}
		for _, list := range p.PrefixListIds {
			rules = append(rules, GroupRule{Ports: ports, PrefixList: text(list.PrefixListId)})
		}
	}
	return rules
}

func portsFromAPI(protocol *string, from, to *int32) inet.Ports {
	if from == nil || to == nil {
		return inet.PortsOf(text(protocol), -1, -1)
	}
	return inet.PortsOf(text(protocol), *from, *to)
}

func groupIDs(groups []ec2types.GroupIdentifier) []string {
	return xslices.SortedSet(xslices.Map(groups, func(group ec2types.GroupIdentifier) string { return text(group.GroupId) }))
}

func securityGroupFromPlan(v terraform.Values) pieces {
	resource, all := resourceFromPlan(v, terraform.Adopted(v))
	// Of a group that exists, Terraform may know only some rules. A new one has none but those of the plan, not even AWS's
	// default.
	group := &SecurityGroup{Resource: resource, Name: v.Known("name"), HasRules: v.IsNew() && !v.InPartialPlan()}
	for key, rules := range map[string]*[]GroupRule{"ingress": &group.In, "egress": &group.Out} {
		isKnown := !v.IsPending(key)
		for _, block := range v.Blocks(key) {
			ports, hasPorts := portsFromPlan(block, "protocol")
			peers := block.IDs("security_groups", terraform.SecurityGroup)
			if block.IsUnknown("security_groups") && len(v.Blocks(key)) > 1 &&
				len(peers) > 1 { // the references are those of all blocks
				peers = []string{terraform.AfterApply}
			}
			if block.Is("self") {
				peers = append(peers, group.ID)
			}
			*rules, isKnown = append(*rules,
				rulesOf(ports, rangesFromPlan(block), peers, block.IDs("prefix_list_ids", terraform.PrefixList))...), isKnown &&
				hasPorts
		}
		if !isKnown {
			all = append(all, MoreRules(group.ID))
		}
	}
	return unlessAdopted(v, append(all, v.Whole(group)))
}

func ruleFromPlan(v terraform.Values) pieces {
	group := v.ID("security_group_id", terraform.SecurityGroup)
	ranges := rangesFromPlan(v)
	prefixLists := v.IDs("prefix_list_ids", terraform.PrefixList)
	var peers []string
	switch {
	case v.Is("self"):
		peers = []string{group}
	// The provider computes the source, so it is unknown in every new rule.
	case len(ranges)+len(prefixLists) == 0 || !v.IsUnknown("source_security_group_id"):
		peers = []string{v.ID("source_security_group_id", terraform.SecurityGroup)}
	}
	ports, hasPorts := portsFromPlan(v, "protocol")
	return rulePieces(v, group, v.Text("type") == "egress", hasPorts, rulesOf(ports, ranges, peers, prefixLists))
}

func singleRuleFromPlan(v terraform.Values) pieces {
	ports, hasPorts := portsFromPlan(v, "ip_protocol")
	rules := rulesOf(ports, []string{v.Text("cidr_ipv4"), v.Text("cidr_ipv6")},
		[]string{v.ID("referenced_security_group_id", terraform.SecurityGroup)},
		[]string{v.ID("prefix_list_id", terraform.PrefixList)})
	return rulePieces(v, v.ID("security_group_id", terraform.SecurityGroup), v.Type == "aws_vpc_security_group_egress_rule",
		hasPorts, rules)
}

// rulesOf returns one rule for each peer. One that is not known stands as a group, which matches nothing for certain.
func rulesOf(ports inet.Ports, ranges, peers, prefixLists []string) (rules []GroupRule) {
	for _, text := range ranges {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			rules = append(rules, GroupRule{Ports: ports, Range: prefix.Masked()})
		} else if text != "" {
			peers = append(peers, terraform.AfterApply)
		}
	}
	for _, peer := range xslices.Remove(peers, "") {
		rules = append(rules, GroupRule{Ports: ports, Group: peer})
	}
	for _, list := range xslices.Remove(prefixLists, "") {
		rules = append(rules, GroupRule{Ports: ports, PrefixList: list})
	}
	return rules
}

func portsFromPlan(v terraform.Values, protocol string) (ports inet.Ports, isKnown bool) {
	from := v.Number("from_port")
	if v.Text("from_port") == "" {
		from = -1
	}
	return inet.PortsOf(v.Text(protocol), from, v.Number("to_port")), !slices.ContainsFunc(
		[]string{protocol, "from_port", "to_port"}, v.IsPending)
}

func rangesFromPlan(v terraform.Values) []string {
	return append(v.Texts("cidr_blocks"), v.Texts("ipv6_cidr_blocks")...)
}

func rulePieces(v terraform.Values, group string, isEgress, hasPorts bool, rules []GroupRule) (all pieces) {
	if group == terraform.AfterApply || !hasPorts {
		for _, id := range v.AnyOf(group, terraform.SecurityGroup) {
			all = append(all, MoreRules(id))
		}
		return append(all, RulePiece{Of: terraform.AfterApply})
	}
	for _, rule := range rules {
		all = append(all, RulePiece{Of: group, Egress: isEgress, GroupRule: rule})
	}
	return all
}

// A RulePiece is a security group rule with one peer.
type RulePiece struct {
	snapshot.Part
	Of     string `json:"Of"` // the group's id
	Egress bool   `json:"Egress"`
	GroupRule
}

func (p RulePiece) change(d *snapshot.Draft, change func([]GroupRule, GroupRule) []GroupRule) {
	if group, ok := SecurityGroups.Edit(d, p.Of); ok && p.Egress {
		group.Out = change(group.Out, p.GroupRule)
	} else if ok {
		group.In = change(group.In, p.GroupRule)
	}
}

// Target returns the id of the resource that it changes.
func (p RulePiece) Target() string { return p.Of }

// Put implements snapshot.Piece.
func (p RulePiece) Put(d *snapshot.Draft) { p.change(d, xslices.AppendNew) }

// Take implements snapshot.Piece.
func (p RulePiece) Take(d *snapshot.Draft) { p.change(d, xslices.Remove) }

// MoreRules says that a security group may get rules that are not known.
type MoreRules string

// Stage implements snapshot.Piece.
func (MoreRules) Stage() snapshot.Stage { return snapshot.PutUnresolved }

// Take implements snapshot.Piece.
func (MoreRules) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (id MoreRules) Put(d *snapshot.Draft) {
	if group, ok := SecurityGroups.Edit(d, string(id)); ok {
		group.HasRules = false
	}
}
