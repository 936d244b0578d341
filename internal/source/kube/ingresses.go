package kube

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func addBackend(ingress *snapshot.Ingress, backend snapshot.IngressBackend) snapshot.IngressBackend {
	if backend.Service != "" {
		ingress.Backends = append(ingress.Backends, backend)
	}
	return backend
}

func addAddress(ingress *snapshot.Ingress, hostname, ip string) {
	if !ingress.Proposed {
		ingress.Addresses = append(ingress.Addresses, cmp.Or(hostname, ip))
	}
}

func convertIngress(in *networkingv1.Ingress, meta snapshot.Meta) snapshot.Record {
	ingress := &snapshot.Ingress{Meta: meta, ClassName: ptr.Deref(in.Spec.IngressClassName, ""), HasDefault: in.Spec.DefaultBackend != nil}
	backendOf := func(backend *networkingv1.IngressBackend) (found snapshot.IngressBackend) {
		if backend != nil && backend.Service != nil {
			found = snapshot.IngressBackend{Service: backend.Service.Name, Port: intstr.FromInt32(backend.Service.Port.Number)}
			if name := backend.Service.Port.Name; name != "" {
				found.Port = intstr.FromString(name)
			}
		}
		return addBackend(ingress, found)
	}
	backendOf(in.Spec.DefaultBackend)
	for _, rule := range in.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			ingress.Paths = append(ingress.Paths, snapshot.IngressPath{Host: rule.Host, Path: path.Path, Type: string(ptr.Deref(path.PathType, "")), IngressBackend: backendOf(&path.Backend)})
		}
	}
	for _, tls := range in.Spec.TLS {
		ingress.TLSHosts, ingress.TLSSecret = append(ingress.TLSHosts, tls.Hosts...), cmp.Or(ingress.TLSSecret, tls.SecretName)
	}
	for _, address := range in.Status.LoadBalancer.Ingress {
		addAddress(ingress, address.Hostname, address.IP)
	}
	ingress.Backends = distinct(ingress.Backends)
	return ingress
}

func convertOldIngress(in *networkingv1beta1.Ingress, meta snapshot.Meta) snapshot.Record {
	ingress := &snapshot.Ingress{Meta: meta, ClassName: ptr.Deref(in.Spec.IngressClassName, ""), HasDefault: in.Spec.Backend != nil}
	if backend := in.Spec.Backend; backend != nil {
		addBackend(ingress, snapshot.IngressBackend{Service: backend.ServiceName, Port: backend.ServicePort})
	}
	for _, rule := range in.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1beta1.HTTPIngressRuleValue{}).Paths {
			backend := addBackend(ingress, snapshot.IngressBackend{Service: path.Backend.ServiceName, Port: path.Backend.ServicePort})
			ingress.Paths = append(ingress.Paths, snapshot.IngressPath{Host: rule.Host, Path: path.Path, Type: string(ptr.Deref(path.PathType, "")), IngressBackend: backend})
		}
	}
	for _, tls := range in.Spec.TLS {
		ingress.TLSHosts, ingress.TLSSecret = append(ingress.TLSHosts, tls.Hosts...), cmp.Or(ingress.TLSSecret, tls.SecretName)
	}
	for _, address := range in.Status.LoadBalancer.Ingress {
		addAddress(ingress, address.Hostname, address.IP)
	}
	ingress.Backends = distinct(ingress.Backends)
	return ingress
}

func convertIngressClass(in *networkingv1.IngressClass, meta snapshot.Meta) snapshot.Record {
	class := &snapshot.IngressClass{Meta: meta, Controller: in.Spec.Controller}
	if params := in.Spec.Parameters; params != nil && params.Kind == "IngressClassParams" {
		class.Params = params.Name
	}
	return class
}

// distinct keeps the order.
func distinct[T comparable](all []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(all, func(item T) bool {
		isRepeat := seen[item]
		seen[item] = true
		return isRepeat
	})
}
