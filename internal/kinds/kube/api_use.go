package kube

import (
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An APIUse is the version in which an object is written, where that is one which Kubernetes takes away.
// For an observed custom resource it is the version in which it was read, which proves that one to be served.
type APIUse struct {
	Version string `json:"Version"`
	// Writer is the field manager that last wrote an observed object, or "".
	Writer string `json:"Writer"`
}

// apiUseOf returns Meta.API for an object of a kind that was given in a version. Nothing is kept of most objects. Of those
// of a tracked kind, nil is kept if they are known to be written in a version that stays.
func apiUseOf(in metav1.Object, version, kind string, isProposed bool) (none snapshot.Added[*APIUse]) {
	if compat.VersionsThatGo(version, kind) == nil {
		if !isProposed && compat.IsNeededGroup(groupOf(version)) {
			return snapshot.Keep(&APIUse{Version: version})
		}
		return none
	}
	use, isRecorded := APIUse{Version: version}, true
	if !isProposed { // a server prints an object in whichever version it is asked for
		use, isRecorded = lastWriter(in)
	}
	if _, goes := compat.FindAPI(use.Version, kind); goes {
		return snapshot.Keep(new(use))
	}
	if _, isTracked := compat.FindTracked(kind); isTracked && isRecorded {
		return snapshot.Keep[*APIUse](nil)
	}
	return none
}

// lastWriter returns the zero value for an object that only Kubernetes itself writes. kubectl hides the record by default.
func lastWriter(in metav1.Object) (use APIUse, isRecorded bool) {
	var newest *metav1.ManagedFieldsEntry
	entries := in.GetManagedFields()
	for i := range entries {
		if entry := &entries[i]; entry.Subresource == "" && !isOfKubernetes(entry.Manager) &&
			(newest == nil || isLater(entry, newest)) {
			newest = entry
		}
	}
	if newest != nil {
		return APIUse{Version: newest.APIVersion, Writer: redact.Message(newest.Manager)}, true
	}
	if in.GetAnnotations()["apf.kubernetes.io/autoupdate-spec"] == "true" {
		return APIUse{}, true
	}
	var applied metav1.TypeMeta
	if text := in.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; json.Unmarshal([]byte(text), &applied) == nil &&
		applied.APIVersion != "" {
		return APIUse{Version: applied.APIVersion, Writer: "kubectl apply"}, true
	}
	return APIUse{}, len(entries) > 0
}

// isLater takes the stable version for the later of two that were written within one second.
func isLater(a, b *metav1.ManagedFieldsEntry) bool {
	if a.Time == nil || b.Time == nil || a.Time.Equal(b.Time) {
		return !strings.Contains(a.APIVersion, "beta")
	}
	return b.Time.Before(a.Time)
}

func isOfKubernetes(manager string) bool {
	return manager == "kubelet" || strings.HasPrefix(manager, "kube-") ||
		strings.HasPrefix(manager, "api-priority-and-fairness-") ||
		(strings.HasPrefix(manager, "eks") && !strings.HasPrefix(manager, "eksctl"))
}
