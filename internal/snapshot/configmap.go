package snapshot

// The keys of the ConfigMaps that checks ask for by name.
const (
	AWSAuthMap       = "kube-system/aws-auth"
	VPCCNIMap        = "kube-system/amazon-vpc-cni"
	ClusterInfoMap   = "kube-public/cluster-info"
	KubeadmMap       = "kube-system/kubeadm-config"
	KubeletConfigMap = "kube-system/kubelet-config"
	ProxyMap         = "kube-system/kube-proxy"
	ProxyConfigMap   = "kube-system/kube-proxy-config"
)

// A ConfigMap holds what checks use of one, which for most is only the name.
type ConfigMap struct {
	Meta
	Auth *AWSAuth
	// WindowsIPAM is the value of enable-windows-ipam, or "".
	WindowsIPAM   string
	Kubeconfig    *Kubeconfig
	Kubeadm       *KubeadmConfig
	KubeletConfig Settings
	// ProxyConfigs holds each KubeProxyConfiguration under its key.
	ProxyConfigs map[string]Settings
}

func (c *ConfigMap) merge(earlier *ConfigMap) *ConfigMap {
	if !c.Proposed {
		return newer(c, earlier)
	}
	merged := *c
	merged.inherit(&earlier.Meta)
	return &merged
}
