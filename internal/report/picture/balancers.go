package picture

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// balancers returns those that the cluster asks for. They go by the objects that ask, as they do in findings.
func (d *drawing) balancers() Band {
	band := Band{Gaps: []*fact.Gap{kube.Services.Unlisted(d.Snapshot), kube.Ingresses.Unlisted(d.Snapshot)}}
	band.Gaps = append(band.Gaps, lbowner.UnlistedGateways(d.Snapshot)...)
	isDrawn := map[*kube.Gateway]bool{}
	for _, request := range lbowner.Requests(d.Snapshot) {
		isDrawn[request.Gateway] = true
		span := Span{
			Part: Part{
				Kind:  LoadBalancer,
				Name:  prose.Some(subject.Strings(request.Subjects), 1),
				Marks: d.marks(slices.Concat(request.Subjects, d.routesOf(request.Gateway))),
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
	// A Gateway that nobody serves has no load balancer, and another vendor's is a proxy behind a Service's.
	for _, gateway := range kube.Gateways.Seen(d.Snapshot) {
		if isDrawn[gateway] || gateway.Deleting {
			continue
		}
		part := Part{
			Kind:  LoadBalancer,
			Name:  gateway.Subject().String(),
			Marks: d.marks(append(d.routesOf(gateway), gateway.Subject())),
		}
		part.Details = []string{"class " + gateway.Class}
		for _, service := range xslices.Head(gateways.ProxyServices(d.Snapshot, gateway), 1) {
			part.Details = append(part.Details, "behind "+service.Subject().String())
		}
		band.Spans = append(band.Spans, Span{Part: part, IsMissing: len(gateway.Addresses) == 0})
	}
	return band
}

// routesOf returns the routes that name a Gateway, which may be nil. Their findings are marked on it.
func (d *drawing) routesOf(gateway *kube.Gateway) subject.Refs {
	if gateway == nil {
		return nil
	}
	return xslices.Map(
		gateways.AttachmentsTo(d.Snapshot, gateway.Key()),
		func(a *gateways.Attachment) subject.Ref { return a.Route.Subject() },
	)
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
