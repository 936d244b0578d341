package lbannotation

import (
	"encoding/json"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/redact"
)

// The catalogue's other annotations hold a choice, a number, or names and ids of AWS, and are kept whole.
// These hold text of the author's own, of which the models read only a part.
var reductions = map[string]func(string) string{
	"tags": keysOf, "additional-resource-tags": keysOf, "listener-attributes": switchesOf, "healthcheck-path": WithoutQuery,
	"auth-idp-cognito": nothingOf, "auth-idp-oidc": nothingOf, "auth-scope": nothingOf, "auth-session-cookie": nothingOf,
	"jwt-validation": nothingOf, "mutual-authentication": nothingOf, "access-log-s3-bucket-prefix": nothingOf,
}

// Keep returns what the models read of a Service's or an Ingress's annotation.
// It is false for a key that is no load balancer annotation, nor a near miss of one.
func Keep(key, value string) (string, bool) {
	name, isALB := strings.CutPrefix(key, IngressPrefix)
	switch {
	case isALB && strings.HasPrefix(name, "actions."):
		return forwardingOf(value), true
	case isALB && strings.HasPrefix(name, ListenerAttributes):
		return switchesOf(value), true
	case strings.HasPrefix(key, ServicePrefix+"target-group-attributes."): // for one port
		return switchesOf(value), true
	case isALB && name == "create-acm-cert":
		return nothingOf(value), true
	}
	name, ok := Ingresses.Meaning(key)
	if !ok {
		name, ok = Services.Meaning(key)
	}
	if reduce := reductions[name]; reduce != nil {
		return reduce(value), true
	}
	return value, ok
}

// placingKeys say where a load balancer is, and what it sends to.
var placingKeys = []string{
	IngressPrefix + "scheme", IngressPrefix + "subnets", IngressPrefix + "target-type",
	ServicePrefix + "scheme", ServicePrefix + "internal", ServicePrefix + "subnets", ServicePrefix + "nlb-target-type",
}

// KeepPlacing returns the annotations that ask for a scheme, subnets or a target type. Of two with one key, the later counts.
func KeepPlacing(written ...map[string]string) (kept map[string]string) {
	for _, annotations := range written {
		for _, key := range placingKeys {
			if value, isSet := annotations[key]; isSet {
				if kept == nil {
					kept = map[string]string{}
				}
				kept[key] = value
			}
		}
	}
	return kept
}

func nothingOf(value string) string {
	if value == "" {
		return ""
	}
	return redact.Cut
}

// WithoutQuery cuts a path where a query begins, which may hold a token.
func WithoutQuery(path string) string {
	if path, _, hasQuery := strings.Cut(path, "?"); hasQuery {
		return path + "?" + redact.Cut
	}
	return path
}

// keysOf keeps the keys of KEY=VALUE pairs, and of each value only whether it equals another.
func keysOf(pairs string) string { return reducePairs(pairs, func(string) bool { return false }) }

// switchesOf also keeps the values that are a number, true or false.
func switchesOf(pairs string) string {
	return reducePairs(pairs, func(value string) bool {
		_, err := strconv.ParseUint(value, 10, 16)
		return err == nil || value == "true" || value == "false"
	})
}

func reducePairs(pairs string, isKept func(string) bool) string {
	var kept []string
	for _, pair := range SplitList(pairs) {
		switch key, value, isPair := strings.Cut(pair, "="); {
		case !isPair: // it may be the rest of a value that has a comma
			kept = append(kept, redact.Cut)
		case placeholder.In(value):
			kept = append(kept, key+"="+placeholder.Unfilled)
		case isKept(value) || value == "":
			kept = append(kept, pair)
		default:
			kept = append(kept, key+"="+redact.Fingerprint(value))
		}
	}
	return strings.Join(kept, ",")
}

// forwardingOf reduces an ALB action to the Services that it forwards to. Its redirects and fixed responses are free text.
// What did not parse still does not.
func forwardingOf(action string) string {
	if !json.Valid([]byte(action)) && placeholder.In(action) {
		return placeholder.Unfilled
	} else if !json.Valid([]byte(action)) {
		return redact.IsSet
	}
	var kept Action
	// A part of another shape names no Service.
	_ = json.Unmarshal([]byte(action), &kept)
	text, _ := json.Marshal(kept) // strings and numbers always encode
	return string(text)
}

// An Action is the part of an actions annotation that is kept.
type Action struct {
	ForwardConfig struct {
		TargetGroups []struct {
			ServiceName string
			ServicePort intstr.IntOrString
		}
	}
}
