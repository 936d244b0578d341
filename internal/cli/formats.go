package cli

import (
	"io"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/webpage"
)

// The values of -o, by command.
var (
	checkFormats = []string{"text", "json", "sarif", "junit", "markdown", "html"}
	whyFormats   = []string{"text", "json", "html"}
	reachFormats = []string{"text", "json", "html"}
	canFormats   = []string{"text", "json"}
	fixFormats   = []string{"text", "json"}
)

func writeReport(w io.Writer, format string, r *report.Report, isEmpty bool) error {
	switch format {
	case "sarif":
		return r.WriteSARIF(w)
	case "junit":
		return r.WriteJUnit(w)
	case "markdown":
		return r.WriteMarkdown(w)
	case "json":
		return r.WriteJSON(w)
	case "html":
		return webpage.Write(w, r)
	default:
		if isEmpty {
			return nil // standard error says why
		}
		return r.WriteText(w, styleOf(w))
	}
}
