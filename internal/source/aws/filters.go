package aws

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func portsOf(protocol *string, from, to *int32) snapshot.Ports {
	if from == nil || to == nil {
		return snapshot.PortsOf(text(protocol), -1, -1)
	}
	return snapshot.PortsOf(text(protocol), *from, *to)
}

func convertSecurityGroup(in *types.SecurityGroup, from fact.Origin) []snapshot.Record {
	group := &snapshot.SecurityGroup{
		Resource: ec2Resource(in.GroupId, in.VpcId, in.Tags, from), Name: text(in.GroupName),
		// The API leaves an empty list out, and the CLI does not.
		HasRules: from.Live || (in.IpPermissions != nil && in.IpPermissionsEgress != nil),
	}
	group.In, group.Out = convertRules(in.IpPermissions, &group.HasRules), convertRules(in.IpPermissionsEgress, &group.HasRules)
	return one(group)
}

// convertRules clears whole if a range does not parse, as one that was redacted.
func convertRules(permissions []types.IpPermission, whole *bool) (rules []snapshot.GroupRule) {
	for _, p := range permissions {
		ports := portsOf(p.IpProtocol, p.FromPort, p.ToPort)
		addRange := func(value *string) {
			prefix, err := netip.ParsePrefix(text(value))
			*whole, rules = *whole && err == nil, append(rules, snapshot.GroupRule{Ports: ports, Range: prefix.Masked()})
		}
		for _, r := range p.IpRanges {
			addRange(r.CidrIp)
		}
		for _, r := range p.Ipv6Ranges {
			addRange(r.CidrIpv6)
		}
		for _, pair := range p.UserIdGroupPairs {
			rules = append(rules, snapshot.GroupRule{Ports: ports, Group: text(pair.GroupId)})
		}
		for _, list := range p.PrefixListIds {
			rules = append(rules, snapshot.GroupRule{Ports: ports, PrefixList: text(list.PrefixListId)})
		}
	}
	return rules
}

func convertNetworkACL(in *types.NetworkAcl, from fact.Origin) []snapshot.Record {
	acl := &snapshot.NetworkACL{Resource: ec2Resource(in.NetworkAclId, in.VpcId, nil, from), Default: sdk.ToBool(in.IsDefault)}
	for _, association := range in.Associations {
		acl.Subnets = append(acl.Subnets, text(association.SubnetId))
	}
	slices.SortStableFunc(in.Entries, func(a, b types.NetworkAclEntry) int {
		return cmp.Compare(sdk.ToInt32(a.RuleNumber), sdk.ToInt32(b.RuleNumber))
	})
	for _, e := range in.Entries {
		ports := cmp.Or(e.PortRange, &types.PortRange{})
		prefix, _ := netip.ParsePrefix(cmp.Or(text(e.CidrBlock), text(e.Ipv6CidrBlock)))
		entry := snapshot.ACLEntry{Ports: portsOf(e.Protocol, ports.From, ports.To), Number: sdk.ToInt32(e.RuleNumber), Range: prefix.Masked(), Allows: e.RuleAction == types.RuleActionAllow}
		if sdk.ToBool(e.Egress) {
			acl.Out = append(acl.Out, entry)
		} else {
			acl.In = append(acl.In, entry)
		}
	}
	return one(acl)
}

var prefixListID = regexp.MustCompile(`pl-[0-9a-f]{8,17}`)

// convertPrefixEntries takes the list's id from the file's name, since the reply has none.
func convertPrefixEntries(in *ec2.GetManagedPrefixListEntriesOutput, from fact.Origin) []snapshot.Record {
	list := &snapshot.PrefixList{Resource: snapshot.Resource{ID: snapshot.UnnamedList, From: from}, Partial: text(in.NextToken) != ""}
	for _, id := range prefixListID.FindAllString(from.Source, -1) {
		list.ID = id
	}
	for _, entry := range in.Entries {
		prefix, err := netip.ParsePrefix(text(entry.Cidr))
		if entry.Cidr == nil {
			return nil // a network ACL has Entries too
		}
		list.Ranges, list.Partial = append(list.Ranges, prefix), list.Partial || err != nil
	}
	if len(in.Entries) == 0 && list.ID == snapshot.UnnamedList {
		return nil
	}
	return one(list)
}
