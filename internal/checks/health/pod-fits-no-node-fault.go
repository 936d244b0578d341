package health

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/storage"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/scaleup"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// prospectFault words the fault of a workload for which no node will come, by what gets nearest.
func prospectFault(s *snapshot.Snapshot, prospect scaleup.Prospect, workload subject.Ref, from fact.Origin) check.Fault {
	if len(prospect.Candidates) == 0 {
		return check.Fault{
			Cause:    "no nodes",
			Summary:  "Pods stay Pending: the cluster has no node, and nothing will add one.",
			Evidence: fact.EvidenceList{fact.ShowsAbsence("nodes", "none", kube.Nodes.All(s).From())},
			Why:      "Nothing runs but on a node.",
			Remedy:   check.Do("Add a node group or a NodePool. If instances run that did not join, see to those."),
		}
	}
	nearest := prospect.Candidates[0]
	// A group of a fixed size is not too small while one of its nodes is out of service.
	isOutOfService := func(c scaleup.Candidate) bool { return c.Node != nil && c.Key == placement.NodeState }
	idle, hasIdle := xslices.Find(prospect.Candidates, isOutOfService)
	if hasIdle && (nearest.Node != nil || nearest.Option.Verdict == scaleup.NotScaled) {
		fault := fitFault(s, idle, workload, from)
		fault.Summary = "Pods stay Pending: the nodes that have room for them are cordoned or not Ready, and nothing adds a node."
		fault.Remedy = check.Do("Bring such a node back into service, or add one:", s.Why(idle.Subject()))
		fault.Suspects = failures.Joining(s, idle.Node.Name)
		return fault
	}
	fault := fitFault(s, nearest, workload, from)
	isFull := func(c scaleup.Candidate) bool { return c.Stage == placement.ByRoom }
	if node, ok := xslices.Find(prospect.Candidates[1:], isFull); ok {
		fault.Examples.Show(workload.String()+" needs", node.Asks, from)
		fault.Examples.Show(node.Label()+" has", node.Has, node.From)
	}
	switch option := nearest.Option; {
	case nearest.Node != nil || option.Verdict == scaleup.NotScaled:
		fault.Evidence.Add(scaleup.Scalers(s)...)
	case option.Verdict == scaleup.Stopped || option.Verdict == scaleup.NoSubnet:
		scalers := slices.Concat(controllers.SubjectsOf(s, kube.Karpenter), controllers.SubjectsOf(s, kube.Autoscaler))
		fault.Suspects = []hop.Scope{(hop.Template | hop.NodeClass | hop.Key).On(option.Subject()), hop.Controller.On(scalers...)}
	}
	return fault
}

func fitFault(s *snapshot.Snapshot, c scaleup.Candidate, workload subject.Ref, from fact.Origin) check.Fault {
	name := c.Label()
	fault := check.Fault{
		Cause:    fmt.Sprint(c.Stage, " ", c.Key),
		Examples: fact.EvidenceList{fact.Shows(workload.String()+" asks for", c.Asks, from)},
		Evidence: fact.EvidenceList{fact.Shows(name+" has", c.Has, c.From).About(c.Subject())},
		Why:      "Each node, group and NodePool was tried by its labels, its taints, its size and its limit. The one shown gets furthest.",
	}
	if c.Node == nil { // which of many nodes is nearest changes from minute to minute
		fault.Cause += " " + c.Subject().String()
	}
	const opening = "Pods stay Pending: no node fits them, and "
	switch c.Stage {
	case placement.ByLabel:
		fault.Summary = opening + "none that can be added has the label " + c.Key + " as they ask."
		fault.Remedy = check.Do(
			"Correct the pods' selector or affinity, or have " + name + " or a new one give its nodes that label.",
		)
	case placement.ByTaint:
		fault.Summary = opening + "those that would have the taint " + c.Key + "."
		fault.Remedy = check.Do(
			"Give the pods a toleration for " + c.Key + ", if they are meant for those nodes, or add nodes without it.",
		)
	case placement.BySize:
		fault.Summary = opening + "none that can be added has enough " + c.Key + " even when it is empty."
		fault.Remedy = check.Do("Lower the pods' request, or allow a larger instance type than " + name + " has.")
	case placement.ByRoom:
		fault.Summary = opening + "nothing adds a node."
		fault.Remedy = check.Do("Add a node like " + c.Node.Name + ", or make room on one.")
	default:
		fault.Summary = opening + name + ", whose nodes would, does not grow."
		fault.Examples, fault.Remedy = nil, growthRemedy(s, c)
		if c.Option.Pool == nil || c.Option.Verdict != scaleup.Full && c.Option.Verdict != scaleup.Grows {
			fault.Evidence[0].Fact = name
		}
	}
	fault.Remedy[0].Refs = subject.List(c.Subject())
	return fault
}

func growthRemedy(s *snapshot.Snapshot, c scaleup.Candidate) check.Remedy {
	if pool := c.Option.Pool; pool != nil {
		limit, isLimited := pool.Limits[c.Key]
		if !isLimited || limit == 0 {
			return check.Do("Get NodePool "+pool.Name+" to launch again. Its limits and conditions say what stops it:",
				s.Kubectl("", "describe", "nodepool", pool.Name))
		}
		patch := map[string]any{"spec": map[string]any{"limits": map[string]string{c.Key: placement.Quantity(c.Key, 2*limit)}}}
		return check.Do("Raise the limit, here and in the NodePool's manifest. This doubles it:",
			s.Kubectl("", "patch", "nodepool", pool.Name, "--type", "merge", "-p", shell.JSON(patch)))
	}
	return storage.Grow(s, c.Option)
}
