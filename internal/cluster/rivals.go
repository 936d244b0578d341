package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeseam/kubeseam/internal/content"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mostRivals bounds the runs of the checks on one cluster. A repository has one for each environment.
const mostRivals = 200

// definitionKey returns what two files have in common if they define the same object, or the same eksctl or kops cluster.
func definitionKey(record snapshot.Record) (key string, ok bool) {
	switch r := record.(type) {
	case kube.Object:
		return r.Metadata().Key(), r.Metadata().Proposed
	case *iac.Plan:
		return r.Cluster, r.Spec != nil && !r.Spec.Bare
	case *iac.KopsSpec:
		return r.Name, true
	}
	return "", false
}

// rivalChoices returns the reads once for each set of manifests that has to be judged. There is at least one.
func rivalChoices(reads snapshot.Reads) []snapshot.Reads {
	candidates := rivalCandidates(reads)
	if len(candidates) == 0 {
		return []snapshot.Reads{reads}
	}
	leftOut, unjudged := pick(candidates, mostRivals)
	choices := xslices.Map(leftOut, func(some []*candidate) snapshot.Reads { return leaveOut(reads, some) })
	if len(unjudged) > 0 {
		rest := &snapshot.Read{}
		gap := &fact.Gap{
			Needs: fmt.Sprintf("the objects that are defined in more than the limit of %d ways", mostRivals),
			Get:   "check fewer folders at a time", Tried: true,
		}
		for _, c := range unjudged {
			rest.Withhold(c.kind, c.key, gap)
		}
		choices[0] = append(choices[0], rest)
	}
	return choices
}

type definition struct {
	read   *snapshot.Read
	record snapshot.Record
}

// rivalCandidates returns the definitions of each object that files define in different ways, in the order of the files.
func rivalCandidates(reads snapshot.Reads) (candidates []*candidate) {
	definitions, position := map[kindAndKey][]definition{}, map[*snapshot.Read]int{}
	for i, read := range reads {
		position[read] = i
		for kind, records := range read.Records {
			for _, record := range records {
				key, ok := definitionKey(record)
				if !ok {
					continue
				}
				// Within one file the last counts, as it does for kubectl apply.
				earlier := definitions[kindAndKey{kind, key}]
				if n := len(earlier); n > 0 && earlier[n-1].read == read {
					earlier = earlier[:n-1]
				}
				definitions[kindAndKey{kind, key}] = append(earlier, definition{read, record})
			}
		}
	}
	objects := slices.SortedFunc(maps.Keys(definitions), func(a, b kindAndKey) int {
		return cmp.Or(cmp.Compare(a.kind.Name(), b.kind.Name()), cmp.Compare(a.key, b.key))
	})
	for dispute, object := range objects {
		var distinct []snapshot.Record
		var own []*candidate
		for _, d := range definitions[object] {
			i := slices.IndexFunc(distinct, func(other snapshot.Record) bool { return content.Equal(other, d.record) })
			if i < 0 {
				i = len(distinct)
				distinct = append(distinct, d.record)
			}
			own = append(own, &candidate{
				read: d.read, kind: object.kind, key: object.key, disputes: []int{dispute}, content: len(candidates) + i,
			})
		}
		if len(distinct) > 1 {
			candidates = append(candidates, own...)
		}
	}
	xslices.SortBy(candidates, func(c *candidate) int { return position[c.read] })
	return candidates
}
