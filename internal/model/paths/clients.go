package paths

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// BalancerNeeds is what the model reads besides, for a path that begins at a load balancer.
var BalancerNeeds = snapshot.Inputs{targets.AttributeNeeds}

// keptClients returns whether a load balancer hands its clients' addresses on to a Service's port.
// It is absent if the load balancer is no network load balancer, or is known not to serve the port.
func keptClients(s *snapshot.Snapshot, from *End, service *kube.Service, port kube.ServicePort) fact.Fact[targets.Attribute] {
	balancer, ok := balancerNamed(s, Target{Subject: from.Subject()})
	if !ok || balancer.Type != aws.Network {
		return fact.Absent[targets.Attribute](from.from)
	}
	gap := fact.FirstGap(kube.Bindings.In(s, service.Namespace).Gap(), aws.TargetGroups.Incomplete(s))
	for _, r := range lbowner.Requests(s) {
		for _, b := range r.Backends {
			if own, _ := service.Port(b.Port); b.ServiceKey != service.Key() || own.Port != port.Port {
				continue
			}
			if r.Existing.Is(balancer) {
				return targets.KeepsClients(s, b)
			}
			gap = fact.FirstGap(gap, r.Existing.Gap())
		}
	}
	if gap != nil {
		return fact.Unknown[targets.Attribute](gap)
	}
	return fact.Absent[targets.Attribute](from.from)
}

const clientsStep = "clients"

// clientSteps judges the requests that reach a target with their clients' addresses. Those are not known, so it never refuses.
func clientSteps(s *snapshot.Snapshot, keeps fact.Fact[targets.Attribute], from, to *End, port inet.Ports) []Step {
	attribute, unread := keeps.Unpack()
	switch {
	case keeps.IsAbsent():
		return nil
	case unread == nil && !attribute.IsOn:
		return []Step{passing(clientsStep, attribute.Evidence...)}
	}
	source, target := from.class.Or(nil), to.class.Or(nil)
	if source == nil || target == nil || target.Subnet == nil {
		return []Step{lacking(clientsStep, fact.FirstGap(from.class.Gap(), to.class.Gap(), clientsGap))}
	}
	flow := reach.Flow{From: source, To: target, Port: port, IPv6: usesIPv6(source, to)}
	gates := awsSteps(reach.Answer{Steps: reach.ForEveryClient(s, flow)})
	anyone := netpolicy.Connection{From: netpolicy.Peer{Name: "a client"}, To: to.peer, Port: port}
	gates = append(gates, policySteps(s, anyone, netpolicy.Ingress)...)
	i := slices.IndexFunc(gates, func(gate Step) bool { return !gate.Passes.Is(true) })
	if i < 0 {
		return []Step{passing(clientsStep, append(slices.Clone(attribute.Evidence),
			fact.Shows("clients that the target admits", "all, whatever their addresses", to.from))...)}
	}
	gap := fact.FirstGap(unread, clientsGap)
	if gates[i].AWS != nil {
		gap = fact.FirstGap(unread, gates[i].Passes.Gap(), clientsGap)
	}
	return []Step{lacking(clientsStep, gap, slices.Concat(attribute.Evidence, gates[i].Evidence)...)}
}

var clientsGap = fact.Need("the addresses of the load balancer's clients, which its targets see and do not all admit",
	"compare them with the rules that are shown")
