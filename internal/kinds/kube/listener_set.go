package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ListenerSets is the kind of ListenerSet objects.
var ListenerSets = define(Type{
	ID: "listener-sets", Object: "ListenerSet", Namespaced: true,
}, version(convertListenerSet, GatewayGroup+"/v1"))

// A ListenerSet adds listeners to a Gateway that admits it.
type ListenerSet struct {
	Meta
	Gateway   string     `json:"Gateway"` // its key
	Listeners []Listener `json:"Listeners"`
}

type listenerSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Parent    objectRef  `json:"parentRef"`
		Listeners []listener `json:"listeners"`
	} `json:"spec"`
}

func convertListenerSet(in *listenerSet, meta Meta) *ListenerSet {
	return &ListenerSet{
		Meta:      meta,
		Gateway:   in.Spec.Parent.keyFrom(meta.Namespace),
		Listeners: xslices.Map(in.Spec.Listeners, convertListener),
	}
}
