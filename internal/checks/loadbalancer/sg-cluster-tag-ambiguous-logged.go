package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// checkLoggedGroups lets a controller's log decide where the facts cannot. Where they can, the log is only history.
func checkLoggedGroups(p *check.Pass, undecided bool) {
	s := p.Snapshot
	for _, line := range s.LogLines.Seen() {
		if line.Topic != snapshot.SaysAmbiguousGroups || !undecided || isMended(s, line) {
			continue
		}
		subjects := loggedSubjects(s, line)
		if !p.Selects(subjects...) {
			continue
		}
		remedy := "Leave the cluster's tag on exactly one of " + prose.List(line.Groups) + ". If one is EKS's own (eks-cluster-sg-*), keep that: EKS puts its tags back."
		if len(line.Groups) == 0 {
			remedy = "Put the cluster's tag, valued shared, on exactly one of the target's groups. If one has it already, the controller has the wrong cluster name."
		}
		p.Fail(check.Fault{
			Cause:    strings.Join(slices.Sorted(slices.Values(line.Groups)), " "),
			Subjects: subjects,
			Summary:  "When this was logged, the controller could not tell which of a target's security groups is the cluster's, and gave up on the load balancer.",
			Evidence: []fact.Evidence{quote(line)},
			Why:      "Where a target has several security groups, exactly one must bear the cluster's tag. Whether that is still wrong cannot be told from what was read.",
			Remedy:   []check.Step{check.Do(remedy)},
		})
	}
}

// isMended reports whether the groups that a line names were read, and at most one still has a cluster's tag.
func isMended(s *snapshot.Snapshot, line *snapshot.Line) bool {
	tagged := 0
	for _, id := range line.Groups {
		group, ok := s.SecurityGroups.Find(id)
		if !ok || len(group.Tags.ClusterKeys()) > 0 || group.Tags.Has(snapshot.LegacyClusterKey) {
			tagged++
		}
	}
	return len(line.Groups) > 0 && tagged <= 1
}

func loggedSubjects(s *snapshot.Snapshot, line *snapshot.Line) []string {
	if key, ok := strings.CutPrefix(line.Subject, "targetgroupbinding/"); ok {
		if b := lbowner.BackendOfBinding(s, key); b != nil {
			return []string{b.Subject}
		}
	}
	switch node, isNode := s.NodeOf(line.Resource); {
	case line.Subject != "":
		return []string{line.Subject}
	case isNode:
		return []string{"node/" + node.Name}
	case strings.HasPrefix(line.Resource, "i-"):
		return []string{"instance/" + line.Resource}
	case line.Resource != "":
		return []string{"interface/" + line.Resource}
	}
	return []string{"cluster/" + line.Cluster}
}
