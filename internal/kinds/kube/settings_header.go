package kube

import (
	"net/netip"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/placeholder"
)

// The keys with which ingress-nginx and HAProxy's controller ask for the PROXY header.
const (
	NginxHeaderKey   = "use-proxy-protocol"
	HAProxyHeaderKey = "proxy-protocol"
)

// HeaderSettings is what a ConfigMap says of the PROXY header, to whichever proxy reads it.
type HeaderSettings struct {
	Nginx bool `json:"Nginx"`
	// Sources are the ranges from which HAProxy requires it.
	Sources []netip.Prefix `json:"Sources"`
	// Mesh is set if Istio's defaults for all proxies ask for it.
	Mesh bool `json:"Mesh"`
	// IsUnclear is set if one of them has a placeholder, or did not parse.
	IsUnclear bool `json:"IsUnclear"`
}

func headerSettingsOf(in *corev1.ConfigMap, meta Meta) (h HeaderSettings) {
	h.Nginx, _ = strconv.ParseBool(in.Data[NginxHeaderKey]) // ingress-nginx keeps its default for any other text
	h.IsUnclear = placeholder.In(in.Data[NginxHeaderKey])
	for _, source := range strings.Fields(strings.ReplaceAll(in.Data[HAProxyHeaderKey], ",", " ")) {
		prefix, err := netip.ParsePrefix(source)
		if address, addressErr := netip.ParseAddr(source); addressErr == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			h.IsUnclear = true
			continue
		}
		h.Sources = append(h.Sources, prefix.Masked())
	}
	if strings.HasPrefix(meta.Name, "istio") {
		has, isParsed := hasMember(in.Data["mesh"], "defaultConfig", "gatewayTopology", "proxyProtocol")
		h.Mesh, h.IsUnclear = has, h.IsUnclear || !isParsed
	}
	return h
}
