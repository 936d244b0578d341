package edit

import (
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// CopyKey is the annotation that names the class which a copy was made from.
const CopyKey = "kubeseam.io/copy-of"

// ClassCopy makes a StorageClass like the one in Base, except that it waits for the pod.
var ClassCopy = define(spec{
	ID: "class-copy", Noun: "content", Targets: targets{kube.StorageClasses}, Creates: true, IsShared: true,
	Rights: []string{"get", "list", "create", "delete"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		return throughFilter(
			c,
			e,
			e.Base,
			"json",
			"create",
			"jq",
			"--arg",
			"name",
			e.Target.Name,
			`.metadata = {name: $name, annotations: {"`+CopyKey+
				`": .metadata.name}} | .volumeBindingMode = "WaitForFirstConsumer"`,
		)
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if model, ok := kube.StorageClasses.Find(d.Base, e.Base); ok {
			class := *model
			class.Meta = kube.Meta{Name: e.Target.Name, From: trialOrigin}
			class.Default, class.WaitsForPod = false, true
			d.Put(kube.StorageClasses, &class)
		}
	},
	Risk: always(""),
	Made: func(e Edit) string { return e.Target.String() },
	Get: func(o *Object, e Edit) Value {
		if o.GetAnnotations()[CopyKey] == e.Base {
			return e.New
		}
		return To("a class that kubeseam did not make")
	},
	Set: func(*Object, Edit, Value) error { return nil }, // the class is made and deleted whole
	Create: func(e Edit, fetch func(string) (*Object, error)) (*Object, error) {
		class, err := fetch(e.Base)
		if err == nil {
			class.Object["metadata"] = fields{"annotations": fields{CopyKey: e.Base}}
			class.Object["volumeBindingMode"] = "WaitForFirstConsumer"
		}
		return class, err
	},
})

// CopyClass returns the ClassCopy that makes a class with the name.
func CopyClass(model, name string) Edit {
	return Edit{
		Kind:   ClassCopy,
		Target: kube.StorageClasses.Ref(name),
		New:    To("a copy of " + model + " with WaitForFirstConsumer"),
		Base:   model,
	}
}
