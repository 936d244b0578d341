package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ServiceAccounts is the kind of ServiceAccount objects.
var ServiceAccounts = define(Type{
	ID: "service-accounts", Object: "ServiceAccount", Namespaced: true,
	Terraform: "service_account",
}, version(convertServiceAccount, "v1"))

// A ServiceAccount is a Kubernetes ServiceAccount.
type ServiceAccount struct {
	Meta
	// Role and Audience are its annotations for IRSA, or "".
	Role     string `json:"Role"`
	Audience string `json:"Audience"`
	// HasPullSecret is set if it gives one to each new pod that names none.
	HasPullSecret snapshot.Added[bool] `json:"HasPullSecret"`
}

const (
	roleAnnotation     = "eks.amazonaws.com/role-arn"
	audienceAnnotation = "eks.amazonaws.com/audience"
)

func convertServiceAccount(in *corev1.ServiceAccount, meta Meta) *ServiceAccount {
	return &ServiceAccount{
		Meta:     meta,
		Role:     in.Annotations[roleAnnotation],
		Audience: in.Annotations[audienceAnnotation],

		HasPullSecret: snapshot.Keep(len(in.ImagePullSecrets) > 0),
	}
}
