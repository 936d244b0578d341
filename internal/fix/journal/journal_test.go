package journal

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kubeseam/kubeseam/internal/edit"
)

const fixture = "testdata/version-1.json"

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestVersion1OpensWhole(t *testing.T) {
	j, err := Open(fixture)
	if err != nil {
		t.Fatal(err)
	}
	if first := j.Fixes[0].Entries[0]; first.Old != edit.To("") || j.Fixes[0].Entries[1].New != edit.None || !j.IsUnfinished() {
		t.Errorf("an empty value and none are mixed up, or the states are lost: %+v", first)
	}
	j.Path = filepath.Join(t.TempDir(), "copy.json")
	if err := j.Save(); err != nil {
		t.Fatal(err)
	}
	if got := read(t, j.Path); got != read(t, fixture) {
		t.Errorf("saved again it is:\n%s", got)
	}
	if info, err := os.Stat(j.Path); runtime.GOOS != "windows" && (err != nil || info.Mode().Perm() != 0o600) {
		t.Errorf("its mode is not 0600: %v %v", info, err)
	}
}

func TestDamageIsRefusedWithItsCause(t *testing.T) {
	whole := read(t, fixture)
	change := func(old, with string) string { return strings.Replace(whole, old, with, 1) }
	for says, text := range map[string]string{
		"journal.json:1: the journal is damaged":  "",
		"journal.json:11: the journal is damaged": whole[:strings.Index(whole, `"ops"`)],
		"is not a journal":                        `{"schema": 1}`,
		"from a newer release":                    change(`"version": 1`, `"version": 2, "more": true`),
		"it has no version":                       change(`"version": 1`, `"version": 0`),
		`unknown field "olld"`:                    change(`"old"`, `"olld"`),
		`the kind "tags"`:                         change(`"tag"`, `"tags"`),
		`"secret/a/b" is no target`:               change("subnet/subnet-0a", "secret/a/b"),
		`has the state "dne"`:                     change(`"done"`, `"dne"`),
		"is no security group rule":               change("ingress udp", "udp"),
		"does not say where subnet/subnet-0a is":  change(`"123456789012"`, `""`),
		"a fix or a change is null":               change(`"changes": [`, `"changes": [null,`),
		"cannot unmarshal number":                 change(`"new": "1"`, `"new": 1`),
	} {
		path := filepath.Join(t.TempDir(), "journal.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestTheLastIsTheLatestRun(t *testing.T) {
	folder := Folder(filepath.Join(t.TempDir(), "journals"))
	if _, err := folder.Last(); !errors.Is(err, ErrNone) {
		t.Fatalf("got %v", err)
	}
	unlock, err := folder.Lock()
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	if _, err := folder.Lock(); err == nil {
		t.Error("a second run gets the lock too")
	}
	noon := time.Date(2026, 3, 5, 12, 0, 0, 0, time.UTC)
	for i, now := range []time.Time{noon, noon, noon.Add(-time.Hour)} {
		j := folder.New(Place{Host: "a"}, now)
		j.Fixes = []*Fix{{Finding: string(rune('a' + i))}}
		if err := j.Save(); err != nil {
			t.Fatal(err)
		}
		if last, err := folder.Last(); err != nil || last.Fixes[0].Finding != j.Fixes[0].Finding {
			t.Errorf("after run %d: %+v, %v", i, last, err)
		}
		if _, err := folder.Named(filepath.Base(j.Path)); err != nil {
			t.Error(err)
		}
	}
}

func TestPlaces(t *testing.T) {
	was := Place{Cluster: "prod", ClusterID: "1", Server: "https://a", Account: "1", Region: "us-east-1", Host: "a"}
	for now, differs := range map[Place]bool{
		{}: false, {ClusterID: "1", Server: "https://tunnel"}: false, {Server: "https://a"}: false,
		{ClusterID: "2", Server: "https://a"}: true, {Server: "https://b"}: true, {Account: "2"}: true, {Region: "eu-west-1"}: true, {Cluster: "staging"}: true, {Host: "b"}: true,
	} {
		if err := was.Differs(now); (err != nil) != differs {
			t.Errorf("%+v: %v", now, err)
		}
	}
}
