package loadbalancer

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// TargetTypeMismatch is exported for the other packages that refer to it.
var TargetTypeMismatch = &check.Check{
	Name:       "lb-target-type-mismatch",
	Title:      "Instance targets without node ports or instances, or IP targets that the VPC cannot route",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{lbowner.Needs, targets.Needs, aws.VPCs, aws.RouteTables},
	Hops:       hop.Targets,
	AffectedBy: []edit.Kind{edit.Annotation},
	Lines: check.Explains(`service type must be either 'NodePort' or 'LoadBalancer'`, `service type must be either`).
		Or(`cannot resolve pod ENI for pods`, `cannot resolve pod ENI`).
		Or(`TargetGroup port is empty. When using Instance targets, your service must be of type 'NodePort' or 'LoadBalancer'`, `TargetGroup port is empty`, `Value '0' at 'port'`, `CreateTargetGroupInput\.Port`),
	Run: checkTargetTypes,
}

func checkTargetTypes(p *check.Pass) check.Verdict {
	return balancers.BoundRequests(p).Judge(p, func(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
		if len(r.Backends) == 0 {
			return check.Unknown(r.Gap)
		}
		return check.ForEach(r.Backends, func(b *lbowner.Backend) check.Verdict {
			if !p.Selects(b.Subject) {
				return check.Skip()
			}
			fault, gap := targetTypeFault(s, b)
			if fault != nil {
				return check.Fail(*fault)
			}
			return check.OK().Unless(gap).About(b.Subject)
		})
	})
}

// targetTypeFault returns a backend's fault, or else what keeps it from being judged. Both are nil if it is fine.
func targetTypeFault(s *snapshot.Snapshot, b *lbowner.Backend) (*check.Fault, *fact.Gap) {
	service, hasService := b.Service.Get()
	targetType, hasType := b.TargetType.Get()
	if !hasService || !hasType {
		return nil, fact.FirstGap(b.Service.Gap(), b.TargetType.Gap())
	}
	fault := &check.Fault{
		Subjects: subject.List(b.Subject),
		Evidence: fact.EvidenceList{
			fact.Shows("target type of "+b.Subject.String(), string(targetType)+" ("+b.TargetTypeBy+")", b.TargetType.From()),
		},
	}
	if b.TargetType.Is(inet.IPTargets) {
		return unroutableFault(s, b, service, fault)
	}
	port, hasPort := service.Port(b.Port)
	if service.Type == "ClusterIP" || (service.IsLoadBalancer() && service.NoNodePorts && hasPort && port.NodePort == 0) {
		has := "type ClusterIP"
		if service.IsLoadBalancer() {
			has = "allocateLoadBalancerNodePorts: false"
		}
		fault.Cause = "no node port " + b.ServiceKey
		fault.Summary = "No traffic reaches the pods: instance targets need a node port, and Service " + b.ServiceKey +
			" has none."
		fault.Evidence.Show("Service "+b.ServiceKey, has, service.From)
		fault.Why = "With instance targets the load balancer sends to a port on each node. Without one, the controller builds nothing."
		fault.Remedy = switchTargets(s, b, service, inet.IPTargets, "Or give the Service node ports.")
		return fault, nil
	}
	listed := kube.Nodes.All(s)
	nodes, gap := listed.Unpack()
	if kube.Nodes.Any(s, func(n *kube.Node) bool { return n.ComputeType() != "fargate" }) {
		return nil, nil
	}
	if len(nodes) == 0 {
		return nil, gap
	}
	fault.Cause = "fargate"
	fault.Summary = "No traffic reaches the pods: instance targets need EC2 instances, and every node is on Fargate."
	fault.Evidence.Add(fact.ShowsAbsence("Nodes", prose.Count(len(nodes), "node")+", all on Fargate", listed.From()))
	fault.Why = "A Fargate node has no instance to register. Its pods can only be IP targets."
	fault.Remedy = switchTargets(s, b, service, inet.IPTargets, "")
	return fault, nil
}

func unroutableFault(
	s *snapshot.Snapshot,
	b *lbowner.Backend,
	service *kube.Service,
	fault *check.Fault,
) (*check.Fault, *fact.Gap) {
	addresses, addressesGap := targets.PodEndpoints(s, b).Unpack()
	_, isComing := kube.PodsToCome(s, service)
	if isComing {
		addressesGap = kube.Pods.Incomplete(s)
	}
	id, idGap := b.Request.VPC(s).Unpack()
	if gap := fact.FirstGap(addressesGap, idGap); gap != nil {
		return nil, gap
	}
	if len(addresses) == 0 && (isComing || b.IsProposed()) {
		addresses = targets.LikelyEndpoints(s)
	}
	vpc, vpcGap := aws.VPCs.Require(s, id).Unpack()
	tables, tablesGap := aws.RouteTables.In(s, id).Unpack()
	for _, endpoint := range addresses {
		_, inSubnet := aws.SubnetAt(s, id, endpoint.Address)
		node, nodeRead := kube.Nodes.Find(s, endpoint.Node)
		if inSubnet || (nodeRead && node.ComputeType() == "hybrid") {
			continue
		}
		if !endpoint.Address.IsValid() {
			return nil, kube.EndpointSlices.Need("the address of pod " + endpoint.Pod)
		}
		if vpcGap == nil && slices.ContainsFunc(vpc.Ranges, func(r netip.Prefix) bool { return r.Contains(endpoint.Address) }) {
			continue
		}
		if gap := fact.FirstGap(vpcGap, tablesGap); gap != nil {
			return nil, gap
		}
		// A route to an instance is kubenet's. One that leaves the VPC suits only a node that is outside it.
		route, routed := routes.Specific(tables, endpoint.Address)
		toNode := route.Target == "local" || aws.IDPrefix(route.Target) == "i" || aws.IDPrefix(route.Target) == "eni"
		elsewhere := !s.VPC.Is(id)
		switch {
		case routed && toNode:
			continue
		case s.VPC.Gap() != nil:
			return nil, s.VPC.Gap()
		case routed && (elsewhere || (nodeRead && node.InstanceID() == "")):
			continue
		case elsewhere:
			return nil, fact.Need("how "+id+" reaches the pods in "+s.VPC.Or(""),
				"make sure by hand that its default route leads there")
		case routed && !nodeRead:
			return nil, kube.Nodes.GapForMore(s)
		}

		ranges := xslices.Map(vpc.Ranges, netip.Prefix.String)
		fault.Cause = "overlay"
		fault.Summary = "No traffic reaches the pods: they are IP targets, and the VPC cannot route their addresses."
		fault.Evidence.Add(fact.Shows("address of pod "+endpoint.Pod, endpoint.Address.String(), endpoint.From),
			fact.Shows("ranges of "+id, strings.Join(ranges, ", "), vpc.From).About(aws.VPCs.Ref(id)))
		fault.Why = "These addresses belong to an overlay network, which exists only between the nodes."
		fault.Remedy = switchTargets(s, b, service, inet.InstanceTargets,
			"The Service must then have type NodePort or LoadBalancer.")
		return fault, nil
	}
	return nil, nil
}

func switchTargets(
	s *snapshot.Snapshot,
	b *lbowner.Backend,
	service *kube.Service,
	to inet.TargetType,
	more string,
) check.Remedy {
	r := b.Request
	text := "Use " + string(to) + " targets:"
	var step check.Remedy
	switch key := lbannotation.IngressPrefix + "target-type"; {
	case strings.HasPrefix(b.TargetTypeBy, "IngressClassParams") || strings.HasPrefix(b.TargetTypeBy, "TargetGroupBinding"):
		step = check.Do(
			"Use " + string(to) + " targets in " + b.TargetTypeBy +
				". A target group's type cannot be changed, so this takes a new one.",
		)
	case b.Route != nil:
		step = balancers.ConfigureTargets(
			s,
			b,
			text,
			kube.TargetSettings.HasTargetType,
			balancers.Fields{"targetType": string(to)},
		)
	case r.Owner == lbowner.Cloud:
		step = check.Do(
			"IP targets need the AWS Load Balancer Controller: create the Service again with its class and " +
				lbannotation.ServicePrefix + "nlb-target-type: ip.",
		)
	case b.Ingress != nil && service.Annotations[key] != "":
		step = annotate(s, text, kube.Services, []*kube.Meta{&service.Meta}, key, string(to))
	case b.Ingress != nil:
		step = annotate(s, text, kube.Ingresses, []*kube.Meta{&b.Ingress.Meta}, key, string(to))
	case service.Annotations[lbannotation.ServicePrefix+"type"] == "nlb-ip":
		step = check.Do(
			"The type nlb-ip always means IP targets. Replace it with external, and set " + lbannotation.ServicePrefix +
				"nlb-target-type: instance.",
		)
	default:
		step = annotate(s, text, kube.Services, []*kube.Meta{&service.Meta}, lbannotation.ServicePrefix+"nlb-target-type",
			string(to))
	}
	step = step.ManualIf(r.Existing.IsKnown(), "the controller replaces the load balancer's target groups")
	if more == "" || (to == inet.InstanceTargets && service.Type != "ClusterIP") {
		return step
	}
	return step.Do(more)
}
