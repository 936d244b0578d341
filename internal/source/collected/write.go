package collected

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Header is what a snapshot says of the run that writes it.
type Header struct {
	// Own is for the reads that come from no other snapshot.
	Own     snapshot.Collection
	Time    time.Time
	Release string
}

// Write writes the reads as a gzipped tar, the manifest first.
func Write(w io.Writer, reads snapshot.Reads, header Header) error {
	m := describe(reads, header)
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	add := func(name string, content any, opts ...json.Options) error {
		// A tar needs each size ahead. Encoding twice takes less than holding a large cluster's pods again.
		var size counter
		opts = append(opts, withPieces())
		if err := json.MarshalWrite(&size, content, opts...); err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{
			Name: name + ".json", Size: int64(size), Mode: 0o600, ModTime: m.Time,
		}); err != nil {
			return err
		}
		return json.MarshalWrite(archive, content, opts...)
	}
	if err := add("manifest", m, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	for _, name := range xslices.SortedKeys(m.Counts) {
		content := struct {
			Format  string                  `json:"format"`
			Version int                     `json:"version"`
			Kind    string                  `json:"kind"`
			Items   []item[snapshot.Record] `json:"items"`
		}{recordsFormat, Version, name, nil}
		for i, read := range reads {
			for _, record := range read.Records[kinds[name]] {
				content.Items = append(content.Items, item[snapshot.Record]{i, record})
			}
		}
		if err := add(name, content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func describe(reads snapshot.Reads, header Header) *manifest {
	m := &manifest{
		Format: manifestFormat, Version: Version, Time: header.Time.UTC().Truncate(time.Second), Release: header.Release,
		Fields: map[string][]string{}, Counts: map[string]int{},
	}
	for name, kind := range kinds {
		m.Fields[name] = fieldsOf(kind)
	}
	runs := map[*snapshot.Collection]int{}
	for _, r := range reads {
		c := cmp.Or(r.Collection, &header.Own)
		if _, isKnown := runs[c]; !isKnown {
			runs[c] = len(m.Runs)
			m.Runs = append(m.Runs, describeRun(c))
		}
		described := &read{
			runs[c],
			r.Source,
			r.Live,
			r.Format,
			r.Status,
			r.Detail,
			r.Remark,
			r.Fatal,
			r.Routine,
			r.Incidental,
			nil,
			r.SelectedTags,
		}
		for _, l := range r.Lists {
			described.Lists = append(described.Lists, list(l))
		}
		for kind, records := range r.Records {
			if len(records) > 0 {
				m.Counts[kind.Spec().ID] += len(records)
			}
		}
		m.Reads = append(m.Reads, described)
	}
	return m
}

func describeRun(c *snapshot.Collection) *run {
	access := c.Live.Access
	r := &run{
		Path: c.Path, Selected: c.Selected, Undivided: c.Undivided, Cluster: c.Live.Name, LiveAt: c.Live.Now,
		Kubeconfig: access.Kubeconfig, Context: access.Context, Profile: access.Profile,
	}
	if c.Member != nil {
		r.InFleet, r.OtherContexts = true, c.Member.OtherContexts
	}
	return r
}
