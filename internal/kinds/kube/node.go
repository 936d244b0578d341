package kube

import (
	"maps"
	"net/netip"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Nodes is the kind of Node objects.
var Nodes = define(Type{
	ID: "nodes", Object: "Node",
	Annotation: nodeAnnotation, Unmanaged: true,
	Mask: mask.Of[corev1.Node](`metadata{` + identityFields + `} spec
		status{addresses allocatable conditions daemonEndpoints nodeInfo{containerRuntimeVersion kubeletVersion osImage}}`),
}, version(convertNode, "v1"))

// A Node is a Kubernetes Node.
type Node struct {
	Meta
	ProviderID     string    `json:"ProviderID"`
	Taints         []Taint   `json:"Taints"`
	Unschedulable  bool      `json:"Unschedulable"`
	Ready          string    `json:"Ready"` // the condition's status: True, False, Unknown, or empty
	Heartbeat      time.Time `json:"Heartbeat"`
	KubeletVersion string    `json:"KubeletVersion"`
	// Address is its first internal one, if that parses.
	Address netip.Addr `json:"Address"`
	// Addresses holds all its addresses and host names.
	Addresses  []string  `json:"Addresses"`
	OSImage    string    `json:"OSImage"`
	ReadySince time.Time `json:"ReadySince"`
	// AwaitsCNI is set if the kubelet is not Ready for want of a network plugin.
	AwaitsCNI bool `json:"AwaitsCNI"`
	// Allocatable has no Pods if the status does not tell.
	Allocatable Resources `json:"Allocatable"`
	// CutShort marks a description that ends before the place of the provider ID.
	CutShort bool `json:"CutShort"`
	// Unmet holds the condition Ready, if that is not True.
	Unmet snapshot.Added[Unmet] `json:"Unmet"`
	// KubeletPort is 0 if the status does not tell.
	KubeletPort snapshot.Added[int32] `json:"KubeletPort"`
	// Runtime is as in containerd://1.7.27, or "" if the status does not tell.
	Runtime snapshot.Added[string] `json:"Runtime"`
}

// OwnProxyLabel marks a Node that kubeseam node join has given an API address, and so a kube-proxy, of its own.
const OwnProxyLabel = "kubeseam/kube-proxy"

// IsReady reports whether the kubelet runs and is heard.
func (n *Node) IsReady() bool { return n.Ready == "True" }

// IsWindows reports whether the Node runs Windows.
func (n *Node) IsWindows() bool {
	return n.Labels["kubernetes.io/os"] == "windows" || n.Labels["beta.kubernetes.io/os"] == "windows" ||
		strings.HasPrefix(n.OSImage, "Windows")
}

// Happened returns the latest time that it tells of, for the clock of saved input.
func (n *Node) Happened() time.Time { return later(n.Created, n.Heartbeat) }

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
	return n.Labels[ComputeTypeKey]
}

// IsControlPlane reports whether the Node has a control-plane role label of any era.
func (n *Node) IsControlPlane() bool {
	_, controlPlane := n.Labels["node-role.kubernetes.io/control-plane"]
	_, master := n.Labels["node-role.kubernetes.io/master"]
	return controlPlane || master || n.Labels["kubernetes.io/role"] == "master"
}

// A Taint is a Node's taint.
type Taint struct {
	Key    string `json:"Key"`
	Value  string `json:"Value"`
	Effect string `json:"Effect"`
}

// IsKeptOnNodes reports whether a Node's annotation with the key is kept: those that name an ENIConfig, in any domain.
func IsKeptOnNodes(key string) bool { return strings.EqualFold(path.Base(key), "eniConfig") }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func convertNode(in *corev1.Node, meta Meta) *Node {
	node := &Node{
		Meta: meta, ProviderID: in.Spec.ProviderID, Unschedulable: in.Spec.Unschedulable,
		KubeletVersion: in.Status.NodeInfo.KubeletVersion, OSImage: in.Status.NodeInfo.OSImage,
		KubeletPort: snapshot.Keep(in.Status.DaemonEndpoints.KubeletEndpoint.Port),
		Runtime:     snapshot.Keep(in.Status.NodeInfo.ContainerRuntimeVersion),
	}
	for _, address := range in.Status.Addresses {
		node.Addresses = append(node.Addresses, address.Address)
		if address.Type == corev1.NodeInternalIP && !node.Address.IsValid() {
			node.Address, _ = netip.ParseAddr(address.Address)
		}
	}
	node.Taints, node.Allocatable = convertTaints(in.Spec.Taints), resourcesOf(in.Status.Allocatable)
	node.Unmet = unmetOf(nil, meta)
	for _, c := range in.Status.Conditions {
		if c.Type == corev1.NodeReady {
			node.Ready, node.Heartbeat, node.ReadySince = string(c.Status), c.LastHeartbeatTime.Time, c.LastTransitionTime.Time
			node.AwaitsCNI = c.Status == corev1.ConditionFalse && strings.Contains(c.Message, "NetworkPluginNotReady")
			node.Unmet = unmetOf([]condition{{string(c.Type), node.Ready, c.Reason, c.Message, node.ReadySince}}, meta)
		}
	}
	return node
}

func convertTaints(in []corev1.Taint) (taints []Taint) {
	for _, taint := range in {
		taints = append(taints, Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	return taints
}

var nodesByInstance = snapshot.Index(Nodes.Seen, (*Node).InstanceID)

// NodeOn returns the Node that runs on an instance, if it was read.
func NodeOn(s *snapshot.Snapshot, instance string) (*Node, bool) {
	if instance == "" {
		return nil, false
	}
	return xslices.First(nodesByInstance(s, instance))
}

// Inherit keeps the Node as it is, with the manifest's labels added.
func (n *Node) Inherit(present snapshot.Record) {
	added := n.Labels
	*n = *present.(*Node)
	n.Labels = maps.Collect(maps.All(n.Labels))
	maps.Copy(n.Labels, added)
}

func nodeAnnotation(key, value string) (string, bool) { return value, IsKeptOnNodes(key) }

// Subject returns the node as findings name it.
func (n *Node) Subject() subject.Ref { return Nodes.Ref(n.Name) }
