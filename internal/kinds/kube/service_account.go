package kube

import corev1 "k8s.io/api/core/v1"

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
}

func convertServiceAccount(in *corev1.ServiceAccount, meta Meta) *ServiceAccount {
	return &ServiceAccount{
		Meta:     meta,
		Role:     in.Annotations["eks.amazonaws.com/role-arn"],
		Audience: in.Annotations["eks.amazonaws.com/audience"],
	}
}
