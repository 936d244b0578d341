package kube

import (
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

type eniConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Subnet string   `json:"subnet"`
		Groups []string `json:"securityGroups"`
	} `json:"spec"`
}

func convertENIConfig(in *eniConfig, meta snapshot.Meta) snapshot.Record {
	return &snapshot.ENIConfig{Meta: meta, Subnet: in.Spec.Subnet, Groups: in.Spec.Groups}
}

type ipPool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		CIDR     string `json:"cidr"`
		IPIP     string `json:"ipipMode"`
		VXLAN    string `json:"vxlanMode"`
		Disabled bool   `json:"disabled"`
	} `json:"spec"`
}

func convertIPPool(in *ipPool, meta snapshot.Meta) snapshot.Record {
	pool := &snapshot.IPPool{Meta: meta, IPIP: in.Spec.IPIP, VXLAN: in.Spec.VXLAN, Disabled: in.Spec.Disabled}
	pool.Range, _ = netip.ParsePrefix(in.Spec.CIDR)
	return pool
}
