package kube

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// OtherObjects holds the objects of which nothing is read but their API version. The scope of a list is the kind that it is of.
var OtherObjects = snapshot.Define[*OtherObject](snapshot.Spec{
	ID: "other-objects", Name: "objects in old API versions", Scope: snapshot.InCluster,
	Save: snapshot.Advice("save them with kubectl get --show-managed-fields"),
})

// An OtherObject is written in a version that Kubernetes takes away, or is of a tracked kind and does not tell.
type OtherObject struct {
	Kind      string `json:"Kind"`
	Namespace string `json:"Namespace"`
	Name      string `json:"Name"`
	Proposed  bool   `json:"Proposed"`
	// API is nil if it does not tell.
	API  *APIUse     `json:"API"`
	From fact.Origin `json:"From"`
}

// Subject returns the object as findings name it.
func (o *OtherObject) Subject() subject.Ref {
	return subject.Ref{Type: subject.Type(strings.ToLower(o.Kind)), Namespace: o.Namespace, Name: o.Name}
}

// Key has the version too, so that of two manifests of an object each is judged.
func (o *OtherObject) Key() string {
	return o.Subject().String() + " " + cmp.Or(o.API, &APIUse{}).Version
}

// Scope implements snapshot.Scoped.
func (o *OtherObject) Scope() string { return o.Kind }

// Origin returns where it was read.
func (o *OtherObject) Origin() fact.Origin { return o.From }

// IsProposed reports whether it says what is wanted, as opposed to what exists.
func (o *OtherObject) IsProposed() bool { return o.Proposed }

// withoutNamespace holds the kinds that have an old version and no namespace, besides those that are tracked.
var withoutNamespace = setOf(`CSIDriver CSINode CertificateSigningRequest ClusterTrustBundle DeviceClass DeviceTaintRule IPAddress
	MutatingAdmissionPolicy MutatingAdmissionPolicyBinding PriorityClass ResourceSlice ServiceCIDR StorageVersionMigration
	ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding VolumeAttachment VolumeAttributesClass`)

// OtherObjectIn returns the record for an object that Lookup has no version for, or nil if its own is of no interest.
func OtherObjectIn(raw []byte, kind string, at Place) *OtherObject {
	if compat.VersionsThatGo(at.API, kind) == nil {
		return nil
	}
	var in metav1.PartialObjectMetadata
	if _, err := lenient.Unmarshal(raw, &in); err != nil || in.Name+in.GenerateName == "" {
		return nil
	}
	o := &OtherObject{
		Kind:     kind,
		Name:     cmp.Or(in.Name, in.GenerateName),
		Proposed: in.UID == "" && in.ResourceVersion == "",
		From:     at.Origin,
	}
	tracked, isTracked := compat.FindTracked(kind)
	if !withoutNamespace[kind] && (!isTracked || tracked.Namespaced) {
		o.Namespace = cmp.Or(at.Override, in.Namespace, at.Namespace, metav1.NamespaceDefault)
	}
	use, isRecorded := apiUseOf(&in, at.API, kind, o.Proposed).Fact(at.Origin).Get()
	if o.API = use; use == nil && (isRecorded || !isTracked) {
		return nil
	}
	return o
}
