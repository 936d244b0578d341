package files

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kube"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// A kustomization says which files are whole objects, and which of those are changed on their way to the cluster.
type kustomization struct {
	Resources  []string `json:"resources"`
	Bases      []string `json:"bases"`
	Components []string `json:"components"`

	Namespace  string `json:"namespace"`
	NamePrefix string `json:"namePrefix"`
	NameSuffix string `json:"nameSuffix"`

	Patches      []patch  `json:"patches"`
	JSONPatches  []patch  `json:"patchesJson6902"`
	MergePatches []string `json:"patchesStrategicMerge"`
	Replacements []struct {
		Targets []struct {
			Select target `json:"select"`
		} `json:"targets"`
	} `json:"replacements"`
}

// A patch is in a file, or is written out. Without a target, it names the object itself.
type patch struct {
	Path   string  `json:"path"`
	Text   string  `json:"patch"`
	Target *target `json:"target"`
}

// A target's Name is a regular expression. Either field may be "" for any.
type target struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func isKustomizationName(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(name))
}

// finishKustomization takes the document if it is kustomize's own, which may leave out its kind.
func (d *document) finishKustomization(apiVersion, kind string) bool {
	if !strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/") && (kind != "" || !isKustomizationName(d.Name)) {
		return false
	}
	d.kustomization, _, _ = lenient.Unmarshal[kustomization](d.raw()) // one that kustomize would refuse patches nothing
	d.fault(errUnrendered)
	return true
}

// allPatches returns the patches of every form.
func (k *kustomization) allPatches() []patch {
	patches := slices.Concat(k.Patches, k.JSONPatches)
	for _, entry := range k.MergePatches {
		if strings.Contains(entry, "\n") {
			patches = append(patches, patch{Text: entry})
		} else {
			patches = append(patches, patch{Path: entry})
		}
	}
	for _, replacement := range k.Replacements {
		for _, t := range replacement.Targets {
			patches = append(patches, patch{Target: &t.Select})
		}
	}
	return patches
}

// A kustomizer follows kustomizations to the files that they name.
type kustomizer struct {
	byPath map[string]*file
	// byFolder holds the files that are kustomizations.
	byFolder map[string]*file
	// uses holds what is done to each resource, by the namespace that it is given, or "".
	uses map[*file]map[string]bool
	// changes holds the tests for the objects of each resource that are renamed or patched.
	changes map[*file][]changeTest
	visited map[visit]bool
}

type changeTest func(kind, name string) bool

type visit struct{ root, at *file }

var patchedGap = &fact.Gap{
	Needs: "the objects that a kustomization patches or renames",
	Get:   "pipe the output of kubectl kustomize to kubeseam check -", Tried: true,
}

// settleKustomizations skips the patches. A resource gets its kustomization's namespace, and is unknown where it is changed otherwise.
func settleKustomizations(ctx context.Context, files []*file) {
	k := kustomizer{
		byPath: map[string]*file{}, byFolder: map[string]*file{}, visited: map[visit]bool{},
		uses: map[*file]map[string]bool{}, changes: map[*file][]changeTest{},
	}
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
	folders := slices.Sorted(maps.Keys(k.byFolder))
	for _, folder := range folders {
		if !isNested[folder] {
			k.follow(k.byFolder[folder], k.byFolder[folder], "", nil)
		}
	}
	for _, folder := range folders {
		own := k.byFolder[folder]
		for _, p := range own.kustomization.allPatches() {
			if f := k.byPath[own.resolve(p.Path)]; f != nil && !f.Named && k.uses[f] == nil {
				f.skipAsUnrendered()
			}
		}
		if !own.Named {
			own.skipAsUnrendered()
		}
	}
	for _, f := range files {
		if k.uses[f] != nil && !f.Named && f.read.Status == snapshot.StatusRead {
			f.kustomize(ctx, k.uses[f], k.changes[f])
		}
	}
}

func (k *kustomization) entries() []string { return slices.Concat(k.Resources, k.Bases, k.Components) }

func (f *file) resolve(entry string) string { return path.Join(path.Dir(f.path()), entry) }

// follow takes the namespace and the changes of the kustomizations further out, which come last and so win.
func (k *kustomizer) follow(root, at *file, namespace string, changes []changeTest) {
	if k.visited[visit{root, at}] {
		return
	}
	k.visited[visit{root, at}] = true
	own := at.kustomization
	namespace = cmp.Or(namespace, own.Namespace)
	changes = slices.Concat(changes, k.changesOf(at))
	for _, entry := range own.Components { // a component patches what lies beside it
		if component := k.byFolder[at.resolve(entry)]; component != nil {
			changes = append(changes, k.changesOf(component)...)
		}
	}
	for _, entry := range own.entries() {
		if nested := k.byFolder[at.resolve(entry)]; nested != nil {
			k.follow(root, nested, namespace, changes)
		} else if f := k.byPath[at.resolve(entry)]; f != nil {
			if k.uses[f] == nil {
				k.uses[f] = map[string]bool{}
			}
			k.uses[f][namespace] = true
			k.changes[f] = append(k.changes[f], changes...)
		}
	}
}

func (k *kustomizer) changesOf(at *file) (changes []changeTest) {
	if at.kustomization.NamePrefix+at.kustomization.NameSuffix != "" {
		return []changeTest{func(string, string) bool { return true }}
	}
	for _, p := range at.kustomization.allPatches() {
		var named []changeTest
		hasEffect := p.Target != nil
		visit := func(kind *snapshot.Kind, record snapshot.Record) {
			object, ok := record.(snapshot.Object)
			if !ok {
				return
			}
			hasEffect = kube.SetsAnything(kind, object)
			if own, name := kube.NameOf(kind), object.Metadata().Name; hasEffect {
				named = append(named, func(k, n string) bool { return k == own && n == name })
			}
		}
		if f := k.byPath[at.resolve(p.Path)]; f != nil {
			f.read.EachRecord(visit)
		} else if kind, record := decodePatch(p.Text); record != nil {
			visit(kind, record)
		}
		if p.Target == nil {
			changes = append(changes, named...)
		} else if hasEffect {
			changes = append(changes, p.Target.test())
		}
	}
	return changes
}

// decodePatch returns no record unless the text has the form of an object.
func decodePatch(text string) (*snapshot.Kind, snapshot.Record) {
	var tree any
	if len(text) > largeObject || yaml.Unmarshal([]byte(text), &tree) != nil {
		return nil, nil
	}
	raw, _ := json.Marshal(tree, lenient.Syntax) // what does not encode is no object
	resource := kube.Lookup(typeOf(raw))
	if resource == nil {
		return nil, nil
	}
	record, _ := resource.Decode(raw, kube.Place{}) // nor is what does not decode
	return resource.Kind, record
}

func (t *target) test() changeTest {
	pattern, err := regexp.Compile("^(?:" + cmp.Or(t.Name, ".*") + ")$")
	return func(kind, name string) bool {
		return (t.Kind == "" || t.Kind == kind) && (err != nil || pattern.MatchString(name))
	}
}

// kustomize reads the file again for each namespace that it is given, and withholds the objects that are changed.
func (f *file) kustomize(ctx context.Context, namespaces map[string]bool, changes []changeTest) {
	var reads []*snapshot.Read
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		switch {
		case namespace == "":
			reads = append(reads, &snapshot.Read{Records: f.read.Records})
		case !f.Reopens: // it came in an archive
			reads = append(reads, &snapshot.Read{Records: f.read.Records})
			changes = append(changes, f.movedBy(namespace))
		default:
			opts := f.opts
			opts.override, opts.Progress = namespace, nil
			for _, again := range readInput(ctx, f.File, opts) {
				reads = append(reads, again.read)
			}
		}
	}
	kept := map[*snapshot.Kind][]snapshot.Record{}
	for i, read := range reads {
		for _, kind := range snapshot.Kinds() {
			for _, record := range read.Records[kind] {
				object, isObject := record.(snapshot.Object)
				isChanged := func(test changeTest) bool { return test(kube.NameOf(kind), object.Metadata().Name) }
				switch {
				case i > 0 && !kind.Namespaced:
				case isObject && object.Metadata().Proposed && slices.ContainsFunc(changes, isChanged):
					f.read.Withhold(kind, record.Key(), patchedGap)
				default:
					kept[kind] = append(kept[kind], record)
				}
			}
		}
	}
	f.read.Records = kept
	if len(kept) == 0 {
		lists := f.read.Lists
		f.skipAsUnrendered()
		f.read.Lists = lists
	}
}

// movedBy returns the test for the file's objects that are not in a namespace yet.
func (f *file) movedBy(namespace string) changeTest {
	isMoved := map[[2]string]bool{}
	f.read.EachRecord(func(kind *snapshot.Kind, record snapshot.Record) {
		if object, ok := record.(snapshot.Object); ok && kind.Namespaced && object.Metadata().Namespace != namespace {
			isMoved[[2]string{kube.NameOf(kind), object.Metadata().Name}] = true
		}
	})
	return func(kind, name string) bool { return isMoved[[2]string{kind, name}] }
}
