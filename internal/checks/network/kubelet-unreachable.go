package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var kubeletUnreachable = &check.Check{
	Name:       "kubelet-unreachable",
	Title:      "The control plane or metrics-server cannot reach a node's kubelet",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{paths.Needs},
	Hops:       hop.Kubelet,
	AffectedBy: []edit.Kind{edit.Rule},
	Lines: check.Explains("error dialing backend: dial tcp 10.0.1.5:10250: i/o timeout", "error dialing backend").
		Or(`"Failed to scrape node" err="Get \"https://10.0.1.5:10250/metrics/resource\": context deadline exceeded"`, "Failed to scrape node").
		OrLike(`Get "https://10.0.1.5:10250/containerLogs/shop/web-0/web": dial tcp 10.0.1.5:10250: i/o timeout`),
	Terraform: filterSettings,
	Kops:      "remove securityGroupOverride, or open the kubelet's port in that group.",
	Eksctl:    "leave securityGroups.withLocal on, or add under securityGroups.attachIDs a group that admits the kubelet's port.",
	Applies:   controllers.MayBeOnAWS,
	Run:       checkKubelets,
}

const defaultKubeletPort = 10250

// A listener is where a kubelet listens.
type listener struct {
	port   int32
	isIPv6 bool
}

// kubelets are those of one fleet that listen alike.
type kubelets struct {
	*fleets.Fleet
	listener
	members []*hosts.Host
	// gap is set if their port is not known.
	gap *fact.Gap
}

func checkKubelets(p *check.Pass) check.Verdict {
	s, machines := p.Snapshot, nodeFleets(p)
	all := xslices.FlatMap(machines.All, func(f *fleets.Fleet) []*kubelets { return kubeletsIn(s, f) })
	verdict := machines.Rest
	for _, h := range hosts.All(s) {
		if h.IsHybrid() && h.Node != nil {
			verdict.Add(check.Unknown(toHybridNodes).About(h.Subject))
		}
	}
	for _, to := range all {
		verdict.Add(judgeFromAPIServers(s, to).About(subjectsOf(to.members)...))
	}
	return check.All(verdict, judgeScrapes(s, all))
}

var toHybridNodes = fact.Need("the path to hybrid nodes, which is not followed", "try kubectl logs for a pod on one of them")

func subjectsOf(all []*hosts.Host) subject.Refs {
	return xslices.Map(all, func(h *hosts.Host) subject.Ref { return h.Subject })
}

// kubeletsIn leaves out an instance that has not joined, and the next machine of the control plane, which may replace the only one.
func kubeletsIn(s *snapshot.Snapshot, fleet *fleets.Fleet) (all []*kubelets) {
	for _, h := range presentFirst(fleet.Hosts) {
		if h.Node == nil && (!h.Next || slices.ContainsFunc(fleets.NodesOf(s, h.Group), (*hosts.Host).IsControlPlane)) {
			continue
		}
		at, gap := listenerOf(s, h).Unpack()
		own, ok := xslices.Find(all, func(k *kubelets) bool { return k.listener == at && (k.gap == nil) == (gap == nil) })
		if !ok {
			own = &kubelets{Fleet: fleet, listener: at, gap: gap}
			all = append(all, own)
		}
		own.members = append(own.members, h)
	}
	return all
}

// presentFirst lets a node that runs be the example, since it says more than one that is to come.
func presentFirst(all []*hosts.Host) []*hosts.Host {
	isNext := func(h *hosts.Host) bool { return h.Next }
	return slices.Concat(xslices.Without(all, isNext), xslices.Filter(all, isNext))
}

// listenerOf takes a group's next node to listen as the group's present ones do, or else as the cluster's.
func listenerOf(s *snapshot.Snapshot, h *hosts.Host) fact.Fact[listener] {
	if h.Node != nil {
		return listenerOn(h.Node)
	}
	if peer, ok := xslices.First(fleets.NodesOf(s, h.Group)); ok {
		return listenerOn(peer.Node)
	}
	if peer, ok := xslices.First(kube.Nodes.Seen(s)); ok {
		return listenerOn(peer)
	}
	if gap := kube.Nodes.Unlisted(s); gap != nil && !hosts.IsPlanned(s) {
		return fact.Unknown[listener](gap)
	}
	eks, isEKS := aws.EKS(s)
	return fact.Of(listener{defaultKubeletPort, isEKS && eks.ServiceRange.Addr().Is6()})
}

var portNotShown = kube.Nodes.Need("the kubelets' port, which kubectl describe does not show")

func listenerOn(node *kube.Node) fact.Fact[listener] {
	return fact.Then(node.KubeletPort.Fact(node.From), func(port int32) fact.Fact[listener] {
		if port == kube.PortNotShown {
			return fact.Unknown[listener](portNotShown)
		}
		return fact.Known(listener{cmp.Or(port, defaultKubeletPort), node.Address.Is6()}, node.From)
	})
}

func showKubelet(h *hosts.Host, port int32) fact.Evidence {
	if h.Node == nil {
		return fact.Shows("kubelet of the next node of "+h.Group, fmt.Sprint("port ", port), fact.Origin{Source: "the default"})
	}
	return fact.Shows("kubelet of "+h.Node.Name, fmt.Sprint("port ", port), h.Node.From)
}

func judgeFromAPIServers(s *snapshot.Snapshot, to *kubelets) check.Verdict {
	sources, gap := fleets.OfControlPlane(s).Unpack()
	if gap = cmp.Or(gap, to.gap); gap != nil {
		return check.Unknown(gap)
	}
	port := inet.Port(inet.TCP, to.port)
	return check.ForEach(sources, func(fleet *fleets.Fleet) check.Verdict {
		from := serversIn(s, fleet)
		// An API server's call to its own machine meets no gate.
		others := xslices.Filter(to.members, func(h *hosts.Host) bool { return len(from.machines) != 1 || from.machines[0] != h })
		if len(others) == 0 {
			return check.OK()
		}
		verdict := refusal.Judge(s, reach.Flow{From: from.Class, To: to.Class, Port: port, IPv6: to.isIPv6}, check.Fault{
			Cause:    port.String(),
			Subjects: subjectsOf(others),
			Examples: one(showKubelet(others[0], to.port)),
			Summary:  "kubectl logs, exec and port-forward time out for pods on these nodes: the API server cannot reach their kubelets.",
			Why:      "The kubelet's own calls go the other way, so the nodes stay Ready.",
		})
		switch tunnel := hasTunnel(s); {
		case tunnel.Is(true):
			return check.OK()
		case verdict.HasFaults():
			return verdict.Unless(tunnel.Gap())
		}
		return verdict
	})
}

// apiServers are those in one fleet. On EKS they have no machines.
type apiServers struct {
	*reach.Class
	machines []*hosts.Host
}

// serversIn leaves out the workers that share a subnet and groups with the control plane.
var serversIn = snapshot.DeriveBy(func(_ *snapshot.Snapshot, fleet *fleets.Fleet) apiServers {
	machines := xslices.Filter(fleet.Hosts, (*hosts.Host).IsControlPlane)
	if len(machines) == 0 {
		return apiServers{Class: fleet.Class}
	}
	class := *fleet.Class
	class.Name, class.Addresses = "control plane", xslices.Filter(fleet.Addresses, func(address netip.Addr) bool {
		hasIt := func(h *hosts.Host) bool { return h.Instance != nil && h.Instance.Address == address }
		return slices.ContainsFunc(machines, hasIt)
	})
	return apiServers{&class, machines}
})

// hasTunnel reports whether the API servers reach the nodes through Konnectivity, whose agents dial out from there.
var hasTunnel = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[bool] {
	if controllers.IsEKS(s).Is(true) {
		return fact.Of(false)
	}
	isReady := func(pod *kube.Pod) bool { return pod.Ready }
	hasAgent := fact.Of(slices.ContainsFunc(controllers.PodsOf(s, kube.TunnelAgent), isReady))
	if gap := kube.Pods.In(s, "kube-system").Gap(); gap != nil && hasAgent.Is(false) {
		hasAgent = fact.Unknown[bool](gap)
	}
	isSelected := fact.Unknown[bool](kube.Pods.Need("the API servers' flags, which tell whether they use a tunnel"))
	for _, pod := range controllers.PodsOf(s, kube.ControlPlane) {
		for _, c := range pod.Containers {
			if c.Program() != "kube-apiserver" {
				continue
			}
			_, isSet := c.Flags["egress-selector-config-file"]
			isSelected = fact.Map(c.HasPathSettings.Fact(pod.From), func(bool) bool { return isSet })
			if !isSet && c.HidesFlag("egress-selector-config-file") {
				isSelected = fact.Unknown[bool](kube.Pods.Need("the API servers' flags that come from a variable"))
			}
			if !isSelected.Is(true) {
				return fact.And(hasAgent, isSelected)
			}
		}
	}
	return fact.And(hasAgent, isSelected)
})
