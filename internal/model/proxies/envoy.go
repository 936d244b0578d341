package proxies

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Envoy Gateway's pods have no right to a privileged port, so it moves those up unless it is told not to.
const firstFreePort, envoyShift = 1024, 10000

// envoyHealthPorts are those of its readiness listener, before 1.3 and since.
var envoyHealthPorts = []int32{19001, 19003}

var gatewaysOfClass = snapshot.Index(kube.Gateways.Seen, func(g *kube.Gateway) string { return g.Class })

// envoyGateways returns those that the pod serves: one, or all of a class that merges them.
func (p *Proxy) envoyGateways(s *snapshot.Snapshot) ([]*kube.Gateway, *fact.Gap) {
	own := p.Pod.Labels
	if own[kube.EnvoyOwnerName] == "" {
		return gatewaysOfClass(s, own[kube.EnvoyOwnerClass]), kube.Gateways.Incomplete(s)
	}
	gateway, gap := kube.Gateways.Get(s, own[kube.EnvoyOwnerNamespace]+"/"+own[kube.EnvoyOwnerName]).Unpack()
	if gateway == nil {
		return nil, gap
	}
	return []*kube.Gateway{gateway}, gateway.MalformedGap(gateway.Subject())
}

func (p *Proxy) onEnvoy(s *snapshot.Snapshot, number int32) fact.Fact[Port] {
	if slices.Contains(envoyHealthPorts, number) {
		return p.healthPort(number)
	}
	served, gap := p.envoyGateways(s)
	if gap != nil {
		return fact.Unknown[Port](gap)
	}
	var uses []fact.Fact[Use]
	var headers []fact.Fact[Header]
	for _, gateway := range served {
		for _, l := range gateways.ListenersOf(s, gateway) {
			if l.Protocol == "UDP" || (l.Port != number && (l.Port >= firstFreePort || l.Port+envoyShift != number)) {
				continue
			}
			if gap := cmp.Or(l.Gap, patchGap(s, gateway)); gap != nil {
				return fact.Unknown[Port](gap)
			}
			uses = append(uses, p.useOfListener(l, number))
			headers = append(headers, headerOfListener(s, gateway, l))
		}
	}
	if len(uses) == 0 {
		return fact.Absent[Port](p.Pod.From)
	}
	return fact.Known(Port{Number: number, Use: sharedUse(uses), Header: sharedHeader(headers)}, p.Pod.From)
}

func (p *Proxy) useOfListener(l *gateways.Listener, number int32) fact.Fact[Use] {
	return p.use(kube.UseOfProtocol(l.Protocol), number, "listener "+l.Name+" of "+l.Owner.String(), l.From)
}

// sharedUse takes known uses of one port. Where they differ, either may be the one that is served.
func sharedUse(all []fact.Fact[Use]) fact.Fact[Use] {
	first := all[0].Or(Use{})
	if slices.ContainsFunc(all, func(other fact.Fact[Use]) bool { return other.Or(Use{}).PortUse != first.PortUse }) {
		first.PortUse = kube.EitherPort
	}
	return fact.Known(first, all[0].From())
}

func sharedHeader(all []fact.Fact[Header]) fact.Fact[Header] {
	for _, other := range all {
		if other.Gap() != nil {
			return other
		}
		if other.Or(Header{}).HeaderUse != all[0].Or(Header{}).HeaderUse {
			return fact.Unknown[Header](fact.Need("one setting for the PROXY protocol on a port that has several",
				"give all its listeners and filters the same"))
		}
	}
	return all[0]
}

var patchesByTarget = snapshot.IndexEach(kube.EnvoyPatchPolicies.Seen, targetKeys)

var policiesByTarget = snapshot.IndexEach(kube.ClientTrafficPolicies.Seen, targetKeys)

// targetKeys has NAMESPACE/NAME for a target in the policy's namespace, NAMESPACE/ for a selector, and a class's name.
func targetKeys(policy *kube.EnvoyPolicy) []string {
	return xslices.Distinct(xslices.Map(policy.Targets, func(ref kube.PolicyRef) string {
		if ref.Kind == "GatewayClass" {
			return ref.Name
		}
		return policy.Namespace + "/" + ref.Name
	}))
}

// patchGap is nil if no EnvoyPatchPolicy can apply to the Gateway.
func patchGap(s *snapshot.Snapshot, gateway *kube.Gateway) *fact.Gap {
	for _, key := range []string{gateway.Key(), gateway.Namespace + "/", gateway.Class} {
		for _, patch := range patchesByTarget(s, key) {
			return fact.Need(
				"what EnvoyPatchPolicy "+patch.Key()+" does to the listeners, which is not modelled",
				"read that policy",
			)
		}
	}
	return kube.EnvoyPatchPolicies.In(s, gateway.Namespace).Gap()
}

// headerOfListener mirrors ProcessClientTrafficPolicies: a policy for the listener beats one for its Gateway, and of two
// alike the older wins. They are never merged.
func headerOfListener(s *snapshot.Snapshot, gateway *kube.Gateway, l *gateways.Listener) fact.Fact[Header] {
	listed := kube.ClientTrafficPolicies.In(s, gateway.Namespace)
	if gap := listed.Gap(); gap != nil {
		return fact.Unknown[Header](gap)
	}
	if l.Owner != gateway.Subject() && len(policiesByTarget(s, l.Owner.Key())) > 0 {
		return fact.Unknown[Header](
			fact.Need("what a ClientTrafficPolicy does to a ListenerSet, which is not modelled", "read it"),
		)
	}
	candidates := slices.Concat(policiesByTarget(s, gateway.Key()), policiesByTarget(s, gateway.Namespace+"/"))
	for _, section := range []string{l.Name, ""} {
		attached := xslices.Filter(candidates, func(policy *kube.EnvoyPolicy) bool {
			return slices.ContainsFunc(policy.Targets, func(ref kube.PolicyRef) bool {
				return ref.Section == section && names(ref, gateway)
			})
		})
		if len(attached) == 0 {
			continue
		}
		policy := slices.MinFunc(attached, byAge)
		if gap := policy.MalformedGap(kube.ClientTrafficPolicies.Ref(policy.Key())); gap != nil {
			return fact.Unknown[Header](gap)
		}
		shown := fact.Shows("PROXY header by ClientTrafficPolicy "+policy.Key()+", for Gateway "+gateway.Key(),
			string(policy.Header), policy.From)
		return header(policy.Header, gateway.Key(), shown.About(kube.ClientTrafficPolicies.Ref(policy.Key()), gateway.Subject()))
	}
	shown := fact.ShowsAbsence("ClientTrafficPolicy for Gateway "+gateway.Key(), "none", listed.From())
	return header(kube.HeaderRefused, gateway.Key(), shown.About(gateway.Subject()))
}

func names(ref kube.PolicyRef, gateway *kube.Gateway) bool {
	if ref.Kind != kube.GatewayKind || ref.Name != "" {
		return ref.Kind == kube.GatewayKind && ref.Name == gateway.Name
	}
	selector, err := labels.Parse(ref.Selector)
	return err == nil && selector.Matches(labels.Set(gateway.Labels))
}

// byAge puts one that is yet to be created last.
func byAge(a, b *kube.EnvoyPolicy) int {
	if a.Exists() != b.Exists() {
		return b.Created.Compare(a.Created)
	}
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
}
