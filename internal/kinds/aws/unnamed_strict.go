package aws

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A StrictNaming takes a reply's resource from its file's path or not at all, since another's policy would give a wrong verdict.
type StrictNaming struct {
	// ID, if not nil, matches the whole of an id, which needs no other read to show it.
	ID *regexp.Regexp
	// TakesAnyName is set if the id is a name, so that whatever follows the command in a file's name can be one.
	TakesAnyName bool
	// Others, if not nil, matches the names of files from other commands whose replies look the same.
	Others *regexp.Regexp
}

const separators = "-_. :"

var (
	extension = regexp.MustCompile(`(?i)(\.(json|ya?ml|txt|out|err|log))?(\.gz)?$`)
	// What people put around a name: the command's flags before it, and a page, a version or a date after it.
	leadingFiller  = regexp.MustCompile(`^(for|of|default|role|name|key|id|bucket|policy|arn)([-_. :]+|$)`)
	trailingFiller = regexp.MustCompile(`(^|[-_. :]+)((page|part|p|v)?\d+|page|part|default|output|reply|\(\d+\))$`)
)

// strictIDs lets a file that names a resource exactly win over one beside it whose name goes on, as node over node-2.
func (n *namer) strictIDs() map[*snapshot.Read]string {
	type place struct{ folder, id string }
	ids, isExact, isTaken := map[*snapshot.Read]string{}, map[*snapshot.Read]bool{}, map[place]bool{}
	command := regexp.MustCompile("(?i)" + strings.ReplaceAll(n.Commands[0].words[1], "-", "[-_. ]?"))
	for _, read := range n.reads {
		ids[read], isExact[read] = n.strictID(read.Source, command)
		if isExact[read] && !slices.ContainsFunc(n.unnamedIn(read), isPartial) {
			isTaken[place{read.Folder(), ids[read]}] = true
		}
	}
	for _, read := range n.reads {
		if !isExact[read] && isTaken[place{read.Folder(), ids[read]}] {
			delete(ids, read)
		}
	}
	return ids
}

func (n *namer) strictID(source string, command *regexp.Regexp) (id string, isExact bool) {
	name := extension.ReplaceAllString(filepath.Base(source), "")
	at := command.FindStringIndex(name)
	if others := n.Unnamed.Strict.Others; at == nil && others != nil && others.MatchString(name) {
		return "", false
	}
	if at != nil {
		if id, isExact, says := n.afterCommand(strings.TrimLeft(name[at[1]:], separators)); says {
			return id, isExact
		}
	}
	for _, part := range []string{n.withoutCommand(name), filepath.Base(filepath.Dir(source))} {
		if fits := n.longestIn(part); len(fits) > 0 {
			return only(fits), false
		}
	}
	return "", false
}

// afterCommand reads what follows the command in a file's name. All of it is the resource's name, so node-gpu is not node.
// says is false if there is nothing but filler.
func (n *namer) afterCommand(rest string) (id string, isExact, says bool) {
	if id := n.idIn(rest); id != "" {
		return id, true, true
	}
	says = true
	for i, head := range peelings(rest, trailingFiller) {
		for _, word := range peelings(head, leadingFiller) {
			if fits := n.byWord[word]; len(fits) > 0 {
				return only(fits), i == 0, true
			}
			says = says && word != ""
		}
	}
	if says && n.Unnamed.Strict.TakesAnyName {
		return rest, true, true
	}
	return "", false, says
}

// peelings returns the text, and what is left of it each time that a filler is taken off.
func peelings(text string, filler *regexp.Regexp) []string {
	all := []string{text}
	for filler.MatchString(text) {
		text = filler.ReplaceAllString(text, "")
		all = append(all, text)
	}
	return all
}

// longestIn returns the resources that the longest word in a name stands for.
func (n *namer) longestIn(name string) []string {
	if id := n.idIn(name); id != "" {
		return []string{id}
	}
	return n.byWord[longest(name, func(word string) bool { return len(n.byWord[word]) > 0 })]
}

func (n *namer) idIn(name string) string {
	if pattern := n.Unnamed.Strict.ID; pattern != nil {
		return longest(name, pattern.MatchString)
	}
	return ""
}

func longest(name string, fits func(string) bool) string {
	words := slices.DeleteFunc(prose.Stretches(name), func(word string) bool { return !fits(word) })
	return slices.MaxFunc(append(words, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

// only returns "" for a word that several resources share.
func only(ids []string) string {
	if len(ids) != 1 {
		return ""
	}
	return ids[0]
}
