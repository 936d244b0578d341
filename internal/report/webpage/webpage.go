// Package webpage writes a report as one HTML file that asks for nothing else.
package webpage

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"sync"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
)

var (
	//go:embed assets/*.html
	templateFiles embed.FS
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
	if err := templates().ExecuteTemplate(out, "page.html", p); err != nil {
		return err
	}
	return out.Flush()
}

// The templates escape markup by themselves. Users' text also goes through plain, for the marks that reorder or hide it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"plain":  func(value any) string { return report.Plain(fmt.Sprint(value)) },
		"count":  prose.Count,
		"list":   prose.List,
		"policy": policy,
		"style":  func() template.CSS { return template.CSS(style) }, //nolint:gosec // An embedded file.
		"script": func() template.JS { return template.JS(script) },  //nolint:gosec // An embedded file.
	}).ParseFS(templateFiles, "assets/*.html"))
})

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
