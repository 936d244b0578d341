// Package scaleup says whether anything will add a node for a pod: the cluster autoscaler, Karpenter, or a group that replaces
// one.
package scaleup

import (
	"slices"
	"sort"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs lists the kinds that outlooks are made from.
var Needs = snapshot.Inputs{
	placement.Needs, kube.DaemonSets, aws.ScalingGroups, aws.NodeGroups, aws.LaunchTemplates, aws.InstanceTypes, karpenter.Needs,
}

// A Verdict is what a group or a NodePool does for a pod.
type Verdict int

// The values of Verdict. The obstacles are in the order of how little it takes to remove them.
const (
	Grows     Verdict = iota
	Undecided         // Option.Gap says why
	MayGrow           // but perhaps in another zone
	Undiscovered
	Untold // the template of an empty group lacks what its nodes have
	Full
	Stopped // launches are suspended, or the controller or the pool does not work
	NotScaled
	ZoneExcluded
	NoSubnet
	WrongZone // it spans the zone, but is simulated in another
	Unsuited
)

// An Option is one group or one NodePool. The other is nil.
type Option struct {
	Group   *autoscaler.Group
	Pool    *kube.NodePool
	Verdict Verdict
	Gap     *fact.Gap
	// Step gives the reason, unless it is Undecided.
	Step fact.Evidence
	// Simulation is that of a group.
	autoscaler.Simulation
}

// Subject returns the group or the pool as findings name it.
func (o Option) Subject() subject.Ref {
	if o.Pool != nil {
		return kube.NodePools.Ref(o.Pool.Name)
	}
	return o.Group.Subject()
}

// An Outlook is the options for a demand, the most hopeful first. Of those that its zones or labels rule out, it has only the
// first few.
type Outlook struct {
	Options []Option
	// Gap is set if an option is undecided, or there may be more.
	Gap *fact.Gap

	hidden fact.Fact[[]Option]
}

// With returns the options with the verdict.
func (o Outlook) With(verdict Verdict) []Option {
	from := func(least Verdict) int {
		return sort.Search(len(o.Options), func(i int) bool { return o.Options[i].Verdict >= least })
	}
	return slices.Clip(o.Options[from(verdict):from(verdict+1)])
}

// Find returns the first of them.
func (o Outlook) Find(verdict Verdict) (Option, bool) { return xslices.First(o.With(verdict)) }

// For returns the outlook of a pod that no node fits.
func For(s *snapshot.Snapshot, d *placement.Demand) Outlook { return *outlookOf(s, d) }

var outlookOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, d *placement.Demand) *Outlook {
	return outlookOfClass(s, sizeClassOf(s, d))
})

var outlookOfClass = snapshot.DeriveBy(func(s *snapshot.Snapshot, class sizeClass) *Outlook {
	d := class.demand()
	return new(outlookAmong(s, d, groupsFor(s, d), poolsFor(s, d)))
})

func outlookAmong(s *snapshot.Snapshot, d *placement.Demand, groups []*autoscaler.Group, pools []*kube.NodePool) Outlook {
	outlook := Outlook{Gap: fact.FirstGap(autoscaler.Unread(s), karpenter.Unread(s), controllers.OtherAutoscaler(s))}
	outlook.Options = make([]Option, 0, len(groups)+len(pools))
	for _, group := range groups {
		outlook.Options = append(outlook.Options, ofGroup(s, group, d))
	}
	for _, pool := range pools {
		outlook.Options = append(outlook.Options, ofPool(s, pool, d))
	}
	xslices.SortBy(outlook.Options, func(o Option) Verdict { return o.Verdict })
	if undecided, ok := outlook.Find(Undecided); ok {
		outlook.Gap = fact.FirstGap(outlook.Gap, undecided.Gap)
	}
	outlook.hidden = hiddenAmong(outlook.Options)
	return outlook
}

// mostSteps is how many options are shown as evidence.
const mostSteps = 4

// Steps returns the reasons of the most hopeful options, and names the controllers whose rules were applied or that are missing.
func (o Outlook) Steps(s *snapshot.Snapshot) (steps fact.EvidenceList) {
	for _, option := range o.Options {
		if len(steps) == mostSteps {
			break
		}
		if option.Verdict != Undecided {
			steps = append(steps, option.Step)
		}
	}
	return append(steps, Scalers(s)...)
}

var poolVerdicts = map[karpenter.Obstacle]Verdict{
	karpenter.None: Grows, karpenter.Unsuited: Unsuited, karpenter.ZoneExcluded: ZoneExcluded,
	karpenter.NoSubnet: NoSubnet, karpenter.NotWorking: Stopped, karpenter.AtLimit: Full,
}

func ofPool(s *snapshot.Snapshot, pool *kube.NodePool, d *placement.Demand) Option {
	found := karpenter.Try(s, pool, d)
	answer, gap := found.Unpack()
	if gap != nil {
		return Option{Pool: pool, Verdict: Undecided, Gap: gap}
	}
	option := Option{
		Pool:    pool,
		Verdict: poolVerdicts[answer.Obstacle],
		Step:    fact.Shows("NodePool "+pool.Name, answer.Reason, found.From()),
	}
	option.Suits = fact.Known(option.Verdict == Grows || option.Verdict == Full || option.Verdict == Stopped, pool.From)
	return option
}
