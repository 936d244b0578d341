package loadbalancer

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed lb-unowned.md
var unownedPage string

var unowned = &check.Check{
	Name:     "lb-unowned",
	Topic:    topic,
	Title:    "A LoadBalancer Service has no address, and no running controller will take it",
	Severity: check.Error,
	Needs:    balancers.Needs,
	Lines: []check.Line{
		check.Explains(`web LoadBalancer 172.20.4.7 <pending> 80:31380/TCP`, `LoadBalancer \S+ <pending>`),
	},
	Page: unownedPage,
	Run: func(p *check.Pass) {
		p.DrawsOn(kube.Services.Of(p.Snapshot).Unlisted())
		for _, r := range lbowner.Requests(p.Snapshot) {
			switch {
			case r.Service == nil || !r.Service.IsLoadBalancer() || !p.Selects(r.Subjects...):
			case len(r.Service.Addresses) > 0:
				p.OK()
			case !p.Lacks(r.Subjects, r.Gap):
				checkOwned(p, r)
			}
		}
	},
}

func checkOwned(p *check.Pass, r *lbowner.Request) {
	s, service, c := p.Snapshot, r.Service, r.Controller
	switch {
	case r.Owner == lbowner.OtherVendor:
		p.Unknown(&fact.Gap{Needs: "whether a controller serves the class " + service.Class, Get: "look at that vendor's controller"}, r.Subjects...)
	case r.Owner == lbowner.AutoMode:
		if !p.Lacks(r.Subjects, controllers.HasAutoMode(s).Gap()) {
			p.OK()
		}
	case r.Owner != lbowner.Nobody && !c.Idle:
		gap := c.Installed.Gap()
		if c.Inferred && service.Exists() && !slices.Contains(service.Finalizers, controllers.CloudFinalizer) {
			gap = &fact.Gap{Needs: "whether the cloud controller still runs", Kind: kube.Pods.Name()}
		}
		if !p.Lacks(r.Subjects, gap) {
			p.OK()
		}
	case r.Owner != lbowner.Nobody:
		if starting := s.Clock.IsYoung(c.Created); starting.Is(true) {
			p.OK()
		} else if !p.Lacks(r.Subjects, starting.Gap()) {
			p.Fail(unownedFault(p, r))
		}
	case slices.ContainsFunc(kube.BindingsFor(s, service.Key()), func(b *kube.Binding) bool { return !lbowner.ControllerOfBinding(s, b).Installed.IsAbsent() }):
		p.OK()
	case !p.Lacks(r.Subjects, otherTakersGap(s, r)):
		p.Fail(unownedFault(p, r))
	}
}

// otherTakersGap returns what would rule out the other ways in which the Service can be served.
func otherTakersGap(s *snapshot.Snapshot, r *lbowner.Request) *fact.Gap {
	if vendor := controllers.OtherVendor(s); vendor != "" && r.Service.Class == "" {
		return &fact.Gap{Needs: "whether " + vendor + " serves Services without a class", Get: "look at that vendor's controller"}
	}
	if r.Service.Class == "" && r.Service.Annotations[lbannotation.ServicePrefix+"type"] == "external" && controllers.HasAutoMode(s).Is(true) {
		return &fact.Gap{Needs: "whether EKS Auto Mode takes a Service of type external without a class", Kubectl: []string{"get", "events", "-A", "--field-selector", "involvedObject.kind=Service"}}
	}
	return fact.FirstGap(controllers.LoadBalancer(s)[0].Installed.Gap(), controllers.BindingsGap(s, r.Service.Namespace))
}

func unownedFault(p *check.Pass, r *lbowner.Request) check.Fault {
	service, c := r.Service, r.Controller
	fault := check.Fault{
		Subjects: r.Subjects,
		Summary:  "The Service stays pending: no controller will make its load balancer, and none reports an error.",
		Evidence: append([]fact.Evidence{fact.Shows("address of "+service.Key(), "none", service.From)}, r.Steps...),
	}
	const recreate = "loadBalancerClass cannot be changed, so delete the Service and create it again "
	switch targetType := lbannotation.ServicePrefix + "nlb-target-type"; {
	case service.Class == lbowner.AutoModeClass:
		fault.Cause, fault.Why = "auto mode off", "Its class is that of EKS Auto Mode, whose load balancing is not on in this cluster."
		fault.Remedy = []check.Step{check.Do("Turn Auto Mode on, or use another class: " + recreate + "with it.")}
	case c.Installed.IsAbsent():
		fault.Cause, fault.Why = "no "+c.Name, "Only the "+c.Name+" takes such a Service, and the cluster does not run it."
		fault.Evidence = append(fault.Evidence, fact.Lacks(c.Name, "not among the workloads", c.Installed.From()))
		fault.Remedy = []check.Step{check.Do("Install the " + c.Name + ".")}
		if c != controllers.Cloud(p.Snapshot) && controllers.Cloud(p.Snapshot).Installed.IsKnown() {
			fault.Remedy[0].Text += " Or leave the Service to the cloud controller: create it again without loadBalancerClass, and with " + lbannotation.ServicePrefix + "type unset or nlb."
		}
	case c.Idle && r.Owner != lbowner.Nobody:
		fault.Cause, fault.Why = "idle "+c.Name, "The "+c.Name+" would take it, but none of its pods is ready."
		fault.Evidence = append(fault.Evidence, fact.Shows(c.Installed.Or(""), "no ready pod", c.Installed.From()))
		fault.Remedy = []check.Step{check.Do("Find out why, and bring it back:", p.Kubectl(c.Namespace, "describe", c.Installed.Or("")))}
	case service.Class == "" && service.Annotations[lbannotation.ServicePrefix+"type"] == "external" && !lbowner.HasTargetType(service) && c.Version.AtLeast(2, 2):
		fault.Cause = "no target type"
		fault.Why = "The type external makes the cloud controller leave it to the AWS Load Balancer Controller, which takes it only with a target type of instance or ip."
		value, set := service.Annotations[targetType]
		if !set {
			value = "not set"
		}
		fault.Evidence = append(fault.Evidence, fact.Shows(targetType+" of "+service.Key(), value, service.From))
		const caveat = "The load balancer will be internal unless " + lbannotation.ServicePrefix + "scheme says otherwise"
		step := annotate(p, "Name a target type. "+caveat+":", "service", r.Objects(), targetType, map[bool]string{false: "instance", true: "ip"}[service.NoNodePorts])
		step.Caveat = caveat + "."
		fault.Remedy = []check.Step{step}
	default:
		fault.Cause = "not served"
		fault.Why = "The AWS Load Balancer Controller runs, but does not take this Service: it is too old (classes need 2.4, and the type external 2.2), " +
			"or its --load-balancer-class, --watch-namespace or feature gates leave it out."
		fault.Evidence = append(fault.Evidence, c.Evidence(), fact.Shows("class that it serves", lbowner.ClassOf(c), c.Installed.From()))
		if watched := c.Flag("watch-namespace", ""); watched.Value() != "" {
			fault.Evidence = append(fault.Evidence, fact.Shows("its --watch-namespace", watched.Value(), watched.From()))
		}
		fault.Remedy = []check.Step{check.Do("Upgrade the controller or change its flags. Or " + recreate + "with the class that it serves.")}
	}
	return fault
}
