package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Cluster is one row of the table that opens a report on several.
type Cluster struct {
	Name          string   `json:"name,omitempty"`
	Context       string   `json:"context,omitempty"`
	OtherContexts []string `json:"otherContexts,omitempty"`
	Region        string   `json:"region,omitempty"`
	Version       string   `json:"version,omitempty"`
	// Errors, Warnings and Notes count its open findings, without their symptoms. Undecided counts checks.
	Errors    int `json:"errors"`
	Warnings  int `json:"warnings"`
	Notes     int `json:"notes"`
	Undecided int `json:"undecided"`
	// Failure says why it could not be read in full, or is "".
	Failure string `json:"failure,omitempty"`

	// Label is what people read: its name, or its context where the name is missing or another's too.
	Label string `json:"-"`

	decidesNothing bool
}

// A clusterKey tells one of a report's clusters from the others.
type clusterKey struct{ cluster, context string }

func keyOf(c snapshot.Change) clusterKey {
	return clusterKey{c.After.Name.Or(""), c.Member.ContextName()}
}

// AddFleet gives the report its table, if it has several clusters or was asked for as a fleet.
func (r *Report) AddFleet() {
	if len(r.Clusters) == 0 || len(r.Clusters) == 1 && r.Clusters[0].Member == nil {
		return
	}
	findings := xslices.GroupBy(r.Findings, func(f check.Finding) clusterKey { return clusterKey{f.Cluster, f.Context} })
	outcomes := xslices.GroupBy(r.Checks, func(o check.Outcome) clusterKey { return clusterKey{o.Cluster, o.Context} })
	unknown := xslices.GroupBy(r.Unknown, func(u check.Missing) clusterKey { return clusterKey{u.Cluster, u.Context} })
	reads := xslices.GroupBy(r.reads, (*snapshot.Read).Member)
	namesakes := xslices.GroupBy(r.Clusters, func(c snapshot.Change) string { return keyOf(c).cluster })
	isListed := map[clusterKey]bool{}
	for _, c := range r.Clusters {
		at := keyOf(c)
		if isListed[at] {
			continue // nothing tells apart the findings of two saved clusters without a name
		}
		isListed[at] = true
		row := Cluster{Name: at.cluster, Context: at.context, Region: c.After.Region, Label: at.cluster}
		if plane, ok := releases.ControlPlane(cmp.Or(c.Before, c.After)).Get(); ok {
			row.Version = compat.Name(plane.Minor)
		}
		row.count(findings[at], unknown[at], outcomes[at])
		if c.Member != nil {
			row.OtherContexts = c.Member.OtherContexts
			if causes, isFatal := Shortfall(reads[c.Member]); isFatal {
				row.Failure = causes
			}
			if at.cluster == "" || len(namesakes[at.cluster]) > 1 {
				row.Label = at.context
			}
		}
		r.Fleet = append(r.Fleet, row)
	}
	r.keepLabelsApart()
}

// keepLabelsApart is for a context that has the name of another context's cluster.
func (r *Report) keepLabelsApart() {
	if labels := xslices.Map(r.Fleet, func(c Cluster) string { return c.Label }); len(xslices.Distinct(labels)) < len(labels) {
		for i := range r.Fleet {
			r.Fleet[i].Label = r.Fleet[i].Context
		}
	}
}

func (c *Cluster) count(findings []check.Finding, unknown []check.Missing, outcomes []check.Outcome) {
	open := bySeverity(xslices.Filter(findings, func(f check.Finding) bool { return f.Counts() && f.CausedBy == "" }))
	c.Errors, c.Warnings, c.Notes = open[check.Error], open[check.Warning], open[check.Note]
	c.Undecided = len(xslices.GroupBy(unknown, func(u check.Missing) string { return u.Check }))
	c.decidesNothing = check.DecidesNothing(outcomes)
}

// Shortfall says in one line what kept a cluster from being read in full, or is "". A side that is not configured is not fatal.
func Shortfall(reads snapshot.Reads) (causes string, isFatal bool) {
	var all []string
	for _, read := range reads {
		if read.Fatal || read.Live && !read.Routine && read.Status == snapshot.StatusSkipped {
			all = xslices.AppendNew(all, read.Detail)
		}
		isFatal = isFatal || read.Fatal
	}
	if !isFatal && !slices.ContainsFunc(reads, (*snapshot.Read).Yields) {
		all, isFatal = append(all, "nothing to check"), true
	}
	const mostCauses = 3
	if len(all) > mostCauses {
		all = append(all[:mostCauses], "and more, which -o json lists")
	}
	return strings.Join(all, "; "), isFatal
}

// Verdict sums the cluster up in a few words.
func (c Cluster) Verdict() string {
	found := describeCounts(map[check.Severity]int{check.Error: c.Errors, check.Warning: c.Warnings, check.Note: c.Notes})
	switch {
	case c.Failure != "" && found != "":
		return "read failed; " + found
	case c.Failure != "":
		return "read failed"
	case found == "" && c.decidesNothing:
		return "nothing decided"
	}
	return cmp.Or(found, "none")
}

// Table returns the headings of the table of clusters, and a row for each. A column that no cluster fills is left out.
func (r *Report) Table() (headings []string, rows [][]string) {
	rows = make([][]string, len(r.Fleet))
	add := func(heading string, cell func(Cluster) string) {
		if cells := xslices.Map(r.Fleet, cell); strings.Join(cells, "") != "" {
			headings = append(headings, heading)
			for i := range rows {
				rows[i] = append(rows[i], cmp.Or(cells[i], "-"))
			}
		}
	}
	add("Cluster", func(c Cluster) string { return cmp.Or(c.Label, "without a name") })
	add("Findings", Cluster.Verdict)
	add("Undecided", func(c Cluster) string { return strconv.Itoa(c.Undecided) })
	add("Version", func(c Cluster) string { return c.Version })
	add("Region", func(c Cluster) string { return c.Region })
	if slices.ContainsFunc(r.Fleet, func(c Cluster) bool { return c.Context != c.Label || c.OtherContexts != nil }) {
		add("Context", func(c Cluster) string { return strings.Join(append([]string{c.Context}, c.OtherContexts...), ", ") })
	}
	return headings, rows
}

// LabelOf returns what the report calls one of its clusters.
func (r *Report) LabelOf(c snapshot.Change) string { return r.label(keyOf(c)) }

func (r *Report) label(at clusterKey) string {
	if row, ok := xslices.Find(r.Fleet, func(c Cluster) bool { return at.context != "" && c.Context == at.context }); ok {
		return row.Label
	}
	return at.cluster
}

// labelled returns a copy in which each cluster goes by its label, and no two findings have one id. Every format but JSON
// shows that, and so need not know of contexts.
func (r *Report) labelled() *Report {
	if !slices.ContainsFunc(r.Fleet, func(c Cluster) bool { return c.Context != "" }) {
		return r
	}
	own := *r
	own.Findings = xslices.Map(r.Findings, func(f check.Finding) check.Finding {
		at := clusterKey{f.Cluster, f.Context}
		f.Cluster, f.ID, f.CausedBy = r.label(at), r.uniqueID(at, f.ID), r.uniqueID(at, f.CausedBy)
		return f
	})
	own.Unknown = xslices.Map(r.Unknown, func(u check.Missing) check.Missing {
		u.Cluster = r.label(clusterKey{u.Cluster, u.Context})
		return u
	})
	own.Checks = xslices.Map(r.Checks, func(o check.Outcome) check.Outcome {
		o.Cluster = r.label(clusterKey{o.Cluster, o.Context})
		return o
	})
	own.Upgrades = xslices.Map(r.Upgrades, func(u Upgrade) Upgrade {
		at := clusterKey{u.Cluster, u.Context}
		u.Cluster = r.label(at)
		u.Tasks = xslices.Map(u.Tasks, func(t Task) Task {
			t.Findings = xslices.Map(t.Findings, func(id string) string { return r.uniqueID(at, id) })
			return t
		})
		return u
	})
	own.Inputs = xslices.Map(r.Inputs, func(in Input) Input {
		in.Source += inCluster(r.label(clusterKey{context: in.Context}))
		return in
	})
	return &own
}

func (r *Report) uniqueID(at clusterKey, id string) string {
	if id == "" || r.label(at) == at.cluster {
		return id
	}
	return fmt.Sprintf("%s-%.4x", id, sha256.Sum256([]byte(at.context)))
}

// scope says, after a count of findings, which clusters that is of.
func (r *Report) scope(quote func(string) string) string {
	names := r.clusters()
	failed := len(xslices.Filter(r.Fleet, func(c Cluster) bool { return c.Failure != "" }))
	switch {
	case len(names) > 1 && failed > 0:
		return fmt.Sprintf(" in %d clusters, of which %d could not be read in full", len(names), failed)
	case len(names) > 1:
		return " in " + prose.Count(len(names), "cluster")
	case len(names) == 1 && names[0] != "":
		return " in " + quote(names[0])
	}
	return ""
}
