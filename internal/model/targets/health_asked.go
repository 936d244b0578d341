package targets

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/placeholder"
)

// askedCheck is a health check as settings spell it. A field that is not set is "".
type askedCheck struct {
	protocol, port, path, codes string
	from                        fact.Origin
}

// HealthCheckOf returns the health check that the AWS Load Balancer Controller gives a backend's target group.
// It is absent if the controller rejects the settings.
func HealthCheckOf(b *lbowner.Backend) fact.Fact[aws.HealthCheck] {
	r := b.Request
	if gap := fact.FirstGap(r.Gap, b.Service.Gap(), b.TargetType.Gap()); gap != nil {
		return fact.Unknown[aws.HealthCheck](gap)
	}
	service, exists := b.Service.Get()
	switch {
	case r.Owner == lbowner.Cloud || (b.Route == nil && b.Ingress == nil && r.Service != service):
		return fact.Unknown[aws.HealthCheck](aws.TargetGroups.Need("the health check of " + b.Subject.String()))
	case !exists || !b.TargetType.IsKnown():
		return fact.Absent[aws.HealthCheck](b.TargetType.From())
	}
	asked, usual := askedOf(b, service), usualOf(b, service)
	check := aws.HealthCheck{Protocol: strings.ToUpper(cmp.Or(asked.protocol, usual.protocol))}
	if check.Protocol != "TCP" {
		check.Path, check.Codes = cmp.Or(asked.path, usual.path), cmp.Or(asked.codes, usual.codes)
	}
	isValid := check.Protocol == "HTTP" || check.Protocol == "HTTPS" || (check.Protocol == "TCP" && r.Type == aws.Network)
	port := checkedPort(b, service, cmp.Or(asked.port, usual.port))
	switch {
	case placeholder.In(asked.protocol + asked.port + asked.path + asked.codes):
		return fact.Unknown[aws.HealthCheck](placeholder.Gap)
	case !isValid:
		return fact.Absent[aws.HealthCheck](asked.from)
	}
	return fact.Then(port, func(number int32) fact.Fact[aws.HealthCheck] {
		check.Port = number
		return fact.Known(check, asked.from)
	})
}

// annotationOf returns one of a backend's annotations. Behind an Ingress, the Service's overrides the Ingress's.
func annotationOf(b *lbowner.Backend, service *kube.Service, name string) string {
	if b.Ingress == nil {
		return service.Annotations[lbannotation.ServicePrefix+name]
	}
	return cmp.Or(service.Annotations[lbannotation.IngressPrefix+name], b.Ingress.Annotations[lbannotation.IngressPrefix+name])
}

func askedOf(b *lbowner.Backend, service *kube.Service) askedCheck {
	if b.Route != nil {
		layer, isSet := b.Settings.Setter(func(t kube.TargetSettings) bool { return t.HealthCheck != nil })
		if !isSet {
			return askedCheck{from: b.Route.From}
		}
		set := layer.HealthCheck
		asked := askedCheck{set.Protocol, set.Port, set.Path, set.HTTPCodes, layer.Config.From}
		if isGRPC(b, service) {
			asked.codes = set.GRPCCodes
		}
		return asked
	}
	asked := askedCheck{
		protocol: annotationOf(b, service, "healthcheck-protocol"),
		port:     annotationOf(b, service, "healthcheck-port"),
		path:     annotationOf(b, service, "healthcheck-path"),
		codes:    annotationOf(b, service, "healthcheck-success-codes"),
		from:     service.From,
	}
	if b.Ingress != nil {
		asked.codes, asked.from = annotationOf(b, service, "success-codes"), b.Ingress.From
	} else if b.Request.Controller.Gate("NLBHealthCheckAdvancedConfig", true).Is(false) {
		asked.codes = ""
	}
	return asked
}

// localPort stands for a Service's healthCheckNodePort. No port can have such a name.
const localPort = "health check node port"

// usualOf returns what holds where nothing is set.
func usualOf(b *lbowner.Backend, service *kube.Service) askedCheck {
	usual := askedCheck{protocol: "TCP", path: "/", codes: "200-399"}
	// Only a LoadBalancer Service has a port for local checks. For a Gateway the controller does not look at the type.
	isLocal := service.LocalTraffic && (service.IsLoadBalancer() || b.Route != nil)
	switch {
	case b.Request.Type == aws.Network && b.TargetType.Is(inet.InstanceTargets) && isLocal:
		usual.protocol, usual.port, usual.path = "HTTP", localPort, "/healthz"
	case b.Request.Type == aws.Network:
	case b.Route != nil:
		usual.protocol = cmp.Or(b.Settings.Protocol, "HTTP")
	default:
		usual.protocol, usual.codes = cmp.Or(annotationOf(b, service, "backend-protocol"), "HTTP"), "200"
	}
	if isGRPC(b, service) {
		usual.path, usual.codes = "/AWS.ALB/healthcheck", "12"
	}
	return usual
}

// isGRPC reports whether the target group speaks gRPC. Behind a Gateway only one of an HTTPS listener does.
func isGRPC(b *lbowner.Backend, service *kube.Service) bool {
	if b.Route == nil {
		return b.Ingress != nil && annotationOf(b, service, "backend-protocol-version") == "GRPC"
	}
	version := b.Settings.ProtocolVersion
	// The group is made for the lowest of its ports.
	lowest := slices.MinFunc(b.Listeners, func(a, b *gateways.Port) int { return cmp.Compare(a.Number, b.Number) })
	return lowest.Protocol == "HTTPS" && (version == "GRPC" || (version == "" && b.Route.Kind == kube.GRPCRouteKind))
}

// checkedPort resolves a number, traffic-port or the name of one of the Service's ports. 0 stands for the traffic port.
func checkedPort(b *lbowner.Backend, service *kube.Service, text string) fact.Fact[int32] {
	ref := intstr.Parse(text)
	port, _ := service.Port(ref)
	var number int32
	switch {
	case text == "" || text == "traffic-port":
		return fact.Of[int32](0)
	case ref.Type == intstr.Int:
		return fact.Of(ref.IntVal)
	case whyUnusable(b, service, text) != "":
		return fact.Absent[int32](service.From)
	case text == localPort:
		number = service.HealthCheckNodePort
	case b.TargetType.Is(inet.IPTargets):
		number = port.Target.IntVal
	default:
		number = port.NodePort
	}
	if number == 0 {
		return fact.Unknown[int32](fact.Need("the node port that Service "+service.Key()+" gets", "check again after the apply"))
	}
	return fact.Of(number)
}

// whyUnusable says why the controller finds no number for a health check's port, or returns "".
func whyUnusable(b *lbowner.Backend, service *kube.Service, text string) string {
	ref := intstr.Parse(text)
	switch port, isNamed := service.Port(ref); {
	case text == "" || text == "traffic-port" || ref.Type == intstr.Int:
	case text == localPort && !service.IsLoadBalancer():
		return "The Service has externalTrafficPolicy: Local, and only one of type LoadBalancer has a health check node port."
	case text == localPort:
	case !isNamed:
		return "The Service has no port of that name."
	case b.TargetType.Is(inet.IPTargets) && port.Target.Type == intstr.String:
		return "The Service's port of that name has a name as its targetPort too, which it does not look up in pods."
	}
	return ""
}

// An UnusablePort is a health check's port that keeps a load balancer from being built.
type UnusablePort struct {
	// Name is as the settings have it, or "" if the port is the controller's own choice.
	Name, Why string
	From      fact.Origin
}

// UnusablePortOf returns that of a backend whose health check the AWS Load Balancer Controller is known to refuse for its port.
func UnusablePortOf(b *lbowner.Backend) (UnusablePort, bool) {
	service, exists := b.Service.Get()
	if !exists || b.Request.Owner != lbowner.LoadBalancerController || !b.TargetType.IsKnown() || !HealthCheckOf(b).IsAbsent() {
		return UnusablePort{}, false
	}
	asked := askedOf(b, service)
	why := whyUnusable(b, service, cmp.Or(asked.port, usualOf(b, service).port))
	return UnusablePort{asked.port, why, asked.from}, why != ""
}
