package kube

import (
	"cmp"
	"net/netip"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

func convertMeta(in metav1.Object, kind *snapshot.Kind, dropped []lenient.Dropped, at Place) snapshot.Meta {
	meta := snapshot.Meta{
		Name:            cmp.Or(in.GetName(), in.GetGenerateName()),
		UID:             string(in.GetUID()),
		ResourceVersion: in.GetResourceVersion(),
		Labels:          in.GetLabels(),
		Annotations:     KeptAnnotations(kind, in.GetAnnotations()),
		Finalizers:      in.GetFinalizers(),
		Created:         in.GetCreationTimestamp().Time,
		Deleting:        in.GetDeletionTimestamp() != nil,
		From:            at.Origin,
	}
	meta.Proposed = !meta.Exists()
	if kind != snapshot.Pods && kind != snapshot.Nodes && kind != snapshot.EndpointSlices { // they are many, and no fix changes one
		meta.Manager = managerOf(in)
	}
	if kind.Namespaced {
		meta.Namespace = cmp.Or(at.Override, in.GetNamespace(), at.Namespace, metav1.NamespaceDefault)
	}
	for _, field := range dropped {
		meta.Malformed = append(meta.Malformed, field.Pointer)
		if block, ok := field.Value.(map[string]any); ok && field.Pointer == "/metadata/labels/annotations" {
			misplaced := map[string]string{}
			for key, value := range block {
				misplaced[key], _ = lenient.Text(value)
			}
			meta.Misplaced = KeptAnnotations(kind, misplaced)
		}
	}
	return meta
}

// ownerOf returns an object's controller as KIND/NAME, or "".
func ownerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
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
