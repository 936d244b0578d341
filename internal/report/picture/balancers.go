package picture

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// balancers returns those that the cluster asks for. They go by the objects that ask, as they do in findings.
func (d *drawing) balancers() Band {
	band := Band{Gaps: []*fact.Gap{kube.Services.Unlisted(d.Snapshot), kube.Ingresses.Unlisted(d.Snapshot)}}
	for _, request := range lbowner.Requests(d.Snapshot) {
		span := Span{
			Part: Part{
				Kind:  LoadBalancer,
				Name:  prose.Some(subject.Strings(request.Subjects), 1),
				Marks: d.marks(request.Subjects),
			},
			IsMissing: request.Existing.IsAbsent(),
		}
		if b, ok := request.Existing.Get(); ok {
			span.Details, span.subnets = []string{
				line(string(b.Scheme), string(b.Type)),
				d.health(b),
			}, d.reach(b.Zones, b.Subnets)
		}
		if request.IsAWS() || len(span.Marks) > 0 {
			band.Spans = append(band.Spans, span)
		}
	}
	return band
}

// health counts a load balancer's targets, or returns "" unless all were read.
func (d *drawing) health(b *aws.Balancer) string {
	var lists []*aws.Health
	if list, ok := aws.InstanceHealth.Find(d.Snapshot, b.ID); ok {
		lists = append(lists, list)
	}
	for _, group := range aws.TargetGroupsFor(d.Snapshot, b.ID) {
		list, _ := aws.TargetHealth.Find(d.Snapshot, group.ID)
		lists = append(lists, list)
	}
	if len(lists) == 0 || slices.Contains(lists, nil) {
		return ""
	}
	healthy, all := 0, 0
	for _, list := range lists {
		for _, target := range list.Targets {
			if all++; target.State == aws.Healthy {
				healthy++
			}
		}
	}
	if all == 0 {
		return "no targets"
	}
	return fmt.Sprintf("%d of %s healthy", healthy, prose.Count(all, "target"))
}
