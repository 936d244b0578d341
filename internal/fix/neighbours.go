package fix

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// taggedClusters returns the other clusters that tags in the VPC name. It is unknown if there are none, and a list that could
// show one was not read.
var taggedClusters = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[[]string] {
	vpc := s.VPC.Or("")
	var names []string
	add := func(tags aws.Tags) { names = append(names, tags.Clusters()...) }
	for _, subnet := range aws.Subnets.SeenIn(s, vpc) {
		add(subnet.Tags)
	}
	for _, group := range aws.SecurityGroups.SeenIn(s, vpc) {
		add(group.Tags)
	}
	for _, instance := range aws.Instances.SeenIn(s, vpc) {
		if !instance.Gone {
			add(instance.Tags)
		}
	}
	for _, balancer := range slices.Concat(aws.ClassicBalancers.SeenIn(s, vpc), aws.Balancers.SeenIn(s, vpc)) {
		add(aws.TagsOf(s, balancer.ID))
	}
	names = xslices.Remove(xslices.SortedSet(names), s.Name.Or(""))
	if gap := fact.FirstGap(s.VPC.Gap(), aws.Subnets.In(s, vpc).Gap(), aws.Instances.In(s, vpc).Gap(),
		aws.SecurityGroups.In(s, vpc).Gap()); gap != nil &&
		len(names) == 0 {
		return fact.Unknown[[]string](gap)
	}
	return fact.Known(names, s.VPC.From())
})

// others returns the names of the other clusters that use the VPC.
func (p *planner) others() []string {
	names := slices.Clone(taggedClusters(p.Snapshot).Or(nil))
	for _, other := range p.neighbours {
		if name, ok := other.Name.Get(); ok {
			names = append(names, name)
		}
	}
	return xslices.Distinct(names)
}

// hiddenFromOthers says which cluster would lose a zone in discovery, or is "". Where only
// tags show a cluster, its controller is taken to be like this one's.
func (p *planner) hiddenFromOthers(after *snapshot.Snapshot, edits []edit.Edit) string {
	if !slices.ContainsFunc(edits, func(e edit.Edit) bool { return e.TargetKind() == aws.Subnets }) {
		return ""
	}
	for _, request := range lbowner.Requests(p.Snapshot) {
		q, ok := subnets.QueryOf(p.Snapshot, request).Get()
		if !ok || q.Selector != nil {
			continue
		}
		for _, q.Cluster = range taggedClusters(p.Snapshot).Or(nil) {
			for _, q.Scheme = range []aws.Scheme{aws.Internal, aws.InternetFacing} {
				if zone := lostZone(subnets.Discover(p.Snapshot, q).Or(nil), subnets.Discover(after, q).Or(nil),
					q.Scheme); zone != "" {
					return "cluster " + q.Cluster + ", which shares the VPC, would no longer find a fitting subnet in " + zone +
						" for its " + string(q.Scheme) + " load balancers"
				}
			}
		}
	}
	return ""
}

func lostZone(before, after *subnets.Choice, scheme aws.Scheme) string {
	if before == nil || after == nil || before.Failure != "" || before.OwnSubnet {
		return ""
	}
	fits := func(site subnets.Site) bool {
		return site.Subnet != nil && site.Public.Is(true) == (scheme == aws.InternetFacing)
	}
	for _, zone := range before.Zones() {
		if fits(before.Picked[zone]) && (!fits(after.Picked[zone]) || after.Failure != "") {
			return zone
		}
	}
	return ""
}
