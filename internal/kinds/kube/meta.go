package kube

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Meta is what every Kubernetes record has.
type Meta struct {
	Namespace       string            `json:"Namespace"`
	Name            string            `json:"Name"`
	UID             string            `json:"UID"`
	ResourceVersion string            `json:"ResourceVersion"`
	Labels          map[string]string `json:"Labels"`
	Annotations     map[string]string `json:"Annotations"`
	Finalizers      []string          `json:"Finalizers"`
	Created         time.Time         `json:"Created"`
	Deleting        bool              `json:"Deleting"`
	// Proposed marks a manifest. Laid over an observed object, it has that one's UID.
	Proposed bool `json:"Proposed"`
	// Misplaced holds annotations whose block was indented under labels.
	Misplaced map[string]string `json:"Misplaced"`
	// Malformed lists, as JSON pointers, the fields whose values had the wrong type.
	Malformed []string `json:"Malformed"`
	// Manager is nil unless a tool is seen to write the object.
	Manager *Manager `json:"Manager"`
	// API is not kept of most objects. See apiUseOf.
	API  snapshot.Added[*APIUse] `json:"API,omitzero"`
	From fact.Origin             `json:"From"`
}

// Key returns NAME or NAMESPACE/NAME.
func (m *Meta) Key() string {
	if m.Namespace == "" {
		return m.Name
	}
	return m.Namespace + "/" + m.Name
}

// Exists reports whether the cluster holds the object already.
func (m *Meta) Exists() bool { return m.UID != "" || m.ResourceVersion != "" }

// Metadata returns m, for code that handles records of any Kubernetes kind.
func (m *Meta) Metadata() *Meta { return m }

// Scope implements snapshot.Scoped.
func (m *Meta) Scope() string { return m.Namespace }

// Origin returns where it was read.
func (m *Meta) Origin() fact.Origin { return m.From }

// Happened returns the latest time that it tells of, for the clock of saved input.
func (m *Meta) Happened() time.Time { return m.Created }

// IsProposed reports whether it says what is wanted, as opposed to what exists.
func (m *Meta) IsProposed() bool { return m.Proposed }

// Inherit keeps the identity of the object that a manifest is applied over. Kinds with a status, or with fields that
// the API server and webhooks fill in, keep those too.
func (m *Meta) Inherit(present snapshot.Record) {
	old := present.(Object).Metadata()
	m.UID = old.UID
	m.ResourceVersion = old.ResourceVersion
	m.Finalizers = old.Finalizers
	m.Created = old.Created
}

// Version orders two copies of the object. Without a resource version, any other copy is newer.
func (m *Meta) Version() uint64 {
	version, _ := strconv.ParseUint(m.ResourceVersion, 10, 64)
	return version
}

// Unfilled returns PlaceholderGap if the object is a manifest and one of its values has a placeholder, and otherwise nil.
func (m *Meta) Unfilled(values ...string) *fact.Gap {
	if m.Proposed && slices.ContainsFunc(values, placeholder.In) {
		return placeholder.Gap
	}
	return nil
}

// An Object is a record of any Kubernetes kind.
type Object interface {
	snapshot.Record
	Metadata() *Meta
}

func convertMeta(in metav1.Object, t *Type, dropped []lenient.Dropped, at Place) Meta {
	meta := Meta{
		Name:            cmp.Or(in.GetName(), in.GetGenerateName()),
		UID:             string(in.GetUID()),
		ResourceVersion: in.GetResourceVersion(),
		Labels:          in.GetLabels(),
		Annotations:     keptAnnotations(in.GetAnnotations(), t.Annotation),
		Finalizers:      in.GetFinalizers(),
		Created:         in.GetCreationTimestamp().Time,
		Deleting:        in.GetDeletionTimestamp() != nil,
		From:            at.Origin,
	}
	meta.Proposed = !meta.Exists()
	meta.API = apiUseOf(in, at.API, t.Object, meta.Proposed)
	if !t.Unmanaged {
		meta.Manager = managerOf(in)
	}
	if t.Namespaced {
		meta.Namespace = cmp.Or(at.Override, in.GetNamespace(), at.Namespace, metav1.NamespaceDefault)
	}
	for _, field := range dropped {
		meta.Malformed = append(meta.Malformed, field.Pointer)
		if block, ok := field.Value.(map[string]any); ok && field.Pointer == "/metadata/labels/annotations" {
			misplaced := map[string]string{}
			for key, value := range block {
				misplaced[key], _ = lenient.Text(value)
			}
			meta.Misplaced = keptAnnotations(misplaced, t.Annotation)
		}
	}
	return meta
}

// ownerOf returns an object's controller as KIND/NAME, or "".
func ownerOf(object metav1.Object) subject.Ref {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return subject.Ref{Type: subject.Type(strings.ToLower(owner.Kind)), Name: owner.Name}
	}
	return subject.Ref{}
}

func appendAddress(addresses []netip.Addr, text string) []netip.Addr {
	if address, err := netip.ParseAddr(text); err == nil {
		return append(addresses, address)
	}
	return addresses
}

func selectorText(selector *metav1.LabelSelector) string {
	if selector == nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return err.Error() // does not parse as a selector, so its readers say unknown
	}
	return parsed.String()
}

// MalformedGap returns the gap if a field on which the object's meaning rests had the wrong type, and otherwise nil.
func (m *Meta) MalformedGap(ref subject.Ref) *fact.Gap {
	for _, pointer := range m.Malformed {
		if strings.HasPrefix(pointer, "/spec") || strings.HasPrefix(pointer, "/status") ||
			strings.HasPrefix(pointer, "/metadata/annotations") {
			return fact.Need("a well-formed "+pointer+" in "+ref.String(), "correct it in "+m.From.String())
		}
	}
	return nil
}
