package aws

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Naming finds out which resource a saved reply is about, where the reply does not say. It takes a name or id in the
// file's name, or else the only resource that there is.
type Naming struct {
	// Noun is what the reply is about, and ListedBy the command that lists those.
	Noun, ListedBy string
	// Candidates returns the id of each resource that other reads show, with the words that a file's name may have for it.
	Candidates func(reads snapshot.Reads) map[string][]string
	// ID, if not nil, matches ids that are taken from the file's path even if no other read shows them.
	ID *regexp.Regexp
	// Strict is set where people save the reply for a few resources out of many, so that the only one proves nothing.
	Strict *StrictNaming
}

// NameReplies gives their ids to the records that have none. A reply whose resource cannot be told is dropped, with a
// remark. One that fits several kinds has a record of each until now, and keeps those whose resource its name tells.
func NameReplies(reads snapshot.Reads) {
	kindsOf := map[*snapshot.Read]int{}
	var namers []*namer
	for _, t := range types {
		if t.Unnamed == nil {
			continue
		}
		n := &namer{Type: t, reads: xslices.Filter(reads, func(r *snapshot.Read) bool { return len(t.unnamedIn(r)) > 0 })}
		for _, read := range n.reads {
			kindsOf[read]++
		}
		if len(n.reads) > 0 {
			n.index(t.Unnamed.Candidates(reads))
			namers = append(namers, n)
		}
	}
	isNamed := map[*snapshot.Read]bool{}
	for _, n := range namers {
		ids := n.idsOf(kindsOf)
		for _, read := range n.reads {
			if records := n.unnamedIn(read); ids[read] != "" && areOneReply(records) {
				for _, record := range records {
					SetID(record, ids[read])
				}
				isNamed[read] = true
			}
		}
	}
	for _, n := range namers {
		for _, read := range n.reads {
			n.dropUnnamed(read, isNamed[read])
		}
	}
	joinPages(reads)
}

// SetID names a record whose reply does not.
func SetID(record snapshot.Record, id string) {
	record.(Record).Common().ID = id
}

func hasNoKey(record snapshot.Record) bool { return record.Key() == "" }

func (t *Type) unnamedIn(read *snapshot.Read) []snapshot.Record {
	return xslices.Filter(read.Records[t.Kind], hasNoKey)
}

// A namer holds the reads with unnamed replies of one kind, and what they may be about.
type namer struct {
	*Type
	reads  snapshot.Reads
	ids    []string
	byWord map[string][]string
}

func (n *namer) index(candidates map[string][]string) {
	n.ids = slices.Collect(maps.Keys(candidates))
	n.byWord = xslices.GroupByEach(n.ids, func(id string) []string { return xslices.Distinct(candidates[id]) })
}

// idsOf returns what each read is about, or "". kindsOf counts the kinds that a read fits.
func (n *namer) idsOf(kindsOf map[*snapshot.Read]int) map[*snapshot.Read]string {
	if n.Unnamed.Strict != nil {
		return n.strictIDs()
	}
	ids := map[*snapshot.Read]string{}
	for _, read := range n.reads {
		ids[read] = n.idFor(read, kindsOf[read] == 1)
	}
	return ids
}

// idFor returns "" if nothing tells. The longest word in the file's name wins, and then that in its folder's.
func (n *namer) idFor(read *snapshot.Read, fitsNoOtherKind bool) string {
	if pattern := n.Unnamed.ID; pattern != nil {
		if ids := pattern.FindAllString(read.Source, -1); len(ids) > 0 {
			return ids[len(ids)-1]
		}
	}
	for _, name := range []string{filepath.Base(read.Source), filepath.Base(filepath.Dir(read.Source))} {
		var longest string
		for _, word := range prose.Stretches(n.withoutCommand(name)) {
			if len(word) > len(longest) && len(n.byWord[word]) == 1 {
				longest = word
			}
		}
		if longest != "" {
			return n.byWord[longest][0]
		}
	}
	if fitsNoOtherKind && len(n.reads) == 1 && len(n.ids) == 1 {
		return n.ids[0]
	}
	return ""
}

// withoutCommand leaves out the words of the command that saved the file, which a resource may also be called.
func (n *namer) withoutCommand(name string) string {
	command := n.Commands[0].words[1]
	_, withoutVerb, _ := strings.Cut(command, "-")
	return strings.Replace(strings.Replace(name, command, "", 1), withoutVerb, "", 1)
}

func (n *namer) dropUnnamed(read *snapshot.Read, isOfOtherKind bool) {
	if len(n.unnamedIn(read)) == 0 {
		return
	}
	read.Records[n.Kind] = slices.DeleteFunc(read.Records[n.Kind], hasNoKey)
	if len(read.Records[n.Kind]) == 0 {
		delete(read.Records, n.Kind)
	}
	if !isOfOtherKind {
		read.Remark = "not used, since " + n.Name + " does not name its " + n.Unnamed.Noun +
			"; save each reply to a file with that name in its own, beside the reply of " + n.Unnamed.ListedBy
	}
}
