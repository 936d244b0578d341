// Package lbowner works out who makes the load balancer of a Service, an
// Ingress or a Gateway, what that owner is asked for, and which load balancer is the result.
//
// It mirrors cloud-provider-aws up to 1.37 with the in-tree provider before it,
// and pkg/service and pkg/ingress of the AWS Load Balancer Controller 2.0 to 3.8.
package lbowner

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	controllers.Needs,
	gateways.Needs,
	kube.Ingresses,
	kube.IngressClasses,
	kube.MutatingWebhooks,
	aws.SecurityGroups,
	kube.IngressClassParams,
	kube.AutoModeParams,
	kube.Bindings,
	aws.TargetGroups,
}

// Owner is who makes a load balancer.
type Owner int

// The owners.
const (
	Undecided Owner = iota // see Request.Gap
	Nobody
	Cloud
	LoadBalancerController
	AutoMode
	OtherVendor
	Outside // made by hand or by infrastructure code, and fed by TargetGroupBindings
)

// A Request is the wish for one load balancer: a Service, an Ingress group, a Gateway, or
// the TargetGroupBindings that feed one made elsewhere.
type Request struct {
	// Subjects are the objects behind it, as findings name them.
	Subjects  subject.Refs
	Service   *kube.Service
	Ingresses []*kube.Ingress
	Gateway   *kube.Gateway
	// Config is the Gateway's. It is nil unless its class is known.
	Config *gateways.Config

	Owner Owner
	// Controller is the one that acts on it: for Outside, the one that registers the targets.
	// It is never nil: where none acts, it is the one that would come nearest.
	Controller *controllers.Controller
	// Steps show why it has that owner.
	Steps fact.EvidenceList
	// Gap is set if the owner, or what it is asked for, cannot be told.
	Gap *fact.Gap

	Type aws.BalancerType
	// Asked is the scheme that the owner reads from the object. It is absent if the owner rejects the value.
	Asked     fact.Fact[aws.Scheme]
	Subnets   SubnetChoice
	DualStack bool

	Existing fact.Fact[*aws.Balancer]
	Backends []*Backend

	// hasProposedIngress spares each member of a group a search through the others.
	hasProposedIngress bool
}

// A SubnetChoice is what an object says about its subnets. Empty, it leaves them to discovery.
type SubnetChoice struct {
	Named []string // ids or Name tags
	Tags  map[string][]string
	// Params is the IngressClassParams that makes the choice, or "" for an annotation.
	Params string
	// Config is the LoadBalancerConfiguration that makes it for a Gateway, or nil.
	Config *kube.BalancerConfig
	From   fact.Origin
}

// A Backend is a Service port that a load balancer sends to.
type Backend struct {
	Request *Request
	// Subject is the object that asks for it.
	Subject    subject.Ref
	ServiceKey string
	Service    fact.Fact[*kube.Service]
	Port       intstr.IntOrString
	Ingress    *kube.Ingress
	Binding    *kube.Binding

	// These are set behind a Gateway: the route, its target group's settings, and the ports that lead to it.
	Route     *kube.Route
	Settings  *gateways.Targets
	Listeners []*gateways.Port

	// TargetType is absent if the owner rejects the value.
	TargetType fact.Fact[inet.TargetType]
	// TargetTypeBy says what set it, such as "the controller's default".
	TargetTypeBy string
	NodeSelector string // in the syntax of kubectl's --selector
	// ManagesRules says whether the owner writes rules into the targets' security groups.
	ManagesRules fact.Fact[bool]
}

// Requests returns every request that the snapshot shows.
var Requests = snapshot.Derive(func(s *snapshot.Snapshot) []*Request {
	if controllers.IsElsewhere(s) {
		return nil
	}
	var requests []*Request
	for _, service := range kube.Services.Seen(s) {
		if r := serviceRequest(s, service); r != nil {
			requests = append(requests, r)
		}
	}
	requests = append(requests, ingressRequests(s)...)
	requests = append(requests, gatewayRequests(s)...)
	requests = append(requests, unreadRequests(s, requests)...)
	return append(requests, bindingRequests(s, requests)...)
})

// IsAWS reports whether the request's load balancer is, or may be, one of AWS's.
func (r *Request) IsAWS() bool { return r.Owner != Nobody && r.Owner != OtherVendor }

// HasAddress reports whether the status of one of its objects names a load balancer.
func (r *Request) HasAddress() bool {
	return slices.ContainsFunc(r.Addresses(), func(hosts []string) bool { return len(hosts) > 0 })
}

// Addresses returns those in the status of each of its objects, in the order of Objects.
func (r *Request) Addresses() [][]string {
	switch {
	case r.Service != nil:
		return [][]string{r.Service.Addresses}
	case r.Gateway != nil:
		return [][]string{r.Gateway.Addresses}
	}
	return xslices.Map(r.Ingresses, func(in *kube.Ingress) []string { return in.Addresses })
}

// Proposed reports whether a manifest has a part in the request.
func (r *Request) Proposed() bool {
	if len(r.Ingresses) > 0 {
		return r.hasProposedIngress
	}
	return slices.ContainsFunc(r.Objects(), (*kube.Meta).IsProposed) || r.isReconfigured()
}

// Objects returns the Service, the Gateway or the Ingresses, in the order of Subjects.
func (r *Request) Objects() []*kube.Meta {
	if r.Service != nil {
		return []*kube.Meta{&r.Service.Meta}
	}
	if r.Gateway != nil {
		return []*kube.Meta{&r.Gateway.Meta}
	}
	objects := make([]*kube.Meta, len(r.Ingresses))
	for i, ingress := range r.Ingresses {
		objects[i] = &ingress.Meta
	}
	return objects
}

// Creates reports whether the owner is about to make a load balancer: there is
// none, or the scheme changes and the owner replaces it.
func (r *Request) Creates() fact.Fact[bool] {
	existing, exists := r.Existing.Get()
	switch {
	case r.Existing.Gap() != nil:
		return fact.Unknown[bool](r.Existing.Gap())
	case !exists:
		return fact.Known(r.Owner != Outside, r.Existing.From())
	case (r.Owner == LoadBalancerController || r.Gap != nil) && r.Proposed() && r.Asked.Gap() != nil:
		return fact.Unknown[bool](r.Asked.Gap())
	}
	replaces := r.Owner == LoadBalancerController && r.Proposed() && r.Asked.IsKnown() && !r.Asked.Is(existing.Scheme)
	return fact.Known(replaces, existing.From)
}

// Scheme returns the scheme that the load balancer has, or will get.
func (r *Request) Scheme() fact.Fact[aws.Scheme] {
	creates := r.Creates()
	if existing, ok := r.Existing.Get(); ok && !creates.Is(true) {
		return fact.Known(existing.Scheme, existing.From)
	}
	if creates.Gap() == nil || r.Owner != Cloud {
		return r.Asked
	}
	// The cloud controller never changes a scheme, so the annotation may be newer than
	// the load balancer. A classic one's host name tells.
	if r.Service != nil && len(r.Service.Addresses) > 0 {
		if match := classicHost.FindStringSubmatch(r.Service.Addresses[0]); match != nil {
			return fact.Known(SchemeOf(match[1] != ""), r.Service.From)
		}
	}
	return fact.Unknown[aws.Scheme](creates.Gap())
}

var classicHost = regexp.MustCompile(`^(internal-)?\w+-\d+\.[\w-]+\.elb\.amazonaws\.com`)

// ClusterName returns the name that the request's controller looks for in tags.
func (r *Request) ClusterName(s *snapshot.Snapshot) fact.Fact[string] {
	if r.Owner == Cloud {
		return CloudClusterName(s)
	}
	return ClusterNameOf(s, r.Controller)
}

// CloudClusterName returns the name that the cloud controller looks for in tags. Its configuration file can set any, so where
// that is not known, only the tag on what it has made tells: a load balancer, or the security group of a classic one.
var CloudClusterName = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[string] {
	name := s.Name.Or("")
	isOwnBalancer := func(b *aws.Balancer) bool {
		tags := aws.TagsOf(s, b.ID)
		return tags.Has(cloudServiceTag) && tags.Names(name)
	}
	isOwnGroup := func(g *aws.SecurityGroup) bool { return strings.HasPrefix(g.Name, "k8s-elb-") && g.Tags.Names(name) }
	gap := controllers.CloudConfigGap(s)
	if gap == nil || slices.ContainsFunc(aws.AllBalancers(s), isOwnBalancer) || aws.SecurityGroups.Any(s, isOwnGroup) {
		return s.Name
	}
	return fact.Unknown[string](gap)
})

// ClusterNameOf returns the name that an AWS Load Balancer Controller looks for in tags.
func ClusterNameOf(s *snapshot.Snapshot, c *controllers.Controller) fact.Fact[string] {
	if name := c.Setting("cluster-name", ""); !name.Is("") {
		return name
	}
	return s.Name
}

// VPC returns the VPC that the load balancer is in, or will be.
func (r *Request) VPC(s *snapshot.Snapshot) fact.Fact[string] {
	if existing, ok := r.Existing.Get(); ok && existing.VPC != "" {
		return fact.Known(existing.VPC, existing.From)
	}
	if r.Owner == LoadBalancerController {
		if vpc := r.Controller.Setting("aws-vpc-id", ""); vpc.Gap() != nil || strings.HasPrefix(vpc.Or(""), "vpc-") {
			return vpc
		}
	}
	return s.VPC
}

func (r *Request) undecided(gap *fact.Gap) *Request {
	r.Gap = fact.FirstGap(r.Gap, gap)
	r.Asked = fact.Unknown[aws.Scheme](r.Gap)
	return r
}

func malformedGap(ref subject.Ref, meta *kube.Meta) *fact.Gap {
	if gap := meta.MalformedGap(ref); gap != nil {
		return gap
	}
	for _, name := range decidingAnnotations {
		if gap := meta.Unfilled(meta.Annotations[lbannotation.ServicePrefix+name],
			meta.Annotations[lbannotation.IngressPrefix+name]); gap != nil {
			return gap
		}
	}
	return nil
}

// decidingAnnotations say whether there is a load balancer at all, and where. With a placeholder in one, nothing of it is known.
var decidingAnnotations = []string{
	"type",
	"scheme",
	"internal",
	"subnets",
	"target-type",
	"nlb-target-type",
	"target-node-labels",
}
