package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
)

func (m machine) launch() Hop {
	hop := m.hop("launch", "user-data-mismatch", "kubelet-args-rejected")
	if m.Source != "" && m.UserData.IsKnown() {
		hop.show("boots from", m.Source, m.UserData.From())
	}
	if image, ok := m.Image.Get(); ok {
		hop.show("image", cmp.Or(image.Label, string(image.Family)), m.Image.From())
	}
	if bootstrap := m.Bootstrap(); bootstrap.IsKnown() && bootstrap.Value().By != "" {
		hop.show("set up by", string(bootstrap.Value().By), bootstrap.From())
	}
	return hop
}

func (m machine) fleets() []*fleets.Fleet {
	return slices.DeleteFunc(slices.Clone(fleets.OfNodes(m.s).All), func(f *fleets.Fleet) bool { return !slices.Contains(f.Hosts, m.Host) })
}

func (m machine) network() Hop {
	hop := m.hop("network", "node-no-egress")
	hop.Also = []Scope{{[]string{"sg-cluster-tag-ambiguous"}, m.subjects}, {Checks: []string{"vpc-dns-disabled"}}}
	for _, fleet := range m.fleets() {
		hop.show("subnet in "+fleet.Subnet.Zone, fleet.Subnet.Label(), fleet.Subnet.From)
		hop.Facts = append(hop.Facts, egress.Of(m.s, m.Host, fleet.Subnet).Value().Steps...)
	}
	return hop
}

func (m machine) apiAddress() Hop {
	hop := m.hop("API address", "api-unreachable-from-nodes")
	holders := slices.Clone(m.subjects)
	for _, u := range apiaddress.Uses(m.s) {
		// What the cluster hands to every node counts too.
		if u.Host == m.Host || (u.Host == nil && u.Holder != apiaddress.Client) {
			hop.Facts, holders = append(hop.Facts, u.Evidence()), append(holders, u.Subject)
		}
	}
	if eks, ok := aws.EKS(m.s); ok && eks.Endpoint != "" {
		hop.show("endpoint of "+eks.ID, eks.Endpoint, eks.From)
	}
	hop.Also = []Scope{{[]string{"api-address-mismatch", "api-cert-name-missing", "kubeconfig-stale"}, holders}}
	return hop
}

func (m machine) signIn() (hop Hop, applies bool) {
	hop = m.hop("sign-in", "node-role-unmapped", "windows-node-unprepared")
	mapping := signin.OfHost(m.s, m.Host)
	if role, ok := m.Role.Get(); ok {
		hop.show("role", role.Name, m.Role.From())
	}
	hop.Gap, hop.Facts = mapping.Gap(), append(hop.Facts, mapping.Value().Steps...)
	return hop, !mapping.IsAbsent()
}

func (m machine) name() Hop {
	hop := m.hop("name", "node-name-mismatch")
	if name := nodename.Kubelet(m.s, m.Host); name.IsKnown() {
		hop.show(name.Value().Place, name.Value().String(), name.From())
	}
	return hop
}

func (m machine) registration() Hop {
	hop := m.hop("node", "version-skew", "node-provider-id-missing")
	machines := slices.DeleteFunc(slices.Clone(m.members), func(h *hosts.Host) bool { return h.Next })
	var failing []string
	for _, h := range machines {
		switch {
		case h.Node == nil && (hop.lacks(kube.Nodes.Of(m.s).Unlisted()) || hop.lacks(h.Mixed)):
		case h.Node == nil:
			failing = append(failing, h.Label()+" has no Node")
		case h.Node.Ready == "":
			hop.lacks(kube.Nodes.Of(m.s).Gap())
		case !h.IsReady():
			failing = append(failing, h.Label()+" is not Ready")
		}
	}
	if len(failing) > 0 {
		hop.Fault = prose.Some(failing, 2) + "."
	}
	if i := slices.IndexFunc(machines, func(h *hosts.Host) bool { return h.Node != nil }); i >= 0 {
		node := machines[i].Node
		if len(machines) > 1 {
			hop.show("Ready", fmt.Sprintf("%d of %d", len(machines)-len(failing), len(machines)), node.From)
		}
		hop.show("Node "+node.Name, "Ready is "+cmp.Or(node.Ready, "not told")+", kubelet "+cmp.Or(node.KubeletVersion, "not told"), node.From)
	}
	return hop
}

func (m machine) proxy() Hop {
	hop := m.hop("kube-proxy", "kube-proxy-name-mismatch")
	for _, proxy := range nodename.Proxies(m.s, m.members[len(m.members)-1]).Value() {
		if name, ok := proxy.Name.Get(); ok {
			hop.show(name.Place, name.String(), proxy.Name.From())
		}
	}
	return hop
}

func (m machine) podNetwork() Hop {
	hop := m.hop("pod network", "cni-missing", "max-pods-over-capacity", "subnet-exhausted")
	hop.Also = []Scope{{[]string{"node-to-node-blocked"}, m.subjects}, {Checks: []string{"cidr-overlap"}}}
	plugin := podnet.Main(m.s)
	if m.Node != nil {
		plugin = podnet.On(m.s, m.Node)
	}
	if found, ok := plugin.Get(); ok {
		hop.show("network plugin", string(found.Software), found.Set.From)
	}
	hop.Subjects = slices.Clone(hop.Subjects)
	for _, fleet := range m.fleets() {
		if hop.Subjects = append(hop.Subjects, "subnet/"+fleet.Subnet.ID); fleet.Subnet.Free != nil {
			hop.show("free addresses in "+fleet.Subnet.ID, fmt.Sprint(*fleet.Subnet.Free), fleet.Subnet.From)
		}
	}
	return hop
}

func (m machine) dns() Hop {
	hop := m.hop("DNS", "cluster-dns-mismatch")
	hop.Also = []Scope{{[]string{"node-to-node-blocked"}, []string{"service/kube-system/kube-dns"}}}
	if choice, ok := clusterdns.Of(m.s, m.Host).Get(); ok && choice.Addresses != "" {
		hop.show(choice.Place, choice.Addresses, choice.From)
	}
	if service := clusterdns.ServiceFor(m.s, m.Host); service.IsKnown() {
		var addresses []string
		for _, address := range service.Value().Addresses {
			addresses = append(addresses, address.String())
		}
		hop.show(service.Value().Place, strings.Join(addresses, ", "), service.From())
	}
	return hop
}
