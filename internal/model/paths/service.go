package paths

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// apiService is the key of the Service before the API servers.
const apiService = "default/kubernetes"

var serviceHost = regexp.MustCompile(`^(?:([a-z0-9-]+)\.)?([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.cluster\.local)?$`)

var servicesByAddress = snapshot.IndexEach(kube.Services.Seen, func(service *kube.Service) []string { return service.ClusterIPs })

var servicesByNodePort = snapshot.IndexEach(kube.Services.Seen, func(service *kube.Service) []int32 {
	return xslices.Map(service.Ports, func(port kube.ServicePort) int32 { return port.NodePort })
})

// ServiceNamed returns the key of the Service that a target names, and the pod's label that comes before a headless one's name.
// A short name counts only if its Service was read.
func ServiceNamed(s *snapshot.Snapshot, t Target) (key, pod string, ok bool) {
	if !t.Subject.IsZero() {
		return t.Subject.Key(), "", t.Subject.Type == kube.Services.Spec().Subject
	}
	if match := serviceHost.FindStringSubmatch(t.Host); match != nil {
		return match[3] + "/" + match[2], match[1], true
	}
	if service, ok := xslices.First(servicesByAddress(s, t.Host)); ok {
		return service.Key(), "", true
	}
	name, namespace, _ := strings.Cut(t.Host, ".")
	key = cmp.Or(namespace, t.Namespace) + "/" + name
	_, ok = kube.Services.Find(s, key)
	return key, "", ok && t.Host != Internet && t.Host != ControlPlane
}

func toService(s *snapshot.Snapshot, t Target, key, pod string, aliases int) resolver {
	found := kube.Services.Get(s, key)
	service, gap := found.Unpack()
	switch {
	case gap != nil:
		return always(endsAt(lacking("Service", gap)))
	case service == nil:
		return always(endsAt(refusing("Service", "There is no such Service.", "Create it, or correct the name.",
			fact.ShowsAbsence("Service "+key, "none", found.From()))))
	case service.Type == "ExternalName":
		return toAlias(s, t, service, aliases)
	}
	port, refusal := portOf(service, t)
	if refusal != nil {
		return always(endsAt(*refusal))
	}
	t.Port = port.Port
	direct := sync.OnceValue(func() resolution { return behindService(s, t, service, port, pod) })
	return func(from *End) resolution {
		switch r := direct(); {
		case from.isInCluster():
			if isHeadless(service) {
				return r
			}
			r.service, r.port = service, port
			return onCallersNode(r, from)
		case from.Subject().Type == BalancerType:
			if port.NodePort != 0 && sendsToNodes(s, from.Subject().Name) {
				r = toNodePort(s, service, port)
			}
			r.keepsClients = new(keptClients(s, from, service, port))
			return r
		case from.Subject() == controlPlaneRef || isHeadless(service):
			return r // these dial the pods themselves
		}
		return fromOutsideCluster(s, t, service, from)
	}
}

// onCallersNode applies internalTrafficPolicy: Local.
func onCallersNode(r resolution, from *End) resolution {
	service := r.service
	if len(r.ends) == 0 || !service.IsNodeLocal.Fact(service.From).Is(true) {
		return r
	}
	shown := fact.Shows("internalTrafficPolicy of Service "+service.Key(), "Local", service.From).About(service.Subject())
	step, served := passing("node", shown), map[string]bool{}
	for _, m := range xslices.FlatMap(r.ends, func(e *End) []member { return e.members }) {
		served[m.node] = true
	}
	switch lone, ok := xslices.Find(from.members, func(m member) bool { return m.node == "" || !served[m.node] }); {
	case from.isStrict || (ok && (lone.node == "" || served[""])):
		step = lacking("node", fact.Need("whether the caller reaches an endpoint on its own node", "ask about that pod"), shown)
	case ok:
		step = refusing("node", "The Service leads only to pods on the caller's node, and "+lone.node+" has none that is ready.",
			"Run one there, or set internalTrafficPolicy to Cluster.", shown)
	}
	r.ends = xslices.Map(r.ends, func(e *End) *End {
		own := *e
		own.shortcut = &step
		return &own
	})
	return r
}

func isHeadless(service *kube.Service) bool { return slices.Contains(service.ClusterIPs, "None") }

// isInCluster reports whether its node translates the addresses of Services.
func (e *End) isInCluster() bool {
	return e.peer.Pod != nil || (e.machine != nil && e.machine.Launch != nil) || e.class.Gap() != nil
}

func toAlias(s *snapshot.Snapshot, t Target, service *kube.Service, aliases int) resolver {
	host, gap := service.ExternalName.Fact(service.From).Unpack()
	if gap != nil || aliases == 0 || host == "" {
		return always(endsAt(lacking("Service", cmp.Or(gap, kube.Services.Need("the host at which "+service.Key()+" ends")))))
	}
	step := passing("Service", fact.Shows("externalName of Service "+service.Key(), host, service.From).About(service.Subject()))
	next := resolve(s, Target{Host: host, Port: t.Port, Protocol: t.Protocol}, aliases-1)
	return func(from *End) resolution {
		r := next(from)
		r.steps = slices.Concat([]Step{step}, r.steps)
		return r
	}
}

// portOf returns the step that ends the path if the Service has no such port. A headless one translates none.
func portOf(service *kube.Service, t Target) (kube.ServicePort, *Step) {
	port, ok := xslices.Find(service.Ports, func(p kube.ServicePort) bool {
		if t.PortName != "" {
			return p.Protocol == t.Protocol && p.Name == t.PortName
		}
		return p.Protocol == t.Protocol && (p.Port == t.Port || (t.Port == 0 && len(service.Ports) == 1))
	})
	switch {
	case t.PortName != "" && !ok:
	case t.Port == 0 && !ok:
		return port, new(lacking("Service", noPort(t)))
	case isHeadless(service):
		number := cmp.Or(t.Port, port.Port)
		return kube.ServicePort{Name: "(none)", Port: number, Target: intstr.FromInt32(number), Protocol: t.Protocol}, nil
	case ok:
		return port, nil
	}
	ports := xslices.Map(service.Ports, func(p kube.ServicePort) string {
		return strings.TrimSuffix(inet.Port(p.Protocol, p.Port).String()+" ("+p.Name+")", " ()")
	})
	wanted := cmp.Or(t.PortName, strconv.Itoa(int(t.Port)))
	return port, new(refusing("Service", "The Service has no port "+wanted+" for "+t.Protocol.String()+".",
		"Call one of its ports, or add that one to it.",
		fact.Shows("ports of Service "+service.Key(), cmp.Or(prose.List(ports), "none"), service.From).About(service.Subject())))
}

// behindService returns its ready endpoints, each on its own port. pod is "" for all of them.
func behindService(s *snapshot.Snapshot, t Target, service *kube.Service, port kube.ServicePort, pod string) (r resolution) {
	listed := targets.Ready(s, service)
	endpoints, gap := listed.Unpack()
	if pod != "" {
		endpoints = xslices.Filter(endpoints, func(e kube.Endpoint) bool { return e.Pod == service.Namespace+"/"+pod })
	}
	add := func(number int32, from fact.Origin, ends []*End) {
		shown := fact.Shows("port "+strconv.Itoa(int(port.Port))+" of Service "+service.Key(),
			"leads to "+inet.Port(port.Protocol, number).String(), from).About(service.Subject())
		step := passing("Service", shown)
		if number == 0 {
			step = lacking("Service", kube.Pods.Need("the pod port behind Service "+service.Key()))
			r.steps, ends = []Step{step}, nil
		}
		r.ends = append(r.ends, dialled(ends, dialling{port: number, translation: []Step{step}})...)
	}
	_, isEKS := aws.EKS(s)
	switch rollout, isComing := kube.PodsToCome(s, service); {
	case isEKS && service.Key() == apiService: // EKS writes its endpoints, whether or not they were read
		add(httpsPort, service.From, OfControlPlane(s))
		return r
	case isComing && len(endpoints) == 0:
		next := kube.NextPod(rollout.Subject, rollout.Template)
		add(targets.PodPort(port.Target, next), next.From, OfPods(s, []*kube.Pod{next}))
	case gap != nil:
		return endsAt(lacking("Service", gap))
	case len(endpoints) == 0 && pod != "":
		return endsAt(lacking("Service", fact.Need("the ready pod whose name is "+t.Host, "ask about the pod itself")))
	case len(endpoints) == 0:
		return endsAt(refusing("Service", "No pod behind the Service is ready.",
			"Bring its pods back; kubeseam why "+service.Subject().String()+" says what keeps them.",
			fact.Shows("ready endpoints of Service "+service.Key(), "none", listed.From()).About(service.Subject())))
	}
	byPort := xslices.GroupBy(endpoints, func(e kube.Endpoint) int32 { return targets.PortAt(s, port, e) })
	for number, own := range xslices.InKeyOrder(byPort) {
		add(number, own[0].From, ofEndpoints(s, service, own))
	}
	return r
}

func ofEndpoints(s *snapshot.Snapshot, service *kube.Service, endpoints []kube.Endpoint) (ends []*End) {
	var pods []*kube.Pod
	unread := false
	for _, endpoint := range endpoints {
		switch pod, ok := kube.Pods.Find(s, endpoint.Pod); {
		case ok:
			pods = append(pods, pod)
		case endpoint.Pod == "" && endpoint.Address.IsValid():
			ends = append(ends, holderOf(s, endpoint.Address, s.VPC.Or("")).ends...)
		default:
			unread = true
		}
	}
	if unread {
		ends = append(ends, unseen(service.Subject(), "the pods of Service "+service.Key(), kube.Pods.GapForMore(s)))
	}
	return append(OfPods(s, slices.Compact(pods)), ends...)
}

// toNodePort ends at the nodes, which pass the connection on as one of their own.
func toNodePort(s *snapshot.Snapshot, service *kube.Service, port kube.ServicePort) resolution {
	workers := xslices.Filter(allHosts(s), func(h *hosts.Host) bool {
		return h.Node != nil && !h.IsControlPlane() && h.Compute != hosts.Fargate && !h.IsHybrid()
	})
	if len(workers) == 0 {
		return endsAt(lacking("Service", kube.Nodes.GapForMore(s)))
	}
	step := passing("Service", fact.Shows("node port of Service "+service.Key(),
		inet.Port(port.Protocol, port.NodePort).String(), service.From).About(service.Subject()))
	return resolution{ends: dialled(OfHosts(s, workers...), dialling{port: port.NodePort, translation: []Step{step}})}
}

// fromOutsideCluster takes the Service's load balancer, which is all of it that others can dial.
func fromOutsideCluster(s *snapshot.Snapshot, t Target, service *kube.Service, from *End) resolution {
	shown := fact.Shows("type of Service "+service.Key(), service.Type, service.From).About(service.Subject())
	switch {
	case len(service.Addresses) > 0:
		own := Target{Host: strings.ToLower(service.Addresses[0]), Port: t.Port, Protocol: t.Protocol}
		r := resolve(s, own, 0)(from)
		r.steps = slices.Concat([]Step{passing("Service", shown)}, r.steps)
		return r
	case service.Type != "ClusterIP":
		return endsAt(lacking(
			"Service",
			fact.Need(
				"the address at which Service "+service.Key()+" is called from outside",
				"ask about a node and its node port",
			),
		))
	case from.machine != nil && kube.Nodes.Incomplete(s) != nil:
		return endsAt(lacking("Service", kube.Nodes.Incomplete(s)))
	}
	return endsAt(refusing("Service", "Only the cluster's nodes know the address of a Service.",
		"Call it through a load balancer or an Ingress.", shown))
}
