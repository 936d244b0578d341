package network

import (
	"fmt"
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var webhookUnreachable = &check.Check{
	Name:       "webhook-unreachable",
	Title:      "The control plane cannot reach the pods of a webhook or an aggregated API",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{fleets.Needs, targets.Needs, kube.MutatingWebhooks, kube.ValidatingWebhooks, kube.APIServices},
	Hops:       hop.Webhook,
	AffectedBy: []edit.Kind{edit.Rule},
	Lines: check.Explains(`failed calling webhook "mservice.elbv2.k8s.aws": failed to call webhook: context deadline exceeded`, `failed calling (?:admission )?webhook`).
		Or("Address is not allowed").
		Or("FailedDiscoveryCheck: failing or missing response", `FailedDiscoveryCheck`, `unable to retrieve the complete list of server APIs`, `Metrics API not available`, `failing or missing response from`, `currently unable to handle the request`).
		OrLike(`Post "https://cert-manager-webhook.cert-manager.svc:443/mutate": context deadline exceeded`),
	Terraform: filterSettings,
	Run:       check.Each(callees, judgeCallee),
}

// A callee is a Service that the API server calls.
type callee struct {
	subject        subject.Ref
	name, service  string
	port           int32
	ignored, isAPI bool
	meta           *kube.Meta
}

func callees(p *check.Pass) check.Subjects[callee] {
	s := p.Snapshot
	var all []callee
	for _, kind := range []*snapshot.KindOf[*kube.WebhookConfiguration]{kube.MutatingWebhooks, kube.ValidatingWebhooks} {
		for _, c := range kind.Seen(s) {
			for _, hook := range c.Webhooks {
				if hook.Service != "" && hook.HasRules {
					all = append(all, callee{
						kind.Ref(c.Name), "webhook " + hook.Name, hook.Service, hook.Port, hook.Ignored, false, &c.Meta,
					})
				}
			}
		}
	}
	for _, api := range kube.APIServices.Seen(s) {
		if api.Service != "" {
			all = append(all, callee{
				kube.APIServices.Ref(api.Name), "APIService " + api.Name, api.Service, api.Port, false, true, &api.Meta,
			})
		}
	}
	return check.List(xslices.Filter(all, func(c callee) bool { return p.Selects(kube.Services.Ref(c.service)) }),
		func(c callee) subject.Refs { return subject.List(c.subject, kube.Services.Ref(c.service)) },
		kube.MutatingWebhooks.Unlisted(s), kube.ValidatingWebhooks.Unlisted(s),
		kube.APIServices.Unlisted(s))
}

func (c callee) fault(cause string) check.Fault {
	fault := check.Fault{Cause: cause, Summary: "Every request that these webhooks cover fails: the API server cannot call them."}
	switch {
	case c.isAPI:
		fault.Summary = "This API is unavailable, which also keeps namespaces from being deleted: the API server cannot call it."
	case c.ignored:
		fault.Severity, fault.Summary = check.Warning, "Requests wait for these webhooks and then go through unchecked: the API server cannot call them."
	}
	return fault
}

func judgeCallee(s *snapshot.Snapshot, c callee) check.Verdict {
	found := kube.Services.Get(s, c.service)
	service, gap := found.Unpack()
	switch {
	case gap != nil:
		return check.Unknown(gap)
	case service == nil:
		return judgeIdle(s, c, nil, found.From())
	case service.Type == "ExternalName":
		return check.Skip()
	}
	if _, hasPort := service.Port(intstr.FromInt32(c.port)); !hasPort && len(service.Ports) > 0 {
		return check.Fail(portFault(c, service))
	}
	ready := targets.Ready(s, service)
	endpoints, gap := ready.Unpack()
	switch rollout, isComing := kube.PodsToCome(s, service); {
	case isComing && len(endpoints) == 0:
		return judgePodsToCome(s, c, service, rollout)
	case gap != nil:
		return check.Unknown(gap)
	case len(endpoints) == 0:
		return judgeIdle(s, c, service, ready.From())
	}
	return judgeEndpoints(s, c, service, endpoints)
}

// judgePodsToCome takes the places of all present pods for those that the new ones may get. It decides only if they all agree.
func judgePodsToCome(s *snapshot.Snapshot, c callee, service *kube.Service, rollout *kube.Rollout) check.Verdict {
	template := rollout.Template
	port, _ := service.Port(intstr.FromInt32(c.port))
	number := targets.PodPort(port.Target, &kube.Pod{Containers: template.Containers})
	places := fleets.OfPods(s).All
	if template.HostNetwork {
		places = workers(fleets.OfNodes(s).All)
	}
	overlay := podnet.OverlayOf(s)
	if !overlay.IsAbsent() && !template.HostNetwork {
		return check.Unknown(overlay.Gap(), rollout.Gap())
	}
	verdicts := xslices.Map(places, func(to *fleets.Fleet) check.Verdict {
		endpoint := kube.Endpoint{From: template.From}
		endpoint.Address, _ = xslices.First(to.Addresses)
		return judgeDial(s, c, endpoint, to, number)
	})
	failing := len(xslices.Filter(verdicts, check.Verdict.HasFaults))
	if len(places) == 0 || (failing > 0 && failing < len(places)) {
		return check.Unknown(rollout.Gap())
	}
	return check.All(verdicts...).Unless(kube.Pods.Incomplete(s), fleets.OfNodes(s).Gap)
}

// judgeIdle takes nil for a Service that does not exist.
func judgeIdle(s *snapshot.Snapshot, c callee, service *kube.Service, from fact.Origin) check.Verdict {
	times := []time.Time{c.meta.Created}
	fault := c.fault(c.service)
	fault.Evidence = one(fact.ShowsAbsence("Service "+c.service+" of "+c.name, "none", from))
	fault.Why = "Its Service does not exist, as when a chart is removed and its webhook is left behind."
	var podsGap *fact.Gap
	if service != nil {
		podsGap = kube.Pods.In(s, service.Namespace).Gap()
		for _, pod := range kube.SelectPods(s, service.Namespace, service.Selector) {
			times = append(times, pod.Created)
		}
		fault.Evidence, fault.Why = one(
			fact.Shows("ready endpoints of Service "+c.service+", for "+c.name, "none", from),
		), "No pod behind its Service is ready."
	}
	// The pods of what is only proposed, or was just installed, are yet to start.
	young := s.Clock.IsYoung(times...)
	switch {
	case young.Is(true):
		return check.Skip()
	case !c.meta.Exists():
		return check.Unknown(
			fact.Need("the pods behind a webhook or an API that is only proposed", "add the manifests of its workload"),
		)
	}
	fault.Remedy = check.Do("Bring its pods back. If it is no longer wanted, delete " + c.subject.String() + ".")
	return check.Fail(fault).Unless(young.Gap(), podsGap)
}

func judgeEndpoints(s *snapshot.Snapshot, c callee, service *kube.Service, endpoints []kube.Endpoint) check.Verdict {
	if controllers.IsElsewhere(s) {
		return check.OK()
	}
	port, _ := service.Port(intstr.FromInt32(c.port))
	return check.ForEach(endpoints, func(endpoint kube.Endpoint) check.Verdict {
		// EKS serves some APIs from the control plane itself, behind a Service whose endpoints it writes.
		if endpoint.Pod == "" && len(service.Selector) == 0 {
			return check.Skip()
		}
		return judgeEndpoint(s, c, endpoint, targets.PortAt(s, port, endpoint))
	})
}

func judgeEndpoint(s *snapshot.Snapshot, c callee, endpoint kube.Endpoint, port int32) check.Verdict {
	place := fleets.At(s, endpoint.Address)
	if place.IsAbsent() {
		return judgeOutsideVPC(s, c, endpoint, place.From())
	}
	to, gap := place.Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	return judgeDial(s, c, endpoint, to, port)
}

// judgeDial follows the API server's call to a pod in a fleet.
func judgeDial(s *snapshot.Snapshot, c callee, endpoint kube.Endpoint, to *fleets.Fleet, port int32) check.Verdict {
	sources, gap := fleets.OfControlPlane(s).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	if port == 0 {
		return check.Unknown(
			kube.EndpointSlices.Need(fmt.Sprintf("the pod port behind port %d of Service %s", c.port, c.service)))
	}
	podPort := inet.Port(inet.TCP, port)
	fault := c.fault(podPort.String())
	fault.Evidence = one(fact.Shows("pod port of Service "+c.service, podPort.String(), endpoint.From))
	fault.Why = fmt.Sprintf("The API server dials the pod itself, so the Service's port %d plays no part.", c.port)
	return check.ForEach(sources, func(from *fleets.Fleet) check.Verdict {
		if len(from.Hosts) > 0 && !from.HasOtherThan(endpoint.Node) {
			return check.OK() // it runs beside the only API server there
		}
		return refusal.Judge(s, reach.Flow{From: from.Class, To: to.Class, Port: podPort, IPv6: endpoint.Address.Is6()}, fault)
	})
}

func portFault(c callee, service *kube.Service) check.Fault {
	ports := xslices.Map(service.Ports, func(port kube.ServicePort) string { return fmt.Sprint(port.Port) })
	fault := c.fault("port of " + c.service)
	fault.Evidence = fact.EvidenceList{
		fact.Shows("port that "+c.name+" names", fmt.Sprint(c.port), c.meta.From),
		fact.Shows("ports of Service "+c.service, prose.List(ports), service.From),
	}
	fault.Why = "The API server looks the port up among the Service's own, and not among its pods'."
	fault.Remedy = check.Do("Name a port of the Service in " + c.subject.String() + ".")
	return fault
}

func vpcRanges(s *snapshot.Snapshot) string {
	vpc, ok := aws.VPCs.Find(s, s.VPC.Or(""))
	if !ok || len(vpc.Ranges) == 0 {
		return "no subnet holds it"
	}
	return prose.List(xslices.Map(vpc.Ranges, netip.Prefix.String))
}

// judgeOutsideVPC passes a control plane of one's own, whose nodes are on the overlay too.
func judgeOutsideVPC(s *snapshot.Snapshot, c callee, endpoint kube.Endpoint, vpc fact.Origin) check.Verdict {
	eks := controllers.IsEKS(s)
	node, isRead := kube.Nodes.Find(s, endpoint.Node)
	switch {
	case !eks.Is(true):
		return check.OK().Unless(eks.Gap())
	case !isRead && kube.Nodes.Unlisted(s) != nil:
		return check.Unknown(kube.Nodes.Unlisted(s))
	case isRead && node.ComputeType() == "hybrid":
		return check.Unknown(
			fact.Need("the path to pods on hybrid nodes, which is not followed",
				"see the cluster's remote pod network and its routes"),
		)
	}
	fault := c.fault("outside " + c.service)
	fault.Examples = one(fact.Shows("pod address of "+c.name, endpoint.Address.String(), endpoint.From))
	fault.Evidence = one(fact.Shows("ranges of VPC "+s.VPC.Or(""), vpcRanges(s), vpc).About(aws.VPCs.Ref(s.VPC.Or(""))))
	fault.Why = "The control plane of EKS is not on the overlay, and reaches only addresses of the VPC."
	fault.Remedy = check.Do(
		"Run the pods of " + c.service +
			" with hostNetwork: true, on a port that is free on the nodes and that their security group admits from the control plane.",
	)
	return check.Fail(fault)
}
