package kube

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Deployments is the kind of Deployment objects.
var Deployments = define(Type{
	ID: "deployments", Object: "Deployment", Namespaced: true,
	Terraform: "deployment",
	Pieces: snapshot.PieceNames{
		"helm-release": Release{}, "helm-removal": UnreadRemoval{}, "helm-controller": ChartController{},
		"helm-dropped": Dropped{}, "unseen": Unseen{},
	},
}, version(convertDeployment, "apps/v1", "apps/v1beta2", "apps/v1beta1", "extensions/v1beta1"))

// A Workload is a Deployment or a DaemonSet.
type Workload struct {
	Meta
	Containers []Container `json:"Containers"`
	// Idle is set if it is scaled to zero, or its status shows that no pod is ready.
	Idle      bool      `json:"Idle"`
	Placement Placement `json:"Placement"`

	ServiceAccount string    `json:"ServiceAccount"`
	HostNetwork    bool      `json:"HostNetwork"`
	Requests       Resources `json:"Requests"`
	// PodLabels are those of its template.
	PodLabels snapshot.Added[map[string]string] `json:"PodLabels"`
	Hosting   snapshot.Added[*Hosting]          `json:"Hosting"`
	Count     snapshot.Added[PodCount]          `json:"Count"`
	// Refusal is a Deployment's condition ReplicaFailure, or nil unless that is True.
	Refusal  snapshot.Added[*Condition] `json:"Refusal"`
	Access   snapshot.Added[*PodAccess] `json:"Access"`
	Settings snapshot.Added[*Settings]  `json:"Settings"`
	// SidecarPorts are the names of the ports of its init containers, which a Service can lead to if they keep running.
	SidecarPorts snapshot.Added[[]string] `json:"SidecarPorts"`
	HasGitRepo   snapshot.Added[bool]     `json:"HasGitRepo"`
}

// A PodCount is how many pods a workload is to have, and how many its status calls ready.
type PodCount struct {
	Desired int32 `json:"Desired"`
	Ready   int32 `json:"Ready"`
}

func convertDeployment(in *appsv1.Deployment, meta Meta) *Workload {
	scaledToZero := in.Spec.Replicas != nil && *in.Spec.Replicas == 0
	// Old servers report only the available pods.
	noneReady := in.Status.Replicas > 0 && in.Status.ReadyReplicas == 0 && in.Status.AvailableReplicas == 0
	count := PodCount{Desired: ptr.Deref(in.Spec.Replicas, 1), Ready: max(in.Status.ReadyReplicas, in.Status.AvailableReplicas)}
	w := convertWorkload(&in.Spec.Template, meta, scaledToZero || noneReady, count)
	for _, c := range in.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && !meta.Proposed {
			w.Refusal = snapshot.Keep(&Condition{Reason: redact.Message(c.Reason), Message: redact.Message(c.Message)})
		}
	}
	return w
}

func convertWorkload(template *corev1.PodTemplateSpec, meta Meta, idle bool, count PodCount) *Workload {
	return &Workload{
		Meta: meta, Idle: idle, Placement: placementOf(&template.Spec),
		Containers:     convertContainers(&template.Spec, &template.ObjectMeta, meta),
		ServiceAccount: accountOf(&template.Spec), HostNetwork: template.Spec.HostNetwork, Requests: requestsOf(&template.Spec),
		PodLabels: snapshot.Keep(template.Labels), Count: snapshot.Keep(count), Refusal: snapshot.Keep[*Condition](nil),
		Access: snapshot.Keep(accessOf(&template.Spec)), Settings: snapshot.Keep(settingsOf(&template.Spec, meta)),
		Hosting:      snapshot.Keep(hostingOf(&template.Spec, template.Annotations)),
		SidecarPorts: snapshot.Keep(sidecarPorts(&template.Spec)),
		HasGitRepo:   hasGitRepo(&template.Spec),
	}
}

func sidecarPorts(spec *corev1.PodSpec) (names []string) {
	for i := range spec.InitContainers {
		for _, port := range spec.InitContainers[i].Ports {
			names = append(names, port.Name)
		}
	}
	return xslices.Remove(names, "")
}

// Inherit keeps that no pod is ready, unless the containers change.
func (w *Workload) Inherit(present snapshot.Record) {
	old := present.(*Workload)
	w.Meta.Inherit(old)
	w.Idle = w.Idle || (old.Idle && reflect.DeepEqual(w.Containers, old.Containers) && isSetAlike(w, old))
}
