package targets

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// StreamNeeds is what tells whether a load balancer speaks TLS to a backend.
var StreamNeeds = snapshot.Inputs{lbowner.Needs, aws.Listeners}

// A Stream is what a load balancer itself says to a backend.
type Stream struct {
	IsTLS    bool
	Evidence fact.EvidenceList
}

// StreamOf is absent where the load balancer passes on whatever the client sends.
func StreamOf(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[Stream] {
	protocol := askedProtocol(b)
	name := "protocol from the load balancer to " + b.ServiceKey + ":" + b.Port.String()
	if group, ok := presentRecord(s, b); ok && group.Protocol != "" {
		protocol, name = fact.Known(group.Protocol, group.From), "protocol of target group "+group.Name
	} else if protocol.IsAbsent() {
		protocol = fact.Unknown[string](aws.TargetGroups.GapForMore(s))
	}
	return fact.Then(protocol, func(own string) fact.Fact[Stream] {
		stream := Stream{IsTLS: own == "HTTPS" || own == "TLS" || own == "SSL"}
		stream.Evidence.Show(name, own, protocol.From())
		if strings.HasPrefix(own, "HTTP") {
			return fact.Known(stream, protocol.From())
		}
		return fact.Map(endOfTLS(s, b), func(shown fact.Evidence) Stream {
			return Stream{stream.IsTLS, append(fact.EvidenceList{shown}, stream.Evidence...)}
		})
	})
}

// askedProtocol returns that of the group which the owner makes, or of a classic load balancer's way to its instances.
// It is absent for a group that was made elsewhere.
func askedProtocol(b *lbowner.Backend) fact.Fact[string] {
	r := b.Request
	switch {
	case r.Gap != nil:
		return fact.Unknown[string](r.Gap)
	case b.Route != nil:
		return protocolOfRoute(b)
	case b.Ingress != nil:
		const key = lbannotation.IngressPrefix + "backend-protocol"
		object := &b.Ingress.Meta
		if service, ok := b.Service.Get(); ok && service.Annotations[key] != "" {
			object = &service.Meta
		}
		if gap := fact.FirstGap(b.Service.Gap(), object.Unfilled(object.Annotations[key])); gap != nil {
			return fact.Unknown[string](gap)
		}
		return fact.Known(cmp.Or(object.Annotations[key], "HTTP"), object.From)
	case r.Service != nil && b.Service.Is(r.Service):
		return protocolOfService(b)
	}
	return fact.Absent[string](originOf(b))
}

func protocolOfRoute(b *lbowner.Backend) fact.Fact[string] {
	layer, isSet := b.Settings.Setter(func(t kube.TargetSettings) bool { return t.Protocol != "" })
	switch {
	case slices.ContainsFunc(b.Listeners, func(p *gateways.Port) bool { return p.Protocol == "TCP_UDP" }):
		return fact.Known("TCP_UDP", b.Request.Gateway.From)
	case b.Settings.Gap != nil:
		return fact.Unknown[string](b.Settings.Gap)
	case isSet:
		return fact.Known(layer.Protocol, layer.Config.From)
	case b.Route.Kind == kube.GRPCRouteKind:
		return fact.Known("HTTP", b.Route.From)
	}
	return fact.Known(strings.TrimSuffix(b.Route.Kind, "Route"), b.Route.From)
}

// protocolOfService mirrors buildProtocols, and the cloud controller's buildListener.
func protocolOfService(b *lbowner.Backend) fact.Fact[string] {
	service := b.Request.Service
	port, _ := service.Port(b.Port)
	if port.Protocol == inet.UDP {
		return fact.Known("UDP", service.From)
	}
	asked, ends := service.Annotations[lbannotation.ServicePrefix+"backend-protocol"], certificateOn(service, port)
	switch gap := fact.FirstGap(ends.Gap(), service.Unfilled(asked)); {
	case gap != nil:
		return fact.Unknown[string](gap)
	case b.Request.Type == aws.Classic && (asked == "http" || (ends.IsKnown() && asked != "")):
		return fact.Known(strings.ToUpper(asked), service.From)
	case ends.IsKnown() && asked == "ssl":
		return fact.Known("TLS", service.From)
	}
	return fact.Known("TCP", service.From)
}

// certificateOn shows the annotation by which a Service's load balancer ends TLS on a port. It is absent if none does.
func certificateOn(service *kube.Service, port kube.ServicePort) fact.Fact[fact.Evidence] {
	const certificate, only = lbannotation.ServicePrefix + "ssl-cert", lbannotation.ServicePrefix + "ssl-ports"
	ports, number := lbannotation.SplitList(service.Annotations[only]), strconv.Itoa(int(port.Port))
	isListed := func(entry string) bool { return entry == "*" || entry == number || entry == port.Name }
	switch gap := service.Unfilled(ports...); {
	case service.Annotations[certificate] == "" || port.Protocol == inet.UDP:
	case gap != nil:
		return fact.Unknown[fact.Evidence](gap)
	case len(ports) == 0 || slices.ContainsFunc(ports, isListed):
		shown := fact.Shows("port "+number+" of "+service.Key(), "ends TLS, by "+certificate, service.From)
		return fact.Known(shown, service.From)
	}
	return fact.Absent[fact.Evidence](service.From)
}

// endOfTLS shows a listener before the backend that ends TLS. It is absent if there is none.
func endOfTLS(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[fact.Evidence] {
	r := b.Request
	switch {
	case b.Route != nil:
		port, ends := xslices.Find(b.Listeners, (*gateways.Port).EndsTLS)
		if !ends {
			return fact.Absent[fact.Evidence](r.Gateway.From)
		}
		shown := fact.Shows("port "+strconv.Itoa(int(port.Number))+" of Gateway "+r.Gateway.Key(), "ends TLS", port.From)
		return fact.Known(shown, port.From)
	case r.Service != nil && b.Service.Is(r.Service) && r.Gap == nil:
		port, _ := r.Service.Port(b.Port)
		return certificateOn(r.Service, port)
	}
	group, gap := GroupOf(s, b).Unpack()
	if gap = fact.FirstGap(r.Gap, gap); gap != nil {
		return fact.Unknown[fact.Evidence](gap)
	}
	return fact.Then(r.Existing, func(balancer *aws.Balancer) fact.Fact[fact.Evidence] {
		listed := aws.ListenersBefore(s, balancer, group)
		return fact.Then(listed, func(all []aws.Listener) fact.Fact[fact.Evidence] {
			ending := xslices.Filter(all, func(l aws.Listener) bool { return l.Protocol == "TLS" })
			switch len(ending) {
			case 0:
				return fact.Absent[fact.Evidence](listed.From())
			case len(all):
				shown := fact.Shows("listener "+strconv.Itoa(int(ending[0].Port))+" of "+balancer.Name, "ends TLS", listed.From())
				return fact.Known(shown, listed.From())
			}
			return fact.Unknown[fact.Evidence](
				fact.Need("the one listener that sends to "+aws.TargetGroupName(group), "check again after the apply"))
		})
	})
}

// A Checked is where a network load balancer's health check goes.
type Checked struct {
	IsHTTP bool
	// Port is that of the target, or 0 for the one that gets the traffic.
	Port     int32
	Evidence fact.Evidence
}

// CheckedBy returns the health check that a backend of a network load balancer has, or will get.
func CheckedBy(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[Checked] {
	r := b.Request
	service, exists := b.Service.Get()
	var asked kube.HealthSettings
	switch group, isSeen := presentRecord(s, b); {
	case isSeen:
		return checked(group.HealthCheck.Protocol, group.HealthCheck.Port, "target group "+group.Name, group.From)
	case !exists || !b.TargetType.IsKnown() || askedProtocol(b).IsAbsent():
		return fact.Unknown[Checked](fact.FirstGap(b.Service.Gap(), b.TargetType.Gap(), aws.TargetGroups.GapForMore(s)))
	case b.Route != nil:
		asked = *cmp.Or(b.Settings.HealthCheck, &asked)
	default:
		asked.Protocol = service.Annotations[lbannotation.ServicePrefix+"healthcheck-protocol"]
		asked.Port = service.Annotations[lbannotation.ServicePrefix+"healthcheck-port"]
	}
	if gap := service.Unfilled(asked.Protocol, asked.Port); gap != nil {
		return fact.Unknown[Checked](gap)
	}
	toNodes := b.TargetType.Is(inet.InstanceTargets)
	protocol, ref := "TCP", intstr.Parse(asked.Port)
	port := ref.IntVal
	if toNodes && service.LocalTraffic && service.IsLoadBalancer() && r.Type == aws.Network {
		if protocol = "HTTP"; asked.Port == "" {
			port = cmp.Or(service.HealthCheckNodePort, NodePortToCome)
		}
	}
	if named, ok := service.Port(ref); ok && ref.StrVal != "" {
		if port = named.Target.IntVal; toNodes {
			port = named.NodePort
		}
	}
	return checked(strings.ToUpper(cmp.Or(asked.Protocol, protocol)), port, b.Subject.String(), originOf(b))
}

// NodePortToCome stands for the healthCheckNodePort that a Service has yet to be given.
const NodePortToCome = -1

func checked(protocol string, port int32, of string, from fact.Origin) fact.Fact[Checked] {
	where := "port " + strconv.Itoa(int(port))
	switch port {
	case 0:
		where = "the traffic port"
	case NodePortToCome:
		where = "the Service's healthCheckNodePort"
	}
	shown := fact.Shows("health check of "+of, protocol+" on "+where, from)
	return fact.Known(Checked{IsHTTP: strings.HasPrefix(protocol, "HTTP"), Port: port, Evidence: shown}, from)
}

// IsByKubeProxy reports whether kube-proxy answers the check of instance targets itself.
func (c Checked) IsByKubeProxy(service *kube.Service) bool {
	return c.Port != 0 && slices.Contains([]int32{service.HealthCheckNodePort, NodePortToCome, kubeProxyHealthPort}, c.Port)
}
