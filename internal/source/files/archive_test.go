package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const packedNode = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"worker","resourceVersion":"1"}}`

// tarred packs names and contents, given in turn.
func tarred(t *testing.T, pairs ...string) string {
	t.Helper()
	var out strings.Builder
	archive := tar.NewWriter(&out)
	for pair := range slices.Chunk(pairs, 2) {
		err := archive.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))})
		if _, written := io.WriteString(archive, pair[1]); err != nil || written != nil {
			t.Fatal(err, written)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func zipped(t *testing.T, pairs ...string) string {
	t.Helper()
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for pair := range slices.Chunk(pairs, 2) {
		entry, err := archive.Create(pair[0])
		if err == nil {
			_, err = io.WriteString(entry, pair[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func gzipped(t *testing.T, content string) string {
	t.Helper()
	var out strings.Builder
	writer := gzip.NewWriter(&out)
	_, err := io.WriteString(writer, content)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func readPacked(t *testing.T, content string) []*snapshot.Read {
	t.Helper()
	return Read(t.Context(), Find([]string{"-"}, strings.NewReader(content)), Options{})
}

func TestArchivesAreReadInPlace(t *testing.T) {
	for name, c := range map[string]struct{ content, source string }{
		"gzip":                  {gzipped(t, packedNode), "stdin"},
		"tar":                   {tarred(t, "./k8s/node.json", packedNode), "stdin/k8s/node.json"},
		"tar.gz":                {gzipped(t, tarred(t, ".git/copy.json", packedNode, "node.json", packedNode)), "stdin/node.json"},
		"zip from Windows":      {zipped(t, `k8s\node.json`, packedNode), "stdin/k8s/node.json"},
		"bundles in a zip":      {zipped(t, "a.tgz", gzipped(t, tarred(t, "node.gz", gzipped(t, packedNode)))), "stdin/a.tgz/node.gz"},
		"a name that leads out": {tarred(t, "../../etc/node.json", packedNode), "stdin/etc/node.json"},
	} {
		reads := readPacked(t, c.content)
		if len(reads) != 1 || reads[0].Source != c.source || len(reads[0].Records[kube.Nodes]) != 1 {
			t.Errorf("%s: got %d reads, the first %+v", name, len(reads), reads[0])
		}
	}
}

func TestAZipOnDiskLeavesNothingBesideIt(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "saved.zip"), []byte(zipped(t, "notes.txt", "hello", "node.json", packedNode)),
		0o600); err != nil {
		t.Fatal(err)
	}
	reads := Read(t.Context(), Find([]string{folder}, nil), Options{})
	if len(reads) != 2 || reads[0].Status != snapshot.StatusSkipped || reads[0].Fatal || reads[1].Status != snapshot.StatusRead {
		t.Errorf("got %+v", reads)
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}

func TestFaultyArchivesSayWhy(t *testing.T) {
	bundle := gzipped(t, tarred(t, "node.json", packedNode))
	wrongSum := []byte(bundle)
	wrongSum[len(wrongSum)-5] ^= 1
	nested := packedNode
	for range maxArchiveDepth + 1 {
		nested = gzipped(t, nested)
	}
	var huge bytes.Buffer
	if err := tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: maxUnpackedSize + 1}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ content, says string }{
		{bundle[:len(bundle)-12], "cut short"},
		{tarred(t, "node.json", packedNode)[:540], "cut short"},
		{gzipped(t, packedNode)[:40], "cut short"},
		{zipped(t, "node.json", packedNode)[:80], "cut short or damaged"},
		{string(wrongSum), "checksum"},
		{nested, "nested"},
		{huge.String(), "16 GiB"},
		{zipped(t, "tfplan", "\x08\x03", "tfstate", packedNode), "terraform show -json"},
	} {
		reads := readPacked(t, c.content)
		if last := reads[len(reads)-1]; !last.Fatal || !strings.Contains(last.Detail, c.says) {
			t.Errorf("want %q, got %+v", c.says, last)
		}
	}
}

func TestTheLimitsCoverAnArchiveAsAWhole(t *testing.T) {
	padded := packedNode + strings.Repeat(" ", 600)
	content := zipped(t, "a", padded, "b", padded, "c", padded)
	for want, u := range map[error]*unpacker{
		errArchiveTooLarge: {ctx: t.Context(), bytes: 1500, entries: 10},
		errTooManyEntries:  {ctx: t.Context(), bytes: 1 << 20, entries: 2},
	} {
		// The index tells the number of entries before any is read.
		read := map[error]int{errArchiveTooLarge: 2}[want]
		if err := u.read(File{Name: "in"}, strings.NewReader(content), 0); !errors.Is(err, want) || len(u.files) != read {
			t.Errorf("got %v after %d files, want %v after %d", err, len(u.files), want, read)
		}
	}
}

func TestWhatArchiversAddIsPassedOver(t *testing.T) {
	for name, content := range map[string]string{
		"the tar of macOS, from a pipe": gzipped(t, tarred(t, "._node.json", "\x00\x05", "node.json", packedNode)) +
			strings.Repeat("\x00", 512),
		"the Finder": zipped(t, "__MACOSX/a", "\x00\x05", "node.json", packedNode),
		"PowerShell": zipped(t, `saved\`, "", `saved\node.json`, packedNode),
	} {
		if reads := readPacked(t, content); len(reads) != 1 || reads[0].Status != snapshot.StatusRead {
			t.Errorf("%s: %d reads, the last %+v", name, len(reads), reads[len(reads)-1])
		}
	}
}

func TestAnEncryptedEntrySaysSo(t *testing.T) {
	content := []byte(zipped(t, "node.json", packedNode))
	const flagsAt = 8 // in an entry of the index
	content[bytes.Index(content, []byte("PK\x01\x02"))+flagsAt] |= zipEncrypted
	if reads := readPacked(t, string(content)); !reads[0].Fatal || !strings.Contains(reads[0].Detail, "encrypted") {
		t.Errorf("got %+v", reads[0])
	}
}
