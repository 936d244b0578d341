package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ConfigMaps is the kind of ConfigMap objects.
var ConfigMaps = define(Type{
	ID: "config-maps", Object: "ConfigMap", Namespaced: true,
	Terraform: "config_map",
	// Other ConfigMaps are large, and often hold what should have been a Secret.
	Keys: []string{
		AWSAuthMap, VPCCNIMap, ClusterInfoMap, KubeadmMap, KubeletConfigMap, ProxyMap, ProxyConfigMap,
		CiliumMap, FlannelMap, NginxMap,
	},
}, version(convertConfigMap, "v1"))

// A ConfigMap holds what checks use of one, which for most is only the name.
type ConfigMap struct {
	Meta
	Auth *AWSAuth `json:"Auth"`
	// WindowsIPAM is the value of enable-windows-ipam, or "".
	WindowsIPAM   string                 `json:"WindowsIPAM"`
	Kubeconfig    *machine.Kubeconfig    `json:"Kubeconfig"`
	Kubeadm       *machine.KubeadmConfig `json:"Kubeadm"`
	KubeletConfig machine.Settings       `json:"KubeletConfig"`
	// Values holds the keys in use of ingress-nginx's, kept like its annotations, and of Cilium's and the VPC CNI's.
	// Flannel's net-conf.json gives Network, Type and Port.
	Values map[string]string `json:"Values"`
	// ProxyConfigs holds each KubeProxyConfiguration under its key.
	ProxyConfigs map[string]machine.Settings `json:"ProxyConfigs"`
	// Settings is kept only while a workload names the ConfigMap.
	Settings snapshot.Added[MapSettings] `json:"Settings"`
	// HasPathSettings is set unless it is from a snapshot that left out the keys which decide where traffic may go.
	HasPathSettings snapshot.Added[bool]           `json:"HasPathSettings"`
	Header          snapshot.Added[HeaderSettings] `json:"Header"`
}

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

func convertConfigMap(in *corev1.ConfigMap, meta Meta) *ConfigMap {
	meta.Labels, meta.Annotations = nil, OnlyIgnoreKey(meta.Annotations)
	out := &ConfigMap{Meta: meta, Settings: snapshot.Keep(mapSettingsOf(in, meta)), HasPathSettings: snapshot.Keep(true)}
	out.Header = snapshot.Keep(headerSettingsOf(in, meta))
	each := func(key string, use func(raw []byte)) {
		documents, _ := config.Documents(in.Data[key]) // what does not parse stays unknown
		for _, raw := range documents {
			use(raw)
		}
	}
	keepKubeconfig := func(raw []byte) {
		if contexts, _ := config.Kubeconfig(raw, meta.From); len(contexts) > 0 {
			out.Kubeconfig = contexts[0]
		}
	}
	switch meta.Key() {
	case AWSAuthMap:
		out.Auth = ParseAWSAuth(in.Data)
	case VPCCNIMap:
		out.WindowsIPAM = in.Data["enable-windows-ipam"]
	case ClusterInfoMap, ProxyMap:
		each("kubeconfig", keepKubeconfig)
		each("kubeconfig.conf", keepKubeconfig)
	case KubeletConfigMap:
		each("kubelet", func(raw []byte) { out.KubeletConfig = config.Kubelet(config.Decode(raw), config.At(meta.From)) })
	case KubeadmMap:
		each("ClusterConfiguration", func(raw []byte) {
			if kubeadm := (&machine.KubeadmConfig{From: meta.From}); config.AddKubeadm(kubeadm, raw, meta.From) == nil {
				out.Kubeadm = kubeadm
			}
		})
	}
	for key, text := range in.Data {
		keepValues(out, key, text)
		if strings.Contains(meta.Name, "proxy") && strings.Contains(text, "KubeProxyConfiguration") {
			each(key, func(raw []byte) {
				if out.ProxyConfigs == nil {
					out.ProxyConfigs = map[string]machine.Settings{}
				}
				out.ProxyConfigs[key] = config.Proxy(config.Decode(raw), config.At(meta.From))
			})
		}
	}
	return out
}

var ciliumKeys = setOf(
	"routing-mode tunnel tunnel-protocol tunnel-port ipam cluster-pool-ipv4-cidr cni-chaining-mode kube-proxy-replacement " +
		"enable-policy policy-cidr-match-mode enable-ipv4-masquerade enable-ip-masq-agent ipv4-native-routing-cidr masquerade")

// PathSetting returns a key of Cilium's or the VPC CNI's that decides where traffic may go. It is "" if that is not set.
func (m *ConfigMap) PathSetting(key string) fact.Fact[string] {
	if gap := m.Unfilled(m.Values[key]); gap != nil {
		return fact.Unknown[string](gap)
	}
	return fact.Map(m.HasPathSettings.Fact(m.From), func(bool) string { return m.Values[key] })
}

func keepValues(out *ConfigMap, key, text string) {
	keep := func(key, value string) {
		if out.Values == nil {
			out.Values = map[string]string{}
		}
		out.Values[key] = value
	}
	if value, kept := nginxSetting(key, text); kept {
		keep(key, value)
	}
	if (out.Name == "cilium-config" && ciliumKeys[key]) || (key == PolicyControllerKey && out.Key() == VPCCNIMap) {
		keep(key, text)
	}
	if key == "net-conf.json" {
		network := config.Decode([]byte(text))
		backend, _ := network["Backend"].(map[string]any)
		keep("Network", config.Text(network["Network"]))
		keep("Type", config.Text(backend["Type"]))
		keep("Port", config.Text(backend["Port"]))
	}
}
