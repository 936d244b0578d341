package webpage

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/report/picture"
)

// A page is what the templates show.
type page struct {
	*report.Report
	// About names the clusters, or the subject of why.
	About   string
	Verdict verdict
	findings
	coverage
	Pictures []drawn
	// Why is nil in the report of check.
	Why *answer
}

// A drawn picture knows its place, and the findings that an unmarked part would otherwise seem to deny.
type drawn struct {
	*picture.Picture
	Number  int
	Unshown excerpt[*card]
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
	var clusters []string
	for _, outcome := range r.Checks {
		clusters = append(clusters, outcome.Cluster)
	}
	clusters = slices.Compact(clusters)
	isFleet := len(clusters) > 1
	if isFleet {
		for i, name := range clusters {
			clusters[i] = clusterName(name)
		}
	}
	p := &page{Report: r, About: prose.Some(clusters, mostNames), findings: newFindings(r, isFleet), coverage: newCoverage(r, isFleet)}
	p.Verdict = p.judge()
	p.draw()
	return p
}

func clusterName(name string) string { return cmp.Or(name, "the cluster without a name") }

func (p *page) draw() {
	const mostUnshown = 8
	marked := p.numberedFindings()
	for _, cluster := range p.Clusters {
		if cluster.After.Cluster.Gone {
			continue
		}
		d := drawn{Picture: picture.Draw(cluster.After, marked), Number: len(p.Pictures) + 1}
		if len(d.Zones) == 0 {
			continue
		}
		var unshown []*card
		for _, c := range p.numbered {
			if d.Shows(c.ID) {
				c.Picture = d.Number
			} else if c.Cluster == d.Cluster {
				unshown = append(unshown, c)
			}
		}
		d.Unshown = cut(unshown, mostUnshown)
		p.Pictures = append(p.Pictures, d)
	}
}
