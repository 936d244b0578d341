// Package targets works out what a load balancer's owner registers, and joins
// that with what is registered.
//
// It mirrors the node predicates of k8s.io/cloud-provider's service controller
// up to 1.37, and pkg/backend of the AWS Load Balancer Controller 2.0 to 3.8.
package targets

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ExcludeLabel keeps a node out of every load balancer.
const ExcludeLabel = "node.kubernetes.io/exclude-from-external-load-balancers"

const (
	masterLabel     = "node-role.kubernetes.io/master"
	oldExcludeLabel = "alpha.service-controller.kubernetes.io/exclude-balancer"
	autoscalerTaint = "ToBeDeletedByClusterAutoscaler"
)

// A NodeSet is the nodes that an owner registers as instance targets. Backends
// with the same owner and selector share one.
type NodeSet struct {
	Eligible []*kube.Node
	// Excluded holds the other nodes, by reason.
	Excluded map[Exclusion][]*kube.Node
	// WithoutID holds the eligible nodes that have no instance in their provider ID.
	WithoutID []*kube.Node
	Zones     Zones
}

// NeedsEveryID reports whether one eligible node without an instance in its provider ID
// keeps the backend's owner from registering any. The cloud controller just skips that node.
func NeedsEveryID(b *lbowner.Backend) bool { return b.Request.Owner != lbowner.Cloud }

// An Exclusion is why a node is not a target.
type Exclusion struct {
	Reason string
	// Label is the label whose removal would include the node, or "".
	Label string
}

type nodeRule struct {
	cloud      bool
	controller *controllers.Controller
	selector   string
	local      bool
}

// Nodes returns the nodes that a backend's owner registers.
func Nodes(s *snapshot.Snapshot, b *lbowner.Backend) fact.Fact[*NodeSet] {
	rule := nodeRule{cloud: b.Request.Owner == lbowner.Cloud, controller: b.Request.Controller, selector: b.NodeSelector}
	if service, ok := b.Service.Get(); ok && rule.cloud && !rule.controller.Version.AtLeast(1, 27) {
		rule.local = service.LocalTraffic
	}
	return nodeSets(s, rule)
}

var nodeSets = snapshot.DeriveBy(func(s *snapshot.Snapshot, rule nodeRule) fact.Fact[*NodeSet] {
	all := kube.Nodes.All(s)
	nodes, gap := all.Unpack()
	if gap != nil {
		return fact.Unknown[*NodeSet](gap)
	}
	selector, err := labels.Parse(rule.selector)
	if err != nil {
		return fact.Unknown[*NodeSet](
			fact.Need("a node selector that parses, in place of "+rule.selector, "correct target-node-labels"))
	}
	set := &NodeSet{Excluded: map[Exclusion][]*kube.Node{}}
	var candidates []*kube.Node
	for _, node := range nodes {
		exclusion := rule.exclusion(node)
		if exclusion.Reason == "" && !selector.Matches(labels.Set(node.Labels)) {
			exclusion.Reason = "does not match the node selector " + rule.selector
		}
		if exclusion.Reason == "" {
			candidates = append(candidates, node)
		} else {
			set.Excluded[exclusion] = append(set.Excluded[exclusion], node)
		}
	}
	anyReady := slices.ContainsFunc(candidates, func(n *kube.Node) bool { return n.Ready == "True" })
	for _, node := range candidates {
		switch accepts, gap := rule.acceptsReadiness(node, anyReady).Unpack(); {
		case gap != nil:
			return fact.Unknown[*NodeSet](gap)
		case !accepts:
			notReady := Exclusion{Reason: "is not Ready"}
			set.Excluded[notReady] = append(set.Excluded[notReady], node)
		case node.InstanceID() == "":
			set.WithoutID = append(set.WithoutID, node)
		default:
			set.Eligible = append(set.Eligible, node)
			set.Zones.add(zoneOfInstance(s, node.InstanceID()), "node "+node.Name, node.Subject())
		}
	}
	return fact.Known(set, all.From())
})

func (rule nodeRule) exclusion(node *kube.Node) Exclusion {
	since := rule.controller.Version.AtLeast
	labelled := func(key string) bool {
		_, ok := node.Labels[key]
		return ok
	}
	tainted := func(key string) bool {
		return slices.ContainsFunc(node.Taints, func(t kube.Taint) bool { return t.Key == key })
	}
	byLabel := func(key string) Exclusion { return Exclusion{"has the label " + key, key} }

	excluded, err := strconv.ParseBool(node.Labels[ExcludeLabel])
	optsIn := rule.cloud && since(1, 34) && err == nil && !excluded
	switch {
	case labelled(ExcludeLabel) && !optsIn:
		return byLabel(ExcludeLabel)
	case labelled(masterLabel) && (!rule.cloud || !since(1, 21)):
		return Exclusion{Reason: "has the label " + masterLabel}
	case labelled(oldExcludeLabel) && (!rule.cloud || !since(1, 19)):
		return byLabel(oldExcludeLabel)
	case node.ComputeType() == "fargate": // the cloud controller skips it for having no instance
		return Exclusion{Reason: "runs on Fargate"}
	case node.Unschedulable && rule.cloud && !since(1, 19):
		return Exclusion{Reason: "is cordoned"}
	case tainted(autoscalerTaint) && (!rule.cloud || since(1, 23)):
		return Exclusion{Reason: "has the taint " + autoscalerTaint}
	case tainted("karpenter.sh/disrupted") && !rule.cloud && since(2, 12):
		return Exclusion{Reason: "has the taint karpenter.sh/disrupted"}
	}
	return Exclusion{}
}

func (rule nodeRule) acceptsReadiness(node *kube.Node, anyReady bool) fact.Fact[bool] {
	since := rule.controller.Version.AtLeast
	switch {
	case node.Ready == "True":
		return fact.Of(true)
	case rule.cloud:
		return fact.Of(since(1, 27) || (since(1, 26) && rule.local))
	}
	return fact.And(fact.Of(!anyReady && node.Ready == "Unknown"), rule.controller.Gate("EndpointsFailOpen", since(2, 5)))
}
