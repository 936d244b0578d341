package balancers

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Fields are some of an object's, as a manifest or a patch has them.
type Fields = map[string]any

// Configure returns the step that sets fields in the spec of a Gateway's LoadBalancerConfiguration, since no annotation
// configures a Gateway. setBy is the configuration that sets them now, or nil. The text ends in a colon.
func Configure(s *snapshot.Snapshot, r *lbowner.Request, text string, setBy *kube.BalancerConfig, spec Fields) check.Remedy {
	gateway := r.Gateway
	if config := cmp.Or(setBy, r.Config.Own); config != nil {
		if config != r.Config.Own {
			text = "The configuration " + config.Key() + " is that of every Gateway of the class. " + text
		}
		return patch(s, text, kube.BalancerConfigs, &config.Meta, spec)
	}
	name := unusedName(s, kube.BalancerConfigs, gateway.Namespace, gateway.Name)
	reference := Fields{"group": kube.GatewayConfigGroup, "kind": kube.TypeOf(kube.BalancerConfigs).Object, "name": name}
	return check.Do(text, create(s, r, kube.BalancerConfigs, gateway.Namespace, name, spec)).
		Then(patch(s, "Then name it in the Gateway:", kube.Gateways, &gateway.Meta,
			Fields{"infrastructure": Fields{"parametersRef": reference}}))
}

// ConfigureTargets returns the step that sets fields of the target group of a route's Service. They go into the Service's own
// TargetGroupConfiguration, which beats the Gateway's default and leaves other Services alone.
// sets tells the settings that have those fields.
func ConfigureTargets(
	s *snapshot.Snapshot, b *lbowner.Backend, text string, sets func(kube.TargetSettings) bool, fields Fields,
) check.Remedy {
	own := b.Settings.Own
	layer, isSet := b.Settings.Setter(sets)
	switch {
	case own == nil:
		namespace, service, _ := strings.Cut(b.ServiceKey, "/")
		spec := Fields{"targetReference": Fields{"name": service}, "defaultConfiguration": fields}
		name := unusedName(s, kube.TargetConfigs, namespace, service)
		return check.Do(text, create(s, b.Request, kube.TargetConfigs, namespace, name, spec))
	case !isSet || layer.Config != own || layer.Entry < 0:
		return patch(s, text, kube.TargetConfigs, &own.Meta, Fields{"defaultConfiguration": fields})
	case own.Proposed:
		return inManifest(text, &own.Meta, fmt.Sprintf("spec.routeConfigurations[%d].targetGroupProps", layer.Entry), fields)
	}
	var operations []Fields
	for name, value := range xslices.InKeyOrder(fields) {
		path := fmt.Sprintf("/spec/routeConfigurations/%d/targetGroupProps/%s", layer.Entry, name)
		operations = append(operations, Fields{"op": "add", "path": path, "value": value})
	}
	return check.Do(text, Patch(s, kube.TargetConfigs, &own.Meta, "json", operations))
}

// patch merges fields into an object's spec, in the cluster or, for a manifest, in its file.
func patch(s *snapshot.Snapshot, text string, kind snapshot.Kind, object *kube.Meta, spec Fields) check.Remedy {
	if object.Proposed {
		return inManifest(text, object, "spec", spec)
	}
	return check.Do(text, Patch(s, kind, object, "merge", Fields{"spec": spec}))
}

// Patch returns the command that patches an object in the way that kubectl's --type names.
func Patch(s *snapshot.Snapshot, kind snapshot.Kind, object *kube.Meta, way string, change any) shell.Command {
	return s.Kubectl(
		object.Namespace,
		"patch",
		kube.TypeOf(kind).KubectlName(),
		object.Name,
		"--type",
		way,
		"-p",
		shell.JSON(change),
	)
}

func inManifest(text string, object *kube.Meta, place string, fields Fields) check.Remedy {
	var settings []string
	for name, value := range xslices.InKeyOrder(fields) {
		settings = append(settings, name+": "+shell.JSON(value))
	}
	return check.Do(
		strings.TrimSuffix(text, ":") + ". In " + object.From.String() + ", under " + place + ", set " + prose.List(settings),
	)
}

// create returns the command that makes a configuration, in a version that the request's controller serves.
func create(s *snapshot.Snapshot, r *lbowner.Request, kind snapshot.Kind, namespace, name string, spec Fields) shell.Command {
	version := "v1beta1"
	if r.Controller.Version.AtLeast(3, 5) {
		version = "v1"
	}
	return Create(s, kube.GatewayConfigGroup+"/"+version, kind, namespace, name, spec)
}

// Create returns the command that makes an object. It fails rather than overwrite one.
func Create(s *snapshot.Snapshot, api string, kind snapshot.Kind, namespace, name string, spec Fields) shell.Command {
	manifest := Fields{"apiVersion": api, "kind": kube.TypeOf(kind).Object, "metadata": Fields{"name": name}, "spec": spec}
	return shell.Format("%s | %s", shell.New("echo", shell.JSON(manifest)), s.Kubectl(namespace, "create", "-f", "-"))
}

func unusedName[T snapshot.Record](s *snapshot.Snapshot, kind *snapshot.KindOf[T], namespace, wanted string) string {
	name := wanted
	for n := 2; kind.Get(s, namespace+"/"+name).IsKnown(); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}
