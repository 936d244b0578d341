// Package kube declares the kinds that come from Kubernetes, one to a file: the record, its names, and its conversion.
// Live and saved input end in the same API types, and so in the same conversion.
package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Type declares a kind: how Kubernetes names and serves it, and what is kept of it.
type Type struct {
	// ID and Name are as in snapshot.Spec. Name may be left out if it is the plural of Object.
	ID, Name string
	// Object is what the objects have in their field kind. Subjects begin with it, in lower case.
	Object string
	// Vendor is "" unless Kubernetes has a kind of the same name. It then comes before Object in subjects.
	Vendor string
	// HasNamesake is set if a common add-on has a kind of the same name, which kubectl may pick unless it is given the group.
	HasNamesake bool
	// Plural is the resource that a live read lists. It may be left out if it is that name in lower case.
	Plural     string
	Namespaced bool
	// Keys, if not empty, are the only objects that a live read asks for.
	Keys []string
	// Optional is set if the right to list it is granted apart from the others. Files give its objects to another kind.
	Optional bool
	// Discovered is set if a live read learns of its objects from the server's list of resources, which takes no permission.
	Discovered bool
	// ShowsWriters is set if it has to be saved with its managed fields.
	ShowsWriters bool
	// FieldSelector narrows a live list.
	FieldSelector string
	// Annotation says what is kept of an annotation besides those that every kind keeps. It may be nil.
	Annotation func(key, value string) (kept string, ok bool)
	// Mask is for a kind with many objects. It holds the fields that the conversion reads, and the others are not decoded.
	Mask *mask.Mask
	// WiderMask may ask for more fields, once it sees what Mask has kept of an object. It may be nil, and may return nil.
	WiderMask func(kept []byte) *mask.Mask
	// Unmanaged is set if no fix changes its objects, so that it is not worth finding the tool that manages each.
	Unmanaged bool
	// Terraform is the Kubernetes provider's resource for it, without its prefix and version, or "".
	Terraform string
	Joins     snapshot.Kind
	Pieces    snapshot.PieceNames
	Derived   []snapshot.Derivation

	// The rest is filled in by define. Group is that of the preferred API.
	Kind     snapshot.Kind
	Group    string
	Versions []*Version
}

// types is filled while the package is initialised, and only read afterwards.
var types []*Type

// define declares a kind whose objects come in the given versions, the preferred one first.
func define[T snapshot.Record](t Type, versions ...func(*Type) versionOf[T]) *snapshot.KindOf[T] {
	plural := t.Object + "s"
	if strings.HasSuffix(t.Object, "s") {
		plural = t.Object + "es"
	} else if stem, ok := strings.CutSuffix(t.Object, "Policy"); ok {
		plural = stem + "Policies"
	}
	t.Name = cmp.Or(t.Name, plural)
	spec := snapshot.Spec{
		ID: t.ID, Name: t.Name, Subject: subject.Type(t.Vendor + strings.ToLower(t.Object)), Scope: snapshot.InCluster,
		Source: snapshot.FromKubernetes, Joins: t.Joins, Save: t.save, Pieces: t.Pieces, Derived: t.Derived,
	}
	if t.Optional {
		spec.Subject = ""
	}
	if t.Namespaced {
		spec.Scope = snapshot.InNamespace
	}
	t.Plural = cmp.Or(t.Plural, strings.ToLower(plural))
	kind := snapshot.Define[T](spec)
	t.Kind = kind
	for _, version := range versions {
		t.Versions = append(t.Versions, version(&t).Version)
	}
	t.Group = groupOf(t.Versions[0].APIs[0])
	types = append(types, &t)
	return kind
}

func groupOf(api string) string {
	if group, _, ok := strings.Cut(api, "/"); ok {
		return group
	}
	return ""
}

// Types returns all of them.
func Types() []*Type { return slices.Clone(types) }

func findType(test func(*Type) bool) *Type {
	t, _ := xslices.Find(types, test)
	return t
}

// TypeOf returns the declaration of a kind, or nil if it has no objects in Kubernetes.
func TypeOf(kind snapshot.Kind) *Type { return findType(func(t *Type) bool { return t.Kind == kind }) }

// TypeNamed returns the type whose objects have the name in their field kind, or nil.
func TypeNamed(object string) *Type {
	return findType(func(t *Type) bool { return t.Object == object && !t.Optional && t.Vendor == "" })
}

// Lookup returns the version that an object's apiVersion and kind name, or nil if no check uses it.
func Lookup(apiVersion, object string) *Version {
	for _, t := range types {
		for _, version := range t.Versions {
			if t.Object == object && !t.Optional && slices.Contains(version.APIs, apiVersion) {
				return version
			}
		}
	}
	return nil
}

// LookupInGroup returns the type of an object whatever its version, or nil.
func LookupInGroup(apiVersion, object string) *Type {
	return findType(func(t *Type) bool { return t.Object == object && !t.Optional && t.Group == groupOf(apiVersion) })
}

// IsOfGatewayAPI reports whether an API is the Gateway API's, its experiments', or that of the Load Balancer Controller's settings for it.
func IsOfGatewayAPI(apiVersion string) bool {
	return slices.Contains([]string{GatewayGroup, "gateway.networking.x-k8s.io", GatewayConfigGroup}, groupOf(apiVersion))
}

// LookupPlural returns the preferred version of what kubectl calls by that name, or nil.
func LookupPlural(plural string) *Version {
	if t := findType(func(t *Type) bool { return plural != "" && !t.Optional && t.isCalled(plural) }); t != nil {
		return t.Versions[0]
	}
	return nil
}

func (t *Type) isCalled(name string) bool {
	isOfVendor := func(api string) bool { return t.Vendor != "" && name == t.Plural+"."+groupOf(api) }
	return t.KubectlName() == name || (t.HasNamesake && t.Plural == name) || slices.ContainsFunc(t.Versions[0].APIs, isOfVendor)
}

// KubectlName returns the plural, with its group where kubectl would otherwise pick another's, such as the Load Balancer Controller's.
func (t *Type) KubectlName() string {
	if t.Group == "eks.amazonaws.com" || t.Vendor != "" || t.HasNamesake {
		return t.QualifiedName()
	}
	return t.Plural
}

// QualifiedName returns the plural with its group, as RBAC's messages have it.
func (t *Type) QualifiedName() string { return strings.TrimSuffix(t.Plural+"."+t.Group, ".") }

// namespacesOfKeys are those in which nearly every cluster has some of the objects that are asked for by name.
var namespacesOfKeys = []string{"kube-system", "kube-public"}

func (t *Type) save(c snapshot.Cluster, _ []string) string {
	name := t.KubectlName()
	if t.Keys != nil {
		var commands []string
		for _, namespace := range namespacesOfKeys {
			commands = append(commands, c.Kubectl(namespace, "get", name, "-o", "json").Into(name+"-"+namespace+".json").String())
		}
		return strings.Join(commands, "; ")
	}
	return c.Kubectl("", ListArguments(name, t.Namespaced, t.ShowsWriters)...).Into(name + ".json").String()
}

// ListArguments returns those with which kubectl prints all objects of a resource.
func ListArguments(resource string, isNamespaced, showsWriters bool) []string {
	arguments := []string{"get", resource}
	if isNamespaced {
		arguments = append(arguments, "-A")
	}
	if showsWriters {
		arguments = append(arguments, "--show-managed-fields")
	}
	return append(arguments, "-o", "json")
}

// SetsAnything reports whether a patch that was read as an object sets a field that is kept.
func SetsAnything(kind snapshot.Kind, patch Object) bool {
	meta := patch.Metadata()
	// Strings always encode.
	raw, _ := json.Marshal(map[string]any{"metadata": map[string]string{"name": meta.Name, "namespace": meta.Namespace}})
	blank, err := TypeOf(kind).Versions[0].Decode(raw, Place{Origin: meta.From, API: TypeOf(kind).Versions[0].APIs[0]})
	return err != nil || !content.Equal(blank, patch)
}
