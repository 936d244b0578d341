package loadbalancer

import (
	"net/netip"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/proxies"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var backendProtocolMismatch = &check.Check{
	Name:     "lb-backend-protocol-mismatch",
	Title:    "A load balancer and the proxy behind it disagree on TLS or on the PROXY protocol",
	Severity: check.Error,
	Needs: snapshot.Inputs{
		targets.PoolNeeds, targets.AttributeNeeds, targets.StreamNeeds, proxies.Needs, aws.VPCs, aws.Subnets,
	},
	FarEnds:    boundBalancersOfProxies,
	Hops:       hop.BackendProtocol,
	AffectedBy: []edit.Kind{edit.Annotation},
	ByHand:     "either end can be changed, and connections fail until both agree",
	Lines: check.Explains(`broken header: "GET / HTTP/1.1" while reading PROXY protocol`,
		`broken header`, `while reading PROXY protocol`).
		Or("400 The plain HTTP request was sent to HTTPS port", `plain HTTP request was sent to HTTPS port`).
		Or("Received something which does not look like a PROXY protocol header", `not look like a PROXY protocol header`),
	Terraform: check.InTerraform("set proxy_protocol_v2 and protocol to what the proxy takes.", "aws_lb_target_group"),
	Run: check.Each(balancers.BoundRequests, func(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
		verdict := check.ForEach(r.Backends, func(b *lbowner.Backend) check.Verdict {
			return judgeProtocols(s, b).About(subjectsOfBackend(b)...)
		})
		if len(r.Backends) == 0 {
			verdict.Add(check.Unknown(r.Gap))
		}
		return verdict
	}),
}

// boundBalancersOfProxies returns the load balancers of which only the listeners tell whether they end TLS.
func boundBalancersOfProxies(s *snapshot.Snapshot) (hosts []string) {
	for _, r := range lbowner.Requests(s) {
		hasProxy := func(b *lbowner.Backend) bool {
			service, exists := b.Service.Get()
			return exists && len(proxies.Behind(s, service).All) > 0
		}
		if b, ok := r.Existing.Get(); ok && r.Owner == lbowner.Outside && b.Type == aws.Network &&
			slices.ContainsFunc(r.Backends, hasProxy) {
			hosts = append(hosts, b.DNSName)
		}
	}
	return hosts
}

// A pairing is a backend with one of the proxies behind it.
type pairing struct {
	*snapshot.Snapshot
	b     *lbowner.Backend
	proxy *proxies.Proxy
	port  proxies.Port
}

func judgeProtocols(s *snapshot.Snapshot, b *lbowner.Backend) check.Verdict {
	service, gap := b.Service.Unpack()
	if service == nil || (b.Request.Owner == lbowner.Outside && b.Request.Existing.IsAbsent()) {
		return check.Unknown(gap)
	}
	port, hasPort := service.Port(b.Port)
	if !hasPort || port.Protocol != inet.TCP {
		return check.Skip()
	}
	found := proxies.Behind(s, service)
	return check.All(check.Unknown(found.Gap), check.ForEach(found.All, func(proxy *proxies.Proxy) check.Verdict {
		listening := proxy.On(s, targets.PodPort(port.Target, proxy.Pod))
		own, listens := listening.Get()
		// Charts put the port for health checks into the Service, where nobody calls it.
		if !listens || own.Use.Or(proxies.Use{}).PortUse == kube.HealthPort {
			return check.Unknown(listening.Gap())
		}
		p := &pairing{s, b, proxy, own}
		// With a route that may be no backend at all, the target type is unknown too.
		if b.Route != nil && b.TargetType.Gap() != nil {
			return check.Unknown(b.TargetType.Gap())
		}
		return check.All(p.judgeHeader(), p.judgeTLS())
	}))
}

func (p *pairing) judgeHeader() check.Verdict {
	takes, gap := p.headerFromBalancer().Unpack()
	sends, sendsGap := targets.SendsHeader(p.Snapshot, p.b).Unpack()
	fault := check.Fault{
		Cause:    "header " + string(takes.HeaderUse) + " " + p.b.ServiceKey,
		Evidence: append(slices.Clone(sends.Evidence), takes.Evidence),
	}
	switch {
	case gap != nil || sendsGap != nil:
		return check.Unknown(gap, sendsGap)
	case sends.IsOn && takes.HeaderUse == kube.HeaderRefused:
		fault.Summary = "The load balancer sends the PROXY header to " + p.b.ServiceKey + ", and " + p.proxy.Name() +
			" does not expect it. Every request fails."
		fault.Why = "The proxy takes the header for the start of a request. A TCP health check passes all the same."
		fault.Remedy = p.takeHeader(takes).Then(setAttribute(p.Snapshot, p.b, aws.ProxyProtocol, sends, "Or stop sending it"))
	case !sends.IsOn && takes.HeaderUse == kube.HeaderRequired:
		fault.Summary = p.proxy.Name() + " behind " + p.b.ServiceKey +
			" requires the PROXY header, and the load balancer does not send it. Every request fails."
		fault.Why = "The proxy closes a connection that begins with anything else. A TCP health check passes all the same."
		fault.Remedy = p.sendHeader(sends, takes)
	case sends.IsOn && p.b.Request.Type == aws.Network:
		return p.judgeCheckedPort(sends)
	default:
		return check.OK()
	}
	return check.Fail(fault)
}

// headerFromBalancer narrows a setting that holds for some sources to the addresses with which the backend's connections come.
func (p *pairing) headerFromBalancer() fact.Fact[proxies.Header] {
	header := p.port.Header.Or(proxies.Header{})
	if len(header.Sources) == 0 || slices.Contains(header.Sources, netip.MustParsePrefix("0.0.0.0/0")) {
		return p.port.Header
	}
	ranges, isExact := p.sourcesSeen()
	isListed := func(r netip.Prefix) bool {
		holds := func(own netip.Prefix) bool { return own.Bits() <= r.Bits() && own.Overlaps(r) }
		return slices.ContainsFunc(header.Sources, holds)
	}
	overlaps := func(r netip.Prefix) bool { return slices.ContainsFunc(header.Sources, r.Overlaps) }
	switch {
	case len(ranges) > 0 && len(xslices.Filter(ranges, isListed)) == len(ranges):
		return p.port.Header
	case len(ranges) > 0 && isExact && !slices.ContainsFunc(ranges, overlaps):
		header.HeaderUse, header.Evidence.Value = kube.HeaderRefused, header.Evidence.Value+", without the load balancer's subnets"
		return fact.Known(header, p.port.Header.From())
	}
	return fact.Unknown[proxies.Header](fact.Need("whether connections reach "+p.proxy.Name()+" from the ranges in its "+
		kube.HAProxyHeaderKey, "see the addresses in its log"))
}

// sourcesSeen returns IPv4 ranges that hold every address that the pods see, or none if those may be the clients'.
// isExact is set if they are the load balancer's own subnets.
func (p *pairing) sourcesSeen() (ranges []netip.Prefix, isExact bool) {
	r := p.b.Request
	keeps, isKnown := targets.KeepsClients(p.Snapshot, p.b).Get()
	viaNodes := p.b.TargetType.Is(inet.InstanceTargets) && !p.proxy.Service.LocalTraffic
	if !viaNodes && (!isKnown || keeps.IsOn) {
		return nil, false
	}
	isIPv4 := func(r netip.Prefix) bool { return r.Addr().Is4() }
	if balancer, exists := r.Existing.Get(); exists && p.b.TargetType.Is(inet.IPTargets) {
		for _, id := range balancer.Subnets {
			subnet, isRead := aws.Subnets.Find(p.Snapshot, id)
			if !isRead {
				return nil, false
			}
			ranges = append(ranges, xslices.Filter(subnet.Ranges, isIPv4)...)
		}
		return ranges, true
	}
	if vpc, isRead := aws.VPCs.Find(p.Snapshot, r.VPC(p.Snapshot).Or("")); isRead {
		ranges = xslices.Filter(vpc.Ranges, isIPv4)
	}
	return ranges, false
}

// judgeCheckedPort is for a network load balancer that sends the header, which it does on health checks too.
func (p *pairing) judgeCheckedPort(sends targets.Attribute) check.Verdict {
	checked, gap := targets.CheckedBy(p.Snapshot, p.b).Unpack()
	if !checked.IsHTTP || checked.Port == 0 {
		return check.OK().Unless(gap)
	}
	refusal := p.refusalOn(checked)
	shown, refuses := refusal.Get()
	if !refuses {
		return check.OK().Unless(refusal.Gap())
	}
	return check.Fail(check.Fault{
		Cause: "health check " + p.b.ServiceKey, Hops: hop.BackendProtocol | hop.Targets,
		Evidence: append(slices.Clone(sends.Evidence), checked.Evidence, shown),
		Summary: "The health checks of " + p.b.ServiceKey + " carry the PROXY header to a port that does not take it, so every " +
			"target fails them. The load balancer then sends requests to any of them, ready or not.",
		Why:    "A network load balancer sends the header on its health checks too.",
		Remedy: p.checkOverTCP(),
	})
}

// refusalOn shows that what answers a health check does not take the header. It is absent if it does, or is not known software.
func (p *pairing) refusalOn(checked targets.Checked) fact.Fact[fact.Evidence] {
	service, number := p.proxy.Service, checked.Port
	switch {
	case p.b.TargetType.Gap() != nil:
		return fact.Unknown[fact.Evidence](p.b.TargetType.Gap())
	case p.b.TargetType.Is(inet.IPTargets):
	case checked.IsByKubeProxy(service):
		return p.refusalByKubeProxy()
	default:
		port, _ := xslices.Find(service.Ports, func(port kube.ServicePort) bool { return port.NodePort == number })
		if port.NodePort != 0 || !p.proxy.Pod.HostNetwork {
			number = targets.PodPort(port.Target, p.proxy.Pod)
		}
	}
	return fact.Then(p.proxy.On(p.Snapshot, number), func(port proxies.Port) fact.Fact[fact.Evidence] {
		return fact.Then(port.Header, func(takes proxies.Header) fact.Fact[fact.Evidence] {
			if takes.HeaderUse != kube.HeaderRefused {
				return fact.Absent[fact.Evidence](port.Header.From())
			}
			return fact.Known(takes.Evidence, port.Header.From())
		})
	})
}

// refusalByKubeProxy gives way to targets that are seen to pass: what stands in for kube-proxy may take the header.
func (p *pairing) refusalByKubeProxy() fact.Fact[fact.Evidence] {
	service := p.proxy.Service
	if group, isStaying := targets.GroupOf(p.Snapshot, p.b).Get(); isStaying && !p.b.IsProposed() {
		health, gap := aws.TargetHealth.Require(p.Snapshot, group).Unpack()
		if gap != nil {
			return fact.Unknown[fact.Evidence](gap)
		}
		if slices.ContainsFunc(health.Targets, func(t aws.Target) bool { return t.State == aws.Healthy }) {
			return fact.Absent[fact.Evidence](health.From)
		}
	}
	return fact.Known(fact.Shows("what answers the health checks of "+service.Key(), "kube-proxy, which never takes the header",
		service.From), service.From)
}

func (p *pairing) judgeTLS() check.Verdict {
	stream := targets.StreamOf(p.Snapshot, p.b)
	takes, isServed := p.port.Use.Get()
	if stream.IsAbsent() || p.port.Use.IsAbsent() || takes.PortUse == kube.EitherPort {
		return check.OK()
	}
	sends, isKnown := stream.Get()
	if !isKnown || !isServed || sends.IsTLS == (takes.PortUse == kube.TLSPort) {
		return check.OK().Unless(stream.Gap(), p.port.Use.Gap())
	}
	sent, taken := "clear text", "TLS"
	if sends.IsTLS {
		sent, taken = taken, sent
	}
	port, _ := p.proxy.Service.Port(p.b.Port)
	leads := fact.Shows("targetPort of port "+p.b.Port.String()+" of "+p.b.ServiceKey, port.Target.String(), p.proxy.Service.From)
	return check.Fail(check.Fault{
		Cause:    "tls " + p.b.ServiceKey + ":" + p.b.Port.String(),
		Evidence: append(slices.Clone(sends.Evidence), leads, takes.Evidence),
		Summary: "The load balancer sends " + sent + " to port " + p.b.Port.String() + " of " + p.b.ServiceKey + ", where " +
			p.proxy.Name() + " takes only " + taken + ". Every request there fails.",
		Why:    "A load balancer that ends TLS opens a connection of its own to the target, and only its settings choose the protocol.",
		Remedy: p.agreeOnTLS(sends.IsTLS),
	})
}
