package testcheck

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A withholding is a scenario's input, from which ever more is taken away.
type withholding struct {
	random *rand.Rand
	files  fstest.MapFS
	reads  snapshot.Reads
	// proposals names the files that stay.
	proposals []string
	// taken says what is gone, for a failure's message.
	taken []string
}

// withhold returns the reads of what is left of the files. Each way of taking something away is drawn by itself, so that
// most runs combine a few.
func withhold(t *testing.T, random *rand.Rand, whole world) *withholding {
	w := &withholding{random: random, files: maps.Clone(whole.files), proposals: whole.proposals}
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	if oneIn(6) {
		w.side()
	}
	if oneIn(2) {
		w.someFiles()
	}
	if oneIn(3) {
		w.value(t)
	}
	w.reads = testcluster.Read(t, w.files).Reads
	// A reply of another region or account is set aside there, and would pass for the cluster's own.
	if parts, err := cluster.Divide(w.reads, "", ""); err == nil && len(parts) == 1 {
		w.reads = parts[0].Reads
	}
	if oneIn(4) {
		w.namespace()
	}
	if oneIn(2) {
		w.object() // last, while what refers to it is sure to be there
	}
	return w
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *withholding) drop(names ...string) {
	for _, name := range xslices.Without(names, func(name string) bool { return slices.Contains(w.proposals, name) }) {
		delete(w.files, name)
		w.taken = append(w.taken, name)
	}
}

func (w *withholding) side() {
	side := oneOf(w.random, "k8s", "aws", "") // the last is the files of machines and installers
	w.drop(xslices.Filter(xslices.SortedKeys(w.files), func(name string) bool {
		folder, _, _ := strings.Cut(name, "/")
		return folder == side || (side == "" && folder != "k8s" && folder != "aws")
	})...)
}

func (w *withholding) someFiles() {
	names := xslices.SortedKeys(w.files)
	w.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	w.drop(xslices.Head(names, oneOf(w.random, 1, 2, 4, 12))...)
}

// value moves one flag's value, one whole flag or one variable into a ConfigMap, in every container that has it.
func (w *withholding) value(t *testing.T) {
	documents, settings := map[string]any{}, map[string]bool{}
	for name, file := range w.files {
		var document any
		if strings.HasPrefix(name, "k8s/") && json.Unmarshal(file.Data, &document) == nil {
			documents[name] = document
			eachContainer(
				document,
				func(c object) { hide(c, func(setting string) bool { settings[setting] = true; return false }, false) },
			)
		}
	}
	if len(settings) == 0 {
		return
	}
	hidden, isWhole := oneOf(w.random, xslices.SortedKeys(settings)...), oneOf(w.random, true, false)
	w.taken = append(w.taken, fmt.Sprintf("%s (whole: %t)", hidden, isWhole))
	for name, document := range documents {
		eachContainer(document, func(c object) { hide(c, func(setting string) bool { return setting == hidden }, isWhole) })
		data, err := json.Marshal(document)
		if err != nil {
			t.Fatal(err)
		}
		w.files[name] = &fstest.MapFile{Data: data}
	}
}

type object = map[string]any

func eachContainer(value any, visit func(object)) {
	switch value := value.(type) {
	case object:
		if value["image"] != nil {
			visit(value)
		}
		for _, member := range value {
			eachContainer(member, visit)
		}
	case []any:
		for _, element := range value {
			eachContainer(element, visit)
		}
	}
}

// hide takes from a ConfigMap each of a container's settings that is chosen by its name.
func hide(container object, isChosen func(name string) bool, isWhole bool) {
	source := object{"configMapKeyRef": object{"name": "settings", "key": "hidden"}}
	env, _ := container["env"].([]any)
	for _, element := range env {
		if variable := element.(object); variable["value"] != nil && isChosen(variable["name"].(string)) {
			delete(variable, "value")
			variable["valueFrom"] = source
		}
	}
	for _, field := range []string{"command", "args"} {
		words, _ := container[field].([]any)
		for i, word := range words {
			if name, _, hasValue := strings.Cut(word.(string), "="); hasValue && strings.HasPrefix(name, "-") && isChosen(name) {
				words[i] = name + "=$(HIDDEN)"
				if isWhole {
					words[i] = "$(HIDDEN)"
				}
				container["env"] = append(env, object{"name": "HIDDEN", "valueFrom": source})
			}
		}
	}
}

// without takes observed records out of the reads. Their lists stay as they are.
func (w *withholding) without(isTaken func(snapshot.Kind, snapshot.Record) bool) {
	for i, read := range w.reads {
		less := *read
		less.Records = map[snapshot.Kind][]snapshot.Record{}
		for kind, records := range read.Records {
			less.Records[kind] = xslices.Without(
				records,
				func(r snapshot.Record) bool { return !snapshot.IsProposed(r) && isTaken(kind, r) },
			)
		}
		w.reads[i] = &less
	}
}

// namespace does what a role does that may read all namespaces but one.
func (w *withholding) namespace() {
	all := []string{"kube-system", testcluster.Namespace, "ingress-nginx", "cert-manager", "default", "kube-public"}
	denied := oneOf(w.random, all...)
	w.taken = append(w.taken, "namespace "+denied)
	isNamespaced := func(kind snapshot.Kind) bool { return kind.Spec().Scope == snapshot.InNamespace }
	w.without(func(kind snapshot.Kind, r snapshot.Record) bool {
		scoped, ok := r.(snapshot.Scoped)
		return isNamespaced(kind) && ok && scoped.Scope() == denied
	})
	for _, read := range w.reads {
		lists := read.Lists
		read.Lists = nil
		for _, list := range lists {
			if isNamespaced(list.Kind) && list.Failure == nil {
				if list.Scopes == nil {
					list.Scopes = all
				}
				list.Scopes = append([]string{}, xslices.Without(list.Scopes, func(scope string) bool {
					return scope == denied || strings.HasPrefix(scope, denied+"/")
				})...)
				read.Deny(list.Kind, "the right to list them in "+denied)
			}
			read.Lists = append(read.Lists, list)
		}
	}
}

// object takes one record out of its list, of those that another record proves to exist.
func (w *withholding) object() {
	proven := provenIn(snapshot.Build(w.reads))
	if len(proven) == 0 {
		return
	}
	gone := oneOf(w.random, proven...)
	w.taken = append(w.taken, gone.kind.Ref(gone.key).String())
	w.without(func(kind snapshot.Kind, r snapshot.Record) bool { return kind == gone.kind && r.Key() == gone.key })
}

type recordName struct {
	kind snapshot.Kind
	key  string
}

// provenIn returns the records that others need in order to be as they are.
func provenIn(s *snapshot.Snapshot) (all []recordName) {
	add := func(kind snapshot.Kind, keys ...string) {
		for _, key := range keys {
			if _, isRead := s.Record(kind, key); isRead {
				all = xslices.AppendNew(all, recordName{kind, key})
			}
		}
	}
	for _, i := range xslices.Without(aws.Instances.Seen(s), func(i *aws.Instance) bool { return i.Gone }) {
		add(aws.Subnets, i.Subnet)
		add(aws.SecurityGroups, i.Groups...)
		add(aws.Images, i.Image)
		add(aws.InstanceTypes, i.Type)
		add(aws.InstanceProfiles, aws.NameInARN(i.Profile))
		add(aws.ScalingGroups, i.Tags["aws:autoscaling:groupName"])
	}
	for _, table := range aws.RouteTables.Seen(s) {
		add(aws.Subnets, table.Subnets...)
		add(aws.NATGateways, xslices.Map(table.Routes, func(r aws.Route) string { return r.Target })...)
	}
	for _, group := range aws.TargetGroups.Seen(s) {
		add(aws.Balancers, group.Balancers...)
	}
	for _, binding := range kube.Bindings.Seen(s) {
		add(aws.TargetGroups, binding.TargetGroup)
	}
	for _, node := range xslices.Filter(kube.Nodes.Seen(s), (*kube.Node).IsReady) {
		add(aws.Instances, node.InstanceID())
	}
	for _, pod := range kube.Pods.Seen(s) {
		if pod.Ready && !pod.IsOfDaemonSet() && s.Clock.IsYoung(pod.Created).Is(false) {
			add(kube.Nodes, pod.Node)
			add(kube.Claims, pod.Claims...)
		}
	}
	for _, claim := range kube.Claims.Seen(s) {
		if claim.Bound {
			add(kube.Volumes, claim.Volume)
		}
	}
	for _, set := range kube.EndpointSlices.Seen(s) {
		for _, endpoint := range set.Endpoints {
			if endpoint.Ready {
				add(kube.Pods, endpoint.Pod)
				add(kube.Services, set.Service)
			}
		}
	}
	return all
}
