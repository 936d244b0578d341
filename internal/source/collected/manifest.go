// Package collected writes and reads the snapshot of kubeseam collect. It holds the records that the
// sources made, so a check on it sees what the first one saw, and nothing that a source left out.
package collected

import (
	"regexp"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	manifestFormat = "kubeseam snapshot"
	recordsFormat  = "kubeseam snapshot records"
	// Version is the one that is written. Every earlier one is still read, and has a fixture.
	Version = 2
)

var mark = regexp.MustCompile(`"format"\s*:\s*"` + manifestFormat + `(?: records)?"`)

// Recognise reports whether a file's head is that of a snapshot's manifest or records.
func Recognise(head []byte) bool { return mark.Match(head) }

type manifest struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Release string    `json:"release"`
	// Fields lists what was kept of each kind, and Counts how many records it has.
	Fields map[string][]string `json:"fields"`
	Counts map[string]int      `json:"counts"`
	Runs   []*run              `json:"runs"`
	Reads  []*read             `json:"reads"`
}

// A run is one of collect. A snapshot has several if others were among its PATHs.
type run struct {
	Path       string    `json:"path"`
	Selected   string    `json:"selected"`
	Undivided  bool      `json:"undivided"`
	Cluster    string    `json:"cluster"`
	LiveAt     time.Time `json:"liveAt"`
	Kubeconfig string    `json:"kubeconfig"`
	Context    string    `json:"context"`
	Profile    string    `json:"profile"`
	// InFleet is set if it read one of several contexts' clusters. OtherContexts then lead to the same one.
	InFleet       bool     `json:"inFleet"`
	OtherContexts []string `json:"otherContexts"`
}

type read struct {
	Run        int             `json:"run"`
	Source     string          `json:"source"`
	Live       bool            `json:"live"`
	Format     string          `json:"kind"`
	Status     snapshot.Status `json:"status"`
	Detail     string          `json:"detail"`
	Remark     string          `json:"remark"`
	Fatal      bool            `json:"fatal"`
	Routine    bool            `json:"routine"`
	Incidental bool            `json:"incidental"`
	Lists      []list          `json:"lists"`
	// SelectedTags is null if no tag was left out.
	SelectedTags []string `json:"selectedTags"`
}

type list struct {
	Kind      snapshot.Kind `json:"kind"`
	Scopes    []string      `json:"scopes"`
	Continues bool          `json:"continues"`
	Failure   *fact.Gap     `json:"failure"`
	Withheld  []string      `json:"withheld"`
}

// An item is one record, with the number of the read that gave it.
type item[T any] struct {
	Read   int `json:"read"`
	Record T   `json:"record"`
}
