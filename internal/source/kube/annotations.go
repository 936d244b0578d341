package kube

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/model/annotations"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Annotations can hold anything, a whole manifest with its secrets included, so only those that a model reads are kept.
var (
	wholeAnnotations = setOf(`kubeseam.io/ignore kubeseam.io/resync kubeseam.io/copy-of
		kubernetes.io/ingress.class ingressclass.kubernetes.io/is-default-class
		storageclass.kubernetes.io/is-default-class storageclass.beta.kubernetes.io/is-default-class
		cert-manager.io/cluster-issuer cert-manager.io/issuer cert-manager.io/issuer-group cert-manager.io/issuer-kind
		acme.cert-manager.io/http01-edit-in-place acme.cert-manager.io/http01-ingress-class acme.cert-manager.io/http01-ingress-ingressclassname
		acme.cert-manager.io/http01-override-ingress-class acme.cert-manager.io/http01-override-ingress-ingressclassname
		acme.cert-manager.io/http01-override-ingress-name`)
	// Of these only that they are set is kept.
	annotationsSeen = setOf("eks.amazonaws.com/skip-containers")
)

// KeptAnnotations returns what the models read of the annotations of an object of the kind.
func KeptAnnotations(kind *snapshot.Kind, all map[string]string) (kept map[string]string) {
	for key, value := range all {
		keep := wholeAnnotations[key]
		switch name, isNginx := strings.CutPrefix(key, snapshot.NginxPrefix); {
		case keep:
		case annotationsSeen[key]:
			value, keep = snapshot.IsSet, value != ""
		case kind == snapshot.Nodes:
			keep = snapshot.IsKeptOnNodes(key)
		case kind != snapshot.Services && kind != snapshot.Ingresses:
		case isNginx:
			value, keep = nginxSetting(name, value)
		default:
			value, keep = annotations.Keep(key, value)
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
	case strings.HasSuffix(name, "-snippet") && (restricting.MatchString(value) || value == snapshot.MayRestrict):
		return snapshot.MayRestrict, true
	}
	return snapshot.IsSet, nginxSeen[name] && value != ""
}
