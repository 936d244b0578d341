// Package proxies tells what the known proxies take on each of their ports: clear text or TLS, with or without the header
// of the PROXY protocol.
//
// It follows ingress-nginx 1.14, Traefik 2 and 3, HAProxy Technologies' controller 1.x to 3.x, Envoy Gateway 1.5 and Istio.
package proxies

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	kube.Pods, kube.Deployments, kube.DaemonSets, kube.StatefulSets, kube.Rollouts, kube.ConfigMaps,
	kube.Gateways, kube.ListenerSets, kube.Namespaces,
	kube.ClientTrafficPolicies, kube.EnvoyPatchPolicies, kube.IstioGateways, kube.EnvoyFilters,
}

// A Proxy is the pods of one workload that listen alike, behind one Service.
type Proxy struct {
	*kube.Listening
	// Pod is one of them, or the next one.
	Pod     *kube.Pod
	Service *kube.Service
}

// A Port is what a proxy does with one of its pod's ports.
type Port struct {
	Number int32
	Use    fact.Fact[Use]
	Header fact.Fact[Header]
}

// A Use says whether a port takes clear text or TLS.
type Use struct {
	kube.PortUse
	Evidence fact.Evidence
}

// A Header says what a port does with the PROXY header. It is never kube.HeaderUnclear.
type Header struct {
	kube.HeaderUse
	// Sources, unless it is empty, holds the only ranges from which it is required. From others it is refused.
	Sources  []netip.Prefix
	Evidence fact.Evidence
	// Setting is what a remedy names: the key of a ConfigMap, of a Gateway, or an entry point. It may be "".
	Setting string
}

// Found is the known proxies behind a Service.
type Found struct {
	All []*Proxy
	// Gap is set if there may be more.
	Gap *fact.Gap
}

// Behind returns those that a Service selects. Where no pod was read, the workloads' templates stand in.
var Behind = snapshot.DeriveBy(func(s *snapshot.Snapshot, service *kube.Service) (found Found) {
	if len(service.Selector) == 0 {
		return found
	}
	pods := xslices.Without(kube.SelectPods(s, service.Namespace, service.Selector), func(pod *kube.Pod) bool {
		return pod.Finished || pod.Deleting
	})
	if rollout, isComing := kube.PodsToCome(s, service); isComing {
		pods = append(pods, kube.NextPod(rollout.Subject, rollout.Template))
	}
	if len(pods) == 0 {
		pods = xslices.Filter(nextPodsIn(s, service.Namespace), func(pod *kube.Pod) bool { return service.Selects(pod.Labels) })
	}
	if len(pods) == 0 {
		found.Gap = kube.Pods.In(s, service.Namespace).Gap()
	}
	for _, pod := range pods {
		for i := range pod.Containers {
			listening, gap := pod.Containers[i].Listening.Fact(pod.From).Unpack()
			found.Gap = cmp.Or(found.Gap, gap)
			isListed := func(p *Proxy) bool { return p.Pod.Lasting() == pod.Lasting() && content.Equal(p.Listening, listening) }
			if listening != nil && !slices.ContainsFunc(found.All, isListed) {
				found.All = append(found.All, &Proxy{listening, pod, service})
			}
		}
	}
	return found
})

var nextPodsIn = snapshot.DeriveBy(func(s *snapshot.Snapshot, namespace string) (pods []*kube.Pod) {
	for _, kind := range []*snapshot.KindOf[*kube.Workload]{kube.Deployments, kube.DaemonSets} {
		for _, w := range kind.SeenIn(s, namespace) {
			pods = append(pods, kube.NextPod(kind.Ref(w.Key()), w))
		}
	}
	return pods
})

// Name returns the proxy as a sentence names it.
func (p *Proxy) Name() string { return string(p.Proxy) }

// On returns what the proxy does with a port of its pod. It is absent for a port that is none of the proxy's.
func (p *Proxy) On(s *snapshot.Snapshot, number int32) fact.Fact[Port] {
	switch {
	case number == 0:
		return fact.Absent[Port](p.Pod.From)
	case p.IsHidden:
		return fact.Unknown[Port](fact.Need("the settings of "+p.Name()+" that come from a file or a variable",
			"its manifest with them spelt out as arguments"))
	case p.Proxy == kube.EnvoyGateway:
		return p.onEnvoy(s, number)
	case p.Proxy == kube.IstioGateway:
		return p.onIstio(s, number)
	}
	own, listens := xslices.Find(p.Ports, func(port kube.ProxyPort) bool { return port.Number == number })
	if !listens {
		return fact.Absent[Port](p.Pod.From)
	}
	if own.Use == kube.HealthPort {
		return p.healthPort(number)
	}
	port := Port{Number: number, Use: p.use(own.Use, number, "--"+own.Name, p.Pod.From)}
	if p.Proxy == kube.Traefik {
		port.Use, port.Header = p.use(own.Use, number, "entry point "+own.Name, p.Pod.From), p.headerOfEntryPoint(own)
	} else {
		port.Header = p.headerInConfigMap(s)
	}
	return fact.Known(port, p.Pod.From)
}

var useTexts = map[kube.PortUse]string{
	kube.ClearPort: "clear text", kube.TLSPort: "TLS", kube.EitherPort: "clear text or TLS", kube.HealthPort: "health checks",
}

// use takes what decides it, in words.
func (p *Proxy) use(use kube.PortUse, number int32, by string, from fact.Origin) fact.Fact[Use] {
	shown := fact.Shows(p.portName(number), "takes "+useTexts[use]+" ("+by+")", from).About(p.Pod.Lasting())
	return fact.Known(Use{use, shown}, from)
}

func (p *Proxy) portName(number int32) string {
	return "port " + strconv.Itoa(int(number)) + " of " + p.Pod.Lasting().String()
}

func header(use kube.HeaderUse, setting string, shown fact.Evidence) fact.Fact[Header] {
	return fact.Known(Header{HeaderUse: use, Setting: setting, Evidence: shown}, shown.From)
}

func (p *Proxy) healthPort(number int32) fact.Fact[Port] {
	shown := fact.Shows(p.portName(number), "is for health checks, and never takes the header", p.Pod.From).About(p.Pod.Lasting())
	return fact.Known(Port{number, fact.Known(Use{kube.HealthPort, shown}, shown.From), header(kube.HeaderRefused, "", shown)},
		shown.From)
}

func (p *Proxy) headerOfEntryPoint(point kube.ProxyPort) fact.Fact[Header] {
	use, value := kube.HeaderRefused, "not set"
	if point.TakesHeader {
		use, value = kube.HeaderOptional, "set"
	}
	name := "--entryPoints." + point.Name + ".proxyProtocol of " + p.Pod.Lasting().String()
	return header(use, point.Name, fact.Shows(name, value, p.Pod.From).About(p.Pod.Lasting()))
}

// headerSettings is absent if the proxy's ConfigMap does not exist.
func (p *Proxy) headerSettings(s *snapshot.Snapshot) fact.Fact[kube.HeaderSettings] {
	return fact.Then(kube.ConfigMaps.Get(s, p.ConfigMap), func(m *kube.ConfigMap) fact.Fact[kube.HeaderSettings] {
		settings := m.Header.Fact(m.From)
		if settings.Or(kube.HeaderSettings{}).IsUnclear {
			return fact.Unknown[kube.HeaderSettings](fact.Need("the setting for the PROXY protocol in ConfigMap "+m.Key()+
				", which does not parse or has a placeholder", "check it as it is applied"))
		}
		return settings
	})
}

// headerInConfigMap is for ingress-nginx and HAProxy, where one key holds for the clear port and the TLS port.
func (p *Proxy) headerInConfigMap(s *snapshot.Snapshot) fact.Fact[Header] {
	key := kube.NginxHeaderKey
	if p.Proxy == kube.HAProxy {
		key = kube.HAProxyHeaderKey
	}
	if p.ConfigMap == "" {
		shown := fact.Shows("--configmap of "+p.Pod.Lasting().String(), "not set, and so neither is "+key, p.Pod.From)
		return header(kube.HeaderRefused, "", shown.About(p.Pod.Lasting()))
	}
	found := p.headerSettings(s)
	settings, gap := found.Unpack()
	shown := fact.Shows(key+" in ConfigMap "+p.ConfigMap, "off", found.From()).About(kube.ConfigMaps.Ref(p.ConfigMap))
	switch {
	case gap != nil:
		return fact.Unknown[Header](gap)
	case found.IsAbsent():
		shown = fact.ShowsAbsence(shown.Fact, "off, since there is no such ConfigMap", found.From())
	case p.Proxy == kube.IngressNginx && settings.Nginx:
		shown.Value = "true"
		return header(kube.HeaderRequired, p.ConfigMap, shown)
	case p.Proxy == kube.HAProxy && len(settings.Sources) > 0:
		shown.Value = prose.Commas(xslices.Map(settings.Sources, netip.Prefix.String))
		return fact.Known(Header{kube.HeaderRequired, settings.Sources, shown, p.ConfigMap}, shown.From)
	}
	return header(kube.HeaderRefused, p.ConfigMap, shown)
}
