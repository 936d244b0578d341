package report

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A filePlace is a file that the user can open. Its line is 0 where the evidence has none.
type filePlace struct {
	path       string
	line       int
	isProposed bool
}

// A locator ties origins to the files that were read. An origin may also be an API call, a flag or a model's default.
type locator map[string]locatedRead

type locatedRead struct {
	filePlace
	// hasLines is unset for an archive or a snapshot, in which an entry's line means nothing.
	hasLines bool
}

func newLocator(reads snapshot.Reads) locator {
	l := locator{}
	for _, read := range reads {
		found := locatedRead{filePlace: filePlace{isProposed: proposes(read)}}
		switch {
		case read.Collection != nil && read.Collection.Path != "":
			found.path = read.Collection.Path
		case read.Live:
			continue
		case read.Archive != "":
			found.path = read.Archive
		default:
			found.path, found.hasLines = read.Source, true
		}
		if !l[read.Source].hasLines {
			l[read.Source] = found
		}
	}
	return l
}

func proposes(read *snapshot.Read) bool {
	for kind, records := range read.Records {
		if kind == iac.Plans || slices.ContainsFunc(records, snapshot.IsProposed) {
			return true
		}
	}
	return false
}

func (l locator) find(from fact.Origin) (filePlace, bool) {
	read, ok := l[from.Source]
	// In a plan the origin is the file, and then a resource's address.
	for source := from.Source; !ok; read, ok = l[source] {
		end := strings.LastIndex(source, ": ")
		if end < 0 {
			return filePlace{}, false
		}
		source = source[:end]
	}
	if read.hasLines {
		read.line = from.Line
	}
	return read.filePlace, true
}

// primary returns the place to mark for a finding: a file that proposes a change comes first, since a
// pull request edits that one, and then one with a line.
func (l locator) primary(f check.Finding) (best filePlace, found bool) {
	bestRank := -1
	for _, e := range f.Evidence {
		place, ok := l.find(e.From)
		rank := min(place.line, 1)
		if place.isProposed {
			rank += 2
		}
		if ok && rank > bestRank {
			best, bestRank = place, rank
		}
	}
	return best, bestRank >= 0
}

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:/`)

// fileURI turns a path of any system into a URI, which is relative if the path is.
// GitHub refuses a whole upload for one URI whose scheme is not file, as C: would seem to be.
func fileURI(path string) string {
	path = strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "//?/")
	prefix := ""
	switch drive := windowsDrive.FindString(path); {
	case drive != "":
		prefix, path = "file:///"+drive, path[len(drive):]
	case strings.HasPrefix(path, "/"):
		prefix = "file://" // a share becomes file:////server/share, so that its server need not be a valid host
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(url.PathEscape(segment), ":", "%3A")
	}
	return prefix + strings.Join(segments, "/")
}
