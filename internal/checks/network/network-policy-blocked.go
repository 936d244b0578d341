package network

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var policyBlocked = &check.Check{
	Name:     "network-policy-blocked",
	Title:    "A NetworkPolicy shuts out a connection that is known to be needed",
	Severity: check.Error,
	Needs: snapshot.Inputs{
		netpolicy.Needs, dependencies.Needs, credentials.Needs, targets.Needs, targets.AttributeNeeds, ingressclass.Needs,
		kube.MutatingWebhooks, kube.ValidatingWebhooks, kube.APIServices, kube.IPPools, aws.Subnets,
	},
	Hops: hop.NetworkPolicy | hop.Dependency | hop.ClusterDNS | hop.PodIdentity | hop.Targets | hop.Webhook,
	Lines: check.Explains(
		"dial tcp: lookup db.shop.svc on 172.20.0.10:53: read udp 10.0.1.5:41234->172.20.0.10:53: i/o timeout",
		`lookup \S+ on \S+:53: .*i/o timeout`, `connection timed out; no servers could be reached`,
	).Or("dial tcp 169.254.170.23:80: i/o timeout", `169\.254\.170\.23\S*: i/o timeout`),
	Terraform: check.InTerraform("add an ingress or egress block for the port and the peer shown above.",
		"kubernetes_network_policy_v1", "kubernetes_network_policy"),
	Run: func(p *check.Pass) check.Verdict {
		s := p.Snapshot
		return check.All(
			check.Records(kube.NetworkPolicies)(p).Judge(p, judgeEnforcement),
			check.List(dependencies.Workloads(s), func(w *dependencies.Workload) subject.Refs { return subject.List(w.Subject) },
				dependencies.Unlisted(s)).Judge(p, judgeOwnCalls),
			judgeCallers(p),
		)
	},
}

// A neededPath is a connection that has to work, from each class of callers to each class of backends.
type neededPath struct {
	from []netpolicy.Class
	to   policyBackends
	// service is nil where the caller dials the backends themselves.
	service *kube.Service
	// purpose names the far end, and because shows why it is needed.
	purpose string
	because fact.EvidenceList
	// doubt is nil unless it may not be needed, or may take another way. It is then never at fault.
	doubt *fact.Gap
	// admitsSome is set where it is enough that a policy admits some of the caller's addresses.
	admitsSome bool
	// hops are those that break with it, and severity is 0 for the check's own.
	hops     hop.Set
	severity check.Severity
	// alsoOpen holds further ports for the remedy, and remedyFrom, unless it is nil, the caller as that names it.
	alsoOpen   []inet.Ports
	remedyFrom *netpolicy.Peer
}

func (n neededPath) judge(s *snapshot.Snapshot) check.Verdict {
	verdict := check.Unknown(n.to.gap)
	for _, from := range n.from {
		for _, to := range n.to.classes {
			c := netpolicy.Between(from, to.Class)
			c.Port, c.Service, c.ServicePort = to.port, n.service, n.to.port
			verdict.Add(n.judgeEnd(s, c, c.From.Pod, netpolicy.Egress), n.judgeEnd(s, c, c.To.Pod, netpolicy.Ingress))
		}
	}
	return verdict
}

func (n neededPath) judgeEnd(s *snapshot.Snapshot, c netpolicy.Connection, pod *kube.Pod, d netpolicy.Direction) check.Verdict {
	if pod == nil || netpolicy.IsOpen(s, pod, d) {
		return check.OK()
	}
	isUnenforced := netpolicy.IsEnforced(s, pod).Is(false)
	judge := netpolicy.Judge
	if isUnenforced {
		judge = netpolicy.IfEnforced
	}
	decision := judge(s, c, d)
	if n.admitsSome && netpolicy.IsPartly(decision) {
		return check.OK()
	}
	if !decision.Passes.Is(false) {
		return check.OK().Unless(decision.Passes.Gap())
	}
	if n.remedyFrom != nil {
		c.From = *n.remedyFrom
	}
	fault := check.Fault{
		Cause: decision.Cause, Severity: n.severity, Hops: hop.NetworkPolicy | n.hops,
		Summary: "Connections that these need time out: a NetworkPolicy shuts them out.",
		Examples: slices.Concat(
			one(
				fact.Shows("connection that is shut out", c.From.Name+" to "+n.purpose+", "+c.Port.String(), pod.From),
			),
			n.because,
		),
		Evidence: decision.Evidence,
		Why:      decision.Fault,
		Remedy:   refusal.AllowByPolicy(s, c, decision, n.alsoOpen...),
	}
	if isUnenforced {
		// It joins the note on those policies, and takes its place.
		idle, _ := netpolicy.WhyUnenforced(s, pod)
		fault.Cause, fault.Severity, fault.Hops = unenforcedCause(idle), check.Warning, hop.NetworkPolicy
		fault.Summary = "Nothing enforces these NetworkPolicies. Once something does, connections that are needed will time out."
	}
	return check.Fail(fault).Unless(n.doubt)
}

func unenforcedCause(idle fact.Evidence) string { return "unenforced " + idle.Value }

// unenforcedPods holds, for each policy, a pod that it selects and on which nothing enforces it.
var unenforcedPods = snapshot.Derive(func(s *snapshot.Snapshot) map[*kube.NetworkPolicy]*kube.Pod {
	byPolicy := map[*kube.NetworkPolicy]*kube.Pod{}
	for _, w := range dependencies.Workloads(s) {
		for _, class := range classesOfWorkload(s, w) {
			if class.Pod == nil || !netpolicy.IsEnforced(s, class.Pod).Is(false) {
				continue
			}
			for _, d := range []netpolicy.Direction{netpolicy.Ingress, netpolicy.Egress} {
				for _, policy := range netpolicy.Isolating(s, class.Pod, d) {
					byPolicy[policy] = cmp.Or(byPolicy[policy], class.Pod)
				}
			}
		}
	}
	return byPolicy
})

func judgeEnforcement(s *snapshot.Snapshot, policy *kube.NetworkPolicy) check.Verdict {
	pod := &kube.Pod{Meta: kube.Meta{Namespace: policy.Namespace}} // any that may come
	enforced := netpolicy.IsEnforced(s, pod)
	if !enforced.Is(false) {
		if pod = unenforcedPods(s)[policy]; pod == nil {
			return check.OK().Unless(enforced.Gap(), kube.Pods.In(s, policy.Namespace).Gap())
		}
	}
	idle, dormant := netpolicy.WhyUnenforced(s, pod)
	advice := map[kube.Software]string{
		kube.VPCCNI: `To enforce them, set enableNetworkPolicy to "true" in the add-on vpc-cni. Without the add-on, set ` +
			kube.PolicyControllerKey + " in ConfigMap " + kube.VPCCNIMap + ", and --" + kube.PolicyAgentFlag + " where aws-node runs.",
		kube.Cilium: "To enforce them, set Cilium's policyEnforcementMode to default.",
	}[dormant]
	return check.Fail(check.Fault{
		Cause: unenforcedCause(idle), Severity: check.Note, Hops: hop.NetworkPolicy,
		Summary:  "These NetworkPolicies protect nothing, since nothing enforces them.",
		Evidence: one(idle),
		Why:      "The API server takes a NetworkPolicy whether or not anything applies it.",
		Remedy: check.Do(cmp.Or(
			advice,
			"To enforce them, run their pods on Linux nodes whose network plugin does so, or else give the pods security groups.",
		)),
	})
}
