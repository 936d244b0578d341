package kube

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// ClusterRoles is the kind of ClusterRole objects.
var ClusterRoles = define(Type{
	ID: "cluster-roles", Object: "ClusterRole",
	Terraform: "cluster_role",
}, version(convertClusterRole, "rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1beta1"))

// A ClusterRole is a Kubernetes ClusterRole.
type ClusterRole struct {
	Meta
	// Unlimited is set if it allows every verb on every resource.
	Unlimited bool `json:"Unlimited"`
}

func convertClusterRole(in *rbacv1.ClusterRole, meta Meta) *ClusterRole {
	return &ClusterRole{Meta: meta, Unlimited: slices.ContainsFunc(in.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, "*") && slices.Contains(rule.Resources, "*") && slices.Contains(rule.Verbs, "*")
	})}
}
