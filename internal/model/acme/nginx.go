package acme

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Settings of ingress-nginx.
const (
	// Exemptions lists the Ingress paths that need no auth. Setting it replaces DefaultExemption.
	Exemptions       = "no-auth-locations"
	DefaultExemption = "/.well-known/acme-challenge"

	strictPathType = "strict-validate-path-type"
	whitelist      = "whitelist-source-range"
)

// A server is an installation of ingress-nginx with its ConfigMap.
type server struct {
	*controllers.Controller
	key    string
	values map[string]string
	from   fact.Origin
	gap    *fact.Gap
}

func newServer(s *snapshot.Snapshot, c *controllers.Controller) *server {
	flag := c.Flag("configmap", "")
	nginx := &server{Controller: c, key: flag.Or(""), from: c.Installed.From(), gap: flag.Gap()}
	if nginx.key == "" {
		return nginx
	}
	found := kube.ConfigMaps.Get(s, nginx.key)
	switch settings, gap := found.Unpack(); {
	case settings != nil:
		nginx.values, nginx.from = settings.Values, found.From()
	case gap != nil && gap.Tried:
		nginx.gap = gap
	case gap != nil:
		namespace, name, _ := strings.Cut(nginx.key, "/")
		nginx.gap = &fact.Gap{
			Needs: "the ConfigMap " + nginx.key,
			Kubectl: []string{
				"get",
				"configmap/" + name,
				"--namespace=" + namespace,
				"-o",
				"json",
			},
			SaveAs: "ingress-nginx-configmap.json",
		}
	}
	return nginx
}

// An answer is what one location does with a request from the internet.
type answer struct {
	Block
	facts fact.EvidenceList
	gap   *fact.Gap
}

func note(in *kube.Ingress, name string) string { return in.Annotations[kube.NginxPrefix+name] }

// setting returns the first of the names that an Ingress sets, or else the ConfigMap.
func (n *server) setting(in *kube.Ingress, annotations []string, key string) Block {
	b := Block{Nginx: n.Controller, ConfigMap: n.key, Setting: key, Value: n.values[key]}
	for _, name := range annotations {
		if value := note(in, name); value != "" {
			b.Setting = name
			b.Value = value
			b.On = in
			break
		}
	}
	return b
}

func (n *server) refuse(obstacle Obstacle, b Block) answer {
	b.Obstacle = obstacle
	shown := fact.Shows(b.Setting+" in ConfigMap "+n.key, b.Value, n.from)
	if b.On != nil {
		shown = fact.Shows(b.Setting+" of Ingress "+b.On.Key(), b.Value, b.On.From)
	}
	return answer{Block: b, facts: fact.EvidenceList{shown}}
}

func items(list string) (all []string) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			all = append(all, item)
		}
	}
	return all
}

func coversInternet(ranges string) bool {
	list := items(ranges)
	return slices.Contains(list, "0.0.0.0/0") || slices.Contains(list, "all") ||
		(slices.Contains(list, "0.0.0.0/1") && slices.Contains(list, "128.0.0.0/1"))
}

// answer judges the location of an Ingress's path. The exemption from auth lifts none of the other guards.
func (n *server) answer(s *snapshot.Snapshot, host string, in *kube.Ingress, path string) answer {
	neighbours := n.accepted(s, host)
	for _, other := range neighbours {
		if b := n.setting(other, []string{"auth-tls-match-cn"}, ""); b.Value != "" && note(other, "auth-tls-secret") != "" {
			return n.refuse(ClientCert, b)
		}
	}
	for _, b := range []Block{n.setting(in, nil, "block-cidrs"), n.setting(in, []string{"denylist-source-range"}, "denylist-source-range")} {
		if coversInternet(b.Value) {
			return n.refuse(DenyList, b)
		}
	}
	allowed := n.setting(in, []string{"allowlist-source-range", whitelist}, whitelist)
	if allowed.Value != "" && !coversInternet(allowed.Value) {
		return n.refuse(AllowList, allowed)
	}
	var auth answer
	if note(in, "satisfy") != "any" || allowed.Value == "" {
		auth = n.authenticate(in, path)
		if auth.Obstacle != "" {
			return auth
		}
	}
	if b := n.setting(in, []string{"rewrite-target"}, ""); b.Value != "" {
		return n.refuse(Rewrite, b)
	}
	return answer{facts: auth.facts, gap: fact.FirstGap(n.gap, n.unmodelled(in, neighbours))}
}

// authenticate compares the exemptions with the Ingress's path, and not with the request's.
func (n *server) authenticate(in *kube.Ingress, path string) answer {
	global := "global-auth-url"
	if note(in, "enable-global-auth") == "false" {
		global = ""
	}
	auth := n.setting(in, []string{"auth-type", "auth-url"}, global)
	exempt, replaced := n.values[Exemptions]
	if !replaced {
		exempt = DefaultExemption
	}
	// Whatever an unread ConfigMap holds, it is not expected to exempt the application's own paths.
	if auth.Value == "" || (n.gap != nil && strings.HasPrefix(path, DefaultExemption)) {
		return answer{}
	}
	refusal, shown := n.refuse(Auth, auth), fact.Shows(Exemptions, cmp.Or(exempt, "empty"), n.from)
	if !replaced {
		shown.Value += ", the default"
	}
	if n.gap == nil {
		refusal.facts = append(refusal.facts, shown)
	}
	if slices.ContainsFunc(items(exempt), func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
		return answer{facts: refusal.facts}
	}
	refusal.Value = exempt
	return refusal
}

func (n *server) unmodelled(in *kube.Ingress, neighbours []*kube.Ingress) *fact.Gap {
	snippets := []string{note(in, "configuration-snippet"), n.values["location-snippet"], n.values["server-snippet"]}
	for _, other := range neighbours {
		snippets = append(snippets, note(other, "server-snippet"))
	}
	switch {
	case slices.Contains(snippets, redact.MayRestrict):
		return fact.Need("what a snippet of nginx's configuration does with a challenge", "pass --probe while one waits")
	case note(in, "permanent-redirect")+note(in, "temporal-redirect") != "":
		return fact.NeedKubectl("where a redirect sends a challenge", "describe", "challenges", "-A")
	}
	return nil
}

// accepted returns the Ingresses that this installation merges into a host's server.
func (n *server) accepted(s *snapshot.Snapshot, host string) []*kube.Ingress {
	return xslices.Without(ingressesFor(s, host), func(in *kube.Ingress) bool {
		return !slices.Contains(ingressclass.Of(s, in).By, n.Controller)
	})
}

// locate returns the longest path that matches. One Ingress with a regular expression makes all of the host's paths such.
func locate(accepted []*kube.Ingress, host, url string) (owner *kube.Ingress, longest string) {
	usesRegex := slices.ContainsFunc(accepted, func(in *kube.Ingress) bool {
		return note(in, "use-regex") == "true" || note(in, "rewrite-target") != ""
	})
	for _, in := range accepted {
		for _, p := range in.Paths {
			path := cmp.Or(p.Path, "/")
			matches := path == url || (p.Type != "Exact" && strings.HasPrefix(url, path))
			if usesRegex {
				matches, _ = regexp.MatchString("(?i)^"+path, url) // PCRE that Go cannot read counts as no match
			}
			if matches && strings.EqualFold(p.Host, host) && len(path) > len(longest) {
				owner, longest = in, path
			}
		}
	}
	return owner, longest
}

func locationFact(host string, in *kube.Ingress, path string) fact.Evidence {
	return fact.Shows("location that answers for "+host, path+" of Ingress "+in.Key(), in.From)
}

// fallThrough shows what answers in the solver's place.
func fallThrough(s *snapshot.Snapshot, host, url string) fact.EvidenceList {
	for _, c := range controllers.Of(s, kube.IngressNginx) {
		nginx := newServer(s, c)
		if owner, path := locate(nginx.accepted(s, host), host, url); owner != nil {
			guards := nginx.answer(s, host, owner, path).facts
			return append(fact.EvidenceList{locationFact(host, owner, path)}, xslices.Head(guards, 1)...)
		}
	}
	return nil
}
