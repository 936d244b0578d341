package kube

import corev1 "k8s.io/api/core/v1"

// Namespaces is the kind of Namespace objects, which are read for the labels that policies select them by.
var Namespaces = define(Type{
	ID: "namespaces", Object: "Namespace", Terraform: "namespace", Unmanaged: true,
}, version(convertNamespace, "v1"))

// A Namespace is a Kubernetes Namespace.
type Namespace struct{ Meta }

func convertNamespace(_ *corev1.Namespace, meta Meta) *Namespace { return &Namespace{Meta: meta} }
