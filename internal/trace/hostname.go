package trace

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// hostOf splits a host name or a URL.
func hostOf(text string) (host, path string, ok bool) {
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	address, err := url.Parse(text)
	if err != nil {
		return "", "", false
	}
	return strings.TrimSuffix(strings.ToLower(address.Hostname()), "."), address.Path, strings.Contains(address.Hostname(), ".")
}

// routesTo returns what serves a host name or a URL. Several Ingresses can share a host, by its paths.
func routesTo(s *snapshot.Snapshot, text, namespace string) (routes []route) {
	host, path, ok := hostOf(text)
	if !ok {
		return nil
	}
	for _, in := range kube.Ingresses.Seen(s) {
		if services := servicesFor(s, in, host, path); len(services) > 0 && in.Subject().IsIn(namespace) {
			routes = append(
				routes,
				route{
					in.Subject(),
					func() []Hop { return append(ingressHopsTo(s, in, services), ruleHops(s, in, host, path)...) },
				},
			)
		}
	}
	if routes = append(routes, gatewayRoutesTo(s, host, namespace)...); len(routes) > 0 {
		return routes
	}
	for _, service := range kube.Services.Seen(s) {
		ref, own := kube.Services.Ref(service.Key()), service.Name+"."+service.Namespace
		isOwn := func(name string) bool { return name == own || strings.HasPrefix(name+".", own+".svc.") }
		first, rest, _ := strings.Cut(host, ".")
		switch pod, isPod := kube.Pods.Find(s, service.Namespace+"/"+first); {
		case isOwn(host):
			routes = append(
				routes,
				route{ref, func() []Hop { return append([]Hop{lookupHop(s)}, backendHops(s, service.Key())...) }},
			)
		case isPod && isOwn(rest):
			routes = append(routes, route{pod.Subject(), func() []Hop { return podHops(s, pod) }})
		case isPublishedAs(&service.Meta, host):
			routes = append(routes, route{ref, func() []Hop { return serviceHops(s, service.Key()) }})
		}
	}
	return routes
}

// lookupHop is cluster DNS as any pod sees it.
func lookupHop(s *snapshot.Snapshot) Hop {
	link := Hop{
		Name: "DNS",
		Also: []hop.Scope{hop.ClusterDNS.Anywhere(), hop.NodeToNode.On(kube.Services.Ref("kube-system/kube-dns"))},
	}
	link.dependOn(components.DNS(s), "cluster DNS", "")
	return link
}

func prefixOf(p kube.IngressPath) string { return strings.TrimRight(p.Path, "/*") }

func takes(p kube.IngressPath, path string) bool { return strings.HasPrefix(path+"/", prefixOf(p)+"/") }

// ruleHops returns a broken hop if no rule of the host takes the URL's path. A path of the controller's own type may be a pattern.
func ruleHops(s *snapshot.Snapshot, in *kube.Ingress, host, path string) []Hop {
	rules := pathsByHost(s)[host]
	mayTake := func(p kube.IngressPath) bool { return takes(p, path) || (p.Type != "Prefix" && p.Type != "Exact") }
	if path == "" || len(rules) == 0 || in.HasDefault || slices.ContainsFunc(slices.Concat(rules, pathsByHost(s)[""]), mayTake) {
		return nil
	}
	link := Hop{Name: "rule", Fault: "No rule of the host takes the URL's path."}
	link.show(
		"paths of "+host,
		prose.Some(xslices.Map(rules, func(p kube.IngressPath) string { return p.Path }), mostFacts),
		in.From,
	)
	return []Hop{link}
}

var pathsByHost = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]kube.IngressPath {
	all := xslices.FlatMap(kube.Ingresses.Seen(s), func(in *kube.Ingress) []kube.IngressPath { return in.Paths })
	return xslices.GroupBy(all, func(p kube.IngressPath) string { return strings.ToLower(p.Host) })
})

// servicesFor returns those to which an Ingress sends a host's requests. A rule for the host itself beats one for a wildcard,
// and the longest prefix of the URL's path beats the others.
func servicesFor(s *snapshot.Snapshot, in *kube.Ingress, host, path string) (services []string) {
	if _, parent, _ := strings.Cut(host, "."); len(pathsByHost(s)[host]) == 0 && len(pathsByHost(s)["*."+parent]) > 0 {
		host = "*." + parent
	}
	longest := -1
	for _, p := range pathsByHost(s)[host] {
		if path != "" && takes(p, path) {
			longest = max(longest, len(prefixOf(p)))
		}
	}
	for _, p := range in.Paths {
		isChosen := longest < 0 || (len(prefixOf(p)) == longest && strings.HasPrefix(path, prefixOf(p)))
		if strings.EqualFold(p.Host, host) && isChosen {
			services = append(services, p.Service)
		}
	}
	if len(pathsByHost(s)[host]) == 0 && isPublishedAs(&in.Meta, host) {
		return backendsOf(in)
	}
	return xslices.SortedSet(services)
}

func isPublishedAs(object *kube.Meta, host string) bool {
	names := strings.Split(object.Annotations["external-dns.alpha.kubernetes.io/hostname"], ",")
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(strings.Trim(name, " ."), host) })
}
