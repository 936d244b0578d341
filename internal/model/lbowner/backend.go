package lbowner

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// routesOf returns the Service ports behind an Ingress, those in its actions included.
func routesOf(ingress *kube.Ingress) []kube.IngressBackend {
	return xslices.Distinct(xslices.FlatMap(ingress.Backends, func(backend kube.IngressBackend) []kube.IngressBackend {
		return Forwards(ingress, backend)
	}))
}

// Forwards returns the Service ports that one of an Ingress's backends stands for: itself, or those in the action that it names.
func Forwards(ingress *kube.Ingress, backend kube.IngressBackend) (routes []kube.IngressBackend) {
	add := func(route kube.IngressBackend) {
		if number, err := strconv.ParseInt(route.Port.StrVal, 10, 32); err == nil {
			route.Port = intstr.FromInt32(int32(number))
		}
		if route.Service != "" {
			routes = append(routes, route)
		}
	}
	if backend.Port.StrVal != "use-annotation" {
		add(backend)
		return routes
	}
	var action lbannotation.Action
	// An action that does not parse forwards to nothing.
	_ = json.Unmarshal([]byte(ingress.Annotations[lbannotation.IngressPrefix+"actions."+backend.Service]), &action)
	for _, group := range action.ForwardConfig.TargetGroups {
		add(kube.IngressBackend{Service: group.ServiceName, Port: group.ServicePort})
	}
	return routes
}

// groupManagesRules holds for every backend. Security groups are the whole group's, so one member that names them decides.
func (r *Request) groupManagesRules() fact.Fact[bool] {
	if r.Gap != nil {
		return fact.Unknown[bool](r.Gap)
	}
	namesGroups := func(in *kube.Ingress) bool { return in.Annotations[lbannotation.IngressPrefix+"security-groups"] != "" }
	deciding := r.Ingresses[max(0, slices.IndexFunc(r.Ingresses, namesGroups))]
	return managesRules(r.Controller, deciding.Annotations, lbannotation.IngressPrefix, deciding.From)
}

func (r *Request) ingressBackend(s *snapshot.Snapshot, m *member, route kube.IngressBackend, stack string) *Backend {
	ingress := m.ingress
	b := &Backend{
		Request:    r,
		Subject:    m.subject(),
		ServiceKey: ingress.Namespace + "/" + route.Service,
		Port:       route.Port,
		Ingress:    ingress,
	}
	b.Service = kube.Services.Get(s, b.ServiceKey)

	// For these settings the Service's annotation overrides the Ingress's.
	setting := func(name string) (string, fact.Origin) {
		if service, ok := b.Service.Get(); ok && service.Annotations[lbannotation.IngressPrefix+name] != "" {
			return service.Annotations[lbannotation.IngressPrefix+name], service.From
		}
		return ingress.Annotations[lbannotation.IngressPrefix+name], ingress.From
	}
	selector, _ := setting("target-node-labels")
	b.NodeSelector = nodeSelector(selector, r.Owner)

	switch targets, from := setting("target-type"); {
	case r.Gap != nil || b.Service.Gap() != nil:
		b.TargetType = fact.Unknown[inet.TargetType](fact.FirstGap(r.Gap, b.Service.Gap()))
	case m.params.TargetType != "":
		b.setTargetType(m.params.TargetType, "IngressClassParams "+m.params.Name, m.params.From)
	case targets != "":
		b.setTargetType(targets, "annotation", from)
	default:
		b.setDefaultTargetType(ingress.From)
	}

	b.bind(s, func(l map[string]string) bool {
		return l["ingress.k8s.aws/stack"] == stack || l["ingress.k8s.aws/stack-name"] == ingress.Name
	})
	return b
}

// bind finds the TargetGroupBinding that the controller made for the backend.
// It is the controller's own decision, so it beats a prediction, unless a manifest is about to change it.
func (b *Backend) bind(s *snapshot.Snapshot, isOfStack func(labels map[string]string) bool) {
	samePort := func(binding *kube.Binding) bool {
		service, ok := b.Service.Get()
		if !ok || binding.Port == b.Port {
			return binding.Port == b.Port
		}
		mine, _ := service.Port(b.Port)
		theirs, ok := service.Port(binding.Port)
		return ok && mine == theirs
	}
	for _, binding := range kube.BindingsFor(s, b.ServiceKey) {
		existing, exists := b.Request.Existing.Get()
		onBalancer := exists && balancerOf(s, binding).Is(existing)
		if !samePort(binding) || binding.Deleting || (!onBalancer && !isOfStack(binding.Labels)) ||
			b.isAnotherRoutes(s, binding) {
			continue
		}
		b.Binding = binding
		if !b.IsProposed() {
			b.ManagesRules = fact.Known(binding.Networking, binding.From)
			if b.TargetType.Gap() != nil && binding.TargetType != "" {
				b.setTargetType(string(binding.TargetType), "TargetGroupBinding "+binding.Name, binding.From)
			}
		}
		return
	}
}

// IsProposed reports whether a manifest has a part in what is asked for the backend.
func (b *Backend) IsProposed() bool {
	isProposed := func(l gateways.TargetLayer) bool { return l.Config.Proposed }
	return b.Request.Proposed() || (b.Route != nil && (b.Route.Proposed || slices.ContainsFunc(b.Settings.Layers, isProposed)))
}

// balancerOf returns the load balancer that a binding's target group is attached to.
func balancerOf(s *snapshot.Snapshot, binding *kube.Binding) fact.Fact[*aws.Balancer] {
	group, gap := aws.TargetGroups.Require(s, binding.TargetGroup).Unpack()
	switch {
	case gap != nil:
		return fact.Unknown[*aws.Balancer](gap)
	case len(group.Balancers) == 0:
		return fact.Absent[*aws.Balancer](group.From)
	}
	return aws.Balancers.Require(s, group.Balancers[0])
}

func bindingBackend(s *snapshot.Snapshot, r *Request, binding *kube.Binding) *Backend {
	b := &Backend{
		Request:      r,
		Subject:      kube.Services.Ref(binding.Service),
		ServiceKey:   binding.Service,
		Service:      kube.Services.Get(s, binding.Service),
		Port:         binding.Port,
		Binding:      binding,
		NodeSelector: binding.NodeSelector,
		ManagesRules: fact.Known(binding.Networking, binding.From),
		TargetType:   fact.Unknown[inet.TargetType](aws.TargetGroups.GapForMore(s)),
	}
	targets := binding.TargetType
	if group, ok := aws.TargetGroups.Find(s, binding.TargetGroup); ok {
		targets = cmp.Or(targets, group.Type) // as the controller's webhook fills it in
	}
	if targets != "" {
		b.setTargetType(string(targets), "TargetGroupBinding "+binding.Name, binding.From)
	}
	return b
}

var backendsByBinding = snapshot.Derive(func(s *snapshot.Snapshot) map[string]*Backend {
	index := map[string]*Backend{}
	for _, r := range Requests(s) {
		for _, b := range r.Backends {
			if b.Binding != nil {
				index[b.Binding.Key()] = b
			}
		}
	}
	return index
})

// BackendOfBinding returns the backend that the TargetGroupBinding with the key serves, or nil.
func BackendOfBinding(s *snapshot.Snapshot, key string) *Backend { return backendsByBinding(s)[key] }

// Names returns the subjects under which a controller's log and events speak of the backend.
func (b *Backend) Names() subject.Refs {
	if b.Binding == nil {
		return subject.List(b.Subject)
	}
	return subject.List(b.Subject, kube.Bindings.Ref(b.Binding.Key()))
}
