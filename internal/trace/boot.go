package trace

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/apiaddress"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
	"github.com/kubeseam/kubeseam/internal/model/egress"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func (m machine) launch() Hop {
	link := m.hop("launch", hop.Launch)
	if m.Source != "" && m.UserData.IsKnown() {
		link.show("boots from", m.Source, m.UserData.From())
	}
	if image, ok := m.Image.Get(); ok {
		link.show("image", cmp.Or(image.Label, string(image.Family)), m.Image.From())
	}
	if bootstrap, ok := m.Bootstrap().Get(); ok && bootstrap.By != "" {
		link.show("set up by", string(bootstrap.By), bootstrap.From)
	}
	return link
}

func (m machine) fleets() []*fleets.Fleet {
	return xslices.Filter(fleets.OfNodes(m.s).All, func(f *fleets.Fleet) bool { return slices.Contains(f.Hosts, m.Host) })
}

func (m machine) network() Hop {
	link := m.hop("network", hop.Egress)
	link.Also = []Scope{{hop.SecurityGroups, m.subjects}, {IDs: hop.VPCDNS}}
	for _, fleet := range m.fleets() {
		link.show("subnet in "+fleet.Subnet.Zone, fleet.Subnet.Label(), fleet.Subnet.From)
		if way, ok := egress.Of(m.s, m.Host, fleet.Subnet).Get(); ok {
			link.Facts = append(link.Facts, way.Steps...)
		}
	}
	return link
}

func (m machine) apiAddress() Hop {
	link := m.hop("API address", hop.APIAccess)
	holders := slices.Clone(m.subjects)
	for _, u := range apiaddress.Uses(m.s) {
		// What the cluster hands to every node counts too.
		if u.Host == m.Host || (u.Host == nil && u.Holder != apiaddress.Client) {
			link.Facts, holders = append(link.Facts, u.Evidence()), append(holders, u.Subject)
		}
	}
	if eks, ok := aws.EKS(m.s); ok && eks.Endpoint != "" {
		link.show("endpoint of "+eks.ID, eks.Endpoint, eks.From)
	}
	link.Also = []Scope{{hop.APIAddress, holders}}
	return link
}

func (m machine) signIn() (link Hop, applies bool) {
	link = m.hop("sign-in", hop.SignIn)
	mapping := signin.OfHost(m.s, m.Host)
	if role, ok := m.Role.Get(); ok {
		link.show("role", role.Name, m.Role.From())
	}
	mapped, gap := mapping.Unpack()
	link.Gap, link.Facts = gap, append(link.Facts, mapped.Steps...)
	return link, !mapping.IsAbsent()
}

func (m machine) name() Hop {
	link := m.hop("name", hop.NodeName)
	found := nodename.Kubelet(m.s, m.Host)
	if name, ok := found.Get(); ok {
		link.show(name.Place, name.String(), found.From())
	}
	return link
}

func (m machine) registration() Hop {
	link := m.hop("node", hop.Registration)
	machines := xslices.Without(m.members, func(h *hosts.Host) bool { return h.Next })
	var failing []string
	for _, h := range machines {
		switch {
		case h.Node == nil && (link.addGap(kube.Nodes.Unlisted(m.s)) || link.addGap(h.Mixed)):
		case h.Node == nil:
			failing = append(failing, h.Label()+" has no Node")
		case h.Node.Ready == "":
			link.addGap(kube.Nodes.GapForMore(m.s))
		case !h.IsReady():
			failing = append(failing, h.Label()+" is not Ready")
		}
	}
	if len(failing) > 0 {
		link.Fault = prose.Some(failing, 2) + "."
	}
	if h, ok := xslices.Find(machines, func(h *hosts.Host) bool { return h.Node != nil }); ok {
		node := h.Node
		if len(machines) > 1 {
			link.show("Ready", fmt.Sprintf("%d of %d", len(machines)-len(failing), len(machines)), node.From)
		}
		link.show("Node "+node.Name,
			"Ready is "+cmp.Or(node.Ready, "not told")+", kubelet "+cmp.Or(node.KubeletVersion, "not told"), node.From)
	}
	return link
}

func (m machine) proxy() Hop {
	link := m.hop("kube-proxy", hop.Proxy)
	for _, proxy := range nodename.Proxies(m.s, m.members[len(m.members)-1]).Or(nil) {
		if name, ok := proxy.Name.Get(); ok {
			link.show(name.Place, name.String(), proxy.Name.From())
		}
	}
	return link
}

func (m machine) podNetwork() Hop {
	link := m.hop("pod network", hop.PodNetwork)
	link.Also = []Scope{{hop.NodeToNode, m.subjects}, {IDs: hop.Ranges}}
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
	return link
}

func (m machine) dns() Hop {
	link := m.hop("DNS", hop.ClusterDNS)
	link.Also = []Scope{{hop.NodeToNode, kube.Services.Refs("kube-system/kube-dns")}}
	if choice, ok := clusterdns.Of(m.s, m.Host).Get(); ok && choice.Addresses != "" {
		link.show(choice.Place, choice.Addresses, choice.From)
	}
	found := clusterdns.ServiceFor(m.s, m.Host)
	if service, ok := found.Get(); ok {
		addresses := xslices.Map(service.Addresses, netip.Addr.String)
		link.show(service.Place, strings.Join(addresses, ", "), found.From())
	}
	return link
}
