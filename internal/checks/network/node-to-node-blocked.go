package network

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed node-to-node-blocked.md
var nodeToNodeBlockedPage string

var nodeToNodeBlocked = &check.Check{
	Name:     "node-to-node-blocked",
	Topic:    topic,
	Title:    "Traffic that the cluster needs between its nodes is refused: DNS, an ingress controller's, node ports' or an overlay's",
	Severity: check.Error,
	Needs:    slices.Concat(needs(kube.IPPools), balancers.Needs, endpointNeeds),
	Lines: []check.Line{
		check.Explains("dial tcp: lookup db.shop.svc on 172.20.0.10:53: read udp 10.0.1.5:41234->172.20.0.10:53: i/o timeout", `:53: .*i/o timeout`, `connection timed out; no servers could be reached`),
		check.Explains("upstream timed out (110: Operation timed out) while connecting to upstream", `upstream timed out .* while connecting to upstream`),
		check.Explains("BIRD is not ready: BGP not established", `BGP not established`),
	},
	Terraform: filterSettings,
	Installers: check.Fields{
		Kops:   "remove securityGroupOverride, or open that group to the other nodes.",
		Eksctl: "leave securityGroups.withShared on, or add under securityGroups.attachIDs a group that all nodes share.",
	},
	Page: nodeToNodeBlockedPage,
	Run:  checkNodeToNode,
}

func checkNodeToNode(p *check.Pass) {
	s := p.Snapshot
	nodes := kube.Nodes.Of(s).In(snapshot.Everywhere)
	if controllers.IsElsewhere(s) || p.Lacks(nil, nodes.Gap()) || len(nodes.Value()) < 2 {
		return
	}
	machines := nodeFleets(p)
	overlay := podnet.OverlayOf(s)
	if p.Lacks(nil, overlay.Gap()); overlay.IsKnown() {
		judgeOverlay(p, overlay.Value(), machines)
	}
	p.Lacks(nil, kube.Services.Of(s).Unlisted())
	called := map[call]bool{}
	for _, c := range knownCalls(p, machines) {
		called[call{c.service, c.port, nobody}] = true
		c.judge(p)
	}
	for _, service := range kube.Services.Of(s).Seen() {
		for _, port := range service.Ports {
			if uncalled := (call{service, port.Name, nobody}); !called[uncalled] {
				caller{uncalled, port, machines, []string{"service/" + service.Key()}}.judge(p)
			}
		}
	}
}

func judgeOverlay(p *check.Pass, overlay *podnet.Overlay, machines []*fleets.Fleet) {
	p.Lacks(nil, overlay.Transports.Gap())
	for _, transport := range overlay.Transports.Value() {
		for _, from := range machines {
			for _, to := range machines {
				if !from.IsApartFrom(to) || (transport.AcrossSubnets && from.Subnet == to.Subnet) {
					continue
				}
				flow := reach.Flow{From: from.Class, To: to.Class, Port: transport.Ports, OneWay: transport.Protocol != inet.TCP}
				judge(p, flow, to.Subjects(), func() check.Fault {
					return check.Fault{
						Cause:    "overlay",
						Summary:  "Pods on these nodes cannot be reached from other nodes: the overlay's own traffic is refused.",
						Evidence: one(fact.Shows(transport.Purpose+" of "+string(overlay.Software), transport.String(), overlay.Transports.From())),
					}
				})
			}
		}
	}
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
	subjects    []string
}

// judge follows a call to each class of the Service's endpoints once. On an overlay the transport is all that the VPC sees.
func (c caller) judge(p *check.Pass) {
	s := p.Snapshot
	endpoints, isNote := targets.Ready(s, c.service), c.reason == nobody
	if !p.Selects(c.subjects...) || (!isNote && p.Lacks(c.subjects, endpoints.Gap())) {
		return
	}
	asked := map[reach.Flow]bool{}
	for _, endpoint := range endpoints.Value() {
		to, port := fleets.At(s, endpoint.Address), targets.PortAt(s, c.servicePort, endpoint)
		if endpoint.Pod == "" || (!isNote && p.Lacks(c.subjects, to.Gap())) || !to.IsKnown() {
			continue
		}
		if port == 0 {
			if !isNote {
				p.Lacks(c.subjects, kube.Pods.Of(s).In(c.service.Namespace).Gap()) // they tell the number of a named port
			}
			continue
		}
		for _, from := range c.sources {
			flow := reach.Flow{From: from.Class, To: to.Value().Class, Port: inet.Port(c.servicePort.Protocol, port), IPv6: endpoint.Address.Is6()}
			if asked[flow] || !from.HasOtherThan(endpoint.Node) || (isNote && !reach.Ask(s, flow).IsRefused()) {
				continue
			}
			if asked[flow] = true; isNote {
				p.Lacks(c.subjects, unseenCallers(s, c.service))
			}
			judge(p, flow, c.subjects, func() check.Fault {
				fault := check.Fault{Cause: string(c.reason), Summary: consequences[c.reason]}
				fault.Examples = one(fact.Shows("pods of Service "+c.service.Key(), flow.Port.String(), endpoint.From))
				if isNote {
					fault.Severity = check.Note
				}
				return fault
			})
		}
	}
}
