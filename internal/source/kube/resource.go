// Package kube reads Kubernetes objects, from the API server or from saved
// JSON. Both end in the same API types, and so in the same conversion.
package kube

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
	"github.com/kubeseam/kubeseam/internal/source/mask"
)

// A Resource is one API type that some check uses.
type Resource struct {
	Kind *snapshot.Kind

	name string
	// apis are the group versions that have this shape, the preferred one first.
	apis          []string
	fieldSelector string

	fromJSON     decoder
	fromProtobuf decoder // nil for custom resources
}

type decoder func(raw []byte, at Place) (snapshot.Record, error)

// A Place is where an object was found.
type Place struct {
	fact.Origin
	// Namespace is given to namespaced objects that name none, as kubectl apply does.
	Namespace string
	// Override, unless it is "", replaces the namespace that they name, as a kustomization does.
	Override string
}

var resources = []*Resource{
	define(snapshot.Nodes, "Node", convertNode, "v1"),
	define(snapshot.Pods, "Pod", convertPod, "v1"),
	define(snapshot.Services, "Service", convertService, "v1"),
	define(snapshot.Endpoints, "Endpoints", convertEndpoints, "v1"),
	define(snapshot.Events, "Event", convertEvent, "v1").where("type=Warning"),
	define(snapshot.Events, "Event", convertNewEvent, "events.k8s.io/v1"),
	define(snapshot.EndpointSlices, "EndpointSlice", convertEndpointSlice, "discovery.k8s.io/v1"),
	define(snapshot.Deployments, "Deployment", convertDeployment, "apps/v1", "apps/v1beta2", "apps/v1beta1", "extensions/v1beta1"),
	define(snapshot.DaemonSets, "DaemonSet", convertDaemonSet, "apps/v1", "apps/v1beta2", "extensions/v1beta1"),
	define(snapshot.StatefulSets, "StatefulSet", convertStatefulSet, "apps/v1", "apps/v1beta2", "apps/v1beta1"),
	define(snapshot.Ingresses, "Ingress", convertIngress, "networking.k8s.io/v1"),
	define(snapshot.Ingresses, "Ingress", convertOldIngress, "networking.k8s.io/v1beta1", "extensions/v1beta1"),
	define(snapshot.IngressClasses, "IngressClass", convertIngressClass, "networking.k8s.io/v1", "networking.k8s.io/v1beta1"),
	define(snapshot.MutatingWebhooks, "MutatingWebhookConfiguration", convertMutatingWebhooks,
		"admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1"),
	define(snapshot.ConfigMaps, "ConfigMap", convertConfigMap, "v1"),
	define(snapshot.RoleBindings, "ClusterRoleBinding", convertRoleBinding, "rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1beta1"),
	define(snapshot.ClusterRoles, "ClusterRole", convertClusterRole, "rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1beta1"),
	define(snapshot.Bindings, "TargetGroupBinding", convertBinding, "elbv2.k8s.aws/v1beta1", "elbv2.k8s.aws/v1alpha1"),
	define(snapshot.AutoModeBindings, "TargetGroupBinding", convertBinding, "eks.amazonaws.com/v1"),
	define(snapshot.IngressClassParams, "IngressClassParams", convertClassParams, "elbv2.k8s.aws/v1beta1"),
	define(snapshot.AutoModeParams, "IngressClassParams", convertClassParams, "eks.amazonaws.com/v1"),
	define(snapshot.NodeClasses, "EC2NodeClass", convertNodeClass, "karpenter.k8s.aws/v1", "karpenter.k8s.aws/v1beta1"),
	define(snapshot.NodePools, "NodePool", convertNodePool, "karpenter.sh/v1", "karpenter.sh/v1beta1"),
	define(snapshot.ValidatingWebhooks, "ValidatingWebhookConfiguration", convertValidatingWebhooks,
		"admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1"),
	define(snapshot.APIServices, "APIService", convertAPIService, "apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1beta1"),
	define(snapshot.ServiceAccounts, "ServiceAccount", convertServiceAccount, "v1"),
	define(snapshot.Volumes, "PersistentVolume", convertVolume, "v1"),
	define(snapshot.Claims, "PersistentVolumeClaim", convertClaim, "v1"),
	define(snapshot.StorageClasses, "StorageClass", convertStorageClass, "storage.k8s.io/v1", "storage.k8s.io/v1beta1"),
	define(snapshot.CSINodes, "CSINode", convertCSINode, "storage.k8s.io/v1"),
	define(snapshot.CSIDrivers, "CSIDriver", convertCSIDriver, "storage.k8s.io/v1"),
	define(snapshot.ENIConfigs, "ENIConfig", convertENIConfig, "crd.k8s.amazonaws.com/v1alpha1"),
	define(snapshot.IPPools, "IPPool", convertIPPool, "crd.projectcalico.org/v1", "projectcalico.org/v3"),
	define(snapshot.Issuers, "Issuer", convertIssuer, "cert-manager.io/v1"),
	define(snapshot.ClusterIssuers, "ClusterIssuer", convertIssuer, "cert-manager.io/v1"),
	define(snapshot.ManagedCertificates, "Certificate", convertCertificate, "cert-manager.io/v1"),
	define(snapshot.Challenges, "Challenge", convertChallenge, "acme.cert-manager.io/v1"),
}

type object[T any] interface {
	*T
	metav1.ObjectMetaAccessor
}

// define ties an API type to its conversion, which returns nil for an object of no interest.
func define[T any, P object[T]](kind *snapshot.Kind, name string, convert func(P, snapshot.Meta) snapshot.Record, apis ...string) *Resource {
	finish := func(obj P, dropped []lenient.Dropped, at Place) (snapshot.Record, error) {
		meta := convertMeta(obj.GetObjectMeta(), kind, dropped, at)
		if meta.Name == "" {
			return nil, namelessError(name, dropped)
		}
		return convert(obj, meta), nil
	}
	r := &Resource{Kind: kind, name: name, apis: apis}
	r.fromJSON = func(raw []byte, at Place) (snapshot.Record, error) {
		if obj := new(T); kind == snapshot.Pods && json.Unmarshal(raw, obj, replicaOptions) == nil {
			return finish(obj, nil, at)
		}
		obj, dropped, err := lenient.Unmarshal[T](raw)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return finish(obj, dropped, at)
	}
	type message interface{ Unmarshal([]byte) error }
	if _, ok := any(new(T)).(message); ok && !r.isCustom() {
		r.fromProtobuf = func(raw []byte, at Place) (snapshot.Record, error) {
			obj := new(T)
			if err := any(obj).(message).Unmarshal(raw); err != nil {
				return nil, err
			}
			return finish(obj, nil, at)
		}
	}
	if masks[kind] != nil {
		r.fromJSON, r.fromProtobuf = masked(kind, (*mask.Mask).JSON, r.fromJSON), masked(kind, (*mask.Mask).Protobuf, r.fromProtobuf)
	}
	return r
}

// ErrNameless is within the error for an object without a name.
var ErrNameless = errors.New("has no metadata.name")

func namelessError(kind string, dropped []lenient.Dropped) error {
	for _, field := range dropped {
		// PowerShell prints what lies deeper than its default as @{name=...}, or as the name of a type.
		if text, ok := field.Value.(string); ok && (strings.HasPrefix(text, "@{") || strings.HasPrefix(text, "System.")) {
			return fmt.Errorf("PowerShell has flattened this %s; save the output of kubectl as it is, or use ConvertTo-Json -Depth 100", kind)
		}
	}
	return fmt.Errorf("a %s %w", kind, ErrNameless)
}

func (r *Resource) where(fieldSelector string) *Resource {
	r.fieldSelector = fieldSelector
	return r
}

// isCustom reports whether its type is declared here, and so has no protobuf decoder but that of its metadata.
func (r *Resource) isCustom() bool {
	group := r.Kind.Group
	return r.Kind == snapshot.APIServices || strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// Groups returns the API groups in which a live read may have to list the kind.
// A built-in kind has others too, but every cluster that still serves those also serves its own.
func Groups(kind *snapshot.Kind) []string {
	groups := []string{kind.Group}
	for _, r := range resources {
		for _, api := range r.apis {
			if group, _, _ := strings.Cut(api, "/"); r.Kind == kind && r.isCustom() && !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// Lookup returns the resource that an object's apiVersion and kind name, or nil if no check uses it.
func Lookup(apiVersion, kind string) *Resource {
	for _, r := range resources {
		if r.name == kind && slices.Contains(r.apis, apiVersion) {
			return r
		}
	}
	return nil
}

// IsUsed reports whether a check uses objects with this kind, in any API.
func IsUsed(kind string) bool { return KindNamed(kind) != nil }

// KindNamed returns the kind whose objects have the name in their field kind, or nil.
func KindNamed(name string) *snapshot.Kind {
	if i := slices.IndexFunc(resources, func(r *Resource) bool { return r.name == name }); i >= 0 {
		return resources[i].Kind
	}
	return nil
}

// LookupPlural returns the resource that kubectl calls by that name, or nil.
func LookupPlural(plural string) *Resource {
	if i := slices.IndexFunc(resources, func(r *Resource) bool { return plural != "" && r.Kind.KubectlName() == plural }); i >= 0 {
		return resources[i]
	}
	return nil
}

// Decode converts one object's JSON. The record is nil if the object holds nothing that a check uses.
func (r *Resource) Decode(raw []byte, at Place) (snapshot.Record, error) {
	if len(raw) == 0 || raw[0] != '{' {
		return nil, errors.New("an item of the list is not an object")
	}
	return r.fromJSON(raw, at)
}
