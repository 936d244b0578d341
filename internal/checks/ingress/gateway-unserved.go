package ingress

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var gatewayUnserved = &check.Check{
	Name:     "gateway-unserved",
	Title:    "No running controller takes a Gateway, or a route attaches to no listener",
	Severity: check.Error,
	Needs:    gateways.Needs,
	Hops:     hop.GatewayClass | hop.Listener,
	Lines: check.Explains("Waiting for controller").
		Or("NotAllowedByListeners: Listener does not allow route attachment", `NotAllowedByListeners`, `does not allow route attachment`).
		Or("NoMatchingListenerHostname", `NoMatchingListenerHostname`, `no matching (?:listener )?hostname`).
		Or("NoMatchingParent").
		Or("Unable to materialize gateway when gateway class [aws-alb] is not accepted", `Unable to materialize gateway`),
	Run: checkGateways,
}

func checkGateways(p *check.Pass) check.Verdict {
	s := p.Snapshot
	return check.All(
		check.Records(kube.Gateways)(p).Judge(p, judgeGateway),
		check.List(kube.Routes(s), routeRefs, gateways.UnlistedAnyRoutes(s)...).Judge(p, judgeAttachment),
	)
}

func judgeGateway(s *snapshot.Snapshot, gateway *kube.Gateway) check.Verdict {
	serving := gateways.ServingOf(s, gateway)
	switch {
	case gateway.Deleting:
		return check.Skip()
	case serving.Obstacle != gateways.NoObstacle:
		return check.Fail(unserved(s, gateway, serving))
	case serving.Type == "":
		return judgeAnswered(s, gateway, serving).Unless(serving.Gap)
	}
	verdict := check.All(judgeConfig(s, gateway), judgeListeners(s, gateway))
	if serving.Gap == nil && serving.Controller.Idle && len(gateway.Addresses) == 0 {
		verdict.Add(idleController(s, serving.Controller, "Gateways", gatewayClassFact(gateway)))
	}
	return check.All(verdict, check.OK().Unless(serving.Gap))
}

func gatewayClassFact(gateway *kube.Gateway) fact.EvidenceList {
	return fact.EvidenceList{fact.Shows("class of Gateway "+gateway.Key(), gateway.Class, gateway.From)}
}

// gatewayFault returns what all faults of a Gateway have. The reason ends its summary.
func gatewayFault(gateway *kube.Gateway, cause, reason string) check.Fault {
	lead := "Gateways get no address, and their routes no requests: "
	if len(gateway.Addresses) > 0 {
		lead = "Gateways no longer follow their routes and pods, whatever their status says: "
	}
	return check.Fault{Cause: cause, Summary: lead + reason + ".", Examples: gatewayClassFact(gateway), Hops: hop.GatewayClass}
}

func unserved(s *snapshot.Snapshot, gateway *kube.Gateway, serving gateways.Serving) check.Fault {
	fault := gatewayFault(gateway, "class "+gateway.Class, "no controller takes their class "+gateway.Class)
	fault.Evidence = serving.Steps
	c, gate := serving.Controller, gateways.GateOf(serving.Type)
	switch serving.Obstacle {
	case gateways.NoClass:
		fault = gatewayFault(gateway, fault.Cause, "their class "+gateway.Class+" does not exist")
		fault.Evidence = serving.Steps
		fault.Why = "A controller takes only the Gateways of a GatewayClass that names it. It ignores any other without an event."
		fault.Remedy = chooseGatewayClass(s)
	case gateways.NotInstalled:
		fault.Why = "The controller that the class names is not there. A status stays as its controller last wrote it."
		fault.Remedy = check.Do(
			"Keep or install the controller " + serving.Class.Controller + ", or move the Gateways to another class.",
		)
	case gateways.TooOld:
		fault.Why = "The " + c.Name + " serves Gateways from 2.13."
		fault.Remedy = check.Do(
			"Upgrade it to 3.2 or later, with the definitions of the Gateway API and of its own configuration.",
		)
	case gateways.GateOff:
		fault.Why = "The " + c.Name + " serves this class only under the feature gate " + gate + ", which is off by default before 3.2."
		fault.Remedy = check.Do(
			"Add " + gate + "=true to its --feature-gates. In its chart that is controllerConfig.featureGates." + gate + ".",
		)
	case gateways.NotWatched:
		fault.Cause += " " + gateway.Namespace
		fault.Why = "The controller sees only the namespace that it is told to watch."
		fault.Remedy = check.Do("Remove its --watch-namespace, or move the Gateway into that namespace.")
	case gateways.ClassRefused:
		fault.Why = "The controller has refused the class, and so takes none of its Gateways."
		fault.Remedy = check.Do("Mend what the class's status names:", s.Kubectl("", "describe", "gatewayclass", gateway.Class))
	default:
		fault.Why, fault.Remedy = unaccepted(s, serving)
	}
	return fault
}

func unaccepted(s *snapshot.Snapshot, serving gateways.Serving) (why string, remedy check.Remedy) {
	c := serving.Controller
	if c == nil {
		return "No controller has answered the class. Its controllerName has to be exactly what a running controller looks for.",
			check.Do(
				"Install that controller, or make the class again with the right controllerName. The AWS Load Balancer Controller's are " +
					gateways.ALBController + " and " + gateways.NLBController + ".",
			)
	}
	if serving.Obstacle == gateways.NotAccepted {
		return "The " + c.Name + " builds no Gateway until it has accepted its class.",
			check.Do("Read its log for why it has not answered the class " + serving.Class.Name + ".")
	}
	why = "The " + c.Name + " turns its Gateway support off if a definition is missing as it starts, and does not look again."
	text := "Install the definitions of the Gateway API and of gateway.k8s.aws that its version needs, and then restart it"
	if c.Workload == nil {
		return why, check.Do(text + ".")
	}
	return why, check.Do(text+":", s.Kubectl(c.Namespace, "rollout", "restart", c.Installed.Or("")))
}

// chooseGatewayClass gives no command, since another class may publish the application.
func chooseGatewayClass(s *snapshot.Snapshot) check.Remedy {
	const mostNamed = 5
	text := "Apply the GatewayClass"
	if names := kube.GatewayClasses.Keys(s); len(names) > 0 {
		text += ", or set spec.gatewayClassName to one that exists: " + prose.Some(names, mostNamed)
	}
	return check.Do(text + ".")
}

// judgeAnswered is for another vendor's Gateway, which that controller accepts or refuses within moments.
func judgeAnswered(s *snapshot.Snapshot, gateway *kube.Gateway, serving gateways.Serving) check.Verdict {
	isAnswered := gateway.Accepted.IsTrue() || gateway.Accepted.IsFalse() || gateway.Programmed.IsTrue() ||
		len(gateway.Addresses) > 0
	if isAnswered || gateway.Proposed || serving.Gap != nil {
		return check.OK()
	}
	if isYoung := s.Clock.IsYoung(gateway.Created); !isYoung.Is(false) {
		return check.OK().Unless(isYoung.Gap())
	}
	fault := gatewayFault(
		gateway,
		"unanswered "+gateway.Class,
		"the controller of their class "+gateway.Class+" has not taken them",
	)
	fault.Examples.Show("its status", "no controller has answered", gateway.From)
	fault.Evidence = serving.Steps
	fault.Why = "The class is accepted, so the controller ran once. It may watch only other namespaces, or have stopped."
	fault.Remedy = check.Do(
		"Read the log of the controller " + serving.Class.Controller + ", and see which namespaces it watches.",
	)
	return check.Fail(fault)
}

func judgeConfig(s *snapshot.Snapshot, gateway *kube.Gateway) check.Verdict {
	config := gateways.ConfigOf(s, gateway)
	dangling := config.Dangling
	if dangling == nil {
		return check.Unknown(config.Gap)
	}
	fault := gatewayFault(gateway, "config "+dangling.To.String(), dangling.To.String()+" "+dangling.Problem)
	fault.Examples, fault.Evidence = dangling.Evidence[:1], dangling.Evidence[1:]
	fault.Why = "The controller builds nothing for a Gateway until it has every configuration that is named for it."
	fault.Remedy = check.Do(
		"Apply or mend " + dangling.To.String() + ", or correct the reference in " + dangling.By.String() + ".",
	)
	return check.Fail(fault)
}

// judgeListeners flags a Gateway of which the controller takes no listener. One among several shows on the routes that need it.
func judgeListeners(s *snapshot.Snapshot, gateway *kube.Gateway) check.Verdict {
	listeners := gateways.ListenersOf(s, gateway)
	if len(listeners) == 0 || slices.ContainsFunc(listeners, func(l *gateways.Listener) bool { return l.Flaw == "" }) {
		return check.Skip()
	}
	fault := gatewayFault(gateway, "listeners "+gateway.Key(), "their class "+gateway.Class+" can serve none of their listeners")
	for _, l := range xslices.Head(listeners, check.MostExamples) {
		fault.Evidence.Show("listener "+l.Name, l.Flaw, l.From)
	}
	fault.Why = "The controller makes an application load balancer for " + gateways.ALBController + ", and a network one for " +
		gateways.NLBController + "."
	fault.Remedy = check.Do("Give the Gateway a class of the other type, or change its listeners.")
	if gateway.Sets.From != kube.FromNone {
		return check.Fail(fault).Unless(kube.ListenerSets.Incomplete(s))
	}
	return check.Fail(fault)
}
