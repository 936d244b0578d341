package files

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A kustomization says which files are whole objects, and which of those are changed on their way to the cluster.
type kustomization struct {
	Resources  []string `json:"resources"`
	Bases      []string `json:"bases"`
	Components []string `json:"components"`

	Namespace  string `json:"namespace"`
	NamePrefix string `json:"namePrefix"`
	NameSuffix string `json:"nameSuffix"`

	CommonAnnotations map[string]string `json:"commonAnnotations"`
	Images            []struct {
		Name string `json:"name"`
	} `json:"images"`
	Transformers []string `json:"transformers"`

	Patches      []patch  `json:"patches"`
	JSONPatches  []patch  `json:"patchesJson6902"`
	MergePatches []string `json:"patchesStrategicMerge"`
	Replacements []struct {
		Path    string `json:"path"`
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

// A target's fields are regular expressions. Either may be "" for any.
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
	d.kustomization = &kustomization{}
	if _, err := lenient.Unmarshal(d.raw(), d.kustomization); err != nil {
		d.kustomization = nil // one that kustomize would refuse patches nothing
	}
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
		if replacement.Path != "" { // its targets are in that file
			patches = append(patches, patch{Target: &target{}})
		}
		for _, t := range replacement.Targets {
			patches = append(patches, patch{Target: &t.Select})
		}
	}
	return patches
}

// A changeTest reports whether kustomize changes an object in a way that a check could see.
type changeTest func(snapshot.Kind, kube.Object) bool

// changesCommonly is the test for what is done without a patch.
func (k *kustomization) changesCommonly(kind snapshot.Kind, object kube.Object) bool {
	if k.NamePrefix+k.NameSuffix != "" || len(k.Transformers) > 0 || len(kube.KeptAnnotations(kind, k.CommonAnnotations)) > 0 {
		return true
	}
	// A controller's image tells its release, and so its rules.
	workload, ok := object.(*kube.Workload)
	return ok && slices.ContainsFunc(workload.Containers, func(c kube.Container) bool {
		return slices.ContainsFunc(k.Images, func(image struct {
			Name string "json:\"name\""
		}) bool {
			return strings.HasPrefix(c.Image, image.Name) && c.Software() != ""
		})
	})
}

// patchDirective deletes or replaces, and so has an effect although it sets nothing.
const patchDirective = "$patch"

// changesBy returns the tests for what a patch changes. Its file is nil if it is written out, or was not read.
func changesBy(p patch, f *file) (changes []changeTest) {
	directs := strings.Contains(p.Text, patchDirective) || (f != nil && f.shape.directs)
	objects := 0
	visit := func(kind snapshot.Kind, record snapshot.Record) {
		object, ok := record.(kube.Object)
		if !ok {
			return
		}
		if objects++; directs || kube.SetsAnything(kind, object) {
			changes = append(changes, func(other snapshot.Kind, o kube.Object) bool {
				return other == kind && o.Metadata().Name == object.Metadata().Name
			})
		}
	}
	if f != nil {
		f.read.EachRecord(visit)
	} else {
		eachObjectIn(p.Text, visit)
	}
	// Without objects it is a list of operations, which may do anything.
	if p.Target != nil && (objects == 0 || len(changes) > 0) {
		return []changeTest{p.Target.test()}
	}
	return changes
}

func eachObjectIn(text string, visit func(snapshot.Kind, snapshot.Record)) {
	if len(text) > largeObject {
		return
	}
	documents, _ := config.Documents(text) // kustomize refuses what does not parse
	for _, raw := range documents {
		if resource := kube.Lookup(typeOf(raw)); resource != nil {
			record, _ := resource.Decode(raw, kube.Place{}) // what does not decode is no object
			visit(resource.Kind, record)
		}
	}
}

func (t *target) test() changeTest {
	matcher := func(expression string) func(string) bool {
		pattern, err := regexp.Compile("^(?:" + cmp.Or(expression, ".*") + ")$")
		return func(text string) bool { return err != nil || pattern.MatchString(text) }
	}
	isKind, isName := matcher(t.Kind), matcher(t.Name)
	return func(kind snapshot.Kind, object kube.Object) bool {
		return isKind(kube.TypeOf(kind).Object) && isName(object.Metadata().Name)
	}
}
