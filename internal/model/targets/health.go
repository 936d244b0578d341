package targets

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// kubeProxyHealthPort answers for the node as a whole, in the cloud controller's Shared probe mode.
const kubeProxyHealthPort = 10256

// The reasons that only an application load balancer tells apart.
const (
	TimedOut  = "Target.Timeout"
	WrongCode = "Target.ResponseCodeMismatch"
)

// Failing is the targets of a pool that fail their health check although a ready pod is behind them.
type Failing struct {
	Targets []aws.Target
	// Healthy counts the targets that pass the same check.
	Healthy int
	// Pod is the key of a ready pod behind the first of them, or "".
	Pod string
}

// Failing returns the targets that ought to pass. The pool must have a backend.
func (p *Pool) Failing(s *snapshot.Snapshot) fact.Fact[Failing] {
	all, healthGap := p.Health.Unpack()
	ready, readyGap := ReadyEndpoints(s, p.Backend).Unpack()
	if gap := fact.FirstGap(healthGap, readyGap); gap != nil {
		return fact.Unknown[Failing](gap)
	}
	service, hasService := p.Backend.Service.Get()
	byNode := xslices.GroupBy(ready, func(e kube.Endpoint) string { return e.Node })
	var failing Failing
	for _, target := range all {
		if target.State == aws.Healthy {
			failing.Healthy++
		}
		if target.State != aws.Unhealthy || len(ready) == 0 {
			continue
		}
		behind := ready[0]
		node, isNode := kube.NodeOn(s, target.ID)
		switch {
		case p.Type == inet.IPTargets:
			var isReady bool
			behind, isReady = EndpointAt(ready, target.ID)
			if !isReady {
				continue
			}
		case isNode && node.Ready != "True":
			continue
		case hasService && service.LocalTraffic: // a node without a pod fails by design
			if !isNode {
				if gap := kube.Nodes.Incomplete(s); gap != nil {
					return fact.Unknown[Failing](gap)
				}
				continue
			}
			if len(byNode[node.Name]) == 0 {
				continue
			}
			behind = byNode[node.Name][0]
		}
		// A time-out says least, so a target with another reason stands for the rest.
		if len(failing.Targets) == 0 || (failing.Targets[0].Reason == TimedOut && target.Reason != TimedOut) {
			failing.Targets, failing.Pod = slices.Insert(failing.Targets, 0, target), behind.Pod
		} else {
			failing.Targets = append(failing.Targets, target)
		}
	}
	return fact.Known(failing, p.Health.From())
}

// A Landing is where a health check arrives.
type Landing struct {
	// Checked is the port that the load balancer connects to.
	Checked int32
	// PodPort is the port of the pod that this leads to, or 0 if it leads to none.
	PodPort int32
	// ByKubeProxy is set if kube-proxy answers it itself.
	ByKubeProxy bool
}

// Land follows a pool's health check from a target to a pod.
func (p *Pool) Land(target aws.Target, service *kube.Service, pod *kube.Pod) Landing {
	landing := Landing{Checked: cmp.Or(p.HealthCheck.Port, target.Port)}
	if port, ok := service.Port(p.Backend.Port); ok && landing.Checked == 0 {
		landing.Checked = port.NodePort
	}
	if p.Type == inet.IPTargets {
		if slices.Contains(Listens(service, pod), landing.Checked) {
			landing.PodPort = landing.Checked
		}
		return landing
	}
	landing.ByKubeProxy = landing.Checked == service.HealthCheckNodePort || landing.Checked == kubeProxyHealthPort
	for _, port := range service.Ports {
		if port.NodePort == landing.Checked {
			landing.PodPort = PodPort(port.Target, pod)
		}
	}
	for _, container := range pod.Containers {
		for _, port := range container.Ports {
			if port.HostPort == landing.Checked {
				landing.PodPort = port.Port
			}
		}
	}
	if landing.PodPort == 0 && pod.HostNetwork && slices.Contains(Listens(service, pod), landing.Checked) {
		landing.PodPort = landing.Checked
	}
	return landing
}

// PodPort resolves a Service's target port, which may be a name, for one pod. It returns 0 if the pod lacks the name.
func PodPort(target intstr.IntOrString, pod *kube.Pod) int32 {
	for _, container := range pod.Containers {
		for _, port := range container.Ports {
			if target.Type == intstr.String && port.Name == target.StrVal {
				return port.Port
			}
		}
	}
	return target.IntVal
}

// Listens returns the ports that the pod or its Service declares it to listen on, sorted.
func Listens(service *kube.Service, pod *kube.Pod) []int32 {
	ports := Declares(pod)
	for _, port := range service.Ports {
		ports = append(ports, PodPort(port.Target, pod))
	}
	return tidy(ports)
}

// Declares returns the ports of a pod's containers and readiness probes, sorted.
func Declares(pod *kube.Pod) []int32 {
	var ports []int32
	for _, container := range pod.Containers {
		for _, port := range container.Ports {
			ports = append(ports, port.Port)
		}
		if container.Readiness != nil {
			ports = append(ports, container.Readiness.Port)
		}
	}
	return tidy(ports)
}

func tidy(ports []int32) []int32 {
	slices.Sort(ports)
	return xslices.Remove(slices.Compact(ports), 0)
}

// ReadinessProbe returns the pod's probe on a port, or failing that its first, or nil.
func ReadinessProbe(pod *kube.Pod, port int32) *kube.Probe {
	var first *kube.Probe
	for _, container := range pod.Containers {
		if probe := container.Readiness; probe != nil && probe.Port == port {
			return probe
		}
		first = cmp.Or(first, container.Readiness)
	}
	return first
}
