package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/config"
	"github.com/kubeseam/kubeseam/internal/source/userdata"
)

type selectorTerm struct {
	ID   string            `json:"id"`
	Name string            `json:"name"`
	Tags map[string]string `json:"tags"`
}

type selected struct {
	ID     string `json:"id"`
	Zone   string `json:"zone"`
	ZoneID string `json:"zoneID"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

func conditionOf(conditions []condition, name string) (found condition) {
	for _, c := range conditions {
		if c.Type == name {
			found = c
		}
	}
	return found
}

type ec2NodeClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		GroupTerms  []selectorTerm `json:"securityGroupSelectorTerms"`
		SubnetTerms []selectorTerm `json:"subnetSelectorTerms"`
		AMIFamily   string         `json:"amiFamily"`
		AMITerms    []struct {
			Alias string `json:"alias"`
		} `json:"amiSelectorTerms"`
		Role            string         `json:"role"`
		InstanceProfile string         `json:"instanceProfile"`
		UserData        string         `json:"userData"`
		Kubelet         map[string]any `json:"kubelet"`
		PublicAddress   *bool          `json:"associatePublicIPAddress"`
		Metadata        struct {
			Endpoint string `json:"httpEndpoint"`
			HopLimit int32  `json:"httpPutResponseHopLimit"`
			Tokens   string `json:"httpTokens"`
		} `json:"metadataOptions"`
	} `json:"spec"`
	Status struct {
		Subnets    []selected  `json:"subnets"`
		Groups     []selected  `json:"securityGroups"`
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func convertNodeClass(in *ec2NodeClass, meta snapshot.Meta) snapshot.Record {
	spec := &in.Spec
	class := &snapshot.NodeClass{
		Meta: meta, Family: spec.AMIFamily, Role: spec.Role, Profile: spec.InstanceProfile, PublicAddress: spec.PublicAddress,
		UserData: userdata.Embedded(spec.UserData, meta.From), KubeletConfig: config.Kubelet(spec.Kubelet, config.At(meta.From)),
		IMDS:      snapshot.Metadata{HopLimit: spec.Metadata.HopLimit, Tokens: spec.Metadata.Tokens, Disabled: spec.Metadata.Endpoint == "disabled"},
		HasStatus: len(in.Status.Conditions)+len(in.Status.Subnets) > 0 && !meta.Proposed,
	}
	if class.HasStatus {
		class.NoSubnets = conditionOf(in.Status.Conditions, "SubnetsReady").Reason == "SubnetsNotFound"
		class.NoGroups = conditionOf(in.Status.Conditions, "SecurityGroupsReady").Reason == "SecurityGroupsNotFound"
	}
	for _, term := range spec.AMITerms {
		family, _, _ := strings.Cut(term.Alias, "@")
		class.Family = cmp.Or(class.Family, family)
	}
	for _, term := range spec.GroupTerms {
		class.GroupTerms = append(class.GroupTerms, snapshot.SelectorTerm(term))
	}
	for _, term := range spec.SubnetTerms {
		class.SubnetTerms = append(class.SubnetTerms, snapshot.SelectorTerm(term))
	}
	for _, subnet := range in.Status.Subnets {
		class.Subnets = append(class.Subnets, snapshot.Selected(subnet))
	}
	for _, group := range in.Status.Groups {
		class.Groups = append(class.Groups, snapshot.Selected(group))
	}
	return class
}

type nodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Limits   corev1.ResourceList `json:"limits"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Class struct {
					Name string `json:"name"`
					Kind string `json:"kind"`
				} `json:"nodeClassRef"`
				Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
				Taints       []corev1.Taint                   `json:"taints"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources"`
		Conditions []condition         `json:"conditions"`
	} `json:"status"`
}

func convertNodePool(in *nodePool, meta snapshot.Meta) snapshot.Record {
	template := &in.Spec.Template
	pool := &snapshot.NodePool{
		Meta: meta, Class: template.Spec.Class.Name, ClassKind: cmp.Or(template.Spec.Class.Kind, "EC2NodeClass"),
		NodeLabels: template.Metadata.Labels, Requirements: template.Spec.Requirements, Taints: convertTaints(template.Spec.Taints),
		Limits: amounts(in.Spec.Limits), Used: amounts(in.Status.Resources),
	}
	if ready := conditionOf(in.Status.Conditions, "Ready"); ready.Status == "False" {
		pool.Unready = cmp.Or(ready.Reason, "not ready")
	}
	return pool
}

func amounts(list corev1.ResourceList) map[string]int64 {
	all := map[string]int64{}
	for name, quantity := range list {
		if all[string(name)] = quantity.Value(); name == corev1.ResourceCPU {
			all[string(name)] = quantity.MilliValue()
		}
	}
	return all
}
