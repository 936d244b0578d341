package ingress

import (
	"encoding/json"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/model/backends"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var backendMissing = &check.Check{
	Name:     "backend-missing",
	Title:    "An Ingress, a route or a binding names a Service or port that is not there, or a Service selects no workload",
	Severity: check.Error,
	Needs:    backends.Needs,
	Hops:     hop.Backend,
	Lines: check.Explains("Backend service does not exist").
		Or("Backend action does not exist").
		Or("unable to find port 8080 on service shop/web", `unable to find (?:service )?port (?:for port )?\S+`).
		Or("BackendNotFound: backend not found", `BackendNotFound`, `backend not found`).
		Or("RefNotPermitted: No explicit ReferenceGrant exists", `RefNotPermitted`, `ReferenceGrant`).
		Or(`Service "shop/web" does not have any active Endpoint`, `does not have any active Endpoint`, `no object matching key`),
	Run: checkBackends,
}

func checkBackends(p *check.Pass) check.Verdict {
	s := p.Snapshot
	return check.All(
		check.Records(kube.Ingresses)(p).Judge(p, judgeIngressBackends),
		check.List(kube.Routes(s), routeRefs, gateways.UnlistedAnyRoutes(s)...).Judge(p, judgeRouteBackends),
		bindings(s).Judge(p, judgeBinding),
		check.Records(kube.Services)(p).Judge(p, judgeBalancedService),
	)
}

func routeRefs(route *kube.Route) subject.Refs { return subject.List(route.Subject()) }

func judgeIngressBackends(s *snapshot.Snapshot, in *kube.Ingress) check.Verdict {
	if in.Deleting || acme.IsSolver(in) {
		return check.Skip()
	}
	return check.All(
		check.OK().Unless(in.MalformedGap(in.Subject())),
		check.ForEach(in.Backends, func(b kube.IngressBackend) check.Verdict { return judgeAction(in, b) }),
		judgeLinks(s, backends.OfIngress(s, in)),
	)
}

func judgeAction(in *kube.Ingress, backend kube.IngressBackend) check.Verdict {
	key := backends.ActionKey(backend)
	action, isSet := in.Annotations[key]
	switch gap := fact.FirstGap(in.Unfilled(key, action), in.MalformedGap(in.Subject())); {
	case key == "":
		return check.Skip()
	case gap != nil:
		return check.Unknown(gap)
	case isSet && !json.Valid([]byte(action)):
		return check.Unknown(fact.Need("the Services that "+key+" forwards to", "correct its JSON in "+in.From.String()))
	case isSet:
		return check.OK()
	}
	return check.Fail(check.Fault{
		Cause:   "action " + in.Key() + " " + backend.Service,
		Summary: "Requests get 503: an Ingress sends them to the action " + backend.Service + ", which it does not define.",
		Evidence: fact.EvidenceList{
			fact.Shows("backend of "+in.Subject().String(), backend.Service+":use-annotation", in.From),
			fact.Shows("its annotation "+key, "not set", in.From),
		},
		Why:    "A backend with the port use-annotation is no Service, but the annotation of that name.",
		Remedy: check.Do("Add the annotation " + key + ", or give the backend the name of an action that is defined."),
	})
}

func judgeRouteBackends(s *snapshot.Snapshot, route *kube.Route) check.Verdict {
	if route.Deleting {
		return check.Skip()
	}
	return check.All(
		check.OK().Unless(route.MalformedGap(route.Subject())),
		judgeLinks(s, backends.OfRoute(route)),
		check.ForEach(gateways.ForeignBackends(route), func(ref kube.RouteBackend) check.Verdict {
			if isOnAWS, gap := gateways.IsOnAWS(s, route).Unpack(); !isOnAWS {
				return check.OK().Unless(gap)
			}
			return check.Fail(foreignBackend(route, ref))
		}),
		check.ForEach(route.RuleConfigs, func(key string) check.Verdict { return judgeRuleConfig(s, route, key) }),
	)
}

func judgeRuleConfig(s *snapshot.Snapshot, route *kube.Route, key string) check.Verdict {
	found := kube.RuleConfigs.Get(s, key)
	fault := check.Fault{
		Cause:    "rule configuration " + key,
		Summary:  "Requests get an error: a rule names the ListenerRuleConfiguration " + key,
		Examples: fact.EvidenceList{fact.Shows("filter of "+route.Subject().String(), key, route.From)},
		Why:      "The controller drops the backends of such a rule, since the configuration may have asked for a sign-in.",
	}
	switch config, exists := found.Get(); {
	case found.IsAbsent():
		fault.Summary += ", which does not exist."
		fault.Evidence.Add(fact.ShowsAbsence("ListenerRuleConfiguration "+key, "does not exist", found.From()))
		fault.Remedy = check.Do(
			"Apply the ListenerRuleConfiguration in the route's namespace, or correct the filter's extensionRef.",
		)
	case exists && config.Refusal != "":
		fault.Summary += ", which the controller has refused."
		fault.Evidence.Add(fact.Quotes(kube.RuleConfigs.Ref(key), config.Refusal, config.From))
		fault.Remedy = check.Do("Mend what its status names. That is usually the Secret of a sign-in.")
	default:
		return check.OK().Unless(found.Gap())
	}
	return check.Fail(fault)
}

// bindings lists those that people have made. The controller's own follow from an object that is judged itself.
func bindings(s *snapshot.Snapshot) check.Subjects[*kube.Binding] {
	own := xslices.Without(
		kube.Bindings.Seen(s),
		func(b *kube.Binding) bool { return b.Deleting || lbowner.IsMadeByController(b) },
	)
	var unlisted *fact.Gap
	if !controllers.LoadBalancer(s)[0].Installed.IsAbsent() {
		unlisted = kube.Bindings.Unlisted(s)
	}
	return check.List(own, func(b *kube.Binding) subject.Refs { return kube.Bindings.Refs(b.Key()) }, unlisted)
}

func judgeBinding(s *snapshot.Snapshot, binding *kube.Binding) check.Verdict {
	return judgeLinks(s, []backends.Link{backends.OfBinding(binding)})
}

func judgeBalancedService(s *snapshot.Snapshot, service *kube.Service) check.Verdict {
	switch {
	case service.Deleting:
		return check.Skip()
	case !service.IsLoadBalancer():
		return check.Unknown(service.Unfilled(service.Type))
	}
	return check.ForEach(service.Ports, func(port kube.ServicePort) check.Verdict { return judgePods(s, service, port) })
}

func judgeLinks(s *snapshot.Snapshot, links []backends.Link) check.Verdict {
	return check.ForEach(links, func(link backends.Link) check.Verdict {
		end := link.Follow(s)
		switch {
		case end.Break != backends.Unbroken:
			return check.Fail(brokenLink(s, link, end))
		case end.Gap != nil || end.Port.Port == 0 || link.Ref.IsIdle():
			return check.OK().Unless(end.Gap)
		}
		return judgePods(s, end.Service, end.Port).About(link.By, end.Service.Subject())
	})
}
