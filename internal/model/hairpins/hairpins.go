// Package hairpins finds the calls that an internal network load balancer can hand back to the caller's own node.
// Where it keeps the caller's address, the reply then bypasses it, and the call times out.
package hairpins

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{targets.AttributeNeeds, targets.Needs, dependencies.Needs, kube.Nodes}

// IsProne returns whether a request's load balancer is an internal network load balancer.
func IsProne(r *lbowner.Request) fact.Fact[bool] {
	scheme := r.Scheme()
	switch {
	case r.Type == aws.Application, r.Type == aws.Classic && r.Gap == nil, scheme.IsAbsent():
		return fact.Of(false)
	case r.Gap != nil && !r.Existing.IsKnown():
		return fact.Unknown[bool](r.Gap)
	}
	return fact.Map(scheme, func(own aws.Scheme) bool { return own == aws.Internal && r.Type == aws.Network })
}

// Reaches reports whether the caller may dial a listener that leads to the backend.
func (c Caller) Reaches(b *lbowner.Backend) bool {
	switch {
	case c.Port == 0:
		return true
	case b.Route != nil:
		return slices.ContainsFunc(b.Listeners, func(p *gateways.Port) bool { return p.Number == c.Port })
	}
	return b.Request.Service == nil || b.Port.IntVal == c.Port
}

// Meets shows how the caller can be where the backend's connections end. It is absent if it cannot.
func (c Caller) Meets(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[fact.Evidence] {
	service, exists := b.Service.Get()
	switch gap := fact.FirstGap(b.Service.Gap(), b.TargetType.Gap()); {
	case gap != nil:
		return fact.Unknown[fact.Evidence](gap)
	case !exists || b.TargetType.IsAbsent():
		return fact.Absent[fact.Evidence](b.Service.From())
	}
	pod, name := c.Pods[0], "pods of "+c.Subject.String()
	shows := func(value string, from fact.Origin) fact.Fact[fact.Evidence] {
		return fact.Known(fact.Shows(name, value, from).About(c.Subject), from)
	}
	if b.TargetType.Is(inet.IPTargets) && pod.Namespace == service.Namespace && service.Selects(pod.Labels) {
		return shows("are themselves its targets", pod.From)
	}
	ends := endsOf(s, b)
	if ends.gap != nil {
		return fact.Unknown[fact.Evidence](ends.gap)
	}
	role := ", which is a target"
	if b.TargetType.Is(inet.IPTargets) {
		role = ", which holds a target"
	}
	if there, ok := xslices.Find(c.Pods, func(pod *kube.Pod) bool { return ends.has[pod.Node] }); ok {
		return shows("run on node "+there.Node+role, there.From)
	}
	asked := c.placement(s)
	switch {
	case len(ends.nodes) == 0, placement.IsOnFargate(pod), pod.Owner.IsZero() && pod.Node != "":
		return fact.Absent[fact.Evidence](pod.From)
	case asked == nil:
		return fact.Unknown[fact.Evidence](fact.Need("the nodes that "+c.Subject.String()+" may run on", "add its manifest"))
	}
	node, fits := xslices.Find(ends.nodes, func(node *kube.Node) bool { return placement.RunsOn(asked, node) })
	switch {
	case !fits:
		return fact.Absent[fact.Evidence](asked.From)
	case asked.Placement.Entangled && (ends.followsPods || pod.Node != ""):
		return fact.Unknown[fact.Evidence](fact.Need("whether its rules about other pods keep "+c.Subject.String()+
			" off the targets' nodes, which is not modelled", "read its affinity"))
	}
	return shows("can run on node "+node.Name+role, asked.From)
}

// placement returns a template that says where the caller's pods may run, or nil.
func (c Caller) placement(s *snapshot.Snapshot) *kube.Workload {
	if template := kube.TemplateOf(s, c.Subject); template != nil {
		return template
	}
	if pod := c.Pods[0]; pod.Placement != nil {
		return &kube.Workload{Meta: pod.Meta, Placement: *pod.Placement}
	}
	return nil
}

// ends are the nodes to which a load balancer sends a backend's connections.
type ends struct {
	nodes []*kube.Node
	has   map[string]bool
	// followsPods is set if they are only those with a pod of the Service.
	followsPods bool
	gap         *fact.Gap
}

var endsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, b *lbowner.Backend) ends {
	service, toNodes := b.Service.Or(nil), b.TargetType.Is(inet.InstanceTargets)
	e := ends{has: map[string]bool{}, followsPods: !toNodes || service.LocalTraffic}
	if e.nodes, e.gap = kube.Nodes.All(s).Unpack(); toNodes {
		registered := targets.Nodes(s, b)
		e.nodes, e.gap = registered.Or(&targets.NodeSet{}).Eligible, registered.Gap()
	}
	if e.followsPods {
		endpoints, gap := targets.ReadyEndpoints(s, b).Unpack()
		byNode := xslices.GroupBy(endpoints, func(endpoint kube.Endpoint) string { return endpoint.Node })
		e.nodes = xslices.Filter(e.nodes, func(node *kube.Node) bool { return byNode[node.Name] != nil })
		e.gap = fact.FirstGap(e.gap, gap)
	}
	for _, node := range e.nodes {
		e.has[node.Name] = true
	}
	return e
})
