package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

var flowControlAPIs = []string{
	"flowcontrol.apiserver.k8s.io/v1", "flowcontrol.apiserver.k8s.io/v1beta3", "flowcontrol.apiserver.k8s.io/v1beta2",
	"flowcontrol.apiserver.k8s.io/v1beta1",
}

// FlowSchemas and PriorityLevels are the kinds of API Priority and Fairness. They are read for the versions that write them.
var (
	FlowSchemas = define(Type{
		ID: "flow-schemas", Object: "FlowSchema", Unmanaged: true, ShowsWriters: true,
	}, version(onlyMeta, flowControlAPIs...))
	PriorityLevels = define(Type{
		ID: "priority-levels", Object: "PriorityLevelConfiguration", Unmanaged: true, ShowsWriters: true,
	}, version(onlyMeta, flowControlAPIs...))
)

func onlyMeta(_ *metav1.PartialObjectMetadata, meta Meta) *Meta { return &meta }
