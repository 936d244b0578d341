package network

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// knownCalls returns the calls between nodes that the cluster is known to make, and the verdict on those that it may make
// besides.
func knownCalls(p *check.Pass, machines []*fleets.Fleet) ([]caller, check.Verdict) {
	ofIngresses, rest := ingressCalls(p.Snapshot)
	rest.Add(check.Unknown(kube.Nodes.Incomplete(p.Snapshot)))
	requests := balancers.BoundRequests(p)
	return slices.Concat(
		dnsCalls(p.Snapshot, machines),
		ofIngresses,
		nodePortCalls(requests.All, machines),
	), check.All(rest, requests.Rest)
}

func dnsCalls(s *snapshot.Snapshot, machines []*fleets.Fleet) (calls []caller) {
	// Pods ask from their own addresses, which may have other groups than their nodes.
	// A node of Auto Mode answers its own pods.
	sources := except(slices.Concat(fleets.OfPods(s).All, workers(machines)), hosts.AutoMode)
	for _, service := range kube.Services.SeenIn(s, "kube-system") {
		for _, port := range service.Ports {
			if port.Port == 53 && (service.Name == "kube-dns" || service.Labels["k8s-app"] == "kube-dns") {
				calls = append(calls, caller{call{service, port.Name, dns}, port, sources, subject.List(service.Subject())})
			}
		}
	}
	return calls
}

func ingressCalls(s *snapshot.Snapshot) (calls []caller, rest check.Verdict) {
	byNamespace := map[string][]*fleets.Fleet{}
	for _, pod := range kube.Pods.Seen(s) {
		if len(pod.IPs) > 0 && !pod.Finished && kube.Running(pod.Containers, kube.IngressNginx) != nil {
			if from, ok := fleets.At(s, pod.IPs[0]).Get(); ok {
				byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], from.On(pod.Node))
			}
		}
	}
	for _, in := range kube.Ingresses.Seen(s) {
		var sources []*fleets.Fleet
		served := ingressclass.Of(s, in)
		if served.Gap != nil || len(served.Nginx()) > 0 {
			rest.Add(check.Unknown(kube.Pods.Unlisted(s)).About(in.Subject())) // only they tell where the controller runs
		}
		for _, controller := range served.Nginx() {
			sources = append(sources, byNamespace[controller.Namespace]...)
			for _, rollout := range kube.Rollouts.SeenIn(s, controller.Namespace) {
				if rollout.IsUnplaced && kube.Running(rollout.Template.Containers, kube.IngressNginx) != nil {
					rest.Add(check.Unknown(rollout.Gap()).About(in.Subject()))
				}
			}
		}
		if len(sources) == 0 {
			continue
		}
		for _, backend := range in.Backends {
			if service, ok := kube.Services.Find(s, in.Namespace+"/"+backend.Service); ok {
				if port, ok := service.Port(backend.Port); ok {
					calls = append(calls, caller{
						call{service, port.Name, ingress}, port, sources, subject.List(in.Subject(), service.Subject()),
					})
				}
			}
		}
	}
	return calls, rest
}

// nodePortCalls leaves out the policy Local, under which a node serves only its own pods.
func nodePortCalls(requests []*lbowner.Request, machines []*fleets.Fleet) (calls []caller) {
	for _, r := range requests {
		for _, b := range r.Backends {
			service, ok := b.Service.Get()
			if !ok || service.LocalTraffic || !b.TargetType.Is(inet.InstanceTargets) {
				continue
			}
			if port, ok := service.Port(b.Port); ok {
				sources, subjects := except(workers(machines), hosts.Fargate), subject.List(b.Subject, service.Subject())
				calls = append(calls, caller{call{service, port.Name, nodePort}, port, sources, subjects})
			}
		}
	}
	return calls
}

// unseenCallers returns what was not read, and might show that an Ingress calls a Service.
func unseenCallers(s *snapshot.Snapshot, service *kube.Service) *fact.Gap {
	ingresses, gap := kube.Ingresses.In(s, service.Namespace).Unpack()
	if len(ingresses) > 0 {
		return kube.IngressClasses.Unlisted(s)
	}
	return gap
}

// workers leaves out the fleets that hold only control-plane nodes.
func workers(machines []*fleets.Fleet) []*fleets.Fleet {
	return xslices.Filter(machines, func(f *fleets.Fleet) bool { return f.HasWorkers })
}

// except leaves out the fleets of some kinds of compute.
func except(all []*fleets.Fleet, computes ...hosts.Compute) []*fleets.Fleet {
	return xslices.Without(all, func(f *fleets.Fleet) bool { return slices.Contains(computes, f.Compute) })
}
