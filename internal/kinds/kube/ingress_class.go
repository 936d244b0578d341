package kube

import networkingv1 "k8s.io/api/networking/v1"

// IngressClasses is the kind of IngressClass objects.
var IngressClasses = define(Type{
	ID: "ingress-classes", Object: "IngressClass",
	Terraform: "ingress_class",
}, version(convertIngressClass, "networking.k8s.io/v1", "networking.k8s.io/v1beta1"))

// An IngressClass is a Kubernetes IngressClass.
type IngressClass struct {
	Meta
	Controller string `json:"Controller"`
	Params     string `json:"Params"` // the name of its IngressClassParams, or ""
}

// IsDefault reports whether Ingresses that name no class get this one.
func (c *IngressClass) IsDefault() bool {
	return c.Annotations["ingressclass.kubernetes.io/is-default-class"] == "true"
}

func convertIngressClass(in *networkingv1.IngressClass, meta Meta) *IngressClass {
	class := &IngressClass{Meta: meta, Controller: in.Spec.Controller}
	if params := in.Spec.Parameters; params != nil && params.Kind == "IngressClassParams" {
		class.Params = params.Name
	}
	return class
}
