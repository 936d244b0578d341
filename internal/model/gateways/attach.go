package gateways

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Reason is why a route does not attach. Of two, the later one came nearer to attaching.
type Reason int

// The reasons.
const (
	NoReason Reason = iota
	NoParent
	// SetNotAdmitted is a ListenerSet whose Gateway is missing, or does not admit it.
	SetNotAdmitted
	NoSection
	FlawedListener
	WrongKind
	WrongNamespace
	WrongHost
)

// An Attachment is what becomes of one of a route's parentRefs.
type Attachment struct {
	Route  *kube.Route
	Parent kube.Parent
	// Gateway is nil if it is missing or was not read.
	Gateway *kube.Gateway
	// Listeners are those that take the route.
	Listeners []*Listener

	// Reason is set if none does or may. Nearest is then the listener that came nearest, or nil.
	Reason  Reason
	Nearest *Listener
	// Missing shows the list that lacks the parent.
	Missing fact.EvidenceList
	// Gap is set if further listeners may take it.
	Gap *fact.Gap
}

// IsAttached reports whether a listener is known to take the route.
func (a *Attachment) IsAttached() bool { return len(a.Listeners) > 0 }

// AttachmentsOf returns one for each of a route's parents. A Service, which is a parent in a mesh, has none.
var AttachmentsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, route *kube.Route) (all []*Attachment) {
	unreadable := fact.FirstGap(route.MalformedGap(route.Subject()), route.Unfilled(route.Hosts...))
	for _, parent := range route.Parents {
		if isInMesh(parent) {
			continue
		}
		a := &Attachment{Route: route, Parent: parent}
		if owner, ok := a.findParent(s); ok {
			a.try(s, owner)
		}
		if gap := fact.FirstGap(unreadable, route.Unfilled(parent.Section)); gap != nil {
			a.Listeners, a.Reason, a.Gap = nil, NoReason, gap
		}
		all = append(all, a)
	}
	return all
})

func isInMesh(parent kube.Parent) bool {
	return parent.Kind == kube.ServiceKind || strings.HasPrefix(parent.Kind, "ServiceEntry.")
}

// IsOnlyInMesh reports whether a route has parents, and all are Services.
func IsOnlyInMesh(route *kube.Route) bool {
	return len(route.Parents) > 0 && len(xslices.Without(route.Parents, isInMesh)) == 0
}

// HasMeshParent reports whether one of a route's parents is a Service.
func HasMeshParent(route *kube.Route) bool { return slices.ContainsFunc(route.Parents, isInMesh) }

// findParent fills in the Gateway, and returns the object whose listeners the route asks for.
func (a *Attachment) findParent(s *snapshot.Snapshot) (owner subject.Ref, ok bool) {
	key := a.Parent.Key
	switch a.Parent.Kind {
	case kube.GatewayKind:
		a.Gateway, ok = find(s, a, kube.Gateways, key, NoParent)
		return kube.Gateways.Ref(key), ok
	case kube.ListenerSetKind:
		set, ok := find(s, a, kube.ListenerSets, key, NoParent)
		if ok {
			a.Gateway, ok = find(s, a, kube.Gateways, set.Gateway, SetNotAdmitted)
		}
		if ok && AdmitsSet(s, a.Gateway, set).Is(false) {
			a.Reason, ok = SetNotAdmitted, false
		}
		return kube.ListenerSets.Ref(key), ok
	}
	a.Gap = fact.Need("whether the "+a.Parent.Kind+" "+key+" takes routes, since kubeseam does not read that kind",
		"read the route's status")
	return owner, false
}

func find[T snapshot.Record](
	s *snapshot.Snapshot,
	a *Attachment,
	kind *snapshot.KindOf[T],
	key string,
	ifAbsent Reason,
) (T, bool) {
	found := kind.Get(s, key)
	a.Gap = found.Gap()
	if found.IsAbsent() {
		a.Reason = ifAbsent
		a.Missing.Add(fact.ShowsAbsence(kube.TypeOf(kind).Object+" "+key, "does not exist", found.From()))
	}
	return found.Get()
}

func (a *Attachment) try(s *snapshot.Snapshot, owner subject.Ref) {
	a.Reason, a.Gap = NoSection, a.Gateway.MalformedGap(a.Gateway.Subject())
	for _, l := range ListenersOf(s, a.Gateway) {
		if l.Owner != owner {
			continue
		}
		switch reason, gap := a.refusal(s, l); {
		case reason > a.Reason, reason == WrongNamespace && reason == a.Reason && a.suitability(l) > a.suitability(a.Nearest):
			a.Reason, a.Nearest = reason, l
		case reason != NoReason:
		case gap != nil:
			a.Gap = fact.FirstGap(a.Gap, gap)
		default:
			a.Listeners = append(a.Listeners, l)
		}
	}
	if len(a.Listeners) > 0 || a.Gap != nil {
		a.Reason, a.Nearest = NoReason, nil
	}
}

// suitability ranks the listeners that refuse the route's namespace, so that a remedy opens the one that is meant for it.
// A plain one beside a secure one usually only redirects.
func (a *Attachment) suitability(l *Listener) (rank int) {
	for _, holds := range []bool{a.sharesHost(l), l.Routes.From == kube.FromSelector, l.Protocol == "HTTPS" || l.Protocol == "TLS"} {
		rank *= 2
		if holds {
			rank++
		}
	}
	return rank
}

func (a *Attachment) sharesHost(l *Listener) bool {
	return l.Host == "" || len(a.Route.Hosts) == 0 || len(SharedHosts(l.Host, a.Route.Hosts)) > 0
}

// refusal returns why a listener does not take the route, or else what keeps that from being told.
func (a *Attachment) refusal(s *snapshot.Snapshot, l *Listener) (Reason, *fact.Gap) {
	route, parent := a.Route, a.Parent
	if l.Gap != nil {
		return NoReason, l.Gap
	}
	ofKind := takesKind(ServingOf(s, a.Gateway), l, route.Kind)
	admitted := admits(s, l.Routes, l.Namespace, route.Namespace)
	switch {
	case (parent.Section != "" && parent.Section != l.Name) || (parent.Port != 0 && parent.Port != l.Port):
		return NoSection, nil
	case l.Flaw != "":
		return FlawedListener, nil
	case ofKind.Is(false):
		return WrongKind, nil
	case admitted.Is(false):
		return WrongNamespace, nil
	case !a.sharesHost(l):
		return WrongHost, nil
	}
	return NoReason, fact.FirstGap(ofKind.Gap(), admitted.Gap())
}

func takesKind(serving Serving, l *Listener, kind string) fact.Fact[bool] {
	suited, isStandard := kindsByProtocol[l.Protocol]
	switch {
	case len(l.Kinds) > 0:
		return fact.Of(slices.Contains(l.Kinds, kind))
	case !isStandard:
		return fact.Unknown[bool](fact.Need("the routes that a listener for "+l.Protocol+" takes", "read the route's status"))
	case l.Protocol != "HTTP" || kind != kube.GRPCRouteKind:
		return fact.Of(slices.Contains(suited, kind))
	case serving.Class == nil && serving.Gap != nil:
		return fact.Unknown[bool](serving.Gap)
	}
	// Other controllers take gRPC in clear text.
	return fact.Of(serving.Type == "")
}

// SharedHosts returns the hosts that a listener's and a route's have in common: of each pair that overlaps, the narrower.
func SharedHosts(listener string, route []string) (shared []string) {
	for _, host := range route {
		switch {
		case listener == "" || covers(listener, host):
			shared = append(shared, host)
		case covers(host, listener):
			shared = append(shared, listener)
		}
	}
	return shared
}

// covers takes a wildcard for any number of labels, unlike a certificate's.
func covers(pattern, host string) bool {
	suffix, isWild := strings.CutPrefix(pattern, "*")
	return pattern == host || (isWild && strings.HasSuffix(host, suffix))
}

// AttachmentsTo returns those of the routes that name the Gateway with the key, or one of its ListenerSets.
var AttachmentsTo = snapshot.Index(allAttachments, func(a *Attachment) string { return a.Gateway.Key() })

func allAttachments(s *snapshot.Snapshot) (all []*Attachment) {
	for _, route := range kube.Routes(s) {
		if !route.Deleting {
			all = append(all, xslices.Filter(AttachmentsOf(s, route), func(a *Attachment) bool { return a.Gateway != nil })...)
		}
	}
	return all
}

// ListenersInUse returns the listeners of a Gateway that take some route.
func ListenersInUse(s *snapshot.Snapshot, gateway *kube.Gateway) (used []*Listener) {
	for _, a := range AttachmentsTo(s, gateway.Key()) {
		used = append(used, a.Listeners...)
	}
	return xslices.Distinct(used)
}

// UnlistedRoutes returns the gap of each list of routes that was not read, and that a listener of the Gateway could take.
func UnlistedRoutes(s *snapshot.Snapshot, gateway *kube.Gateway) (gaps []*fact.Gap) {
	for name, kind := range xslices.InKeyOrder(kube.RouteKinds) {
		mayTake := func(l *Listener) bool { return l.Flaw == "" && !takesKind(ServingOf(s, gateway), l, name).Is(false) }
		if gap := kind.Unlisted(s); gap != nil && slices.ContainsFunc(ListenersOf(s, gateway), mayTake) {
			gaps = append(gaps, gap)
		}
	}
	if gap := kube.ListenerSets.Unlisted(s); gap != nil && gateway.Sets.From != kube.FromNone {
		gaps = append(gaps, gap)
	}
	return gaps
}

// UnlistedAnyRoutes returns the gap of each list of routes that was not read. It leaves out those that were just not given,
// and that no listener could take.
func UnlistedAnyRoutes(s *snapshot.Snapshot) (gaps []*fact.Gap) {
	for _, kind := range xslices.InKeyOrder(kube.RouteKinds) {
		if gap := kind.Unlisted(s); gap != nil && gap.Tried {
			gaps = append(gaps, gap)
		}
	}
	for _, gateway := range kube.Gateways.Seen(s) {
		gaps = append(gaps, UnlistedRoutes(s, gateway)...)
	}
	return xslices.Distinct(append(gaps, kube.HTTPRoutes.Unlisted(s)))
}

// Closeness says how nearly a route asks for a host: 0 if it does not, and more for a narrower name.
// A route without host names has those of its listeners.
func Closeness(s *snapshot.Snapshot, route *kube.Route, host string) (closeness int) {
	patterns := route.Hosts
	if len(patterns) == 0 {
		for _, a := range AttachmentsOf(s, route) {
			patterns = append(patterns, xslices.Map(a.Listeners, func(l *Listener) string { return l.Host })...)
		}
	}
	for _, pattern := range patterns {
		if covers(pattern, host) {
			closeness = max(closeness, len(strings.TrimPrefix(pattern, "*")))
		}
	}
	return closeness
}

// MayRefer reports whether a route may send to the Service with the key. One of another namespace needs a grant there.
func MayRefer(s *snapshot.Snapshot, route *kube.Route, service string) fact.Fact[bool] {
	namespace, name, _ := strings.Cut(service, "/")
	if namespace == route.Namespace {
		return fact.Of(true)
	}
	gap := route.Unfilled(service, route.Namespace)
	for _, grant := range kube.ReferenceGrants.SeenIn(s, namespace) {
		if grant.Allows(route, name) {
			return fact.Known(true, grant.From)
		}
		grantees := xslices.Map(grant.Grantees, func(g kube.Grantee) string { return g.Namespace })
		gap = fact.FirstGap(gap, grant.Unfilled(slices.Concat(grantees, grant.Services)...),
			grant.MalformedGap(kube.ReferenceGrants.Ref(grant.Key())))
	}
	all := kube.ReferenceGrants.In(s, namespace)
	if gap := fact.FirstGap(gap, all.Gap()); gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Known(false, all.From())
}
