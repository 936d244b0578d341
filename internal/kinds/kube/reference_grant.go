package kube

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// ReferenceGrants is the kind of ReferenceGrant objects.
var ReferenceGrants = define(Type{
	ID: "reference-grants", Object: "ReferenceGrant", Namespaced: true,
}, version(convertGrant, GatewayGroup+"/v1", GatewayGroup+"/v1beta1", GatewayGroup+"/v1alpha2"))

// A ReferenceGrant lets the routes of other namespaces send to Services in its own. What else it grants is not kept.
type ReferenceGrant struct {
	Meta
	Grantees []Grantee `json:"Grantees"`
	// Services are their names. "" stands for all.
	Services []string `json:"Services"`
}

// A Grantee is the routes of one kind in one namespace.
type Grantee struct {
	Kind      string `json:"Kind"`
	Namespace string `json:"Namespace"`
}

type referenceGrant struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		From []objectRef `json:"from"`
		To   []objectRef `json:"to"`
	} `json:"spec"`
}

func convertGrant(in *referenceGrant, meta Meta) *ReferenceGrant {
	grant := &ReferenceGrant{Meta: meta}
	for _, from := range in.Spec.From {
		if ptr.Deref(from.Group, "") == GatewayGroup {
			grant.Grantees = append(grant.Grantees, Grantee{Kind: from.Kind, Namespace: from.Namespace})
		}
	}
	for _, to := range in.Spec.To {
		if ptr.Deref(to.Group, "") == "" && to.Kind == ServiceKind {
			grant.Services = append(grant.Services, to.Name)
		}
	}
	return grant
}

// Allows reports whether the route may send to the Service of that name.
func (g *ReferenceGrant) Allows(route *Route, service string) bool {
	return slices.Contains(g.Grantees, Grantee{Kind: route.Kind, Namespace: route.Namespace}) &&
		(slices.Contains(g.Services, service) || slices.Contains(g.Services, ""))
}
