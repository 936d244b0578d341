package gateways

import (
	"slices"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// vendorImages holds how each controller's repository ends, by how the name begins that its classes give it.
// It lists those whose proxies, which outlast them, would match by the vendor's name alone, and those that would not match.
var vendorImages = map[string][]string{
	"gateway.envoyproxy.io/":          {"envoyproxy/gateway", "envoyproxy/gateway-dev", "envoy-gateway"},
	"istio.io/":                       {"pilot", "istiod", "istio-pilot"},
	"io.cilium/":                      {"cilium/operator", "cilium/operator-aws", "cilium/operator-generic", "cilium-operator"},
	"konghq.com/":                     {"kubernetes-ingress-controller", "gateway-operator", "kong-operator"},
	"gateway.nginx.org/":              {"nginx-gateway-fabric"},
	"projectcontour.io/":              {"contour"},
	"application-networking.k8s.aws/": {"aws-gateway-controller"},
}

// commonWords say nothing of whose a controller is.
var commonWords = []string{"gateway", "gatewayclass", "controller", "ingress", "networking", "kubernetes", "example", "github"}

// runsController returns the test for a container that runs a class's controller. For a vendor that is not listed, its
// image's name has a word of the controller's name, and is not that of a proxy.
func runsController(controller string) func(*kube.Container) bool {
	for name, ends := range vendorImages {
		if strings.HasPrefix(controller, name) {
			return func(c *kube.Container) bool {
				return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix("/"+c.Repository(), "/"+end) })
			}
		}
	}
	const shortest = 4 // which leaves out io, com, k8s and the like
	telling := xslices.Filter(
		wordsOf(controller),
		func(word string) bool { return len(word) >= shortest && !slices.Contains(commonWords, word) },
	)
	return func(c *kube.Container) bool {
		words := wordsOf(c.Program())
		isProxy := slices.Contains(words, "envoy") || slices.Contains(words, "proxy")
		return !isProxy && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(telling, word) })
	}
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '.' || r == '/' || r == '-' })
}

// vendorWorkload returns the workload that runs another vendor's controller, or nil if none was seen. One with a ready pod comes first.
var vendorWorkload = snapshot.DeriveBy(func(s *snapshot.Snapshot, controller string) *controllers.Controller {
	return controllers.Find(s, controller, runsController(controller))
})

// isRemoved reports whether a workload from before the change is gone, rather than given another image.
func isRemoved(s *snapshot.Snapshot, was *controllers.Controller) bool {
	if was == nil || was.Workload == nil || kube.Deployments.Unresolved(s) != nil {
		return false
	}
	_, isDeployment := kube.Deployments.Find(s, was.Workload.Key())
	_, isDaemonSet := kube.DaemonSets.Find(s, was.Workload.Key())
	return !isDeployment && !isDaemonSet
}

// byOtherVendor takes the class's status for the vendor's word, as long as a workload of that vendor is still there.
// Images can be renamed, so only a change that removes the workload proves it gone.
func (v *Serving) byOtherVendor(s *snapshot.Snapshot) {
	class := v.Class
	c := vendorWorkload(s, class.Controller)
	name := "the controller " + class.Controller
	var was *controllers.Controller
	if s.Before != nil {
		was = vendorWorkload(s.Before, class.Controller)
	}
	unseen := fact.Need("whether "+name+" runs, since a status outlives its controller", "look for its Deployment")
	unseen = fact.FirstGap(kube.Deployments.Unlisted(s), kube.Deployments.Unresolved(s), unseen)
	pending := fact.NeedKubectl("whether "+name+" accepts the GatewayClass "+class.Name, "get", "gatewayclass", class.Name)
	switch {
	case c == nil && isRemoved(s, was):
		v.Obstacle = NotInstalled
		v.Steps.Show(was.Installed.Or("")+", which runs it", "removed by the change", was.Installed.From())
	case class.Accepted.IsTrue() && c == nil:
		v.Gap = unseen
	case class.Accepted.IsTrue() && c.Idle:
		v.Gap = fact.NeedKubectl("why "+name+" has no ready pod", "-n", c.Namespace, "describe", c.Installed.Or(""))
	case class.Accepted.IsTrue():
		v.Steps.Show("its workload", c.Installed.Or(""), c.Installed.From())
	case kube.Deployments.Unresolved(s) != nil, c != nil && c.Workload != nil && c.Workload.Proposed:
		v.Gap = pending
	default:
		var created time.Time
		if c != nil {
			created = c.Created
		}
		v.judgeUnaccepted(s, pending, created)
	}
}

// ProxyServices returns the Services in front of the proxy that another vendor runs for a Gateway.
// They are labelled with its name, or have its address.
func ProxyServices(s *snapshot.Snapshot, gateway *kube.Gateway) []*kube.Service {
	services := servicesByGateway(s, gateway.Key())
	if len(services) == 0 && len(gateway.Addresses) > 0 {
		return servicesByGateway(s, strings.ToLower(gateway.Addresses[0]))
	}
	return services
}

// servicesByGateway indexes Services by the key of the Gateway that their labels name, and by their addresses.
var servicesByGateway = snapshot.IndexEach(kube.Services.Seen, func(service *kube.Service) []string {
	const envoy = "gateway.envoyproxy.io/owning-gateway-"
	keys := xslices.Map(service.Addresses, strings.ToLower)
	if name := service.Labels[envoy+"name"]; name != "" {
		return append(keys, service.Labels[envoy+"namespace"]+"/"+name)
	}
	if name := service.Labels[kube.GatewayGroup+"/gateway-name"]; name != "" {
		return append(keys, service.Namespace+"/"+name)
	}
	return keys
})
