package webpage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report/picture"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A drawn picture knows its place, and the findings that its unmarked parts would otherwise seem to deny.
type drawn struct {
	*picture.Picture
	Number  int
	Unshown excerpt[*card]
}

const mostUnshown = 8

func (p *page) draw(s *snapshot.Snapshot, label string) {
	// The picture calls the checks' models, and a bug that only made a check unknown must not cost the whole report.
	defer func() {
		if crash := recover(); crash != nil {
			p.Crashes = append(p.Crashes, fmt.Sprint(crash))
		}
	}()
	if s.Gone {
		return
	}
	// A mark's number is its finding's place, so those of other clusters stay as blanks.
	marked := make([]check.Finding, len(p.numbered))
	for i, c := range p.numbered {
		if own, ok := c.copyIn(label); ok {
			own.ID, own.Cluster = c.ID, s.Name.Or("")
			marked[i] = own
		}
	}
	d := drawn{Picture: picture.Draw(s, marked), Number: len(p.Pictures) + 1}
	d.Cluster = label
	if len(d.Zones) == 0 {
		return
	}
	var unshown []*card
	for _, c := range p.numbered {
		if d.Shows(c.ID) {
			c.Picture = cmp.Or(c.Picture, d.Number)
		} else if _, isOwn := c.copyIn(label); isOwn {
			unshown = append(unshown, c)
		}
	}
	d.Unshown = cut(unshown, mostUnshown)
	p.Pictures = append(p.Pictures, d)
}

// LeadsWithPictures reports whether they come before the findings, which they do only if they help to understand one.
// Those of a fleet would push the findings far down.
func (p *page) LeadsWithPictures() bool {
	return p.Why == nil && p.Fleet == nil && slices.ContainsFunc(p.numbered, func(c *card) bool { return c.Picture > 0 })
}
