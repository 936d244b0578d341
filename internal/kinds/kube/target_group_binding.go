package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Bindings is the kind of TargetGroupBinding objects.
var Bindings = define(Type{
	ID: "bindings", Object: "TargetGroupBinding", Namespaced: true,
}, version(convertBinding, "elbv2.k8s.aws/v1beta1", "elbv2.k8s.aws/v1alpha1"))

// AutoModeBindings are Auto Mode's own. Snapshots have them among the Bindings too.
var AutoModeBindings = define(Type{
	ID: "auto-mode-bindings", Name: "TargetGroupBindings of Auto Mode",
	Object: "TargetGroupBinding", Namespaced: true,
	Joins: Bindings,
}, version(convertAutoModeBinding, "eks.amazonaws.com/v1"))

// A Binding is a TargetGroupBinding.
type Binding struct {
	Meta
	TargetGroup  string             `json:"TargetGroup"` // its ARN
	TargetType   inet.TargetType    `json:"TargetType"`
	Service      string             `json:"Service"` // its key
	Port         intstr.IntOrString `json:"Port"`
	NodeSelector string             `json:"NodeSelector"` // in the syntax of kubectl's --selector
	// Networking is set if the controller writes security group rules for the targets.
	Networking bool `json:"Networking"`
}

// Custom resources are declared here with only the fields in use. Their own
// modules would pull in the whole controllers.

type targetGroupBinding struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		TargetGroupARN string `json:"targetGroupARN"`
		TargetType     string `json:"targetType"`
		ServiceRef     struct {
			Name string             `json:"name"`
			Port intstr.IntOrString `json:"port"`
		} `json:"serviceRef"`
		NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
		Networking   *struct{}             `json:"networking"`
	} `json:"spec"`
}

func convertBinding(in *targetGroupBinding, meta Meta) *Binding {
	return &Binding{
		Meta: meta, TargetGroup: in.Spec.TargetGroupARN, TargetType: inet.TargetType(in.Spec.TargetType),
		Service: meta.Namespace + "/" + in.Spec.ServiceRef.Name, Port: in.Spec.ServiceRef.Port,
		NodeSelector: selectorText(in.Spec.NodeSelector), Networking: in.Spec.Networking != nil,
	}
}

// convertAutoModeBinding notes a missing target type, which no webhook fills in there. The API server refuses such a manifest.
func convertAutoModeBinding(in *targetGroupBinding, meta Meta) *Binding {
	if in.Spec.TargetType == "" {
		meta.Malformed = append(meta.Malformed, "/spec/targetType")
	}
	return convertBinding(in, meta)
}

var bindingsByService = snapshot.Index(Bindings.Seen, func(b *Binding) string { return b.Service })

// BindingsFor returns the TargetGroupBindings that were read for a Service.
func BindingsFor(s *snapshot.Snapshot, service string) []*Binding {
	return bindingsByService(s, service)
}

// Inherit keeps the target type that the controller's webhook filled in.
func (b *Binding) Inherit(present snapshot.Record) {
	old := present.(*Binding)
	b.Meta.Inherit(old)
	b.TargetType = cmp.Or(b.TargetType, old.TargetType)
}
