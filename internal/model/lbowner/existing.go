package lbowner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A stack is the object that a load balancer's tags say it was made for.
type stack struct {
	kind string // service, ingress or gateway
	name string // NAMESPACE/NAME, or an Ingress group's name
}

var stackTags = []struct {
	key, kind string
	owner     Owner
}{
	{cloudServiceTag, "service", Cloud},
	{"service.k8s.aws/stack", "service", LoadBalancerController},
	{"ingress.k8s.aws/stack", "ingress", LoadBalancerController},
	{"gateway.k8s.aws.alb/stack", "gateway", LoadBalancerController},
	{"gateway.k8s.aws.nlb/stack", "gateway", LoadBalancerController},
	{"service.eks.amazonaws.com/stack", "service", AutoMode},
	{"ingress.eks.amazonaws.com/stack", "ingress", AutoMode},
}

// stackOf reads a load balancer's tags. The owner is Undecided if they name no object of this cluster.
func stackOf(s *snapshot.Snapshot, balancer *aws.Balancer) (stack, Owner) {
	tags := aws.TagsOf(s, balancer.ID)
	names := []string{s.Name.Or("")}
	for _, c := range controllers.LoadBalancer(s) {
		names = append(names, ClusterNameOf(s, c).Or(""))
	}
	for _, tag := range stackTags {
		if name := tags[tag.key]; name != "" && slices.ContainsFunc(names, tags.Names) {
			return stack{tag.kind, name}, tag.owner
		}
	}
	return stack{}, Undecided
}

// Of the load balancers that the AWS Load Balancer Controller and Auto Mode made, by stack.
var balancersByStack = snapshot.Derive(func(s *snapshot.Snapshot) map[stack][]*aws.Balancer {
	return xslices.GroupByEach(aws.Balancers.Seen(s), func(b *aws.Balancer) []stack {
		if made, owner := stackOf(s, b); owner != Undecided && owner != Cloud {
			return []stack{made}
		}
		return nil
	})
})

var balancersByName = snapshot.Index(aws.AllBalancers, func(b *aws.Balancer) string { return b.Name })

// Of the load balancers whose tags cannot be matched, by their names less the controller's hash.
var unattributed = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*aws.Balancer {
	return xslices.GroupByEach(aws.Balancers.Seen(s), func(b *aws.Balancer) []string {
		if _, tagsRead := aws.BalancerTags.Find(s, b.ID); tagsRead && s.Name.IsKnown() {
			return nil
		}
		return []string{b.Name, b.Name[:strings.LastIndexByte(b.Name, '-')+1]}
	})
})

func known(b *aws.Balancer) fact.Fact[*aws.Balancer] { return fact.Known(b, b.From) }

// atAddress finds the load balancer in an object's status.
func atAddress(s *snapshot.Snapshot, r *Request, hosts []string) fact.Fact[*aws.Balancer] {
	for _, host := range hosts {
		if balancer, ok := aws.BalancerAt(s, host); ok {
			return known(balancer)
		}
	}
	kind := aws.Balancers
	if r.Service != nil && strings.Contains(hosts[0], ".elb.amazonaws.com") &&
		r.Service.Annotations[lbannotation.ServicePrefix+"type"] == "" &&
		r.Owner == Cloud {
		kind = aws.ClassicBalancers
	}
	if gap := kind.All(s).Gap(); gap != nil {
		return fact.Unknown[*aws.Balancer](gap)
	}
	return fact.Unknown[*aws.Balancer](&fact.Gap{
		Needs: "the load balancer in an object's status, which the list lacks (it was deleted, or is in another VPC or account)",
		Get:   kind.GapForMore(s).Get, Kind: kind.GapForMore(s).Kind,
	})
}

// unlisted decides for an object without an address whose load balancer was not found.
// A failed reconcile can leave the status empty, but a controller adds its finalizer before it makes anything.
func unlisted(r *Request, gap *fact.Gap, from fact.Origin) fact.Fact[*aws.Balancer] {
	for _, object := range r.Objects() {
		taken := slices.ContainsFunc(object.Finalizers, func(f string) bool {
			return f == controllers.CloudFinalizer || strings.Contains(f, ".k8s.aws/") ||
				strings.Contains(f, "eks.amazonaws.com/")
		})
		if taken && gap != nil {
			return fact.Unknown[*aws.Balancer](gap)
		}
	}
	return fact.Absent[*aws.Balancer](from)
}

func existingOfService(s *snapshot.Snapshot, r *Request) fact.Fact[*aws.Balancer] {
	service := r.Service
	if len(service.Addresses) > 0 {
		found := atAddress(s, r, service.Addresses)
		isELB := func(host string) bool { return strings.Contains(strings.ToLower(host), ".elb.") }
		if !found.IsKnown() && !slices.ContainsFunc(service.Addresses, isELB) {
			r.Owner = OtherVendor
		}
		return found
	}
	if !service.Exists() || !r.IsAWS() {
		return fact.Absent[*aws.Balancer](service.From)
	}
	if r.Owner != Cloud {
		return ofStack(s, r, stack{"service", service.Key()}, service.Annotations[lbannotation.ServicePrefix+"name"])
	}
	if found := balancersByName(s, controllers.CloudBalancerName(service)); len(found) > 0 {
		return known(found[0])
	}
	list := aws.ClassicBalancers.All(s)
	if service.Annotations[lbannotation.ServicePrefix+"type"] == "nlb" {
		list = aws.Balancers.All(s)
	}
	return unlisted(r, list.Gap(), service.From)
}

func existingOfGroup(s *snapshot.Snapshot, r *Request, name string) fact.Fact[*aws.Balancer] {
	var hosts []string
	var customName string
	for _, ingress := range r.Ingresses {
		hosts = append(hosts, ingress.Addresses...)
		customName = cmp.Or(customName, ingress.Annotations[lbannotation.IngressPrefix+"load-balancer-name"])
	}
	if len(hosts) > 0 {
		return atAddress(s, r, hosts)
	}
	found := ofStack(s, r, stack{"ingress", name}, customName)
	// A member that was not read may have made the group's load balancer.
	if found.IsAbsent() && !strings.Contains(name, "/") && kube.Ingresses.Unlisted(s) != nil {
		if gap := aws.Balancers.Incomplete(s); gap != nil {
			return fact.Unknown[*aws.Balancer](gap)
		}
	}
	return found
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

// namePrefix returns the controller's name for a stack's load balancer, less its hash.
func namePrefix(name string) string {
	part := func(text string, longest int) string {
		text = notAlphanumeric.ReplaceAllString(text, "")
		return text[:min(len(text), longest)] + "-"
	}
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return "k8s-" + part(namespace, 8) + part(name, 8)
	}
	return "k8s-" + part(name, 17)
}

func ofStack(s *snapshot.Snapshot, r *Request, made stack, customName string) fact.Fact[*aws.Balancer] {
	if found := balancersByStack(s)[made]; len(found) > 0 {
		return known(found[0])
	}
	from := r.Objects()[0].From
	isGroup := !strings.Contains(made.name, "/")
	if len(unattributed(s)[cmp.Or(customName, namePrefix(made.name))]) > 0 && (isGroup || r.Objects()[0].Exists()) {
		return fact.Unknown[*aws.Balancer](fact.FirstGap(s.Name.Gap(), aws.BalancerTags.GapForMore(s)))
	}
	return unlisted(r, aws.Balancers.Incomplete(s), from)
}

// unreadRequests stands in for the objects that only their load balancers' tags show.
func unreadRequests(s *snapshot.Snapshot, read []*Request) (requests []*Request) {
	claimed := byBalancer(read)
	for _, balancer := range aws.AllBalancers(s) {
		made, owner := stackOf(s, balancer)
		if owner == Undecided || claimed[balancer] != nil {
			continue
		}
		r := &Request{
			Subjects: subject.List(subject.Type(made.kind).Of(made.name)),
			Owner:    owner,
			Type:     balancer.Type,
			Existing: known(balancer),
		}
		r.Controller = map[Owner]*controllers.Controller{
			Cloud: controllers.Cloud(s), LoadBalancerController: controllers.LoadBalancer(s)[0], AutoMode: controllers.AutoMode,
		}[owner]
		switch {
		case made.kind == "service":
			r.Gap = kube.Services.Get(s, made.name).Gap()
		case made.kind == "gateway":
			r.Gap = kube.Gateways.Get(s, made.name).Gap()
		case strings.Contains(made.name, "/"):
			r.Gap = kube.Ingresses.Get(s, made.name).Gap()
		default:
			r.Subjects, r.Gap = subject.List(subject.Type("ingressgroup").Of(made.name)), kube.Ingresses.Incomplete(s)
		}
		if r.Gap != nil { // otherwise the object is gone, and the load balancer was left behind
			requests = append(requests, r.undecided(r.Gap))
		}
	}
	return requests
}

// HasUnattributedALB reports whether an application load balancer was read that no request
// claims, and whose tags would have told whether it is an Ingress's.
var HasUnattributedALB = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	claimed := byBalancer(Requests(s))
	return aws.Balancers.Any(s, func(b *aws.Balancer) bool {
		return b.Type == aws.Application && claimed[b] == nil && len(unattributed(s)[b.Name]) > 0
	})
})

func byBalancer(requests []*Request) map[*aws.Balancer]*Request {
	index := map[*aws.Balancer]*Request{}
	for _, r := range requests {
		if balancer, ok := r.Existing.Get(); ok && r.IsAWS() {
			index[balancer] = r
		}
	}
	return index
}

// bindingRequests gives each TargetGroupBinding that no backend has claimed to
// the request of its load balancer, or to a new one.
func bindingRequests(s *snapshot.Snapshot, others []*Request) (requests []*Request) {
	owners, claimed := byBalancer(others), map[*kube.Binding]bool{}
	for _, r := range others {
		for _, b := range r.Backends {
			claimed[b.Binding] = true
		}
	}
	for _, binding := range kube.Bindings.Seen(s) {
		if claimed[binding] || binding.Deleting {
			continue
		}
		existing := balancerOf(s, binding)
		r := owners[existing.Or(nil)]
		if r == nil {
			controller, maker := ControllerOfBinding(s, binding), LoadBalancerController
			if controller == controllers.AutoMode {
				maker = AutoMode
			}
			r = &Request{Owner: Outside, Controller: controller, Existing: existing, Asked: fact.Absent[aws.Scheme](binding.From)}
			if balancer, ok := existing.Get(); ok {
				r.Type, owners[balancer] = balancer.Type, r
			} else if existing.Gap() != nil {
				r.Asked = fact.Unknown[aws.Scheme](existing.Gap())
			}
			r.Gap = makerGap(s, binding)
			if r.Gap != nil {
				r.Owner = maker
				r.undecided(r.Gap)
			}
			requests = append(requests, r)
		}
		b := bindingBackend(s, r, binding)
		r.Backends = append(r.Backends, b)
		if len(r.Subjects) == 0 || (r.Owner == Outside && !slices.Contains(r.Subjects, b.Subject)) {
			r.Subjects = append(r.Subjects, b.Subject)
		}
	}
	return requests
}

// ControllerOfBinding returns the one that registers a binding's targets.
func ControllerOfBinding(s *snapshot.Snapshot, binding *kube.Binding) *controllers.Controller {
	if own, _ := kube.AutoModeBindings.Find(s, binding.Key()); own == binding {
		return controllers.AutoMode
	}
	return controllers.LoadBalancer(s)[0]
}

// IsMadeByController reports whether a binding has the label of an object for which its controller made it.
func IsMadeByController(binding *kube.Binding) bool {
	for label := range binding.Labels {
		isAWS := strings.Contains(label, ".k8s.aws") || strings.Contains(label, ".eks.amazonaws.com/")
		if isAWS && (strings.HasSuffix(label, "/stack") || strings.HasSuffix(label, "/stack-name")) {
			return true
		}
	}
	return false
}

// makerGap returns what would show the object for which the controller made a binding, if it did and that was not read.
func makerGap(s *snapshot.Snapshot, binding *kube.Binding) *fact.Gap {
	has := func(label string) bool { return binding.Labels[label] != "" }
	switch {
	case has("service.k8s.aws/stack-name"), has("service.eks.amazonaws.com/stack-name"):
		return kube.Services.Get(s, binding.Service).Gap()
	case has("ingress.k8s.aws/stack"),
		has("ingress.k8s.aws/stack-name"),
		has("ingress.eks.amazonaws.com/stack"),
		has("ingress.eks.amazonaws.com/stack-name"):
		return kube.Ingresses.In(s, binding.Namespace).Gap()
	}
	for _, prefix := range []string{GatewayTagPrefix(aws.Application), GatewayTagPrefix(aws.Network)} {
		if has(prefix + "stack-name") {
			return kube.Gateways.Get(s, binding.Labels[prefix+"stack-namespace"]+"/"+binding.Labels[prefix+"stack-name"]).Gap()
		}
	}
	return nil
}

// cloudServiceTag names the Service on each load balancer that the cloud controller makes.
const cloudServiceTag = "kubernetes.io/service-name"
