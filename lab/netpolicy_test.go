package lab

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/mattfenwick/cyclonus/pkg/matcher"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var policyMixes = flag.Uint64("mixes", 2000, "how many mixes of NetworkPolicies to put to each judge")

// policyAnswers tells whether some policies let a connection through at one end.
type policyAnswers func(netpolicy.Connection, netpolicy.Direction) bool

type policyJudge func(*testing.T, *testcluster.PolicyMix, []*networkingv1.NetworkPolicy) policyAnswers

// compareGate also has the judge try the remedy for each mix's first refusal, and for its first through a Service.
func compareGate(t *testing.T, enforcer func(*testcluster.Cluster), judge policyJudge) tally {
	outcomes, wrong := tally{}, 0
	for seed := range *policyMixes {
		mix := testcluster.DrawPolicyMix(seed)
		s, policies := mix.Snapshot(t, enforcer), xslices.Map(mix.Policies, withDefaults)
		passes, isTried := judge(t, mix, policies), map[bool]bool{}
		for _, c := range mix.Connections(s) {
			for _, d := range []netpolicy.Direction{netpolicy.Egress, netpolicy.Ingress} {
				if (d == netpolicy.Egress && c.From.Pod == nil) || (d == netpolicy.Ingress && c.To.Pod == nil) {
					continue
				}
				decision, want := netpolicy.Judge(s, c, d), passes(c, d)
				fail := func(what string) {
					t.Errorf(
						"seed %d, %s of %s to %s on %s (%+v): %s\n%v\n%s",
						seed,
						d,
						c.From.Name,
						c.To.Name,
						c.Port,
						c.ServicePort,
						what,
						decision.Evidence,
						must(json.Marshal(mix.Policies))(t),
					)
					if wrong++; wrong == 5 {
						t.FailNow()
					}
				}
				if !decision.Passes.Is(want) {
					fail(fmt.Sprint("the judge says ", want, ", and the model ", decision.Passes))
					continue
				}
				outcomes[outcomeOfGate(c, decision, want)]++
				isByService := c.Service != nil && d == netpolicy.Egress
				if want || isTried[isByService] {
					continue
				}
				isTried[isByService] = true
				var remedy networkingv1.NetworkPolicy
				must(0, json.Unmarshal(must(json.Marshal(netpolicy.Allow(s, c, d).Manifest))(t), &remedy))(t)
				if remedy.Name == "" || !judge(t, mix, append(slices.Clone(policies), &remedy))(c, d) {
					fail(fmt.Sprintf("the remedy does not allow it: %+v", remedy.Spec))
				}
				outcomes["remedies"]++
			}
		}
	}
	return outcomes
}

func outcomeOfGate(c netpolicy.Connection, d netpolicy.Decision, passes bool) string {
	outcome := map[bool]string{true: "allowed", false: "refused"}[passes]
	switch {
	case len(d.Policies) == 0:
		return "not isolated"
	case c.Service != nil && d.Direction == netpolicy.Egress:
		return outcome + " to a Service"
	}
	return outcome
}

var gateOutcomes = []string{"not isolated", "allowed", "refused", "allowed to a Service", "refused to a Service", "remedies"}

// withDefaults fills in policyTypes, as the API server does before any enforcer sees the policy.
func withDefaults(policy *networkingv1.NetworkPolicy) *networkingv1.NetworkPolicy {
	policy = policy.DeepCopy()
	if len(policy.Spec.PolicyTypes) == 0 {
		policy.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(policy.Spec.Egress) > 0 {
			policy.Spec.PolicyTypes = append(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
	return policy
}

// podOfPeer returns nil for a peer that is not on the pod network.
func podOfPeer(mix *testcluster.PolicyMix, peer netpolicy.Peer) *corev1.Pod {
	pod, _ := xslices.Find(mix.Pods, func(pod *corev1.Pod) bool {
		return !pod.Spec.HostNetwork && pod.Status.PodIP == peer.Addresses[0].Addr().String()
	})
	return pod
}

func isNodeOf(pod *corev1.Pod, peer netpolicy.Peer) bool {
	return pod != nil && pod.Status.HostIP == peer.Addresses[0].Addr().String()
}

// askCyclonus adds the one rule that cyclonus, which knows no nodes, lacks.
func askCyclonus(mix *testcluster.PolicyMix, policies []*networkingv1.NetworkPolicy) policyAnswers {
	// It takes the policies as they are: its simplifier is a further thing that could be wrong.
	built := matcher.BuildNetworkPolicies(false, policies)
	end := func(peer netpolicy.Peer) *matcher.TrafficPeer {
		end := &matcher.TrafficPeer{IP: peer.Addresses[0].Addr().String()}
		if pod := podOfPeer(mix, peer); pod != nil {
			namespace, _ := xslices.Find(mix.Namespaces, func(n corev1.Namespace) bool { return n.Name == pod.Namespace })
			end.Internal = &matcher.InternalPeer{
				PodLabels:       withTwins(pod.Labels),
				Namespace:       pod.Namespace,
				NamespaceLabels: withTwins(namespace.Labels),
			}
		}
		return end
	}
	return func(c netpolicy.Connection, d netpolicy.Direction) bool {
		traffic := &matcher.Traffic{
			Source: end(c.From), Destination: end(c.To),
			ResolvedPort: int(c.Port.From), Protocol: corev1.Protocol(c.Port.Protocol.String()),
		}
		target := podOfPeer(mix, c.To)
		if target != nil {
			port, _ := xslices.Find(target.Spec.Containers[0].Ports, func(port corev1.ContainerPort) bool {
				return port.ContainerPort == c.Port.From && port.Protocol == traffic.Protocol
			})
			traffic.ResolvedPortName = port.Name
		}
		isIngress := d == netpolicy.Ingress
		return built.IsIngressOrEgressAllowed(traffic, isIngress).IsAllowed() || (isIngress && isNodeOf(target, c.From))
	}
}

// cyclonus takes NotIn to exclude an object that lacks the label. In Kubernetes, whose labels.Requirement every enforcer uses or
// follows, it matches. So each label gets a twin that is always there, and NotIn is asked of that.
const twinSuffix = "-or-none"

func withTwins(labels map[string]string) map[string]string {
	all := maps.Collect(maps.All(labels))
	for _, key := range []string{"app", "tier", "team", corev1.LabelMetadataName} {
		all[key+twinSuffix] = labels[key]
	}
	return all
}

func onTwins(policy *networkingv1.NetworkPolicy) *networkingv1.NetworkPolicy {
	policy = policy.DeepCopy()
	selectors := []*metav1.LabelSelector{&policy.Spec.PodSelector}
	for _, peer := range slices.Concat(
		xslices.FlatMap(policy.Spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) []networkingv1.NetworkPolicyPeer { return r.From }),
		xslices.FlatMap(policy.Spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) []networkingv1.NetworkPolicyPeer { return r.To }),
	) {
		selectors = append(selectors, peer.PodSelector, peer.NamespaceSelector)
	}
	for _, selector := range xslices.Remove(selectors, nil) {
		for i, term := range selector.MatchExpressions {
			if term.Operator == metav1.LabelSelectorOpNotIn {
				selector.MatchExpressions[i].Key += twinSuffix
			}
		}
	}
	return policy
}

func TestPolicyGateAgreesWithCyclonus(t *testing.T) {
	t.Parallel()
	reworded := 0
	judge := func(_ *testing.T, mix *testcluster.PolicyMix, policies []*networkingv1.NetworkPolicy) policyAnswers {
		asWritten, corrected := askCyclonus(mix, policies), askCyclonus(mix, xslices.Map(policies, onTwins))
		return func(c netpolicy.Connection, d netpolicy.Direction) bool {
			passes := corrected(c, d)
			if len(policies) == len(mix.Policies) && passes != asWritten(c, d) {
				reworded++
			}
			return passes
		}
	}
	compareGate(t, testcluster.PoliciesByCalico, judge).require(t, 100, gateOutcomes...)
	t.Log(reworded, "of those agree only once NotIn is reworded")
}
