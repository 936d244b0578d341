package annotations

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A release is the first version that reads an annotation: empty for all of them, nil for none.
type release []int

var always = release{}

func (r release) includes(v controllers.Version) bool { return r != nil && v.AtLeast(r...) }

// readers says who reads a Service's annotation.
type readers struct {
	classic, cloudNetwork, controller release
	// quiet marks one that charts set for several owners at once, so that being unread is no sign of a mistake.
	quiet bool
}

var (
	everyone       = readers{always, always, always, true}
	classicOnly    = readers{classic: always, quiet: true}
	controllerOnly = readers{controller: always, quiet: true}
)

// The releases are those whose tags first hold each key.
var serviceAnnotations = map[string]readers{
	"type":                                everyone,
	"internal":                            everyone,
	"scheme":                              {controller: release{2, 2}},
	"nlb-target-type":                     {controller: release{2, 2}},
	"name":                                {controller: release{2, 2}},
	"subnets":                             {classic: release{1, 21}, cloudNetwork: release{1, 21}, controller: release{2, 1}},
	"security-groups":                     {classic: always, cloudNetwork: release{1, 35}, controller: release{2, 6}},
	"extra-security-groups":               {classic: always},
	"manage-backend-security-group-rules": controllerOnly,
	"eip-allocations":                     {cloudNetwork: always, controller: always},
	"private-ipv4-addresses":              {cloudNetwork: release{1, 35}, controller: release{2, 2}},
	"ip-address-type":                     {controller: release{2, 1}},
	"target-node-labels":                  {classic: always, cloudNetwork: always, controller: release{2, 2}},
	"attributes":                          {controller: release{2, 3}},
	"target-group-attributes":             {cloudNetwork: release{1, 32, 6}, controller: release{2, 1}},
	"connection-idle-timeout":             {classic: always},
	sourceRanges:                          everyone,
	"proxy-protocol":                      {classic: always, controller: always},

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

var ingressAnnotations = strings.Fields(`
	auth-idp-cognito auth-idp-oidc auth-on-unauthenticated-request auth-scope auth-session-cookie auth-session-timeout
	auth-type backend-protocol backend-protocol-version certificate-arn customer-owned-ipv4-pool enable-frontend-nlb
	group.name group.order healthcheck-interval-seconds healthcheck-path healthcheck-port healthcheck-protocol
	healthcheck-timeout-seconds healthy-threshold-count inbound-cidrs ip-address-type ipam-ipv4-pool-id jwt-validation
	listen-ports listener-attributes load-balancer-attributes load-balancer-name manage-backend-security-group-rules
	minimum-load-balancer-capacity multi-cluster-target-group mutual-authentication scheme security-group-prefix-lists
	security-groups shield-advanced-protection ssl-policy ssl-redirect subnets success-codes tags target-group-attributes
	target-node-labels target-type unhealthy-threshold-count waf-acl-id wafv2-acl-arn wafv2-acl-name web-acl-id`)

// A vocabulary is the annotations of one kind of object.
type vocabulary struct {
	prefix string
	keys   []string
	names  map[string]string // by key
	// mistaken maps keys that people write, far from any real one, to the name that they mean.
	mistaken map[string]string
}

func newVocabulary(prefix string, names []string, mistaken map[string]string) *vocabulary {
	v := &vocabulary{prefix: prefix, mistaken: mistaken, names: map[string]string{}}
	for _, name := range names {
		v.keys, v.names[v.key(name)] = append(v.keys, v.key(name)), name
	}
	return v
}

// sourceRanges is Kubernetes's own annotation, the one whose key lacks "aws-".
const sourceRanges = "source-ranges"

func (v *vocabulary) key(name string) string {
	if name == sourceRanges {
		return "service.beta.kubernetes.io/load-balancer-source-ranges"
	}
	return v.prefix + name
}

var (
	ofServices = newVocabulary(lbowner.ServicePrefix, slices.Sorted(maps.Keys(serviceAnnotations)), map[string]string{
		lbowner.ServicePrefix + "target-type": "nlb-target-type",
		lbowner.ServicePrefix + "subnet-ids":  "subnets",
		lbowner.IngressPrefix + "scheme":      "scheme",
		lbowner.IngressPrefix + "subnets":     "subnets",
	})
	ofIngresses = newVocabulary(lbowner.IngressPrefix, ingressAnnotations, map[string]string{
		lbowner.ServicePrefix + "scheme":   "scheme",
		lbowner.ServicePrefix + "internal": "internal",
		lbowner.ServicePrefix + "subnets":  "subnets",
	})
)

// Two edits allow for swapped letters, and keep other clouds' keys (oci-, azure-) out of reach.
const mostTypos = 2

// meaning returns the annotation that a key is, or was meant to be, without its prefix.
func (v *vocabulary) meaning(key string) (name string, ok bool) {
	if name, ok := v.mistaken[key]; ok {
		return name, true
	}
	if name, ok := v.names[key]; ok {
		return name, true
	}
	key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
	if match := looseServiceKey.FindStringSubmatch(key); match != nil && v.prefix == lbowner.ServicePrefix {
		if key = v.prefix + match[1]; strings.HasPrefix(match[1], "source-") {
			key = strings.Replace(key, "/aws-", "/", 1)
		}
	}
	nearest, ok := prose.Nearest(key, v.keys, mostTypos)
	return v.names[nearest], ok
}

// looseServiceKey takes in service.kubernetes.io and service.alpha.kubernetes.io, and a missing "aws-".
var looseServiceKey = regexp.MustCompile(`^services?\.[a-z0-9.]+/(?:aws-)?load-?balancer-(.+)$`)

// reads reports whether a request's owner reads an annotation.
func reads(r *lbowner.Request, name string) bool {
	if r.Service == nil {
		return slices.Contains(ingressAnnotations, name)
	}
	return firstReader(r, name).includes(r.Controller.Version)
}

func firstReader(r *lbowner.Request, name string) release {
	switch by := serviceAnnotations[name]; {
	case r.Owner != lbowner.Cloud:
		return by.controller
	case r.Type == snapshot.Classic:
		return by.classic
	default:
		return by.cloudNetwork
	}
}

// readerGap returns what would tell whether the owner reads an annotation that only its later releases do.
func readerGap(s *snapshot.Snapshot, r *lbowner.Request, name string) *fact.Gap {
	first := firstReader(r, name)
	switch {
	case r.Service == nil || len(first) == 0 || r.Controller.Version.Known():
		return nil
	case r.Owner == lbowner.Cloud:
		return snapshot.ServerVersionsOf(s).Gap()
	case slices.Compare(first, release{2, 2}) <= 0 && r.Service.Annotations[lbowner.ServicePrefix+"type"] != "nlb-ip":
		return nil // nothing older would have taken the Service
	}
	return r.Controller.Installed.Gap()
}
