package ingress

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// chooseParent gives a command if the name fits a Gateway of just one other namespace, since a forgotten namespace is the usual slip.
func chooseParent(s *snapshot.Snapshot, a *gateways.Attachment) check.Remedy {
	const mostNamed = 5
	route := a.Route
	_, name, _ := strings.Cut(a.Parent.Key, "/")
	namesakes := gatewaysNamed(s, name)
	switch keys := kube.Gateways.Keys(s); {
	case a.Parent.Kind != kube.GatewayKind || len(keys) == 0:
		return check.Do("Apply the " + a.Parent.Kind + ", or correct the route's parentRefs.")
	case len(namesakes) != 1:
		return check.Do(
			"Apply the Gateway, or name one that exists in the route's parentRefs: " + prose.Some(keys, mostNamed) + ".",
		)
	}
	text := "If the Gateway " + namesakes[0].Key() + " is meant, give the route's parentRefs its namespace"
	if route.Proposed {
		return check.Do(text + ", in " + route.From.String() + ".")
	}
	path := fmt.Sprintf("/spec/parentRefs/%d/namespace", slices.Index(route.Parents, a.Parent))
	change := []object{{"op": "add", "path": path, "value": namesakes[0].Namespace}}
	return check.Do(
		text+", here and in the manifest:",
		balancers.Patch(s, kube.RouteKinds[route.Kind], &route.Meta, "json", change),
	)
}

var gatewaysNamed = snapshot.Index(kube.Gateways.Seen, func(g *kube.Gateway) string { return g.Name })

// refusedNamespaces holds, for each listener, the namespaces of the routes that attach nowhere for want of its admission.
var refusedNamespaces = snapshot.Derive(func(s *snapshot.Snapshot) map[*gateways.Listener][]string {
	refused := map[*gateways.Listener][]string{}
	for _, route := range kube.Routes(s) {
		attachments := gateways.AttachmentsOf(s, route)
		mayAttach := func(a *gateways.Attachment) bool { return a.Reason == gateways.NoReason }
		if route.Deleting || route.UsesDefaults || len(attachments) == 0 || slices.ContainsFunc(attachments, mayAttach) {
			continue
		}
		if a := nearest(attachments); a.Reason == gateways.WrongNamespace {
			refused[a.Nearest] = append(refused[a.Nearest], route.Namespace)
		}
	}
	for l, namespaces := range refused {
		refused[l] = xslices.SortedSet(namespaces)
	}
	return refused
})

// admitNamespaces opens the listener to the namespaces that it names, and never to all.
func admitNamespaces(s *snapshot.Snapshot, a *gateways.Attachment, namespaces []string) check.Remedy {
	l, namespace := a.Nearest, a.Route.Namespace
	lead := "If " + prose.List(namespaces) + " may publish through " + l.Owner.String() + ", "
	if l.Routes.From == kube.FromSelector && l.Routes.Selector != nil {
		wanted, err := labels.ConvertSelectorToLabelsMap(*l.Routes.Selector)
		if err != nil || wanted.Has(corev1.LabelMetadataName) {
			return check.Do(
				lead + "widen the selector of the listener " + l.Name + " to that namespace, or give that the labels which it asks for.",
			)
		}
		pairs := strings.Split(wanted.String(), ",")
		if own, isRead := kube.Namespaces.Find(s, namespace); isRead && own.Proposed {
			return check.Do(lead + "give it the labels " + prose.List(pairs) + " in " + own.From.String() + ".")
		}
		return check.Do(
			lead+"label it:",
			s.Kubectl("", append([]string{"label", "--overwrite", "namespace", namespace}, pairs...)...),
		)
	}
	names := object{"key": corev1.LabelMetadataName, "operator": "In", "values": append([]string{l.Namespace}, namespaces...)}
	admission := object{"from": kube.FromSelector, "selector": object{"matchExpressions": []object{names}}}
	gateway := a.Gateway
	if gateway.Proposed || l.Owner != gateway.Subject() {
		return check.Do(
			lead + "set allowedRoutes.namespaces of the listener " + l.Name + " in " + l.From.String() + " to " + shell.JSON(
				admission,
			),
		)
	}
	index := slices.IndexFunc(gateway.Listeners, func(own kube.Listener) bool { return own.Name == l.Name })
	change := []object{
		{"op": "add", "path": fmt.Sprintf("/spec/listeners/%d/allowedRoutes/namespaces", index), "value": admission},
	}
	return check.Do(
		lead+"open the listener "+l.Name+", here and in the manifest:",
		balancers.Patch(s, kube.Gateways, &gateway.Meta, "json", change),
	)
}

func namespacesNamed(names []string) string {
	if len(names) == 1 {
		return "the namespace " + names[0]
	}
	return "the namespaces " + prose.Some(names, check.MostExamples)
}
