package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A candidate is a part of a read that contradicts a part of another, so that one snapshot cannot hold both.
type candidate struct {
	read *snapshot.Read
	kind snapshot.Kind
	// key is that of one manifest, or "" for all that the read has observed of the kind.
	key string
	// Two candidates that share a dispute exclude each other.
	disputes []int
	// content is the same for candidates that say the same, of which one has to be judged.
	content int
	// isOutdated is set if a rival is known to be newer. It is then never preferred.
	isOutdated bool
}

// pick returns sets of candidates to leave out, such that each content is kept by at least one set. A set is built around
// one candidate, and settles the other disputes by what lies nearest to it: files in one folder usually belong together.
// It stops at the limit, and then also returns the candidates that no set keeps.
func pick(candidates []*candidate, limit int) (leftOut [][]*candidate, unjudged []*candidate) {
	isJudged := map[int]bool{}
	// The last comes first, as it would be the last to be applied.
	for _, seed := range slices.Backward(candidates) {
		switch {
		case isJudged[seed.content] || seed.isOutdated:
		case len(leftOut) == limit:
			unjudged = append(unjudged, seed)
		default:
			leftOut = append(leftOut, pickAround(seed, candidates, isJudged))
		}
	}
	return leftOut, unjudged
}

func pickAround(seed *candidate, candidates []*candidate, isJudged map[int]bool) (leftOut []*candidate) {
	seedPath, rank := pathOf(seed.read), map[*candidate]int{}
	for _, c := range candidates {
		rank[c] = 2 * sharedParts(seedPath, pathOf(c.read))
		if !isJudged[c.content] {
			rank[c]++
		}
		if c.isOutdated {
			rank[c] = -1
		}
	}
	rank[seed] = 2*len(seedPath) + 2
	ordered := slices.SortedStableFunc(slices.Values(candidates), func(a, b *candidate) int {
		return cmp.Compare(rank[a], rank[b])
	})
	isSettled := map[int]bool{}
	for _, c := range slices.Backward(ordered) {
		if slices.ContainsFunc(c.disputes, func(dispute int) bool { return isSettled[dispute] }) {
			leftOut = append(leftOut, c)
			continue
		}
		isJudged[c.content] = true
		for _, dispute := range c.disputes {
			isSettled[dispute] = true
		}
	}
	return leftOut
}

func sharedParts(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// leaveOut returns the reads less the candidates. The reads themselves stay as they are.
func leaveOut(reads snapshot.Reads, candidates []*candidate) snapshot.Reads {
	byRead := xslices.GroupBy(candidates, func(c *candidate) *snapshot.Read { return c.read })
	kept := slices.Clone(reads)
	for i, read := range reads {
		if byRead[read] == nil {
			continue
		}
		isLeftOut := map[kindAndKey]bool{}
		for _, c := range byRead[read] {
			isLeftOut[kindAndKey{c.kind, c.key}] = true
		}
		less := *read
		less.Records = maps.Clone(read.Records)
		for kind, records := range read.Records {
			less.Records[kind] = xslices.Without(records, func(record snapshot.Record) bool {
				if key, isManifest := definitionKey(record); isManifest {
					return isLeftOut[kindAndKey{kind, key}]
				}
				return isLeftOut[kindAndKey{kind, ""}]
			})
		}
		less.Lists = xslices.Without(read.Lists, func(list snapshot.List) bool { return isLeftOut[kindAndKey{list.Kind, ""}] })
		kept[i] = &less
	}
	return kept
}

type kindAndKey struct {
	kind snapshot.Kind
	key  string
}
