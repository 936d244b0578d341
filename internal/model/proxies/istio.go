package proxies

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// istioHealthPorts belong to the agent and to Envoy's bootstrap file, which no Gateway changes.
var istioHealthPorts = []int32{15020, 15021, 15090}

// gatewayLabels name the Gateway of the Gateway API for which Istio has made a pod.
var gatewayLabels = []string{"gateway.networking.k8s.io/gateway-name", "istio.io/gateway-name"}

func (p *Proxy) onIstio(s *snapshot.Snapshot, number int32) fact.Fact[Port] {
	if slices.Contains(istioHealthPorts, number) {
		return p.healthPort(number)
	}
	return fact.Known(Port{Number: number, Use: p.useOnIstio(s, number), Header: p.headerOnIstio(s, number)}, p.Pod.From)
}

func (p *Proxy) gatewayName() string {
	for _, key := range gatewayLabels {
		if name := p.Pod.Labels[key]; name != "" {
			return name
		}
	}
	return ""
}

func (p *Proxy) has(selector map[string]string) bool {
	return labels.SelectorFromValidatedSet(selector).Matches(labels.Set(p.Pod.Labels))
}

// podPort mirrors resolvePorts: a server's port is the Service's, if that has the number.
func (p *Proxy) podPort(number int32) int32 {
	if port, ok := p.Service.Port(intstr.FromInt32(number)); ok {
		return targets.PodPort(port.Target, p.Pod)
	}
	return number
}

// useOnIstio is absent if no server is on the port.
func (p *Proxy) useOnIstio(s *snapshot.Snapshot, number int32) fact.Fact[Use] {
	var uses []fact.Fact[Use]
	gap := kube.IstioGateways.Incomplete(s)
	if name := p.gatewayName(); name != "" {
		var gateway *kube.Gateway
		if gateway, gap = kube.Gateways.Get(s, p.Pod.Namespace+"/"+name).Unpack(); gateway != nil {
			for _, l := range gateways.ListenersOf(s, gateway) {
				if l.Gap == nil && p.podPort(l.Port) == number {
					uses = append(uses, p.useOfListener(l, number))
				}
			}
		}
	}
	for _, servers := range kube.IstioGateways.Seen(s) {
		for _, port := range servers.Ports {
			if p.podPort(port.Number) == number && p.has(servers.Selector) {
				uses = append(uses, p.use(port.Use, number, "a server of Istio's Gateway "+servers.Key(), servers.From))
			}
		}
	}
	switch {
	case gap != nil:
		return fact.Unknown[Use](gap)
	case len(uses) == 0:
		return fact.Absent[Use](p.Pod.From)
	}
	return sharedUse(uses)
}

func (p *Proxy) headerOnIstio(s *snapshot.Snapshot, number int32) fact.Fact[Header] {
	const setting = "gatewayTopology.proxyProtocol"
	patched := p.headerByFilters(s, number)
	shown := fact.Shows(setting+" of "+p.Pod.Lasting().String(), "set", p.Pod.From).About(p.Pod.Lasting())
	mesh := p.headerSettings(s)
	switch settings, gap := mesh.Unpack(); {
	case p.RequiresHeader:
	case settings.Mesh:
		shown = fact.Shows(setting+" in ConfigMap "+p.ConfigMap, "set", mesh.From()).About(kube.ConfigMaps.Ref(p.ConfigMap))
	case !patched.IsAbsent():
		return patched
	case gap != nil:
		return fact.Unknown[Header](gap)
	case mesh.IsAbsent():
		return fact.Unknown[Header](fact.Need("the mesh's settings, which are not in ConfigMap "+p.ConfigMap,
			"see defaultConfig in the ConfigMap of the gateway's istiod"))
	default:
		shown.Value = "set neither in its annotation proxy.istio.io/config nor for the mesh, and no EnvoyFilter adds the header"
		return header(kube.HeaderRefused, "", shown)
	}
	required := header(kube.HeaderRequired, "", shown)
	// A filter may make it optional. One that was not read is not expected to undo what the pod asks for.
	if patched.IsAbsent() || len(p.filters(s)) == 0 {
		return required
	}
	return sharedHeader([]fact.Fact[Header]{required, patched})
}

// filters returns those that were read, and that touch the header on the pod.
func (p *Proxy) filters(s *snapshot.Snapshot) (all []*kube.EnvoyFilter) {
	root, _, _ := strings.Cut(p.ConfigMap, "/")
	isOwn := func(ref kube.PolicyRef) bool {
		return ref.Kind == "GatewayClass" || (ref.Kind == kube.GatewayKind && ref.Name == p.gatewayName())
	}
	for _, namespace := range slices.Compact([]string{root, p.Pod.Namespace}) {
		for _, filter := range kube.EnvoyFilters.SeenIn(s, namespace) {
			if len(filter.Patches) > 0 && p.has(filter.Selector) &&
				(len(filter.Targets) == 0 || (p.gatewayName() != "" && slices.ContainsFunc(filter.Targets, isOwn))) {
				all = append(all, filter)
			}
		}
	}
	return all
}

// headerByFilters is absent if no EnvoyFilter touches the header on the port.
func (p *Proxy) headerByFilters(s *snapshot.Snapshot, number int32) fact.Fact[Header] {
	var headers []fact.Fact[Header]
	for _, filter := range p.filters(s) {
		for _, patch := range filter.Patches {
			switch {
			case patch.Port != 0 && patch.Port != number && p.podPort(patch.Port) != number:
			// Releases differ in whether a patch may name the Service's port.
			case patch.Header == kube.HeaderUnclear || (patch.Port != 0 && patch.Port != number):
				return fact.Unknown[Header](
					fact.Need("what EnvoyFilter "+filter.Key()+" does with the PROXY header", "read that filter"))
			default:
				shown := fact.Shows("PROXY header by EnvoyFilter "+filter.Key(), string(patch.Header), filter.From)
				headers = append(headers, header(patch.Header, "", shown.About(kube.EnvoyFilters.Ref(filter.Key()))))
			}
		}
	}
	root, _, _ := strings.Cut(p.ConfigMap, "/")
	switch gap := fact.FirstGap(kube.EnvoyFilters.In(s, p.Pod.Namespace).Gap(), kube.EnvoyFilters.In(s, root).Gap()); {
	case len(headers) > 0:
		return sharedHeader(headers)
	case gap != nil:
		return fact.Unknown[Header](gap)
	}
	return fact.Absent[Header](p.Pod.From)
}
