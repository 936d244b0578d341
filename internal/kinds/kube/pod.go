package kube

import (
	"bytes"
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Pods is the kind of Pod objects.
var Pods = define(Type{
	ID: "pods", Name: "pods", Object: "Pod", Namespaced: true,
	Mask: podMask("volumeMounts{mountPath}", "", ""), WiderMask: widerPodMask, Unmanaged: true,
}, version(convertPod, "v1"))

// A Pod is a Kubernetes Pod.
type Pod struct {
	Meta
	Node       string       `json:"Node"`
	IPs        []netip.Addr `json:"IPs"`
	ReadySince time.Time    `json:"ReadySince"`

	// The flags stand together, which keeps the record within 576 bytes.
	Ready bool `json:"Ready"`
	// ContainersReady can be set while Ready is not, if a readiness gate holds the pod back.
	ContainersReady bool `json:"ContainersReady"`
	Finished        bool `json:"Finished"`
	HostNetwork     bool `json:"HostNetwork"`
	// Pending is its phase.
	Pending bool `json:"Pending"`
	// HasGitRepo is set if it has a volume of that type.
	HasGitRepo snapshot.Added[bool] `json:"HasGitRepo"`

	// BranchInterface is the pod's own network interface, under security groups for pods.
	BranchInterface string      `json:"BranchInterface"`
	Containers      []Container `json:"Containers"`

	ServiceAccount string `json:"ServiceAccount"`
	// Owner is its controller, without the namespace. It is zero for a pod that has none.
	Owner subject.Ref `json:"Owner"`
	// Audience is that of the token that the IRSA webhook gave it, or "".
	Audience string `json:"Audience"`
	// Claims holds the keys of its PersistentVolumeClaims.
	Claims   []string  `json:"Claims"`
	Requests Resources `json:"Requests"`
	// Placement is nil for a pod that has a node and no claim, since nothing asks where else it could run.
	Placement *Placement `json:"Placement"`
	// Unschedulable is the scheduler's message, or "" if that has not refused it.
	Unschedulable string `json:"Unschedulable"`
	// State is nil for a pod that is Ready, and Hosting for one that has a node.
	State   snapshot.Added[*PodState] `json:"State"`
	Hosting snapshot.Added[*Hosting]  `json:"Hosting"`

	Access   snapshot.Added[*PodAccess] `json:"Access"`
	Settings snapshot.Added[*Settings]  `json:"Settings"`
}

// Subject returns the pod as findings name it.
func (p *Pod) Subject() subject.Ref { return Pods.Ref(p.Key()) }

// Happened returns the latest time that it tells of, for the clock of saved input.
func (p *Pod) Happened() time.Time { return later(p.Created, p.ReadySince) }

func convertPod(in *corev1.Pod, meta Meta) *Pod {
	parts := partsOf(in, meta)
	pod := &Pod{
		Meta: meta, Node: in.Spec.NodeName, HostNetwork: in.Spec.HostNetwork,
		Finished:   in.Status.Phase == corev1.PodSucceeded || in.Status.Phase == corev1.PodFailed,
		Containers: parts.containers, ServiceAccount: accountOf(&in.Spec), Owner: ownerOf(in),
		Requests: parts.requests, Pending: in.Status.Phase == corev1.PodPending,
		Access: snapshot.Keep(parts.access), Settings: snapshot.Keep(parts.settings),
		HasGitRepo: hasGitRepo(&in.Spec),
	}
	addVolumes(pod, in.Spec.Volumes)
	if pod.Node == "" || len(pod.Claims) > 0 {
		pod.Placement = new(placementOf(&in.Spec))
	}
	pod.IPs = appendAddress(nil, in.Status.PodIP)
	for _, ip := range in.Status.PodIPs {
		if ip.IP != in.Status.PodIP {
			pod.IPs = appendAddress(pod.IPs, ip.IP)
		}
	}
	for _, condition := range in.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			pod.Unschedulable = redact.Message(cmp.Or(condition.Message, condition.Reason))
		}
		if condition.Status == corev1.ConditionTrue &&
			(condition.Type == corev1.PodReady || condition.Type == corev1.ContainersReady) {
			pod.ContainersReady, pod.Ready = true, pod.Ready || condition.Type == corev1.PodReady
			if since := condition.LastTransitionTime.Time; since.After(pod.ReadySince) {
				pod.ReadySince = since
			}
		}
	}
	pod.State, pod.Hosting = snapshot.Keep[*PodState](nil), snapshot.Keep[*Hosting](nil)
	if !pod.Ready {
		pod.State = snapshot.Keep(stateOf(in))
	}
	if pod.Node == "" && !pod.Ready {
		pod.Hosting = snapshot.Keep(hostingOf(&in.Spec, in.Annotations))
	}
	if annotation := in.Annotations["vpc.amazonaws.com/pod-eni"]; annotation != "" {
		var branches []struct {
			ID string `json:"eniId"`
		}
		if json.Unmarshal([]byte(annotation), &branches) == nil && len(branches) > 0 {
			pod.BranchInterface = branches[0].ID
		}
	}
	return pod
}

func addVolumes(pod *Pod, volumes []corev1.Volume) {
	for i := range volumes {
		switch v := &volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			pod.Claims = append(pod.Claims, pod.Namespace+"/"+v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil:
			pod.Claims = append(pod.Claims, pod.Key()+"-"+v.Name)
		case v.Name == "aws-iam-token" && v.Projected != nil && len(v.Projected.Sources) > 0 &&
			v.Projected.Sources[0].ServiceAccountToken != nil:
			pod.Audience = v.Projected.Sources[0].ServiceAccountToken.Audience
		}
	}
}

func hasGitRepo(spec *corev1.PodSpec) snapshot.Added[bool] {
	for i := range spec.Volumes {
		if spec.Volumes[i].GitRepo != nil {
			return snapshot.Keep(true)
		}
	}
	return snapshot.Keep(false)
}

func accountOf(spec *corev1.PodSpec) string { return cmp.Or(spec.ServiceAccountName, "default") }

// podMask takes the fields that only some pods need: of each container, of the spec and of the status.
func podMask(container, spec, status string) *mask.Mask {
	return mask.Of[corev1.Pod](`metadata{` + identityFields + ` ownerReferences{kind name controller}}
		spec{
			nodeName hostNetwork dnsPolicy serviceAccountName imagePullSecrets nodeSelector affinity tolerations topologySpreadConstraints{whenUnsatisfiable} overhead resources volumes
			initContainers{name image command args env envFrom restartPolicy resources{requests limits} ports ` + container + `}
			containers{name image command args ports env envFrom resources{requests limits} readinessProbe ` + container + `}
			` + spec + `
		}
		status{phase podIP podIPs conditions{type status reason message lastTransitionTime} ` + status + `}`)
}

const containerStatusFields = `{name image ready restartCount
	state{waiting running terminated{reason exitCode}} lastState{terminated{reason exitCode}}}`

// widePodMask is for kube-proxy, whose mounts hold its configuration file, and for a pod that is not Ready.
var widePodMask = podMask(
	"volumeMounts securityContext{privileged}",
	"schedulerName schedulingGates hostPID hostIPC",
	"reason message nominatedNodeName containerStatuses"+containerStatusFields+" initContainerStatuses"+containerStatusFields,
)

// widerPodMask searches the bytes, since nothing is decoded yet. A word in another field only costs time.
func widerPodMask(kept []byte) *mask.Mask {
	has := func(word string) bool { return bytes.Contains(kept, []byte(word)) }
	if has("False") || has("Unknown") || has("Pending") || !has("Ready") || has("kube-proxy") {
		return widePodMask
	}
	return nil
}

// Inherit keeps all but the labels: hardly anything of a running pod can be changed.
func (p *Pod) Inherit(present snapshot.Record) {
	labels := p.Labels
	*p = *present.(*Pod)
	p.Labels = labels
}

// IsOfDaemonSet reports whether a DaemonSet controls the pod.
func (p *Pod) IsOfDaemonSet() bool { return p.Owner.Type == "daemonset" }

// Workload returns the Deployment, DaemonSet or StatefulSet that the pod belongs to. The kind is nil if it has none.
func (p *Pod) Workload() (kind snapshot.Kind, key string) {
	name := p.Owner.Name
	switch p.Owner.Type {
	case "replicaset": // it has the Deployment's name and a hash
		kind, name = Deployments, name[:max(strings.LastIndexByte(name, '-'), 0)]
	case "daemonset":
		kind = DaemonSets
	case "statefulset":
		kind = StatefulSets
	}
	return kind, p.Namespace + "/" + name
}

// LastingOf returns some subjects in order, with each pod's workload in the place of the pod.
func LastingOf(s *snapshot.Snapshot, refs subject.Refs) subject.Refs {
	return subject.Sorted(xslices.Map(refs, func(ref subject.Ref) subject.Ref {
		if pod, ok := Pods.Find(s, ref.Key()); ok && pod.Subject() == ref {
			return pod.Lasting()
		}
		return ref
	}))
}

// Lasting returns the pod's workload as findings name it, or the pod itself if it has none.
func (p *Pod) Lasting() subject.Ref {
	if kind, key := p.Workload(); kind != nil {
		return kind.Ref(key)
	}
	return p.Subject()
}
