package trace

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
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
		owner := Hop{Name: "owner", Also: []hop.Scope{hop.Owner.On(ref)}}
		owner.show("type", cmp.Or(service.Type, "ClusterIP"), service.From)
		hops = append(hops, owner)
	}
	return append(hops, backendHops(s, key)...)
}

func ingressHops(s *snapshot.Snapshot, in *kube.Ingress) []Hop {
	return ingressHopsTo(s, in, backendsOf(in))
}

func backendsOf(in *kube.Ingress) []string {
	return xslices.SortedSet(xslices.Map(in.Backends, func(backend kube.IngressBackend) string { return backend.Service }))
}

// ingressHopsTo follows an Ingress to the Services with the names.
func ingressHopsTo(s *snapshot.Snapshot, in *kube.Ingress, names []string) []Hop {
	hops := classHops(s, in)
	isWanted := func(b *lbowner.Backend) bool {
		return b.Ingress == in && slices.Contains(names, path.Base(b.ServiceKey))
	}
	for _, r := range lbowner.Requests(s) {
		if slices.Contains(r.Ingresses, in) {
			hops = append(hops, balancerHops(s, r, isWanted)...)
		}
	}
	for _, front := range frontsOf(s, in) {
		for _, r := range lbowner.Requests(s) {
			if r.Service == front {
				hops = append(hops, balancerHops(s, r, func(*lbowner.Backend) bool { return true })...)
			}
		}
	}
	for _, name := range names {
		if name == "" ||
			slices.ContainsFunc(in.Backends, func(b kube.IngressBackend) bool { return b.Service == name && isAction(b) }) {
			continue
		}
		behind := backendHops(s, in.Namespace+"/"+name)
		behind[0].addPorts(s, in, name)
		behind[0].Selects = isOfLink(in.Subject(), in.Namespace+"/"+name)
		for _, link := range behind {
			if len(names) > 1 {
				link.Name += " of " + name
			}
			hops = append(hops, link)
		}
	}
	return append(hops, challengeHops(s, in)...)
}

// addPorts breaks the hop if an Ingress names a port that one of its Services lacks.
func (h *Hop) addPorts(s *snapshot.Snapshot, in *kube.Ingress, name string) {
	service, ok := kube.Services.Find(s, in.Namespace+"/"+name)
	if !ok || service.Type == "ExternalName" {
		return
	}
	for _, backend := range in.Backends {
		isNamed := func(port kube.ServicePort) bool {
			return backend.Port == intstr.FromInt32(port.Port) || backend.Port == intstr.FromString(port.Name) ||
				backend.Port == port.Target // ingress-nginx takes that too
		}
		if backend.Service == name && !isAction(backend) && !slices.ContainsFunc(service.Ports, isNamed) {
			ports := xslices.Map(service.Ports, func(port kube.ServicePort) string { return fmt.Sprint(port.Port) })
			h.breakWith("Service "+service.Key()+" has no port "+backend.Port.String()+".",
				fact.Shows("port in Ingress "+in.Key(), backend.Port.String(), in.From),
				fact.Shows("ports of the Service", cmp.Or(prose.Commas(ports), "none"), service.From))
		}
	}
}

// isAction reports whether a backend is no Service, but a redirect or a fixed reply that an annotation gives an ALB.
func isAction(backend kube.IngressBackend) bool { return backend.Port.String() == "use-annotation" }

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
	var pods []*kube.Pod
	if len(service.Selector) > 0 {
		pods = xslices.Without(kube.SelectPods(s, service.Namespace, service.Selector), isOver)
	}
	nodes := subject.Refs{}
	for _, endpoint := range endpoints {
		nodes = append(nodes, kube.Nodes.Ref(endpoint.Node))
	}
	link.Also = []hop.Scope{
		(hop.Webhook | hop.DNSServer | hop.Backend).On(link.Subjects...),
		(hop.Proxy | hop.NodeToNode).On(nodes...),
	}
	if service.Namespace == "kube-system" && service.Name == "kube-dns" {
		link.Also = append(link.Also, hop.ClusterDNS.Anywhere())
	}
	switch {
	case link.addGap(gap):
	case len(endpoints) > 0:
		link.show("ready endpoints", fmt.Sprintf("%d, such as %s", len(endpoints), endpoints[0].Address), endpoints[0].From)
		link.judged("that some endpoint is ready")
	case len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *kube.Pod) bool { return pod.Ready || isFailing(s, pod) }):
		link.addGap(firstMinutes)
	case key == "default/kubernetes": // the API server that has answered is its endpoint
		link.addGap(kube.EndpointSlices.Need("the endpoints of the API server"))
	case service.Exists():
		link.Fault = "Service " + key + " has no ready endpoint."
	default:
		link.Gap = notYet("the Service's endpoints")
	}
	if len(service.Selector) == 0 {
		return []Hop{link}
	}
	selected := selectedPods(s, service, pods)
	selected.Suspects = append(selected.Suspects, hop.Backend.On(link.Subjects...))
	link.Suspects = selected.Suspects
	return []Hop{link, selected}
}

func selectedPods(s *snapshot.Snapshot, service *kube.Service, pods []*kube.Pod) Hop {
	const mostFollowed = 3
	link := Hop{Name: "pods", Gap: kube.Pods.In(s, service.Namespace).Gap(), Subjects: subject.Of(pods)}
	link.show("selector", labels.Set(service.Selector).String(), service.From)
	ready := xslices.Filter(pods, func(pod *kube.Pod) bool { return pod.Ready })
	switch {
	case len(pods) > 0:
		link.show("ready", fmt.Sprintf("%d of %s", len(ready), prose.Count(len(pods), "pod")), pods[0].From)
		link.judged("that each pod is Ready, or in its first minutes")
	case link.Gap == nil && service.Exists():
		link.Fault = "No pod has the labels of the selector."
		return link
	default:
		link.addGap(notYet("the Service's pods"))
	}
	failing := xslices.Filter(pods, func(pod *kube.Pod) bool { return isFailing(s, pod) })
	fault := "None of its pods is Ready."
	if len(ready) > 0 || link.Gap != nil {
		fault, link.IsPartial = "Not all of its pods are Ready.", true
	}
	for _, pod := range xslices.Head(failing, mostFollowed) {
		link.addNotReady(s, pod, fault)
		if pod.Node == "" {
			link.suspectPlacing(pod)
		}
	}
	if len(ready)+len(failing) == 0 {
		link.addGap(firstMinutes)
	}
	return link
}

// isOfLink selects the findings on an object's references to the Service with the key.
func isOfLink(by subject.Ref, service string) func(check.Finding) bool {
	return func(f check.Finding) bool { return f.Hops&hop.Backend != 0 && f.HasSubject(by) && f.Shows(service) }
}
