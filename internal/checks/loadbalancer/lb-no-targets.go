package loadbalancer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/checks/node"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var noTargets = &check.Check{
	Name:     "lb-no-targets",
	Title:    "A load balancer has no targets although its Service has ready endpoints",
	Severity: check.Error,
	Needs:    snapshot.Inputs{secgroups.Needs, aws.TargetHealth, kube.Events},
	Hops:     hop.Targets,
	Lines: check.Explains(`There are no available nodes for LoadBalancer`).
		Or(`503 Service Temporarily Unavailable`, `503 Service (?:Temporarily )?Unavailable`).
		Or(`not authorized to perform: elasticloadbalancing:RegisterTargets`, `not authorized to perform: elasticloadbalancing:Register`),
	Run: balancers.EachPool(judgeNotEmpty),
}

func judgeNotEmpty(s *snapshot.Snapshot, r *lbowner.Request, pool *targets.Pool) check.Verdict {
	registered, gap := pool.Registered.Unpack()
	switch {
	case gap != nil || len(registered) > 0:
		return check.OK().Unless(gap)
	case pool.Backend == nil:
		return check.Unknown(targets.BackendGap(s, r))
	}
	return judgeEmpty(s, pool).About(pool.Backend.Subject)
}

func judgeEmpty(s *snapshot.Snapshot, pool *targets.Pool) check.Verdict {
	b := pool.Backend
	ready := targets.ReadyEndpoints(s, b)
	endpoints, gap := ready.Unpack()
	service, exists := b.Service.Get()
	if gap != nil || !exists || len(endpoints) == 0 {
		return check.OK().Unless(gap)
	}
	fault := check.Fault{
		Summary: "The load balancer has no targets, so every request fails, although the pods are ready.",
		Evidence: fact.EvidenceList{
			fact.Shows(pool.Name(), "no targets", pool.Registered.From()),
			fact.Shows("Service "+b.ServiceKey, prose.Count(len(endpoints), "ready endpoint"), ready.From()),
		},
	}
	if explainEmpty(s, pool, service, &fault) {
		return check.Fail(fault)
	}
	// Without a wrong setting, the controller may just not have got there yet.
	young := s.Clock.IsYoung(latestChanges(s, pool, service, endpoints)...)
	if young.Is(true) {
		return check.OK().Unless(settingsGap(s, pool))
	}
	return check.Fail(fault).Unless(young.Gap())
}

// settingsGap returns what would rule out the wrong settings that explainEmpty looks for.
func settingsGap(s *snapshot.Snapshot, pool *targets.Pool) *fact.Gap {
	b := pool.Backend
	_, gap := targetTypeFault(s, b)
	if pool.Type == inet.InstanceTargets {
		gap = fact.FirstGap(gap, targets.Nodes(s, b).Gap())
	}
	return fact.FirstGap(gap, secgroups.OfBackend(s, b).Gap, b.Request.Controller.Installed.Gap())
}

func latestChanges(s *snapshot.Snapshot, pool *targets.Pool, service *kube.Service, endpoints []kube.Endpoint) []time.Time {
	b := pool.Backend
	times := []time.Time{pool.Balancer.Created, service.Created}
	if b.Binding != nil {
		times = append(times, b.Binding.Created)
	}
	var readySince []time.Time
	for _, endpoint := range endpoints {
		if pod, ok := kube.Pods.Find(s, endpoint.Pod); ok && pool.Type == inet.IPTargets {
			readySince = append(readySince, pod.ReadySince)
		}
	}
	if len(readySince) > 0 {
		times = append(times, slices.MinFunc(readySince, time.Time.Compare))
	}
	return times
}

// explainEmpty fills in the cause, and reports whether it found a wrong setting.
func explainEmpty(s *snapshot.Snapshot, pool *targets.Pool, service *kube.Service, fault *check.Fault) bool {
	b := pool.Backend
	r := b.Request
	because := func(cause, why, remedy string, commands ...shell.Command) bool {
		fault.Cause, fault.Why = cause, why
		fault.Remedy = check.Do(remedy, commands...)
		return true
	}
	symptomOf := func(other *check.Check, cause, why string) bool {
		fault.SymptomOf = other.On(b.Subject)
		return because(other.Name+" "+cause, why, "Mend what "+other.Name+" reports, and the controller registers the targets.")
	}

	const cannotChoose = "The controller stops before it registers targets, because it cannot tell which of their security groups is the cluster's."
	survey := secgroups.OfBackend(s, b)
	if len(survey.Refusals) > 0 && secgroups.StopsRegistration(b) {
		return symptomOf(ClusterTagAmbiguous, groupsCause(survey.Refusals[0].Groups), cannotChoose)
	}
	if logged := said(s, b.Names(), logs.SaysAmbiguousGroups); len(logged) > 0 && survey.Gap != nil {
		fault.Evidence.Add(logged...)
		return symptomOf(ClusterTagAmbiguous, "logged", cannotChoose)
	}
	if mismatch, _ := targetTypeFault(s, b); mismatch != nil {
		return symptomOf(TargetTypeMismatch, mismatch.Cause, mismatch.Why)
	}
	if _, ok := service.Port(b.Port); !ok {
		fault.Evidence.Show("port "+b.Port.String()+" of "+b.ServiceKey, "does not exist", service.From)
		return because("no port "+b.ServiceKey,
			"The controller deregisters everything when the Service lacks the port that is asked for.",
			"Name a port that the Service has.")
	}
	if pool.Type == inet.InstanceTargets && explainNoNodes(s, b, fault) {
		return true
	}
	if pods, ok := targets.PodEndpoints(s, b).Get(); ok && pool.Type == inet.IPTargets && len(pods) == 0 {
		return because("not pods "+b.ServiceKey,
			"Only endpoints that refer to a Pod are registered as IP targets, and this Service's refer to none.",
			"Give the Service a selector, or register the addresses in the target group without the controller.")
	}
	if c := r.Controller; c.Idle || c.Installed.IsAbsent() {
		fault.Evidence.Add(fact.ShowsAbsence(c.Name, "no ready pod", c.Installed.From()))
		return because("down "+c.Name, "Targets are registered by the "+c.Name+", which is not running.",
			"Bring the "+c.Name+" back.")
	}

	fault.Evidence.Add(said(s, b.Names(), logs.SaysTargetsFailed, logs.SaysMissingProviderID)...)
	why := "No wrong setting shows in what was read. The usual remaining causes are a controller that IAM denies, and one that is stuck."
	if r.Owner == lbowner.LoadBalancerController && b.Binding == nil && kube.Bindings.In(s, service.Namespace).IsKnown() {
		why = "The target group has no TargetGroupBinding, through which the controller would register the targets."
		fault.Evidence.Add(
			fact.ShowsAbsence("TargetGroupBinding of "+b.ServiceKey, "none", kube.Bindings.In(s, service.Namespace).From()))
	}
	because("unexplained", why, "Read what the controller says:", controllerLog(s, r.Controller, service))
	return false
}

func controllerLog(s *snapshot.Snapshot, c *controllers.Controller, service *kube.Service) shell.Command {
	if workload := c.Installed.Or(""); workload != "" {
		return s.Kubectl(c.Namespace, "logs", workload, "--tail=200")
	}
	return s.Kubectl(service.Namespace, "describe", "service", service.Name)
}

// explainNoNodes covers instance targets for which the owner finds no node to register.
func explainNoNodes(s *snapshot.Snapshot, b *lbowner.Backend, fault *check.Fault) bool {
	found := targets.Nodes(s, b)
	nodes, ok := found.Get()
	switch {
	case !ok:
		return false
	case len(nodes.WithoutID) > 0 && (targets.NeedsEveryID(b) || len(nodes.Eligible) == 0):
		first := nodes.WithoutID[0]
		fault.Cause = "provider id"
		for _, unnamed := range nodes.WithoutID {
			fault.SymptomOf = append(fault.SymptomOf, node.ProviderIDMissing.On(unnamed.Subject())...)
		}
		fault.Evidence.Show("provider ID of "+first.Name, cmp.Or(first.ProviderID, "not set"), first.From)
		fault.Why = "A node's instance is found by its provider ID. The cloud controller skips a node without one, and the AWS Load Balancer Controller then registers no node at all."
		fault.Remedy = check.Do("Set spec.providerID of such nodes to aws:///ZONE/INSTANCE-ID.")
		if len(nodes.Eligible) > 0 {
			fault.Remedy.Add(check.Do(
				"Until then, keep them out of load balancers, so that the other nodes are registered:",
				s.Kubectl(
					"",
					slices.Concat(
						[]string{"label", "nodes"},
						nodeNames(nodes.WithoutID),
						[]string{targets.ExcludeLabel + "=true"},
					)...),
			))
		}
		return true
	case len(nodes.Eligible) > 0:
		return false
	}

	fault.Cause, fault.Why = "no eligible node "+
		b.NodeSelector, "Instance targets are nodes, and every node is left out for one of the reasons shown."
	fault.Remedy = check.Do("Make at least one node eligible, or use IP targets.")
	if len(nodes.Excluded) == 0 {
		fault.Evidence.Add(fact.ShowsAbsence("Nodes", "none", found.From()))
	}
	for _, exclusion := range slices.SortedFunc(maps.Keys(nodes.Excluded), func(a, b targets.Exclusion) int { return strings.Compare(a.Reason, b.Reason) }) {
		excluded := nodes.Excluded[exclusion]
		fault.Evidence.Add(
			fact.Shows(prose.Count(len(excluded), "node")+", such as "+excluded[0].Name, exclusion.Reason, excluded[0].From).
				About(excluded[0].Subject()),
		)
		if workers := nodeNames(xslices.Without(excluded, (*kube.Node).IsControlPlane)); exclusion.Label != "" &&
			len(workers) > 0 {
			fault.Remedy = check.Do("Remove the label from the workers, and from whatever gives it to new ones:",
				s.Kubectl("", slices.Concat([]string{"label", "nodes"}, workers, []string{exclusion.Label + "-"})...))
		}
	}
	return true
}

func nodeNames(nodes []*kube.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}
