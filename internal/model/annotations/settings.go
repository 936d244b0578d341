package annotations

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
)

const (
	crossZone          = "cross-zone-load-balancing-enabled"
	crossZoneAttribute = "load_balancing.cross_zone.enabled=true"
	proxyAttribute     = "proxy_protocol_v2.enabled=true"
)

// judgeOther covers the settings that are met if the owner gets the same wish another way, or does it anyway.
func (w *wish) judgeOther(isRead bool) fact.Fact[bool] {
	r := w.request
	if w.Name == lbannotation.SourceRanges && r.Service.HasSourceRanges {
		return w.met() // the field comes first, and the annotation is not even parsed
	}
	if w.Flaw == none {
		return w.judgeValue()
	}
	_, setProperly := w.Object.Annotations[w.Meant]
	switch existing, exists := r.Existing.Get(); {
	case isRead && setProperly, !isRead && lbannotation.ServiceReaders[w.Name].Quiet,
		!slices.ContainsFunc(lbannotation.SplitList(w.plain()), func(setting string) bool { return !w.isGranted(setting) }):
		return w.met()
	case w.Name == "name" || w.Name == "load-balancer-name":
		if gap := r.Existing.Gap(); gap != nil {
			return fact.Unknown[bool](gap)
		}
		if exists && existing.Name == w.Value {
			return w.met()
		}
	case w.Name == "healthcheck-protocol" || w.Name == "healthcheck-port" || w.Name == "healthcheck-path":
		pools := targets.PoolsOf(w.s, r)
		if pools.Gap != nil {
			return fact.Unknown[bool](pools.Gap)
		}
		if len(pools.All) > 0 && !slices.ContainsFunc(pools.All, w.differsFromHealthCheck) {
			return w.met()
		}
	}
	return w.unmet(w.Flaw, "what the owner gets", "no "+w.Meant+" that it reads", w.Object.From)
}

func (w *wish) differsFromHealthCheck(pool *targets.Pool) bool {
	hc := pool.HealthCheck
	has := map[string]string{
		"healthcheck-protocol": hc.Protocol,
		"healthcheck-port":     fmt.Sprint(hc.Port),
		"healthcheck-path":     hc.Path,
	}
	wanted, _, _ := strings.Cut(w.plain(), "?") // the query is kept on neither side
	return !strings.EqualFold(has[w.Name], wanted)
}

// What a load balancer does when it is told nothing: whatever the annotation, and by annotation.
var (
	anyDefaults = []string{
		"false", "load_balancing.cross_zone.enabled=false", "deletion_protection.enabled=false", "access_logs.s3.enabled=false",
		"proxy_protocol_v2.enabled=false", "preserve_client_ip.enabled=true", "idle_timeout.timeout_seconds=60",
	}
	serviceDefaults = map[string]string{
		"backend-protocol": "tcp", "healthcheck-protocol": "tcp", "healthcheck-port": "traffic-port", "ip-address-type": "ipv4",
		"connection-idle-timeout": "60", lbannotation.SourceRanges: "0.0.0.0/0",
	}
	ingressDefaults = map[string]string{
		"backend-protocol":             "http",
		"backend-protocol-version":     "http1",
		"healthcheck-protocol":         "http",
		"healthcheck-port":             "traffic-port",
		"healthcheck-path":             "/",
		"success-codes":                "200",
		"ip-address-type":              "ipv4",
		"inbound-cidrs":                "0.0.0.0/0",
		"auth-type":                    "none",
		"healthcheck-interval-seconds": "15",
		"healthcheck-timeout-seconds":  "5",
		"healthy-threshold-count":      "2",
		"unhealthy-threshold-count":    "2",
	}
)

// isGranted reports whether one of a wish's settings is the default, or is set by an annotation that the owner does read.
func (w *wish) isGranted(setting string) bool {
	if w.request.Service == nil {
		return setting == ingressDefaults[w.Name] || slices.Contains(anyDefaults, setting)
	}
	gets := func(name, value string) bool {
		return reads(w.request, name) && slices.Contains(lbannotation.SplitList(w.Object.Annotations[w.words.Key(name)]), value)
	}
	switch {
	case setting == crossZoneAttribute, w.Name == crossZone && setting == "true":
		return gets(crossZone, "true") || gets("attributes", crossZoneAttribute)
	case setting == proxyAttribute, w.Name == "proxy-protocol" && setting == "*":
		return gets("proxy-protocol", "*") || gets("target-group-attributes", proxyAttribute)
	}
	return setting == serviceDefaults[w.Name] || slices.Contains(anyDefaults, setting)
}

// judgeValue covers an annotation that the owner reads, and may fail on.
func (w *wish) judgeValue() fact.Fact[bool] {
	because := w.rejection()
	if w.Name == "eip-allocations" || w.Name == "private-ipv4-addresses" {
		placement := subnets.Place(w.s, w.request)
		if placement.Gap != nil {
			return fact.Unknown[bool](placement.Gap)
		}
		// Once the load balancer exists, subnets may have been added by hand.
		if given, zones := len(lbannotation.SplitList(w.Value)), len(placement.Subnets); placement.Planned && zones > 0 &&
			given != zones {
			because = fmt.Sprintf("needs one for each of the %d subnets", zones)
		}
	}
	if because == "" {
		return w.met()
	}
	if overridden := w.isOverridden(); !overridden.Is(false) {
		return fact.Not(overridden)
	}
	w.RightValue = ""
	return w.rejected(because)
}

// rejection returns why the owner fails on the value's form, or "".
func (w *wish) rejection() string {
	const longestName = 32
	r := w.request
	// The cloud controller takes empty for unset, and parses most values for a classic load balancer only.
	if r.Owner == lbowner.Cloud &&
		(w.Value == "" || (r.Type != aws.Classic && w.Name != crossZone && w.Name != lbannotation.SourceRanges)) {
		return ""
	}
	anyItem := func(isWrong func(string) bool) bool {
		return slices.ContainsFunc(lbannotation.SplitList(w.Value), isWrong)
	}
	switch w.Name {
	case crossZone, "access-log-enabled", "connection-draining-enabled", "manage-backend-security-group-rules":
		if _, err := strconv.ParseBool(w.Value); err != nil {
			return "accepts only true and false"
		}
	case "healthcheck-interval",
		"healthcheck-timeout",
		"healthcheck-healthy-threshold",
		"healthcheck-unhealthy-threshold",
		"connection-idle-timeout",
		"healthcheck-interval-seconds",
		"healthcheck-timeout-seconds",
		"healthy-threshold-count",
		"unhealthy-threshold-count",
		"group.order",
		"ssl-redirect":
		if _, err := strconv.Atoi(w.Value); err != nil {
			return "accepts only a whole number"
		}
	case "backend-protocol":
		if r.Service == nil && w.Value != "HTTP" && w.Value != "HTTPS" {
			return "accepts only HTTP and HTTPS"
		}
	case "healthcheck-protocol":
		if r.Service == nil && w.Value != "HTTP" && w.Value != "HTTPS" {
			return "accepts only HTTP and HTTPS"
		}
		if !w.says("tcp", "http", "https") && (r.Type != aws.Classic || !w.says("ssl")) {
			return "accepts only TCP, HTTP and HTTPS"
		}
	case lbannotation.SourceRanges, "inbound-cidrs":
		if anyItem(func(item string) bool { _, err := netip.ParsePrefix(item); return err != nil }) {
			return "accepts only ranges such as 10.0.0.1/32"
		}
	case "proxy-protocol":
		if w.Value != "*" && w.Value != "" {
			return "accepts only *"
		}
	case "name", "load-balancer-name":
		if len(w.Value) > longestName {
			return "accepts at most 32 characters"
		}
	case "attributes", "load-balancer-attributes", "target-group-attributes", "target-node-labels":
		// A value may hold commas itself, so only the first pair is sure to have its own key.
		if first, _, _ := strings.Cut(w.Value, ","); r.Owner != lbowner.Cloud && first != "" && !strings.Contains(first, "=") {
			return "accepts only key=value pairs, separated by commas"
		}
	case "listen-ports":
		var ports []map[string]int32
		if json.Unmarshal([]byte(w.Value), &ports) != nil || len(ports) == 0 {
			return `accepts only JSON such as [{"HTTP":80}]`
		}
	}
	return ""
}
