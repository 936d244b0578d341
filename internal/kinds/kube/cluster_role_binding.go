package kube

import rbacv1 "k8s.io/api/rbac/v1"

// RoleBindings is the kind of ClusterRoleBinding objects.
var RoleBindings = define(Type{
	ID: "role-bindings", Object: "ClusterRoleBinding",
	Terraform: "cluster_role_binding",
}, version(convertRoleBinding, "rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1beta1"))

// A RoleBinding is a ClusterRoleBinding.
type RoleBinding struct {
	Meta
	Role   string   `json:"Role"`
	Users  []string `json:"Users"`
	Groups []string `json:"Groups"`
}

func convertRoleBinding(in *rbacv1.ClusterRoleBinding, meta Meta) *RoleBinding {
	binding := &RoleBinding{Meta: meta, Role: in.RoleRef.Name}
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
