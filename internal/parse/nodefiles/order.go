package nodefiles

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	number  = regexp.MustCompile(`\d+`)
	rotated = regexp.MustCompile(`(?:\.log|messages|syslog)(?:\.(\d{1,3})|[.-]\d{8}[\d-]*)(?:\.gz)?$`)
)

// oldestFirst orders a machine's files so that a later one is the more recent, whatever order an archive has them in.
func oldestFirst(parts []*Part) []*Part {
	type dated struct {
		*Part
		age  int
		name string
	}
	sorted := make([]dated, len(parts))
	for i, p := range parts {
		// Restarts of a container and revisions of a snap count up, and the snap's link "current" comes after any number.
		name := number.ReplaceAllStringFunc(p.Place.Path, func(n string) string {
			return strings.Repeat("0", max(0, 10-len(n))) + n
		})
		sorted[i] = dated{p, p.Place.age(), name}
	}
	slices.SortStableFunc(sorted, func(a, b dated) int { return cmp.Or(cmp.Compare(b.age, a.age), cmp.Compare(a.name, b.name)) })
	ordered := make([]*Part, len(parts))
	for i, d := range sorted {
		ordered[i] = d.Part
	}
	return ordered
}

// age is 0 for a file in use. Links in /var/log/containers have no order among them, so they yield to a pod's own folder.
func (p Place) age() int {
	if match := rotated.FindStringSubmatch(p.Path); match != nil {
		turns, _ := strconv.Atoi(match[1]) // one with a date has none, and sorts by name
		return 2 + turns
	}
	if strings.Contains(p.Path, "_kube-system_") {
		return 1
	}
	return 0
}
