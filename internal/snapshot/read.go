package snapshot

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// Status says how a read ended.
type Status string

// The values of Status, as reports print them.
const (
	StatusRead    Status = "read"
	StatusSkipped Status = "skipped"
	StatusFailed  Status = "failed"
)

// Unrendered is the Format of a template or a patch, which only its own tool can turn into input.
const Unrendered = "template"

// Collected is the Format of the read that stands for a snapshot's own file.
const Collected = "snapshot"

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

	Records map[Kind][]Record
	Lists   []List
	// SelectedTags holds the keys that TrimTags kept for selectors. It is nil if no tag was left out.
	SelectedTags []string

	// Collection is nil unless it was saved in a snapshot.
	Collection *Collection
}

// Reads is any number of them.
type Reads = []*Read

// A Collection is what a snapshot remembers of the run that collected it.
type Collection struct {
	// Path is the snapshot's own, under which its reads lie.
	Path string
	// Selected is that run's --cluster-name. Undivided is set if it read no file, and so had one cluster.
	Selected  string
	Undivided bool
	// Live is zero unless it read the APIs.
	Live Options
	// Member is nil unless it is the part of a fleet's run that read one cluster.
	Member *Member
}

// A Member is one cluster of a fleet, by the kubeconfig's contexts. Names do not tell them apart: two accounts may each have a
// cluster called prod, and one that cannot be reached may have no name.
type Member struct {
	Context string
	// OtherContexts lead to the same cluster.
	OtherContexts []string
}

// Member returns the cluster of a fleet that the read is of, or nil.
func (r *Read) Member() *Member {
	if r.Collection == nil {
		return nil
	}
	return r.Collection.Member
}

// ContextName is "" for nil, which is a cluster outside any fleet.
func (m *Member) ContextName() string {
	if m == nil {
		return ""
	}
	return m.Context
}

// Place returns where the read lies among the input's folders.
func (r *Read) Place() string {
	if r.Collection == nil {
		return filepath.ToSlash(r.Source)
	}
	return r.Collection.Path + "/" + filepath.ToSlash(r.Source)
}

// Blank returns a read from the same place that holds nothing yet.
func (r *Read) Blank() *Read {
	return &Read{Source: r.Source, Live: r.Live, Collection: r.Collection, SelectedTags: r.SelectedTags}
}

// Folder returns the directory of Place.
func (r *Read) Folder() string { return path.Dir(r.Place()) }

// A List is a read's claim to have seen every record of a kind.
type List struct {
	Kind Kind
	// Scopes are the namespaces or VPCs that the list covers, or the keys that were asked for; nil means all.
	Scopes []string
	// Continues marks a page that is followed by another.
	Continues bool
	// Failure is set if the list could not be read to its end. It then covers nothing.
	Failure *fact.Gap
	// Withheld, if not empty, narrows the Failure to the objects with these keys. Other lists still speak for the rest.
	Withheld []string
}

// Add appends a record.
func (r *Read) Add(kind Kind, record Record) {
	if r.Records == nil {
		r.Records = map[Kind][]Record{}
	}
	r.Records[kind] = append(r.Records[kind], record)
}

// LiveRead returns an empty read of an API.
func LiveRead(format, source string) *Read {
	return &Read{Source: source, Live: true, Format: format, Status: StatusRead}
}

// Miss records that the read of a kind did not reach its end.
func (r *Read) Miss(kind Kind) {
	r.Lists = append(r.Lists, List{Kind: kind, Failure: &fact.Gap{Needs: kind.Name(), Kind: kind.Name(), Tried: true}})
}

// Deny records that a kind may not be read without a permission.
func (r *Read) Deny(kind Kind, permission string) {
	r.Lists = append(r.Lists, List{Kind: kind, Failure: &fact.Gap{Needs: kind.Name(), Get: permission, Tried: true}})
}

// Withhold records that an object exists, and that what it holds is unknown.
func (r *Read) Withhold(kind Kind, key string, gap *fact.Gap) {
	r.Lists = append(r.Lists, List{Kind: kind, Failure: gap, Withheld: []string{key}})
}

// unnamed is the key under which PassOver withholds.
const unnamed = ""

// PassOver records that the read proposes objects of the kind which were not judged. It hides no other, and keeps checks from
// passing.
func (r *Read) PassOver(kind Kind, gap *fact.Gap) { r.Withhold(kind, unnamed, gap) }

// Fail marks the read as input that could not be used.
func (r *Read) Fail(detail string) {
	r.Status = StatusFailed
	r.Detail = detail
	r.Fatal = true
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

// Observes reports whether the read shows anything of the present, of a kind from the source.
func (r *Read) Observes(source Source) bool {
	for kind, records := range r.Records {
		if kind.Spec().Source == source && slices.ContainsFunc(records, func(record Record) bool { return !IsProposed(record) }) {
			return true
		}
	}
	return slices.ContainsFunc(r.Lists, func(list List) bool { return list.Failure == nil && list.Kind.Spec().Source == source })
}

// EachRecord calls visit for the read's records, and for those within its plans.
func (r *Read) EachRecord(visit func(Kind, Record)) {
	for kind, records := range r.Records {
		for _, record := range records {
			visit(kind, record)
			if holder, ok := record.(Holder); ok {
				holder.EachRecord(visit)
			}
		}
	}
}
