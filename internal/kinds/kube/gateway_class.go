package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// GatewayClasses is the kind of GatewayClass objects.
var GatewayClasses = define(Type{
	ID: "gateway-classes", Object: "GatewayClass",
}, version(convertGatewayClass, GatewayGroup+"/v1", GatewayGroup+"/v1beta1"))

// A GatewayClass names the controller of its Gateways.
type GatewayClass struct {
	Meta
	Controller string `json:"Controller"`
	// Config is the key of the object that parametersRef names, or "". It begins with a slash if the namespace is left out.
	Config   string    `json:"Config"`
	Accepted Condition `json:"Accepted"`
}

type gatewayClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Controller string    `json:"controllerName"`
		Parameters objectRef `json:"parametersRef"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func convertGatewayClass(in *gatewayClass, meta Meta) *GatewayClass {
	return &GatewayClass{
		Meta:       meta,
		Controller: in.Spec.Controller,
		Config:     in.Spec.Parameters.keyFrom(""),
		Accepted:   statusOf(in.Status.Conditions, "Accepted", meta),
	}
}

// Inherit keeps the status, if it was given for the same controller and parameters or was an acceptance by that controller.
func (c *GatewayClass) Inherit(present snapshot.Record) {
	old := present.(*GatewayClass)
	c.Meta.Inherit(old)
	if c.Controller == old.Controller && (c.Config == old.Config || old.Accepted.IsTrue()) {
		c.Accepted = old.Accepted
	}
}
