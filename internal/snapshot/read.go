package snapshot

import (
	"path/filepath"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// A Record is one typed, trimmed object.
type Record interface {
	// Key is unique within the record's kind.
	Key() string
}

// Status says how a read ended.
type Status string

// The values of Status, as reports print them.
const (
	StatusRead    Status = "read"
	StatusSkipped Status = "skipped"
	StatusFailed  Status = "failed"
)

// A Read is what one file or one API call gave, failed attempts included.
// It is all that sources hand on.
type Read struct {
	Source string
	Live   bool
	Format string // what the source turned out to be
	Status Status
	Detail string
	// Archive is the file that Source is an entry of, or "".
	Archive string
	// Remark is what the user should know about input that was read.
	Remark string
	// Fatal marks input that could not be used. A denied call, or a side
	// that is not configured, is not fatal: it only leaves facts unknown.
	Fatal bool
	// Routine marks a skip that is not worth a user's attention.
	Routine bool
	// Incidental marks a read that nobody asked for, and that alone is nothing to check.
	Incidental bool

	Records map[*Kind][]Record
	Lists   []List
	// Collection is nil unless it was saved in a snapshot.
	Collection *Collection
}

// A Collection is what a snapshot remembers of the run that collected it.
type Collection struct {
	// Path is the snapshot's own, under which its reads lie.
	Path string
	// Selected is that run's --cluster-name. Undivided is set if it read no file, and so had one cluster.
	Selected  string
	Undivided bool
	// Live is zero unless it read the APIs.
	Live Options
}

// place returns where the read lies among the input's folders.
func (r *Read) place() string {
	if r.Collection == nil {
		return filepath.ToSlash(r.Source)
	}
	return r.Collection.Path + "/" + filepath.ToSlash(r.Source)
}

// blank returns a read from the same place that holds nothing yet.
func (r *Read) blank() *Read { return &Read{Source: r.Source, Live: r.Live, Collection: r.Collection} }

// A List is a read's claim to have seen every record of a kind.
type List struct {
	Kind *Kind
	// Scopes are the namespaces or VPCs that the list covers, or the keys that were asked for; nil means all.
	Scopes []string
	// Continues marks a page that is followed by another.
	Continues bool
	// Failure is set if the list could not be read to its end. It then covers nothing.
	Failure *fact.Gap
}

// Add appends a record.
func (r *Read) Add(kind *Kind, record Record) {
	if r.Records == nil {
		r.Records = map[*Kind][]Record{}
	}
	r.Records[kind] = append(r.Records[kind], record)
}

// Miss records that kind could not be read, and what would supply it.
func (r *Read) Miss(kind *Kind, get string) {
	r.Lists = append(r.Lists, List{Kind: kind, Failure: &fact.Gap{Needs: kind.Name, Get: get, Tried: true}})
}

// Fail marks the read as input that could not be used.
func (r *Read) Fail(detail string) {
	r.Status, r.Detail, r.Fatal = StatusFailed, detail, true
}

// Yields reports whether the read gives a check anything to work on.
func (r *Read) Yields() bool {
	for _, list := range r.Lists {
		if list.Failure == nil {
			return true
		}
	}
	return len(r.Records) > 0 && !r.Incidental
}

// RecordsOf returns the records of one kind in reads.
func RecordsOf[T Record](kind *Kind, reads ...*Read) []T {
	var all []T
	for _, read := range reads {
		for _, record := range read.Records[kind] {
			all = append(all, record.(T))
		}
	}
	return all
}
