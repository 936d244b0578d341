package files

import (
	"bytes"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A repository holds much that looks like an object and is none. In a folder such files are skipped. One that the user names is
// read.
const (
	errProseOrCode = skip("prose or source code; to have the objects in such a file checked, name it as a PATH")
	errUnrendered  = skip("not rendered; pipe the output of helm template, kubectl kustomize or envsubst to kubeseam check -")
	errFragment    = skip("a fragment of an object, without a name")
)

var (
	proseExtensions = []string{
		".adoc", ".asciidoc", ".htm", ".html", ".ipynb", ".markdown", ".md", ".mdx", ".org", ".rst", ".tex",
	}
	codeExtensions = []string{
		".bash", ".bats", ".bzl", ".c", ".cc", ".cjs", ".cpp", ".cs", ".cue", ".diff", ".ex", ".feature", ".go", ".gradle",
		".groovy", ".h", ".hcl", ".java", ".js", ".jsonnet", ".jsx", ".kt", ".libsonnet", ".lua", ".mjs", ".mk", ".nix",
		".patch", ".php", ".pl", ".ps1", ".py", ".rb", ".rego", ".rs", ".scala", ".sh", ".snap", ".sql", ".star", ".swift",
		".tfvars", ".ts", ".tsx", ".vue", ".zsh",
	}
	codeNames = []string{"Dockerfile", "Jenkinsfile", "Makefile", "Tiltfile", "Vagrantfile", "justfile"}
	// jsonMember begins a reply whose head was cut off.
	jsonMember = regexp.MustCompile(`^\s*(?:"[^"\n]*"\s*[:,\n]|[\]}])`)
)

// isProseOrCode reports whether any objects in the file are only quoted there.
func isProseOrCode(name string, head []byte, found shape) bool {
	extension := strings.ToLower(filepath.Ext(name))
	switch {
	case slices.Contains(codeExtensions, extension) || slices.Contains(codeNames, filepath.Base(name)):
		return true
	case found.fenced && found.syntax != plainText:
		// Unless it is named as a page, a file that quotes a cluster or AWS is a message that someone saved.
		quotesManifests := len(found.kinds) > 0 && !found.observed
		return hasProseAroundFences(head) && (quotesManifests || slices.Contains(proseExtensions, extension))
	case slices.Contains(proseExtensions, extension):
		return !beginsWithDocument(head)
	}
	// A program indents the objects that it builds, and a tool that prints one does not.
	return found.syntax == jsonSyntax && !beginsWithDocument(head) && !jsonMember.Match(head) && firstDocumentIsIndented(head)
}

func isBlankOrClutter(line []byte) bool {
	return len(bytes.TrimSpace(line)) == 0 || clutter.Match(line) || logs.IsLogLine(line) || lastPrompt.Match(line)
}

// hasProseAroundFences tells a page from one command's output, copied out of a chat with its fence.
func hasProseAroundFences(head []byte) bool {
	inside := false
	for line := range bytes.Lines(head) {
		if isFence(line) {
			inside = !inside
		} else if !inside && !isBlankOrClutter(line) {
			return true
		}
	}
	return false
}

func beginsWithDocument(head []byte) bool {
	for line := range bytes.Lines(head) {
		if isBlankOrClutter(line) || isDocumentMarker(bytes.TrimSpace(line)) {
			continue
		}
		key := yamlKey.FindSubmatch(line)
		return startsJSON(line) || (key != nil && (isFamiliarKey(string(key[1])) || string(key[1]) == "kind"))
	}
	return false
}

func firstDocumentIsIndented(head []byte) bool {
	for line := range bytes.Lines(head) {
		if startsJSON(line) {
			return line[0] == ' ' || line[0] == '\t'
		}
	}
	return false
}

var (
	// ${NAME} is sound YAML, and so excuses no fault, unless it begins a line, holds a colon, or stands in brackets or in JSON.
	templateMark = signOf(
		`(?m)\{\{|\{%|<%|%\{|^\s*(?:- )?\$[A-Z_{]|\$\{[^}\n]*: |(?:[\[,]|[^$]\{|":)[^\n]*\$\{|: [%@][A-Z_]+[%@]`,
		"{{",
		"%",
		"$",
		": @",
	)
	observedMark = signOf(`(?m)^\s*"?(?:resourceVersion"?: *["']?\d|uid"?: *["']?[0-9a-f]{8}-)`, "resourceVersion", "uid")
	kindField    = regexp.MustCompile(`^(?:- )?kind: *["']?(\w+)`)
	// These are of kops, eksctl and kubeconfigs.
	otherKindsInUse = []string{"Cluster", "InstanceGroup", "ClusterConfig", "Config"}
)

func namedKinds(head []byte) (kinds []string) {
	const enough = 256
	for line := range bytes.Lines(head) {
		if !bytes.Contains(line[:min(len(line), enough)], []byte("kind")) {
			continue
		}
		if match := kindField.FindSubmatch(line); match != nil {
			kinds = append(kinds, string(match[1]))
		}
	}
	return xslices.SortedSet(kinds)
}

func isKindInUse(kind string) bool {
	return kube.TypeNamed(kind) != nil || slices.Contains(otherKindsInUse, kind) || strings.HasSuffix(kind, "List") ||
		strings.HasSuffix(kind, "Configuration")
}

// isReply reports whether what was read of the file so far came from a cluster or from a tool's output, where no template does.
func (f *file) isReply() bool {
	isReply := f.holdsObserved || f.shape.observed || len(f.read.Lists)+len(f.lists) > 0 || f.isCollected ||
		slices.Contains(f.formats, "AWS") || slices.Contains(f.formats, "Terraform")
	f.read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
		object, ok := record.(kube.Object)
		isReply = isReply || (ok && !object.Metadata().Proposed)
	})
	return isReply
}

// excuseFaults takes back the faults of a file in a folder that is not meant to be applied as it stands.
// It reports whether the whole file is skipped for that.
func (f *file) excuseFaults() bool {
	isPlainFault := func(err error) bool { return errors.As(err, new(*lineError)) && !errors.As(err, new(limitError)) }
	if f.Named || len(f.faults) == 0 || f.part.Place.Certain || f.isReply() ||
		slices.ContainsFunc(f.faults, func(err error) bool { return !isPlainFault(err) }) {
		return false
	}
	switch {
	case f.shape.templated && f.shape.familiar && !errors.Is(f.faults[0], errCutShort):
		f.skipAsUnrendered()
		return true
	case !slices.ContainsFunc(f.faults, func(err error) bool { return !errors.Is(err, kube.ErrNameless) }):
		f.faults = nil
		f.note(errFragment.Error())
	case len(f.shape.kinds) > 0 && !slices.ContainsFunc(f.shape.kinds, isKindInUse):
		f.faults = []error{skip("damaged, and of a kind that no check uses (" + f.faults[0].Error() + ")")}
	}
	return false
}

var unrenderedGap = &fact.Gap{
	Needs: "the objects in templates and patches",
	Get:   "pipe the output of helm template, kubectl kustomize or envsubst to kubeseam check -", Tried: true,
}

// skipAsUnrendered forgets all that the file gave, and leaves the kinds that it names undecided.
func (f *file) skipAsUnrendered() {
	f.forget()
	for _, name := range f.shape.kinds {
		if t := kube.TypeNamed(name); t != nil {
			kind := t.Kind
			f.read.PassOver(kind, unrenderedGap)
		}
	}
}

func (f *file) forget() {
	*f.read = snapshot.Read{
		Source:  f.read.Source,
		Archive: f.read.Archive,
		Format:  snapshot.Unrendered,
		Status:  snapshot.StatusSkipped,
		Detail:  errUnrendered.Error(),
	}
	f.part = nodefiles.NewPart(f.read)
	f.parts = nil
	f.faults = nil
	f.lists = nil
	f.specs = nil
}

func (f *file) path() string { return path.Clean(filepath.ToSlash(f.Name)) }

// settleCharts skips the templates and values of Helm's charts, even those that happen to parse.
// What helm template --output-dir writes has a folder named templates too, and no Chart.yaml beside it.
func settleCharts(files []*file) {
	isChart := map[string]bool{}
	for _, f := range files {
		if path.Base(f.path()) == "Chart.yaml" {
			isChart[path.Dir(f.path())] = true
		}
	}
	if len(isChart) == 0 {
		return
	}
	for _, f := range files {
		name := path.Base(f.path())
		isOfChart := isChart[path.Dir(f.path())] && (name == "Chart.yaml" || strings.HasPrefix(name, "values"))
		for folder := path.Dir(f.path()); folder != path.Dir(folder); folder = path.Dir(folder) {
			isOfChart = isOfChart || (path.Base(folder) == "templates" && isChart[path.Dir(folder)])
		}
		if isOfChart && !f.Named {
			f.skipAsUnrendered()
		}
	}
}
