package change

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/drains"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var drainBlocked = &check.Check{
	Name:     "upgrade-drain-blocked",
	Title:    "An upgrade or a plan drains nodes, and a PodDisruptionBudget can never allow their pods to leave",
	Severity: check.Warning,
	Needs:    drains.Needs,
	ByHand:   "it is for the workload's owner to say how many pods may be down",
	Lines: check.Explains("Cannot evict pod as it would violate the pod's disruption budget.", `would violate the pod.s disruption budget`).
		Or("PodEvictionFailure: Reached max retries while trying to evict pods from nodes in node group workers", `PodEvictionFailure`).
		Or("This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
			`more than one PodDisruptionBudget`),
	JudgesPlan: true,
	Applies:    drains.IsAhead,
	Run:        check.Each(check.Records(kube.Budgets), judgeBudget),
}

func judgeBudget(s *snapshot.Snapshot, b *kube.Budget) (verdict check.Verdict) {
	pods, gap := drains.Selected(s, b).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	allowance, gap := drains.AllowanceOf(s, b, pods).Unpack()
	verdict = check.OK()
	isReported := map[string]bool{}
	for _, pod := range xslices.Filter(pods, drains.IsEvicted) {
		budgets := drains.BudgetsOf(s, pod)
		if len(budgets) == 1 && gap == nil && allowance.Flaw == drains.NoFlaw {
			continue
		}
		found := drains.OfPod(s, pod)
		drain, isDrained := found.Get()
		if verdict.Add(check.Unknown(found.Gap())); !isDrained {
			continue
		}
		var faults []check.Fault
		if len(budgets) > 1 && budgets[0] == b {
			faults = append(faults, overlapFault(s, budgets))
		}
		if verdict.Add(check.Unknown(gap)); gap == nil && allowance.Flaw != drains.NoFlaw {
			faults = append(faults, flawFault(s, b, allowance))
		}
		for _, fault := range faults {
			if key := fault.Cause + " " + pod.Lasting().String(); !isReported[key] {
				isReported[key] = true
				verdict.Add(check.Fail(onDrain(fault, pod, drain)))
			}
		}
	}
	return verdict
}

var drainEnds = map[drains.Drainer]string{
	drains.EKS:       " EKS gives up after 15 minutes, with PodEvictionFailure.",
	drains.Kops:      " kops gives up after 15 minutes.",
	drains.Karpenter: " Karpenter waits for ever, and the node keeps its old version.",
	drains.Kubectl:   " kubectl drain waits for ever.",
}

func onDrain(fault check.Fault, pod *kube.Pod, drain drains.Drain) check.Fault {
	fault.Subjects = append(fault.Subjects, pod.Lasting())
	fault.Why += drainEnds[drain.By]
	fault.Sample = fact.EvidenceList{
		fact.Shows("node of pod "+pod.Key(), cmp.Or(pod.Node, "any"), pod.From).About(kube.Nodes.Ref(pod.Node)), drain.Cause,
	}
	return fault
}

func showSelector(b *kube.Budget) fact.Evidence {
	return fact.Shows("selector of "+b.Subject().String(), cmp.Or(*b.Selector, "every pod of the namespace"), b.From).
		About(b.Subject())
}

func overlapFault(s *snapshot.Snapshot, budgets []*kube.Budget) check.Fault {
	names := xslices.Map(budgets, func(b *kube.Budget) string { return b.Name })
	return check.Fault{
		Cause: "overlap " + budgets[0].Namespace + " " + strings.Join(names, " "), Subjects: subject.Of(budgets),
		Summary:  "The drain stops: the budgets " + prose.List(names) + " select the same pods.",
		Evidence: xslices.Map(budgets, showSelector),
		Why:      "The API server evicts no pod that has more than one budget, whatever they allow.",
		Remedy: check.Do("Delete all but one of them, or narrow their selectors:",
			s.Kubectl(budgets[0].Namespace, append([]string{"describe", "poddisruptionbudget"}, names...)...)),
	}
}

func flawFault(s *snapshot.Snapshot, b *kube.Budget, a drains.Allowance) check.Fault {
	limit := fact.Shows("minAvailable of "+b.Subject().String(), cmp.Or(b.MinAvailable, "not set, nor maxUnavailable"), b.From)
	if b.MaxUnavailable != "" {
		limit = fact.Shows("maxUnavailable of "+b.Subject().String(), b.MaxUnavailable, b.From)
	}
	fault := check.Fault{
		Cause:    b.Key(),
		Subjects: subject.List(b.Subject()),
		Summary:  "The drain stops: the budget " + b.Key() + " lets none of its pods go, even when all are ready.",
		Evidence: fact.EvidenceList{
			limit.About(b.Subject()),
			fact.Shows("pods that it selects", strconv.Itoa(a.Healthy), b.From),
		},
	}
	// A number for minAvailable is the one form that needs no controller's scale.
	text, spec := "Let one pod go at a time", map[string]any{"minAvailable": a.Healthy - 1, "maxUnavailable": nil}
	if a.HasScale {
		spec = map[string]any{"minAvailable": nil, "maxUnavailable": 1}
	}
	switch a.Flaw {
	case drains.SetsNeither:
		fault.Why = "A budget that sets neither field allows no disruption."
	case drains.NoScale:
		fault.Why = "maxUnavailable and percentages are worked out from the replicas of the pods' controllers, and these have none."
	default:
		fault.Why = fmt.Sprintf("It wants %s available, of %d.", prose.Count(a.Desired, "pod"), a.Healthy)
		if strings.HasSuffix(b.MinAvailable, "%") {
			fault.Why += " A percentage is rounded up."
		}
	}
	if a.Healthy == 1 {
		text = "Run a second pod, or let the only one go, which takes the workload down while it moves"
	}
	switch {
	case b.Proposed:
		fault.Remedy = check.Do(text + ": in " + b.From.Source + ", give the budget the spec " + shell.JSON(spec) + ".")
	case b.Manager != nil:
		text += ". Make the same change in " + b.Manager.Tool + ", which manages the budget"
		fallthrough
	default:
		fault.Remedy = check.Do(
			text+":",
			s.Kubectl(
				b.Namespace,
				"patch",
				"poddisruptionbudget",
				b.Name,
				"--type",
				"merge",
				"-p",
				shell.JSON(map[string]any{"spec": spec}),
			),
		)
	}
	return fault
}
