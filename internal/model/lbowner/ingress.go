package lbowner

import (
	"cmp"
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

const (
	legacyClassAnnotation = "kubernetes.io/ingress.class"
	controllerName        = "ingress.k8s.aws/alb"
	autoModeName          = "eks.amazonaws.com/alb"
)

// A member is an Ingress that one of AWS's controllers serves, or may serve.
type member struct {
	ingress    *kube.Ingress
	owner      Owner
	controller *controllers.Controller
	params     kube.ClassParams
	gap        *fact.Gap
}

func (m *member) subject() subject.Ref { return m.ingress.Subject() }

// stack returns the name under which the controller tags the load balancer: the group's, or the Ingress's own.
func (m *member) stack() string {
	if m.owner == AutoMode { // it takes a group only from the class
		return cmp.Or(m.params.Group, m.ingress.Key())
	}
	return cmp.Or(m.params.Group, m.ingress.Annotations[lbannotation.IngressPrefix+"group.name"], m.ingress.Key())
}

// An IngressGroup is the Ingresses that share an application load balancer.
type IngressGroup struct {
	// Name is the group's, or the key of an Ingress that is in none.
	Name    string
	Members []GroupMember
	// Controller builds it, unless Gap is set.
	Controller *controllers.Controller
	// Gap is set if it cannot be told of a member whose it is, or what its class sets.
	Gap *fact.Gap
}

// IsNamed reports whether other Ingresses can join the group.
func (g *IngressGroup) IsNamed() bool { return !strings.Contains(g.Name, "/") }

// A GroupMember is an Ingress with its class's parameters, which have no name if there are none.
type GroupMember struct {
	*kube.Ingress
	Params kube.ClassParams
	// Routes are the Service ports that its rules and actions forward to.
	Routes []kube.IngressBackend
	// isCertain is set unless it adds to the group's Gap.
	isCertain bool
}

// Certain returns the group less the members that are in doubt. It keeps the Gap.
func (g *IngressGroup) Certain() *IngressGroup {
	certain := *g
	certain.Members = xslices.Filter(g.Members, func(m GroupMember) bool { return m.isCertain })
	return &certain
}

// IngressGroups returns the groups of the Ingresses that AWS's controllers serve, or may serve.
var IngressGroups = snapshot.Derive(func(s *snapshot.Snapshot) (all []*IngressGroup) {
	stacks, members := membersByStack(s)
	for _, stack := range stacks {
		group := &IngressGroup{Name: stack, Controller: members[stack][0].controller}
		for _, m := range members[stack] {
			gap := fact.FirstGap(m.gap, m.controller.Installed.Gap(), malformedGap(m.subject(), &m.ingress.Meta))
			group.Members = append(group.Members, GroupMember{m.ingress, m.params, routesOf(m.ingress), gap == nil})
			group.Gap = fact.FirstGap(group.Gap, gap)
		}
		all = append(all, group)
	}
	return all
})

var groupsByMember = snapshot.IndexEach(IngressGroups, func(group *IngressGroup) []*kube.Ingress {
	return xslices.Map(group.Members, func(m GroupMember) *kube.Ingress { return m.Ingress })
})

// GroupOf returns the Ingress group that makes a request, or nil.
func GroupOf(s *snapshot.Snapshot, r *Request) *IngressGroup {
	ingress, _ := xslices.First(r.Ingresses)
	group, _ := xslices.First(groupsByMember(s, ingress))
	return group
}

func membersByStack(s *snapshot.Snapshot) (stacks []string, groups map[string][]*member) {
	groups = map[string][]*member{}
	for _, ingress := range kube.Ingresses.Seen(s) {
		if m := classify(s, ingress); m != nil {
			if groups[m.stack()] == nil {
				stacks = append(stacks, m.stack())
			}
			groups[m.stack()] = append(groups[m.stack()], m)
		}
	}
	return stacks, groups
}

func ingressRequests(s *snapshot.Snapshot) []*Request {
	stacks, groups := membersByStack(s)
	requests := make([]*Request, len(stacks))
	for i, stack := range stacks {
		requests[i] = groupRequest(s, stack, groups[stack])
	}
	return requests
}

// classify returns nil for an Ingress that is another controller's, or nobody's.
func classify(s *snapshot.Snapshot, ingress *kube.Ingress) *member {
	installations := xslices.Without(controllers.LoadBalancer(s), func(c *controllers.Controller) bool {
		watched := c.Setting("watch-namespace", "").Or("") // one that is not known leaves its members undecided
		return (c.Installed.IsAbsent() && len(ingress.Addresses) == 0) || (watched != "" && watched != ingress.Namespace)
	})
	of := func(c *controllers.Controller) *member {
		return &member{
			ingress:    ingress,
			owner:      LoadBalancerController,
			controller: c,
			gap:        c.Setting("watch-namespace", "").Gap(),
		}
	}
	servedAs := func(class string) *member {
		for _, c := range installations {
			// The default is alb, and an empty flag serves alb as well as Ingresses without a class.
			switch flag := c.Setting("ingress-class", "alb"); {
			case flag.Is(class), flag.Is("") && class == "alb":
				return of(c)
			case flag.Gap() != nil && !hasOtherAddress(s, ingress):
				return &member{ingress: ingress, controller: c, gap: flag.Gap()}
			}
		}
		return nil
	}
	if ingress.Deleting {
		return nil
	}
	if gap := ingress.Unfilled(ingress.Annotations[legacyClassAnnotation]); gap != nil {
		return &member{ingress: ingress, controller: controllers.LoadBalancer(s)[0], gap: gap}
	}
	if class, ok := ingress.Annotations[legacyClassAnnotation]; ok {
		return servedAs(class)
	}

	found := classOf(s, ingress)
	switch class, gap := found.Unpack(); {
	case gap != nil:
		if (len(installations) == 0 && !controllers.HasAutoMode(s).Is(true)) || hasOtherAddress(s, ingress) {
			return nil
		}
		return &member{ingress: ingress, controller: controllers.LoadBalancer(s)[0], gap: gap}
	case found.IsAbsent() && ingress.ClassName == "":
		return servedAs("")
	case found.IsAbsent():
		return nil
	case class.Controller == autoModeName:
		m := &member{ingress: ingress, owner: AutoMode, controller: controllers.AutoMode}
		return m.withParams(s, kube.AutoModeParams, class)
	case class.Controller == controllerName && len(installations) > 0:
		return of(installations[0]).withParams(s, kube.IngressClassParams, class)
	}
	return nil
}

func classOf(s *snapshot.Snapshot, ingress *kube.Ingress) fact.Fact[*kube.IngressClass] {
	if ingress.ClassName != "" {
		return kube.IngressClasses.Get(s, ingress.ClassName)
	}
	all := kube.IngressClasses.All(s)
	classes, gap := all.Unpack()
	if gap != nil {
		return fact.Unknown[*kube.IngressClass](gap)
	}
	defaults := xslices.Filter(classes, (*kube.IngressClass).IsDefault)
	// The API server gives a new Ingress the default class. For an older one, the controller does from 2.5.
	if len(defaults) != 1 || (ingress.Exists() && !controllers.LoadBalancer(s)[0].Version.AtLeast(2, 5)) {
		return fact.Absent[*kube.IngressClass](all.From())
	}
	return fact.Known(defaults[0], defaults[0].From)
}

// hasOtherAddress reports whether the Ingress's address cannot be an application load balancer's.
func hasOtherAddress(s *snapshot.Snapshot, ingress *kube.Ingress) bool {
	return slices.ContainsFunc(ingress.Addresses, func(host string) bool {
		if balancer, ok := aws.BalancerAt(s, host); ok {
			return balancer.Type != aws.Application
		}
		return !strings.Contains(strings.ToLower(host), ".elb.amazonaws.com")
	})
}

func (m *member) withParams(s *snapshot.Snapshot, kind *snapshot.KindOf[*kube.ClassParams], class *kube.IngressClass) *member {
	if class.Params == "" {
		return m
	}
	params, gap := kind.Require(s, class.Params).Unpack()
	m.gap = fact.FirstGap(m.gap, gap)
	if gap == nil {
		m.params = *params
	}
	return m
}

func groupRequest(s *snapshot.Snapshot, stack string, members []*member) *Request {
	r := &Request{Type: aws.Application}
	for _, m := range members {
		r.Subjects, r.Ingresses = append(r.Subjects, m.subject()), append(r.Ingresses, m.ingress)
		r.Gap = fact.FirstGap(r.Gap, m.gap, malformedGap(m.subject(), &m.ingress.Meta))
		r.hasProposedIngress = r.hasProposedIngress || m.ingress.IsProposed()
		if r.Owner == Undecided {
			r.Owner, r.Controller = m.owner, m.controller
		}
	}
	r.Existing = existingOfGroup(s, r, stack)
	if r.Gap == nil {
		r.readGroup(stack, members)
	}
	if r.Gap != nil {
		r.undecided(r.Gap)
	}
	managesRules := r.groupManagesRules()
	for _, m := range members {
		for _, route := range routesOf(m.ingress) {
			b := r.ingressBackend(s, m, route, stack)
			b.ManagesRules = managesRules
			r.Backends = append(r.Backends, b)
		}
	}
	return r
}

// readGroup fills in the settings that hold for a whole group.
func (r *Request) readGroup(stack string, members []*member) {
	disagree := func(setting string) {
		r.Gap = fact.Need("one "+setting+" for the Ingress group "+stack,
			"make its members agree; until then the controller builds none of them")
	}
	scheme := ""
	for _, m := range members {
		annotations, from := m.ingress.Annotations, m.ingress.From
		r.DualStack = r.DualStack ||
			strings.HasPrefix(cmp.Or(m.params.AddressType, annotations[lbannotation.IngressPrefix+"ip-address-type"]),
				"dualstack")

		if value := cmp.Or(m.params.Scheme, annotations[lbannotation.IngressPrefix+"scheme"]); value != "" {
			if scheme != "" && scheme != value {
				disagree("scheme")
			}
			scheme, r.Asked = value, schemeFact(value, from)
		}

		choice := SubnetChoice{Named: m.params.SubnetIDs, Tags: m.params.SubnetTags, Params: m.params.Name, From: m.params.From}
		if value, ok := annotations[lbannotation.IngressPrefix+"subnets"]; ok && len(choice.Named)+len(choice.Tags) == 0 {
			choice = SubnetChoice{Named: append([]string{}, lbannotation.SplitList(value)...), From: from}
		}
		if choice.Named == nil && len(choice.Tags) == 0 {
			continue
		}
		sorted := func(c SubnetChoice) []string { return xslices.Sorted(c.Named) }
		if r.Subnets.Named != nil && !slices.Equal(sorted(r.Subnets), sorted(choice)) {
			disagree("list of subnets")
		}
		r.Subnets = choice
	}
	if scheme == "" {
		r.Asked = defaultScheme(r)
	}
}
