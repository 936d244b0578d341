package paths

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var controlPlaneRef = subject.Ref{Type: HostType, Name: ControlPlane}

// OfControlPlane returns the ends of the API servers within the VPC.
var OfControlPlane = snapshot.Derive(func(s *snapshot.Snapshot) []*End {
	const name = "the control plane"
	all, gap := fleets.OfControlPlane(s).Unpack()
	if gap != nil {
		return []*End{unseen(controlPlaneRef, name, gap)}
	}
	eks, isEKS := aws.EKS(s)
	if !isEKS {
		servers := xslices.FlatMap(all, func(f *fleets.Fleet) []*hosts.Host { return f.Hosts })
		return OfHosts(s, xslices.Filter(servers, func(h *hosts.Host) bool { return h.IsControlPlane() && !h.Next })...)
	}
	own := managed{
		ref: controlPlaneRef, name: name, class: "control plane", from: eks.From, groups: all[0].Groups,
		interfaces: interfacesByDescription(s, "Amazon EKS "+eks.ID), sourcePorts: reach.LinuxPorts,
	}
	if len(own.interfaces) == 0 || s.Changes(aws.EKSClusters) {
		own.subnets = eks.Subnets
	}
	return own.ends(s)
})

const httpsPort = 443

func toControlPlane(s *snapshot.Snapshot, t Target) resolver {
	eks, isEKS := aws.EKS(s)
	isEndpoint := isEKS && t.Host != "" && strings.EqualFold(inet.ParseAddress(eks.Endpoint, "").Host, t.Host)
	switch {
	case t.Host != ControlPlane && !isEndpoint:
		return nil
	case !isEKS && (t.Port == 0 || len(OfControlPlane(s)) == 0):
		return always(endsAt(lacking("name", kube.Nodes.Need("the machines and the port of the API servers"))))
	case !isEKS:
		return toEnds(OfControlPlane(s), dialling{port: t.Port})
	case eks.PrivateAccess == nil || eks.PublicAccess == nil:
		return always(endsAt(lacking("name", aws.EKSClusters.GapForMore(s))))
	}
	port := cmp.Or(t.Port, httpsPort)
	ownPort := onlyPort("the endpoint of EKS", httpsPort, eks.From)
	private := named(t, "the private endpoint of "+eks.ID, eks.From,
		dialled(OfControlPlane(s), dialling{port: port, admits: ownPort}))
	front := ofClass(controlPlaneRef, "the control plane", &reach.Class{Name: "public endpoint", Unfiltered: true}, eks.From)
	front.dialling = dialling{port: port, isPublic: true, admits: func(port inet.Ports, seen *reach.Class) Step {
		if step := ownPort(port, seen); step.Refuses() {
			return step
		}
		return publicRanges(eks, seen)
	}}
	public := named(t, "the public endpoint of "+eks.ID, eks.From, []*End{front})
	return func(from *End) resolution {
		home := from.home()
		switch {
		case from.unplaced() != nil && *eks.PrivateAccess:
			return private
		case *eks.PrivateAccess && home != nil && home.VPC == eks.VPC:
			return private
		case *eks.PublicAccess:
			return public
		case from.isOnInternet():
			return endsAt(refusing("name", "The cluster has no public endpoint.",
				"Call it from the VPC, or turn public access on for the caller's address.",
				fact.Shows("endpointPublicAccess", "false", eks.From)))
		}
		return private
	}
}

// publicRanges takes nil if the caller's address is not known.
func publicRanges(eks *aws.EKSCluster, seen *reach.Class) Step {
	const name = "allowed ranges"
	shown := fact.Shows("publicAccessCidrs of "+eks.ID, strings.Join(eks.PublicRanges, ", "), eks.From)
	var ranges []netip.Prefix
	for _, text := range eks.PublicRanges {
		if r, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, r)
		}
	}
	addresses := asPrefixes(cmp.Or(seen, reach.Internet).Addresses)
	switch isHeld := isWithin(ranges, addresses); {
	case isHeld.Is(true):
		return passing(name, shown)
	case len(addresses) == 0 || len(ranges) < max(len(eks.PublicRanges), 1):
		return lacking(
			name,
			fact.Need("the caller's public address, or the allowed ranges in full", "ask about that address"),
			shown,
		)
	}
	return refusing(name, "The public endpoint answers only these ranges.",
		"Turn private access on, or add "+prose.List(xslices.Map(addresses, netip.Prefix.String))+" to the ranges.", shown)
}
