package kube

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// IgnoreKey is the annotation or tag that accepts findings on its object.
const IgnoreKey = "kubeseam.io/ignore"

// OnlyIgnoreKey is for the kinds whose other annotations or tags nothing reads.
func OnlyIgnoreKey(all map[string]string) map[string]string {
	if value, isSet := all[IgnoreKey]; isSet {
		return map[string]string{IgnoreKey: value}
	}
	return nil
}

// Annotations can hold anything, a whole manifest with its secrets included, so only those that a model reads are kept.
var (
	wholeAnnotations = setOf(`kubeseam.io/ignore kubeseam.io/resync kubeseam.io/copy-of external-dns.alpha.kubernetes.io/hostname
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
func KeptAnnotations(kind snapshot.Kind, all map[string]string) map[string]string {
	return keptAnnotations(all, TypeOf(kind).Annotation)
}

func keptAnnotations(all map[string]string, ofKind func(key, value string) (string, bool)) (kept map[string]string) {
	for key, value := range all {
		keep := wholeAnnotations[key]
		switch {
		case keep:
		case annotationsSeen[key]:
			value, keep = redact.IsSet, value != ""
		case ofKind != nil:
			value, keep = ofKind(key, value)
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

// balancerAnnotation is for Services and Ingresses.
func balancerAnnotation(key, value string) (string, bool) {
	if name, isNginx := strings.CutPrefix(key, NginxPrefix); isNginx {
		return nginxSetting(name, value)
	}
	return lbannotation.Keep(key, value)
}

var (
	nginxValues = setOf(
		`auth-type enable-global-auth satisfy use-regex ssl-redirect force-ssl-redirect canary auth-tls-verify-client service-upstream
		whitelist-source-range allowlist-source-range denylist-source-range block-cidrs no-auth-locations strict-validate-path-type allow-snippet-annotations`,
	)
	// URLs can hold credentials.
	nginxSeen = setOf(
		`auth-secret auth-url auth-signin auth-tls-secret auth-tls-match-cn global-auth-url global-auth-signin rewrite-target
		permanent-redirect temporal-redirect block-user-agents`,
	)
	restricting = regexp.MustCompile(`\b(?:auth_basic|auth_request|deny|return|access_by_lua\w*)\b`)
)

// nginxSetting returns what is kept of one of ingress-nginx's annotations, or of a key in its ConfigMap.
// A snippet is free text, and often holds credentials.
func nginxSetting(name, value string) (string, bool) {
	switch {
	case nginxValues[name]:
		return value, true
	case strings.HasSuffix(name, "-snippet") && (restricting.MatchString(value) || value == redact.MayRestrict):
		return redact.MayRestrict, true
	}
	return redact.IsSet, nginxSeen[name] && value != ""
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
