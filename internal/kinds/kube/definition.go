package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Definitions is the kind of CustomResourceDefinition objects.
var Definitions = define(Type{
	ID: "definitions", Object: "CustomResourceDefinition", Discovered: true,
}, version(convertDefinition, "apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1"))

// A Definition is a CustomResourceDefinition without its schemas. Its name is the resource's plural and group.
type Definition struct {
	Meta
	// Served holds its versions that are, sorted.
	Served []string `json:"Served"`
}

type definition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		// Version is how v1beta1 names the only one.
		Version  string `json:"version"`
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
	} `json:"spec"`
}

func convertDefinition(in *definition, meta Meta) *Definition {
	var served []string
	for _, version := range in.Spec.Versions {
		if version.Served {
			served = append(served, version.Name)
		}
	}
	if len(in.Spec.Versions) == 0 && in.Spec.Version != "" {
		served = []string{in.Spec.Version}
	}
	meta.Labels = nil
	return &Definition{Meta: meta, Served: xslices.Sorted(served)}
}
