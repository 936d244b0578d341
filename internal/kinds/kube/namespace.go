package kube

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Namespaces is the kind of Namespace objects, which are read for the labels that policies and listeners select them by.
var Namespaces = define(Type{
	ID: "namespaces", Object: "Namespace", Terraform: "namespace", Unmanaged: true,
}, version(convertNamespace, "v1"))

// A Namespace is a Kubernetes Namespace.
type Namespace struct {
	Meta
	// AddedLabels are those that no manifest is known to have set, such as those of kubectl label.
	AddedLabels snapshot.Added[map[string]string] `json:"AddedLabels"`
}

func convertNamespace(in *corev1.Namespace, meta Meta) *Namespace {
	return &Namespace{Meta: meta, AddedLabels: snapshot.Keep(addedLabels(in))}
}

// addedLabels goes by kubectl's record of the last manifest. A tool that keeps its record elsewhere may have set any label.
func addedLabels(in *corev1.Namespace) map[string]string {
	var applied metav1.PartialObjectMetadata
	hasRecord := json.Unmarshal([]byte(in.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil
	if !hasRecord && managerOf(in) != nil {
		return nil
	}
	added := maps.Clone(in.Labels)
	maps.DeleteFunc(added, func(key, _ string) bool { return labels.Set(applied.Labels).Has(key) })
	return added
}

// Inherit keeps the labels that were added, as kubectl apply does. Terraform removes them, and its plan shows all that remain.
func (n *Namespace) Inherit(present snapshot.Record) {
	old := present.(*Namespace)
	n.Meta.Inherit(old)
	n.AddedLabels = old.AddedLabels
	if !n.From.Planned {
		n.Labels = labels.Merge(old.AddedLabels.Fact(old.From).Or(old.Labels), n.Labels)
	}
}
