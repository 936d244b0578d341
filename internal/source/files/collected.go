package files

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/collected"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func (f *file) readCollected() (err error) {
	f.recognise("snapshot")
	f.text.allowance, f.isCollected = maxSectionSize, true
	r := jsonReader{f, jsontext.NewDecoder(f.text, lenient.Syntax)}
	if f.collected, err = collected.ReadPart(boundedStream{r}); err != nil {
		return r.explain(err)
	}
	return nil
}

// readsOf returns the files' reads, with those that a snapshot holds in place of its own files'.
// A snapshot's files share a folder, whether or not it was unpacked.
func readsOf(files []*file) (reads snapshot.Reads) {
	folderOf := func(f *file) string { return path.Dir(filepath.ToSlash(f.Name)) }
	snapshots := xslices.GroupByEach(files, func(f *file) []string {
		if f.isCollected {
			return []string{folderOf(f)}
		}
		return nil
	})
	for _, f := range files {
		switch own := snapshots[folderOf(f)]; {
		case !f.isCollected:
			reads = append(reads, f.read)
		case f == own[0]:
			reads = append(reads, openSnapshot(folderOf(f), own)...)
		}
	}
	return reads
}

func openSnapshot(folder string, files []*file) snapshot.Reads {
	refused := &snapshot.Read{Source: folder, Format: "snapshot"}
	if i := slices.IndexFunc(files, func(f *file) bool { return len(f.faults) > 0 }); i >= 0 {
		refused.Source = files[i].Name
		refused.Fail(files[i].faults[0].Error())
		return snapshot.Reads{refused}
	}
	parts := xslices.Map(files, func(f *file) *collected.Part { return f.collected })
	reads, err := collected.Join(folder, parts)
	if err != nil {
		refused.Fail(err.Error())
		return snapshot.Reads{refused}
	}
	return reads
}
