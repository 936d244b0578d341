package gateways

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Listener is one that routes can name: a Gateway's own, or a ListenerSet's.
type Listener struct {
	kube.Listener
	// Owner is the Gateway or the ListenerSet that declares it, and Namespace is that one's.
	Owner     subject.Ref
	Namespace string
	From      fact.Origin
	// Flaw says why the AWS Load Balancer Controller passes over it, or is "".
	Flaw string
	// Gap is set if it cannot be told whether the Gateway admits its ListenerSet.
	Gap *fact.Gap
}

// ListenersOf returns a Gateway's listeners, then those of the ListenerSets that it admits, the oldest first.
var ListenersOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, gateway *kube.Gateway) (all []*Listener) {
	add := func(listeners []kube.Listener, owner subject.Ref, meta *kube.Meta, gap *fact.Gap) {
		for _, l := range listeners {
			unfilled := meta.Unfilled(l.Name, l.Host, l.Protocol, l.Routes.From)
			all = append(all, &Listener{
				Listener: l, Owner: owner, Namespace: meta.Namespace, From: meta.From,
				Gap: fact.FirstGap(gap, unfilled, meta.MalformedGap(owner)),
			})
		}
	}
	add(gateway.Listeners, gateway.Subject(), &gateway.Meta, nil)
	sets := slices.Clone(setsOf(s, gateway.Key()))
	slices.SortStableFunc(sets, func(a, b *kube.ListenerSet) int { return compareAge(&a.Meta, &b.Meta) })
	for _, set := range sets {
		if admitted := AdmitsSet(s, gateway, set); !admitted.Is(false) {
			add(set.Listeners, kube.ListenerSets.Ref(set.Key()), &set.Meta, admitted.Gap())
		}
	}
	if balancer := ServingOf(s, gateway).Type; balancer != "" {
		markFlaws(all, balancer)
	}
	return all
})

var setsOf = snapshot.Index(kube.ListenerSets.Seen, func(set *kube.ListenerSet) string { return set.Gateway })

// compareAge puts the older of two objects first, and one that has yet to be made last.
func compareAge(a, b *kube.Meta) int {
	switch {
	case a.Exists() == b.Exists():
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Key(), b.Key()))
	case a.Exists():
		return -1
	}
	return 1
}

// AdmitsSet reports whether a ListenerSet adds to a Gateway. The AWS Load Balancer Controller reads them from 3.2.
func AdmitsSet(s *snapshot.Snapshot, gateway *kube.Gateway, set *kube.ListenerSet) fact.Fact[bool] {
	admitted := admits(s, gateway.Sets, gateway.Namespace, set.Namespace)
	if c := ServingOf(s, gateway).Controller; c != nil {
		return fact.And(admitted, fact.Of(c.Version.AtLeast(3, 2)), c.Gate("GatewayListenerSet", true))
	}
	return admitted
}

// admits reports whether an object in the namespace own lets one in the namespace other attach.
func admits(s *snapshot.Snapshot, admission kube.Admission, own, other string) fact.Fact[bool] {
	switch {
	case admission.From == kube.FromAll:
		return fact.Of(true)
	case placeholder.In(own) || placeholder.In(other) || placeholder.In(admission.From):
		return fact.Unknown[bool](placeholder.Gap)
	case admission.From == kube.FromSame:
		return fact.Of(own == other)
	case admission.From != kube.FromSelector || admission.Selector == nil:
		return fact.Of(false)
	}
	selector := parseSelector(s, *admission.Selector)
	if selector == nil {
		return fact.Unknown[bool](fact.Need("a namespace selector that parses, in a listener of "+own, "correct or render it"))
	}
	if requirements, _ := selector.Requirements(); !slices.ContainsFunc(requirements, isNotOnName) {
		return fact.Of(selector.Matches(labels.Set{corev1.LabelMetadataName: other}))
	}
	return fact.Then(kube.Namespaces.Require(s, other), func(namespace *kube.Namespace) fact.Fact[bool] {
		if gap := namespace.Unfilled(slices.Collect(maps.Values(namespace.Labels))...); gap != nil {
			return fact.Unknown[bool](gap)
		}
		// The API server adds the label with the name, which a manifest lacks.
		all := labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: other})
		matches := selector.Matches(all)
		// One that exists and was not read keeps the labels that were added to it.
		if gap := kube.Namespaces.Incomplete(s); !matches && gap != nil && !namespace.Exists() && !namespace.From.Planned {
			return fact.Unknown[bool](gap)
		}
		return fact.Known(matches, namespace.From)
	})
}

func isNotOnName(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }

var parseSelector = snapshot.DeriveBy(func(_ *snapshot.Snapshot, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil
	}
	return selector
})

// What each type of load balancer can listen for, and the kinds of route that it takes.
var (
	protocolsOf = map[aws.BalancerType][]string{aws.Application: {"HTTP", "HTTPS"}, aws.Network: {"TCP", "UDP", "TLS"}}
	kindsOf     = map[aws.BalancerType][]string{
		aws.Application: {kube.HTTPRouteKind, kube.GRPCRouteKind},
		aws.Network:     {kube.TCPRouteKind, kube.UDPRouteKind, kube.TLSRouteKind},
	}
)

// kindsByProtocol holds the routes that the AWS Load Balancer Controller attaches to a listener that names no kinds.
var kindsByProtocol = map[string][]string{
	"HTTP":  {kube.HTTPRouteKind},
	"HTTPS": {kube.HTTPRouteKind, kube.GRPCRouteKind},
	"TLS":   {kube.TLSRouteKind, kube.TCPRouteKind},
	"TCP":   {kube.TCPRouteKind},
	"UDP":   {kube.UDPRouteKind},
}

// markFlaws mirrors validateListenerList.
func markFlaws(listeners []*Listener, balancer aws.BalancerType) {
	protocolOn, taken := map[int32]string{}, map[string]bool{}
	for _, l := range listeners {
		foreign := xslices.Without(l.Kinds, func(kind string) bool { return slices.Contains(kindsOf[balancer], kind) })
		first := cmp.Or(protocolOn[l.Port], l.Protocol)
		place := fmt.Sprintf("%s:%d", l.Host, l.Port)
		switch {
		case l.Gap != nil:
			continue
		case !slices.Contains(protocolsOf[balancer], l.Protocol):
			l.Flaw = "this class's load balancer takes only " + prose.List(protocolsOf[balancer]) + ", not " + l.Protocol
			continue
		case len(foreign) > 0:
			l.Flaw = "this class's load balancer takes no " + foreign[0]
			continue
		case first != l.Protocol && (!isPlain(first) || !isPlain(l.Protocol)):
			l.Flaw = fmt.Sprintf("an earlier listener has %s on port %d", first, l.Port)
		case l.Host != "" && taken[place]:
			l.Flaw = "an earlier listener has " + place
		}
		protocolOn[l.Port], taken[place] = first, true
	}
}

// isPlain reports whether a protocol is one of the two that can share a port.
func isPlain(protocol string) bool { return protocol == "TCP" || protocol == "UDP" }
