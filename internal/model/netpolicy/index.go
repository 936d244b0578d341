package netpolicy

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var vendorKinds = []vendorKind{
	kube.CalicoGlobalPolicies, kube.CalicoPolicies, kube.CiliumClusterPolicies, kube.CiliumPolicies,
	kube.ClusterPolicies, kube.ApplicationPolicies, kube.AdminPolicies, kube.BaselinePolicies,
}

// A policy is a NetworkPolicy with its selectors parsed.
type policy struct {
	*kube.NetworkPolicy
	position int
	pods     selector
	// rules lacks a direction that it leaves alone.
	rules map[Direction][]rule
}

type rule struct {
	peers []peerTerm
	ports []kube.PolicyPort
	of    *policy
	// number counts from 1.
	number int
}

// A peerTerm is one entry of from or to. namespaces is nil for the policy's own.
type peerTerm struct {
	kube.PolicyPeer
	pods       selector
	namespaces *selector
}

// A vendorTarget is one selector of a policy that can overrule the others.
type vendorTarget struct {
	kind vendorKind
	*kube.VendorPolicy
	namespaces, pods selector
}

// An index holds all policies, and what they tell pods and addresses apart by.
type index struct {
	policies shelf[*policy]
	vendors  shelf[*vendorTarget]
	// labels holds the values that selectors name, by key.
	labels    map[string]map[string]bool
	portNames map[string]bool
	// borders holds, in order, the first address of each range and the one after its last.
	borders []netip.Addr

	parsed map[string]labels.Requirements
	// coverages holds a *coverage for each podClass that was asked about.
	coverages sync.Map
}

var indexOf = snapshot.Derive(func(s *snapshot.Snapshot) *index {
	x := &index{labels: map[string]map[string]bool{}, portNames: map[string]bool{}, parsed: map[string]labels.Requirements{}}
	var policies []*policy
	for i, record := range kube.NetworkPolicies.Seen(s) {
		policies = append(policies, x.compile(record, i))
	}
	x.policies = shelve(policies, func(p *policy) (string, selector) { return p.Namespace, p.pods })
	var targets []*vendorTarget
	for _, kind := range vendorKinds {
		for _, p := range kind.Seen(s) {
			for _, t := range p.Targets {
				targets = append(targets, &vendorTarget{kind, p, x.parse(t.Namespaces, &p.Meta), x.parse(t.Pods, &p.Meta)})
			}
		}
	}
	x.vendors = shelve(targets, func(t *vendorTarget) (string, selector) { return t.Namespace, t.pods })
	slices.SortFunc(x.borders, netip.Addr.Compare)
	x.borders = slices.Compact(x.borders)
	return x
})

func (x *index) parse(text string, of *kube.Meta) selector {
	if terms, isParsed := x.parsed[text]; isParsed {
		return selector{terms: terms}
	}
	terms, err := labels.ParseToRequirements(text)
	if err != nil {
		return selector{gap: flawed(of)}
	}
	for _, term := range terms {
		if x.labels[term.Key()] == nil {
			x.labels[term.Key()] = map[string]bool{}
		}
		for _, value := range term.ValuesUnsorted() {
			x.labels[term.Key()][value] = true
		}
	}
	x.parsed[text] = terms
	return selector{terms: terms}
}

func (x *index) compile(record *kube.NetworkPolicy, position int) *policy {
	p := &policy{
		NetworkPolicy: record,
		position:      position,
		pods:          x.parse(record.Pods, &record.Meta),
		rules:         map[Direction][]rule{},
	}
	if record.IsDamaged() { // what was left out may have selected fewer pods, or allowed anything
		p.pods.gap, p.rules = flawed(&record.Meta), map[Direction][]rule{Ingress: {{of: p}}, Egress: {{of: p}}}
		return p
	}
	for d, given := range map[Direction]*kube.PolicyRules{Ingress: record.Ingress, Egress: record.Egress} {
		if given == nil {
			continue
		}
		p.rules[d] = nil
		for i, in := range given.Rules {
			peers := xslices.Map(in.Peers, func(peer kube.PolicyPeer) peerTerm { return x.compilePeer(peer, &record.Meta) })
			p.rules[d] = append(p.rules[d], rule{peers, in.Ports, p, i + 1})
			for _, port := range in.Ports {
				x.portNames[port.Name] = true
			}
		}
	}
	delete(x.portNames, "")
	return p
}

func (x *index) compilePeer(in kube.PolicyPeer, of *kube.Meta) peerTerm {
	term := peerTerm{PolicyPeer: in}
	if in.Pods != nil {
		term.pods = x.parse(*in.Pods, of)
	}
	if in.Namespaces != nil {
		term.namespaces = new(x.parse(*in.Namespaces, of))
	}
	for _, prefix := range append([]netip.Prefix{in.Block}, in.Except...) {
		if prefix.IsValid() {
			x.borders = append(x.borders, prefix.Addr(), inet.LastOf(prefix).Next())
		}
	}
	return term
}

// A coverage is the policies that select a class of pods.
type coverage struct {
	byDirection map[Direction]*isolation
	// isSelected is whether any does, in either direction.
	isSelected fact.Fact[bool]
	// overruled is nil unless a vendor's policy may select them.
	overruled *vendorTarget
}

// An isolation is the policies of one direction, in order.
type isolation struct {
	policies []*policy
	refs     subject.Refs
	cause    string
	// doubtful holds those that may or may not select the pods, and doubt is the gap of the first.
	doubtful []*policy
	doubt    *fact.Gap
}

func coverageOf(s *snapshot.Snapshot, pod *kube.Pod) *coverage {
	x := indexOf(s)
	class := x.classOf(pod)
	found, ok := x.coverages.Load(class)
	if !ok {
		found, _ = x.coverages.LoadOrStore(class, x.selecting(s, pod))
	}
	return found.(*coverage)
}

func (x *index) selecting(s *snapshot.Snapshot, pod *kube.Pod) *coverage {
	found := &coverage{byDirection: map[Direction]*isolation{Ingress: {}, Egress: {}}, isSelected: no}
	candidates := x.policies.candidates(pod.Namespace, pod)
	slices.SortFunc(candidates, func(a, b *policy) int { return a.position - b.position })
	for _, p := range slices.Compact(candidates) {
		selects := p.pods.matches(&pod.Meta, pod.Labels)
		found.isSelected = fact.Or(found.isSelected, selects)
		for d := range p.rules {
			if in := found.byDirection[d]; selects.Is(true) {
				in.policies, in.refs = append(in.policies, p), append(in.refs, p.Subject())
			} else if gap := selects.Gap(); gap != nil {
				in.doubtful, in.doubt = append(in.doubtful, p), fact.FirstGap(in.doubt, gap)
			}
		}
	}
	for d, in := range found.byDirection {
		in.refs = slices.Clip(in.refs)
		names := xslices.Map(in.policies, func(p *policy) string { return p.Name })
		in.cause = string(d) + " " + pod.Namespace + "/" + strings.Join(names, ",")
	}
	for _, t := range slices.Concat(x.vendors.candidates("", pod), x.vendors.candidates(pod.Namespace, pod)) {
		isFirst := found.overruled == nil || subject.Compare(t.ref(), found.overruled.ref()) < 0
		if isFirst &&
			!fact.And(t.pods.matches(&pod.Meta, pod.Labels), t.namespaces.matchesNamespace(s, pod.Namespace)).Is(false) {
			found.overruled = t
		}
	}
	return found
}

func (t *vendorTarget) ref() subject.Ref { return t.kind.Ref(t.Key()) }
