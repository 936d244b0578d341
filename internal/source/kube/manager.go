package kube

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var byFieldManager = map[string]string{
	"argocd-controller": snapshot.ArgoCD, "argocd-application-controller": snapshot.ArgoCD, "kustomize-controller": snapshot.Flux,
	"helm-controller": snapshot.Flux, "helm": snapshot.Helm, "Terraform": snapshot.Terraform, "HashiCorp": snapshot.Terraform, "kops": snapshot.Kops,
}

// managerOf returns the tool that an object's marks show to write it, or nil. Argo CD and Flux come before Helm, which they drive.
func managerOf(in metav1.Object) *snapshot.Manager {
	labels, annotations := in.GetLabels(), in.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	for _, manager := range []snapshot.Manager{
		{Tool: snapshot.ArgoCD, Name: cmp.Or(application, labels["argocd.argoproj.io/instance"])},
		{Tool: snapshot.Flux, Name: cmp.Or(labels["helm.toolkit.fluxcd.io/name"], labels["kustomize.toolkit.fluxcd.io/name"])},
		{Tool: snapshot.Helm, Name: annotations["meta.helm.sh/release-name"]},
		{Tool: snapshot.Kops, Name: labels["addon.kops.k8s.io/name"]},
		{Tool: snapshot.EKSAddOn, Name: labels["eks.amazonaws.com/component"]},
	} {
		if manager.Name != "" {
			return new(manager)
		}
	}
	for _, fields := range in.GetManagedFields() {
		if tool := byFieldManager[fields.Manager]; tool != "" && fields.Subresource == "" {
			return &snapshot.Manager{Tool: tool}
		}
	}
	for _, tool := range []string{snapshot.Helm, snapshot.Terraform, snapshot.Kops, snapshot.EKSAddOn} {
		if strings.EqualFold(labels["app.kubernetes.io/managed-by"], tool) {
			return &snapshot.Manager{Tool: tool}
		}
	}
	return nil
}
