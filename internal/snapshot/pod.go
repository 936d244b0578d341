package snapshot

import (
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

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

	ServiceAccount string
	// Owner is its controller, as in daemonset/NAME, or "".
	Owner string
	// Audience is that of the token that the IRSA webhook gave it, or "".
	Audience string
	// Claims holds the keys of its PersistentVolumeClaims.
	Claims   []string
	Requests Resources
	// Placement is nil for a pod that has a node and no claim, since nothing asks where else it could run.
	Placement *Placement
	// Pending is its phase. Unschedulable is the scheduler's message, or "" if that has not refused it.
	Pending       bool
	Unschedulable string
}

// Subject returns the pod as findings name it.
func (p *Pod) Subject() string { return "pod/" + p.Key() }

func (p *Pod) happened() time.Time { return later(p.Created, p.ReadySince) }

// A Container is one container of a pod or a pod template.
type Container struct {
	Name, Image string
	// Flags holds only those that a model reads: a command line may hold secrets.
	Flags map[string]string
	// Env likewise holds only the variables that a model reads. EnvFrom is set if more come from elsewhere.
	Env       map[string]string
	EnvFrom   bool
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

// What stands in the place of a value that is not kept, or not known.
const (
	IsSet = "set"
	// SetElsewhere is for a value from a Secret, a ConfigMap or the pod's own fields, and PerhapsSet for an optional one.
	SetElsewhere = "set elsewhere"
	PerhapsSet   = "perhaps set"
	// MayRestrict is for a snippet of nginx's configuration that has a directive which can refuse a request.
	MayRestrict = "may refuse requests"
)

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
	return c.Software() == LoadBalancerController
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

	ServiceAccount string
	HostNetwork    bool
	Requests       Resources
}

// A Placement is what a pod asks of its node.
type Placement struct {
	Selector    map[string]string
	Required    *corev1.NodeSelector
	Tolerations []corev1.Toleration
	// Entangled is set if host ports, or rules about other pods, limit it too. Those are not modelled.
	Entangled bool
}

// ToleratesAll is what the DaemonSets that must run everywhere have.
var ToleratesAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
