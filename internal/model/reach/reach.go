// Package reach answers whether A may reach B on a protocol and port, through all that AWS puts between them: security groups,
// network ACLs, routes, and NAT, internet and transit gateways, peerings and gateway endpoints. Replies are followed too.
//
// It works on classes of interfaces. Within a class only the addresses at which
// some rule's range begins or ends can differ, so one address stands for each stretch.
package reach

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs lists the kinds that decide a flow within a VPC, and BeyondVPC those for one that leaves it.
var (
	Needs     = snapshot.Inputs{aws.VPCs, aws.Subnets, aws.SecurityGroups, aws.NetworkACLs, aws.RouteTables, aws.PrefixLists}
	BeyondVPC = snapshot.Inputs{
		aws.NATGateways, aws.VPCEndpoints, aws.Peerings,
		aws.TransitGateways, aws.TransitAttachments, aws.TransitVPCAttachments, aws.TransitRoutes,
	}
)

// A Flow is the question.
type Flow struct {
	From, To *Class
	Port     inet.Ports
	IPv6     bool
	// OneWay is set for a tunnel, whose other end answers with a flow of its own and not to the source port.
	OneWay bool
	// IsPublic is set if To is dialled at its public address, so that the flow leaves AWS's private network and comes back.
	IsPublic bool
}

// An Answer is that for a whole class, with the steps of one pair of addresses.
type Answer struct {
	Allowed fact.Fact[bool]
	Steps   []Step
	// Seen is the sender as the far end sees it, after any translation. It is nil if the request was lost sight of.
	Seen *Class
}

// IsRefused reports whether no address of the one class reaches any of the other.
func (a Answer) IsRefused() bool { return a.Allowed.Is(false) }

// Refusal returns the first step that refuses.
func (a Answer) Refusal() Step {
	return a.Steps[slices.IndexFunc(a.Steps, Step.Refuses)]
}

// Ask returns whether a flow is allowed. It is unknown if that differs between the addresses of a class.
var Ask = snapshot.DeriveBy(Follow)

// Follow is Ask for a flow that is not worth remembering.
func Follow(s *snapshot.Snapshot, f Flow) Answer {
	if f.IsPublic && f.From.Subnet != nil && f.To.Subnet != nil {
		return overInternet(s, f)
	}
	answers := sendAll(s, f)
	if len(answers) == 0 {
		return Answer{Allowed: fact.Unknown[bool](aws.Subnets.GapForMore(s))}
	}
	first := answers[0]
	if first.isTypical && !slices.ContainsFunc(answers, func(a trial) bool { return a.isTypical && !a.Allowed.Is(true) }) {
		return first.Answer // a rule that shuts out a few public ranges does not close the internet
	}
	if i := slices.IndexFunc(answers, func(a trial) bool { return !a.Allowed.IsKnown() }); i >= 0 {
		return answers[i].Answer
	}
	if slices.ContainsFunc(answers, func(a trial) bool { return a.IsRefused() != first.IsRefused() }) {
		return undecided(answers[slices.IndexFunc(answers, trial.IsRefused)].Answer, f)
	}
	return first.Answer
}

// undecided turns the refusal of some addresses into the answer for a flow of which others pass.
func undecided(refused Answer, f Flow) Answer {
	var gap *fact.Gap
	switch {
	case f.To.isAnyPublic():
		gap = fact.Need("whether the public ranges that the "+f.From.Name+" may reach are enough",
			"ask kubeseam reach about the address")
	case f.From.isAnyPublic():
		gap = fact.Need("the caller's public address, since the rules admit only some", "ask kubeseam reach about the address")
	default:
		gap = fact.Need("the exact addresses in "+f.From.where()+" and "+f.To.where()+", of which the rules admit only some",
			"ask kubeseam reach about the pair")
	}
	refused.Allowed, refused.Steps = fact.Unknown[bool](gap), slices.Clone(refused.Steps)
	for i, step := range refused.Steps {
		if step.Refuses() {
			refused.Steps[i].Passes = fact.Unknown[bool](gap)
		}
	}
	return refused
}

// overInternet joins the way out of one VPC with the way into the other, which may be the same.
func overInternet(s *snapshot.Snapshot, f Flow) Answer {
	out, in := f, f
	out.To = f.To.publicly()
	leaving := Follow(s, out)
	if leaving.Seen == nil {
		return leaving
	}
	in.From = leaving.Seen
	entering := Follow(s, in)
	turn := slices.IndexFunc(leaving.Steps, func(step Step) bool { return step.Gate.IsReply() })
	if turn < 0 {
		turn = len(leaving.Steps)
	}
	return Answer{
		Allowed: fact.And(leaving.Allowed, entering.Allowed),
		Steps:   slices.Concat(leaving.Steps[:turn], entering.Steps, leaving.Steps[turn:]),
		Seen:    leaving.Seen,
	}
}

// A trial is the answer for one pair of addresses.
type trial struct {
	Answer
	// isTypical is set if one of them stands for the bulk of the internet.
	isTypical bool
}

// sendAll sends a packet for each pair of stretches. Which rules lie on the way shows only as packets meet them,
// so it goes on until they meet no new range.
func sendAll(s *snapshot.Snapshot, f Flow) (all []trial) {
	cuts := newCuts(f)
	sent := map[[2]netip.Addr]Answer{}
	for known := -1; known < len(cuts.ranges); {
		known, all = len(cuts.ranges), nil
		sources, targets := f.From.standIns(cuts.ranges, f.IPv6), f.To.standIns(cuts.ranges, f.IPv6)
		for i, source := range sources {
			for j, target := range targets {
				pair := [2]netip.Addr{source, target}
				if _, ok := sent[pair]; !ok {
					sent[pair] = send(s, f, source, target, cuts)
				}
				isTypical := (f.From.isAnyPublic() && i < typicalCount) || (f.To.isAnyPublic() && j < typicalCount)
				all = append(all, trial{sent[pair], isTypical})
			}
		}
	}
	return all
}

// conclude lets a refusal stand, whatever other steps are unknown.
func conclude(steps []Step) fact.Fact[bool] {
	var gap *fact.Gap
	for _, step := range steps {
		gap = cmp.Or(gap, step.Passes.Gap())
		if step.Refuses() {
			return step.Passes
		}
	}
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(true)
}
