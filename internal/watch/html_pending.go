package watch

import (
	"io"

	"github.com/kubeseam/kubeseam/internal/report"
)

func writeHTML(w io.Writer, r *report.Report) error { return r.WriteJSON(w) }
