package live

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

const fieldManager = "kubeseam"

var defaultKeys = []string{"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"}

// Objection implements apply.Guard.
func (c cluster) Objection(ctx context.Context, e edit.Edit, along []edit.Edit) (objection string, err error) {
	switch {
	case e.Kind == edit.ClassCopy:
		objection, err = c.objectToDeleting(ctx, e)
	case e.Kind == edit.DefaultClass && slices.Contains(defaultKeys, e.Field) && e.Old.Text == "true":
		objection, err = c.objectToDefault(ctx, e, along)
	}
	if apierrors.IsForbidden(err) {
		return "it takes permission to list storageclasses, persistentvolumes and persistentvolumeclaims to tell whether " +
			e.Target.String() + " can be taken back", nil
	} else if err != nil {
		return "", errors.New(c.Explain(ctx, err))
	}
	return objection, nil
}

func (c cluster) objectToDeleting(ctx context.Context, e edit.Edit) (string, error) {
	class, err := c.target(ctx, e)
	if class == nil {
		return "", err
	}
	// Without its class, a claim that waits is never bound, and a volume cannot be resized.
	for _, resource := range []string{"persistentvolumeclaims", "persistentvolumes"} {
		user, err := c.find(ctx, "/api/v1/"+resource, func(o *object) bool {
			return edit.Walk(o.Object, "spec", "storageClassName") == class.GetName() ||
				o.GetAnnotations()[corev1.BetaStorageClassAnnotation] == class.GetName()
		})
		if err != nil {
			return "", err
		} else if user != "" {
			return e.Target.String() + " is in use by " + resource[:len(resource)-1] + "/" + user, nil
		}
	}
	isEdited, err := c.isEdited(ctx, e, class)
	if isEdited {
		return e.Target.String() + " has been edited", nil
	}
	return "", err
}

// isEdited goes by who has written the class. Where the server does not tell, it compares it with the class that it was copied
// from.
func (c cluster) isEdited(ctx context.Context, e edit.Edit, class *object) (bool, error) {
	isOwn := func(key string) bool { return key == edit.CopyKey || key == defaultKeys[0] }
	if len(class.GetLabels()) > 0 ||
		slices.ContainsFunc(slices.Collect(maps.Keys(class.GetAnnotations())), func(key string) bool { return !isOwn(key) }) {
		return true, nil
	}
	for _, fields := range class.GetManagedFields() {
		if fields.Manager != fieldManager {
			return true, nil
		}
	}
	model, err := fetch(ctx, c.request("GET", e, e.Base))
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil || len(class.GetManagedFields()) > 0 {
		return false, err
	}
	model.Object["metadata"], model.Object["volumeBindingMode"] = class.Object["metadata"], class.Object["volumeBindingMode"]
	return !reflect.DeepEqual(model.Object, class.Object), nil
}

// objectToDefault keeps undo from making a second default. One that was there before the fix was a second one then too.
func (c cluster) objectToDefault(ctx context.Context, e edit.Edit, along []edit.Edit) (string, error) {
	class, err := c.target(ctx, e)
	if class == nil {
		return "", err
	}
	other, err := c.find(ctx, "/apis/storage.k8s.io/v1/storageclasses", func(o *object) bool {
		isDefault := slices.ContainsFunc(defaultKeys, func(key string) bool { return o.GetAnnotations()[key] == "true" })
		isUndone := slices.ContainsFunc(along, func(other edit.Edit) bool {
			return other.Target == kube.StorageClasses.Ref(o.GetName())
		})
		order, err := resourceversion.CompareResourceVersion(o.GetResourceVersion(), class.GetResourceVersion())
		isOlder := err == nil && order < 0
		// Without the fix's own default, any other is the only one.
		return isDefault && !isUndone && (!isOlder || !slices.ContainsFunc(along, takesDefaultAway))
	})
	if other == "" {
		return "", err
	}
	return "storageclass/" + other + " is now the default, and " + e.Target.String() + " would be a second one", nil
}

func takesDefaultAway(e edit.Edit) bool {
	return slices.Contains(defaultKeys, e.Field) && e.New.Text == "true"
}

// find returns the key of the first object of a list that fits, or "".
func (c cluster) find(ctx context.Context, path string, fits func(*object) bool) (string, error) {
	for token := ""; ; {
		request := c.Request("GET").AbsPath(path).SetHeader("Accept", "application/json").Param("limit", "500")
		if token != "" {
			request.Param("continue", token)
		}
		raw, err := request.DoRaw(ctx)
		if err != nil {
			return "", err
		}
		var page struct {
			Metadata struct{ Continue string }
			Items    []map[string]any
		}
		if err := json.Unmarshal(raw, &page); err != nil {
			return "", err
		}
		for _, item := range page.Items {
			if o := (&object{Object: item}); fits(o) {
				return strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/"), nil
			}
		}
		token = page.Metadata.Continue
		if token == "" {
			return "", nil
		}
	}
}
