package network

import (
	"cmp"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// judgeCallers judges the connections that the control plane, load balancers and ingress-nginx make to pods.
func judgeCallers(p *check.Pass) (verdict check.Verdict) {
	if !admitsAll(p.Snapshot) {
		verdict.Add(callees(p).Judge(p, judgeCalleePolicies), balancers.BoundRequests(p).Judge(p, judgeBalancerPolicies))
	}
	isClosed := func(pod *kube.Pod) bool { return !netpolicy.IsOpen(p.Snapshot, pod, netpolicy.Egress) }
	if !admitsAll(p.Snapshot) || slices.ContainsFunc(controllers.PodsOf(p.Snapshot, kube.IngressNginx), isClosed) {
		verdict.Add(check.Records(kube.Ingresses)(p).Judge(p, judgeIngressPolicies))
	}
	return verdict
}

// backendsOfPort has no classes where the Service or its port does not exist, which other checks report.
func backendsOfPort(s *snapshot.Snapshot, key string, ref intstr.IntOrString) (*kube.Service, policyBackends) {
	service, gap := kube.Services.Get(s, key).Unpack()
	if service == nil || service.Type == "ExternalName" {
		return nil, policyBackends{gap: gap}
	}
	port, hasPort := service.Port(ref)
	if !hasPort {
		return nil, policyBackends{}
	}
	return service, backendsBehind(s, portOfService{service, port})
}

// anyAddress returns a caller of which only the name is known. Only a rule without peers is sure to admit it.
func anyAddress(name string) []netpolicy.Class {
	return []netpolicy.Class{{Peer: netpolicy.Peer{Name: name}}}
}

// fromSubnets makes the callers those that may have any address of some subnets. With isEach, each subnet has one.
func (n *neededPath) fromSubnets(s *snapshot.Snapshot, name string, ids []string, isEach bool) {
	n.from = anyAddress(name)
	all := netpolicy.Peer{Name: name}
	for _, id := range ids {
		subnet, isRead := aws.Subnets.Find(s, id)
		if !isRead {
			return
		}
		all.Addresses = append(all.Addresses,
			xslices.Filter(subnet.Ranges, func(r netip.Prefix) bool { return r.Addr().Is6() == n.to.areIPv6() })...)
	}
	if len(all.Addresses) == 0 {
		return
	}
	slices.SortFunc(all.Addresses, netip.Prefix.Compare)
	n.from, n.remedyFrom = []netpolicy.Class{{Peer: all}}, &all
	if isEach {
		n.from = netpolicy.ClassesOf(s, xslices.Map(all.Addresses, func(r netip.Prefix) netpolicy.Peer {
			return netpolicy.Peer{Name: name + " in " + r.String(), Addresses: []netip.Prefix{r}}
		}))
	}
}

// peersOfNodes gives them no address under an overlay, where they call pods from that of their tunnel.
func peersOfNodes(s *snapshot.Snapshot, name string, nodes []*kube.Node) []netpolicy.Peer {
	return xslices.Map(nodes, func(node *kube.Node) netpolicy.Peer {
		peer := netpolicy.Peer{Name: name, Node: node.Name}
		if address, ok := xslices.First(addressesOfNode(node)); ok && podnet.OverlayOf(s).IsAbsent() {
			peer.Addresses = single(address)
		}
		return peer
	})
}

var apiServerClasses = snapshot.Derive(func(s *snapshot.Snapshot) []netpolicy.Class {
	return netpolicy.ClassesOf(
		s,
		peersOfNodes(s, "the control plane", xslices.Filter(kube.Nodes.Seen(s), (*kube.Node).IsControlPlane)),
	)
})

func judgeCalleePolicies(s *snapshot.Snapshot, c callee) check.Verdict {
	const name = "the control plane"
	path := neededPath{purpose: c.name, hops: hop.Webhook, because: one(fact.Shows("Service of "+c.name, c.service, c.meta.From))}
	if _, path.to = backendsOfPort(s, c.service, intstr.FromInt32(c.port)); path.to.areOpen(s) {
		return check.OK()
	}
	if c.ignored {
		path.severity = check.Warning
	}
	if eks, isRead := aws.EKS(s); isRead {
		path.fromSubnets(s, name, eks.Subnets, true) // EKS moves its interfaces among them
		return path.judge(s)
	}
	path.from = anyAddress(name)
	switch isEKS, tunnel := controllers.IsEKS(s), controllers.Of(s, kube.TunnelAgent)[0].Installed; {
	case isEKS.Is(true):
	case !tunnel.IsAbsent():
		path.doubt = cmp.Or(
			tunnel.Gap(),
			fact.Need("whether the API server calls webhooks through its tunnel", "see its egress selector"),
		)
	case len(apiServerClasses(s)) > 0:
		path.from = apiServerClasses(s)
	default:
		path.doubt = cmp.Or(isEKS.Gap(), kube.Nodes.Need("the control plane's machines, which are no Nodes that were read"))
	}
	return path.judge(s)
}

func judgeBalancerPolicies(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	return check.ForEach(r.Backends, func(b *lbowner.Backend) check.Verdict {
		return judgeBackendPolicies(s, r, b).About(subject.Sorted(subject.List(b.Subject, kube.Services.Ref(b.ServiceKey)))...)
	})
}

func judgeBackendPolicies(s *snapshot.Snapshot, r *lbowner.Request, b *lbowner.Backend) check.Verdict {
	service, backends := backendsOfPort(s, b.ServiceKey, b.Port)
	if backends.areOpen(s) {
		return check.OK()
	}
	targetType, isKnown := b.TargetType.Get()
	if !isKnown || service == nil {
		return check.Unknown(backends.gap, b.TargetType.Gap())
	}
	name := "the load balancer of " + b.Subject.String()
	path := neededPath{to: backends, from: anyAddress(name), purpose: "Service " + b.ServiceKey, hops: hop.Targets, doubt: r.Gap}
	if targetType == inet.InstanceTargets {
		return judgeNodePorts(s, path, service)
	}
	isNetwork := r.Type == aws.Network
	if balancer, exists := r.Existing.Get(); exists {
		// Only an application load balancer crosses zones by default.
		isNetwork = balancer.Type == aws.Network
		path.fromSubnets(s, name, balancer.Subnets, !isNetwork)
	}
	keeps := targets.KeepsClients(s, b)
	attribute, unread := keeps.Unpack()
	fromBalancer := path.judge(s)
	if !isNetwork || (unread == nil && !attribute.IsOn) {
		return fromBalancer
	}
	// A policy that admits only some clients is taken to mean it.
	clients := netpolicy.Peer{Name: "the clients of " + b.Subject.String(), IsInternet: r.Asked.Is(aws.InternetFacing)}
	path.from, path.remedyFrom, path.admitsSome = []netpolicy.Class{{Peer: clients}}, nil, true
	path.because = append(slices.Clone(attribute.Evidence),
		fact.Shows("addresses that the targets of "+b.Subject.Key()+" see", "those of the clients", keeps.From()))
	fromClients := path.judge(s)
	if unread != nil && !fromClients.IsPass() {
		fromClients = check.Unknown(unread)
	}
	// Its health checks still come from its own addresses.
	checked, gap := targets.CheckedBy(s, b).Unpack()
	if fromBalancer.IsPass() || (gap == nil && checked.Port == 0 && backends.port.Protocol == inet.TCP) {
		return check.All(fromBalancer, fromClients)
	}
	return check.All(check.Unknown(gap, unread), fromClients)
}

var nodeClasses = snapshot.Derive(func(s *snapshot.Snapshot) []netpolicy.Class {
	return netpolicy.ClassesOf(s, peersOfNodes(s, "the nodes", xslices.Filter(kube.Nodes.Seen(s), func(n *kube.Node) bool {
		return n.ComputeType() != "fargate"
	})))
})

var subnetsOfNodes = snapshot.Derive(func(s *snapshot.Snapshot) (ids []string) {
	for _, node := range kube.Nodes.Seen(s) {
		if address, hasAddress := xslices.First(addressesOfNode(node)); hasAddress {
			if subnet, ok := aws.SubnetAt(s, s.VPC.Or(""), address); ok {
				ids = xslices.AppendNew(ids, subnet.ID)
			}
		}
	}
	return ids
})

// judgeNodePorts is for traffic that kube-proxy passes on, from the node's address unless the Service keeps it local.
// Plugins differ in that, so it is at fault only if no address at all is admitted.
func judgeNodePorts(s *snapshot.Snapshot, path neededPath, service *kube.Service) check.Verdict {
	if service.LocalTraffic {
		path.admitsSome = true
		return path.judge(s)
	}
	viaNodes := path
	viaNodes.from = nodeClasses(s)
	if gap := kube.Nodes.Unlisted(s); gap != nil {
		path.doubt = gap
	} else if len(viaNodes.from) > 0 && viaNodes.judge(s).IsPass() {
		return check.OK()
	}
	if podnet.OverlayOf(s).IsAbsent() {
		viaNodes.fromSubnets(s, path.from[0].Name+", through the nodes,", subnetsOfNodes(s), false)
		path.remedyFrom = viaNodes.remedyFrom
	}
	return path.judge(s)
}

var classesOfNginx = snapshot.DeriveBy(func(s *snapshot.Snapshot, c *controllers.Controller) []netpolicy.Class {
	pods := xslices.Filter(controllers.PodsOf(s, kube.IngressNginx), func(pod *kube.Pod) bool {
		_, key := pod.Workload()
		return pod.Namespace == c.Namespace && (c.Workload == nil || key == c.Workload.Key())
	})
	if ref := subject.Parse(c.Installed.Or("")); len(pods) == 0 && c.Workload != nil && !c.Idle {
		pods = append(pods, kube.NextPod(ref.Type.Of(c.Workload.Key()), c.Workload))
	}
	return netpolicy.ClassesOf(s, netpolicy.PeersOf(pods))
})

func judgeIngressPolicies(s *snapshot.Snapshot, in *kube.Ingress) check.Verdict {
	served := ingressclass.Of(s, in)
	return check.ForEach(in.Backends, func(b kube.IngressBackend) check.Verdict {
		key := in.Namespace + "/" + b.Service
		service, backends := backendsOfPort(s, key, b.Port)
		path := neededPath{to: backends, purpose: "Service " + key, hops: hop.Targets}
		path.because = one(fact.Shows("backend of Ingress "+in.Key(), "Service "+key, in.From))
		if in.Annotations[kube.NginxPrefix+"service-upstream"] == "true" { // otherwise it dials the pods
			path.service = service
		}
		var verdict check.Verdict
		if !backends.areOpen(s) {
			verdict = check.Unknown(served.Gap)
		}
		for _, c := range served.Nginx() {
			path.from = classesOfNginx(s, c)
			verdict.Add(path.judge(s))
		}
		return verdict.About(in.Subject(), kube.Services.Ref(key))
	})
}
