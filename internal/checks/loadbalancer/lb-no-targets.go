package loadbalancer

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/secgroups"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed lb-no-targets.md
var noTargetsPage string

var noTargets = &check.Check{
	Name:     "lb-no-targets",
	Topic:    topic,
	Title:    "A load balancer has no targets although its Service has ready endpoints",
	Severity: check.Error,
	Needs: slices.Concat(balancers.Needs, endpointNeeds,
		[]snapshot.Kind{aws.TargetHealth, aws.SecurityGroups, aws.Interfaces, kube.Events}),
	Lines: []check.Line{
		check.Explains(`There are no available nodes for LoadBalancer`),
		check.Explains(`503 Service Temporarily Unavailable`, `503 Service (?:Temporarily )?Unavailable`),
		check.Explains(`not authorized to perform: elasticloadbalancing:RegisterTargets`, `not authorized to perform: elasticloadbalancing:Register`),
	},
	Page: noTargetsPage,
	Run:  eachPool(checkNotEmpty),
}

// eachPool returns a check's body that judges every target group and classic load balancer in use.
func eachPool(judge func(*check.Pass, *lbowner.Request, *targets.Pool)) func(*check.Pass) {
	return func(p *check.Pass) {
		for _, r := range balancers.BoundRequests(p) {
			pools := targets.PoolsOf(p.Snapshot, r)
			p.Lacks(r.Subjects, pools.Gap)
			for _, pool := range pools.All {
				if pool.Backend == nil || p.Selects(pool.Backend.Subject) {
					judge(p, r, pool)
				}
			}
		}
	}
}

func checkNotEmpty(p *check.Pass, r *lbowner.Request, pool *targets.Pool) {
	s, b := p.Snapshot, pool.Backend
	if p.Lacks(r.Subjects, pool.Registered.Gap()) {
		return
	}
	if len(pool.Registered.Value()) > 0 {
		p.OK()
		return
	}
	if b == nil {
		p.Unknown(targets.BackendGap(s, r), r.Subjects...)
		return
	}
	subjects, endpoints := []string{b.Subject}, targets.ReadyEndpoints(s, b)
	if p.Lacks(subjects, endpoints.Gap()) {
		return
	}
	if len(endpoints.Value()) == 0 {
		p.OK()
		return
	}
	fault := check.Fault{
		Subjects: subjects,
		Summary:  "The load balancer has no targets, so every request fails, although the pods are ready.",
		Evidence: []fact.Evidence{
			fact.Shows(pool.Name(), "no targets", pool.Registered.From()),
			fact.Shows("Service "+b.ServiceKey, prose.Count(len(endpoints.Value()), "ready endpoint"), endpoints.From()),
		},
	}
	if !explainEmpty(p, pool, &fault) {
		// Without a wrong setting, the controller may just not have got there yet.
		young := s.Clock.IsYoung(latestChanges(s, pool, endpoints.Value())...)
		if p.Lacks(subjects, young.Gap()) {
			return
		}
		if young.Is(true) {
			if !p.Lacks(subjects, settingsGap(p, pool)) {
				p.OK()
			}
			return
		}
	}
	p.Fail(fault)
}

// settingsGap returns what would rule out the wrong settings that explainEmpty looks for.
func settingsGap(p *check.Pass, pool *targets.Pool) *fact.Gap {
	s, b := p.Snapshot, pool.Backend
	_, gap := targetTypeFault(p, b)
	if pool.Type == inet.InstanceTargets {
		gap = fact.FirstGap(gap, targets.Nodes(s, b).Gap())
	}
	return fact.FirstGap(gap, secgroups.OfBackend(s, b).Gap, b.Request.Controller.Installed.Gap())
}

func latestChanges(s *snapshot.Snapshot, pool *targets.Pool, endpoints []kube.Endpoint) []time.Time {
	b := pool.Backend
	times := []time.Time{pool.Balancer.Created, b.Service.Value().Created}
	if b.Binding != nil {
		times = append(times, b.Binding.Created)
	}
	var readySince []time.Time
	for _, endpoint := range endpoints {
		if pod, ok := kube.Pods.Of(s).Find(endpoint.Pod); ok && pool.Type == inet.IPTargets {
			readySince = append(readySince, pod.ReadySince)
		}
	}
	if len(readySince) > 0 {
		times = append(times, slices.MinFunc(readySince, time.Time.Compare))
	}
	return times
}

// explainEmpty fills in the cause, and reports whether it found a wrong setting.
func explainEmpty(p *check.Pass, pool *targets.Pool, fault *check.Fault) bool {
	s, b := p.Snapshot, pool.Backend
	r, service := b.Request, b.Service.Value()
	because := func(cause, why, remedy string, commands ...string) bool {
		fault.Cause, fault.Why, fault.Remedy = cause, why, []check.Step{check.Do(remedy, commands...)}
		return true
	}
	symptomOf := func(name, cause, why string) bool {
		fault.SymptomOf = []check.Link{{Check: name, Subject: b.Subject}}
		return because(name+" "+cause, why, "Mend what "+name+" reports, and the controller registers the targets.")
	}

	const cannotChoose = "The controller stops before it registers targets, because it cannot tell which of their security groups is the cluster's."
	survey := secgroups.OfBackend(s, b)
	if len(survey.Refusals) > 0 && secgroups.StopsRegistration(b) {
		return symptomOf(clusterTagAmbiguous.Name, groupsCause(survey.Refusals[0].Groups), cannotChoose)
	}
	if logged := said(s, b.Names(), logs.SaysAmbiguousGroups); len(logged) > 0 && survey.Gap != nil {
		fault.Evidence = append(fault.Evidence, logged...)
		return symptomOf(clusterTagAmbiguous.Name, "logged", cannotChoose)
	}
	if mismatch, _ := targetTypeFault(p, b); mismatch != nil {
		return symptomOf(targetTypeMismatch.Name, mismatch.Cause, mismatch.Why)
	}
	if _, ok := service.Port(b.Port); !ok {
		fault.Evidence = append(fault.Evidence, fact.Shows("port "+b.Port.String()+" of "+b.ServiceKey, "does not exist", service.From))
		return because("no port "+b.ServiceKey, "The controller deregisters everything when the Service lacks the port that is asked for.", "Name a port that the Service has.")
	}
	if pool.Type == inet.InstanceTargets && explainNoNodes(p, b, fault) {
		return true
	}
	if pods := targets.PodEndpoints(s, b); pool.Type == inet.IPTargets && len(pods.Value()) == 0 {
		return because("not pods "+b.ServiceKey, "Only endpoints that refer to a Pod are registered as IP targets, and this Service's refer to none.",
			"Give the Service a selector, or register the addresses in the target group without the controller.")
	}
	if c := r.Controller; c.Idle || c.Installed.IsAbsent() {
		fault.Evidence = append(fault.Evidence, fact.Lacks(c.Name, "no ready pod", c.Installed.From()))
		return because("down "+c.Name, "Targets are registered by the "+c.Name+", which is not running.", "Bring the "+c.Name+" back.")
	}

	fault.Evidence = append(fault.Evidence, said(s, b.Names(), logs.SaysTargetsFailed, logs.SaysMissingProviderID)...)
	why := "No wrong setting shows in what was read. The usual remaining causes are a controller that IAM denies, and one that is stuck."
	if r.Owner == lbowner.LoadBalancerController && b.Binding == nil && kube.Bindings.Of(s).In(service.Namespace).IsKnown() {
		why = "The target group has no TargetGroupBinding, through which the controller would register the targets."
		fault.Evidence = append(fault.Evidence, fact.Lacks("TargetGroupBinding of "+b.ServiceKey, "none", kube.Bindings.Of(s).In(service.Namespace).From()))
	}
	because("unexplained", why, "Read what the controller says:", controllerLog(p, b))
	return false
}

func controllerLog(p *check.Pass, b *lbowner.Backend) string {
	if c := b.Request.Controller; c.Installed.Or("") != "" {
		return p.Kubectl(c.Namespace, "logs", c.Installed.Or(""), "--tail=200")
	}
	return p.Kubectl(b.Service.Value().Namespace, "describe", "service", b.Service.Value().Name)
}

// explainNoNodes covers instance targets for which the owner finds no node to register.
func explainNoNodes(p *check.Pass, b *lbowner.Backend, fault *check.Fault) bool {
	found := targets.Nodes(p.Snapshot, b)
	nodes, ok := found.Get()
	switch {
	case !ok:
		return false
	case len(nodes.WithoutID) > 0 && (targets.NeedsEveryID(b) || len(nodes.Eligible) == 0):
		node := nodes.WithoutID[0]
		fault.Cause = "provider id"
		for _, node := range nodes.WithoutID {
			fault.SymptomOf = append(fault.SymptomOf, check.Link{Check: "node-provider-id-missing", Subject: "node/" + node.Name})
		}
		fault.Evidence = append(fault.Evidence, fact.Shows("provider ID of "+node.Name, cmp.Or(node.ProviderID, "not set"), node.From))
		fault.Why = "A node's instance is found by its provider ID. The cloud controller skips a node without one, and the AWS Load Balancer Controller then registers no node at all."
		fault.Remedy = []check.Step{check.Do("Set spec.providerID of such nodes to aws:///ZONE/INSTANCE-ID.")}
		if len(nodes.Eligible) > 0 {
			fault.Remedy = append(fault.Remedy, check.Do("Until then, keep them out of load balancers, so that the other nodes are registered:",
				p.Kubectl("", slices.Concat([]string{"label", "nodes"}, nodeNames(nodes.WithoutID), []string{targets.ExcludeLabel + "=true"})...)))
		}
		return true
	case len(nodes.Eligible) > 0:
		return false
	}

	fault.Cause, fault.Why = "no eligible node "+b.NodeSelector, "Instance targets are nodes, and every node is left out for one of the reasons shown."
	fault.Remedy = []check.Step{check.Do("Make at least one node eligible, or use IP targets.")}
	if len(nodes.Excluded) == 0 {
		fault.Evidence = append(fault.Evidence, fact.Lacks("Nodes", "none", found.From()))
	}
	for _, exclusion := range slices.SortedFunc(maps.Keys(nodes.Excluded), func(a, b targets.Exclusion) int { return strings.Compare(a.Reason, b.Reason) }) {
		excluded := nodes.Excluded[exclusion]
		fault.Evidence = append(fault.Evidence, fact.Shows(prose.Count(len(excluded), "node")+", such as "+excluded[0].Name, exclusion.Reason, excluded[0].From))
		if workers := nodeNames(slices.DeleteFunc(slices.Clone(excluded), (*kube.Node).IsControlPlane)); exclusion.Label != "" && len(workers) > 0 {
			fault.Remedy = []check.Step{check.Do("Remove the label from the workers, and from whatever gives it to new ones:",
				p.Kubectl("", slices.Concat([]string{"label", "nodes"}, workers, []string{exclusion.Label + "-"})...))}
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
