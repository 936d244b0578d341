package source

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func isOfMember(read *snapshot.Read) bool { return read.Member() != nil }

// membersIn returns the runs of a fleet's snapshot, in order.
func membersIn(saved snapshot.Reads) []*snapshot.Collection {
	runs := xslices.Map(xslices.Filter(saved, isOfMember), func(r *snapshot.Read) *snapshot.Collection { return r.Collection })
	return xslices.Distinct(runs)
}

// chooseMembers leaves out the clusters of a fleet's snapshot that --context and --cluster-name do not select.
// Other input has to be of one cluster, so beside that the snapshot has to come down to one, and is then an ordinary one.
func (o Options) chooseMembers(saved snapshot.Reads) (snapshot.Reads, error) {
	all := membersIn(saved)
	if len(all) == 0 {
		return saved, nil
	}
	chosen := xslices.Filter(all, o.selects)
	hasOtherInput := o.Live || o.Node != nil || slices.ContainsFunc(saved, func(r *snapshot.Read) bool {
		return r.Yields() && !isOfMember(r) || isOfMember(r) && r.Collection.Path != all[0].Path
	})
	contexts := prose.List(xslices.Map(all, func(c *snapshot.Collection) string { return c.Member.Context }))
	switch {
	case len(chosen) == 0:
		return nil, fmt.Errorf("--context and --cluster-name select no cluster of the snapshot; its contexts are %s", contexts)
	case len(chosen) > 1 && hasOtherInput:
		return nil, fmt.Errorf("the snapshot is of a fleet, and the other input can be of only one cluster; "+
			"give it alone, or name one of %s with --context", contexts)
	}
	for _, read := range saved {
		if isOfMember(read) && read.Format == snapshot.Collected && !slices.Contains(chosen, read.Collection) {
			read.Collection = chosen[0] // it tells of the whole file
		}
	}
	saved = xslices.Without(saved, func(r *snapshot.Read) bool { return isOfMember(r) && !slices.Contains(chosen, r.Collection) })
	if len(chosen) == 1 && (hasOtherInput || len(all) > 1) {
		chosen[0].Member = nil
	}
	return saved, nil
}

func (o Options) selects(c *snapshot.Collection) bool {
	matches := func(pattern string) bool {
		return len(kubeapi.Match(pattern, append([]string{c.Member.Context}, c.Member.OtherContexts...))) > 0
	}
	return (o.ClusterName == "" || o.ClusterName == c.Live.Name) &&
		(len(o.Contexts) == 0 || slices.ContainsFunc(o.Contexts, matches))
}

// openFleet builds each cluster of a fleet's snapshot from its own reads.
func (o Options) openFleet(saved snapshot.Reads) Input {
	input := Input{Reads: saved}
	for _, run := range membersIn(saved) {
		options := run.Live
		options.UpgradeTo = o.UpgradeTo
		built := cluster.Build(input.ReadsOf(run.Member), options)
		built.Member = run.Member
		input.Clusters = append(input.Clusters, built)
	}
	return input
}
