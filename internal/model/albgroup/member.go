package albgroup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const https = "HTTPS"

// A Defect is what keeps one member from being built.
type Defect struct {
	Member lbowner.GroupMember
	// Setting names what is wrong, and Wanted what the controller takes instead.
	Setting, Wanted string
	Facts           fact.EvidenceList
	// Service is the key of one that has no node port for instance targets, or "".
	Service string
}

// Certificates returns the ARNs that are named for a member. Those of its class take the place of its own.
func Certificates(m lbowner.GroupMember) []string {
	if ofClass := m.Params.Certificates.Fact(m.Params.From).Or(nil); len(ofClass) > 0 {
		return ofClass
	}
	own, _ := annotation(m, "certificate-arn")
	return lbannotation.SplitList(own)
}

// ListenPorts returns the protocol of each port, and whether the annotation parses.
func ListenPorts(m lbowner.GroupMember) (map[int]string, bool) {
	text, set := annotation(m, "listen-ports")
	if !set && len(Certificates(m)) > 0 {
		return map[int]string{443: https}, true
	} else if !set {
		return map[int]string{80: "HTTP"}, true
	}
	var entries []map[string]int
	if json.Unmarshal([]byte(text), &entries) != nil || len(entries) == 0 {
		return nil, false
	}
	ports := map[int]string{}
	for _, entry := range entries {
		for protocol, value := range xslices.InKeyOrder(entry) {
			if port := value; port < 1 || port > 65535 || (protocol != "HTTP" && protocol != https) {
				return nil, false
			}
			ports[value] = protocol
		}
	}
	return ports, true
}

type rule struct {
	annotation, wanted string
	accepts            func(string) bool
}

func oneOf(name string, values ...string) rule {
	return rule{name, strings.Join(values, " or "), func(value string) bool { return slices.Contains(values, value) }}
}

var rules = []rule{
	oneOf("scheme", "internal", "internet-facing"),
	oneOf("ip-address-type", "ipv4", "dualstack", "dualstack-without-public-ipv4"),
	oneOf("target-type", "instance", "ip"),
	oneOf("backend-protocol", "HTTP", https),
	oneOf("healthcheck-protocol", "HTTP", https),
	{"group.order", "a number from -1000 to 1000", func(value string) bool {
		order, err := strconv.Atoi(value)
		return err == nil && order >= -1000 && order <= 1000
	}},
	{"load-balancer-name", "at most 32 characters", func(value string) bool { return len(value) <= 32 }},
	{"inbound-cidrs", "a list of CIDR ranges", func(value string) bool {
		return !slices.ContainsFunc(lbannotation.SplitList(value),
			func(cidr string) bool { _, err := netip.ParsePrefix(cidr); return err != nil })
	}},
}

func (r *Review) reject(m lbowner.GroupMember, setting, value, wanted string, more ...fact.Evidence) {
	facts := append(fact.EvidenceList{fact.Shows(setting+" of "+m.Key(), cmp.Or(value, "empty"), m.From)}, more...)
	r.Defects = append(r.Defects, Defect{Member: m, Setting: setting, Wanted: wanted, Facts: facts})
}

func (r *Review) inspect(s *snapshot.Snapshot, group *lbowner.IngressGroup, m lbowner.GroupMember, redirects bool) {
	byClass := map[string]string{
		"scheme":          m.Params.Scheme,
		"ip-address-type": m.Params.AddressType,
		"target-type":     m.Params.TargetType,
	}
	for _, rule := range rules {
		if value, set := annotation(m, rule.annotation); set && byClass[rule.annotation] == "" && !rule.accepts(value) {
			r.reject(m, rule.annotation, value, rule.wanted)
		}
	}
	ports, parses := ListenPorts(m)
	if !parses {
		value, _ := annotation(m, "listen-ports")
		r.reject(m, "listen-ports", value, `JSON such as [{"HTTP":80},{"HTTPS":443}]`)
	}
	// Under a redirect, no rule is built for a plain listener.
	if redirects && !slices.Contains(slices.Collect(maps.Values(ports)), https) {
		return
	}
	for _, path := range m.Paths {
		if (path.Type == "Prefix" || path.Type == "Exact") && strings.ContainsAny(path.Path, "*?") {
			r.reject(m, path.Type+" path", path.Path, "a path without wildcards, or the type ImplementationSpecific")
		}
	}
	for _, backend := range m.Backends {
		name := "actions." + backend.Service
		// An action can hold a fixed response's body, so it is not shown.
		if action, set := annotation(m, name); set && backend.Port.StrVal == "use-annotation" && m.Unfilled(action) != nil {
			r.Gap = fact.FirstGap(r.Gap, placeholder.Gap)
		} else if set && backend.Port.StrVal == "use-annotation" && !json.Valid([]byte(action)) {
			r.reject(m, name, "does not parse", "JSON")
		} else if !set && backend.Port.StrVal == "use-annotation" && !r.tolerates(group.Controller, "action") {
			r.reject(m, name, "not set", "an annotation for each backend with the port use-annotation")
		}
	}
	for _, route := range m.Routes {
		r.inspectRoute(s, group.Controller, m, route)
	}
}

// tolerates reports whether a rule with a missing Service or action is built to answer 503, or may be.
func (r *Review) tolerates(c *controllers.Controller, what string) bool {
	flag := c.Setting("tolerate-non-existent-backend-"+what, "true")
	r.Gap = fact.FirstGap(r.Gap, flag.Gap())
	return !flag.Is("false")
}

func (r *Review) inspectRoute(s *snapshot.Snapshot, c *controllers.Controller, m lbowner.GroupMember, route kube.IngressBackend) {
	key := m.Namespace + "/" + route.Service
	found := kube.Services.Get(s, key)
	service, exists := found.Get()
	if !exists {
		r.Gap = fact.FirstGap(r.Gap, found.Gap())
		if found.IsAbsent() && !r.tolerates(c, "service") {
			r.reject(m, "backend", route.Service, "a Service that exists",
				fact.ShowsAbsence("Service "+key, "none", found.From()))
		}
		return
	}
	if len(service.Malformed) > 0 {
		r.Gap = fact.FirstGap(r.Gap, fact.Need("a well-formed Service "+key, "correct it in "+service.From.String()))
		return
	}
	if _, ok := service.Port(route.Port); !ok {
		var ports []string
		for _, port := range service.Ports {
			ports = append(ports, strings.TrimSpace(fmt.Sprintf("%d %s", port.Port, port.Name)))
		}
		r.reject(m, "backend", route.Service+":"+route.Port.String(), "a port that the Service has",
			fact.Shows("ports of Service "+key, prose.Commas(ports), service.From))
		return
	}
	const targetType = lbannotation.IngressPrefix + "target-type"
	if c == controllers.AutoMode || cmp.Or(service.Type, "ClusterIP") != "ClusterIP" {
		return
	}
	fallback := c.Flag("default-target-type", "instance")
	switch targets := cmp.Or(m.Params.TargetType, service.Annotations[targetType], m.Annotations[targetType], fallback.Or("")); targets {
	case "":
		r.Gap = fact.FirstGap(r.Gap, fallback.Gap())
	case "instance":
		r.reject(m, "target-type", targets, "ip, or a Service of type NodePort",
			fact.Shows("type of Service "+key, "ClusterIP", service.From))
		r.Defects[len(r.Defects)-1].Service = key
	}
}

// inspectRedirect looks for the HTTPS listener that any member may supply.
func (r *Review) inspectRedirect(s *snapshot.Snapshot, group *lbowner.IngressGroup) {
	if kube.Ingresses.Incomplete(s) != nil || group.Gap != nil {
		return
	}
	secure := map[string]bool{}
	for _, m := range group.Members {
		ports, parses := ListenPorts(m)
		// A certificate from its class, or one that is created for it, makes a member listen on 443.
		if _, creates := annotation(m, "create-acm-cert"); !parses || creates || m.Params.Name != "" {
			return
		}
		for port, protocol := range ports {
			secure[strconv.Itoa(port)] = secure[strconv.Itoa(port)] || protocol == https
		}
	}
	for _, m := range group.Members {
		if port, set := annotation(m, "ssl-redirect"); set && !secure[port] {
			r.reject(m, "ssl-redirect", port, "a port that some member's listen-ports has as HTTPS")
			return
		}
	}
}
