package terraform

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func filterTypes() map[string]conversion {
	return map[string]conversion{
		"aws_security_group": convertGroup, "aws_default_security_group": convertGroup, "aws_security_group_rule": convertRule,
		"aws_vpc_security_group_ingress_rule": convertSingleRule, "aws_vpc_security_group_egress_rule": convertSingleRule,
		"aws_network_acl": convertACL, "aws_default_network_acl": convertACL, "aws_network_acl_rule": convertEntry,
		"aws_network_acl_association": convertACLLink,
		"aws_ec2_managed_prefix_list": convertPrefixList, "aws_ec2_managed_prefix_list_entry": convertPrefixEntry,
	}
}

// rulesOf returns one rule for each peer. One that is not known stands as a group, which matches nothing for certain.
func rulesOf(ports snapshot.Ports, ranges, peers, prefixLists []string) (rules []snapshot.GroupRule) {
	for _, text := range ranges {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			rules = append(rules, snapshot.GroupRule{Ports: ports, Range: prefix.Masked()})
		} else if text != "" {
			peers = append(peers, snapshot.AfterApply)
		}
	}
	for _, peer := range slices.DeleteFunc(peers, func(id string) bool { return id == "" }) {
		rules = append(rules, snapshot.GroupRule{Ports: ports, Group: peer})
	}
	for _, list := range slices.DeleteFunc(prefixLists, func(id string) bool { return id == "" }) {
		rules = append(rules, snapshot.GroupRule{Ports: ports, PrefixList: list})
	}
	return rules
}

func (v values) ports(protocol string) (ports snapshot.Ports, isKnown bool) {
	from := v.number("from_port")
	if v.text("from_port") == "" {
		from = -1
	}
	return snapshot.PortsOf(v.text(protocol), from, v.number("to_port")), !slices.ContainsFunc([]string{protocol, "from_port", "to_port"}, v.isPending)
}

func (v values) ranges() []string {
	return append(v.texts("cidr_blocks"), v.texts("ipv6_cidr_blocks")...)
}

func convertGroup(v values) pieces {
	resource, all := v.inVPC(snapshot.SecurityGroups, adopted(v))
	// Of a group that exists, Terraform may know only some rules. A new one has none but those of the plan, not even AWS's default.
	group := &snapshot.SecurityGroup{Resource: resource, Name: v.known("name"), HasRules: v.isNew() && !v.w.partial}
	for key, rules := range map[string]*[]snapshot.GroupRule{"ingress": &group.In, "egress": &group.Out} {
		isKnown := !v.isPending(key)
		for _, block := range v.blocks(key) {
			ports, hasPorts := block.ports("protocol")
			peers := block.ids("security_groups", groups)
			if block.isUnknown("security_groups") && len(v.blocks(key)) > 1 && len(peers) > 1 { // the references are those of all blocks
				peers = []string{snapshot.AfterApply}
			}
			if block.is("self") {
				peers = append(peers, group.ID)
			}
			*rules, isKnown = append(*rules, rulesOf(ports, block.ranges(), peers, block.ids("prefix_list_ids", lists))...), isKnown && hasPorts
		}
		if !isKnown {
			all = append(all, snapshot.MoreRules(group.ID))
		}
	}
	return v.unlessAdopted(append(all, whole(snapshot.SecurityGroups, group)))
}

func (v values) rulePieces(group string, isEgress, hasPorts bool, rules []snapshot.GroupRule) (all pieces) {
	if group == snapshot.AfterApply || !hasPorts {
		for _, id := range v.anyOf(group, groups) {
			all = append(all, snapshot.MoreRules(id))
		}
		return append(all, snapshot.RulePiece{Of: snapshot.AfterApply})
	}
	for _, rule := range rules {
		all = append(all, snapshot.RulePiece{Of: group, Egress: isEgress, GroupRule: rule})
	}
	return all
}

func convertRule(v values) pieces {
	group, ranges, prefixLists := v.id("security_group_id", groups), v.ranges(), v.ids("prefix_list_ids", lists)
	var peers []string
	switch {
	case v.is("self"):
		peers = []string{group}
	// The provider computes the source, so it is unknown in every new rule.
	case len(ranges)+len(prefixLists) == 0 || !v.isUnknown("source_security_group_id"):
		peers = []string{v.id("source_security_group_id", groups)}
	}
	ports, hasPorts := v.ports("protocol")
	return v.rulePieces(group, v.text("type") == "egress", hasPorts, rulesOf(ports, ranges, peers, prefixLists))
}

func convertSingleRule(v values) pieces {
	ports, hasPorts := v.ports("ip_protocol")
	rules := rulesOf(ports, []string{v.text("cidr_ipv4"), v.text("cidr_ipv6")}, []string{v.id("referenced_security_group_id", groups)}, []string{v.id("prefix_list_id", lists)})
	return v.rulePieces(v.id("security_group_id", groups), v.kind == "aws_vpc_security_group_egress_rule", hasPorts, rules)
}

// entryOf leaves the range invalid if anything is not known, which makes the ACL's verdicts unknown.
func entryOf(v values, number, action string) snapshot.ACLEntry {
	ports, hasPorts := v.ports("protocol")
	entry := snapshot.ACLEntry{Ports: ports, Number: v.number(number), Allows: v.text(action) == "allow"}
	if ranges := v.prefixes("cidr_block", "ipv6_cidr_block"); len(ranges) > 0 && hasPorts {
		entry.Range = ranges[0]
	}
	return entry
}

func convertACL(v values) pieces {
	resource, all := v.inVPC(snapshot.NetworkACLs, adopted(v))
	resource.Tags = nil
	acl := &snapshot.NetworkACL{Resource: resource, Default: v.kind == "aws_default_network_acl"}
	for key, entries := range map[string]*[]snapshot.ACLEntry{"ingress": &acl.In, "egress": &acl.Out} {
		for _, block := range v.blocks(key) {
			*entries = append(*entries, entryOf(block, "rule_no", "action"))
		}
		if v.isPending(key) {
			*entries = append(*entries, snapshot.ACLEntry{})
		}
		slices.SortFunc(*entries, func(a, b snapshot.ACLEntry) int { return cmp.Compare(a.Number, b.Number) })
	}
	// The default one holds whatever no other does, whatever its attribute says.
	if !acl.Default || !v.isAfter {
		for _, subnet := range v.ids("subnet_ids", subnets) {
			all = append(all, aclLink(v, acl.ID, subnet)...)
		}
	}
	return v.unlessAdopted(append(all, whole(snapshot.NetworkACLs, acl)))
}

func aclLink(v values, acl, subnet string) (all pieces) {
	for _, id := range v.anyOf(subnet, subnets) {
		// Linked to an ACL that was not read, a subnet's verdicts are unknown.
		all = append(all, snapshot.ACLLink{ACL: map[bool]string{true: acl, false: snapshot.AfterApply}[id == subnet], Subnet: id})
	}
	return all
}

func convertACLLink(v values) pieces {
	return aclLink(v, v.id("network_acl_id", acls), v.id("subnet_id", subnets))
}

func convertEntry(v values) pieces {
	acl := v.id("network_acl_id", acls)
	if acl == snapshot.AfterApply {
		return pieces{v.doubt(snapshot.NetworkACLs, "network_acl_id", v.anyOf(acl, acls)...)}
	}
	return pieces{snapshot.EntryPiece{ACL: acl, Egress: v.is("egress"), ACLEntry: entryOf(v, "rule_number", "rule_action")}}
}

func convertPrefixList(v values) pieces {
	list := &snapshot.PrefixList{Resource: snapshot.Resource{ID: v.self(), From: v.from()}, Partial: v.isPending("entry")}
	for _, entry := range v.blocks("entry") {
		list.Ranges, list.Partial = append(list.Ranges, entry.prefixes("cidr")...), list.Partial || entry.isPending("cidr")
	}
	return pieces{whole(snapshot.PrefixLists, list)}
}

func convertPrefixEntry(v values) pieces {
	list, ranges := v.id("prefix_list_id", lists), v.prefixes("cidr")
	if list == snapshot.AfterApply || len(ranges) == 0 {
		return pieces{v.doubt(snapshot.PrefixLists, "prefix_list_id or cidr", v.anyOf(list, lists)...)}
	}
	return pieces{snapshot.RangePiece{Of: list, Range: ranges[0]}}
}
