package trace

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The hops of this file are those of a machine that ought to be a node by now.

// current returns the members whose state counts. A group is not broken by one that is on its way out.
func (m machine) current() []*hosts.Host {
	return xslices.Without(m.members, func(h *hosts.Host) bool {
		isLeaving := (h.Instance != nil && h.Instance.Stopped) || (h.Node != nil && placement.IsLeaving(m.s, h.Node))
		return h.Next || (m.isGroup && isLeaving)
	})
}

func (m machine) registration() Hop {
	link, machines := m.hop("node", hop.Registration), m.current()
	var failing []string
	for _, h := range machines {
		link.judged("that the Node is Ready")
		switch {
		case h.Node == nil && (link.addGap(kube.Nodes.Unlisted(m.s)) || link.addGap(h.Mixed)):
		case h.Node == nil && h.Instance != nil && m.s.Clock.IsYoung(h.Instance.Created).Is(true):
			link.addGap(firstMinutes)
		case h.Node == nil:
			failing = append(failing, h.Label()+" has no Node")
			link.Suspects = append(link.Suspects, hop.Joining.On(h.Subjects()...), hop.VPCDNS.Anywhere())
		case h.Node.Ready == "":
			link.addGap(kube.Nodes.GapForMore(m.s))
		case !h.IsReady():
			// Only a new node is excused. One that has just gone silent is what people ask about.
			found := failures.OfNode(m.s, h.Node)
			found.All[0].Excuse = m.s.Clock.IsYoung(h.Node.Created)
			link.addFailures(found, "A node is not Ready.")
			if !found.All[0].Excuse.Is(true) {
				failing = append(failing, h.Label()+" is not Ready")
				link.Next = cmp.Or(link.Next, new(m.s.Kubectl("", "describe", "node", h.Node.Name)))
			}
		}
	}
	if len(failing) > 0 {
		link.Fault = prose.Some(failing, 2) + "."
	} else if len(machines) == 0 && slices.ContainsFunc(m.members, func(h *hosts.Host) bool { return !h.Next }) {
		link.Fault, link.IsPartial = "Each of its nodes is cordoned or on its way out.", true
	}
	if h, ok := xslices.Find(machines, func(h *hosts.Host) bool { return h.Node != nil }); ok {
		node := h.Node
		if len(machines) > 1 {
			ready := xslices.Filter(machines, (*hosts.Host).IsReady)
			link.show("Ready", fmt.Sprintf("%d of %d", len(ready), len(machines)), node.From)
		}
		link.show("Node "+node.Name,
			"Ready is "+cmp.Or(node.Ready, "not told")+", kubelet "+cmp.Or(node.KubeletVersion, "not told"), node.From)
		if kubelet, ok := h.Upgraded().Get(); ok {
			link.show("its kubelet after the upgrade", compat.Name(kubelet.Minor), h.Upgraded().From())
		}
	}
	return link
}

// staleNode is the gap for what runs on a node that is not Ready. What that last said of its pods may no longer hold.
var staleNode = fact.Need("the state of the pods on a node that is not Ready", "ask again once the node is Ready")

type agentOn = func(*snapshot.Snapshot, *kube.Node) fact.Fact[components.Component]

// addAgent has the hop depend on an agent of each node, and shows the worst. It reports whether any node needs the agent.
func (m machine) addAgent(link *Hop, name string, agent agentOn) (isNeeded bool) {
	var worst Hop
	for _, h := range m.current() {
		if h.Node == nil {
			continue
		}
		found, own := agent(m.s, h.Node), Hop{}
		switch {
		case found.IsAbsent():
			continue
		case h.IsReady() || (h.Node.AwaitsCNI && found.Or(components.Component{}).Hop == hop.PodNetwork):
			own.dependOn(found, name, " on "+h.Node.Name)
		default:
			own.addGap(staleNode)
		}
		if !isNeeded || (worst.Fault == "" && (own.Fault != "" || (own.Gap != nil && worst.Gap == nil))) {
			worst = own
		}
		isNeeded = true
	}
	link.Fault, link.Suspects, link.Judged = worst.Fault, worst.Suspects, worst.Judged
	link.Facts = slices.Concat(worst.Facts, link.Facts)
	link.addGap(worst.Gap)
	return isNeeded
}

func (m machine) proxy() (link Hop, applies bool) {
	link = m.hop("kube-proxy", hop.Proxy)
	if m.isSetUp() {
		for _, proxy := range nodename.Proxies(m.s, m.members[len(m.members)-1]).Or(nil) {
			if name, ok := proxy.Name.Get(); ok && name.Place != "" {
				link.show(name.Place, name.String(), proxy.Name.From())
			}
		}
	}
	isNeeded := m.addAgent(&link, "kube-proxy", components.Proxy)
	return link, isNeeded || m.isSetUp()
}

func (m machine) podNetwork() Hop {
	link := m.hop("pod network", hop.PodNetwork)
	link.Also = []hop.Scope{hop.NodeToNode.On(m.subjects...), hop.Ranges.Anywhere()}
	plugin := podnet.Main(m.s)
	if m.Node != nil {
		plugin = podnet.On(m.s, m.Node)
	}
	if found, ok := plugin.Get(); ok {
		link.show("network plugin", string(found.Software), found.Set.From)
	}
	link.Subjects = slices.Clone(link.Subjects)
	for _, fleet := range m.fleets() {
		link.Subjects = append(link.Subjects, fleet.Subnet.Subject())
		if fleet.Subnet.Free != nil {
			link.show("free addresses in "+fleet.Subnet.ID, fmt.Sprint(*fleet.Subnet.Free), fleet.Subnet.From)
		}
	}
	m.addAgent(&link, "the network plugin", components.Network)
	return link
}

func (m machine) dns() Hop {
	link := m.hop("DNS", hop.ClusterDNS)
	if m.Node != nil && m.Node.ComputeType() == "auto" {
		link.show("cluster DNS", "runs on each node of Auto Mode, unseen", m.Node.From)
		return link
	}
	link.Also = []hop.Scope{hop.NodeToNode.On(kube.Services.Ref("kube-system/kube-dns"))}
	if m.isSetUp() {
		if choice, ok := clusterdns.Of(m.s, m.Host).Get(); ok && choice.Addresses != "" {
			link.show(choice.Place, choice.Addresses, choice.From)
		}
		found := clusterdns.ServiceFor(m.s, m.Host)
		if service, ok := found.Get(); ok {
			addresses := xslices.Map(service.Addresses, netip.Addr.String)
			link.show(service.Place, strings.Join(addresses, ", "), found.From())
		}
	}
	link.dependOn(components.DNS(m.s), "cluster DNS", "")
	return link
}
