package scaleup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// A Candidate is a group, a NodePool or a node, with what keeps it from taking a pod.
type Candidate struct {
	placement.Mismatch
	// Node is nil for a group or a pool, and Option is zero for a node.
	Node   *kube.Node
	Option Option
	From   fact.Origin
}

// Subject returns it as findings name it.
func (c Candidate) Subject() subject.Ref {
	if c.Node != nil {
		return c.Node.Subject()
	}
	return c.Option.Subject()
}

// Label returns how evidence speaks of it.
func (c Candidate) Label() string {
	switch {
	case c.Node != nil:
		return "node " + c.Node.Name
	case c.Option.Pool != nil:
		return "NodePool " + c.Option.Pool.Name
	}
	return "group " + c.Option.Group.Name
}

// rank prefers what gets furthest, then what can grow, and then a group to one of its nodes.
func (c Candidate) rank() []int {
	switch {
	case c.Node != nil:
		return []int{int(c.Stage), 0}
	case c.Option.Pool == nil && !c.Option.Group.IsDiscovered():
		return []int{int(c.Stage), 1}
	}
	return []int{int(c.Stage), 2}
}

// A Prospect is whether a node will come for a demand, and if not, what comes nearest.
type Prospect struct {
	// Grows holds the options that will add a node which fits.
	Grows []Option
	// Open holds the pools that may have a type which fits, and OpenGap what would tell.
	Open    []Option
	OpenGap *fact.Gap
	// Gap is set if anything else may add one.
	Gap *fact.Gap
	// Candidates holds the rest, and the nodes, the nearest first.
	Candidates []Candidate
}

// FitsEmpty returns a node that would take the pod if it had room, or nil.
func (p Prospect) FitsEmpty() *kube.Node {
	for _, c := range p.Candidates {
		if c.Node != nil && c.Stage == placement.ByRoom {
			return c.Node
		}
	}
	return nil
}

// ProspectOf tries each group and pool by labels, taints, size, and then its maximum or limit.
var ProspectOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, d *placement.Demand) (p Prospect) {
	outlook := For(s, d)
	if d.Zonal { // any group of another zone may be the nearest
		outlook = outlookAmong(s, d, autoscaler.Groups(s), poolsFor(s, d))
	}
	p.Gap = fact.FirstGap(kube.Nodes.Incomplete(s), outlook.Gap)
	for _, option := range outlook.Options {
		if option.Pool != nil {
			p.addPool(s, d, option)
		} else {
			p.addGroup(s, d, option)
		}
	}
	for _, class := range placement.Contenders(s, d) {
		p.addNodes(s, d, class)
	}
	slices.SortStableFunc(p.Candidates, func(a, b Candidate) int { return slices.Compare(b.rank(), a.rank()) })
	return p
})

// held returns the mismatch of an option that suits, and does not grow.
func held(option Option) *placement.Mismatch {
	return &placement.Mismatch{
		Stage: placement.ByLimit, Key: fmt.Sprint(option.Verdict), Asks: "one more node", Has: option.Step.Value,
	}
}

func (p *Prospect) addPool(s *snapshot.Snapshot, d *placement.Demand, option Option) {
	mismatch, gap := karpenter.Mismatch(s, option.Pool, d).Unpack()
	isStopped := option.Verdict != Grows && option.Verdict != Full && option.Verdict != Undecided
	switch {
	case isStopped && (mismatch == nil || mismatch.Stage == placement.ByLimit):
		mismatch = held(option)
	case mismatch != nil:
	case option.Verdict == Undecided:
		return
	case option.Verdict == Full:
		mismatch = held(option)
	case gap != nil:
		p.Open, p.OpenGap = append(p.Open, option), fact.FirstGap(p.OpenGap, gap)
		return
	default:
		p.Grows = append(p.Grows, option)
		return
	}
	p.Candidates = append(p.Candidates, Candidate{Mismatch: *mismatch, Option: option, From: option.Pool.From})
}

func (p *Prospect) addGroup(s *snapshot.Snapshot, d *placement.Demand, option Option) {
	var mismatch *placement.Mismatch
	if option.Like != nil && option.Verdict == Unsuited {
		mismatch = d.Mismatch(s, option.Like)
	}
	switch option.Verdict {
	case Undecided:
	case Grows, MayGrow:
		p.Grows = append(p.Grows, option)
	default:
		p.Candidates = append(
			p.Candidates,
			Candidate{Mismatch: *cmp.Or(mismatch, held(option)), Option: option, From: option.Group.From},
		)
	}
}

// addNodes tries the largest of nodes that differ only in size.
func (p *Prospect) addNodes(s *snapshot.Snapshot, d *placement.Demand, class *placement.Class) {
	if first := class.Nodes[0]; first.ComputeType() == "fargate" || first.Deleting {
		return
	}
	var best *Candidate
	for _, node := range class.Largest() {
		if node.Allocatable.Pods == 0 {
			p.Gap = fact.FirstGap(p.Gap, kube.Nodes.Need("the Nodes' allocatable resources"))
			return
		}
		c := Candidate{
			Mismatch: *cmp.Or(d.Mismatch(s, placement.Settled(node)), d.WantOfRoom(s, node)),
			Node:     node,
			From:     node.From,
		}
		if best == nil || c.Stage > best.Stage {
			best = &c
		}
	}
	p.Candidates = append(p.Candidates, *best)
}

// Coming reports whether a node that may suit the demand is being launched, or has only just registered.
var Coming = snapshot.DeriveBy(func(s *snapshot.Snapshot, d *placement.Demand) fact.Fact[bool] {
	var gap *fact.Gap
	for _, c := range ProspectOf(s, d).Candidates {
		switch pool := c.Option.Pool; {
		case c.Stage < placement.ByRoom:
		case c.Node != nil && c.Key == placement.NodeState && s.Clock.IsYoung(c.Node.Created).Is(true):
			return fact.Of(true)
		case c.Option.Group != nil && c.Option.Group.IsLaunching(s) && len(failures.OfGroup(s, c.Option.Group.Name).All) == 0:
			return fact.Of(true)
		case pool != nil && slices.ContainsFunc(claimsByPool(s, pool.Name), func(claim *kube.NodeClaim) bool {
			return !claim.Ready && !claim.Deleting && s.Clock.IsYoung(claim.Created).Is(true)
		}):
			return fact.Of(true)
		case pool != nil && pool.Used["nodes"] > int64(len(nodesByPool(s, pool.Name))):
			gap = kube.NodeClaims.Unlisted(s)
		}
	}
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(false)
})

var claimsByPool = snapshot.Index(kube.NodeClaims.Seen, func(claim *kube.NodeClaim) string { return claim.Pool })

var nodesByPool = snapshot.Index(kube.Nodes.Seen, karpenter.PoolOf)

// Unforeseen returns the gap if a change may give the nodes what they lack today: a group's labels, taints or types, or a
// resource that a device plugin brings.
func Unforeseen(s *snapshot.Snapshot, p Prospect) *fact.Gap {
	for _, c := range p.Candidates {
		group := c.Option.Group
		isRemade := group != nil && len(group.Nodes) > 0 && (failures.IsChanged(s, c.Subject()) || s.Changes(aws.LaunchTemplates))
		if isRemade || (c.Stage == placement.BySize && strings.Contains(c.Key, "/") && s.Changes(kube.DaemonSets)) {
			return fact.Need("what the nodes are like after the change", "check again after the apply")
		}
	}
	if s.Changes(aws.ScalingGroups) || len(kube.Nodes.Seen(s)) == 0 {
		return fact.FirstGap(append(hosts.GroupLists(s), aws.ScalingGroups.Unresolved(s))...)
	}
	return nil
}
