package kube

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Annotations can hold anything, a whole manifest with its secrets included, so only
// those that a model reads are kept. The fragments are short, to keep misspelt keys too.
var annotationFragments = []string{"balanc", "aws-load", "aws_load", "ingress", "alb.", "cert-manager.io/", "eniconfig", "/skip-containers", "is-default-class", "kubeseam.io/"}

// These hold headers, conditions on headers, or the settings of a sign-in.
var freeText = regexp.MustCompile(`nginx|/auth-|/conditions\.|header|snippet|secret|token|password`)

func keptAnnotations(all map[string]string) (kept map[string]string) {
	for key, value := range all {
		lower, keep := strings.ToLower(key), false
		switch name, isNginx := strings.CutPrefix(key, snapshot.NginxPrefix); {
		case isNginx:
			value, keep = nginxSetting(name, value)
		case strings.Contains(lower, "/actions."):
			value, keep = forwardingOf(value), true
		case !freeText.MatchString(lower):
			for _, fragment := range annotationFragments {
				keep = keep || strings.Contains(lower, fragment)
			}
		}
		if keep && kept == nil {
			kept = map[string]string{}
		}
		if keep {
			kept[key] = value
		}
	}
	return kept
}

// forwardingOf reduces an ALB action to the Services that it forwards to. Its redirects and fixed responses are free text.
// What did not parse still does not.
func forwardingOf(action string) string {
	if !json.Valid([]byte(action)) {
		return snapshot.IsSet
	}
	var kept snapshot.ALBAction
	// A part of another shape names no Service.
	_ = json.Unmarshal([]byte(action), &kept)
	text, _ := json.Marshal(kept) // strings and numbers always encode
	return string(text)
}

var (
	nginxValues = setOf(`auth-type enable-global-auth satisfy use-regex ssl-redirect force-ssl-redirect canary auth-tls-verify-client
		whitelist-source-range allowlist-source-range denylist-source-range block-cidrs no-auth-locations strict-validate-path-type allow-snippet-annotations`)
	// URLs can hold credentials.
	nginxSeen = setOf(`auth-secret auth-url auth-signin auth-tls-secret auth-tls-match-cn global-auth-url global-auth-signin rewrite-target
		permanent-redirect temporal-redirect block-user-agents`)
	restricting = regexp.MustCompile(`\b(?:auth_basic|auth_request|deny|return|access_by_lua\w*)\b`)
)

// nginxSetting returns what is kept of one of ingress-nginx's annotations, or of a key in its ConfigMap.
// A snippet is free text, and often holds credentials.
func nginxSetting(name, value string) (string, bool) {
	switch {
	case nginxValues[name]:
		return value, true
	case strings.HasSuffix(name, "-snippet") && restricting.MatchString(value):
		return snapshot.MayRestrict, true
	}
	return snapshot.IsSet, nginxSeen[name] && value != ""
}
