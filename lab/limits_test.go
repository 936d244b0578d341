package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// repeated returns a gzip stream of a head, and then of about so many MiB of a unit. Streams can be joined, so one is made and
// repeated.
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
		{"object.json.gz", repeated(list+`{"a": "`, "x", 1<<10), "limit of 16 MiB"},
		{"object.yaml.gz", repeated(pod+"data:\n", "  a: b\n", 1<<10), "limit of 500,000 values"},
		{"aliases.yaml", aliases, "limit of 500,000 values"},
		{"untyped.json.gz", repeated(list, "{},", 1<<10), "limit of 64 MiB"},
		{"malformed.json.gz", repeated(list, `{"apiVersion": "v1", "kind": "Pod"},`, 1<<10), "limit of 1,000"},
		{"deep.json", list + strings.Repeat("[", 1<<20), "limit of 200"},
		{"deep.yaml", pod + "spec: " + strings.Repeat("[", 1<<18), "limit of 200"},
	} {
		t.Run(input.name, func(t *testing.T) {
			if input.content != "" {
				must(0, os.WriteFile(dir+"/"+input.name, []byte(input.content), 0o600))(t)
			}
			run(
				t,
				exec.CommandContext(t.Context(), "prlimit", fmt.Sprint("--data=", 1<<30), "kubeseam", "check",
					dir+"/"+input.name),
			).expect(t, 2, input.says)
		})
	}
}

// Each of these is a few megabytes, and once took more than the cap. It has to end in a report, or by a limit.
func TestInputBelowTheLimitsFitsInMemory(t *testing.T) {
	const yamlPod, jsonPod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n", `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [`
	// With an anchor, a list is one object.
	anchored := func(pods int) string {
		var list strings.Builder
		list.WriteString("apiVersion: v1\nkind: List\nitems:\n- &first {apiVersion: v1, kind: Pod, metadata: {name: first}}\n")
		for i := range pods {
			fmt.Fprintf(
				&list,
				"- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: p%d\n  spec:\n    containers:\n    - name: a\n      image: b\n",
				i,
			)
		}
		return list.String()
	}
	dir, pods := t.TempDir(), swellingPods()
	for _, pod := range pods {
		pod.APIVersion, pod.Kind = "v1", "Pod"
	}
	writeFile(t, dir+"/pod.yaml", yamlPod)
	for _, input := range []struct{ name, content, limit string }{
		{"variables", string(must(json.Marshal(pods))(t)), ""},
		{"a list with an anchor", anchored(25_000), ""},
		{"such a list past the limit", anchored(300_000), "limit of 500,000 values"},
		{"an object at the limit", yamlPod + "extra:\n" + strings.Repeat("- a: 1\n", 150_000), ""},
		{"an object past it", yamlPod + "extra:\n" + strings.Repeat("- a: 1\n", 3_000_000), "limit of 500,000 values"},
		{"containers at the limit", jsonPod + strings.Repeat("{},", 499_000) + "{}]}}", ""},
		{"containers past it", jsonPod + strings.Repeat("{},", 5_000_000) + "{}]}}", "limit of 500,000 values"},
		{"ignore", strings.Repeat("- {check: lb-unowned, subject: service/shop/web, reason: known}\n", 480_000), "limit of 1 MiB"},
	} {
		t.Run(input.name, func(t *testing.T) {
			args := []string{fmt.Sprint("--data=", 1<<30), "kubeseam", "check", dir + "/" + input.name}
			if writeFile(t, args[3], input.content); input.name == "ignore" {
				args = append(args[:3], dir+"/pod.yaml", "--ignore-file", dir+"/ignore")
			}
			got := run(t, exec.CommandContext(t.Context(), "prlimit", args...))
			if input.limit != "" {
				got.expect(t, 2, input.limit)
			} else {
				got.expect(t, 3, "Nothing could be decided") // pods alone decide no check
			}
		})
	}
}
