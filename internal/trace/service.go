package trace

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func serviceHops(s *snapshot.Snapshot, key string) (hops []Hop) {
	subject := "service/" + key
	isOwn := func(b *lbowner.Backend) bool { return b.ServiceKey == key }
	for _, r := range lbowner.Requests(s) {
		if slices.Contains(r.Subjects, subject) || slices.ContainsFunc(r.Backends, isOwn) {
			hops = append(hops, balancerHops(s, r, isOwn)...)
		}
	}
	if service, ok := kube.Services.Of(s).Find(key); ok && len(hops) == 0 {
		owner := Hop{Name: "owner", Also: []Scope{{[]string{"lb-annotation-ignored"}, []string{subject}}}}
		owner.show("type", cmp.Or(service.Type, "ClusterIP"), service.From)
		hops = append(hops, owner)
	}
	return append(hops, backendHops(s, key)...)
}

func ingressHops(s *snapshot.Snapshot, in *kube.Ingress) []Hop {
	hops := classHops(s, in)
	for _, r := range lbowner.Requests(s) {
		if slices.Contains(r.Ingresses, in) {
			hops = append(hops, balancerHops(s, r, func(b *lbowner.Backend) bool { return b.Ingress == in })...)
		}
	}
	for _, front := range frontsOf(s, in) {
		for _, r := range lbowner.Requests(s) {
			if r.Service == front {
				hops = append(hops, balancerHops(s, r, func(*lbowner.Backend) bool { return true })...)
			}
		}
	}
	var names []string
	for _, backend := range in.Backends {
		names = append(names, backend.Service)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		for _, hop := range backendHops(s, in.Namespace+"/"+name) {
			if len(names) > 1 {
				hop.Name += " of " + name
			}
			hops = append(hops, hop)
		}
	}
	return append(hops, challengeHops(s, in)...)
}

// frontsOf returns the Services through which requests reach the ingress-nginx that serves an Ingress.
func frontsOf(s *snapshot.Snapshot, in *kube.Ingress) (fronts []*kube.Service) {
	isNginx := func(pod *kube.Pod) bool { return kube.Running(pod.Containers, kube.IngressNginx) != nil }
	for _, controller := range ingressclass.Of(s, in).Nginx() {
		for _, service := range kube.Services.Of(s).SeenIn(controller.Namespace) {
			if service.IsLoadBalancer() && !slices.Contains(fronts, service) && slices.ContainsFunc(kube.SelectPods(s, service.Namespace, service.Selector), isNginx) {
				fronts = append(fronts, service)
			}
		}
	}
	// Of several, the one whose address the controller publishes.
	published := slices.DeleteFunc(slices.Clone(fronts), func(service *kube.Service) bool { return !slices.Equal(service.Addresses, in.Addresses) })
	if len(published) > 0 {
		return published
	}
	return fronts
}

// backendHops is the part of a Service's path that lies inside the cluster.
func backendHops(s *snapshot.Snapshot, key string) []Hop {
	hop := Hop{Name: "endpoints", Subjects: []string{"service/" + key}, Checks: []string{"node-to-node-blocked"}}
	found := kube.Services.Of(s).Get(key)
	service, exists := found.Get()
	switch {
	case hop.lacks(found.Gap()):
		return []Hop{hop}
	case !exists:
		hop.Fault = "Service " + key + " does not exist."
		return []Hop{hop}
	case service.Type == "ExternalName":
		hop.show("Service "+key, "an alias in DNS, with no endpoints", service.From)
		return []Hop{hop}
	}
	ready := targets.Ready(s, service)
	nodes := []string{}
	for _, endpoint := range ready.Value() {
		nodes = append(nodes, "node/"+endpoint.Node)
	}
	hop.Also = []Scope{{[]string{"webhook-unreachable"}, hop.Subjects}, {[]string{"kube-proxy-name-mismatch", "node-to-node-blocked"}, nodes}}
	if service.Namespace == "kube-system" && service.Name == "kube-dns" {
		hop.Also = append(hop.Also, Scope{Checks: []string{"cluster-dns-mismatch"}})
	}
	switch endpoints := ready.Value(); {
	case hop.lacks(ready.Gap()):
	case len(endpoints) > 0:
		hop.show("ready endpoints", fmt.Sprintf("%d, such as %s", len(endpoints), endpoints[0].Address), endpoints[0].From)
	case service.Exists():
		hop.Fault = "Service " + key + " has no ready endpoint."
	default:
		hop.Gap = notYet("the Service's endpoints")
	}
	if len(service.Selector) == 0 {
		return []Hop{hop}
	}
	return []Hop{hop, selectedPods(s, service)}
}

func selectedPods(s *snapshot.Snapshot, service *kube.Service) Hop {
	const mostFollowed = 3
	hop := Hop{Name: "pods", Gap: kube.Pods.Of(s).In(service.Namespace).Gap()}
	hop.show("selector", labels.Set(service.Selector).String(), service.From)
	pods := slices.DeleteFunc(kube.SelectPods(s, service.Namespace, service.Selector), func(p *kube.Pod) bool { return p.Finished || p.Deleting })
	waiting := slices.DeleteFunc(slices.Clone(pods), func(p *kube.Pod) bool { return p.Ready })
	for _, pod := range pods {
		hop.Subjects = append(hop.Subjects, pod.Subject())
	}
	switch {
	case len(pods) > 0:
		hop.show("ready", fmt.Sprintf("%d of %s", len(pods)-len(waiting), prose.Count(len(pods), "pod")), pods[0].From)
	case hop.Gap == nil && service.Exists():
		hop.Fault = "No pod has the labels of the selector."
	default:
		hop.lacks(notYet("the Service's pods"))
	}
	for _, pod := range waiting[:min(len(waiting), mostFollowed)] {
		hop.show(pod.Subject(), stateOf(pod), pod.From)
		hop.Also = append(hop.Also, scopesOf(podHops(s, pod))...)
	}
	if len(pods) > 0 && len(waiting) == len(pods) && hop.Gap == nil {
		hop.Fault = "None of its pods is Ready."
	}
	return hop
}
