package network

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var nodeToNodeBlocked = &check.Check{
	Name:       "node-to-node-blocked",
	Title:      "Traffic that the cluster needs between its nodes is refused: DNS, an ingress controller's, node ports' or an overlay's",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{fleets.Needs, lbowner.Needs, targets.Needs, kube.IPPools},
	Hops:       hop.NodeToNode,
	AffectedBy: []edit.Kind{edit.Rule, edit.Annotation},
	Lines: check.Explains("dial tcp: lookup db.shop.svc on 172.20.0.10:53: read udp 10.0.1.5:41234->172.20.0.10:53: i/o timeout", `connection timed out; no servers could be reached`).
		Or("upstream timed out (110: Operation timed out) while connecting to upstream", `upstream timed out .* while connecting to upstream`).
		Or("BIRD is not ready: BGP not established", `BGP not established`).
		OrLike("getaddrinfo EAI_AGAIN db.shop.svc").
		OrLike("Could not resolve host: example.com"),
	Terraform: filterSettings,
	Kops:      "remove securityGroupOverride, or open that group to the other nodes.",
	Eksctl:    "leave securityGroups.withShared on, or add under securityGroups.attachIDs a group that all nodes share.",
	Applies:   controllers.MayBeOnAWS,
	Run:       checkNodeToNode,
}

func checkNodeToNode(p *check.Pass) check.Verdict {
	s := p.Snapshot
	if len(kube.Nodes.Seen(s)) < 2 {
		return check.Unknown(kube.Nodes.Incomplete(s))
	}
	machines := nodeFleets(p)
	calls, rest := knownCalls(p, machines.All)
	called := map[call]bool{}
	for _, c := range calls {
		called[call{c.service, c.port, nobody}] = true
	}
	for _, service := range kube.Services.Seen(s) {
		for _, port := range service.Ports {
			if uncalled := (call{service, port.Name, nobody}); !called[uncalled] {
				calls = append(calls, caller{uncalled, port, machines.All, subject.List(service.Subject())})
			}
		}
	}
	callers := check.Subjects[caller]{All: calls, Refs: func(c caller) subject.Refs { return c.subjects }, Rest: rest}
	return check.All(
		machines.Rest,
		judgeOverlay(s, except(machines.All, hosts.AutoMode, hosts.Fargate)),
		check.Unknown(kube.Services.Unlisted(s)),
		callers.Judge(p, judgeCall),
	)
}

func judgeOverlay(s *snapshot.Snapshot, machines []*fleets.Fleet) check.Verdict {
	if s.AutoMode && len(machines) == 0 {
		return check.Skip()
	}
	overlay, gap := podnet.OverlayOf(s).Unpack()
	if overlay == nil {
		return check.Unknown(gap)
	}
	transports, gap := overlay.Transports.Unpack()
	verdict := check.Unknown(gap)
	for _, transport := range transports {
		fault := check.Fault{
			Cause:   "overlay",
			Summary: "Pods on these nodes cannot be reached from other nodes: the overlay's own traffic is refused.",
			Evidence: one(
				fact.Shows(transport.Purpose+" of "+string(overlay.Software), transport.String(), overlay.Transports.From())),
		}
		for _, from := range machines {
			for _, to := range machines {
				if from.IsApartFrom(to) && (!transport.AcrossSubnets || from.Subnet != to.Subnet) {
					flow := reach.Flow{
						From:   from.Class,
						To:     to.Class,
						Port:   transport.Ports,
						OneWay: transport.Protocol != inet.TCP,
					}
					verdict.Add(refusal.Judge(s, flow, fault).About(to.Subjects()...))
				}
			}
		}
	}
	return verdict
}

// A reason is why a Service's port is called from other nodes.
type reason string

const (
	dns      reason = "dns"
	ingress  reason = "ingress"
	nodePort reason = "node port"
	nobody   reason = "nobody"
)

var consequences = map[reason]string{
	dns:      "DNS queries time out whenever they go to a DNS pod on another node.",
	ingress:  "The ingress controller cannot reach its backends on other nodes, and answers 504.",
	nodePort: "Requests to a node port time out unless the pod happens to be on that node.",
	nobody:   "These Services' pods cannot be reached from other nodes. Nothing is known to call them.",
}

type call struct {
	service *kube.Service
	port    string
	reason  reason
}

type caller struct {
	call
	servicePort kube.ServicePort
	sources     []*fleets.Fleet
	subjects    subject.Refs
}

// judgeCall follows a call to each class of the Service's endpoints once. On an overlay the transport is all that the VPC sees.
func judgeCall(s *snapshot.Snapshot, c caller) check.Verdict {
	endpoints, gap := targets.Ready(s, c.service).Unpack()
	unread := check.Unknown(gap)
	verdict := check.Skip()
	asked := map[reach.Flow]bool{}
	for _, endpoint := range endpoints {
		if endpoint.Pod == "" {
			continue
		}
		to, gap := fleets.At(s, endpoint.Address).Unpack()
		port := targets.PortAt(s, c.servicePort, endpoint)
		if to != nil && port == 0 {
			gap = kube.Pods.In(s, c.service.Namespace).Gap() // they tell the number of a named port
		}
		if to == nil || port == 0 {
			unread.Add(check.Unknown(gap))
			continue
		}
		for _, from := range c.sources {
			flow := reach.Flow{
				From: from.Class,
				To:   to.Class,
				Port: inet.Port(c.servicePort.Protocol, port),
				IPv6: endpoint.Address.Is6(),
			}
			if !asked[flow] && from.HasOtherThan(endpoint.Node) {
				asked[flow] = true
				verdict.Add(c.judgeFlow(s, flow, endpoint))
			}
		}
	}
	return check.All(verdict, unread)
}

func (c caller) judgeFlow(s *snapshot.Snapshot, flow reach.Flow, endpoint kube.Endpoint) check.Verdict {
	answer := reach.Ask(s, flow)
	if c.reason == nobody && !answer.IsRefused() { // only a refusal is worth a note
		return check.Unknown(answer.Allowed.Gap())
	}
	fault := check.Fault{Cause: string(c.reason), Summary: consequences[c.reason]}
	fault.Examples = one(fact.Shows("pods of Service "+c.service.Key(), flow.Port.String(), endpoint.From))
	if c.reason != nobody {
		return refusal.JudgeAnswer(s, answer, fault)
	}
	fault.Severity = check.Note
	return check.All(check.Unknown(unseenCallers(s, c.service)), refusal.JudgeAnswer(s, answer, fault))
}
