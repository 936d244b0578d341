package collected

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Stream is one file's JSON. Its reader keeps each value within the limits.
type Stream interface {
	PeekKind() jsontext.Kind
	ReadToken() (jsontext.Token, error)
	ReadValue() (jsontext.Value, error)
}

// A Part is one file of a snapshot.
type Part struct {
	members map[string]jsontext.Value
	items   []item[snapshot.Record]
}

func (p *Part) text(name string) (text string) {
	_ = json.Unmarshal(p.members[name], &text) // anything else counts as missing
	return text
}

func (p *Part) requireVersion() error {
	var version int
	switch err := json.Unmarshal(p.members["version"], &version); {
	case err != nil || version < 1:
		return errors.New("the snapshot is damaged: it has no format version")
	case version > Version:
		return fmt.Errorf(
			"the snapshot is from a newer release: its format is version %d, and this one reads up to %d; upgrade kubeseam",
			version,
			Version,
		)
	}
	return nil
}

// ReadPart reads a file that Recognise has accepted.
func ReadPart(stream Stream) (*Part, error) {
	p := &Part{members: map[string]jsontext.Value{}}
	if _, err := stream.ReadToken(); err != nil {
		return nil, err
	}
	for {
		token, err := stream.ReadToken()
		if err != nil {
			return nil, err
		} else if token.Kind() != '"' {
			return p, p.requireVersion()
		}
		if name := token.String(); name == "items" {
			err = p.readItems(stream)
		} else {
			var value jsontext.Value
			value, err = stream.ReadValue()
			p.members[name] = value.Clone()
		}
		if err != nil {
			return nil, err
		}
	}
}

func (p *Part) readItems(stream Stream) error {
	if err := p.requireVersion(); err != nil {
		return err
	}
	kind, options := kinds[p.text("kind")], withPieces()
	if token, err := stream.ReadToken(); err != nil || kind == nil || token.Kind() != '[' {
		return errors.Join(err, errors.New("the snapshot is damaged: these are no records of a known kind"))
	}
	replicas := kube.Replicas{}
	for stream.PeekKind() != ']' {
		raw, err := stream.ReadValue()
		if err != nil {
			return err
		}
		var one item[jsontext.Value]
		record := kind.NewRecord()
		if err = json.Unmarshal(raw, &one, options); err == nil {
			err = json.Unmarshal(one.Record, record, options)
		}
		if err != nil {
			return fmt.Errorf("the snapshot is damaged: %w", err)
		}
		replicas.Share(record)
		p.items = append(p.items, item[snapshot.Record]{one.Read, record})
	}
	_, err := stream.ReadToken()
	return err
}

// Join returns the reads of the snapshot at a path, after one for the snapshot itself. It gives all of them or none.
func Join(at string, parts []*Part) (snapshot.Reads, error) {
	i := slices.IndexFunc(parts, func(p *Part) bool { return p.text("format") == manifestFormat })
	if i < 0 {
		return nil, errors.New("these are records of a snapshot without its manifest; give the whole snapshot")
	}
	var m manifest
	raw, err := json.Marshal(parts[i].members, plain)
	if err == nil {
		err = json.Unmarshal(raw, &m, plain)
	}
	var reads snapshot.Reads
	if err == nil {
		reads, err = m.open(at)
	}
	if err == nil {
		err = m.fill(reads, parts)
	}
	if err != nil {
		return nil, fmt.Errorf("the snapshot is damaged: %w", err)
	}
	own := &snapshot.Read{
		Source:     at,
		Format:     snapshot.Collected,
		Status:     snapshot.StatusRead,
		Collection: reads[0].Collection,
		Detail:     fmt.Sprintf("format %d", m.Version),
		Remark:     "a snapshot, collected at " + m.Time.UTC().Format(time.DateTime) + " UTC",
	}
	if m.Version == 1 {
		m.migrateVersion1(reads)
	}
	m.forgetIncomplete(reads, own)
	return append(snapshot.Reads{own}, reads...), nil
}

func (m *manifest) open(at string) (reads snapshot.Reads, _ error) {
	if len(m.Reads) == 0 || slices.Contains(m.Reads, nil) || slices.Contains(m.Runs, nil) {
		return nil, errors.New("its manifest lacks a read")
	}
	var collections []*snapshot.Collection
	for _, r := range m.Runs {
		access := snapshot.Access{Kubeconfig: r.Kubeconfig, Context: r.Context, Profile: r.Profile}
		var member *snapshot.Member
		if r.InFleet {
			member = &snapshot.Member{Context: r.Context, OtherContexts: r.OtherContexts}
		}
		collections = append(collections, &snapshot.Collection{
			Member:    member,
			Path:      path.Join(at, r.Path),
			Selected:  r.Selected,
			Undivided: r.Undivided,
			Live:      snapshot.Options{Name: r.Cluster, Now: r.LiveAt, Access: access},
		})
	}
	for _, r := range m.Reads {
		if r.Run < 0 || r.Run >= len(collections) || slices.ContainsFunc(r.Lists, func(l list) bool { return l.Kind == nil }) {
			return nil, fmt.Errorf("the read of %s has no run, or a list of no kind", r.Source)
		}
		opened := &snapshot.Read{
			Source:       r.Source,
			Live:         r.Live,
			Format:       r.Format,
			Status:       r.Status,
			Detail:       r.Detail,
			Remark:       r.Remark,
			Fatal:        r.Fatal,
			Routine:      r.Routine,
			Incidental:   r.Incidental,
			Collection:   collections[r.Run],
			SelectedTags: r.SelectedTags,
		}
		for _, l := range r.Lists {
			opened.Lists = append(opened.Lists, snapshot.List(l))
		}
		reads = append(reads, opened)
	}
	return reads, nil
}

// fill compares the counts, since a list that lost records would prove them absent.
func (m *manifest) fill(reads snapshot.Reads, parts []*Part) error {
	counts := map[string]int{}
	for _, p := range parts {
		name := p.text("kind")
		for _, one := range p.items {
			if one.Read < 0 || one.Read >= len(reads) {
				return fmt.Errorf("a record of %s belongs to no read", name)
			}
			reads[one.Read].Add(kinds[name], one.Record)
			counts[name]++
		}
	}
	for _, name := range xslices.SortedKeys(kinds) {
		if counts[name] != m.Counts[name] {
			return fmt.Errorf("it has %d records of %s, and its manifest says %d", counts[name], name, m.Counts[name])
		}
	}
	return nil
}

// forgetIncomplete makes a kind unknown if a field that every release keeps is missing, since its zero would pass for a fact.
// A field that came later is a snapshot.Added, and is unknown by itself.
func (m *manifest) forgetIncomplete(reads snapshot.Reads, own *snapshot.Read) {
	for _, name := range xslices.SortedKeys(m.Counts) {
		kind := kinds[name]
		if kind == nil {
			continue
		}
		lacking := slices.DeleteFunc(fieldsOf(kind), func(field string) bool {
			return slices.Contains(m.Fields[name], field) || (kind == iac.Plans && isOfLaterPiece(field, m.Fields[name]))
		})
		if len(lacking) == 0 {
			continue
		}
		for _, r := range reads {
			delete(r.Records, kind)
			r.Lists = slices.DeleteFunc(r.Lists, func(l snapshot.List) bool { return l.Kind == kind })
		}
		gap := &fact.Gap{
			Needs: kind.Name() + " with " + prose.Some(lacking, 3) + ", which the snapshot did not keep",
			Get:   "kubeseam collect, with this release",
			Tried: true,
		}
		own.Lists = append(own.Lists, snapshot.List{Kind: kind, Failure: gap})
	}
}

// isOfLaterPiece reports whether a field is of a type of piece that a snapshot's release did not have. Its plans hold none.
func isOfLaterPiece(field string, kept []string) bool {
	pieceOf := func(field string) string { name, _, _ := strings.Cut(field, "."); return name }
	_, isOfPiece := pieces[pieceOf(field)]
	return isOfPiece && !slices.ContainsFunc(kept, func(other string) bool { return pieceOf(other) == pieceOf(field) })
}
