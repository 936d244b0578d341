// Package manual_test holds README.md and docs/ to what the program does.
package manual_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const repository = "../.."

type page struct {
	path   string
	source []byte
	tree   ast.Node
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func readPage(t *testing.T, path string) page {
	source := must(os.ReadFile(path))(t)
	return page{path, source, goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))}
}

// manual returns the README, and then the other pages.
func manual(t *testing.T) []page {
	pages := []page{readPage(t, filepath.Join(repository, "README.md"))}
	for _, path := range must(filepath.Glob(filepath.Join(repository, "docs", "*.md")))(t) {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

func nodesOf[T ast.Node](parent ast.Node) (found []T) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(T); ok {
			found = append(found, node)
		}
		found = append(found, nodesOf[T](child)...)
	}
	return found
}
