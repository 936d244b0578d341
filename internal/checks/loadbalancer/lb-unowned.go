package loadbalancer

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var unowned = &check.Check{
	Name:       "lb-unowned",
	Title:      "A LoadBalancer Service has no address, and no running controller will take it",
	Severity:   check.Error,
	Needs:      lbowner.Needs,
	Hops:       hop.Owner,
	AffectedBy: []edit.Kind{edit.Annotation},
	Lines:      check.Explains(`web LoadBalancer 172.20.4.7 <pending> 80:31380/TCP`, `LoadBalancer \S+ <pending>`),
	Run:        check.Each(loadBalancerServices, judgeOwned),
}

func loadBalancerServices(p *check.Pass) check.Subjects[*lbowner.Request] {
	isOfService := func(r *lbowner.Request) bool { return r.Service != nil && r.Service.IsLoadBalancer() }
	return check.List(xslices.Filter(lbowner.Requests(p.Snapshot), isOfService),
		func(r *lbowner.Request) subject.Refs { return r.Subjects },
		kube.Services.Unlisted(p.Snapshot))
}

func judgeOwned(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
	service := r.Service
	c := r.Controller
	isServed := func(b *kube.Binding) bool { return !lbowner.ControllerOfBinding(s, b).Installed.IsAbsent() }
	switch {
	case len(service.Addresses) > 0:
		return check.OK()
	case r.Gap != nil:
		return check.Unknown(r.Gap)
	case r.Owner == lbowner.OtherVendor:
		return check.Unknown(
			fact.Need("whether a controller serves the class "+service.Class, "look at that vendor's controller"))
	case r.Owner == lbowner.AutoMode:
		return check.OK().Unless(controllers.HasAutoMode(s).Gap())
	case r.Owner != lbowner.Nobody && !c.Idle:
		if c.Inferred && service.Exists() && !slices.Contains(service.Finalizers, controllers.CloudFinalizer) {
			return check.Unknown(kube.Pods.Need("whether the cloud controller still runs"))
		}
		return check.OK().Unless(c.Installed.Gap())
	case r.Owner != lbowner.Nobody:
		if starting := s.Clock.IsYoung(c.Created); !starting.Is(false) {
			return check.OK().Unless(starting.Gap())
		}
		return check.Fail(unownedFault(s, r))
	case slices.ContainsFunc(kube.BindingsFor(s, service.Key()), isServed):
		return check.OK()
	}
	return check.Fail(unownedFault(s, r)).Unless(otherTakersGap(s, r))
}

// otherTakersGap returns what would rule out the other ways in which the Service can be served.
func otherTakersGap(s *snapshot.Snapshot, r *lbowner.Request) *fact.Gap {
	if vendor := controllers.OtherVendor(s); vendor != "" && r.Service.Class == "" {
		return fact.Need("whether "+vendor+" serves Services without a class", "look at that vendor's controller")
	}
	if r.Service.Class == "" && r.Service.Annotations[lbannotation.ServicePrefix+"type"] == "external" &&
		controllers.HasAutoMode(s).Is(true) {
		return fact.NeedKubectl("whether EKS Auto Mode takes a Service of type external without a class", "get", "events", "-A",
			"--field-selector", "involvedObject.kind=Service")
	}
	return fact.FirstGap(controllers.LoadBalancer(s)[0].Installed.Gap(), controllers.BindingsGap(s, r.Service.Namespace))
}

func unownedFault(s *snapshot.Snapshot, r *lbowner.Request) check.Fault {
	service, c := r.Service, r.Controller
	fault := check.Fault{
		Summary:  "The Service stays pending: no controller will make its load balancer, and none reports an error.",
		Evidence: append(fact.EvidenceList{fact.Shows("address of "+service.Key(), "none", service.From)}, r.Steps...),
	}
	const recreate = "loadBalancerClass cannot be changed, so delete the Service and create it again "
	switch targetType := lbannotation.ServicePrefix + "nlb-target-type"; {
	case service.Class == lbowner.AutoModeClass:
		fault.Cause, fault.Why = "auto mode off", "Its class is that of EKS Auto Mode, whose load balancing is not on in this cluster."
		fault.Remedy = check.Do("Turn Auto Mode on, or use another class: " + recreate + "with it.")
	case c.Installed.IsAbsent():
		fault.Cause, fault.Why = "no "+c.Name, "Only the "+c.Name+" takes such a Service, and the cluster does not run it."
		fault.Evidence.Add(fact.ShowsAbsence(c.Name, "not among the workloads", c.Installed.From()))
		fault.Remedy = check.Do("Install the " + c.Name + ".")
		if c != controllers.Cloud(s) && controllers.Cloud(s).Installed.IsKnown() {
			fault.Remedy[0].Text += " Or leave the Service to the cloud controller: create it again without loadBalancerClass, and with " +
				lbannotation.ServicePrefix + "type unset or nlb."
		}
	case c.Idle && r.Owner != lbowner.Nobody:
		fault.Cause, fault.Why = "idle "+c.Name, "The "+c.Name+" would take it, but none of its pods is ready."
		fault.Evidence.Show(c.Installed.Or(""), "no ready pod", c.Installed.From())
		fault.Remedy = check.Do("Find out why, and bring it back:", s.Kubectl(c.Namespace, "describe", c.Installed.Or("")))
	case service.Class == "" && service.Annotations[lbannotation.ServicePrefix+"type"] == "external" &&
		!lbowner.HasTargetType(service) && c.Version.AtLeast(2, 2):
		fault.Cause = "no target type"
		fault.Why = "The type external makes the cloud controller leave it to the AWS Load Balancer Controller, which takes it only with a target type of instance or ip."
		value, set := service.Annotations[targetType]
		if !set {
			value = "not set"
		}
		fault.Evidence.Show(targetType+" of "+service.Key(), value, service.From)
		const caveat = "The load balancer will be internal unless " + lbannotation.ServicePrefix + "scheme says otherwise"
		wanted := inet.InstanceTargets
		if service.NoNodePorts {
			wanted = inet.IPTargets
		}
		step := annotate(s, "Name a target type. "+caveat+":", kube.Services, r.Objects(), targetType, string(wanted))
		step = step.Beware(caveat + ".")
		fault.Remedy = step
	default:
		fault.Cause = "not served"
		fault.Why = "The AWS Load Balancer Controller runs, but does not take this Service: it is too old (classes need 2.4, and the type external 2.2), " +
			"or its --load-balancer-class, --watch-namespace or feature gates leave it out."
		fault.Evidence.Add(
			c.Evidence(),
			fact.Shows("class that it serves", lbowner.ClassOf(c).Or("in a variable"), c.Installed.From()),
		)
		if watched := c.Flag("watch-namespace", ""); watched.Or("") != "" {
			fault.Evidence.Show("its --watch-namespace", watched.Or(""), watched.From())
		}
		fault.Remedy = check.Do("Upgrade the controller or change its flags. Or " + recreate + "with the class that it serves.")
	}
	return fault
}
