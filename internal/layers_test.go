// Package internal_test guards the direction in which data flows.
package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var reachesTheWorld = regexp.MustCompile(
	`^(os|os/.*|net|net/http.*|io/fs|syscall|math/rand.*|k8s\.io/client-go.*|github\.com/aws/.*|.*/internal/(source|cli|report).*)$`,
)

// The conversions need the types of the APIs and the parser of ARNs, which hold no client.
var onlyTypes = regexp.MustCompile(`^github\.com/aws/(aws-sdk-go-v2/service/\w+/types|aws-sdk-go-v2/aws/arn|smithy-go/ptr)$`)

func TestModelsAndChecksDoNoIO(t *testing.T) {
	files := 0
	for _, dir := range []string{"fact", "subject", "hop", "compat", "content", "snapshot", "kinds", "parse", "cluster", "overlay", "edit", "model", "check", "checks"} {
		err := fs.WalkDir(os.DirFS("."), dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			files++
			source, err := fs.ReadFile(os.DirFS("."), path)
			if err != nil {
				return err
			}
			if strings.Contains(string(source), "time.Now(") || strings.Contains(string(source), "time.Since(") {
				t.Errorf("%s reads the time, which only the snapshot's clock may tell", path)
			}
			parsed, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ImportsOnly)
			for _, spec := range parsed.Imports {
				if imported, _ := strconv.Unquote(spec.Path.Value); reachesTheWorld.MatchString(imported) &&
					!onlyTypes.MatchString(imported) {
					t.Errorf("%s imports %s", path, imported)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if files == 0 {
		t.Fatal("no file was looked at")
	}
}
