package picture

import (
	"fmt"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// groups returns the managed node groups, and the cluster's other Auto Scaling groups.
func (d *drawing) groups() (band Band) {
	add := func(name string, size aws.Size, zones, subnets []string) {
		part := Part{Kind: Group, Name: aws.NodeGroups.Ref(name).String(), Marks: d.marks(aws.NodeGroups.Refs(name))}
		if size.Max > 0 {
			part.Details = []string{
				line(fmt.Sprint("desired ", size.Desired), fmt.Sprint("min ", size.Min), fmt.Sprint("max ", size.Max)),
			}
		}
		band.Spans = append(band.Spans, Span{Part: part, subnets: d.reach(zones, subnets)})
	}
	for _, group := range aws.NodeGroups.Seen(d.Snapshot) {
		add(group.ID, group.Size, nil, group.Subnets)
	}
	for _, group := range aws.OwnScalingGroups(d.Snapshot) {
		add(group.GroupName(), group.Size, group.Zones, group.Subnets)
	}
	// No row claims that there are none, so only a read that failed is worth a word.
	if gap := aws.ScalingGroups.Unlisted(d.Snapshot); gap != nil && gap.Tried {
		band.Gaps = []*fact.Gap{gap}
	}
	return band
}
