// Package gateways works out who serves a Gateway, which routes attach to it, and what the AWS Load Balancer Controller
// makes of its configuration.
//
// It mirrors the Gateway API 1.6, and pkg/gateway of the controller 2.13 to 3.8.
package gateways

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// RouteNeeds is what tells which routes attach, and what they may send to.
var RouteNeeds = snapshot.Inputs{
	kube.Gateways, kube.GatewayClasses, kube.ListenerSets, kube.Namespaces, kube.ReferenceGrants,
	kube.HTTPRoutes, kube.GRPCRoutes, kube.TLSRoutes, kube.TCPRoutes, kube.UDPRoutes,
}

// Needs is what the model reads.
var Needs = snapshot.Inputs{controllers.Needs, RouteNeeds, kube.BalancerConfigs, kube.TargetConfigs, kube.RuleConfigs}

// The names by which a class asks for the AWS Load Balancer Controller.
const (
	ALBController = "gateway.k8s.aws/alb"
	NLBController = "gateway.k8s.aws/nlb"
)

// TypeOf returns the load balancer that the AWS Load Balancer Controller makes for a class, or "" if it is another's.
func TypeOf(class *kube.GatewayClass) aws.BalancerType {
	switch class.Controller {
	case ALBController:
		return aws.Application
	case NLBController:
		return aws.Network
	}
	return ""
}

// GateOf returns the feature gate under which the controller serves Gateways of a type.
func GateOf(balancer aws.BalancerType) string {
	if balancer == aws.Application {
		return "ALBGatewayAPI"
	}
	return "NLBGatewayAPI"
}

// An Obstacle is why no controller takes a Gateway.
type Obstacle int

// The obstacles.
const (
	NoObstacle Obstacle = iota
	NoClass
	NotInstalled
	TooOld
	GateOff
	NotWatched
	// NoDefinitions is a controller that has accepted no class, since it started without the Gateway API's definitions.
	NoDefinitions
	// NotAccepted is a class that no controller has answered, and ClassRefused one that its controller has turned down.
	NotAccepted
	ClassRefused
)

// A Serving says whether a controller takes a Gateway.
type Serving struct {
	Class *kube.GatewayClass // nil if it is missing or was not read
	// Type is "" unless the class names the AWS Load Balancer Controller. Controller is then the installation
	// that takes the Gateway, or comes nearest.
	Type       aws.BalancerType
	Controller *controllers.Controller

	Obstacle Obstacle
	// Gap is set if it cannot be told whether there is an obstacle.
	Gap *fact.Gap
	// IsExpected is set beside a Gap if the controller's settings let it take the Gateway, and it has yet to be seen to.
	IsExpected bool
	Steps      fact.EvidenceList
}

// IsServed reports whether a controller is known to take the Gateway.
func (v Serving) IsServed() bool { return v.Obstacle == NoObstacle && v.Gap == nil }

// ServingOf returns who takes a Gateway.
var ServingOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, gateway *kube.Gateway) Serving {
	if gap := gateway.MalformedGap(gateway.Subject()); gap != nil {
		return Serving{Gap: gap}
	}
	found := kube.GatewayClasses.Get(s, gateway.Class)
	class, gap := found.Unpack()
	switch {
	case gap != nil:
		return Serving{Gap: gap}
	case found.IsAbsent():
		missing := fact.ShowsAbsence("GatewayClass "+gateway.Class, "does not exist", found.From())
		return Serving{Obstacle: NoClass, Steps: fact.EvidenceList{missing}}
	}
	v := Serving{Class: class, Type: TypeOf(class)}
	v.Steps.Show("controller of GatewayClass "+class.Name, class.Controller, class.From)
	v.Gap = fact.FirstGap(class.Unfilled(class.Controller), class.MalformedGap(kube.GatewayClasses.Ref(class.Name)))
	switch {
	case v.Type != "" && v.Gap != nil:
		v.Controller = controllers.LoadBalancer(s)[0]
	case v.Type != "":
		v.byAWS(s, gateway.Namespace)
	case v.Gap == nil:
		v.byOtherVendor(s)
	}
	return v
})

// byAWS goes by the controller's workload and flags, since a status outlives the controller that wrote it.
func (v *Serving) byAWS(s *snapshot.Snapshot, namespace string) {
	var tries []Serving
	for _, c := range controllers.LoadBalancer(s) {
		try := *v
		try.Controller, try.Steps = c, slices.Clone(v.Steps)
		try.judgeSettings(namespace)
		tries = append(tries, try)
	}
	// One installation that takes it is enough, and one that may is better than none.
	best := slices.IndexFunc(tries, Serving.IsServed)
	if best < 0 {
		best = slices.IndexFunc(tries, func(try Serving) bool { return try.Gap != nil })
	}
	*v = tries[max(best, 0)]
	if v.IsServed() && !v.Class.Accepted.IsTrue() {
		v.judgeAcceptance(s)
	}
}

func (v *Serving) judgeSettings(namespace string) {
	c, gate := v.Controller, GateOf(v.Type)
	isOn := Gate(c, v.Type)
	watched, watchedGap := c.Setting("watch-namespace", "").Unpack()
	switch {
	case c.Installed.Gap() != nil:
		v.Gap = c.Installed.Gap()
	case c.Installed.IsAbsent():
		v.Obstacle = NotInstalled
		v.Steps.Add(fact.ShowsAbsence(c.Name, "not installed", c.Installed.From()))
	case !c.Version.AtLeast(2, 13):
		v.Obstacle = TooOld
		v.Steps.Add(c.Evidence())
	case isOn.Is(false):
		v.Obstacle = GateOff
		v.Steps.Add(c.Evidence())
		v.Steps.Show("its feature gate "+gate, "off", isOn.From())
	case watchedGap == nil && watched != "" && watched != namespace:
		v.Obstacle = NotWatched
		v.Steps.Show("--watch-namespace of the "+c.Name, watched, c.Installed.From())
	default:
		v.Gap = fact.FirstGap(isOn.Gap(), watchedGap)
		v.Steps.Add(c.Evidence())
	}
}

// Gate reports whether an installation's flags let it serve Gateways of a type. The default changed in 3.2.
func Gate(c *controllers.Controller, balancer aws.BalancerType) fact.Fact[bool] {
	if !c.Version.AtLeast(2, 13) {
		return fact.Known(false, c.VersionFrom)
	}
	return c.Gate(GateOf(balancer), c.Version.AtLeast(3, 2))
}

// judgeAcceptance is for a class that the controller has not accepted, whose Gateways it does not build.
//
// The controller turns a gate that is on by default off if a definition of the Gateway API is missing as it starts, and says
// so only in its log. Another class that it has accepted shows that none was.
func (v *Serving) judgeAcceptance(s *snapshot.Snapshot) {
	c, class := v.Controller, v.Class
	_, isExplicit := c.Pairs("feature-gates")[GateOf(v.Type)]
	isOn := isExplicit || hasAcceptedClass(s, class.Controller)
	if isOn && (!class.Exists() || awaitsConfig(s, class)) {
		return
	}
	pending := fact.NeedKubectl("whether the "+c.Name+" accepts the GatewayClass "+class.Name, "get", "gatewayclass", class.Name)
	if !isOn {
		pending = fact.Need("whether the "+c.Name+" found the Gateway API's definitions when it started",
			"apply the GatewayClass, and see whether it is accepted")
	}
	v.judgeUnaccepted(s, pending, c.Created)
	switch {
	case v.Obstacle == NotAccepted && (c.Idle || isChanged(s, c)):
		v.Obstacle, v.Gap = NoObstacle, pending
	case v.Obstacle == NotAccepted && !isOn:
		v.Obstacle = NoDefinitions
	}
	v.IsExpected = v.Obstacle == NoObstacle
}

// awaitsConfig reports whether a class's configuration is missing, or is part of the change. That then decides, and not its status.
func awaitsConfig(s *snapshot.Snapshot, class *kube.GatewayClass) bool {
	if class.Config == "" {
		return false
	}
	found := kube.BalancerConfigs.Get(s, class.Config)
	config, exists := found.Get()
	return found.IsAbsent() || (exists && config.Proposed) || (class.Proposed && exists)
}

var hasAcceptedClass = snapshot.DeriveBy(func(s *snapshot.Snapshot, controller string) bool {
	return kube.GatewayClasses.Any(
		s,
		func(c *kube.GatewayClass) bool { return c.Controller == controller && c.Accepted.IsTrue() },
	)
})

func isChanged(s *snapshot.Snapshot, c *controllers.Controller) bool {
	return c.Workload != nil &&
		(c.Workload.Proposed || (s.Before != nil && !controllers.LoadBalancer(s.Before)[0].Installed.IsKnown()))
}

// judgeUnaccepted is for a class that is not accepted. The gap is for one that may yet be. Its status is then dated 1970,
// so the first minutes count from its creation, or from that of its controller.
func (v *Serving) judgeUnaccepted(s *snapshot.Snapshot, pending *fact.Gap, controllerCreated time.Time) {
	class := v.Class
	isYoung := s.Clock.IsYoung(class.Created, controllerCreated)
	switch {
	case class.Accepted.IsFalse():
		v.Obstacle = ClassRefused
		words := cmp.Or(class.Accepted.Message, class.Accepted.Reason, "not accepted")
		v.Steps.Add(fact.Quotes(kube.GatewayClasses.Ref(class.Name), words, class.From))
	case !class.Exists() || !isYoung.Is(false):
		v.Gap = pending
	default:
		v.Obstacle = NotAccepted
		v.Steps.Show("status of GatewayClass "+class.Name, "no controller has accepted it", class.From)
	}
}

// MayServe reports whether the AWS Load Balancer Controller may serve any Gateway.
var MayServe = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return slices.ContainsFunc(controllers.LoadBalancer(s), func(c *controllers.Controller) bool {
		return !c.Installed.IsAbsent() && !fact.Or(Gate(c, aws.Application), Gate(c, aws.Network)).Is(false)
	})
})

// MayBeInUse reports whether anything hints at Gateways. Where nothing does, a list of them that was just not given
// leaves only gateway-unserved undecided.
var MayBeInUse = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	gap := kube.Gateways.Unlisted(s)
	return (gap != nil && gap.Tried) || s.Has(kube.Gateways) || s.Has(kube.GatewayClasses) || len(kube.Routes(s)) > 0 ||
		(MayServe(s) && controllers.LoadBalancer(s)[0].Installed.IsKnown())
})
