package gateways

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// String returns the listener as evidence shows it, as in "HTTPS :443 for *.example.com".
func (l *Listener) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s :%d for %s", l.Protocol, l.Port, l.Host), " for ")
}

// Asks returns the parent as the route names it.
func (a *Attachment) Asks() string {
	text := a.Parent.Kind + " " + a.Parent.Key
	if a.Parent.Section != "" {
		text += ", listener " + a.Parent.Section
	}
	if a.Parent.Port != 0 {
		text += fmt.Sprintf(", port %d", a.Parent.Port)
	}
	return text
}

// Sides shows why a route does not attach: what it has, and what its parent wants.
func (a *Attachment) Sides(s *snapshot.Snapshot) (ofRoute, ofParent fact.EvidenceList) {
	const mostNamed = 5
	route, l := a.Route, a.Nearest
	ofRoute.Show("parent of "+route.Subject().String(), a.Asks(), route.From)
	switch a.Reason {
	case NoReason, NoParent:
		return ofRoute, a.Missing
	case SetNotAdmitted:
		if a.Gateway == nil {
			return ofRoute, a.Missing
		}
		ofParent.Show(
			"ListenerSets that Gateway "+a.Gateway.Key()+" admits",
			describe(a.Gateway.Sets, a.Gateway.Namespace),
			a.Gateway.From,
		)
		if c := ServingOf(s, a.Gateway).Controller; c != nil {
			ofParent.Add(c.Evidence())
		}
	case NoSection:
		own := xslices.Filter(ListenersOf(s, a.Gateway), func(l *Listener) bool { return l.Owner.Key() == a.Parent.Key })
		names := xslices.Map(own, func(l *Listener) string { return fmt.Sprintf("%s (%d)", l.Name, l.Port) })
		ofParent.Show("listeners of "+a.Parent.Key, cmp.Or(prose.Some(names, mostNamed), "none"), a.Gateway.From)
	case FlawedListener:
		ofParent.Show("listener "+l.Name, l.Flaw, l.From)
	case WrongKind:
		kinds := l.Kinds
		if len(kinds) == 0 {
			kinds = kindsByProtocol[l.Protocol]
		}
		ofParent.Show("kinds that listener "+l.Name+" ("+l.Protocol+") takes", prose.Commas(kinds), l.From)
	case WrongNamespace:
		ofParent.Show("namespaces that listener "+l.Name+" admits", describe(l.Routes, l.Namespace), l.From)
		if namespace, isRead := kube.Namespaces.Find(s, route.Namespace); isRead && l.Routes.From == kube.FromSelector {
			ofParent.Show(
				"labels of namespace "+namespace.Name,
				cmp.Or(labels.Set(namespace.Labels).String(), "none"),
				namespace.From,
			)
		}
	case WrongHost:
		ofRoute.Show("host names of "+route.Subject().String(), prose.Some(route.Hosts, mostNamed), route.From)
		ofParent.Show("host name of listener "+l.Name, l.Host, l.From)
	}
	return ofRoute, ofParent
}

func describe(admission kube.Admission, own string) string {
	switch {
	case admission.From == kube.FromSame:
		return "only its own, " + own
	case admission.From == kube.FromAll:
		return "all"
	case admission.From == kube.FromSelector && admission.Selector != nil:
		return "those with " + cmp.Or(*admission.Selector, "any labels")
	}
	return "none"
}
