package kube

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/parse/helm"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A rendered is an object of a release's manifest, of a kind that checks use.
type rendered struct {
	snapshot.Whole
	// showsSecret is set if a sensitive value is in it, and isKept if Helm is told never to delete it.
	showsSecret, isKept bool
}

// fromManifest returns the pieces for the attribute manifest, which the provider gives only with its experiment of that name.
func (r Release) fromManifest(v terraform.Values, chart terraform.Chart) (pieces snapshot.Pieces, ok bool) {
	objects, ok := r.objectsIn(v, chart)
	if !ok {
		return nil, false
	}
	type identity struct {
		kind snapshot.Kind
		key  string
	}
	remains := map[identity]bool{}
	for _, object := range objects {
		remains[identity{object.Kind, object.Key()}] = true
		if object.showsSecret {
			gap := unreadObjects(r.Address)
			gap.Needs = object.Kind.Ref(object.Key()).String() + " of " + r.Address + ", which holds a sensitive value"
			pieces = append(pieces, snapshot.Unresolved{Kind: object.Kind, Keys: []string{object.Key()}, Gap: gap})
		} else {
			pieces = append(pieces, object.Whole)
		}
	}
	if !isUpgrade(v) { // a manifest leaves out the chart's crds folder, which a first install applies
		pieces = append(pieces, snapshot.Unresolved{Kind: Definitions, Gap: unreadObjects(r.Address)})
	} else {
		earlier, _ := r.objectsIn(v.Before(), v.Before().Chart())
		for _, object := range earlier {
			if !remains[identity{object.Kind, object.Key()}] && !object.isKept {
				pieces = append(pieces, Dropped{Deletion: snapshot.Deletion{Kind: object.Kind, Key: object.Key()}})
			}
		}
	}
	return pieces, true
}

// objectsIn reports false unless there is a manifest, and every object in it can be named.
func (r Release) objectsIn(v terraform.Values, chart terraform.Chart) (objects []rendered, ok bool) {
	var byKey map[string]any
	if chart.Gap != nil || v.IsUnknown("manifest") || json.Unmarshal([]byte(v.Text("manifest")), &byKey) != nil || byKey == nil {
		return nil, false
	}
	// Provider 2 puts a hash in the place of a value of set_sensitive. Provider 3 leaves it in clear.
	secrets := append(slices.Clip(chart.Secrets), "(sensitive value")
	isSecret := func(text string) bool {
		return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
	}
	for _, entry := range xslices.InKeyOrder(byKey) {
		items := []any{entry}
		if list, isList := terraform.At(entry, "items").([]any); isList {
			items = list
		}
		for _, item := range items {
			object, isNamed := r.decode(v, item)
			if !isNamed || (object.Record != nil && isSecret(object.Key())) {
				return nil, false
			}
			if object.Record != nil {
				// A short secret may be any value by chance, which only makes more objects unknown. A key can be one too.
				raw, _ := json.Marshal(item) // it was decoded from JSON
				object.showsSecret = isSecret(string(raw)) || slices.ContainsFunc(helm.Texts(item), isSecret)
				objects = append(objects, object)
			}
		}
	}
	return objects, true
}

// decode gives no record for a kind that no check uses, such as a Secret.
func (r Release) decode(v terraform.Values, item any) (object rendered, isNamed bool) {
	apiVersion, _ := terraform.At(item, "apiVersion").(string)
	kind, _ := terraform.At(item, "kind").(string)
	resource := Lookup(apiVersion, kind)
	at := Place{Origin: v.From(), API: apiVersion, Namespace: r.Namespace}
	metadata, _ := terraform.At(item, "metadata").(map[string]any)
	delete(metadata, "uid")
	delete(metadata, "resourceVersion")
	if resource == nil {
		other, _ := xslices.First(otherPieces(item, kind, at))
		object.Whole, _ = other.(snapshot.Whole)
		return object, true
	}
	raw, _ := json.Marshal(item) // it was decoded from JSON
	record, err := resource.Decode(raw, at)
	if own, ok := record.(Object); ok && !resource.Unmanaged {
		own.Metadata().Manager = r.mark()
	}
	isKept := terraform.At(metadata["annotations"], "helm.sh/resource-policy") == "keep"
	return rendered{Whole: snapshot.Whole{Kind: resource.Kind, Record: record}, isKept: isKept}, err == nil
}

// Dropped is an object that only a release's earlier manifest has.
type Dropped struct{ snapshot.Deletion }

// Put deletes the object, unless another resource of the plan has brought it again.
func (p Dropped) Put(d *snapshot.Draft) {
	if present, ok := d.Record(p.Kind, p.Key); !ok || !snapshot.IsProposed(present) {
		d.Delete(p.Kind, p.Key)
	}
}
