package calls

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/albgroup"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A balancer is all about one load balancer that bears on the calls.
type balancer struct {
	isALB bool
	// isImagined is set for the first one of a controller that has none, whose listeners and features are open.
	isImagined bool
	name, tags string
	// The protocols of its listeners. TLS is that of a network load balancer, and HTTP includes HTTPS.
	hasTCP, hasUDP, hasTLS, hasHTTP, hasHTTPS bool
	namesGroups, hasNoGroup                   bool
	managesRules, goesByRoutes                maybe
	findsCertificates, hasSeveralCertificates bool
	wafV2, wafClassic, shield                 string
	hasCognito, hasTrustStore, hasCapacity    bool
}

func balancerOf(s *snapshot.Snapshot, in *installation, r *lbowner.Request) balancer {
	b, prefix := balancer{isALB: r.Service == nil && r.Type != aws.Network}, lbannotation.ServicePrefix
	if b.isALB {
		prefix = lbannotation.IngressPrefix
	}
	get := func(names ...string) string {
		var values []string
		for _, meta := range r.Objects() {
			values = append(values, xslices.Map(names, func(name string) string { return meta.Annotations[prefix+name] })...)
		}
		return strings.Join(xslices.Remove(xslices.Distinct(values), ""), ",")
	}
	b.name = get("name", "load-balancer-name")
	b.tags = strings.Join(xslices.SortedKeys(keysIn(get("tags", "additional-resource-tags"))), ",")
	b.namesGroups, b.hasNoGroup = get("security-groups") != "", get("disable-nlb-sg") == "true"
	b.hasSeveralCertificates = strings.Contains(get("certificate-arn", "ssl-cert"), ",")
	b.wafV2, b.wafClassic, b.shield = get("wafv2-acl-arn"), get("waf-acl-id", "web-acl-id"), get("shield-advanced-protection")
	b.hasCognito, b.hasCapacity = strings.Contains(get("auth-type"), "cognito"), get("minimum-load-balancer-capacity") != ""
	b.hasTrustStore = get("mutual-authentication") != ""
	b.managesRules = maybeOf(
		fact.Or(xslices.Map(r.Backends, func(b *lbowner.Backend) fact.Fact[bool] { return b.ManagesRules })...),
	)
	if r.Subnets.Named == nil && !r.Creates().Is(false) && in.Version.AtLeast(2, 13) {
		choice := fact.Then(
			subnets.QueryOf(s, r),
			func(q subnets.Query) fact.Fact[*subnets.Choice] { return subnets.Discover(s, q) },
		)
		b.goesByRoutes = maybeOf(fact.And(r.Creates(), fact.Map(choice, func(c *subnets.Choice) bool { return c.ByRoutes })))
	}
	for _, ingress := range r.Ingresses {
		ports, _ := albgroup.ListenPorts(lbowner.GroupMember{Ingress: ingress})
		b.hasHTTP, b.hasHTTPS = true, b.hasHTTPS || slices.Contains(slices.Collect(maps.Values(ports)), "HTTPS")
	}
	b.findsCertificates = b.hasHTTPS && get("certificate-arn") == ""
	if r.Service != nil {
		secured := lbannotation.SplitList(get("ssl-ports"))
		for _, port := range r.Service.Ports {
			isSecured := len(secured) == 0 || slices.Contains(secured, port.Name) ||
				slices.Contains(secured, strconv.Itoa(int(port.Port)))
			isTLS := port.Protocol == inet.TCP && get("ssl-cert") != "" && isSecured
			b.hasTLS, b.hasUDP = b.hasTLS || isTLS, b.hasUDP || port.Protocol == inet.UDP
			b.hasTCP = b.hasTCP || (port.Protocol == inet.TCP && !isTLS)
		}
	}
	return b
}
