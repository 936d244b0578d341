package check

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/subject"
)

// relocate returns an earlier finding as this run would name it. A file's subject holds its path as that was
// typed, and so may the cause. The same files can be given by another path, or lie in another checkout.
// Unmatched holds the present findings whose ids the earlier run lacks, by their check.
func (v View) relocate(earlier Finding, unmatched map[string][]Finding) Finding {
	subjects := slices.Clone(earlier.Subjects)
	for i, ref := range subjects {
		if ref.Type == subject.File {
			subjects[i].Name = v.presentPath(ref.Name)
		}
	}
	slices.SortFunc(subjects, subject.Compare)
	earlier.Subjects = subjects
	for _, f := range unmatched[earlier.Check] {
		if f.Cluster == earlier.Cluster && slices.Equal(f.Subjects, subjects) && showsTheSame(earlier, f) {
			earlier.ID = f.ID
		}
	}
	return earlier
}

// showsTheSame reports whether two findings have the same evidence, of which some came by another path.
func showsTheSame(earlier, present Finding) bool {
	hasMoved := false
	isSame := slices.EqualFunc(earlier.Evidence, present.Evidence, func(a, b Evidence) bool {
		hasMoved = hasMoved || a.Source != b.Source
		return a.Value == b.Value && path.Base(filepath.ToSlash(a.Source)) == path.Base(filepath.ToSlash(b.Source))
	})
	return isSame && hasMoved
}

// presentPath returns the file or folder of this run whose path ends most like an earlier one's. Without just one such, it
// returns that.
func (v View) presentPath(earlier string) string {
	want := strings.Split(filepath.ToSlash(earlier), "/")
	best := earlier
	longest := 0
	isTied := false
	seen := map[string]bool{}
	for _, file := range v.files {
		for name := file; !seen[name]; name = filepath.Dir(name) {
			seen[name] = true
			switch shared := sharedEnd(want, strings.Split(filepath.ToSlash(name), "/")); {
			case name == earlier:
				return earlier
			case shared > longest:
				best = name
				longest = shared
				isTied = false
			case shared == longest:
				isTied = true
			}
		}
	}
	if isTied {
		return earlier
	}
	return best
}

func sharedEnd(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
