package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// repeated returns a gzip stream of a head, and then of about so many MiB of a unit. Streams can be joined, so one is made and repeated.
func repeated(head, unit string, mebibytes int) string {
	zip := func(text string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write([]byte(text)) // a buffer takes all
		_ = w.Close()
		return out.String()
	}
	const block = 16
	return zip(head) + strings.Repeat(zip(strings.Repeat(unit, block<<20/len(unit))), mebibytes/block)
}

func tarHeader(size int64) string {
	var out bytes.Buffer
	_ = tar.NewWriter(&out).WriteHeader(&tar.Header{Name: "a", Size: size, Format: tar.FormatGNU}) // likewise
	return out.String()
}

// The time is only logged. What is tested is that each ends by its limit, and not by the cap on its memory.
func TestInputPastEachLimit(t *testing.T) {
	const list, pod = `{"apiVersion": "v1", "items": [`, "apiVersion: v1\nkind: Pod\n"
	aliases, layers := pod+"a0: &a0 [x, x]\n", "{}"
	for i := 1; i < 40; i++ {
		aliases, layers = aliases+fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1), repeated(layers, "x", 0)
	}
	dir := t.TempDir()
	sh(t, dir, "truncate -s 9G sparse; ln -s a b; ln -s b a")
	for _, input := range []struct{ name, content, says string }{
		{"sparse", "", "limit of 8 GiB"},
		{"a", "", "a loop of symbolic links"},
		{"log.gz", repeated("", "a line of a log\n", 9<<10), "limit of 8 GiB"},
		{"large.tar", tarHeader(17<<30) + "x", "limit of 16 GiB"},
		{"many.tar.gz", repeated("", tarHeader(0), 512), "limit of a million entries"},
		{"layers.gz", layers, "limit of 6"},
		{"object.json.gz", repeated(list+`{"a": "`, "x", 1<<10), "limit of 64 MiB"},
		{"object.yaml.gz", repeated(pod+"data:\n", "  a: b\n", 1<<10), "limit of 64 MiB"},
		{"aliases.yaml", aliases, "limit of 64 MiB"},
		{"untyped.json.gz", repeated(list, "{},", 1<<10), "limit of 64 MiB"},
		{"malformed.json.gz", repeated(list, `{"apiVersion": "v1", "kind": "Pod"},`, 1<<10), "limit of 1,000"},
		{"deep.json", list + strings.Repeat("[", 1<<20), "limit of 200"},
		{"deep.yaml", pod + "spec: " + strings.Repeat("[", 1<<20), "limit of 200"},
	} {
		t.Run(input.name, func(t *testing.T) {
			if input.content != "" {
				must(0, os.WriteFile(dir+"/"+input.name, []byte(input.content), 0o600))(t)
			}
			run(t, exec.CommandContext(t.Context(), "prlimit", fmt.Sprint("--data=", 1<<30), "kubeseam", "check", dir+"/"+input.name)).expect(t, 2, input.says)
		})
	}
}
