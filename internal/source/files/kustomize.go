package files

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A kustomizer follows kustomizations to the files that they name.
type kustomizer struct {
	byPath map[string]*file
	// byFolder holds the files that are kustomizations.
	byFolder map[string]*file
	uses     map[*file][]use
	visited  map[visit]bool
}

// A use is what one outermost kustomization does to a resource.
type use struct {
	// namespace is "" if it is left as it is.
	namespace string
	changes   []changeTest
}

func (u use) isChanged(kind snapshot.Kind, object kube.Object) bool {
	return slices.ContainsFunc(u.changes, func(test changeTest) bool { return test(kind, object) })
}

type visit struct{ root, at *file }

var patchedGap = &fact.Gap{
	Needs: "the objects that a kustomization patches or renames",
	Get:   "pipe the output of kubectl kustomize to kubeseam check -", Tried: true,
}

// settleKustomizations skips the patches. A resource gets its kustomization's namespace, and is unknown where it is changed
// otherwise.
func settleKustomizations(ctx context.Context, files []*file) {
	k := kustomizer{byPath: map[string]*file{}, byFolder: map[string]*file{}, visited: map[visit]bool{}, uses: map[*file][]use{}}
	isNested := map[string]bool{}
	for _, f := range files {
		k.byPath[f.path()] = f
		if f.kustomization != nil {
			k.byFolder[path.Dir(f.path())] = f
			for _, entry := range f.kustomization.entries() {
				isNested[f.resolve(entry)] = true
			}
		}
	}
	folders := xslices.SortedKeys(k.byFolder)
	for _, folder := range folders {
		if !isNested[folder] {
			k.follow(k.byFolder[folder], k.byFolder[folder], use{})
		}
	}
	for _, folder := range folders {
		k.skipPatches(k.byFolder[folder])
	}
	for _, f := range files {
		if k.uses[f] != nil && !f.Named && f.read.Status == snapshot.StatusRead {
			f.kustomize(ctx, k.uses[f])
		}
	}
}

// skipPatches also skips the kustomization itself. What a patch changes is undecided even if its base was not read.
func (k *kustomizer) skipPatches(own *file) {
	var patched []snapshot.Kind
	for _, p := range own.kustomization.allPatches() {
		f := k.byPath[own.resolve(p.Path)]
		switch hasEffect := len(changesBy(p, f)) > 0; {
		case f == nil && hasEffect:
			eachObjectIn(p.Text, func(kind snapshot.Kind, _ snapshot.Record) { patched = append(patched, kind) })
		case f == nil || f.Named || k.uses[f] != nil || f.read.Format == snapshot.Unrendered:
		case hasEffect:
			f.skipAsUnrendered()
		default:
			f.forget()
		}
	}
	if !own.Named {
		own.forget()
		for _, kind := range patched {
			own.read.PassOver(kind, patchedGap)
		}
	}
}

func (k *kustomization) entries() []string { return slices.Concat(k.Resources, k.Bases, k.Components) }

func (f *file) resolve(entry string) string { return path.Join(path.Dir(f.path()), entry) }

// follow takes what the kustomizations further out do, which comes last and so wins.
func (k *kustomizer) follow(root, at *file, outer use) {
	if k.visited[visit{root, at}] {
		return
	}
	k.visited[visit{root, at}] = true
	own := at.kustomization
	u := use{cmp.Or(outer.namespace, own.Namespace), slices.Concat(outer.changes, k.changesOf(at))}
	for _, entry := range own.Components { // a component patches what lies beside it
		if component := k.byFolder[at.resolve(entry)]; component != nil {
			u.changes = append(u.changes, k.changesOf(component)...)
		}
	}
	for _, entry := range own.entries() {
		if nested := k.byFolder[at.resolve(entry)]; nested != nil {
			k.follow(root, nested, u)
		} else if f := k.byPath[at.resolve(entry)]; f != nil {
			k.uses[f] = append(k.uses[f], u)
		}
	}
}

func (k *kustomizer) changesOf(at *file) []changeTest {
	changes := []changeTest{at.kustomization.changesCommonly}
	for _, p := range at.kustomization.allPatches() {
		changes = append(changes, changesBy(p, k.byPath[at.resolve(p.Path)])...)
	}
	return changes
}

// kustomize keeps each object as often as it is deployed unchanged, and withholds the others.
func (f *file) kustomize(ctx context.Context, uses []use) {
	byNamespace := xslices.GroupBy(uses, func(u use) string { return u.namespace })
	kept, isKept := map[snapshot.Kind][]snapshot.Record{}, map[kindAndKey]bool{}
	var changed []kindAndKey
	for namespace, names := range xslices.InKeyOrder(byNamespace) {
		read := f.readInto(ctx, namespace)
		for _, kind := range snapshot.Kinds() {
			for _, record := range read.Records[kind] {
				key, asItIs := kindAndKey{kind, record.Key()}, false
				object, isManifest := record.(kube.Object)
				isManifest = isManifest && object.Metadata().Proposed
				isMoved := isManifest && kind.Spec().Scope == snapshot.InNamespace && namespace != "" &&
					object.Metadata().Namespace != namespace
				for _, u := range names {
					if isMoved || (isManifest && u.isChanged(kind, object)) {
						changed = append(changed, key)
					} else {
						asItIs = true
					}
				}
				if asItIs && !isKept[key] {
					kept[kind], isKept[key] = append(kept[kind], record), true
				}
			}
		}
	}
	if len(kept) == 0 {
		f.forget()
	}
	f.read.Records = kept
	isNoted := map[kindAndKey]bool{}
	for _, object := range changed {
		switch {
		case isNoted[object]:
		case isKept[object]:
			f.read.PassOver(object.kind, patchedGap)
		default:
			f.read.Withhold(object.kind, object.key, patchedGap)
		}
		isNoted[object] = true
	}
}

type kindAndKey struct {
	kind snapshot.Kind
	key  string
}

// readInto reads the file again with its objects in a namespace. One from an archive cannot be, and stays as it is.
func (f *file) readInto(ctx context.Context, namespace string) *snapshot.Read {
	if namespace == "" || !f.Reopens {
		return f.read
	}
	opts := f.opts
	opts.override, opts.Progress = namespace, nil
	return readInput(ctx, f.File, opts)[0].read
}
