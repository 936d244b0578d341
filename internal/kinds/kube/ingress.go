package kube

import (
	"cmp"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Ingresses is the kind of Ingress objects.
var Ingresses = define(Type{
	ID: "ingresses", Object: "Ingress", Namespaced: true,
	Annotation: balancerAnnotation, Terraform: "ingress",
}, version(convertIngress, "networking.k8s.io/v1"), version(convertOldIngress, "networking.k8s.io/v1beta1", "extensions/v1beta1"))

// An Ingress is a Kubernetes Ingress of any API version.
type Ingress struct {
	Meta
	ClassName string           `json:"ClassName"`
	Backends  []IngressBackend `json:"Backends"`
	Paths     []IngressPath    `json:"Paths"`
	Addresses []string         `json:"Addresses"`
	// TLSHosts holds the hosts that it has a certificate for.
	TLSHosts []string `json:"TLSHosts"`
	// TLSSecret is the name of its first certificate, or "".
	TLSSecret string `json:"TLSSecret"`
	// HasDefault is set if it has a default backend.
	HasDefault bool `json:"HasDefault"`
	// BareHosts holds those of the rules that have no path.
	BareHosts snapshot.Added[[]string] `json:"BareHosts"`
}

// Subject returns the Ingress as findings name it.
func (in *Ingress) Subject() subject.Ref { return Ingresses.Ref(in.Key()) }

// NginxPrefix begins the annotations of ingress-nginx.
const NginxPrefix = "nginx.ingress.kubernetes.io/"

// An IngressPath is one path of a rule. Host is "" for any, and Type "" if none is given.
type IngressPath struct {
	Host string `json:"Host"`
	Path string `json:"Path"`
	Type string `json:"Type"`
	IngressBackend
}

// An IngressBackend is a Service port that an Ingress routes to.
type IngressBackend struct {
	Service string             `json:"Service"`
	Port    intstr.IntOrString `json:"Port"`
}

func addBackend(ingress *Ingress, backend IngressBackend) IngressBackend {
	if backend.Service != "" {
		ingress.Backends = xslices.AppendNew(ingress.Backends, backend)
	}
	return backend
}

func addAddress(ingress *Ingress, hostname, ip string) {
	if !ingress.Proposed {
		ingress.Addresses = append(ingress.Addresses, cmp.Or(hostname, ip))
	}
}

func convertIngress(in *networkingv1.Ingress, meta Meta) *Ingress {
	ingress := &Ingress{Meta: meta, ClassName: ptr.Deref(in.Spec.IngressClassName, ""), HasDefault: in.Spec.DefaultBackend != nil}
	backendOf := func(backend *networkingv1.IngressBackend) (found IngressBackend) {
		if backend != nil && backend.Service != nil {
			found = IngressBackend{Service: backend.Service.Name, Port: intstr.FromInt32(backend.Service.Port.Number)}
			if name := backend.Service.Port.Name; name != "" {
				found.Port = intstr.FromString(name)
			}
		}
		return addBackend(ingress, found)
	}
	backendOf(in.Spec.DefaultBackend)
	var bare []string
	for _, rule := range in.Spec.Rules {
		if rule.HTTP == nil {
			bare = append(bare, rule.Host)
		}
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			ingress.Paths = append(
				ingress.Paths,
				IngressPath{
					Host:           rule.Host,
					Path:           path.Path,
					Type:           string(ptr.Deref(path.PathType, "")),
					IngressBackend: backendOf(&path.Backend),
				},
			)
		}
	}
	ingress.BareHosts = snapshot.Keep(bare)
	for _, tls := range in.Spec.TLS {
		addTLS(ingress, tls)
	}
	for _, address := range in.Status.LoadBalancer.Ingress {
		addAddress(ingress, address.Hostname, address.IP)
	}

	return ingress
}

func convertOldIngress(in *networkingv1beta1.Ingress, meta Meta) *Ingress {
	ingress := &Ingress{Meta: meta, ClassName: ptr.Deref(in.Spec.IngressClassName, ""), HasDefault: in.Spec.Backend != nil}
	if backend := in.Spec.Backend; backend != nil {
		addBackend(ingress, IngressBackend{Service: backend.ServiceName, Port: backend.ServicePort})
	}
	var bare []string
	for _, rule := range in.Spec.Rules {
		if rule.HTTP == nil {
			bare = append(bare, rule.Host)
		}
		for _, path := range ptr.Deref(rule.HTTP, networkingv1beta1.HTTPIngressRuleValue{}).Paths {
			backend := addBackend(ingress, IngressBackend{Service: path.Backend.ServiceName, Port: path.Backend.ServicePort})
			ingress.Paths = append(ingress.Paths, IngressPath{
				Host: rule.Host, Path: path.Path, Type: string(ptr.Deref(path.PathType, "")), IngressBackend: backend,
			})
		}
	}
	ingress.BareHosts = snapshot.Keep(bare)
	for _, tls := range in.Spec.TLS {
		addTLS(ingress, networkingv1.IngressTLS(tls))
	}
	for _, address := range in.Status.LoadBalancer.Ingress {
		addAddress(ingress, address.Hostname, address.IP)
	}
	return ingress
}

func addTLS(ingress *Ingress, tls networkingv1.IngressTLS) {
	ingress.TLSHosts = append(ingress.TLSHosts, tls.Hosts...)
	ingress.TLSSecret = cmp.Or(ingress.TLSSecret, tls.SecretName)
}

// Inherit keeps the status, and the class that it was given.
func (in *Ingress) Inherit(present snapshot.Record) {
	old := present.(*Ingress)
	in.Meta.Inherit(old)
	in.Addresses = old.Addresses
	in.ClassName = cmp.Or(in.ClassName, old.ClassName)
}

// BalancerHosts returns the names, in lower case, that the status of any Service, Ingress or Gateway in the reads has.
func BalancerHosts(reads snapshot.Reads) map[string]bool {
	var names []string
	for _, service := range Services.ReadIn(reads...) {
		names = append(names, service.Addresses...)
	}
	for _, ingress := range Ingresses.ReadIn(reads...) {
		names = append(names, ingress.Addresses...)
	}
	for _, gateway := range Gateways.ReadIn(reads...) {
		names = append(names, gateway.Addresses...)
	}
	hosts := map[string]bool{}
	for _, name := range names {
		hosts[strings.ToLower(name)] = true
	}
	return hosts
}
