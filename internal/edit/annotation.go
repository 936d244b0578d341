package edit

import (
	"cmp"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ResyncKey is the annotation that Resync changes.
const ResyncKey = "kubeseam.io/resync"

// Annotation sets one of a Service or an Ingress. Its trial tells whether a load balancer changes.
var Annotation = define(spec{
	ID: "annotation", Noun: "annotation", Targets: targets{kube.Services, kube.Ingresses}, Rights: getAndUpdate,
	Command: annotateCommand, Get: getAnnotation, Set: setAnnotation, Apply: applyAnnotation, Risk: always(""),
})

// DefaultClass sets the annotation that makes a StorageClass the default.
var DefaultClass = define(spec{
	ID: "annotation", Noun: "annotation", Targets: targets{kube.StorageClasses}, Rights: getAndUpdate, IsShared: true,
	Command: annotateCommand, Get: getAnnotation, Set: setAnnotation, Risk: always(""),
	Apply: func(d *snapshot.Draft, e Edit) {
		applyAnnotation(d, e)
		if class, ok := kube.StorageClasses.Edit(d, e.Key()); ok {
			class.Default = e.New.Text == "true"
		}
	},
})

// Resync makes a controller look at a Service or an Ingress again, for which any changed annotation will do.
var Resync = define(spec{
	ID: "resync", Noun: "annotation", Targets: targets{kube.Services, kube.Ingresses}, Rights: getAndUpdate, IsNudge: true,
	Command: annotateCommand, Get: getAnnotation, Set: setAnnotation, Apply: changesNoRecord, Risk: always(""),
	Renew: func(e Edit, present Value, _ time.Time) Value {
		if strings.HasPrefix(present.Text, e.New.Text) {
			return To(present.Text + "+")
		}
		return e.New
	},
})

// Annotate sets an annotation of an object, by one of the kinds above.
func Annotate(kind Kind, table snapshot.Kind, object *kube.Meta, key, value string) Edit {
	old := In(object.Annotations, key)
	old.Text = redact.Shown(old.Text)
	return Edit{Kind: kind, Target: table.Ref(object.Key()), Field: key, Old: old, New: To(value)}
}

// Nudge returns a Resync. Its value is the resource version, which differs every time.
func Nudge(table snapshot.Kind, object *kube.Meta) Edit {
	return Annotate(Resync, table, object, ResyncKey, cmp.Or(object.ResourceVersion, "1"))
}

func annotateCommand(c snapshot.Cluster, e Edit) shell.Command {
	return c.Kubectl(e.Target.Namespace, "annotate", "--overwrite", string(e.Target.Type), e.Target.Name, e.Field+"="+e.New.Text)
}

// The models predict what a controller makes of an object only if that is marked as proposed.
func applyAnnotation(d *snapshot.Draft, e Edit) {
	if object, ok := d.Edit(e.TargetKind(), e.Key()).(kube.Object); ok {
		meta := object.Metadata()
		meta.Annotations, meta.Proposed = e.New.setIn(meta.Annotations, e.Field), true
	}
}

// getAnnotation shows no more of a value than a check keeps, since a refusal prints it.
func getAnnotation(o *Object, e Edit) Value {
	value := textPath{"metadata", "annotations", e.Field}.get(o)
	if kept, ok := lbannotation.Keep(e.Field, value.Text); ok {
		value.Text = redact.Shown(kept)
	}
	return value
}

func setAnnotation(o *Object, e Edit, to Value) error {
	return textPath{"metadata", "annotations", e.Field}.set(o, to)
}
