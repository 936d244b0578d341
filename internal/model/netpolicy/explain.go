package netpolicy

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// mostShown is how many policies, rules, peers or ports are spelt out.
const mostShown = 4

func (d Direction) word() string { return strings.ToLower(string(d)) }

func (d Direction) preposition() string {
	if d == Egress {
		return "to"
	}
	return "from"
}

func (q *question) ownName() string {
	own, _ := q.ends(q.direction)
	return own.Name
}

// explain adds the evidence, and the sentence for a refusal.
func (q *question) explain(d *Decision, covered *coverage, by *rule) {
	in, word := covered.byDirection[q.direction], q.direction.word()
	switch t := covered.overruled; {
	case t != nil:
		d.Evidence.Add(fact.Shows("policy of another kind that may select "+q.ownName(), t.ref().String(), t.From).About(t.ref()))
		return
	case by != nil:
		name := fmt.Sprintf("%s rule %d of NetworkPolicy %s", word, by.number, by.of.Key())
		d.Evidence.Add(fact.Shows(name, "allows "+by.text(q.direction), by.of.From).About(by.of.Subject()))
		return
	case len(in.policies) == 0 && d.Passes.IsKnown():
		list := kube.NetworkPolicies.In(q.s, q.own.Namespace).From()
		d.Evidence.Add(fact.ShowsAbsence("NetworkPolicies on the "+word+" of "+q.ownName(), "none", list))
	}
	for _, p := range xslices.Head(in.policies, mostShown) {
		rules := xslices.Map(xslices.Head(p.rules[q.direction], mostShown), func(r rule) string { return r.text(q.direction) })
		if more := len(p.rules[q.direction]) - mostShown; more > 0 {
			rules = append(rules, prose.Count(more, "more rule"))
		}
		text := cmp.Or(strings.Join(rules, "; "), "nothing")
		d.Evidence.Add(fact.Shows(word+" that NetworkPolicy "+p.Key()+" allows", text, p.From).About(p.Subject()))
	}
	if !d.Passes.Is(false) {
		return
	}
	if len(in.policies) == 0 {
		d.Evidence.Add(q.strictBy)
		d.Fault = "No NetworkPolicy selects " + q.ownName() + ", and " + q.evidence.Value + " is set to close such a pod."
		return
	}
	keys := xslices.Map(in.policies, func(p *policy) string { return p.Key() })
	d.Fault = fmt.Sprintf("%s %s %s %s, and no %s rule allows %s %s %s%s.",
		prose.Pick(len(keys), "NetworkPolicy", "NetworkPolicies"), prose.Some(keys, mostShown),
		prose.Pick(len(keys), "isolates", "isolate"), q.ownName(), word, q.Port, q.direction.preposition(), q.other.Name,
		q.quirk(d, in.policies))
}

// quirk returns the clause for a refusal that the API's documentation would not lead one to expect, or "".
func (q *question) quirk(d *Decision, policies []*policy) string {
	documented := *q
	documented.enforcer = plain("", yes)
	if q.isUntranslated {
		documented.isUntranslated, documented.other, documented.Port = false, q.To, q.translated
	}
	if allowed, _ := documented.allows(policies); !allowed.Is(true) {
		return ""
	}
	switch {
	case q.isUntranslated:
		selector := cmp.Or(labels.Set(q.Service.Selector).String(), "none")
		d.Evidence.Add(fact.Shows("selector of "+q.other.Name, selector, q.Service.From).About(q.Service.Subject()))
		return ": a rule allows its pods, but the VPC CNI sees the Service's address, and allows that only to a rule " +
			"which matches the Service's own selector and target port"
	case q.software == kube.Cilium:
		return ": under Cilium an ipBlock matches no pod and no node"
	}
	return ": the VPC CNI looks up a port's name only for a peer with a selector"
}

func (r rule) text(d Direction) string {
	ports, peers := "every port", "anywhere"
	if len(r.ports) > 0 {
		ports = prose.Some(xslices.Map(r.ports, portText), mostShown)
	}
	if len(r.peers) > 0 {
		peers = prose.Some(xslices.Map(r.peers, peerTerm.text), mostShown)
	}
	return ports + " " + d.preposition() + " " + peers
}

func portText(port kube.PolicyPort) string {
	switch {
	case port.Name != "":
		return port.Protocol.String() + " " + port.Name
	case port.Port == 0:
		return port.Protocol.String()
	case port.Protocol == inet.SCTP:
		return strings.TrimSuffix(fmt.Sprintf("SCTP %d-%d", port.Port, port.EndPort), "-0")
	}
	return inet.Ports{Protocol: port.Protocol, From: port.Port, To: max(port.Port, port.EndPort)}.String()
}

func (t peerTerm) text() string {
	switch {
	case len(t.Except) > 0:
		return t.Block.String() + " except " + prose.Some(xslices.Map(t.Except, netip.Prefix.String), mostShown)
	case t.Block.IsValid():
		return t.Block.String()
	case (t.Pods == nil && t.Namespaces == nil) || t.pods.gap != nil || (t.namespaces != nil && t.namespaces.gap != nil):
		return "a peer that is not valid"
	}
	pods := "all pods"
	if t.Pods != nil && *t.Pods != "" {
		pods = "pods " + *t.Pods
	}
	switch {
	case t.Namespaces == nil:
		return pods + " of its namespace"
	case *t.Namespaces == "":
		return pods + " of any namespace"
	}
	return pods + " of namespaces " + *t.Namespaces
}
