package kube

import (
	"bytes"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/mask"
)

const (
	identityFields = "name generateName namespace uid resourceVersion creationTimestamp deletionTimestamp labels annotations finalizers"
	managerFields  = " managedFields{manager subresource}"
)

// podMask takes the containers' fields that only some pods need.
func podMask(more string) *mask.Mask {
	return mask.Of[corev1.Pod](`metadata{` + identityFields + ` ownerReferences{kind name controller}}
		spec{
			nodeName hostNetwork serviceAccountName nodeSelector affinity tolerations topologySpreadConstraints{whenUnsatisfiable} overhead resources volumes
			initContainers{restartPolicy resources{requests}}
			containers{name image command args ports env envFrom resources{requests} readinessProbe ` + more + `}
		}
		status{phase podIP podIPs conditions{type status reason message lastTransitionTime}}`)
}

// Mounts have names that differ between replicas, and matter only for kube-proxy's configuration file.
var proxyMask = podMask("volumeMounts")

// masks holds the fields that the conversions of the kinds with many objects read. A test compares the result with that of whole objects.
var masks = map[*snapshot.Kind]*mask.Mask{
	snapshot.Pods: podMask(""),
	snapshot.Nodes: mask.Of[corev1.Node](`metadata{` + identityFields + `} spec
		status{addresses allocatable conditions nodeInfo{kubeletVersion osImage}}`),
	snapshot.Services:       mask.Of[corev1.Service](`metadata{` + identityFields + managerFields + `} spec status`),
	snapshot.EndpointSlices: mask.Of[discoveryv1.EndpointSlice](`metadata{` + identityFields + `} addressType ports endpoints{addresses conditions{ready} nodeName zone targetRef{kind namespace name}}`),
}

// scratch holds the buffers for what a mask keeps. Decoders copy what they take from one.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// masked returns a decoder that is given only what cut keeps.
func masked(kind *snapshot.Kind, cut func(m *mask.Mask, out, in []byte) []byte, decode decoder) decoder {
	m := masks[kind]
	return func(raw []byte, at Place) (snapshot.Record, error) {
		buffer := scratch.Get().(*[]byte)
		defer scratch.Put(buffer)
		if *buffer = cut(m, (*buffer)[:0], raw); kind == snapshot.Pods && bytes.Contains(*buffer, []byte("kube-proxy")) {
			*buffer = cut(proxyMask, (*buffer)[:0], raw)
		}
		return decode(*buffer, at)
	}
}
