package kube

import (
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// NextPod returns the pod that a workload would make now. It has no node and no address, and its Lasting is ref.
func NextPod(ref subject.Ref, w *Workload) *Pod {
	pod := &Pod{
		Meta:    Meta{Namespace: w.Namespace, Name: w.Name + "-next", Annotations: w.Annotations, Proposed: w.Proposed},
		Owner:   subject.Ref{Type: ref.Type, Name: ref.Name},
		Pending: true, Placement: new(w.Placement),
		State: snapshot.Keep[*PodState](nil), Hosting: w.Hosting,
	}
	if ref.Type == Deployments.Spec().Subject {
		pod.Owner = subject.Ref{Type: "replicaset", Name: ref.Name + "-next"}
	}
	pod.takeTemplate(w, nil)
	return pod
}

// TemplateOf returns what the Deployment, DaemonSet or StatefulSet makes its pods from, or nil if that was not read.
func TemplateOf(s *snapshot.Snapshot, ref subject.Ref) *Workload {
	for _, kind := range snapshot.KindsOf(ref.Type) {
		if w := templateIn(s, kind, ref.Key()); w != nil {
			return w
		}
	}
	return nil
}
