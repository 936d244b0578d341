package collected_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func unpacked(t *testing.T, version int, name string) fstest.MapFS {
	t.Helper()
	data, err := os.ReadFile(fmt.Sprintf("testdata/version-%d/%s.tar.gz", version, name))
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	files, archive := fstest.MapFS{}, tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive) // the count of records tells of a loss
		files[header.Name] = &fstest.MapFile{Data: content}
	}
	return files
}

// These were collected from the demos, and are never written again. If a record gains a field, this fails until a migration
// supplies it.
func TestEveryVersionOpensWhole(t *testing.T) {
	for version := 1; version <= collected.Version; version++ {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) { expectWhole(t, version) })
	}
}

func expectWhole(t *testing.T, version int) {
	for name, want := range map[string]string{
		"one-subnet": "lb-zone-missing", "two-security-groups": "sg-cluster-tag-ambiguous", "windows-proxy-name": "kube-proxy-name-mismatch",
		"guessed-dns": "cluster-dns-mismatch", "swapped-address": "api-address-mismatch", "challenge-401": "acme-challenge-blocked",
		"stranded-volume": "volume-zone-stranded", "module-upgrade": "plan-duplicates-sg-rule",
	} {
		input := testcluster.Read(t, unpacked(t, version, name))
		if lost := input.Reads[0].Lists; len(lost) > 0 {
			t.Errorf("%s lacks %s", name, lost[0].Failure.Needs)
		}
		if findings := check.Run(checks.All(), input.Clusters[0], "").Findings; len(findings) == 0 || findings[0].Check != want {
			t.Errorf("%s: got %+v, want %s", name, findings, want)
		}
	}
}

func TestAFieldThatWasNotKeptIsUnknown(t *testing.T) {
	files := unpacked(t, 1, "one-subnet")
	manifest := files["manifest.json"]
	manifest.Data = bytes.ReplaceAll(manifest.Data, []byte(`"Outpost",`), nil)
	result := check.Run(checks.All(), testcluster.Read(t, files).Clusters[0], "")
	if !slices.ContainsFunc(result.Unknown, func(u check.Missing) bool {
		return strings.Contains(u.Needs, "with Outpost, which the snapshot did not keep")
	}) {
		t.Errorf("got %+v", result.Unknown)
	}
}
