package network

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// judgeOwnCalls judges the connections that a workload makes.
func judgeOwnCalls(s *snapshot.Snapshot, w *dependencies.Workload) check.Verdict {
	from := classesOfWorkload(s, w)
	isOpen := !slices.ContainsFunc(from, func(class netpolicy.Class) bool {
		return class.Pod != nil && !netpolicy.IsOpen(s, class.Pod, netpolicy.Egress)
	})
	if isOpen && admitsAll(s) {
		return check.OK()
	}
	verdict := check.OK().Unless(w.Gap)
	paths := pathsToServices(s, w)
	if pod := w.Pods[0]; !pod.HostNetwork {
		agent, role := identityOf(s, pod)
		paths = slices.Concat(pathToDNS(s, w, role), pathToAgent(agent), paths)
	}
	for _, path := range paths {
		path.from = from
		if !isOpen || !path.to.areOpen(s) {
			verdict.Add(path.judge(s))
		}
	}
	return verdict
}

// admitsAll is set if no pod is closed to any caller, so that it does not matter who calls what.
var admitsAll = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	if dependencies.Unlisted(s) != nil {
		return false
	}
	for _, w := range dependencies.Workloads(s) {
		for _, class := range classesOfWorkload(s, w) {
			if class.Pod != nil && !netpolicy.IsOpen(s, class.Pod, netpolicy.Ingress) {
				return false
			}
		}
	}
	return true
})

// identityOf shows that a pod asks the Pod Identity agent, and that it has any role. Each is absent if it does not.
func identityOf(s *snapshot.Snapshot, pod *kube.Pod) (agent, role fact.Fact[fact.Evidence]) {
	agent, role = fact.Absent[fact.Evidence](pod.From), fact.Absent[fact.Evidence](pod.From)
	shows := func(name, value string, from fact.Origin) fact.Fact[fact.Evidence] {
		return fact.Of(fact.Shows(name+" of "+pod.Lasting().Key(), value, from))
	}
	uri := credentials.Variable(pod.Containers, credentials.AgentVariable)
	arn := credentials.Variable(pod.Containers, credentials.RoleVariable)
	switch isOnIPv6 := len(pod.IPs) > 0 && pod.IPs[0].Is6(); {
	case uri != "" && !isOnIPv6: // there the agent has another address, which is not judged
		agent = shows("source of credentials", "the Pod Identity agent", pod.From)
		return agent, agent
	case uri != "" || arn != "":
		return agent, shows("source of credentials", "a role of AWS", pod.From)
	case pod.Exists():
		return agent, role
	}
	// The webhook has yet to see it.
	key := pod.Namespace + "/" + pod.ServiceAccount
	association := credentials.AssociationOf(s, key)
	agent = fact.Then(association, func(*aws.Association) fact.Fact[fact.Evidence] {
		return shows("source of credentials", "the Pod Identity agent", association.From())
	})
	account := kube.ServiceAccounts.Get(s, key)
	switch {
	case credentials.AnnotatedClaim(s, credentials.AccountNamed(s, key)) != nil:
		return agent, shows("source of credentials", "a role of AWS", account.From())
	case agent.IsAbsent() && account.Gap() != nil:
		return agent, fact.Unknown[fact.Evidence](account.Gap())
	}
	return agent, agent
}

func pathToAgent(agent fact.Fact[fact.Evidence]) []neededPath {
	if agent.IsAbsent() {
		return nil
	}
	because, doubt := agent.Unpack()
	peer := netpolicy.Peer{
		Name: "the Pod Identity agent at " + netpolicy.IdentityAgent.Addr().
			String(),
		Addresses: []netip.Prefix{netpolicy.IdentityAgent},
	}
	return []neededPath{
		{
			to: onlyBackend(
				peer,
				inet.Port(inet.TCP, 80),
			),
			purpose: peer.Name,
			because: one(because),
			doubt:   doubt,
			hops:    hop.PodIdentity,
		},
	}
}

var dnsQueries = inet.Port(inet.UDP, 53)

func pathToDNS(s *snapshot.Snapshot, w *dependencies.Workload, role fact.Fact[fact.Evidence]) []neededPath {
	pod := w.Pods[0]
	settings, unkept := pod.Settings.Fact(pod.From).Unpack()
	// An answer that is too long for UDP is asked for again over TCP.
	path := neededPath{purpose: "cluster DNS", hops: hop.ClusterDNS, alsoOpen: []inet.Ports{inet.Port(inet.TCP, 53)}}
	switch because, hasRole := role.Get(); {
	case settings != nil && settings.HasOwnDNS:
		return nil
	case len(w.All) > 0:
		path.because = one(w.All[0].Setting)
	case hasRole:
		path.because, path.doubt = one(because), unkept
	case role.IsAbsent():
		return nil
	default:
		path.doubt = role.Gap()
	}
	var gap *fact.Gap
	if path.service, path.to, gap = clusterDNS(s); gap != nil {
		// A rule that allows queries to anywhere still decides it.
		path.to, path.doubt = onlyBackend(netpolicy.Peer{Name: path.purpose}, dnsQueries), gap
	}
	return []neededPath{path}
}

// clusterDNS returns the gap unless it is known where the pods' queries go.
func clusterDNS(s *snapshot.Snapshot) (*kube.Service, policyBackends, *fact.Gap) {
	service, isRead := clusterdns.Object(s)
	if gap := dnsCacheGap(s); gap != nil || !isRead {
		return nil, policyBackends{}, fact.FirstGap(
			gap,
			clusterdns.Lacking(s),
			kube.Services.Need("the Service kube-system/kube-dns"),
		)
	}
	port, _ := xslices.Find(service.Ports, func(p kube.ServicePort) bool { return inet.Port(p.Protocol, p.Port) == dnsQueries })
	backends := backendsBehind(s, portOfService{service, port})
	if len(backends.classes) == 0 {
		return nil, backends, fact.FirstGap(backends.gap, kube.Pods.Need("the pods behind Service "+service.Key()))
	}
	return service, backends, nil
}

var dnsCacheGap = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	isCache := func(c kube.Container) bool { return c.Program() == "k8s-dns-node-cache" }
	if kube.DaemonSets.Any(s, func(set *kube.Workload) bool { return slices.ContainsFunc(set.Containers, isCache) }) ||
		slices.ContainsFunc(
			kube.Pods.SeenIn(s, "kube-system"),
			func(pod *kube.Pod) bool { return slices.ContainsFunc(pod.Containers, isCache) },
		) {
		return fact.Need(
			"how policies treat queries to the DNS cache on each node, which is not followed",
			"try a query from one of the pods",
		)
	}
	return nil
})

// pathsToServices leaves out a port that the Service lacks, for which no policy is to blame.
func pathsToServices(s *snapshot.Snapshot, w *dependencies.Workload) (paths []neededPath) {
	for _, d := range w.All {
		d = d.Called(s)
		if d.Service == nil {
			continue
		}
		path := neededPath{
			service: d.Service,
			purpose: "Service " + d.Service.Key(),
			because: one(d.Setting),
			hops:    hop.Dependency,
		}
		number := d.ServicePort()
		ports := xslices.Filter(d.Service.Ports, func(p kube.ServicePort) bool { return number == 0 || p.Port == number })
		// The name of a headless one gives the pods, and nothing translates the port.
		if number != 0 && slices.Contains(d.Service.ClusterIPs, "None") {
			protocol := inet.TCP
			if len(ports) == 1 {
				protocol = ports[0].Protocol
			}
			ports = []kube.ServicePort{{Port: number, Target: intstr.FromInt32(number), Protocol: protocol}}
		}
		tcp := xslices.Filter(ports, func(p kube.ServicePort) bool { return p.Protocol == inet.TCP })
		if number != 0 && tcp != nil {
			ports = tcp
		}
		if len(ports) > 1 {
			path.doubt = fact.Need(
				"the port of Service "+d.Service.Key()+" that "+w.Subject.String()+" calls",
				"ask kubeseam reach",
			)
		}
		for _, port := range ports {
			path.to = backendsBehind(s, portOfService{d.Service, port})
			paths = append(paths, path)
		}
	}
	return paths
}
