package kube

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Manager is a tool that keeps an object or a resource as its own code says. Name is that of its release, stack or add-on, or
// "".
type Manager struct {
	Tool string `json:"Tool"`
	Name string `json:"Name"`
	// Namespace is that of a Helm release, whose objects can be in others.
	Namespace snapshot.Added[string] `json:"Namespace,omitzero"`
}

// The tools that manage objects, besides Kops. Their text is how fixes speak of them.
const (
	ArgoCD         = "Argo CD"
	Flux           = "Flux"
	Helm           = "Helm"
	Terraform      = "Terraform"
	CloudFormation = "CloudFormation"
	EKSAddOn       = "EKS"
)

// The installers whose files are read as a Spec.
const (
	Kops   = "kops"
	Eksctl = "eksctl"
)

var byFieldManager = map[string]string{
	"argocd-controller": ArgoCD, "argocd-application-controller": ArgoCD, "kustomize-controller": Flux,
	"helm-controller": Flux, "helm": Helm, "Terraform": Terraform, "HashiCorp": Terraform, "kops": Kops,
}

// managerOf returns the tool that an object's marks show to write it, or nil. Argo CD and Flux come before Helm, which they
// drive.
func managerOf(in metav1.Object) *Manager {
	labels, annotations := in.GetLabels(), in.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	for _, manager := range []Manager{
		{Tool: ArgoCD, Name: cmp.Or(application, labels["argocd.argoproj.io/instance"])},
		{Tool: Flux, Name: cmp.Or(labels["helm.toolkit.fluxcd.io/name"], labels["kustomize.toolkit.fluxcd.io/name"])},
		{Tool: Helm, Name: annotations["meta.helm.sh/release-name"], Namespace: snapshot.Keep(annotations["meta.helm.sh/release-namespace"])},
		{Tool: Kops, Name: labels["addon.kops.k8s.io/name"]},
		{Tool: EKSAddOn, Name: labels["eks.amazonaws.com/component"]},
	} {
		if manager.Name != "" {
			return new(manager)
		}
	}
	for _, fields := range in.GetManagedFields() {
		if tool := byFieldManager[fields.Manager]; tool != "" && fields.Subresource == "" {
			return &Manager{Tool: tool}
		}
	}
	for _, tool := range []string{Helm, Terraform, Kops, EKSAddOn} {
		if strings.EqualFold(labels["app.kubernetes.io/managed-by"], tool) {
			return &Manager{Tool: tool}
		}
	}
	return nil
}
