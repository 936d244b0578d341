package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecurityGroupPolicies is the kind of SecurityGroupPolicy objects.
var SecurityGroupPolicies = define(Type{
	ID: "security-group-policies", Name: "SecurityGroupPolicies", Object: "SecurityGroupPolicy", Namespaced: true,
}, version(convertSecurityGroupPolicy, "vpcresources.k8s.aws/v1beta1"))

// A SecurityGroupPolicy gives the pods that it selects an interface of their own, as they are made.
type SecurityGroupPolicy struct {
	Meta
	// Pods and Accounts are selectors in kubectl's syntax. Each is nil if it is left out, and "" selects all.
	Pods     *string  `json:"Pods"`
	Accounts *string  `json:"Accounts"`
	Groups   []string `json:"Groups"`
}

type securityGroupPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Pods     *metav1.LabelSelector `json:"podSelector"`
		Accounts *metav1.LabelSelector `json:"serviceAccountSelector"`
		Groups   struct {
			IDs []string `json:"groupIds"`
		} `json:"securityGroups"`
	} `json:"spec"`
}

func convertSecurityGroupPolicy(in *securityGroupPolicy, meta Meta) *SecurityGroupPolicy {
	policy := &SecurityGroupPolicy{Meta: meta, Groups: in.Spec.Groups.IDs}
	if in.Spec.Pods != nil {
		policy.Pods = new(selectorText(in.Spec.Pods))
	}
	if in.Spec.Accounts != nil {
		policy.Accounts = new(selectorText(in.Spec.Accounts))
	}
	return policy
}
