package subnets

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

func (d *discovery) asCloudController(all []Site, ownSubnet string) {
	d.drop(d.notCandidateOfCloud)
	if len(d.left) == 0 {
		d.OwnSubnet = true
		i := slices.IndexFunc(all, func(site Site) bool { return site.ID == ownSubnet })
		if i < 0 {
			return
		}
		d.left = []Site{all[i]}
		delete(d.Dropped, ownSubnet)
	}
	// An internal load balancer takes either kind, and does not prefer a private one.
	if d.Scheme == aws.InternetFacing {
		d.dropUnless(true)
	}
	if d.since(1, 26, 1) {
		d.drop(func(site Site) string {
			if site.ZoneType != ordinaryZone {
				return "in a zone of type " + site.ZoneType
			}
			return ""
		})
	}

	role := RoleKey(d.Scheme)
	preferences := []preference{{func(site Site) bool { return site.Tags.Has(role) }, "the tag " + role}}
	if d.since(1, 21) {
		preferences = append(preferences, preference{d.isOursToCloud, "this cluster's tag"})
	}
	// Through 1.6 the order of the API's reply broke the last tie. It is not kept, so the id stands in.
	d.onePerZone(preferences...)
	if len(d.Picked) == 0 {
		d.Failure = "could not find any suitable subnets for creating the ELB"
	}
}

func (d *discovery) isOursToCloud(site Site) bool {
	return site.Tags[aws.LegacyClusterKey] == d.Cluster || (d.since(1, 6) && site.Tags.Has(aws.ClusterKey(d.Cluster)))
}

func (d *discovery) notCandidateOfCloud(site Site) string {
	switch others := site.Tags.ClusterKeys(); {
	case d.isOursToCloud(site):
		return ""
	case !d.since(1, 6):
		return "lacks the tag " + aws.LegacyClusterKey + "=" + d.Cluster
	case !d.since(1, 21):
		return "lacks the tag " + aws.ClusterKey(d.Cluster)
	case len(others) > 0:
		return d.taggedForOthers(others)
	}
	return ""
}

func (d *discovery) taggedForOthers(others []string) string {
	return "tagged for " + strings.Join(others, " and ") + ", not for " + d.Cluster
}
