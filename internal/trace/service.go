package trace

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func serviceHops(s *snapshot.Snapshot, key string) (hops []Hop) {
	ref := kube.Services.Ref(key)
	isOwn := func(b *lbowner.Backend) bool { return b.ServiceKey == key }
	for _, r := range lbowner.Requests(s) {
		if slices.Contains(r.Subjects, ref) || slices.ContainsFunc(r.Backends, isOwn) {
			hops = append(hops, balancerHops(s, r, isOwn)...)
		}
	}
	if service, ok := kube.Services.Find(s, key); ok && len(hops) == 0 {
		owner := Hop{Name: "owner", Also: []Scope{{hop.Owner, subject.List(ref)}}}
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
	names := xslices.SortedSet(xslices.Map(in.Backends, func(backend kube.IngressBackend) string { return backend.Service }))
	for _, name := range names {
		for _, link := range backendHops(s, in.Namespace+"/"+name) {
			if len(names) > 1 {
				link.Name += " of " + name
			}
			hops = append(hops, link)
		}
	}
	return append(hops, challengeHops(s, in)...)
}

// frontsOf returns the Services through which requests reach the ingress-nginx that serves an Ingress.
func frontsOf(s *snapshot.Snapshot, in *kube.Ingress) (fronts []*kube.Service) {
	isNginx := func(pod *kube.Pod) bool { return kube.Running(pod.Containers, kube.IngressNginx) != nil }
	for _, controller := range ingressclass.Of(s, in).Nginx() {
		for _, service := range kube.Services.SeenIn(s, controller.Namespace) {
			if service.IsLoadBalancer() && !slices.Contains(fronts, service) &&
				slices.ContainsFunc(kube.SelectPods(s, service.Namespace, service.Selector), isNginx) {
				fronts = append(fronts, service)
			}
		}
	}
	// Of several, the one whose address the controller publishes.
	published := xslices.Filter(fronts, func(service *kube.Service) bool { return slices.Equal(service.Addresses, in.Addresses) })
	if len(published) > 0 {
		return published
	}
	return fronts
}

// backendHops is the part of a Service's path that lies inside the cluster.
func backendHops(s *snapshot.Snapshot, key string) []Hop {
	link := Hop{Name: "endpoints", Subjects: kube.Services.Refs(key), IDs: hop.NodeToNode}
	found := kube.Services.Get(s, key)
	service, exists := found.Get()
	switch {
	case link.addGap(found.Gap()):
		return []Hop{link}
	case !exists:
		link.Fault = "Service " + key + " does not exist."
		return []Hop{link}
	case service.Type == "ExternalName":
		link.show("Service "+key, "an alias in DNS, with no endpoints", service.From)
		return []Hop{link}
	}
	endpoints, gap := targets.Ready(s, service).Unpack()
	nodes := subject.Refs{}
	for _, endpoint := range endpoints {
		nodes = append(nodes, kube.Nodes.Ref(endpoint.Node))
	}
	link.Also = []Scope{{hop.Webhook, link.Subjects}, {hop.Proxy | hop.NodeToNode, nodes}}
	if service.Namespace == "kube-system" && service.Name == "kube-dns" {
		link.Also = append(link.Also, Scope{IDs: hop.ClusterDNS})
	}
	switch {
	case link.addGap(gap):
	case len(endpoints) > 0:
		link.show("ready endpoints", fmt.Sprintf("%d, such as %s", len(endpoints), endpoints[0].Address), endpoints[0].From)
	case service.Exists():
		link.Fault = "Service " + key + " has no ready endpoint."
	default:
		link.Gap = notYet("the Service's endpoints")
	}
	if len(service.Selector) == 0 {
		return []Hop{link}
	}
	return []Hop{link, selectedPods(s, service)}
}

func selectedPods(s *snapshot.Snapshot, service *kube.Service) Hop {
	const mostFollowed = 3
	link := Hop{Name: "pods", Gap: kube.Pods.In(s, service.Namespace).Gap()}
	link.show("selector", labels.Set(service.Selector).String(), service.From)
	pods := slices.DeleteFunc(kube.SelectPods(s, service.Namespace, service.Selector), func(p *kube.Pod) bool {
		return p.Finished || p.Deleting
	})
	waiting := xslices.Without(pods, func(p *kube.Pod) bool { return p.Ready })
	link.Subjects = append(link.Subjects, subject.Of(pods)...)
	switch {
	case len(pods) > 0:
		link.show("ready", fmt.Sprintf("%d of %s", len(pods)-len(waiting), prose.Count(len(pods), "pod")), pods[0].From)
	case link.Gap == nil && service.Exists():
		link.Fault = "No pod has the labels of the selector."
	default:
		link.addGap(notYet("the Service's pods"))
	}
	for _, pod := range xslices.Head(waiting, mostFollowed) {
		link.show(pod.Subject().String(), stateOf(pod), pod.From)
		link.Also = append(link.Also, scopesOf(podHops(s, pod))...)
	}
	if len(pods) > 0 && len(waiting) == len(pods) && link.Gap == nil {
		link.Fault = "None of its pods is Ready."
	}
	return link
}
