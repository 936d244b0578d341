package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func convertRoleBinding(in *rbacv1.ClusterRoleBinding, meta snapshot.Meta) snapshot.Record {
	binding := &snapshot.RoleBinding{Meta: meta, Role: in.RoleRef.Name}
	for _, subject := range in.Subjects {
		switch subject.Kind {
		case rbacv1.UserKind:
			binding.Users = append(binding.Users, subject.Name)
		case rbacv1.GroupKind:
			binding.Groups = append(binding.Groups, subject.Name)
		}
	}
	return binding
}

func convertClusterRole(in *rbacv1.ClusterRole, meta snapshot.Meta) snapshot.Record {
	return &snapshot.ClusterRole{Meta: meta, Unlimited: slices.ContainsFunc(in.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, "*") && slices.Contains(rule.Resources, "*") && slices.Contains(rule.Verbs, "*")
	})}
}

func convertServiceAccount(in *corev1.ServiceAccount, meta snapshot.Meta) snapshot.Record {
	return &snapshot.ServiceAccount{Meta: meta, Role: in.Annotations["eks.amazonaws.com/role-arn"], Audience: in.Annotations["eks.amazonaws.com/audience"]}
}
