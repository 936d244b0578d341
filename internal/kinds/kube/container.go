package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Container is one container of a pod or a pod template.
type Container struct {
	Name  string `json:"Name"`
	Image string `json:"Image"`
	// Flags holds only those that a model reads: a command line may hold secrets.
	Flags map[string]string `json:"Flags"`
	// Env likewise holds only the variables that a model reads. EnvFrom is set if more come from elsewhere.
	Env       map[string]string `json:"Env"`
	EnvFrom   bool              `json:"EnvFrom"`
	Ports     []ContainerPort   `json:"Ports"`
	Readiness *Probe            `json:"Readiness"`
	// Proxy is nil unless the container is a kube-proxy.
	Proxy *PodProxy `json:"Proxy"`
	// Listening is nil unless it is a proxy that stands behind load balancers.
	Listening snapshot.Added[*Listening] `json:"Listening"`
	// HasCallSettings is set unless it is from a snapshot that left out the flags and variables which decide its calls to AWS.
	HasCallSettings snapshot.Added[bool] `json:"HasCallSettings"`
	// HasPathSettings says the same of those that decide where traffic may go.
	HasPathSettings snapshot.Added[bool] `json:"HasPathSettings"`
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

// Repository returns the image without its tag and digest.
func (c *Container) Repository() string {
	image, _, _ := strings.Cut(c.Image, "@")
	return strings.TrimSuffix(image, ":"+c.Tag())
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

// LiteralFlag returns a flag's value, or "" if it still holds a variable or a placeholder.
func (c *Container) LiteralFlag(name string) string {
	if value := c.Flags[name]; !strings.ContainsAny(value, "$<") {
		return value
	}
	return ""
}

// HidesFlag reports whether a flag's value comes from a variable that was not read, or may be in one.
func (c *Container) HidesFlag(name string) bool {
	value, isSet := c.Flags[name]
	return strings.Contains(value, "$(") || (!isSet && c.Flags[MoreFlags] != "")
}

// HidesVariable reports whether a variable comes from a ConfigMap or a Secret, or may.
func (c *Container) HidesVariable(name string) bool {
	value := c.Env[name]
	return value == redact.SetElsewhere || value == redact.PerhapsSet || (value == "" && c.EnvFrom)
}

// A ContainerPort is a port that a container declares.
type ContainerPort struct {
	Name     string `json:"Name"`
	Port     int32  `json:"Port"`
	HostPort int32  `json:"HostPort"`
	// Protocol tells apart the names of one number, as for DNS.
	Protocol snapshot.Added[inet.Protocol] `json:"Protocol"`
}

// A Probe is a readiness probe that goes over the network.
type Probe struct {
	Protocol string `json:"Protocol"` // HTTP, HTTPS, TCP or gRPC
	Port     int32  `json:"Port"`
	Path     string `json:"Path"`
}

func convertContainers(spec *corev1.PodSpec, pod *metav1.ObjectMeta, meta Meta) []Container {
	containers := make([]Container, len(spec.Containers))
	budget := mostExpanded
	for i := range spec.Containers {
		c := &spec.Containers[i]
		variables := &variables{container: c, namespace: meta.Namespace, budget: &budget}
		containers[i] = Container{
			Name:            c.Name,
			Image:           c.Image,
			Env:             keptVariables(variables, ""),
			HasCallSettings: snapshot.Keep(true),
			HasPathSettings: snapshot.Keep(true),
			EnvFrom:         len(c.EnvFrom) > 0,
			Readiness:       convertProbe(c),
		}
		if software := containers[i].Software(); variablesOfSoftware[software] != nil {
			containers[i].Env = keptVariables(variables, software)
		}
		keepAllFlags(&containers[i], c, variables)
		containers[i].Listening = snapshot.Keep(listeningOf(&containers[i], c, pod, variables))
		if containers[i].Program() == "kube-proxy" || (c.Name == "kube-proxy" && containers[i].Program() == "hyperkube") {
			containers[i].Proxy = convertProxy(c, variables, spec.Volumes, meta.From)
		}
		for _, port := range c.Ports {
			containers[i].Ports = append(containers[i].Ports, ContainerPort{
				Name:     port.Name,
				Port:     port.ContainerPort,
				HostPort: port.HostPort,
				Protocol: snapshot.Keep(protocols[port.Protocol]),
			})
		}
	}
	return containers
}

func convertProbe(c *corev1.Container) *Probe {
	number := func(port intstr.IntOrString) int32 {
		for _, declared := range c.Ports {
			if port.Type == intstr.String && declared.Name == port.StrVal {
				return declared.ContainerPort
			}
		}
		return port.IntVal
	}
	switch probe := c.ReadinessProbe; {
	case probe == nil:
	case probe.HTTPGet != nil:
		path, _, _ := strings.Cut(probe.HTTPGet.Path, "?") // a query may hold a token
		return &Probe{
			Protocol: cmp.Or(string(probe.HTTPGet.Scheme), "HTTP"),
			Port:     number(probe.HTTPGet.Port),
			Path:     "/" + strings.TrimPrefix(path, "/"),
		}
	case probe.TCPSocket != nil:
		return &Probe{Protocol: "TCP", Port: number(probe.TCPSocket.Port)}
	case probe.GRPC != nil:
		return &Probe{Protocol: "gRPC", Port: probe.GRPC.Port}
	}
	return nil
}
