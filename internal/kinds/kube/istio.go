package kube

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IstioGateways is the kind of Istio's own Gateway objects.
var IstioGateways = define(Type{
	ID: "istio-gateways", Name: "Istio's Gateways", Object: "Gateway", Plural: "gateways", Vendor: "istio",
	Namespaced: true, Unmanaged: true,
}, version(convertIstioServers, "networking.istio.io/v1", "networking.istio.io/v1beta1", "networking.istio.io/v1alpha3"))

// EnvoyFilters is the kind of Istio's EnvoyFilter objects.
var EnvoyFilters = define(Type{
	ID: "envoy-filters", Object: "EnvoyFilter", Namespaced: true, Unmanaged: true,
}, version(convertEnvoyFilter, "networking.istio.io/v1alpha3"))

// IstioServers is one of Istio's Gateways: the ports that it opens on the pods that it selects, in any namespace.
type IstioServers struct {
	Meta
	Selector map[string]string `json:"Selector"`
	// Ports have the numbers of the pods' Service, where that has them.
	Ports []ProxyPort `json:"Ports"`
}

type istioGateway struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selector map[string]string `json:"selector"`
		Servers  []struct {
			Port struct {
				Number   int32  `json:"number"`
				Protocol string `json:"protocol"`
			} `json:"port"`
			TLS struct {
				Mode string `json:"mode"`
			} `json:"tls"`
		} `json:"servers"`
	} `json:"spec"`
}

// UseOfProtocol returns what a listener with the protocol takes, in the terms of Istio or the Gateway API.
func UseOfProtocol(protocol string) PortUse {
	switch strings.ToUpper(protocol) {
	case "HTTP", "HTTP2", "GRPC", "GRPC-WEB":
		return ClearPort
	case "HTTPS", "TLS":
		return TLSPort
	}
	return EitherPort
}

func convertIstioServers(in *istioGateway, meta Meta) *IstioServers {
	out := &IstioServers{Meta: meta, Selector: in.Spec.Selector}
	for _, server := range in.Spec.Servers {
		port := ProxyPort{Number: server.Port.Number, Use: UseOfProtocol(server.Port.Protocol)}
		if port.Use == ClearPort && server.TLS.Mode != "" && server.TLS.Mode != "PASSTHROUGH" {
			port.Use = EitherPort
		}
		out.Ports = append(out.Ports, port)
	}
	return out
}

// An EnvoyFilter keeps of its patches only those that have to do with the PROXY header on a gateway's listeners.
type EnvoyFilter struct {
	Meta
	Selector map[string]string `json:"Selector"`
	Targets  []PolicyRef       `json:"Targets"`
	Patches  []HeaderPatch     `json:"Patches"`
}

// A HeaderPatch changes one port of the pod, or all if Port is 0.
type HeaderPatch struct {
	Port   int32     `json:"Port"`
	Header HeaderUse `json:"Header"`
}

type envoyFilter struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		policyRefs
		Selector struct {
			Labels map[string]string `json:"labels"`
		} `json:"workloadSelector"`
		Patches []envoyPatch `json:"configPatches"`
	} `json:"spec"`
}

type envoyPatch struct {
	ApplyTo string `json:"applyTo"`
	Match   struct {
		Context  string    `json:"context"`
		Proxy    *struct{} `json:"proxy"`
		Listener struct {
			Port   int32  `json:"portNumber"`
			Name   string `json:"name"`
			Filter string `json:"listenerFilter"`
		} `json:"listener"`
	} `json:"match"`
	Patch struct {
		Operation string         `json:"operation"`
		Value     jsontext.Value `json:"value"`
	} `json:"patch"`
}

var (
	headerFilter = regexp.MustCompile(`listener\.proxy_protocol`)
	allowsNone   = regexp.MustCompile(`(?i)"allow_?requests_?without_?proxy_?protocol"\s*:\s*"?true`)
)

// header returns "" for a patch that leaves the header alone.
func (p *envoyPatch) header() HeaderUse {
	listener := p.Match.Listener
	switch adds := headerFilter.Match(p.Patch.Value); {
	case strings.HasPrefix(p.Match.Context, "SIDECAR"), !strings.HasPrefix(p.ApplyTo, "LISTENER"),
		!adds && !headerFilter.MatchString(listener.Filter):
		return ""
	case !adds, p.Match.Proxy != nil, listener.Name != "", p.Patch.Operation == "REMOVE",
		p.ApplyTo == "LISTENER" && p.Patch.Operation != "MERGE":
		return HeaderUnclear
	case allowsNone.Match(p.Patch.Value):
		return HeaderOptional
	}
	return HeaderRequired
}

func convertEnvoyFilter(in *envoyFilter, meta Meta) *EnvoyFilter {
	if isSpecDamaged(&meta) {
		return &EnvoyFilter{Meta: meta, Patches: []HeaderPatch{{Header: HeaderUnclear}}}
	}
	filter := &EnvoyFilter{Meta: meta, Selector: in.Spec.Selector.Labels, Targets: in.Spec.convert()}
	for _, patch := range in.Spec.Patches {
		if use := patch.header(); use != "" {
			filter.Patches = append(filter.Patches, HeaderPatch{Port: patch.Match.Listener.Port, Header: use})
		}
	}
	return filter
}
