package webpage

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A page is what the markup shows.
type page struct {
	*report.Report
	// About names the clusters, or the subject of why.
	About   string
	Verdict verdict
	findings
	coverage
	Pictures []drawn
	// Crashes holds the panics of drawing, which are bugs.
	Crashes []string
	// Why is nil in the report of check.
	Why *answer
	// Reach is nil but in the report of reach.
	Reach *connection
}

// An excerpt is the start of a list, and the length of the rest.
type excerpt[T any] struct {
	Items []T
	More  int
}

func cut[T any](items []T, most int) excerpt[T] {
	most = min(most, len(items))
	return excerpt[T]{items[:most], len(items) - most}
}

const mostNames = 3

func newPage(r *report.Report) *page {
	r = r.Folded()
	clusters := xslices.Map(r.Checks, func(outcome check.Outcome) string { return outcome.Cluster })
	clusters = slices.Compact(clusters)
	isFleet := len(clusters) > 1
	if isFleet {
		for i, name := range clusters {
			clusters[i] = clusterName(name)
		}
	}
	p := &page{
		Report:   r,
		About:    prose.Some(clusters, mostNames),
		findings: newFindings(r, isFleet),
		coverage: newCoverage(r, isFleet),
	}
	p.Verdict = p.judge()
	for _, cluster := range r.Clusters {
		p.draw(cluster.After, r.LabelOf(cluster))
	}
	return p
}

func clusterName(name string) string { return cmp.Or(name, "the cluster without a name") }
