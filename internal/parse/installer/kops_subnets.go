package installer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A kopsEntry is a subnet with the place that declares it.
type kopsEntry struct {
	*iac.SpecSubnet
	in field
}

func (k *kops) entry(in field, name, zone, role, id string, block field) kopsEntry {
	entry := &iac.SpecSubnet{
		Field:    in.path,
		ID:       cmp.Or(id, aws.StandIn("subnet", cmp.Or(name, in.path))),
		Existing: id != "",
		Name:     name + "." + k.name,
		Zone:     zone,
		Role:     role,
		Public:   role == "Public" || role == "Utility",
		Range:    block.prefix(),
		Hidden:   block.isHidden(),
		From:     in.from,
	}
	if name != "" {
		entry.Field += " (" + name + ")"
	}
	k.Subnets, k.byName[name] = append(k.Subnets, entry), entry
	return kopsEntry{entry, in}
}

func (k *kops) entries() (all []kopsEntry) {
	k.byName = map[string]*iac.SpecSubnet{}
	for _, in := range k.network("subnets").items() {
		role := in.get("type").oneOf("Public", "Private", "Utility", "DualStack")
		all = append(all, k.entry(in, in.textAt("name"), in.textAt("zone"), role, in.textAt("id"), in.get("cidr")))
	}
	// v1alpha1 has zones, and the masters' topology gives their types.
	for _, in := range k.spec.get("zones").items() {
		zone := in.textAt("name")
		id := in.textAt("id")
		first := len(all)
		if k.spec.textAt("topology", "masters") != "private" {
			all = append(all, k.entry(in, zone, zone, "Public", id, in.get("cidr")))
		} else if all = append(all, k.entry(in, zone, zone, "Private", id, in.get("privateCIDR"))); in.get("cidr").isSet() {
			all = append(all, k.entry(in, "utility-"+zone, zone, "Utility", "", in.get("cidr")))
		}
		for _, entry := range all[first:] {
			entry.Implied = true
		}
	}
	return all
}

// sharedTaggedFrom is the version from which kops tags the subnets that it did not make.
const sharedTaggedFrom = 8

func (k *kops) addSubnets() {
	tagged := k.spec.get("networking", "tagSubnets").flag(!k.spec.get("disableSubnetTags").flag(false))
	for _, entry := range k.entries() {
		tags := aws.Tags{}
		switch {
		case entry.Existing && tagged && k.minor >= sharedTaggedFrom:
			tags = k.roleTags(entry.SpecSubnet)
			tags[aws.ClusterKey(k.name)] = "shared"
			k.add(entry.in, aws.SharedTags{Subnet: entry.ID, Tags: tags})
		case entry.Existing:
		default:
			if tagged {
				tags = k.roleTags(entry.SpecSubnet)
				maps.Copy(tags, k.ownTags(entry.Name))
			}
			k.addSubnet(entry.in, entry.SpecSubnet, tags, k.exit(entry))
		}
	}
}

func (k *kops) roleTags(entry *iac.SpecSubnet) aws.Tags {
	tags := aws.Tags{}
	hasPrivate := slices.ContainsFunc(k.Subnets, func(s *iac.SpecSubnet) bool { return s.Role != "" && !s.Public })
	hasDualStack := slices.ContainsFunc(k.Subnets, func(s *iac.SpecSubnet) bool {
		return s.Role == "DualStack" && s.Zone == entry.Zone
	})
	isIPv6 := k.network("nonMasqueradeCIDR").prefix().Addr().Is6()
	if entry.Public {
		tags[publicRole] = "1"
	}
	if (entry.Public && !hasPrivate && !isIPv6) || entry.Role == "DualStack" || (entry.Role == "Private" && !hasDualStack) {
		tags[privateRole] = "1"
	}
	return tags
}

// exit returns where a new subnet's default route leads. What is no gateway of a known kind leaves its traffic unknown.
func (k *kops) exit(entry kopsEntry) string {
	egress := entry.in.get("egress")
	switch target := egress.text(); {
	case target == "External" || entry.Role == "":
		return "a route that kops does not manage"
	case entry.Public:
		return gateway
	case !entry.Range.IsValid() && entry.in.get("ipv6CIDR").isSet():
		return "NAT64"
	case strings.HasPrefix(target, "nat-") || strings.HasPrefix(target, "tgw-") || strings.HasPrefix(target, "i-"):
		return target
	}
	for _, role := range []string{"Utility", "Public"} {
		if s, ok := xslices.Find(k.Subnets, func(s *iac.SpecSubnet) bool { return s.Role == role && s.Zone == entry.Zone }); ok {
			return k.addNAT(egress, s)
		}
	}
	return "a NAT gateway for which its zone has no Utility subnet"
}
