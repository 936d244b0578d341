package webpage

import (
	"io"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/trace"
)

// A connection is what the page of reach has.
type connection struct {
	Remarks []string
	Remedy  []step
	Ways    []way
	// Others counts the paths that are not drawn, since they end as one that is.
	Others int
}

// A way is one path, drawn as two lanes.
type way struct {
	From, To, SeenAs string
	There, Back      []gate
	// All holds both, in the order in which they are met.
	All []gate
}

type gate struct {
	trace.Step
	Number int
	Facts  excerpt[check.Evidence]
}

// WriteReach prints the report of reach.
func WriteReach(w io.Writer, r *report.Ruling) error {
	p := newPage(r.Base)
	p.Reach = &connection{Remarks: append([]string{r.Summary}, r.Assumes...), Remedy: stepsOf(r.Remedy)}
	if len(r.LeftOut) > 0 {
		p.Reach.Remarks = append(p.Reach.Remarks, "This leaves out "+prose.List(r.LeftOut)+".")
	}
	for _, path := range r.Paths {
		if path.IsLikeAnother {
			p.Reach.Others++
			continue
		}
		p.Reach.Ways = append(p.Reach.Ways, newWay(path))
	}
	p.About = p.Reach.Ways[0].From + " to " + p.Reach.Ways[0].To
	p.Verdict = map[trace.Result]verdict{
		trace.Allowed:   {allClear, "The connection is allowed"},
		trace.Refused:   {check.Error.String(), "The connection is refused"},
		trace.Undecided: {unsure, "It is not known whether the connection is allowed"},
	}[r.Answer]
	return render(w, p)
}

func newWay(path trace.Path) way {
	drawn := way{From: path.Source(), To: path.To, SeenAs: path.SeenAs}
	for i, s := range path.Steps {
		g := gate{s, i, cut(s.Evidence, mostEvidence)}
		drawn.All = append(drawn.All, g)
		if s.IsReply {
			drawn.Back = append(drawn.Back, g)
		} else {
			drawn.There = append(drawn.There, g)
		}
	}
	return drawn
}
