package subnets

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// MinFreeAddresses is what the AWS Load Balancer Controller wants free in a subnet.
const MinFreeAddresses = 8

// asLoadBalancerController also stands in for Auto Mode, whose code is not
// public. That documents role tags as required, so it gets no fall-back.
func (d *discovery) asLoadBalancerController(all []Site) {
	d.drop(d.notCandidateOfController)
	mayFallBack := d.Owner != lbowner.AutoMode && d.Selector == nil && d.since(2, 13)
	if len(d.left) == 0 && mayFallBack && d.gate("SubnetDiscoveryByReachability", true) {
		d.ByRoutes, d.left = true, slices.Clone(all)
		clear(d.Dropped)
		d.dropUnless(d.Scheme == aws.InternetFacing)
	}
	d.drop(d.ineligible)
	d.onePerZone(preference{func(site Site) bool { return site.Tags.Has(aws.ClusterKey(d.Cluster)) }, "this cluster's tag"})
	d.Failure = d.validate(slices.Collect(maps.Values(d.Picked)))
}

func (d *discovery) notCandidateOfController(site Site) string {
	if d.Selector != nil {
		for _, key := range xslices.SortedKeys(d.Selector.Tags) {
			value, has := site.Tags[key]
			if !has ||
				!slices.ContainsFunc(d.Selector.Tags[key], func(pattern string) bool {
					return aws.MatchesWildcards(pattern, value)
				}) {
				return fmt.Sprintf("lacks the tag %s=%s that IngressClassParams %s selects", key,
					strings.Join(d.Selector.Tags[key], "|"), d.Selector.Params)
			}
		}
		return ""
	}
	role, key := RoleKey(d.Scheme), aws.ClusterKey(d.Cluster)
	switch value, has := site.Tags[role]; {
	case !has:
		return "lacks the tag " + role
	case value != "1" && value != "":
		return fmt.Sprintf("its tag %s is %q, and only 1 or empty counts", role, value)
	case !d.since(2, 1, 2) && site.Tags[key] != "owned" && site.Tags[key] != "shared":
		return "lacks the tag " + key + " valued shared or owned"
	}
	return ""
}

func (d *discovery) ineligible(site Site) string {
	if others := otherClusters(site.Tags); len(others) > 0 && !site.Tags.Has(aws.ClusterKey(d.Cluster)) &&
		d.gate("SubnetsClusterTagCheck", true) {
		return d.taggedForOthers(others)
	}
	if d.since(2, 3) && (!d.OwnAddresses || d.since(2, 13)) {
		if site.Free == nil {
			d.gap = fact.FirstGap(d.gap, aws.Subnets.Need("the subnets' free addresses"))
		} else if *site.Free < MinFreeAddresses {
			return fmt.Sprintf("has %d free addresses, and %d are needed", *site.Free, MinFreeAddresses)
		}
	}
	if d.lacksIPv6(site) {
		return "has no IPv6 range, which a dual-stack load balancer needs"
	}
	return ""
}

// otherClusters differs from the cloud controller's test: the prefix has no closing slash.
func otherClusters(tags aws.Tags) (names []string) {
	for key := range tags {
		if strings.HasPrefix(key, strings.TrimSuffix(aws.ClusterKeyPrefix, "/")) {
			names = append(names, strings.TrimPrefix(key, aws.ClusterKeyPrefix))
		}
	}
	slices.Sort(names)
	return names
}

func (d *discovery) lacksIPv6(site Site) bool {
	return d.DualStack && d.since(3, 5) && !slices.ContainsFunc(site.Ranges, func(p netip.Prefix) bool { return p.Addr().Is6() })
}

// validate returns the controller's error for a set of subnets, or "".
func (d *discovery) validate(sites []Site) string {
	if len(sites) == 0 {
		return "unable to resolve at least one subnet"
	}
	locales := xslices.SortedKeys(xslices.GroupBy(sites, Site.locale))
	if len(locales) > 1 {
		return fmt.Sprintf("subnets in multiple locales: %v", locales)
	}
	if len(sites) > 1 {
		return ""
	}
	if least := d.leastZones(locales[0]); len(sites) < least {
		return fmt.Sprintf("subnets count less than minimal required count: %d < %d", len(sites), least)
	}
	return ""
}

func (d *discovery) leastZones(locale string) int {
	if d.Type == aws.Application && locale == ordinaryZone && (!d.since(2, 7) || !d.gate("ALBSingleSubnet", false)) {
		return 2
	}
	return 1
}
