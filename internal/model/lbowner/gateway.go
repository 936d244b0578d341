package lbowner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func gatewayRequests(s *snapshot.Snapshot) (requests []*Request) {
	for _, gateway := range kube.Gateways.Seen(s) {
		if r := gatewayRequest(s, gateway); r != nil {
			requests = append(requests, r)
		}
	}
	return requests
}

// gatewayRequest returns nil for a Gateway that is another controller's, or nobody's.
// Another vendor's proxy has a Service, which is the request for its load balancer.
func gatewayRequest(s *snapshot.Snapshot, gateway *kube.Gateway) *Request {
	serving := gateways.ServingOf(s, gateway)
	r := &Request{
		Subjects: subject.List(gateway.Subject()), Gateway: gateway,
		Controller: controllers.LoadBalancer(s)[0], Type: serving.Type, Steps: serving.Steps,
	}
	switch {
	case gateway.Deleting:
		return nil
	case serving.Type == "" && (serving.Gap == nil || serving.Class != nil || !mayBeOurs(s, gateway)):
		return nil
	case serving.Obstacle != gateways.NoObstacle && len(gateway.Addresses) == 0:
		return nil
	case serving.Controller == nil:
		r.Existing = existingOfGateway(s, r)
		r.Type = r.Existing.Or(&aws.Balancer{}).Type
		return r.undecided(serving.Gap)
	}
	r.Owner, r.Controller, r.Config = LoadBalancerController, serving.Controller, gateways.ConfigOf(s, gateway)
	r.Existing = existingOfGateway(s, r)
	r.Gap = r.Config.Gap
	if !serving.IsExpected {
		r.Gap = fact.FirstGap(serving.Gap, r.Gap)
	}
	if dangling := r.Config.Dangling; dangling != nil {
		if r.Existing.IsAbsent() {
			return nil
		}
		r.Gap = fact.Need(
			"the configuration of "+gateway.Subject().String(),
			"mend it; until then the controller changes nothing",
		)
	}
	if r.Gap != nil {
		r.undecided(r.Gap)
	} else {
		r.readGateway()
	}
	r.addRoutes(s)
	return r
}

// mayBeOurs is for a Gateway whose class was not read. Another vendor's has the address of its proxy's Service.
func mayBeOurs(s *snapshot.Snapshot, gateway *kube.Gateway) bool {
	if len(gateway.Addresses) == 0 {
		return gateways.MayServe(s)
	}
	return strings.Contains(strings.ToLower(gateway.Addresses[0]), ".elb.") && len(gateways.ProxyServices(s, gateway)) == 0
}

func existingOfGateway(s *snapshot.Snapshot, r *Request) fact.Fact[*aws.Balancer] {
	if len(r.Gateway.Addresses) > 0 {
		return atAddress(s, r, r.Gateway.Addresses)
	}
	var name string
	if r.Config != nil {
		name, _ = gateways.Field(r.Config, func(c *kube.BalancerConfig) string { return c.BalancerName })
	}
	return ofStack(s, r, stack{"gateway", r.Gateway.Key()}, name)
}

// readGateway fills in what the configuration says of the load balancer.
func (r *Request) readGateway() {
	r.Asked = defaultScheme(r)
	if scheme, by := r.Config.Scheme(); by != nil {
		r.Asked = schemeFact(scheme, by.From)
	}
	addressType, _ := gateways.Field(r.Config, func(c *kube.BalancerConfig) string { return c.AddressType })
	r.DualStack = strings.HasPrefix(addressType, "dualstack")
	if names, by := r.Config.Subnets(); len(names) > 0 {
		r.Subnets = SubnetChoice{Named: names, Config: by, From: by.From}
	} else if tags, by := r.Config.SubnetTags(); len(tags) > 0 {
		r.Subnets = SubnetChoice{Tags: tags, Config: by, From: by.From}
	}
}

// addRoutes gives the request a backend for each Service port of each route, as the controller makes a target group for each.
// It leaves out those that the controller drops, which backend-missing reports.
func (r *Request) addRoutes(s *snapshot.Snapshot) {
	type key struct {
		route   *kube.Route
		service string
		port    int32
	}
	made := map[key]*Backend{}
	for _, port := range gateways.PortsOf(s, r.Gateway) {
		for _, route := range port.Routes {
			for _, ref := range route.Backends {
				if ref.Kind != kube.ServiceKind || gateways.MayRefer(s, route, ref.Key).Is(false) || lacksPort(s, ref) {
					continue
				}
				k := key{route, ref.Key, ref.Port}
				if made[k] == nil {
					made[k] = r.routeBackend(s, route, ref, port)
					r.Backends = append(r.Backends, made[k])
				}
				made[k].Listeners = xslices.AppendNew(made[k].Listeners, port)
			}
		}
	}
}

func lacksPort(s *snapshot.Snapshot, ref kube.RouteBackend) bool {
	service, ok := kube.Services.Find(s, ref.Key)
	if !ok {
		return false
	}
	_, has := service.Port(intstr.FromInt32(ref.Port))
	return !has
}

func (r *Request) routeBackend(s *snapshot.Snapshot, route *kube.Route, ref kube.RouteBackend, port *gateways.Port) *Backend {
	b := &Backend{
		Request:    r,
		Subject:    route.Subject(),
		ServiceKey: ref.Key,
		Service:    kube.Services.Get(s, ref.Key),
		Port:       intstr.FromInt32(ref.Port),
		Route:      route,
		Settings:   gateways.TargetsOf(s, r.Config, route, ref.Key),
	}
	// Without the grant, or beside an older route that was not read, it may be no backend at all.
	uncertain := gateways.MayRefer(s, route, ref.Key).Gap()
	if r.Type == aws.Network {
		uncertain = fact.FirstGap(uncertain, port.Gap)
	}
	b.NodeSelector = ptr.Deref(b.Settings.NodeSelector, "")
	layer, isSet := b.Settings.Setter(kube.TargetSettings.HasTargetType)
	switch gap := fact.FirstGap(r.Gap, uncertain, b.Settings.Gap, b.Service.Gap()); {
	case gap != nil:
		b.TargetType = fact.Unknown[inet.TargetType](gap)
	case isSet:
		b.setTargetType(layer.TargetType, "TargetGroupConfiguration "+layer.Config.Key(), layer.Config.From)
	default:
		b.setDefaultTargetType(route.From)
	}
	b.ManagesRules = fact.Unknown[bool](r.Gap)
	if r.Gap == nil {
		manages, by := r.Config.ManagesRules(r.Type)
		b.ManagesRules = fact.Known(manages, cmp.Or(by, &kube.BalancerConfig{Meta: r.Gateway.Meta}).From)
	}
	b.bind(s, func(l map[string]string) bool {
		prefix := GatewayTagPrefix(r.Type)
		return l[prefix+"stack-namespace"]+"/"+l[prefix+"stack-name"] == r.Gateway.Key()
	})
	return b
}

// GatewayTagPrefix returns how the tags and labels begin that the controller puts on what it makes for a Gateway.
func GatewayTagPrefix(balancer aws.BalancerType) string {
	if balancer == aws.Application {
		return "gateway.k8s.aws.alb/"
	}
	return "gateway.k8s.aws.nlb/"
}

// IsMadeForGateway reports whether the controller has made a binding for a Gateway's route.
func IsMadeForGateway(binding *kube.Binding) bool {
	return binding.Labels[GatewayTagPrefix(aws.Application)+"stack-name"] != "" ||
		binding.Labels[GatewayTagPrefix(aws.Network)+"stack-name"] != ""
}

// ResourceID returns what the controller's tag says that the backend's target group is for.
func (b *Backend) ResourceID() string {
	switch {
	case b.Route != nil:
		port, _ := b.Service.Or(&kube.Service{}).Port(b.Port)
		return b.routeID() + port.Target.String()
	case b.Ingress != nil:
		return b.Ingress.Key() + "-" + b.ServiceKey[len(b.Ingress.Namespace)+1:] + ":" + b.Port.String()
	}
	return b.ServiceKey + ":" + b.Port.String()
}

// routeID returns the ResourceID of a route's backend, less the pods' port.
func (b *Backend) routeID() string {
	service := strings.Replace(b.ServiceKey, "/", "-", 1)
	return fmt.Sprintf("%s:%s-%s:%s-%s:", b.Request.Gateway.Key(), b.Route.Namespace, b.Route.Name, b.Route.Kind, service)
}

// isAnotherRoutes reports whether a binding is seen to be for another route to the same Service port.
// Each has a target group of its own, whose name begins as the route's.
func (b *Backend) isAnotherRoutes(s *snapshot.Snapshot, binding *kube.Binding) bool {
	if b.Route == nil {
		return false
	}
	if tag := aws.TagsOf(s, binding.TargetGroup)[GatewayTagPrefix(b.Request.Type)+"resource"]; tag != "" {
		return !strings.HasPrefix(tag, b.routeID())
	}
	return strings.HasPrefix(binding.Name, "k8s-") && !strings.HasPrefix(binding.Name, namePrefix(b.Route.Key()))
}

// isReconfigured reports whether a change has a part in a Gateway's load balancer other than through the Gateway itself.
func (r *Request) isReconfigured() bool {
	return r.Config != nil && slices.ContainsFunc(r.Config.Layers, (*kube.BalancerConfig).IsProposed)
}

// UnlistedGateways returns the gap of each list that was not read, and may hold Gateways that the AWS Load Balancer Controller
// serves, or their routes.
var UnlistedGateways = snapshot.Derive(func(s *snapshot.Snapshot) (gaps []*fact.Gap) {
	if gateways.MayServe(s) && gateways.MayBeInUse(s) {
		gaps = append(gaps, kube.Gateways.Unlisted(s))
	}
	for _, r := range Requests(s) {
		if r.Gateway != nil {
			gaps = append(gaps, gateways.UnlistedRoutes(s, r.Gateway)...)
		}
		// Its bindings show only the backends of today, which a change may move.
		if r.Gateway != nil && s.Before != nil {
			gaps = append(gaps, r.Gap)
		}
	}
	return xslices.Distinct(gaps)
})
