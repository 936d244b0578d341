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
	CiliumMap        = "kube-system/cilium-config"
	FlannelMap       = "kube-flannel/kube-flannel-cfg"
	// NginxMap is where ingress-nginx has its own by default. The one that its flag names is read too.
	NginxMap = "ingress-nginx/ingress-nginx-controller"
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
	// Values holds the keys in use of ingress-nginx's, kept like its annotations, and of Cilium's.
	// Flannel's net-conf.json gives Network, Type and Port.
	Values map[string]string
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
