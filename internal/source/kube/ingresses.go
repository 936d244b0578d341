package kube

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func addBackend(ingress *snapshot.Ingress, service string, port intstr.IntOrString) {
	backend := snapshot.IngressBackend{Service: service, Port: port}
	if service != "" && !slices.Contains(ingress.Backends, backend) {
		ingress.Backends = append(ingress.Backends, backend)
	}
}

func addAddress(ingress *snapshot.Ingress, hostname, ip string) {
	if !ingress.Proposed {
		ingress.Addresses = append(ingress.Addresses, cmp.Or(hostname, ip))
	}
}

func convertIngress(in *networkingv1.Ingress, meta snapshot.Meta) snapshot.Record {
	ingress := &snapshot.Ingress{Meta: meta, ClassName: ptr.Deref(in.Spec.IngressClassName, "")}
	add := func(backend *networkingv1.IngressBackend) {
		switch {
		case backend == nil || backend.Service == nil:
		case backend.Service.Port.Name != "":
			addBackend(ingress, backend.Service.Name, intstr.FromString(backend.Service.Port.Name))
		default:
			addBackend(ingress, backend.Service.Name, intstr.FromInt32(backend.Service.Port.Number))
		}
	}
	add(in.Spec.DefaultBackend)
	for _, rule := range in.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			add(&path.Backend)
		}
	}
	for _, address := range in.Status.LoadBalancer.Ingress {
		addAddress(ingress, address.Hostname, address.IP)
	}
	return ingress
}

func convertOldIngress(in *networkingv1beta1.Ingress, meta snapshot.Meta) snapshot.Record {
	ingress := &snapshot.Ingress{Meta: meta, ClassName: ptr.Deref(in.Spec.IngressClassName, "")}
	if backend := in.Spec.Backend; backend != nil {
		addBackend(ingress, backend.ServiceName, backend.ServicePort)
	}
	for _, rule := range in.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1beta1.HTTPIngressRuleValue{}).Paths {
			addBackend(ingress, path.Backend.ServiceName, path.Backend.ServicePort)
		}
	}
	for _, address := range in.Status.LoadBalancer.Ingress {
		addAddress(ingress, address.Hostname, address.IP)
	}
	return ingress
}

func convertIngressClass(in *networkingv1.IngressClass, meta snapshot.Meta) snapshot.Record {
	class := &snapshot.IngressClass{Meta: meta, Controller: in.Spec.Controller}
	if params := in.Spec.Parameters; params != nil && params.Kind == "IngressClassParams" {
		class.Params = params.Name
	}
	return class
}

func convertWebhooks(in *admissionv1.MutatingWebhookConfiguration, meta snapshot.Meta) snapshot.Record {
	configuration := &snapshot.WebhookConfiguration{Meta: meta}
	for _, webhook := range in.Webhooks {
		configuration.Webhooks = append(configuration.Webhooks, snapshot.Webhook{
			Name:              webhook.Name,
			ObjectSelector:    selectorText(webhook.ObjectSelector),
			SelectsNamespaces: selectorText(webhook.NamespaceSelector) != "",
		})
	}
	return configuration
}
