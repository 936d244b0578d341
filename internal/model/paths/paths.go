// Package paths follows a connection between any two ends: pods, machines, load balancers, AWS's services and addresses.
//
// A path is a list of gates: the source's NetworkPolicies, Service translation, source NAT, all that package reach knows of AWS,
// and the target's policies. Like members of an end are one End, so that the work grows with classes and never with pairs.
package paths

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/mounts"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	fleets.Needs, reach.Needs, reach.BeyondVPC, netpolicy.Needs, targets.Needs, mounts.TargetNeeds, fargate.Needs,
	kube.Pods, kube.Services, kube.Deployments, kube.DaemonSets, kube.ServiceAccounts,
	kube.SecurityGroupPolicies, kube.ENIConfigs, kube.AutoNodeClasses, kube.IPPools,
	aws.Balancers, aws.ClassicBalancers, aws.TargetGroups, aws.Listeners,
	aws.Databases, aws.DatabaseClusters, aws.DatabaseProxies,
}

// An Answer is that for every member of both ends.
type Answer struct {
	// Allowed is false if any member is refused.
	Allowed fact.Fact[bool]
	Paths   []*Path
}

// A Path is the way from one class of sources to one class of targets.
type Path struct {
	// To is nil if the path ends before it is known where it leads.
	From, To *End
	Allowed  fact.Fact[bool]
	Steps    []Step
	// Seen is the source address that the target sees, in words. It is "" if that is not known.
	Seen string
}

// Refusals returns the steps that have to change for the connection to pass.
func (p *Path) Refusals() []Step {
	all := xslices.Filter(p.Steps, Step.Refuses)
	if step, ok := xslices.Find(all, func(step Step) bool { return step.isWrongPort }); ok {
		return []Step{step}
	}
	return all
}

// LeftOut names what lies on the way of such connections, and is not part of the path.
func (p *Path) LeftOut(s *snapshot.Snapshot) (all []string) {
	hasClients := slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Name == clientsStep })
	if b, ok := balancerNamed(s, Target{Subject: p.From.Subject()}); ok && b.Type == aws.Network && !hasClients {
		all = append(all, "requests that keep their clients' addresses")
	}
	switch {
	case p.To == nil:
	case p.To.beyond != "":
		all = append(all, p.To.beyond)
	case p.To.peer.Node != "" && len(servicesByNodePort(s, p.To.port)) > 0:
		all = append(all, "the way on from the node port to the pods of Service "+servicesByNodePort(s, p.To.port)[0].Key())
	}
	return all
}

// Senders returns the members of the source that take the path. Those on the target's own node do not leave it.
func (p *Path) Senders() (refs subject.Refs) {
	for _, m := range p.From.members {
		if p.To == nil || p.staysOnNode() || !p.To.isOnlyOn(m.node) || !p.isRefusedOnlyByAWS() {
			refs = append(refs, m.ref)
		}
	}
	return refs
}

func (p *Path) isRefusedOnlyByAWS() bool {
	return p.Allowed.Is(false) && !slices.ContainsFunc(p.Refusals(), func(step Step) bool { return step.AWS == nil })
}

// Refused returns the paths that are known to be refused.
func (a Answer) Refused() []*Path {
	return xslices.Filter(a.Paths, func(p *Path) bool { return p.Allowed.Is(false) })
}

// Ask follows a connection from each of the ends to all that the destination stands for.
func Ask(s *snapshot.Snapshot, from []*End, to Destination) Answer {
	var all []*Path
	for _, source := range from {
		behind := to.behind(source)
		if len(behind.ends) == 0 {
			path := &Path{From: source, Steps: slices.Concat([]Step{source.step("source")}, behind.steps)}
			path.Allowed = conclude(path.Steps)
			all = append(all, path)
		}
		for _, target := range behind.ends {
			all = append(all, follow(s, source, target, behind, to.Protocol))
		}
	}
	if len(all) == 0 {
		return Answer{Allowed: fact.Unknown[bool](fact.Need("a pod or a machine to ask about", "ask again once there is one"))}
	}
	weighChoices(all)
	return Answer{fact.And(xslices.Map(all, func(p *Path) fact.Fact[bool] { return p.Allowed })...), all}
}

// weighChoices makes a refusal unknown where one of the ends may as well be in a place that is not refused.
func weighChoices(all []*Path) {
	type pair struct{ from, to any }
	byPair := xslices.GroupBy(all, func(p *Path) pair { return pair{p.From.identity(), p.To.identity()} })
	for _, options := range byPair {
		if !slices.ContainsFunc(options, func(p *Path) bool { return !p.Allowed.Is(false) }) {
			continue
		}
		for _, p := range options {
			if p.Allowed.Is(false) {
				p.leaveOpen(p.From.choiceGap(p.To))
			}
		}
	}
}

func (p *Path) leaveOpen(gap *fact.Gap) {
	p.Allowed = fact.Unknown[bool](gap)
	for i := range p.Steps {
		if p.Steps[i].Refuses() {
			p.Steps[i].Passes = p.Allowed
		}
	}
}

func follow(s *snapshot.Snapshot, from, to *End, behind resolution, protocol inet.Protocol) *Path {
	path := &Path{From: from, To: to}
	from, to = apart(from, to)
	port := inet.Port(protocol, to.port)
	c := netpolicy.Connection{From: from.peer, To: to.peerFor(), Port: port, Service: behind.service, ServicePort: behind.port}
	path.Steps = slices.Concat([]Step{from.step("source")}, behind.steps, policySteps(s, c, netpolicy.Egress), to.translation)
	if !path.staysOnNode() {
		path.Steps = append(path.Steps, hostPolicySteps(s, path.From)...)
	}
	var way crossing
	switch {
	case to.shortcut != nil:
		way.steps = []Step{*to.shortcut}
	case path.staysOnNode():
		way = withinNode(from)
	default:
		way = cross(s, from, to, port)
	}
	c.To = to.peer
	if way.seenAs != nil && to.isPublic {
		c.From = peerOf(way.seenAs.Name, way.seenAs)
	}
	there := xslices.Without(way.steps, Step.isReply)
	path.Steps = slices.Concat(path.Steps, there, hostPolicySteps(s, path.To), policySteps(s, c, netpolicy.Ingress),
		to.arrival(port, way.seenAs), xslices.Filter(way.steps, Step.isReply))
	if behind.keepsClients != nil {
		path.Steps = append(path.Steps, clientSteps(s, *behind.keepsClients, from, to, port)...)
	}
	path.Allowed, path.Seen = conclude(path.Steps), way.seen
	return path
}

// staysOnNode reports whether all members of both ends share one node, and so meet no gate of AWS.
func (p *Path) staysOnNode() bool {
	return p.From.other == nil && p.To.isOnlyOn(p.From.node()) && !p.From.isStrict && !p.To.isStrict && !p.To.isPublic
}

func withinNode(from *End) crossing {
	step := passing("node", fact.Shows("both ends are on node", from.node(), from.from))
	return crossing{steps: []Step{step}, seen: from.addressText()}
}

// apart returns members of the two ends that are on different nodes, if there are such.
func apart(from, to *End) (source, target *End) {
	switch {
	case from.node() == "" || from.node() != to.node():
	case from.other != nil:
		return from.other, to
	case to.other != nil:
		other := *to.other
		other.dialling = to.dialling
		return from, &other
	}
	return from, to
}
