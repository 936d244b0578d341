// Package egress works out how nodes reach what is outside their VPC: the internet, and AWS's own APIs.
package egress

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{hosts.Needs, aws.RouteTables, aws.NATGateways, aws.VPCEndpoints}

// A Way is how a host's traffic for the internet leaves, or why it does not.
type Way struct {
	// Fault is "" if it works.
	Fault string
	// Addresses are those that the internet sees. There are none for a host that is yet to get one.
	Addresses []netip.Addr
	Table     *aws.RouteTable
	Exit      routes.Exit
	Target    string
	Steps     fact.EvidenceList
}

// Of returns the way out for a host in a subnet.
func Of(s *snapshot.Snapshot, h *hosts.Host, subnet *aws.Subnet) fact.Fact[Way] {
	found := ofSubnet(s, subnet)
	way, ok := found.Get()
	if !ok || way.Exit != routes.Internet {
		return found
	}
	public := hasPublicAddress(s, h, subnet)
	switch {
	case !public.IsKnown():
		return fact.Unknown[Way](public.Gap())
	case !public.Is(true):
		way.Fault = "An internet gateway serves only instances with a public address."
		way.Steps = append(slices.Clone(way.Steps), fact.Shows("public address of the nodes", "none", public.From()))
	case h.Instance != nil:
		way.Addresses = []netip.Addr{h.Instance.PublicAddress}
	}
	return fact.Known(way, found.From())
}

// OfPrivate returns the way out of a subnet that has no route to an internet gateway, which is the same for any host.
func OfPrivate(s *snapshot.Snapshot, subnet *aws.Subnet) fact.Fact[Way] { return ofSubnet(s, subnet) }

// PublicAddresses is absent if a host gets none in the subnet, and empty if it is yet to get one.
func PublicAddresses(s *snapshot.Snapshot, h *hosts.Host, subnet *aws.Subnet) fact.Fact[[]netip.Addr] {
	public := hasPublicAddress(s, h, subnet)
	return fact.Then(public, func(hasOne bool) fact.Fact[[]netip.Addr] {
		switch {
		case !hasOne:
			return fact.Absent[[]netip.Addr](public.From())
		case h.Instance == nil:
			return fact.Known[[]netip.Addr](nil, public.From())
		}
		return fact.Known([]netip.Addr{h.Instance.PublicAddress}, public.From())
	})
}

func hasPublicAddress(s *snapshot.Snapshot, h *hosts.Host, subnet *aws.Subnet) fact.Fact[bool] {
	if h.Instance != nil {
		return fact.Known(h.Instance.PublicAddress.IsValid(), h.Instance.From)
	}
	switch {
	case h.Compute == hosts.Fargate:
		return fact.Known(false, h.Node.From)
	case h.Compute == hosts.AutoMode && !subnet.Public:
		return fact.Unknown[bool](
			fact.NeedKubectl("whether Auto Mode launches nodes in "+subnet.ID+", which gives no public address",
				"get", "nodeclasses.eks.amazonaws.com", "-o", "yaml"),
		)
	case h.Compute == hosts.AutoMode:
		return fact.Known(true, subnet.From)
	}
	if class, ok := kube.NodeClasses.Find(s, h.Group); ok && class.PublicAddress != nil {
		return fact.Known(*class.PublicAddress, class.From)
	}
	for _, ref := range templates.RefsOf(s, h.Group) {
		template, gap := templates.Version(s, ref).Unpack()
		if gap != nil {
			return fact.Unknown[bool](gap)
		}
		if template.PublicAddress != nil {
			return fact.Known(*template.PublicAddress, template.From)
		}
	}
	return fact.Known(subnet.Public, subnet.From)
}

func opaque(target string) fact.Fact[Way] {
	return fact.Unknown[Way](fact.Need("where traffic goes behind "+target, "on a node: curl -sI https://sts.amazonaws.com"))
}

var ofSubnet = snapshot.DeriveBy(func(s *snapshot.Snapshot, subnet *aws.Subnet) fact.Fact[Way] {
	table, gap := routes.Table(s, subnet).Unpack()
	if gap != nil {
		return fact.Unknown[Way](gap)
	}
	way := Way{Table: table}
	way.Exit, way.Target = routes.Default(way.Table)
	shown := way.Target
	switch way.Exit {
	case routes.Opaque:
		return opaque(way.Target)
	case routes.Missing:
		shown, way.Fault = "none", "The subnet has no default route."
	case routes.Blackhole:
		shown, way.Fault = way.Target+", which is gone", "The default route leads to something that was deleted."
	}
	way.Steps = fact.EvidenceList{
		fact.Shows("default route of "+subnet.ID+" in "+way.Table.ID, shown, table.From).About(routes.Refs(subnet, table)...),
	}
	if way.Exit == routes.NAT {
		return way.throughNAT(s)
	}
	return fact.Known(way, table.From)
})

// WorkingGateway returns a NAT gateway that is known to reach the internet, in the subnet's zone if there is one, or "".
func WorkingGateway(s *snapshot.Snapshot, subnet *aws.Subnet) (id string) {
	for _, gateway := range aws.NATGateways.SeenIn(s, subnet.VPC) {
		if way, ok := (Way{Target: gateway.ID}).throughNAT(s).Get(); !ok || way.Fault != "" {
			continue
		}
		if own, ok := aws.Subnets.Find(s, gateway.Subnet); ok && own.Zone == subnet.Zone {
			return gateway.ID
		}
		id = cmp.Or(id, gateway.ID)
	}
	return id
}

func (w Way) throughNAT(s *snapshot.Snapshot) fact.Fact[Way] {
	found := aws.NATGateways.Require(s, w.Target)
	gateway, ok := found.Get()
	switch {
	case !ok:
		return fact.Unknown[Way](found.Gap())
	case gateway.Gone:
		w.Fault, w.Steps = "The default route leads to something that was deleted.", append(w.Steps,
			fact.Shows("NAT gateway "+gateway.ID, "deleted or failed", gateway.From))
		return fact.Known(w, gateway.From)
	case gateway.Private:
		return opaque("the private NAT gateway " + gateway.ID)
	}
	w.Addresses = gateway.PublicAddresses
	if gateway.Subnet == "" {
		return fact.Known(w, gateway.From)
	}
	subnet, gap := aws.Subnets.Require(s, gateway.Subnet).Unpack()
	if gap != nil {
		return fact.Unknown[Way](gap)
	}
	table, gap := routes.Table(s, subnet).Unpack()
	if gap != nil {
		return fact.Unknown[Way](gap)
	}
	switch exit, target := routes.Default(table); exit {
	case routes.Opaque:
		return opaque(target)
	case routes.Internet:
	default:
		w.Fault = "The NAT gateway's own subnet has no route to an internet gateway."
		w.Steps.Add(
			fact.Shows("default route of "+gateway.Subnet+", which holds "+gateway.ID, cmp.Or(target, "none"), table.From).
				About(routes.Refs(subnet, table)...).
				About(aws.NATGateways.Ref(gateway.ID)),
		)
	}
	return fact.Known(w, gateway.From)
}
