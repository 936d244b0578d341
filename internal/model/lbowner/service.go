package lbowner

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// The values of loadBalancerClass that are AWS's.
const (
	ControllerClass = "service.k8s.aws/nlb"
	AutoModeClass   = "eks.amazonaws.com/nlb"
)

const serviceWebhook = "mservice.elbv2.k8s.aws"

func serviceRequest(s *snapshot.Snapshot, service *kube.Service) *Request {
	asksByAnnotation := typeAnnotationAsks(service, controllers.Version{})
	unfilled := service.Unfilled(service.Type, service.Class)
	if service.Deleting || (!service.IsLoadBalancer() && !asksByAnnotation && unfilled == nil) {
		return nil
	}
	r := &Request{
		Subjects:   subject.List(service.Subject()),
		Service:    service,
		Type:       aws.Network,
		Controller: controllers.LoadBalancer(s)[0],
	}
	r.Gap = unfilled
	if unfilled == nil {
		r.decideOwner(s)
	}
	if !service.IsLoadBalancer() && r.Owner != LoadBalancerController && r.Gap == nil {
		return nil
	}
	r.Existing = existingOfService(s, r)
	if !r.IsAWS() {
		return r
	}
	if gap := fact.FirstGap(r.Gap, malformedGap(r.Subjects[0], &service.Meta)); gap != nil {
		r.undecided(gap)
	} else {
		r.readService()
	}
	if existing, ok := r.Existing.Get(); ok {
		r.Type = existing.Type
	}
	for _, port := range service.Ports {
		r.Backends = append(r.Backends, r.serviceBackend(s, port))
	}
	return r
}

// typeAnnotationAsks mirrors checkAWSLoadBalancerTypeAnnotation.
func typeAnnotationAsks(service *kube.Service, v controllers.Version) bool {
	kind := service.Annotations[lbannotation.ServicePrefix+"type"]
	return kind == "nlb-ip" || (kind == "external" && HasTargetType(service) && v.AtLeast(2, 2))
}

// HasTargetType reports whether a Service names a valid target type.
func HasTargetType(service *kube.Service) bool {
	targets := service.Annotations[lbannotation.ServicePrefix+"nlb-target-type"]
	return targets == "ip" || targets == "instance"
}

// takes mirrors IsServiceSupported of the AWS Load Balancer Controller, for a Service with the given class.
func takes(c *controllers.Controller, service *kube.Service, class string) fact.Fact[bool] {
	isWatched := func(watched string) bool { return watched == "" || watched == service.Namespace }
	conditions := []fact.Fact[bool]{
		fact.Map(c.Setting("watch-namespace", ""), isWatched), c.Gate("EnableServiceController", true),
	}
	if !service.IsLoadBalancer() {
		conditions = append(conditions, fact.Not(c.Gate("ServiceTypeLoadBalancerOnly", false)))
	}
	if class != "" && c.Version.AtLeast(2, 4) {
		return fact.And(append(conditions, fact.Map(ClassOf(c), func(own string) bool { return own == class }))...)
	}
	return fact.And(append(conditions, fact.Of(typeAnnotationAsks(service, c.Version)))...)
}

// ClassOf returns the loadBalancerClass that an AWS Load Balancer Controller serves.
func ClassOf(c *controllers.Controller) fact.Fact[string] {
	return fact.Map(c.Setting("load-balancer-class", ""), func(class string) string { return cmp.Or(class, ControllerClass) })
}

func (r *Request) decideOwner(s *snapshot.Snapshot) {
	service := r.Service
	installations := controllers.LoadBalancer(s)
	cloud := controllers.Cloud(s)
	class, kind := service.Class, service.Annotations[lbannotation.ServicePrefix+"type"]
	if class != "" {
		r.Steps.Show("loadBalancerClass of "+service.Key(), class, service.From)
	} else if kind != "" {
		r.Steps.Show(lbannotation.ServicePrefix+"type of "+service.Key(), kind, service.From)
	}
	taker := func() int {
		for i, c := range installations {
			taken := takes(c, service, class)
			if taken.Is(true) {
				r.Gap = nil
				return i
			}
			r.Gap = fact.FirstGap(r.Gap, taken.Gap())
		}
		return -1
	}
	if class == "" && service.IsLoadBalancer() && !service.Exists() && taker() < 0 && r.Gap == nil {
		stamped := classOnCreate(s, service)
		class, r.Gap = stamped.Unpack()
		if r.Gap != nil {
			return
		}
		if class != "" {
			r.Steps.Show("loadBalancerClass that "+service.Key()+" gets when it is created", class, stamped.From())
		}
	}

	switch i := taker(); {
	case i >= 0:
		r.claim(LoadBalancerController, installations[i])
	case r.Gap != nil && class != AutoModeClass:
	case class == AutoModeClass:
		r.Owner, r.Controller, r.Gap = AutoMode, controllers.AutoMode, nil
		if on := controllers.HasAutoMode(s); on.Is(false) {
			r.Owner = Nobody
			r.Steps.Show("load balancing of EKS Auto Mode", "off", on.From())
		}
	case class == ControllerClass, class == "" && (kind == "external" || kind == "nlb-ip") && cloud.Version.AtLeast(1, 20):
		r.Owner = Nobody
		// A class shows a cluster of 1.21 or later, and so does a controller of 2.5.
		if c := installations[0].Version; class == "" && !cloud.Version.Known() && (!c.Known() || !c.AtLeast(2, 5)) {
			r.Owner, r.Gap = Undecided, kube.ServerVersions.GapForMore(s)
		}
	case class != "" && cloud.Version.AtLeast(1, 21):
		r.Owner = OtherVendor
	default:
		r.claim(Cloud, cloud)
	}
}

// claim gives the request to a controller, unless the cluster is known to lack it.
// A load balancer that the controller made while it was there stays its own.
func (r *Request) claim(owner Owner, c *controllers.Controller) {
	r.Owner, r.Controller = owner, c
	if c.Installed.IsAbsent() && len(r.Service.Addresses) == 0 {
		r.Owner = Nobody
	}
}

// classOnCreate returns the class that a webhook stamps on a new Service that has none.
func classOnCreate(s *snapshot.Snapshot, service *kube.Service) fact.Fact[string] {
	if on := controllers.HasAutoMode(s); on.Is(true) {
		return fact.Known(AutoModeClass, on.From())
	}
	c := controllers.LoadBalancer(s)[0]
	if c.Installed.IsAbsent() || !c.Version.AtLeast(2, 5) {
		return fact.Absent[string](c.Installed.From())
	}
	for _, configuration := range kube.MutatingWebhooks.Seen(s) {
		for _, webhook := range configuration.Webhooks {
			if webhook.Name != serviceWebhook {
				continue
			}
			selector, err := labels.Parse(webhook.ObjectSelector)
			if err != nil || webhook.SelectsNamespaces {
				return fact.Unknown[string](
					fact.Need("whether the webhook "+serviceWebhook+" selects service/"+service.Key(),
						"the output of kubectl apply --dry-run=server -o yaml, in place of the manifest"),
				)
			}
			if selector.Matches(labels.Set(service.Labels)) {
				return fact.Then(
					ClassOf(c),
					func(class string) fact.Fact[string] { return fact.Known(class, configuration.From) },
				)
			}
		}
	}
	all := kube.MutatingWebhooks.All(s)
	if gap := all.Gap(); gap != nil {
		return fact.Unknown[string](gap)
	}
	return fact.Absent[string](all.From())
}

// readService fills in what the owner reads from the Service.
func (r *Request) readService() {
	annotations := r.Service.Annotations
	if r.Owner == Cloud {
		r.Asked = cloudScheme(r.Service)
		if annotations[lbannotation.ServicePrefix+"type"] != "nlb" {
			r.Type = aws.Classic
		}
	} else {
		r.Asked = controllerScheme(r)
		r.DualStack = strings.HasPrefix(annotations[lbannotation.ServicePrefix+"ip-address-type"], "dualstack")
	}
	if value, ok := annotations[lbannotation.ServicePrefix+"subnets"]; ok &&
		(r.Owner != Cloud || r.Controller.Version.AtLeast(1, 21)) {
		r.Subnets = SubnetChoice{Named: append([]string{}, lbannotation.SplitList(value)...), From: r.Service.From}
	}
}

func (r *Request) serviceBackend(s *snapshot.Snapshot, port kube.ServicePort) *Backend {
	service := r.Service
	b := &Backend{
		Request:      r,
		Subject:      r.Subjects[0],
		ServiceKey:   service.Key(),
		Service:      fact.Known(service, service.From),
		Port:         intstr.FromInt32(port.Port),
		NodeSelector: nodeSelector(service.Annotations[lbannotation.ServicePrefix+"target-node-labels"], r.Owner),
	}
	if r.Gap != nil {
		b.TargetType, b.ManagesRules = fact.Unknown[inet.TargetType](r.Gap), fact.Unknown[bool](r.Gap)
		return b
	}
	if r.Owner == Cloud {
		b.setTargetType(string(inet.InstanceTargets), "the cloud controller knows no other", service.From)
		b.ManagesRules = CloudManagesRules(s)
		return b
	}

	switch targets, set := service.Annotations[lbannotation.ServicePrefix+"nlb-target-type"]; {
	case service.Annotations[lbannotation.ServicePrefix+"type"] == "nlb-ip" || targets == "ip":
		b.setTargetType(string(inet.IPTargets), "annotation", service.From)
	case set: // any other value means instances
		b.setTargetType(string(inet.InstanceTargets), "annotation", service.From)
	default:
		b.setDefaultTargetType(service.From)
	}
	b.ManagesRules = fact.Known(true, service.From)
	if r.Controller.Version.AtLeast(2, 6) { // before, a network load balancer had no security groups
		b.ManagesRules = managesRules(r.Controller, service.Annotations, lbannotation.ServicePrefix, service.From)
	}
	b.bind(s, func(l map[string]string) bool { return l["service.k8s.aws/stack-name"] == service.Name })
	return b
}

// CloudManagesRules reports whether the cloud controller writes rules into nodes' security groups.
func CloudManagesRules(s *snapshot.Snapshot) fact.Fact[bool] {
	if gap := controllers.CloudConfigGap(s); gap != nil {
		return fact.Unknown[bool](gap)
	}
	spec, ok := iac.Kops(s)
	return fact.Of(!ok || !spec.NoGroupIngress)
}
