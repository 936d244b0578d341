package source_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

var update = flag.Bool("update", false, "write the lists in "+manual+" again; read what that adds")

const manual, generated = "../../docs/kept-fields.md", "<!-- The rest is written by: go test ./internal/source -update -->\n"

func (s sample) read(t *testing.T) source.Input {
	var data []byte
	if text, ok := s.content.(string); ok {
		data = []byte(text)
	} else {
		for _, document := range s.content.([]any) {
			if s.wrap != nil {
				document = s.wrap(document)
			}
			raw, err := json.Marshal(document)
			if err != nil {
				t.Fatal(err)
			}
			data = append(append(data, raw...), '\n')
		}
	}
	found, err := files.FindIn(fstest.MapFS{s.name: {Data: data}, "other.json": {Data: []byte(s.beside)}})
	if err != nil {
		t.Fatal(err)
	}
	input, err := source.Gather(t.Context(), source.Options{Files: found})
	if err != nil {
		t.Fatal(err)
	}
	return input
}

// outputsOf returns the text of the input's snapshot, and of its report.
func outputsOf(t *testing.T, input source.Input) string {
	var zipped, text bytes.Buffer
	if err := collected.Write(&zipped, input.Reads, collected.Header{}); err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(&zipped)
	if err == nil {
		_, err = io.Copy(&text, unzipped) //nolint:gosec // It was made just above.
	}
	for _, cluster := range input.Clusters {
		if err == nil {
			err = report.New(check.Run(checks.All(), cluster, ""), input.Reads).WriteJSON(&text)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.ToLower(text.String())
}

// A list is keys by which a field is kept, wherever it stands.
type list struct {
	title string
	keys  []string
}

func keyLists() []list {
	tags, prefixes := aws.KeptTags()
	for _, prefix := range prefixes {
		tags = append(tags, prefix+"*")
	}
	kept := kube.Kept()
	return []list{
		{
			"Tags",
			tags,
		},
		{"Annotations", kept.Annotations},
		{"Settings of ingress-nginx, as annotations and in its ConfigMap", kept.Nginx},
		{"Settings of Cilium", kept.Cilium},
		{"Variables of containers", kept.Variables},
		{"Flags of containers", kept.Flags},
		{"Flags of the kubelet and kube-proxy", cmdline.InUse()},
	}
}

// keyed holds the fields whose members go by those keys.
var keyed = strings.Fields(
	"Tags annotations data env args command flags kubeletExtraArgs configurationValues configuration_values")

// place returns the row and the name that a field has in the manual.
func place(row string, path []string, isListed map[string]bool) (string, string) {
	path = slices.Clone(path)
	for i, name := range path {
		if name == "x" {
			path[i] = "*"
		} else if i > 0 && i == len(path)-1 && isListed[strings.TrimLeft(name, "-")] && slices.Contains(keyed, path[i-1]) {
			path[i] = "LISTED"
		}
	}
	field := strings.Join(path, ".")
	if rest, isTemplate := strings.CutPrefix(field, "spec.template."); isTemplate &&
		slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet"}, row) {
		row, field = "Pod", rest
	}
	isOfEveryObject := field == "kind" || field == "apiVersion" || strings.HasPrefix(field, "metadata.")
	if isOfEveryObject && !strings.Contains(field, "/") && kube.TypeNamed(strings.Fields(row)[0]) != nil {
		row = "Every Kubernetes object"
	}
	if rest, ok := strings.CutPrefix(row, "AWS: "); ok {
		field = strings.TrimPrefix(field, rest+".")
	}
	// A term is all text, and its parts would fill the page.
	if head, _, isTerm := strings.Cut(field, ".nodeSelectorTerms."); isTerm {
		field = head + ".nodeSelectorTerms"
	}
	return row, field
}

// The manual's list is all the ways from an input to an output, and no more.
func TestASecretGetsOutOnlyThroughAListedField(t *testing.T) {
	isListed := map[string]bool{}
	for _, l := range keyLists() {
		for _, key := range l.keys {
			isListed[key] = true
		}
	}
	var mu sync.Mutex
	rows, planted := map[string]map[string]bool{}, 0
	t.Run("plant", func(t *testing.T) {
		for _, s := range allSamples(t) {
			t.Run(s.row, func(t *testing.T) {
				t.Parallel()
				plant(s.content, nil, func(text any) { s.content = text }, func(path []string) {
					getsOut := strings.Contains(outputsOf(t, s.read(t)), secret)
					row, field := place(s.row, path, isListed)
					mu.Lock()
					defer mu.Unlock()
					if planted++; rows[row] == nil {
						rows[row] = map[string]bool{}
					}
					if getsOut {
						rows[row][field] = true
					}
				})
			})
		}
	})
	t.Logf("the secret was in %d fields", planted)
	expectManual(t, render(rows))
}

func render(rows map[string]map[string]bool) string {
	spans := func(words []string) string {
		if len(words) == 0 {
			return "none"
		}
		return "`" + strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), "` `") + "`"
	}
	text := "\n## Keys\n\n| Of | Kept |\n|---|---|\n"
	for _, l := range keyLists() {
		text += fmt.Sprintf("| %s | %s |\n", l.title, spans(l.keys))
	}
	text += "\n## Fields\n\n| Input | Kept |\n|---|---|\n"
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		text += fmt.Sprintf("| %s | %s |\n", row, spans(slices.Collect(maps.Keys(rows[row]))))
	}
	return text
}

func expectManual(t *testing.T, want string) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	head, got, _ := strings.Cut(string(page), generated)
	if *update {
		if err := os.WriteFile(manual, []byte(head+generated+want), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for line := range strings.Lines(want) {
		if !strings.Contains(got, line) {
			t.Errorf("%s lacks the row:\n%s", manual, line)
		}
	}
	if got != want {
		t.Errorf("%s is not what gets out", manual)
	}
}

// A kind without a sample would have fields that nobody has tried.
func TestEveryKindHasASample(t *testing.T) {
	isShown := map[snapshot.Kind]bool{}
	for _, s := range allSamples(t) {
		for _, read := range s.read(t).Reads {
			if read.Fatal {
				t.Errorf("%s: %s", s.row, read.Detail)
			}
			read.EachRecord(func(kind snapshot.Kind, _ snapshot.Record) { isShown[kind] = true })
		}
	}
	for _, kind := range snapshot.Kinds() {
		// A challenge's answer is a status code, from --probe, and fillings, rollouts and upgrades are worked out.
		// Only a live read has SettingMaps, which hold a part of what ConfigMaps do.
		if !isShown[kind] && kind != kube.SettingMaps && kind != kube.ChallengeAnswers && kind != iac.Fillings &&
			kind != kube.Rollouts && kind != kube.Upgrades {
			t.Errorf("no sample has %s", kind.Name())
		}
	}
}
