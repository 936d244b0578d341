// Package webpage writes a report as one HTML file that asks for nothing else.
//
// The markup is built in Go, in the files named for it. Go's template packages call methods by name, so the linker would keep
// every method of every client, and the binary would be almost twice as large.
package webpage

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"

	"github.com/kubeseam/kubeseam/internal/report"
)

var (
	//go:embed assets/symbols.svg
	symbols string
	//go:embed assets/style.css
	style string
	//go:embed assets/script.js
	script string
)

// Write prints the report of check.
func Write(w io.Writer, r *report.Report) error { return render(w, newPage(r)) }

// WriteWhy prints the report of why.
func WriteWhy(w io.Writer, r *report.Why) error { return render(w, newWhyPage(r)) }

func render(w io.Writer, p *page) error {
	out := bufio.NewWriter(w)
	if err := p.show().Render(out); err != nil {
		return err
	}
	return out.Flush()
}

// policy lets the browser use the page's own style and script, and nothing else. The one image is the empty icon, which saves a
// request for one.
func policy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hash(style) + "; script-src " +
		hash(script)
}
