package network

import (
	_ "embed"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed webhook-unreachable.md
var webhookUnreachablePage string

var webhookUnreachable = &check.Check{
	Name:     "webhook-unreachable",
	Topic:    topic,
	Title:    "The control plane cannot reach the pods of a webhook or an aggregated API",
	Severity: check.Error,
	Needs:    slices.Concat(needs(kube.MutatingWebhooks, kube.ValidatingWebhooks, kube.APIServices), endpointNeeds),
	Lines: []check.Line{
		check.Explains(`failed calling webhook "mservice.elbv2.k8s.aws": failed to call webhook: context deadline exceeded`, `failed calling (?:admission )?webhook`),
		check.Explains("Address is not allowed"),
		check.Explains("FailedDiscoveryCheck: failing or missing response", `FailedDiscoveryCheck`, `unable to retrieve the complete list of server APIs`, `Metrics API not available`),
	},
	Terraform: filterSettings,
	Page:      webhookUnreachablePage,
	Run:       checkWebhooks,
}

// A callee is a Service that the API server calls.
type callee struct {
	subject, name, service string
	port                   int32
	ignored, isAPI         bool
	meta                   *kube.Meta
}

func callees(p *check.Pass) (all []callee) {
	s := p.Snapshot
	for _, gap := range []*fact.Gap{kube.MutatingWebhooks.Of(s).Unlisted(), kube.ValidatingWebhooks.Of(s).Unlisted(), kube.APIServices.Of(s).Unlisted()} {
		p.DrawsOn(gap)
	}
	add := func(kind string, configurations []*kube.WebhookConfiguration) {
		for _, c := range configurations {
			for _, hook := range c.Webhooks {
				if hook.Service != "" && hook.HasRules {
					all = append(all, callee{kind + "/" + c.Name, "webhook " + hook.Name, hook.Service, hook.Port, hook.Ignored, false, &c.Meta})
				}
			}
		}
	}
	add("mutatingwebhookconfiguration", kube.MutatingWebhooks.Of(s).Seen())
	add("validatingwebhookconfiguration", kube.ValidatingWebhooks.Of(s).Seen())
	for _, api := range kube.APIServices.Of(s).Seen() {
		if api.Service != "" {
			all = append(all, callee{"apiservice/" + api.Name, "APIService " + api.Name, api.Service, api.Port, false, true, &api.Meta})
		}
	}
	return all
}

func (c callee) subjects() []string { return []string{c.subject, "service/" + c.service} }

func (c callee) fault(cause string) check.Fault {
	fault := check.Fault{Cause: cause, Subjects: c.subjects(), Summary: "Every request that these webhooks cover fails: the API server cannot call them."}
	switch {
	case c.isAPI:
		fault.Summary = "This API is unavailable, which also keeps namespaces from being deleted: the API server cannot call it."
	case c.ignored:
		fault.Severity, fault.Summary = check.Warning, "Requests wait for these webhooks and then go through unchecked: the API server cannot call them."
	}
	return fault
}

func checkWebhooks(p *check.Pass) {
	s := p.Snapshot
	for _, c := range callees(p) {
		found := kube.Services.Of(s).Get(c.service)
		if !p.Selects("service/"+c.service) || p.Lacks(c.subjects(), found.Gap()) {
			continue
		}
		service, exists := found.Get()
		if exists && service.Type == "ExternalName" {
			continue
		}
		endpoints := fact.Known[[]kube.Endpoint](nil, found.From())
		if exists {
			endpoints = targets.Ready(s, service)
		}
		switch {
		case p.Lacks(c.subjects(), endpoints.Gap()):
		case len(endpoints.Value()) == 0:
			judgeIdle(p, c, found, endpoints.From())
		default:
			judgeEndpoints(p, c, service, endpoints.Value())
		}
	}
}

func judgeIdle(p *check.Pass, c callee, service fact.Fact[*kube.Service], from fact.Origin) {
	s := p.Snapshot
	times := []time.Time{c.meta.Created}
	fault := c.fault(c.service)
	fault.Evidence = one(fact.Lacks("Service "+c.service+" of "+c.name, "none", from))
	fault.Why = "Its Service does not exist, as when a chart is removed and its webhook is left behind."
	if found, ok := service.Get(); ok {
		for _, pod := range kube.SelectPods(s, found.Namespace, found.Selector) {
			times = append(times, pod.Created)
		}
		fault.Evidence, fault.Why = one(fact.Shows("ready endpoints of Service "+c.service+", for "+c.name, "none", from)), "No pod behind its Service is ready."
	}
	// The pods of what is only proposed, or was just installed, are yet to start.
	if young := s.Clock.IsYoung(times...); !c.meta.Exists() || young.Is(true) || p.Lacks(c.subjects(), young.Gap()) {
		return
	}
	if found, ok := service.Get(); ok && p.Lacks(c.subjects(), kube.Pods.Of(s).In(found.Namespace).Gap()) {
		return
	}
	fault.Remedy = []check.Step{check.Do("Bring its pods back. If it is no longer wanted, delete " + c.subject + ".")}
	p.Fail(fault)
}

func judgeEndpoints(p *check.Pass, c callee, service *kube.Service, endpoints []kube.Endpoint) {
	s := p.Snapshot
	if controllers.IsElsewhere(s) {
		p.OK()
		return
	}
	servicePort, hasPort := service.Port(intstr.FromInt32(c.port))
	if !hasPort && len(service.Ports) > 0 {
		p.Fail(portFault(c, service))
		return
	}
	for _, endpoint := range endpoints {
		// EKS serves some APIs from the control plane itself, behind a Service whose endpoints it writes.
		if endpoint.Pod == "" && len(service.Selector) == 0 {
			continue
		}
		to, port := fleets.At(s, endpoint.Address), targets.PortAt(s, servicePort, endpoint)
		if to.IsAbsent() {
			judgeOutsideVPC(p, c, endpoint, to.From())
			continue
		}
		sources := fleets.OfControlPlane(s)
		if p.Lacks(c.subjects(), to.Gap(), sources.Gap()) {
			return
		}
		if port == 0 {
			p.Unknown(&fact.Gap{Needs: fmt.Sprintf("the pod port behind port %d of Service %s", c.port, c.service), Kind: kube.EndpointSlices.Name()}, c.subjects()...)
			return
		}
		for _, from := range sources.Value() {
			if len(from.Hosts) > 0 && !from.HasOtherThan(endpoint.Node) {
				p.OK() // it runs beside the only API server there
				continue
			}
			flow := reach.Flow{From: from.Class, To: to.Value().Class, Port: inet.Port(inet.TCP, port), IPv6: endpoint.Address.Is6()}
			judge(p, flow, c.subjects(), func() check.Fault {
				fault := c.fault(flow.Port.String())
				fault.Evidence = one(fact.Shows("pod port of Service "+c.service, flow.Port.String(), endpoint.From))
				fault.Why = fmt.Sprintf("The API server dials the pod itself, so the Service's port %d plays no part.", c.port)
				return fault
			})
		}
	}
}

func portFault(c callee, service *kube.Service) check.Fault {
	var ports []string
	for _, port := range service.Ports {
		ports = append(ports, fmt.Sprint(port.Port))
	}
	fault := c.fault("port of " + c.service)
	fault.Evidence = []fact.Evidence{fact.Shows("port that "+c.name+" names", fmt.Sprint(c.port), c.meta.From), fact.Shows("ports of Service "+c.service, prose.List(ports), service.From)}
	fault.Why = "The API server looks the port up among the Service's own, and not among its pods'."
	fault.Remedy = []check.Step{check.Do("Name a port of the Service in " + c.subject + ".")}
	return fault
}

func vpcRanges(s *snapshot.Snapshot) string {
	vpc, ok := aws.VPCs.Of(s).Find(s.Cluster.VPC.Or(""))
	if !ok || len(vpc.Ranges) == 0 {
		return "no subnet holds it"
	}
	var ranges []string
	for _, block := range vpc.Ranges {
		ranges = append(ranges, block.String())
	}
	return prose.List(ranges)
}

// judgeOutsideVPC passes a control plane of one's own, whose nodes are on the overlay too.
func judgeOutsideVPC(p *check.Pass, c callee, endpoint kube.Endpoint, vpc fact.Origin) {
	s := p.Snapshot
	eks := controllers.IsEKS(s)
	node, _ := kube.Nodes.Of(s).Find(endpoint.Node)
	switch {
	case p.Lacks(c.subjects(), eks.Gap()):
	case !eks.Is(true):
		p.OK()
	case node == nil && p.Lacks(c.subjects(), kube.Nodes.Of(s).Unlisted()):
	case node != nil && node.ComputeType() == "hybrid":
		p.Unknown(&fact.Gap{Needs: "the path to pods on hybrid nodes, which is not followed", Get: "see the cluster's remote pod network and its routes"}, c.subjects()...)
	default:
		fault := c.fault("outside " + c.service)
		fault.Examples = one(fact.Shows("pod address of "+c.name, endpoint.Address.String(), endpoint.From))
		fault.Evidence = one(fact.Shows("ranges of VPC "+s.Cluster.VPC.Or(""), vpcRanges(s), vpc))
		fault.Why = "The control plane of EKS is not on the overlay, and reaches only addresses of the VPC."
		fault.Remedy = []check.Step{check.Do("Run the pods of " + c.service + " with hostNetwork: true, on a port that is free on the nodes and that their security group admits from the control plane.")}
		p.Fail(fault)
	}
}
