package loadbalancer

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// targetEvidence shows the targets in each of the zones.
func targetEvidence(in targets.Zones, zones []string) (evidence fact.EvidenceList) {
	for _, zone := range zones {
		value := in.In[zone].Example
		if count := in.In[zone].Count; count > 1 {
			value = fmt.Sprintf("%d, such as %s", count, value)
		}
		evidence.Add(fact.Shows("targets in "+zone, value, in.In[zone].From).About(in.In[zone].Refs...))
	}
	return evidence
}

// droppedEvidence gives discovery's reason for each subnet of the zones, or of all zones if none is given.
func droppedEvidence(s *snapshot.Snapshot, q subnets.Query, choice *subnets.Choice, zones []string) fact.EvidenceList {
	sites := subnets.Sites(s, q.VPC)
	byZone := xslices.GroupBy(sites.Or(nil), func(site subnets.Site) string { return site.Zone })
	if len(zones) == 0 {
		for zone := range byZone {
			zones = append(zones, zone)
		}
		slices.Sort(zones)
	}
	var evidence fact.EvidenceList
	for _, zone := range zones {
		if len(byZone[zone]) == 0 {
			evidence.Add(fact.ShowsAbsence("subnets in "+zone, "none", sites.From()))
		}
		for _, site := range byZone[zone] {
			reason, dropped := choice.Dropped[site.ID]
			if !dropped {
				reason = "picked by discovery today"
			}
			evidence.Add(fact.Shows(zone+" "+site.Label(), reason, site.From).About(site.Subject()))
		}
	}
	return evidence
}

// fallBack explains a discovery that found no tagged subnet, or returns "".
func fallBack(choice *subnets.Choice, q subnets.Query) string {
	switch {
	case choice.OwnSubnet:
		return "No subnet has the tags that the cloud controller looks for, so it falls back on the one subnet that it runs in. "
	case choice.ByRoutes:
		return "No subnet has the tag " + subnets.RoleKey(q.Scheme) + " valued 1, so the controller goes by route tables. "
	}
	return ""
}

// placementEvidence shows that a load balancer has a subnet, or will get it.
func placementEvidence(r *lbowner.Request, placement subnets.Placement, subnet *aws.Subnet) fact.Evidence {
	shown := fact.Shows(r.Subjects[0].String(), "names "+subnet.Label(), r.Subnets.From)
	if existing, ok := r.Existing.Get(); ok && !placement.Planned {
		shown = fact.Shows(string(existing.Scheme)+" load balancer "+existing.Name, "is in "+subnet.Label(), existing.From)
	} else if r.Subnets.Named == nil {
		shown.Value, shown.From = "will get "+subnet.Label(), r.Objects()[0].From
	}
	return shown.About(subnet.Subject())
}

// roleEvidence shows a subnet's role tag for a scheme.
func roleEvidence(subnet *aws.Subnet, scheme aws.Scheme) fact.Evidence {
	key := subnets.RoleKey(scheme)
	value := "not set"
	if subnet.Tags.Has(key) {
		value = fmt.Sprintf("%q", subnet.Tags[key])
	}
	return fact.Shows(key+" of "+subnet.ID, value, subnet.From).About(subnet.Subject())
}
