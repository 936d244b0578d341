package kube

import (
	"slices"
	"strings"
)

// Software is a program that models know. Its text is how findings speak of it.
type Software string

// IsCNI reports whether it gives pods their network.
func (s Software) IsCNI() bool {
	return slices.Contains([]Software{VPCCNI, Calico, Cilium, Flannel, Weave, OtherCNI}, s)
}

// The values of Software. The CSI drivers' controllers and node plugins share an image.
const (
	LoadBalancerController Software = "AWS Load Balancer Controller"
	Autoscaler             Software = "cluster autoscaler"
	Karpenter              Software = "Karpenter"
	EBSDriver              Software = "EBS CSI driver"
	EFSDriver              Software = "EFS CSI driver"
	ExternalDNS            Software = "external-dns"
	PodIdentityAgent       Software = "eks-pod-identity-agent"
	IngressNginx           Software = "ingress-nginx"
	CoreDNS                Software = "CoreDNS"
	KubeProxy              Software = "kube-proxy"
	CertManager            Software = "cert-manager"
	PolicyAgent            Software = "network policy agent of the VPC CNI"
	MetricsServer          Software = "metrics-server"
	TunnelAgent            Software = "Konnectivity agent"
	ControlPlane           Software = "Kubernetes control plane"

	VPCCNI   Software = "VPC CNI"
	Calico   Software = "Calico"
	Cilium   Software = "Cilium"
	Flannel  Software = "Flannel"
	Weave    Software = "Weave"
	OtherCNI Software = "another network plugin"
)

var softwareByProgram = map[string]Software{
	"aws-load-balancer-controller": LoadBalancerController,
	"aws-alb-ingress-controller":   LoadBalancerController,
	"cluster-autoscaler":           Autoscaler,
	"karpenter":                    Karpenter,
	"karpenter-controller":         Karpenter,
	"aws-ebs-csi-driver":           EBSDriver,
	"aws-efs-csi-driver":           EFSDriver,
	"external-dns":                 ExternalDNS,
	"eks-pod-identity-agent":       PodIdentityAgent,
	"coredns":                      CoreDNS,
	"k8s-dns-kube-dns":             CoreDNS,
	"cert-manager-controller":      CertManager,
	"nginx-ingress-controller":     IngressNginx,
	"ingress-nginx-controller":     IngressNginx,
	"ingress-nginx":                IngressNginx,
	"aws-network-policy-agent":     PolicyAgent,
	"metrics-server":               MetricsServer,
	"proxy-agent":                  TunnelAgent,
	"kube-apiserver":               ControlPlane,
	"kube-controller-manager":      ControlPlane,

	"amazon-k8s-cni":      VPCCNI,
	"calico-node":         Calico,
	"cilium":              Cilium,
	"flannel":             Flannel,
	"weave-kube":          Weave,
	"antrea-agent-ubuntu": OtherCNI,
	"antrea-ubuntu":       OtherCNI,
	"kube-router":         OtherCNI,
	"kube-ovn":            OtherCNI,
	"kindnetd":            OtherCNI,
}

// Software returns what the image is, in any registry, or "".
func (c *Container) Software() Software {
	program := c.Program()
	switch {
	case c.Proxy != nil:
		return KubeProxy
	// These names mean something only with their folder, or in a mirror with the container's own settings.
	case program == "controller" || program == "controller-chroot":
		if strings.Contains(c.Image, "karpenter") || c.Env["KARPENTER_SERVICE"] != "" {
			return Karpenter
		}
		if strings.Contains(c.Image, "nginx") || c.Flags["controller-class"] != "" {
			return IngressNginx
		}
	case program == "node" && (strings.Contains(c.Image, "calico") || c.Name == "calico-node"):
		return Calico
	}
	return softwareByProgram[program]
}

// Running returns the first of containers that is the software, or nil.
func Running(containers []Container, software Software) *Container {
	for i := range containers {
		if containers[i].Software() == software {
			return &containers[i]
		}
	}
	return nil
}
