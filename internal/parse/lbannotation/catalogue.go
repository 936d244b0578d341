// Package lbannotation knows the annotations of load balancers: who reads each, and what is kept of it.
package lbannotation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The prefixes of the annotations that ask for a load balancer.
const (
	ServicePrefix = "service.beta.kubernetes.io/aws-load-balancer-"
	IngressPrefix = "alb.ingress.kubernetes.io/"
)

// SplitList reads a comma-separated annotation as both controllers do.
func SplitList(value string) (items []string) {
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// A Release is the first version that reads an annotation: empty for all of them, nil for none.
type Release []int

var always = Release{}

// Readers says who reads a Service's annotation.
type Readers struct {
	Classic, CloudNetwork, Controller Release
	// Quiet marks one that charts set for several owners at once, so that being unread is no sign of a mistake.
	Quiet bool
}

var (
	everyone       = Readers{always, always, always, true}
	classicOnly    = Readers{Classic: always, Quiet: true}
	controllerOnly = Readers{Controller: always, Quiet: true}
)

// ServiceReaders says who reads each annotation of a Service. The releases are those whose tags first hold each key.
var ServiceReaders = map[string]Readers{
	"type":                                everyone,
	"internal":                            everyone,
	"scheme":                              {Controller: Release{2, 2}},
	"nlb-target-type":                     {Controller: Release{2, 2}},
	"name":                                {Controller: Release{2, 2}},
	"subnets":                             {Classic: Release{1, 21}, CloudNetwork: Release{1, 21}, Controller: Release{2, 1}},
	"security-groups":                     {Classic: always, CloudNetwork: Release{1, 35}, Controller: Release{2, 6}},
	"extra-security-groups":               {Classic: always},
	"manage-backend-security-group-rules": controllerOnly,
	"eip-allocations":                     {CloudNetwork: always, Controller: always},
	"private-ipv4-addresses":              {CloudNetwork: Release{1, 35}, Controller: Release{2, 2}},
	"ip-address-type":                     {Controller: Release{2, 1}},
	"target-node-labels":                  {Classic: always, CloudNetwork: always, Controller: Release{2, 2}},
	"attributes":                          {Controller: Release{2, 3}},
	"target-group-attributes":             {CloudNetwork: Release{1, 32, 6}, Controller: Release{2, 1}},
	"connection-idle-timeout":             {Classic: always},
	SourceRanges:                          everyone,
	"proxy-protocol":                      {Classic: always, Controller: always},

	"cross-zone-load-balancing-enabled": everyone,
	"access-log-enabled":                everyone,
	"access-log-s3-bucket-name":         everyone,
	"access-log-s3-bucket-prefix":       everyone,
	"additional-resource-tags":          everyone,
	"backend-protocol":                  everyone,
	"healthcheck-healthy-threshold":     everyone,
	"healthcheck-interval":              everyone,
	"healthcheck-path":                  everyone,
	"healthcheck-port":                  everyone,
	"healthcheck-protocol":              everyone,
	"healthcheck-timeout":               everyone,
	"healthcheck-unhealthy-threshold":   everyone,
	"ssl-cert":                          everyone,
	"ssl-negotiation-policy":            everyone,
	"ssl-ports":                         everyone,

	"access-log-emit-interval":    classicOnly,
	"connection-draining-enabled": classicOnly,
	"connection-draining-timeout": classicOnly,

	"alpn-policy":                              controllerOnly,
	"disable-nlb-sg":                           controllerOnly,
	"dual-stack-routing":                       controllerOnly,
	"enable-icmp-for-path-mtu-discovery":       controllerOnly,
	"enable-prefix-for-ipv6-source-nat":        controllerOnly,
	"enable-tcp-udp-listener":                  controllerOnly,
	"healthcheck-success-codes":                controllerOnly,
	"inbound-sg-rules-on-private-link-traffic": controllerOnly,
	"ipv6-addresses":                           controllerOnly,
	"listener-attributes":                      controllerOnly,
	"minimum-load-balancer-capacity":           controllerOnly,
	"multi-cluster-target-group":               controllerOnly,
	"mutual-authentication":                    controllerOnly,
	"proxy-protocol-per-target-group":          controllerOnly,
	"quic-enabled-ports":                       controllerOnly,
	"security-group-prefix-lists":              controllerOnly,
	"source-nat-ipv6-prefixes":                 controllerOnly,
}

// IngressNames lists the annotations of an Ingress that the controller reads, without their prefix.
var IngressNames = []string{
	"auth-idp-cognito", "auth-idp-oidc", "auth-on-unauthenticated-request", "auth-scope", "auth-session-cookie",
	"auth-session-timeout", "auth-type", "backend-protocol", "backend-protocol-version", "certificate-arn",
	"customer-owned-ipv4-pool", "enable-frontend-nlb", "group.name", "group.order", "healthcheck-interval-seconds",
	"healthcheck-path", "healthcheck-port", "healthcheck-protocol", "healthcheck-timeout-seconds",
	"healthy-threshold-count", "inbound-cidrs", "ip-address-type", "ipam-ipv4-pool-id", "jwt-validation",
	"listen-ports", "listener-attributes", "load-balancer-attributes", "load-balancer-name",
	"manage-backend-security-group-rules", "minimum-load-balancer-capacity", "multi-cluster-target-group",
	"mutual-authentication", "scheme", "security-group-prefix-lists", "security-groups", "shield-advanced-protection",
	"ssl-policy", "ssl-redirect", "subnets", "success-codes", "tags", "target-group-attributes", "target-node-labels",
	"target-type", "unhealthy-threshold-count", "waf-acl-id", "wafv2-acl-arn", "wafv2-acl-name", "web-acl-id",
}

// ListenerAttributes begins the names of the annotations that end in a listener's protocol and port.
const ListenerAttributes = "listener-attributes."

// AutoModeSkips reports whether EKS Auto Mode passes over an annotation that the AWS Load Balancer Controller reads.
// Its code is not public, so this follows its guide. The name is that of an Ingress's if ofIngress, and else of a Service's.
func AutoModeSkips(name string, ofIngress bool) bool {
	if ofIngress {
		return strings.HasPrefix(name, ListenerAttributes) ||
			slices.Contains([]string{"group.name", "waf-acl-id", "web-acl-id", "shield-advanced-protection"}, name)
	}
	return strings.HasPrefix(name, "access-log-") ||
		slices.Contains([]string{"type", "internal", "cross-zone-load-balancing-enabled", "proxy-protocol"}, name)
}

// A Vocabulary is the annotations of one kind of object.
type Vocabulary struct {
	prefix string
	keys   []string
	names  map[string]string // by key
	// mistaken maps keys that people write, far from any real one, to the name that they mean.
	mistaken map[string]string
}

// Key returns the whole key of an annotation.
func (v *Vocabulary) Key(name string) string {
	if name == SourceRanges {
		return "service.beta.kubernetes.io/load-balancer-source-ranges"
	}
	return v.prefix + name
}

// Meaning returns the annotation that a key is, or was meant to be, without its prefix.
func (v *Vocabulary) Meaning(key string) (name string, ok bool) {
	if name, ok := v.mistaken[key]; ok {
		return name, true
	}
	if name, ok := v.names[key]; ok {
		return name, true
	}
	key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
	if match := looseServiceKey.FindStringSubmatch(key); match != nil && v.prefix == ServicePrefix {
		key = v.prefix + match[1]
		if strings.HasPrefix(match[1], "source-") {
			key = strings.Replace(key, "/aws-", "/", 1)
		}
	}
	nearest, ok := prose.Nearest(key, v.keys, MostTypos)
	return v.names[nearest], ok
}

func newVocabulary(prefix string, names []string, mistaken map[string]string) *Vocabulary {
	v := &Vocabulary{prefix: prefix, mistaken: mistaken, names: map[string]string{}}
	for _, name := range names {
		v.keys, v.names[v.Key(name)] = append(v.keys, v.Key(name)), name
	}
	return v
}

// SourceRanges is Kubernetes's own annotation, the one whose key lacks "aws-".
const SourceRanges = "source-ranges"

// The annotations of each kind of object.
var (
	Services = newVocabulary(ServicePrefix, xslices.SortedKeys(ServiceReaders), map[string]string{
		ServicePrefix + "target-type": "nlb-target-type",
		ServicePrefix + "subnet-ids":  "subnets",
		IngressPrefix + "scheme":      "scheme",
		IngressPrefix + "subnets":     "subnets",
	})
	Ingresses = newVocabulary(IngressPrefix, IngressNames, map[string]string{
		ServicePrefix + "scheme":   "scheme",
		ServicePrefix + "internal": "internal",
		ServicePrefix + "subnets":  "subnets",
	})
)

// MostTypos is two edits, which allow for swapped letters, and keep other clouds' keys (oci-, azure-) out of reach.
const MostTypos = 2

// looseServiceKey takes in service.kubernetes.io and service.alpha.kubernetes.io, and a missing "aws-".
var looseServiceKey = regexp.MustCompile(`^services?\.[a-z0-9.]+/(?:aws-)?load-?balancer-(.+)$`)
