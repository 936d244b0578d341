package picture

import (
	"cmp"
	"fmt"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// groups returns the managed node groups, and the cluster's other Auto Scaling groups.
func (d *drawing) groups() (band Band) {
	add := func(name string, size aws.Size, zones, subnets []string) {
		part := Part{Kind: Group, Name: "nodegroup/" + name, Marks: d.marks([]string{"nodegroup/" + name})}
		if size.Max > 0 {
			part.Details = []string{line(fmt.Sprint("desired ", size.Desired), fmt.Sprint("min ", size.Min), fmt.Sprint("max ", size.Max))}
		}
		band.Spans = append(band.Spans, Span{Part: part, subnets: d.reach(zones, subnets)})
	}
	managed := aws.NodeGroups.Of(d.Snapshot)
	for _, group := range managed.Seen() {
		add(group.ID, group.Size, nil, group.Subnets)
	}
	for _, group := range aws.ScalingGroups.Of(d.Snapshot).Seen() {
		name := cmp.Or(group.Tags["eks:nodegroup-name"], group.ID)
		if _, isDrawn := managed.Find(name); !isDrawn && group.Tags.Names(d.Cluster.Name.Or("")) {
			add(name, group.Size, group.Zones, group.Subnets)
		}
	}
	// No row claims that there are none, so only a read that failed is worth a word.
	if gap := aws.ScalingGroups.Of(d.Snapshot).Unlisted(); gap != nil && gap.Tried {
		band.Gaps = []*fact.Gap{gap}
	}
	return band
}
