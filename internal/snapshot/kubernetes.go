package snapshot

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Meta is what every Kubernetes record has.
type Meta struct {
	Namespace, Name      string
	UID, ResourceVersion string
	Labels, Annotations  map[string]string
	Finalizers           []string
	Created              time.Time
	Deleting             bool
	// Proposed marks a manifest. Laid over an observed object, it has that one's UID.
	Proposed bool
	// Misplaced holds annotations whose block was indented under labels.
	Misplaced map[string]string
	// Malformed lists, as JSON pointers, the fields whose values had the wrong type.
	Malformed []string
	From      fact.Origin
}

// Key returns NAME or NAMESPACE/NAME.
func (m *Meta) Key() string {
	if m.Namespace == "" {
		return m.Name
	}
	return m.Namespace + "/" + m.Name
}

// Exists reports whether the cluster holds the object already.
func (m *Meta) Exists() bool { return m.UID != "" || m.ResourceVersion != "" }

// Metadata returns m, for code that handles records of any Kubernetes kind.
func (m *Meta) Metadata() *Meta { return m }

func (m *Meta) scope() string       { return m.Namespace }
func (m *Meta) origin() fact.Origin { return m.From }
func (m *Meta) happened() time.Time { return m.Created }
func (m *Meta) isProposed() bool    { return m.Proposed }

// An Object is a record of any Kubernetes kind.
type Object interface {
	Record
	Metadata() *Meta
}

// isStale reports whether record is an older copy of an object than the one already held.
func isStale(record, held Record) bool {
	a, ok := record.(Object)
	if !ok || a.Metadata().Proposed {
		return false
	}
	mine, _ := strconv.ParseUint(a.Metadata().ResourceVersion, 10, 64)
	theirs, _ := strconv.ParseUint(held.(Object).Metadata().ResourceVersion, 10, 64)
	return mine < theirs
}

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
	Addresses []string
	OSImage   string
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
	if id := n.ProviderID[strings.LastIndexByte(n.ProviderID, '/')+1:]; strings.HasPrefix(id, "i-") {
		return id
	}
	return ""
}

// Zone returns the zone in the Node's provider ID or labels, or "".
func (n *Node) Zone() string {
	if parts := strings.Split(n.ProviderID, "/"); len(parts) >= 5 && parts[0] == "aws:" && parts[3] != "" {
		return parts[3]
	}
	if zone := n.Labels["topology.kubernetes.io/zone"]; zone != "" {
		return zone
	}
	return n.Labels["failure-domain.beta.kubernetes.io/zone"]
}

// ComputeType returns what EKS runs the node on: fargate, hybrid, auto, or "" for a plain instance.
func (n *Node) ComputeType() string { return n.Labels["eks.amazonaws.com/compute-type"] }

// IsControlPlane reports whether the Node has a control-plane role label of any era.
func (n *Node) IsControlPlane() bool {
	_, controlPlane := n.Labels["node-role.kubernetes.io/control-plane"]
	_, master := n.Labels["node-role.kubernetes.io/master"]
	return controlPlane || master || n.Labels["kubernetes.io/role"] == "master"
}

// A Pod is a Kubernetes Pod.
type Pod struct {
	Meta
	Node       string
	IPs        []netip.Addr
	Ready      bool
	ReadySince time.Time
	// ContainersReady can be set while Ready is not, if a readiness gate holds the pod back.
	ContainersReady bool
	Finished        bool
	HostNetwork     bool
	// BranchInterface is the pod's own network interface, under security groups for pods.
	BranchInterface string
	Containers      []Container
}

func (p *Pod) happened() time.Time { return later(p.Created, p.ReadySince) }

// A Container is one container of a pod or a pod template.
type Container struct {
	Name, Image string
	// Flags holds only those that a model reads: a command line may hold secrets.
	Flags     map[string]string
	Ports     []ContainerPort
	Readiness *Probe
	// Proxy is nil unless the container is a kube-proxy.
	Proxy *PodProxy
}

// OwnNodeName is what a flag holds where the kubelet will put the name of the pod's Node.
const OwnNodeName = "$(spec.nodeName)"

// A PodProxy is how a pod starts kube-proxy.
type PodProxy struct {
	Command CommandLine
	// ConfigMap and ConfigKey say where the file of --config comes from. Both are "" if it is no ConfigMap's.
	ConfigMap, ConfigKey string
	// Tail is the field, args or command, to whose end a flag can be added. It is "" if a shell or a script is in between.
	Tail string
}

// Program returns the image's name without its registry, path, build variant, tag and digest.
func (c *Container) Program() string {
	name, _ := c.splitImage()
	for _, variant := range []string{"-amd64", "-arm64", "-fips"} {
		name = strings.TrimSuffix(name, variant)
	}
	return name
}

// Tag returns the image's tag, or "".
func (c *Container) Tag() string {
	_, tag := c.splitImage()
	return tag
}

func (c *Container) splitImage() (name, tag string) {
	image, _, _ := strings.Cut(c.Image, "@")
	name, tag, _ = strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	return name, tag
}

// IsLoadBalancerController reports whether the image is the AWS Load Balancer
// Controller's, which was published under its predecessor's name until 2.4.
func (c *Container) IsLoadBalancerController() bool {
	program := c.Program()
	return program == "aws-load-balancer-controller" || program == "aws-alb-ingress-controller"
}

// A ContainerPort is a port that a container declares.
type ContainerPort struct {
	Name           string
	Port, HostPort int32
}

// A Probe is a readiness probe that goes over the network.
type Probe struct {
	Protocol string // HTTP, HTTPS, TCP or gRPC
	Port     int32
	Path     string
}

// A Workload is a Deployment or a DaemonSet.
type Workload struct {
	Meta
	Containers []Container
	// Idle is set if it is scaled to zero, or its status shows that no pod is ready.
	Idle      bool
	Placement Placement
}

// A Placement is what a pod asks of its node.
type Placement struct {
	Selector    map[string]string
	Required    *corev1.NodeSelector
	Tolerations []corev1.Toleration
}

// A Service is a Kubernetes Service.
type Service struct {
	Meta
	Type  string
	Class string
	// ClusterIPs holds its addresses as they are written, which may be None or redacted.
	ClusterIPs          []string
	Selector            map[string]string
	Ports               []ServicePort
	NoNodePorts         bool // allocateLoadBalancerNodePorts is false
	HasSourceRanges     bool
	LocalTraffic        bool
	HealthCheckNodePort int32
	Addresses           []string // host names and addresses in the status
}

// A ServicePort is one port of a Service.
type ServicePort struct {
	Name           string
	Port, NodePort int32
	Target         intstr.IntOrString
}

// IsLoadBalancer reports whether the Service has type LoadBalancer.
func (s *Service) IsLoadBalancer() bool { return s.Type == "LoadBalancer" }

// Port returns the port that ref names by name or number.
func (s *Service) Port(ref intstr.IntOrString) (ServicePort, bool) {
	i := slices.IndexFunc(s.Ports, func(p ServicePort) bool {
		if ref.Type == intstr.String {
			return p.Name == ref.StrVal
		}
		return p.Port == ref.IntVal
	})
	if i < 0 {
		return ServicePort{}, false
	}
	return s.Ports[i], true
}

// An EndpointSet is an EndpointSlice, or the Endpoints object that came before it.
type EndpointSet struct {
	Meta
	Service   string // its key
	Endpoints []Endpoint
}

// An Endpoint is one address behind a Service.
type Endpoint struct {
	Address    netip.Addr
	Ready      bool
	Pod        string // its key, or "" if the endpoint is not a pod
	Node, Zone string
	From       fact.Origin
}

// An Ingress is a Kubernetes Ingress of any API version.
type Ingress struct {
	Meta
	ClassName string
	Backends  []IngressBackend
	Addresses []string
}

// An IngressBackend is a Service port that an Ingress routes to.
type IngressBackend struct {
	Service string
	Port    intstr.IntOrString
}

// An IngressClass is a Kubernetes IngressClass.
type IngressClass struct {
	Meta
	Controller string
	Params     string // the name of its IngressClassParams, or ""
}

// IsDefault reports whether Ingresses that name no class get this one.
func (c *IngressClass) IsDefault() bool {
	return c.Annotations["ingressclass.kubernetes.io/is-default-class"] == "true"
}

// ClassParams is an IngressClassParams object.
type ClassParams struct {
	Meta
	Scheme, Group, TargetType, AddressType string
	SubnetIDs                              []string
	SubnetTags                             map[string][]string
}

// A Binding is a TargetGroupBinding.
type Binding struct {
	Meta
	TargetGroup  string // its ARN
	TargetType   TargetType
	Service      string // its key
	Port         intstr.IntOrString
	NodeSelector string // in the syntax of kubectl's --selector
	// Networking is set if the controller writes security group rules for the targets.
	Networking bool
}

// A WebhookConfiguration is a MutatingWebhookConfiguration.
type WebhookConfiguration struct {
	Meta
	Webhooks []Webhook
}

// A Webhook is one admission webhook.
type Webhook struct {
	Name           string
	ObjectSelector string // in the syntax of kubectl's --selector
	// SelectsNamespaces is set if it applies to some namespaces only.
	SelectsNamespaces bool
}

// A NodeClass is Karpenter's EC2NodeClass.
type NodeClass struct {
	Meta
	GroupTerms []SelectorTerm
	// Family is its amiFamily, or the one in its alias.
	Family string
	// Role and Profile are names, of which it has one.
	Role, Profile string
	UserData      *UserData
	KubeletConfig Settings
}

// A SelectorTerm picks AWS resources by id, by name or by tags.
type SelectorTerm struct {
	ID, Name string
	Tags     map[string]string
}

// A ServerVersion is the version that the API server reports.
type ServerVersion struct {
	Version string
	From    fact.Origin
}

// Key is constant: a cluster has one version.
func (*ServerVersion) Key() string { return "server" }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
