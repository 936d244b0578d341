package files

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// typeOf returns an object's apiVersion and kind. Tools print them first, so it seldom reads far.
func typeOf(object []byte) (apiVersion, kind string) {
	for name, value := range mask.Members(object) {
		switch string(name) {
		case `"apiVersion"`:
			apiVersion = kube.Unquote(value)
		case `"kind"`:
			kind = kube.Unquote(value)
		}
		if apiVersion != "" && kind != "" {
			break
		}
	}
	return apiVersion, kind
}

// resourceOf returns nil for a kind of which no check uses more than the version, which it then keeps.
func (f *file) resourceOf(apiVersion, kind string, raw []byte, line int) *kube.Version {
	f.recognise("Kubernetes")
	resource := kube.Lookup(apiVersion, kind)
	if resource != nil {
		return resource
	}
	id := kube.Identify(raw)
	f.holdsObserved = f.holdsObserved || id.IsObserved
	if id.IsObserved && kind == "Namespace" {
		f.namespaces = append(f.namespaces, id.Name)
	}
	if other := kube.OtherObjectIn(raw, kind, f.placeAt(apiVersion, line)); other != nil {
		f.read.Add(kube.OtherObjects, other)
	}
	f.unused[kind] = true
	if kube.IsOfGatewayAPI(apiVersion) {
		f.passOver(apiVersion, kind, id)
	}
	return nil
}

// passOver says that an object of the Gateway API was not read. That API still gains kinds and versions, and an object in a
// version that is not known must not count as missing.
func (f *file) passOver(apiVersion, kind string, id kube.Identity) {
	remark := "did not read " + kind + " of " + apiVersion + ", which kubeseam does not know"
	f.read.Remark = cmp.Or(f.read.Remark, remark)
	t := kube.LookupInGroup(apiVersion, kind)
	if t == nil || id.Name == "" {
		return
	}
	if t.Namespaced {
		id.Namespace = cmp.Or(f.opts.override, id.Namespace, f.opts.Namespace, metav1.NamespaceDefault)
	}
	f.read.Withhold(t.Kind, id.Key(), &fact.Gap{
		Needs: "the " + t.Kind.Name() + " of " + apiVersion + ", a version that kubeseam does not know",
		Get:   "give them as " + t.Versions[0].APIs[0], Tried: true,
	})
}

func (f *file) placeAt(apiVersion string, line int) kube.Place {
	return kube.Place{Origin: f.at(line), API: apiVersion, Namespace: f.opts.Namespace, Override: f.opts.override}
}

// object converts one Kubernetes object.
func (f *file) object(apiVersion, kind string, raw []byte, line int) {
	if err := measure(raw, maxObjectValues); err != nil {
		f.fault(atLine(line, err))
	} else if resource := f.resourceOf(apiVersion, kind, raw, line); resource != nil {
		o := kube.Decoded{Resource: resource, At: f.placeAt(apiVersion, line)}
		o.Record, o.Err = resource.Decode(raw, o.At)
		f.keep(o)
	}
}

func (f *file) keep(o kube.Decoded) {
	if o.Err != nil {
		f.fault(atLine(o.At.Line, o.Err))
	}
	if pod, isPod := o.Record.(*kube.Pod); isPod && pod.Proposed && f.part.Place.IsManifest() {
		f.part.SetStaticPod(pod)
		f.note("a static pod that no check uses")
	} else if o.Record != nil {
		f.read.Add(o.Resource.Kind, o.Record)
	}
}

// looseObject takes an element of a bare list, such as jq makes.
func (f *file) looseObject(raw []byte, line int) error {
	if err := measure(raw, maxObjectValues); err != nil {
		return err
	}
	if apiVersion, kind := typeOf(raw); apiVersion == "" || kind == "" {
		f.looseService(raw, line)
		f.logRecord(raw, line)
	} else if !f.looseInstaller(apiVersion, kind, raw, line) {
		f.object(apiVersion, kind, raw, line)
	}
	return nil
}

// An itemList is the items of a Kubernetes list.
type itemList struct {
	*document
	kinds map[snapshot.Kind]bool
	// others holds the tracked kinds of which it has observed objects, and that have no type.
	others     []string
	namespaces map[string]bool
	count      int
	proposed   bool
	faulty     bool
	queue      kube.Queue
	// itemVersion and itemKind are what the list gave its first item.
	itemVersion, itemKind string

	// untyped holds the items that have no kind of their own and came before the list's.
	untyped []untypedItem
}

type untypedItem struct {
	raw  []byte
	line int
}

// itemType returns the type that a typed list, such as PodList, gives its items.
func (l *itemList) itemType() (apiVersion, kind string) {
	if kind, isList := strings.CutSuffix(l.text("kind"), "List"); isList {
		return l.text("apiVersion"), kind
	}
	return "", ""
}

func (l *itemList) add(raw []byte, line int) error {
	if l.count++; l.count == 1 {
		l.itemVersion, l.itemKind = l.itemType()
	}
	apiVersion, kind := l.itemVersion, l.itemKind
	if apiVersion == "" || kind == "" {
		apiVersion, kind = typeOf(raw)
	}
	if apiVersion == "" || kind == "" {
		const overhead = 64
		l.size += len(raw) + overhead
		if l.size > maxSectionSize {
			return errUntypedTooLarge
		}
		l.untyped = append(l.untyped, untypedItem{bytes.Clone(raw), line})
		return nil
	}
	l.convert(apiVersion, kind, raw, line)
	return nil
}

func (l *itemList) convert(apiVersion, kind string, raw []byte, line int) {
	if resource := l.resourceOf(apiVersion, kind, raw, line); resource != nil {
		l.kinds[resource.Kind] = true
		l.queue.Add(resource, raw, l.placeAt(apiVersion, line))
	} else if _, isTracked := compat.FindTracked(kind); isTracked && kube.Identify(raw).IsObserved {
		l.others = xslices.AppendNew(l.others, kind)
	}
}

// withhold passes over an item that a cluster holds and that cannot be used. Anyone who may create an object
// could otherwise keep the whole list from being read. For any other item it returns the cause.
func (l *itemList) withhold(raw []byte, line int, cause error) error {
	apiVersion, kind := l.itemType()
	if kind == "" {
		apiVersion, kind = typeOf(raw)
	}
	id := kube.Identify(raw)
	if !id.IsObserved || id.Name == "" || kind == "" {
		return cause
	}
	l.count++
	if resource := l.resourceOf(apiVersion, kind, raw, line); resource != nil {
		l.kinds[resource.Kind] = true
		kube.Withhold(l.read, resource.Kind, id.Key(), atLine(line, cause))
	}
	return nil
}

func (l *itemList) take(o kube.Decoded) {
	if o.Err != nil && o.Failed.IsObserved && o.Failed.Name != "" {
		kube.Withhold(l.read, o.Resource.Kind, o.Failed.Key(), atLine(o.At.Line, o.Err))
		return
	}
	l.keep(o)
	l.faulty = l.faulty || o.Err != nil
	if object, ok := o.Record.(kube.Object); ok {
		meta := object.Metadata()
		l.proposed = l.proposed || meta.Proposed
		if meta.Namespace != "" {
			l.namespaces[meta.Namespace] = true
		}
	}
}

func (l *itemList) finish() {
	isList := strings.HasSuffix(l.text("kind"), "List")
	if !isList && len(l.kinds) == 0 {
		return // another tool's "items"
	}
	l.recognise("Kubernetes")
	apiVersion, kind := l.itemType()
	for _, item := range l.untyped {
		if kind == "" {
			l.faulty = true
			l.fault(atLine(item.line, errors.New("an item of the list has no kind")))
			break
		}
		l.convert(apiVersion, kind, item.raw, item.line)
	}
	if l.queue.Flush(); l.count == 0 {
		l.nameEmptyList(apiVersion, kind)
	}
	var meta struct {
		Continue string `json:"continue"`
	}
	_ = json.Unmarshal(l.members["metadata"], &meta) // without metadata there is no token
	if l.others != nil && isList && !l.faulty {
		l.read.Lists = append(
			l.read.Lists,
			snapshot.List{Kind: kube.OtherObjects, Scopes: l.others, Continues: meta.Continue != ""},
		)
	}
	for kind := range l.kinds {
		switch {
		case l.faulty:
			l.read.Miss(kind)
		case isList && !l.proposed:
			l.lists = append(l.lists, savedList{
				kind: kind, namespaces: xslices.SortedKeys(l.namespaces), continues: meta.Continue != "",
			})
		}
	}
}

// nameEmptyList finds out what an empty list is a list of. kubectl's does not
// say, and then only a file named after the resource can.
func (l *itemList) nameEmptyList(apiVersion, kind string) {
	resource := kube.Lookup(apiVersion, kind)
	name := filepath.Base(l.read.Source)
	stem, _, _ := strings.Cut(name, ".")
	tracked, isTracked := compat.FindTracked(cmp.Or(kind, stem))
	if kind == "" {
		resource = cmp.Or(kube.LookupPlural(strings.TrimSuffix(name, filepath.Ext(name))), kube.LookupPlural(stem))
	}
	l.holdsObserved = true
	switch {
	case resource != nil:
		l.kinds[resource.Kind] = true
	case isTracked:
		l.others = []string{tracked.Kind}
	case kind != "":
		l.unused[kind] = true
	default:
		l.note("an empty list that does not say of what; name the file after the resource, such as ingresses.json")
	}
}
