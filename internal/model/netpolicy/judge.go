package netpolicy

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = append(snapshot.Inputs{
	controllers.Needs, kube.NetworkPolicies, kube.Namespaces, kube.Pods, kube.Deployments, kube.Nodes, kube.ConfigMaps,
	kube.AutoNodeClasses, kube.NodePools, aws.EKSClusters, aws.FargateProfiles,
}, xslices.Map(vendorKinds, func(kind vendorKind) snapshot.Input { return kind })...)

// Judge returns what the source's egress policies, or the target's ingress policies, do with a connection.
func Judge(s *snapshot.Snapshot, c Connection, d Direction) Decision {
	own, _ := c.ends(d)
	decision := Decision{Direction: d, Passes: yes}
	if !isOnPodNetwork(own) {
		return decision
	}
	at := siteOf(s, own.Pod)
	if len(at.enforcers) == 0 {
		decision.Evidence.Add(at.idle)
		return decision
	}
	// Where two run, each has to let it through.
	for i, e := range at.enforcers {
		next := ask(s, e, c, d).decide()
		if gap := e.runs.Gap(); gap != nil && !next.Passes.Is(true) {
			next.Passes, next.Fault = fact.Unknown[bool](gap), ""
		}
		if i == 0 || gravity(next.Passes) > gravity(decision.Passes) {
			decision = next
		}
	}
	return decision
}

func isOnPodNetwork(p Peer) bool { return p.Pod != nil && !p.Pod.HostNetwork }

func gravity(passes fact.Fact[bool]) int {
	switch {
	case passes.Is(true):
		return 0
	case passes.Is(false):
		return 2
	}
	return 1
}

// IsEnforced returns whether anything applies policies to a pod.
func IsEnforced(s *snapshot.Snapshot, pod *kube.Pod) fact.Fact[bool] {
	some := no
	for _, e := range siteOf(s, pod).enforcers {
		some = fact.Or(some, e.runs)
	}
	return some
}

// WhyUnenforced shows that nothing applies policies to a pod, and returns the software that could be switched on, or "".
func WhyUnenforced(s *snapshot.Snapshot, pod *kube.Pod) (fact.Evidence, kube.Software) {
	at := siteOf(s, pod)
	if at.dormant == nil {
		return at.idle, ""
	}
	return at.idle, at.dormant.software
}

// enforcersOrLikely returns the pod's enforcers, or else the one that it would have if policies were enforced.
func enforcersOrLikely(s *snapshot.Snapshot, pod *kube.Pod) []*enforcer {
	at := siteOf(s, pod)
	if len(at.enforcers) > 0 {
		return at.enforcers
	}
	likely := plain("", yes)
	if at.dormant != nil {
		likely.software, likely.blocksMatchCluster = at.dormant.software, at.dormant.blocksMatchCluster
	}
	likely.evidence = at.idle
	return []*enforcer{likely}
}

// IfEnforced is Judge for a pod to which nothing applies policies, as it will be once something does.
func IfEnforced(s *snapshot.Snapshot, c Connection, d Direction) Decision {
	own, _ := c.ends(d)
	if !isOnPodNetwork(own) {
		return Decision{Direction: d, Passes: yes}
	}
	return ask(s, enforcersOrLikely(s, own.Pod)[0], c, d).decide()
}

// Isolating returns the policies that were read and that isolate a pod in a direction, enforced or not.
func Isolating(s *snapshot.Snapshot, pod *kube.Pod, d Direction) []*kube.NetworkPolicy {
	if pod.HostNetwork {
		return nil
	}
	return xslices.Map(coverageOf(s, pod).byDirection[d].policies, func(p *policy) *kube.NetworkPolicy { return p.NetworkPolicy })
}

// IsOpen reports whether it is certain that no policy or setting closes a pod in a direction, now or once policies are enforced.
// Callers can then spare themselves working out the far ends.
func IsOpen(s *snapshot.Snapshot, pod *kube.Pod, d Direction) bool {
	if pod.HostNetwork {
		return true
	}
	covered := coverageOf(s, pod)
	if in := covered.byDirection[d]; len(in.policies)+len(in.doubtful) > 0 {
		return false
	}
	for _, e := range siteOf(s, pod).enforcers {
		q := question{s: s, enforcer: e, own: pod}
		if q.overruled(covered) != nil || !q.isOpenByDefault(covered).Is(true) || q.unlisted() != nil {
			return false
		}
	}
	return true
}

func (q *question) unlisted() *fact.Gap { return kube.NetworkPolicies.In(q.s, q.own.Namespace).Gap() }

func (q *question) isOpenByDefault(covered *coverage) fact.Fact[bool] {
	return fact.Or(covered.isSelected, fact.Not(q.isStrict))
}

// overruled returns the gap if a policy of another kind may have the last word.
func (q *question) overruled(covered *coverage) *fact.Gap {
	if t := covered.overruled; t != nil {
		return fact.Need(
			"what "+t.ref().String()+" does, which can overrule a NetworkPolicy and is not modelled",
			"read that policy",
		)
	}
	for _, kind := range q.kinds {
		gap := kind.Incomplete(q.s)
		if kind.Spec().Scope == snapshot.InNamespace {
			gap = kind.In(q.s, q.own.Namespace).Gap()
		}
		if gap != nil {
			return gap
		}
	}
	return nil
}

// isWithOwnNode reports whether the far end is the pod's node, and exempt. Only the VPC CNI exempts the way to it too.
func (q *question) isWithOwnNode() bool {
	return q.other.Pod == nil && q.other.Node != "" && q.other.Node == q.own.Node &&
		(q.direction == Ingress || q.software == kube.VPCCNI)
}

func (q *question) decide() Decision {
	covered := coverageOf(q.s, q.own)
	in := covered.byDirection[q.direction]
	d := Decision{Direction: q.direction, Passes: yes, Policies: in.refs, Cause: in.cause}
	if !q.runs.IsKnown() {
		q.enforcer = new(*q.enforcer)
		q.evidence.Value = "perhaps " + q.evidence.Value
	}
	d.Evidence.Add(q.evidence)
	if q.isWithOwnNode() {
		d.Evidence.Show("node of "+q.ownName(), q.own.Node+", which policies never shut out", q.own.From)
		return d
	}
	passes, by := q.passes(covered)
	if gap := q.overruled(covered); gap != nil {
		passes = fact.Unknown[bool](gap)
	}
	d.Passes = passes
	q.explain(&d, covered, by)
	return d
}

// passes also returns the rule that allows the connection, or nil.
func (q *question) passes(covered *coverage) (fact.Fact[bool], *rule) {
	in := covered.byDirection[q.direction]
	passes, by := q.allows(in.policies)
	if len(in.policies) == 0 {
		passes = q.isOpenByDefault(covered)
	}
	perhaps, _ := q.allows(in.doubtful)
	switch isVPCCNI := q.software == kube.VPCCNI; {
	case by == nil && q.unlisted() != nil:
		return fact.Unknown[bool](q.unlisted()), nil
	case by == nil && in.doubt != nil && (len(in.policies) == 0 || !perhaps.Is(false)):
		return fact.Unknown[bool](in.doubt), nil
	case isVPCCNI && q.own.Owner.IsZero() && (by != nil || passes.Is(false)):
		return fact.Unknown[bool](ownerless), nil
	case isVPCCNI && by != nil && q.overflows(in.policies):
		return fact.Unknown[bool](tooManyPorts), nil
	}
	return passes, by
}
