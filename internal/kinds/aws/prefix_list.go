package aws

import (
	"net/netip"
	"regexp"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// PrefixLists is the kind of PrefixList.
var PrefixLists = define(Type{
	ID: "prefix-lists", Name: "the entries of prefix lists",
	Commands: byKey("ec2 get-managed-prefix-list-entries", "--prefix-list-id").
		from("ec2 describe-managed-prefix-lists", "PrefixLists[].PrefixListId"),
	Terraform: conversions{
		"aws_ec2_managed_prefix_list":       prefixListFromPlan,
		"aws_ec2_managed_prefix_list_entry": prefixEntryFromPlan,
	},
	Unnamed: &Naming{
		Noun:       "prefix list",
		ListedBy:   "describe-security-groups",
		Candidates: prefixListsIn,
		ID:         regexp.MustCompile(`pl-[0-9a-f]{8,17}`),
	},
}, object("Entries", PrefixListFromAPI).flat().common())

// A PrefixList is the entries of a managed prefix list.
type PrefixList struct {
	Resource
	Ranges []netip.Prefix `json:"Ranges"`
	// Partial is set if a further page was not read.
	Partial bool `json:"Partial"`
}

// PrefixEntries is the reply of GetManagedPrefixListEntries.
type PrefixEntries struct {
	Entries   []ec2types.PrefixListEntry
	NextToken *string
}

// PrefixListFromAPI leaves the ID to the caller, since the reply has none.
func PrefixListFromAPI(in *PrefixEntries, from fact.Origin) *PrefixList {
	list := &PrefixList{Resource: Resource{From: from}, Partial: text(in.NextToken) != ""}
	for _, entry := range in.Entries {
		if entry.Cidr == nil {
			return nil // a network ACL has Entries too
		}
		prefix, err := netip.ParsePrefix(*entry.Cidr)
		list.Ranges = append(list.Ranges, prefix)
		list.Partial = list.Partial || err != nil
	}
	return list
}

// PrefixListsIn returns the ids of those that the rules of security groups name.
func PrefixListsIn(groups []*SecurityGroup) []string {
	var ids []string
	for _, group := range groups {
		for _, rule := range slices.Concat(group.In, group.Out) {
			if rule.PrefixList != "" {
				ids = append(ids, rule.PrefixList)
			}
		}
	}
	return xslices.Distinct(ids)
}

func prefixListsIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, id := range PrefixListsIn(SecurityGroups.ReadIn(reads...)) {
		words[id] = []string{id}
	}
	for _, table := range RouteTables.ReadIn(reads...) {
		for _, route := range table.Routes {
			if route.PrefixList != "" && IDPrefix(route.Target) != "vpce" { // few save those of AWS's services
				words[route.PrefixList] = []string{route.PrefixList}
			}
		}
	}
	return words
}

func prefixListFromPlan(v terraform.Values) pieces {
	list := &PrefixList{Resource: planned(v, v.Self()), Partial: v.IsPending("entry")}
	for _, entry := range v.Blocks("entry") {
		list.Ranges, list.Partial = append(list.Ranges, entry.Prefixes("cidr")...), list.Partial || entry.IsPending("cidr")
	}
	return pieces{v.Whole(list)}
}

func prefixEntryFromPlan(v terraform.Values) pieces {
	list, ranges := v.ID("prefix_list_id", terraform.PrefixList), v.Prefixes("cidr")
	if list == terraform.AfterApply || len(ranges) == 0 {
		return pieces{v.Unresolved("prefix_list_id or cidr", v.AnyOf(list, terraform.PrefixList)...)}
	}
	return pieces{RangePiece{Of: list, Range: ranges[0]}}
}
