package calls

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/albgroup"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// How the keys begin of the tags that tell whose a load balancer is.
const serviceFamily, ingressFamily = "service.k8s.aws/", "ingress.k8s.aws/"

// A balancer is all about one load balancer that bears on the calls.
type balancer struct {
	isALB bool
	// isImagined is set for the first one of a controller that has none, whose listeners and features are open.
	isImagined         bool
	name, family, tags string
	// isConfigured is set if a Gateway's configuration may add tags, which are not kept.
	isConfigured bool
	// The protocols of its listeners. TLS is that of a network load balancer, and HTTP includes HTTPS.
	hasTCP, hasUDP, hasTLS, hasHTTP, hasHTTPS bool
	choosesSubnets, namesGroups, hasNoGroup   bool
	managesRules, goesByRoutes                maybe
	findsCertificates, hasSeveralCertificates bool
	wafV2, wafClassic, shield                 string
	hasCognito, hasTrustStore, hasCapacity    bool
}

func balancerOf(s *snapshot.Snapshot, in *installation, r *lbowner.Request) balancer {
	b := balancer{choosesSubnets: len(r.Subnets.Named)+len(r.Subnets.Tags) > 0}
	switch {
	case r.Service != nil:
		b.readService(r)
	case r.Gateway != nil:
		b.readGateway(s, r)
	default:
		b.readIngresses(s, r)
	}
	managed := xslices.Map(r.Backends, func(b *lbowner.Backend) fact.Fact[bool] { return b.ManagesRules })
	b.managesRules = maybeOf(fact.Or(managed...))
	if r.Subnets.Named == nil && !r.Creates().Is(false) && in.Version.AtLeast(2, 13) {
		byRoutes := fact.Map(subnets.Discovered(s, r), func(c *subnets.Choice) bool { return c.ByRoutes })
		b.goesByRoutes = maybeOf(fact.And(r.Creates(), byRoutes))
	}
	return b
}

// annotated returns the values that a request's objects give any of the annotations, as one list.
func annotated(r *lbowner.Request, names ...string) string {
	prefix := lbannotation.IngressPrefix
	if r.Service != nil {
		prefix = lbannotation.ServicePrefix
	}
	var values []string
	for _, meta := range r.Objects() {
		values = append(values, xslices.Map(names, func(name string) string { return meta.Annotations[prefix+name] })...)
	}
	return strings.Join(xslices.Remove(xslices.Distinct(values), ""), ",")
}

// readAnnotations covers those that Services and Ingresses both have.
func (b *balancer) readAnnotations(r *lbowner.Request) {
	b.name = annotated(r, "name", "load-balancer-name")
	b.tags = strings.Join(xslices.SortedKeys(keysIn(annotated(r, "tags", "additional-resource-tags"))), ",")
	b.namesGroups = annotated(r, "security-groups") != ""
	b.hasCapacity = annotated(r, "minimum-load-balancer-capacity") != ""
}

func (b *balancer) readService(r *lbowner.Request) {
	b.readAnnotations(r)
	b.family, b.hasNoGroup = serviceFamily, annotated(r, "disable-nlb-sg") == "true"
	certificates, secured := annotated(r, "ssl-cert"), lbannotation.SplitList(annotated(r, "ssl-ports"))
	b.hasSeveralCertificates = strings.Contains(certificates, ",")
	for _, port := range r.Service.Ports {
		isSecured := len(secured) == 0 || slices.Contains(secured, port.Name) ||
			slices.Contains(secured, strconv.Itoa(int(port.Port)))
		isTLS := port.Protocol == inet.TCP && certificates != "" && isSecured
		b.hasTLS, b.hasUDP = b.hasTLS || isTLS, b.hasUDP || port.Protocol == inet.UDP
		b.hasTCP = b.hasTCP || (port.Protocol == inet.TCP && !isTLS)
	}
}

var groupsLedBy = snapshot.Index(lbowner.IngressGroups, func(g *lbowner.IngressGroup) string { return g.Members[0].Key() })

func (b *balancer) readIngresses(s *snapshot.Snapshot, r *lbowner.Request) {
	b.readAnnotations(r)
	b.isALB, b.hasHTTP, b.family = true, true, ingressFamily
	b.wafV2, b.wafClassic = annotated(r, "wafv2-acl-arn"), annotated(r, "waf-acl-id", "web-acl-id")
	b.shield, b.hasCognito = annotated(r, "shield-advanced-protection"), strings.Contains(annotated(r, "auth-type"), "cognito")
	b.hasTrustStore = annotated(r, "mutual-authentication") != ""
	var certificates []string
	for _, m := range groupsLedBy(s, r.Ingresses[0].Key())[0].Members {
		if ports, _ := albgroup.ListenPorts(m); slices.Contains(slices.Collect(maps.Values(ports)), "HTTPS") {
			own := albgroup.Certificates(m)
			b.hasHTTPS, b.findsCertificates = true, b.findsCertificates || len(own) == 0
			certificates = append(certificates, own...)
		}
	}
	b.hasSeveralCertificates = len(xslices.Distinct(certificates)) > 1
}

func (b *balancer) readGateway(s *snapshot.Snapshot, r *lbowner.Request) {
	b.isALB, b.family = r.Type == aws.Application, lbowner.GatewayTagPrefix(r.Type)
	config := r.Config
	if config == nil {
		return
	}
	b.name, _ = gateways.Field(config, func(c *kube.BalancerConfig) string { return c.BalancerName })
	b.isConfigured = len(config.Layers) > 0 || slices.ContainsFunc(r.Backends, func(b *lbowner.Backend) bool {
		return b.Route != nil && len(b.Settings.Layers) > 0
	})
	groups, _ := config.SecurityGroups(r.Type)
	hasNoGroup, _ := gateways.Field(config, func(c *kube.BalancerConfig) *bool { return c.HasNoGroup })
	b.namesGroups, b.hasNoGroup = len(groups) > 0, ptr.Deref(hasNoGroup, false)
	if hasWAF, _ := gateways.Field(config, func(c *kube.BalancerConfig) bool { return c.HasWAF }); hasWAF {
		b.wafV2 = "some"
	}
	hasShield, _ := gateways.Field(config, func(c *kube.BalancerConfig) bool { return c.HasShield })
	b.shield = strconv.FormatBool(hasShield)
	for _, port := range gateways.PortsOf(s, r.Gateway) {
		has := func(protocol string) bool { return strings.Contains(port.Protocol, protocol) }
		b.hasHTTP, b.hasHTTPS, b.hasTLS = b.hasHTTP || has("HTTP"), b.hasHTTPS || has("HTTPS"), b.hasTLS || has("TLS")
		b.hasTCP, b.hasUDP = b.hasTCP || has("TCP"), b.hasUDP || has("UDP")
		if named, _ := config.Certificates(port.Protocol, port.Number); port.EndsTLS() {
			b.findsCertificates = b.findsCertificates || len(named) == 0
			b.hasSeveralCertificates = b.hasSeveralCertificates || len(named) > 1
		}
	}
}
