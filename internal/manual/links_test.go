package manual_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

func (p page) links() (targets []string) {
	for _, link := range nodesOf[*ast.Link](p.tree) {
		targets = append(targets, string(link.Destination))
	}
	for _, image := range nodesOf[*ast.Image](p.tree) {
		targets = append(targets, string(image.Destination))
	}
	return targets
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchors returns those that GitHub gives the page's headings.
func (p page) anchors() (anchors []string) {
	uses := map[string]int{}
	for _, heading := range nodesOf[*ast.Heading](p.tree) {
		var title []byte
		for _, part := range nodesOf[*ast.Text](heading) {
			title = append(title, part.Value(p.source)...)
		}
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(title)), ""), " ", "-")
		if uses[anchor]++; uses[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, uses[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links() {
			target, path := must(url.Parse(link))(t), p.path
			if target.IsAbs() {
				continue
			} else if target.Path != "" {
				path = filepath.Join(filepath.Dir(p.path), target.Path)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s, which is not there", p.path, link)
			} else if target.Fragment != "" && !slices.Contains(readPage(t, path).anchors(), target.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", p.path, link)
			}
		}
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	pages := manual(t)
	for _, p := range pages[1:] {
		if link := "docs/" + filepath.Base(p.path); !slices.Contains(pages[0].links(), link) {
			t.Errorf("no link leads to %s", link)
		}
	}
}
