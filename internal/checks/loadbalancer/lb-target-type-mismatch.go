package loadbalancer

import (
	_ "embed"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed lb-target-type-mismatch.md
var targetTypeMismatchPage string

var targetTypeMismatch = &check.Check{
	Name:     "lb-target-type-mismatch",
	Topic:    topic,
	Title:    "Instance targets without node ports or instances, or IP targets that the VPC cannot route",
	Severity: check.Error,
	Needs:    slices.Concat(balancers.Needs, endpointNeeds, []snapshot.Kind{aws.VPCs, aws.RouteTables}),
	Lines: []check.Line{
		check.Explains(`service type must be either 'NodePort' or 'LoadBalancer'`, `service type must be either`),
		check.Explains(`cannot resolve pod ENI for pods`, `cannot resolve pod ENI`),
		check.Explains(`TargetGroup port is empty. When using Instance targets, your service must be of type 'NodePort' or 'LoadBalancer'`, `TargetGroup port is empty`),
	},
	Page: targetTypeMismatchPage,
	Run: func(p *check.Pass) {
		for _, r := range balancers.BoundRequests(p) {
			if len(r.Backends) == 0 {
				p.Lacks(r.Subjects, r.Gap)
			}
			for _, b := range r.Backends {
				if !p.Selects(b.Subject) {
					continue
				}
				if fault, gap := targetTypeFault(p, b); fault != nil {
					p.Fail(*fault)
				} else if !p.Lacks([]string{b.Subject}, gap) {
					p.OK()
				}
			}
		}
	},
}

// targetTypeFault returns a backend's fault, or else what keeps it from being judged. Both are nil if it is fine.
func targetTypeFault(p *check.Pass, b *lbowner.Backend) (*check.Fault, *fact.Gap) {
	if gap := fact.FirstGap(b.Service.Gap(), b.TargetType.Gap()); gap != nil || !b.Service.IsKnown() || !b.TargetType.IsKnown() {
		return nil, gap
	}
	fault := &check.Fault{
		Subjects: []string{b.Subject},
		Evidence: []fact.Evidence{fact.Shows("target type of "+b.Subject, string(b.TargetType.Value())+" ("+b.TargetTypeBy+")", b.TargetType.From())},
	}
	if b.TargetType.Is(inet.IPTargets) {
		return unroutableFault(p, b, fault)
	}

	service := b.Service.Value()
	port, hasPort := service.Port(b.Port)
	if service.Type == "ClusterIP" || (service.IsLoadBalancer() && service.NoNodePorts && hasPort && port.NodePort == 0) {
		has := "type ClusterIP"
		if service.IsLoadBalancer() {
			has = "allocateLoadBalancerNodePorts: false"
		}
		fault.Cause = "no node port " + b.ServiceKey
		fault.Summary = "No traffic reaches the pods: instance targets need a node port, and Service " + b.ServiceKey + " has none."
		fault.Evidence = append(fault.Evidence, fact.Shows("Service "+b.ServiceKey, has, service.From))
		fault.Why = "With instance targets the load balancer sends to a port on each node. Without one, the controller builds nothing."
		fault.Remedy = switchTargets(p, b, inet.IPTargets, "Or give the Service node ports.")
		return fault, nil
	}
	nodes := kube.Nodes.Of(p.Snapshot).In(snapshot.Everywhere)
	if slices.ContainsFunc(kube.Nodes.Of(p.Snapshot).Seen(), func(n *kube.Node) bool { return n.ComputeType() != "fargate" }) {
		return nil, nil
	}
	if len(nodes.Value()) == 0 {
		return nil, nodes.Gap()
	}
	fault.Cause = "fargate"
	fault.Summary = "No traffic reaches the pods: instance targets need EC2 instances, and every node is on Fargate."
	fault.Evidence = append(fault.Evidence, fact.Lacks("Nodes", prose.Count(len(nodes.Value()), "node")+", all on Fargate", nodes.From()))
	fault.Why = "A Fargate node has no instance to register. Its pods can only be IP targets."
	fault.Remedy = switchTargets(p, b, inet.IPTargets, "")
	return fault, nil
}

func unroutableFault(p *check.Pass, b *lbowner.Backend, fault *check.Fault) (*check.Fault, *fact.Gap) {
	s := p.Snapshot
	endpoints, id := targets.PodEndpoints(s, b), b.Request.VPC(s)
	if gap := fact.FirstGap(endpoints.Gap(), id.Gap()); gap != nil {
		return nil, gap
	}
	addresses := endpoints.Value()
	if len(addresses) == 0 && b.Request.Proposed() {
		addresses = targets.LikelyEndpoints(s)
	}
	vpc, tables := aws.VPCs.Of(s).Require(id.Value()), aws.RouteTables.Of(s).In(id.Value())
	for _, endpoint := range addresses {
		_, inSubnet := aws.SubnetAt(s, id.Value(), endpoint.Address)
		node, nodeRead := kube.Nodes.Of(s).Find(endpoint.Node)
		if inSubnet || (nodeRead && node.ComputeType() == "hybrid") {
			continue
		}
		if !endpoint.Address.IsValid() {
			return nil, &fact.Gap{Needs: "the address of pod " + endpoint.Pod, Kind: kube.EndpointSlices.Name()}
		}
		if vpc.IsKnown() && slices.ContainsFunc(vpc.Value().Ranges, func(r netip.Prefix) bool { return r.Contains(endpoint.Address) }) {
			continue
		}
		if gap := fact.FirstGap(vpc.Gap(), tables.Gap()); gap != nil {
			return nil, gap
		}
		// A route to an instance is kubenet's. One that leaves the VPC suits only a node that is outside it.
		route, routed := routes.Specific(tables.Value(), endpoint.Address)
		toNode := route.Target == "local" || aws.IDPrefix(route.Target) == "i" || aws.IDPrefix(route.Target) == "eni"
		elsewhere := s.Cluster.VPC.Or("") != id.Value()
		switch {
		case routed && toNode:
			continue
		case s.Cluster.VPC.Gap() != nil:
			return nil, s.Cluster.VPC.Gap()
		case routed && (elsewhere || (nodeRead && node.InstanceID() == "")):
			continue
		case elsewhere:
			return nil, &fact.Gap{Needs: "how " + id.Value() + " reaches the pods in " + s.Cluster.VPC.Or(""), Get: "make sure by hand that its default route leads there"}
		case routed && !nodeRead:
			return nil, kube.Nodes.Of(s).Gap()
		}

		var ranges []string
		for _, r := range vpc.Value().Ranges {
			ranges = append(ranges, r.String())
		}
		fault.Cause = "overlay"
		fault.Summary = "No traffic reaches the pods: they are IP targets, and the VPC cannot route their addresses."
		fault.Evidence = append(fault.Evidence,
			fact.Shows("address of pod "+endpoint.Pod, endpoint.Address.String(), endpoint.From),
			fact.Shows("ranges of "+id.Value(), strings.Join(ranges, ", "), vpc.From()))
		fault.Why = "These addresses belong to an overlay network, which exists only between the nodes."
		fault.Remedy = switchTargets(p, b, inet.InstanceTargets, "The Service must then have type NodePort or LoadBalancer.")
		return fault, nil
	}
	return nil, nil
}

func switchTargets(p *check.Pass, b *lbowner.Backend, to inet.TargetType, more string) []check.Step {
	r, service := b.Request, b.Service.Value()
	text := "Use " + string(to) + " targets:"
	var step check.Step
	switch key := lbannotation.IngressPrefix + "target-type"; {
	case strings.HasPrefix(b.TargetTypeBy, "IngressClassParams") || strings.HasPrefix(b.TargetTypeBy, "TargetGroupBinding"):
		step = check.Do("Use " + string(to) + " targets in " + b.TargetTypeBy + ". A target group's type cannot be changed, so this takes a new one.")
	case r.Owner == lbowner.Cloud:
		step = check.Do("IP targets need the AWS Load Balancer Controller: create the Service again with its class and " + lbannotation.ServicePrefix + "nlb-target-type: ip.")
	case b.Ingress != nil && service.Annotations[key] != "":
		step = annotate(p, text, "service", []*kube.Meta{&service.Meta}, key, string(to))
	case b.Ingress != nil:
		step = annotate(p, text, "ingress", []*kube.Meta{&b.Ingress.Meta}, key, string(to))
	case service.Annotations[lbannotation.ServicePrefix+"type"] == "nlb-ip":
		step = check.Do("The type nlb-ip always means IP targets. Replace it with external, and set " + lbannotation.ServicePrefix + "nlb-target-type: instance.")
	default:
		step = annotate(p, text, "service", []*kube.Meta{&service.Meta}, lbannotation.ServicePrefix+"nlb-target-type", string(to))
	}
	step = step.ManualIf(r.Existing.IsKnown(), "the controller replaces the load balancer's target groups")
	if more == "" || (to == inet.InstanceTargets && service.Type != "ClusterIP") {
		return []check.Step{step}
	}
	return []check.Step{step, check.Do(more)}
}
