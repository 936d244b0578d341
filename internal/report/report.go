// Package report prints what a run found.
package report

import (
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// SchemaVersion changes only if a field is removed or retyped, which is promised not to happen.
const SchemaVersion = 1

// A Report is one run. Its JSON is described by docs/report.schema.json.
type Report struct {
	Schema int `json:"schema"`
	// Fleet is nil for a report on one cluster that was not asked for as a fleet.
	Fleet     []Cluster         `json:"clusters,omitempty"`
	Findings  []check.Finding   `json:"findings"`
	Unknown   []check.Missing   `json:"unknown"`
	Inputs    []Input           `json:"inputs"`
	Checks    []check.Outcome   `json:"checks"`
	Unchecked []check.Unchecked `json:"unchecked"`
	// LeftOut says what the options keep out of it.
	LeftOut []Omission `json:"leftOut,omitempty"`
	// Notices say what is wrong with the accepted findings: an entry that has expired or matches nothing.
	Notices []check.Notice `json:"notices,omitempty"`
	// Upgrades holds the order of work for each cluster whose version changes.
	Upgrades []Upgrade `json:"upgrades,omitempty"`
	// Sources is set only by watch.
	Sources []Source `json:"sources,omitempty"`

	// Version is kubeseam's, for the formats that name their tool.
	Version string `json:"-"`
	// Catalogue holds the checks that ran.
	Catalogue []*check.Check `json:"-"`
	// Clusters holds the facts, for the formats that draw them.
	Clusters []snapshot.Change `json:"-"`
	// Banner, unless it is "", heads the HTML report. It says why the report may no longer hold.
	Banner string `json:"-"`
	// FailOn and Strict are the run's gate, for the formats that give a verdict.
	FailOn check.Severity `json:"-"`
	Strict bool           `json:"-"`
	// ConcernsNoCluster is set if there was nothing to check only because a plan or manifests hold nothing that a check reads.
	ConcernsNoCluster bool `json:"-"`
	// Verbose has the text list every unknown and every remark on a file.
	Verbose bool `json:"-"`
	// Errors holds what fails the run, besides input that could not be read.
	Errors []string `json:"-"`

	reads snapshot.Reads
	// copies is set by Folded.
	copies map[string][]check.Finding
}

// A Source says how fresh one side's facts are.
type Source struct {
	Name        string    `json:"name"`
	Up          bool      `json:"up"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	Detail      string    `json:"detail,omitempty"`
}

// An Input is one file or API call.
type Input struct {
	Source  string          `json:"source"`
	Context string          `json:"context,omitempty"`
	Kind    string          `json:"kind"`
	Status  snapshot.Status `json:"status"`
	Detail  string          `json:"detail"`
	// Fatal is set if it makes the run fail.
	Fatal bool `json:"-"`

	remark string // what the text report says about it, if anything
}

// New returns the report on a result and the reads behind it.
func New(result check.Result, reads snapshot.Reads) *Report {
	r := &Report{
		Schema:    SchemaVersion,
		Findings:  result.Findings,
		Unknown:   result.Unknown,
		Checks:    result.Outcomes,
		Unchecked: result.Unchecked,
	}
	r.reads, r.Errors = reads, result.Crashes
	for _, read := range reads {
		input := Input{
			Source: read.Source,
			Kind:   read.Format,
			Status: read.Status,
			Detail: read.Detail,
			Fatal:  read.Fatal,
			remark: read.Remark,
		}
		if read.Format != snapshot.Collected {
			input.Context = read.Member().ContextName()
		}
		if read.Remark != "" {
			input.Detail += "; " + read.Remark
		}
		// What went wrong with a live read, or made the run fail, goes to standard error or under unknown.
		if read.Status == snapshot.StatusSkipped && !read.Routine && !read.Live && !read.Fatal {
			input.remark = "skipped: " + read.Detail
		}
		r.Inputs = append(r.Inputs, input)
	}
	return r
}

// WriteJSON prints the report as JSON.
func (r *Report) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

func writeJSON(w io.Writer, report any) error {
	out, err := json.Marshal(report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = io.WriteString(w, escapeJSON(string(out))+"\n")
	}
	return err
}
