package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ENIConfigs is the kind of ENIConfig objects.
var ENIConfigs = define(Type{
	ID: "eni-configs", Object: "ENIConfig",
}, version(convertENIConfig, "crd.k8s.amazonaws.com/v1alpha1"))

// An ENIConfig tells the VPC CNI where a node's pods go under custom networking.
type ENIConfig struct {
	Meta
	Subnet string   `json:"Subnet"`
	Groups []string `json:"Groups"`
}

type eniConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Subnet string   `json:"subnet"`
		Groups []string `json:"securityGroups"`
	} `json:"spec"`
}

func convertENIConfig(in *eniConfig, meta Meta) *ENIConfig {
	return &ENIConfig{Meta: meta, Subnet: in.Spec.Subnet, Groups: in.Spec.Groups}
}
