package snapshot

import (
	"net/netip"
	"path"
	"strings"
	"time"

	"k8s.io/kubelet/pkg/apis"
)

// A Node is a Kubernetes Node.
type Node struct {
	Meta
	ProviderID     string
	Taints         []Taint
	Unschedulable  bool
	Ready          string // the condition's status: True, False, Unknown, or empty
	Heartbeat      time.Time
	KubeletVersion string
	// Address is its first internal one, if that parses.
	Address netip.Addr
	// Addresses holds all its addresses and host names.
	Addresses  []string
	OSImage    string
	ReadySince time.Time
	// AwaitsCNI is set if the kubelet is not Ready for want of a network plugin.
	AwaitsCNI bool
	// Allocatable has no Pods if the status does not tell.
	Allocatable Resources
	// CutShort marks a description that ends before the place of the provider ID.
	CutShort bool
}

// A Taint is a Node's taint.
type Taint struct{ Key, Value, Effect string }

// IsReady reports whether the kubelet runs and is heard.
func (n *Node) IsReady() bool { return n.Ready == "True" }

// IsWindows reports whether the Node runs Windows.
func (n *Node) IsWindows() bool {
	return n.Labels["kubernetes.io/os"] == "windows" || n.Labels["beta.kubernetes.io/os"] == "windows" || strings.HasPrefix(n.OSImage, "Windows")
}

func (n *Node) happened() time.Time { return later(n.Created, n.Heartbeat) }

// InstanceID returns the EC2 instance that the provider ID names, or "".
func (n *Node) InstanceID() string {
	if n.ProviderID != "" && !strings.HasPrefix(n.ProviderID, "aws://") && strings.Contains(n.ProviderID, "://") {
		return ""
	}
	id := n.ProviderID[strings.LastIndexByte(n.ProviderID, '/')+1:]
	if at := strings.LastIndex(id, "-i-"); n.isHyperPod() && at >= 0 {
		id = id[at+1:]
	}
	if strings.HasPrefix(id, "i-") {
		return id
	}
	return ""
}

// HyperPod writes aws:///ZONE-ID/sagemaker/cluster/hyperpod-CLUSTER-INSTANCE.
func (n *Node) isHyperPod() bool {
	return strings.Contains(n.ProviderID, "/sagemaker/cluster/hyperpod-")
}

// Zone returns the zone in the Node's provider ID or labels, or "".
func (n *Node) Zone() string {
	if parts := strings.Split(n.ProviderID, "/"); len(parts) >= 5 && parts[0] == "aws:" && parts[3] != "" && !n.isHyperPod() {
		return parts[3]
	}
	if zone := n.Labels["topology.kubernetes.io/zone"]; zone != "" {
		return zone
	}
	return n.Labels["failure-domain.beta.kubernetes.io/zone"]
}

// ComputeType returns what EKS runs the node on: fargate, hybrid, auto, hyperpod, or "" for a plain instance.
// The instances of HyperPod lie in an account of SageMaker's.
func (n *Node) ComputeType() string {
	if n.isHyperPod() {
		return "hyperpod"
	}
	return n.Labels["eks.amazonaws.com/compute-type"]
}

// IsControlPlane reports whether the Node has a control-plane role label of any era.
func (n *Node) IsControlPlane() bool {
	_, controlPlane := n.Labels["node-role.kubernetes.io/control-plane"]
	_, master := n.Labels["node-role.kubernetes.io/master"]
	return controlPlane || master || n.Labels["kubernetes.io/role"] == "master"
}

// IsReservedLabel reports whether the kubelet refuses a key in --node-labels, as ValidateKubeletFlags does.
func IsReservedLabel(key string) bool {
	namespace, _, hasNamespace := strings.Cut(key, "/")
	isReserved := hasNamespace && (strings.HasSuffix("."+namespace, ".kubernetes.io") || strings.HasSuffix("."+namespace, ".k8s.io"))
	return isReserved && !apis.IsKubeletLabel(key)
}

// IsKeptOnNodes reports whether a Node's annotation with the key is kept: those that name an ENIConfig, in any domain.
func IsKeptOnNodes(key string) bool { return strings.EqualFold(path.Base(key), "eniConfig") }
