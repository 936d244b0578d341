package cluster

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// listOf returns what the read itself lists of the kind, or nil.
func listOf(r *snapshot.Read, kind snapshot.Kind) *snapshot.List {
	if i := slices.IndexFunc(r.Lists, func(l snapshot.List) bool { return l.Kind == kind && l.Failure == nil }); i >= 0 {
		return &r.Lists[i]
	}
	return nil
}

// mostCopies bounds the runs of the checks on one cluster. Past it, the kinds that were saved so often are unknown.
const mostCopies = 16

// copyChoices returns all the reads, and then once more for each way of settling those that contradict each other.
func copyChoices(reads snapshot.Reads) ([]snapshot.Reads, *fact.Gap) {
	var candidates []*candidate
	disputes := 0
	for _, kind := range snapshot.Kinds() {
		if kind.Spec().Source == snapshot.FromAWS || (kind.Spec().Source == snapshot.FromKubernetes && kind != kube.Events) {
			candidates = append(candidates, contradictions(kind, reads, &disputes)...)
		}
	}
	if len(candidates) == 0 {
		return []snapshot.Reads{reads}, nil
	}
	var sources []string
	for i, c := range candidates {
		c.content = i
		sources = append(sources, c.read.Source)
	}
	const named = 3
	gap := &fact.Gap{
		Needs: "one copy of what is saved more than once and differs, in " + prose.Some(slices.Compact(sources), named),
		Get:   "leave the older files out", Tried: true,
	}
	leftOut, unjudged := pick(candidates, mostCopies)
	choices := []snapshot.Reads{reads}
	for _, some := range leftOut {
		choices = append(choices, leaveOut(reads, some))
	}
	if len(unjudged) > 0 {
		unknown := &snapshot.Read{}
		for _, c := range unjudged {
			unknown.Lists = append(unknown.Lists, snapshot.List{Kind: c.kind, Failure: gap})
		}
		return []snapshot.Reads{append(leaveOut(reads, candidates), unknown)}, nil
	}
	return choices, gap
}

// A pair is two reads that share a record, by their positions.
type pair struct{ earlier, later int }

// A comparison is what the records that two reads share show of them.
type comparison struct {
	differ bool
	// byAge is above zero if the later read has the newer objects, and below if the earlier has.
	byAge int
}

// contradictions returns the reads that cannot all be true of a kind at one time.
func contradictions(kind snapshot.Kind, reads snapshot.Reads, disputes *int) (candidates []*candidate) {
	reads = xslices.Without(reads, func(r *snapshot.Read) bool { return len(r.Records[kind]) == 0 && listOf(r, kind) == nil })
	if len(reads) < 2 || !slices.ContainsFunc(reads, func(r *snapshot.Read) bool { return !r.Live || r.Collection != nil }) {
		return nil
	}
	comparisons := compareReads(kind, reads)
	for _, p := range namesakes(kind, reads) {
		comparisons[p] = cmp.Or(comparisons[p], &comparison{})
	}
	byRead := map[int]*candidate{}
	pairs := slices.SortedFunc(maps.Keys(comparisons), func(a, b pair) int {
		return cmp.Or(a.earlier-b.earlier, a.later-b.later)
	})
	for _, p := range pairs {
		earlier := reads[p.earlier]
		later := reads[p.later]
		found := comparisons[p]
		if earlier.Live && later.Live && earlier.Collection == later.Collection {
			continue
		}
		if !found.differ && !lacksRecordOf(kind, earlier, later) && !lacksRecordOf(kind, later, earlier) {
			continue
		}
		*disputes++
		for _, i := range []int{p.earlier, p.later} {
			if byRead[i] == nil {
				byRead[i] = &candidate{read: reads[i], kind: kind}
			}
			byRead[i].disputes = append(byRead[i].disputes, *disputes)
		}
		if byAge := cmp.Or(compareTimes(later, earlier), found.byAge); byAge > 0 {
			byRead[p.earlier].isOutdated = true
		} else if byAge < 0 {
			byRead[p.later].isOutdated = true
		}
	}
	for _, c := range xslices.InKeyOrder(byRead) {
		candidates = append(candidates, c)
	}
	return candidates
}

// namesakes returns the lists that were saved under one name in different folders, and so are copies even if they share no
// record. AWS's are often asked for by name or filtered, so there one has to be empty.
func namesakes(kind snapshot.Kind, reads snapshot.Reads) (pairs []pair) {
	seen := map[[2]string][]int{}
	for i, read := range reads {
		list := listOf(read, kind)
		if list == nil {
			continue
		}
		name := path.Base(read.Place())
		// A list of everything meets each earlier one, and any other those of everything and those of its own scopes.
		meets, joins := []string{"any"}, []string{"any", "all"}
		if list.Scopes != nil {
			meets, joins = []string{"all"}, []string{"any"}
			for _, scope := range list.Scopes {
				meets, joins = append(meets, "in "+scope), append(joins, "in "+scope)
			}
		}
		for _, group := range meets {
			for _, earlier := range seen[[2]string{name, group}] {
				if kind.Spec().Source == snapshot.FromKubernetes || len(read.Records[kind]) == 0 ||
					len(reads[earlier].Records[kind]) == 0 {
					pairs = append(pairs, pair{earlier, i})
				}
			}
		}
		for _, group := range joins {
			if key := [2]string{name, group}; len(seen[key]) <= mostCopies {
				seen[key] = append(seen[key], i)
			}
		}
	}
	return pairs
}

func compareReads(kind snapshot.Kind, reads snapshot.Reads) map[pair]*comparison {
	type copyOf struct {
		read   int
		record snapshot.Record
	}
	seen, comparisons := map[string][]copyOf{}, map[pair]*comparison{}
	for i, read := range reads {
		for _, record := range read.Records[kind] {
			if snapshot.IsProposed(record) {
				continue
			}
			key := record.Key()
			for _, other := range seen[key] {
				p := pair{other.read, i}
				if other.read == i {
					continue
				} else if comparisons[p] == nil {
					comparisons[p] = &comparison{}
				}
				comparisons[p].add(other.record, record)
			}
			if isLast := i == len(reads)-1; !isLast && len(seen[key]) <= mostCopies {
				seen[key] = append(seen[key], copyOf{i, record})
			}
		}
	}
	return comparisons
}

func (c *comparison) add(earlier, later snapshot.Record) {
	switch later := later.(type) {
	case snapshot.Merger: // a list and a description, which complete each other
		if !isDescribed(earlier) || !isDescribed(later.(snapshot.Record)) {
			return
		}
	case snapshot.Versioned:
		if byAge := cmp.Compare(later.Version(), earlier.(snapshot.Versioned).Version()); byAge != 0 {
			c.byAge += byAge
			return // the table keeps the newer one
		}
	}
	c.differ = c.differ || !content.Equal(earlier, later)
}

func isDescribed(record snapshot.Record) bool {
	r, ok := record.(interface{ IsDescribed() bool })
	return ok && r.IsDescribed()
}

// compareTimes returns above zero if a is known to have been read after b, and below if before.
func compareTimes(a, b *snapshot.Read) int {
	switch {
	case a.Live && a.Collection == nil:
		return 1
	case b.Live && b.Collection == nil:
		return -1
	case a.Live && b.Live:
		return a.Collection.Live.Now.Compare(b.Collection.Live.Now)
	}
	return 0
}

// lacksRecordOf reports whether a read's complete list lacks a record that another read has in the same place.
func lacksRecordOf(kind snapshot.Kind, lister, other *snapshot.Read) bool {
	list := listOf(lister, kind)
	if list == nil ||
		slices.ContainsFunc(slices.Concat(lister.Lists, other.Lists), func(l snapshot.List) bool {
			return l.Kind == kind && l.Continues
		}) {
		return false
	}
	isListed := map[string]bool{}
	for _, record := range lister.Records[kind] {
		isListed[record.Key()] = true
	}
	scopes := list.Scopes
	return slices.ContainsFunc(other.Records[kind], func(record snapshot.Record) bool {
		placed, isScoped := record.(snapshot.Scoped)
		isCovered := scopes == nil || (isScoped && slices.Contains(scopes, placed.Scope()))
		if key, isKey := record.(*aws.Key); isKey { // other accounts share theirs
			isCovered = aws.ParseARN(key.ARN).AccountID == placeOfKeys(lister).AccountID
		}
		return isCovered && !snapshot.IsProposed(record) && !isListed[record.Key()]
	})
}
