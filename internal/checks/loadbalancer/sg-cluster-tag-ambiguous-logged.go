package loadbalancer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// judgeLog lets a controller's log decide where the facts cannot. Where they can, the log is only history.
func (g *groupsPass) judgeLog() (verdict check.Verdict) {
	s := g.Snapshot
	anyOpen := kube.Services.Unlisted(s) != nil || slices.Contains(slices.Collect(maps.Values(g.decided)), false)
	for _, line := range logs.Lines.Seen(s) {
		if line.Topic != logs.SaysAmbiguousGroups || !anyOpen || isOver(s, line) {
			continue
		}
		ref := loggedSubject(s, line)
		if g.decided[ref] || !g.Selects(ref) {
			continue
		}
		remedy := "Leave the cluster's tag on exactly one of " + prose.List(line.Groups) +
			". If one is EKS's own (eks-cluster-sg-*), keep that: EKS puts its tags back."
		if len(line.Groups) == 0 {
			remedy = "Put the cluster's tag, valued shared, on exactly one of the target's groups. If one has it already, the controller has the wrong cluster name."
		}
		verdict.Add(check.Fail(check.Fault{
			Cause:    strings.Join(xslices.Sorted(line.Groups), " "),
			Subjects: subject.List(ref),
			Summary:  "When this was logged, the controller could not tell which of a target's security groups is the cluster's, and gave up on the load balancer.",
			Evidence: fact.EvidenceList{quote(line), line.Dated()},
			Why:      "Where a target has several security groups, exactly one must bear the cluster's tag. Whether that is still wrong cannot be told from what was read.",
			Remedy:   check.Do(remedy),
		}))
	}
	return verdict
}

// isOver reports whether what was read shows that a line's complaint no longer holds.
func isOver(s *snapshot.Snapshot, line *logs.Line) bool {
	ids := line.Groups
	eni, hasInterface := aws.InterfaceByID(s, line.Resource)
	instance, hasInstance := aws.Instances.Find(s, line.Resource)
	switch {
	case hasInterface:
		ids = eni.Groups
	case hasInstance && instance.Gone:
		return true
	case hasInstance:
		ids = instance.Groups
	case line.Resource != "" && aws.Instances.In(s, s.VPC.Or("")).IsKnown() &&
		(line.Resource[0] == 'i' || aws.Interfaces.In(s, s.VPC.Or("")).IsKnown()):
		return true // it no longer exists
	}
	if (hasInterface || hasInstance) && len(ids) <= 1 {
		return true
	}
	tagged, cluster := 0, cmp.Or(line.Cluster, s.Name.Or(""))
	for _, id := range ids {
		group, ok := aws.SecurityGroups.Find(s, id)
		if !ok || cluster == "" {
			return false
		}
		if group.Tags.Has(aws.ClusterKey(cluster)) || (line.Cluster == "" && group.Tags[aws.LegacyClusterKey] == cluster) {
			tagged++
		}
	}
	return tagged == 1
}

func loggedSubject(s *snapshot.Snapshot, line *logs.Line) subject.Ref {
	if line.Subject.Type == "targetgroupbinding" {
		if b := lbowner.BackendOfBinding(s, line.Subject.Key()); b != nil {
			return b.Subject
		}
	}
	switch node, isNode := kube.NodeOn(s, line.Resource); {
	case !line.Subject.IsZero():
		return line.Subject
	case isNode:
		return node.Subject()
	case strings.HasPrefix(line.Resource, "i-"):
		return aws.Instances.Ref(line.Resource)
	case line.Resource != "":
		return aws.Interfaces.Ref(line.Resource)
	}
	return aws.EKSClusters.Ref(line.Cluster)
}
