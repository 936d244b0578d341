package webpage

import (
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An order is the work that upgrades one cluster.
type order struct {
	Title string
	Tasks []task
}

type task struct {
	Text     string
	Findings excerpt[mention]
	Commands excerpt[shell.Command]
}

// A mention is a line on a finding. ID is "" if the page does not show that.
type mention struct{ ID, Text string }

// Orders returns one for each cluster whose version changes.
func (p *page) Orders() []order {
	return xslices.Map(p.Upgrades, func(u report.Upgrade) order { return order{u.Title(), xslices.Map(u.Tasks, p.task)} })
}

func (p *page) task(t report.Task) task {
	mentions := make([]mention, len(t.Items))
	for i, text := range t.Items {
		if mentions[i].Text = text; p.byID[t.Findings[i]] != nil {
			mentions[i].ID = p.byID[t.Findings[i]].ID
		}
	}
	return task{t.Text, cut(mentions, mostEvidence), cut(t.Commands, mostCommands)}
}
