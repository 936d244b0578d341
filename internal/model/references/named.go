package references

import (
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/albgroup"
	"github.com/kubeseam/kubeseam/internal/model/annotations"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// named holds the references that win. With a gap there may be more.
type named struct {
	all []Reference
	gap *fact.Gap
}

var namedBy = snapshot.DeriveBy(func(s *snapshot.Snapshot, r *lbowner.Request) *named {
	n := &named{gap: r.Gap}
	switch {
	case !r.IsAWS() || r.Owner == lbowner.Outside:
	case len(r.Ingresses) > 0:
		n.addGroup(s, r)
	case r.Gap != nil:
	case r.Service != nil:
		n.addService(s, r)
	case r.Gateway != nil:
		n.addGateway(s, r)
	}
	return n
})

// add takes the names unless the owner is known not to read them.
func (n *named) add(sort Sort, names []string, place Place, isRead fact.Fact[bool]) {
	if isRead.Is(false) {
		return
	}
	for _, name := range xslices.Distinct(names) {
		n.all = append(n.all, Reference{Sort: sort, Name: name, Place: place, Doubt: isRead.Gap()})
	}
}

var always = fact.Of(true)

// annotation returns the items of a list, and their place.
func annotation(holder subject.Ref, object *kube.Meta, key string) ([]string, Place) {
	return lbannotation.SplitList(object.Annotations[key]), Place{Holder: holder, Object: object, Field: key, IsAnnotation: true}
}

func (n *named) addService(s *snapshot.Snapshot, r *lbowner.Request) {
	service := r.Service
	add := func(sort Sort, name string, applies fact.Fact[bool]) {
		names, place := annotation(service.Subject(), &service.Meta, lbannotation.ServicePrefix+name)
		if sort == Certificate && r.Owner == lbowner.Cloud && len(names) > 1 { // it takes the whole value for one ARN
			names = []string{service.Annotations[place.Field]}
		}
		n.add(sort, names, place, fact.And(annotations.IsRead(s, r, name), applies))
	}
	add(Subnet, "subnets", always)
	add(Group, "security-groups", takesGroups(r))
	add(Group, "extra-security-groups", always)
	add(Certificate, "ssl-cert", endsTLS(r))
}

// takesGroups mirrors buildLoadBalancerSecurityGroups. A network load balancer that was made without any never gains one.
func takesGroups(r *lbowner.Request) fact.Fact[bool] {
	if r.Owner == lbowner.Cloud {
		return always
	}
	isDisabled, _ := strconv.ParseBool(r.Service.Annotations[lbannotation.ServicePrefix+"disable-nlb-sg"])
	existing, exists := r.Existing.Get()
	canHaveThem := fact.Map(r.Creates(), func(creates bool) bool { return creates || (exists && len(existing.Groups) > 0) })
	return fact.And(fact.Of(!isDisabled), canHaveThem, r.Controller.Gate("NLBSecurityGroup", true))
}

// endsTLS reports whether a Service's certificates go on any of its ports.
func endsTLS(r *lbowner.Request) fact.Fact[bool] {
	chosen := lbannotation.SplitList(r.Service.Annotations[lbannotation.ServicePrefix+"ssl-ports"])
	if gap := r.Service.Unfilled(chosen...); gap != nil {
		return fact.Unknown[bool](gap)
	}
	takesAll := len(chosen) == 0 || (r.Owner == lbowner.Cloud && chosen[0] == "*")
	return fact.Of(slices.ContainsFunc(r.Service.Ports, func(port kube.ServicePort) bool {
		isChosen := takesAll || slices.Contains(chosen, port.Name) || slices.Contains(chosen, strconv.Itoa(int(port.Port)))
		return isChosen && port.Protocol == inet.TCP
	}))
}

// addGroup goes member by member, since a wrong name is a fault even where the members disagree on it.
func (n *named) addGroup(s *snapshot.Snapshot, r *lbowner.Request) {
	group := lbowner.GroupOf(s, r)
	if r.Gap != nil {
		group = group.Certain()
	}
	// bare holds an Ingress that brings no certificate to a port, and isSupplied the ports to which one does.
	bare, isSupplied := map[int]lbowner.GroupMember{}, map[int]bool{}
	for _, m := range group.Members {
		names, place := annotation(m.Subject(), &m.Meta, lbannotation.IngressPrefix+"subnets")
		if len(m.Params.SubnetIDs)+len(m.Params.SubnetTags) > 0 {
			names, place = m.Params.SubnetIDs, inParams(m, "spec.subnets.ids")
		}
		n.add(Subnet, names, place, always)
		names, place = annotation(m.Subject(), &m.Meta, lbannotation.IngressPrefix+"security-groups")
		n.add(Group, names, place, always)
		ports, supplies := n.addListeners(group.Controller, m)
		for _, port := range ports {
			bare[port], isSupplied[port] = m, isSupplied[port] || supplies
		}
	}
	for port, m := range xslices.InKeyOrder(bare) {
		if isSupplied[port] {
			continue
		}
		doubt := fact.FirstGap(r.Gap, n.gap)
		if group.IsNamed() {
			doubt = fact.FirstGap(doubt, kube.Ingresses.Incomplete(s))
		}
		_, place := annotation(m.Subject(), &m.Meta, lbannotation.IngressPrefix+"certificate-arn")
		n.all = append(n.all, Reference{Sort: Host, Place: place, Doubt: doubt})
	}
}

func inParams(m lbowner.GroupMember, field string) Place {
	return Place{Holder: kube.IngressClassParams.Ref(m.Params.Name), Object: &m.Params.Meta, Field: field}
}

// addListeners mirrors computeIngressListenPortConfigByPort. It returns a member's HTTPS ports, and whether it has a certificate
// for them, or a host to find one for.
func (n *named) addListeners(c *controllers.Controller, m lbowner.GroupMember) (secure []int, supplies bool) {
	arns, place := annotation(m.Subject(), &m.Meta, lbannotation.IngressPrefix+"certificate-arn")
	if m.Params.Name != "" && c.Version.AtLeast(2, 8) {
		ofClass, gap := m.Params.Certificates.Fact(m.Params.From).Unpack()
		if gap != nil {
			n.gap = fact.FirstGap(n.gap, gap)
			return nil, false
		}
		if len(ofClass) > 0 && c == controllers.AutoMode {
			arns, place = ofClass, inParams(m, "spec.certificateARNs")
		} else if len(ofClass) > 0 {
			arns, place = ofClass, inParams(m, "spec.certificateArn")
		}
	}
	listenPorts, isSet := m.Annotations[lbannotation.IngressPrefix+"listen-ports"]
	n.gap = fact.FirstGap(n.gap, m.Unfilled(listenPorts))
	ports, _ := albgroup.ListenPorts(m)
	secure = xslices.Filter(xslices.SortedKeys(ports), func(port int) bool { return ports[port] == "HTTPS" })
	if !isSet && len(arns) > 0 {
		secure = []int{443}
	}
	switch {
	case len(secure) == 0:
		return nil, false
	case len(arns) > 0:
		n.add(Certificate, arns, place, always)
		return secure, true
	}
	discovers := always
	if m.Annotations[lbannotation.IngressPrefix+"create-acm-cert"] != "" {
		discovers = fact.Not(c.Gate("EnableCertificateManagement", false))
	}
	bare, gap := m.BareHosts.Fact(m.From).Unpack()
	n.gap = fact.FirstGap(n.gap, gap)
	hosts := slices.Concat(m.TLSHosts, bare, xslices.Map(m.Paths, func(path kube.IngressPath) string { return path.Host }))
	hosts = xslices.Remove(xslices.SortedSet(hosts), "")
	n.add(Host, hosts, place, discovers)
	return secure, len(hosts) > 0
}
