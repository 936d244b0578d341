package gateways

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// This file holds what the AWS Load Balancer Controller refuses of routes that the Gateway API allows.

// MostWeight is the highest weight that a load balancer takes. One above it stops the controller's work on the whole Gateway.
const MostWeight = 999

// OnAWS returns the Gateways of the AWS Load Balancer Controller that take a route.
func OnAWS(s *snapshot.Snapshot, route *kube.Route) (on []*kube.Gateway) {
	for _, a := range AttachmentsOf(s, route) {
		if a.IsAttached() && ServingOf(s, a.Gateway).Type != "" {
			on = xslices.AppendNew(on, a.Gateway)
		}
	}
	return on
}

// IsOnAWS reports whether the AWS Load Balancer Controller serves a route.
func IsOnAWS(s *snapshot.Snapshot, route *kube.Route) fact.Fact[bool] {
	return fact.Or(xslices.Map(AttachmentsOf(s, route), func(a *Attachment) fact.Fact[bool] {
		if a.Gateway == nil && a.Gap != nil {
			return fact.Unknown[bool](a.Gap)
		}
		if a.Gateway == nil {
			return fact.Of(false)
		}
		serving := ServingOf(s, a.Gateway)
		switch {
		case serving.Class == nil && serving.Gap != nil:
			return fact.Unknown[bool](serving.Gap)
		case serving.Type != "" && !a.IsAttached() && a.Gap != nil:
			return fact.Unknown[bool](a.Gap)
		}
		return fact.Of(serving.Type != "" && a.IsAttached())
	})...)
}

// Overweight returns a backend whose weight the controller refuses, if it serves the route.
func Overweight(s *snapshot.Snapshot, route *kube.Route) (kube.RouteBackend, bool) {
	ref, has := xslices.Find(route.Backends, func(ref kube.RouteBackend) bool { return ptr.Deref(ref.Weight, 1) > MostWeight })
	return ref, has && len(OnAWS(s, route)) > 0
}

// BackendKinds are those that the controller sends to. It does not look at their group.
var BackendKinds = []string{kube.ServiceKind, "TargetGroupName", kube.GatewayKind}

// ForeignBackends returns those whose kind the controller does not know.
func ForeignBackends(route *kube.Route) []kube.RouteBackend {
	return xslices.Without(route.Backends, func(ref kube.RouteBackend) bool {
		kind, _, _ := strings.Cut(ref.Kind, ".")
		return slices.Contains(BackendKinds, kind) || route.Unfilled(ref.Kind) != nil
	})
}

// A Displacement is an older route that has a port of a network load balancer to itself, and sends it elsewhere.
type Displacement struct {
	Gateway *kube.Gateway
	Port    int32
	Winner  *kube.Route
}

// DisplacementOf returns what keeps a route from getting any connection although it is attached, or nil.
func DisplacementOf(s *snapshot.Snapshot, route *kube.Route) (found *Displacement) {
	for _, a := range AttachmentsOf(s, route) {
		if a.Gap != nil || (a.IsAttached() && ServingOf(s, a.Gateway).Type != aws.Network) {
			return nil
		}
		for _, l := range a.Listeners {
			port, _ := xslices.Find(PortsOf(s, a.Gateway), func(port *Port) bool { return port.Number == l.Port })
			if len(port.Routes) == 0 || slices.Equal(destinations(port.Routes[0]), destinations(route)) {
				return nil
			}
			found = &Displacement{a.Gateway, l.Port, port.Routes[0]}
		}
	}
	return found
}

func destinations(route *kube.Route) []string {
	return xslices.SortedSet(
		xslices.Map(route.Backends, func(ref kube.RouteBackend) string { return ref.Key + ":" + strconv.Itoa(int(ref.Port)) }),
	)
}

// Evidence shows the route that has the port.
func (d *Displacement) Evidence() fact.Evidence {
	what := "oldest route on port " + strconv.Itoa(int(d.Port)) + " of Gateway " + d.Gateway.Key()
	return fact.Shows(what, d.Winner.Subject().String(), d.Winner.From)
}
