package kube

import (
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// IPPools is the kind of IPPool objects.
var IPPools = define(Type{
	ID: "ip-pools", Name: "Calico's IPPools", Object: "IPPool",
}, version(convertIPPool, "crd.projectcalico.org/v1", "projectcalico.org/v3"))

// An IPPool is one of Calico's ranges for pods.
type IPPool struct {
	Meta
	Range netip.Prefix `json:"Range"`
	// IPIP and VXLAN are Always, CrossSubnet, Never or "".
	IPIP     string `json:"IPIP"`
	VXLAN    string `json:"VXLAN"`
	Disabled bool   `json:"Disabled"`
	// Masquerades is set if its pods leave the pod network with their node's address.
	Masquerades snapshot.Added[bool] `json:"Masquerades"`
}

type ipPool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		CIDR        string `json:"cidr"`
		IPIP        string `json:"ipipMode"`
		VXLAN       string `json:"vxlanMode"`
		Disabled    bool   `json:"disabled"`
		NATOutgoing bool   `json:"natOutgoing"`
	} `json:"spec"`
}

func convertIPPool(in *ipPool, meta Meta) *IPPool {
	pool := &IPPool{Meta: meta, IPIP: in.Spec.IPIP, VXLAN: in.Spec.VXLAN, Disabled: in.Spec.Disabled}
	pool.Range, _ = netip.ParsePrefix(in.Spec.CIDR)
	pool.Masquerades = snapshot.Keep(in.Spec.NATOutgoing)
	return pool
}
