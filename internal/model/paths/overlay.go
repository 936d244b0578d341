package paths

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/podnet"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// toOverlay takes a connection to a pod whose address the VPC does not know. All that AWS sees of it is the tunnel.
func toOverlay(s *snapshot.Snapshot, from, to *End, port inet.Ports) crossing {
	overlay, gap := podnet.OverlayOf(s).Unpack()
	if overlay == nil {
		return unknownCrossing("overlay", cmp.Or(gap, podnet.UnknownPlugin))
	}
	if from.machine == nil || (from.machine.Node == nil && !from.machine.Next && from.peer.Pod == nil) {
		return fromOffOverlay(s, from, to, overlay)
	}
	near, nearGap := from.machine.class.Unpack()
	far, farGap := to.machine.class.Unpack()
	transports, gap := overlay.Transports.Unpack()
	if gap = cmp.Or(nearGap, farGap, gap); gap != nil {
		return unknownCrossing("overlay", gap)
	}
	way := crossing{seen: from.addressText()}
	isWrapped := false
	for _, transport := range transports {
		if transport.AcrossSubnets && near.Subnet == far.Subnet {
			continue
		}
		flow := reach.Flow{From: near, To: far, Port: transport.Ports, OneWay: transport.Protocol != inet.TCP}
		steps := slices.Insert(awsSteps(reach.Follow(s, flow)), 0, passing("overlay",
			fact.Shows(transport.Purpose+" of "+string(overlay.Software), transport.String(), overlay.Transports.From())))
		if flow.OneWay {
			isWrapped, flow.From, flow.To = true, far, near
			way.steps = slices.Concat(way.steps, steps, asReplies(awsSteps(reach.Follow(s, flow))))
		} else if !conclude(steps).Is(true) { // it only carries routes, and is not worth showing while it works
			way.steps = append(way.steps, steps...)
		}
	}
	if !isWrapped {
		way.steps = append(way.steps, awsSteps(reach.Follow(s, reach.Flow{From: near, To: far, Port: port}))...)
	}
	return way
}

func asReplies(steps []Step) []Step {
	for i := range steps {
		steps[i].IsReply = true
	}
	return steps
}

// fromOffOverlay is for a source that is no node. Only a route of the VPC could lead it to the pod.
func fromOffOverlay(s *snapshot.Snapshot, from, to *End, overlay *podnet.Overlay) crossing {
	if subnet := from.Subnet(); subnet != nil && len(to.peer.Addresses) > 0 {
		table, gap := routes.Table(s, subnet).Unpack()
		if gap != nil {
			return unknownCrossing("overlay", gap)
		}
		if route, ok := routes.Specific([]*aws.RouteTable{table}, to.peer.Addresses[0].Addr()); ok {
			return unknownCrossing("overlay", fact.Need("what "+route.Target+" does with traffic for pods", "see its own routes"))
		}
	}
	if gap := kube.Nodes.Incomplete(s); gap != nil && from.machine != nil {
		return unknownCrossing("overlay", gap)
	}
	return crossing{steps: []Step{refusing("overlay", "Only the cluster's nodes know the addresses of an overlay.",
		"Go through a node port or a load balancer, or run the pod with hostNetwork: true.",
		fact.Shows("network of the pods", string(overlay.Software)+", outside the VPC's ranges", overlay.Set.From))}}
}
