package ingressclass

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var (
	vendors = regexp.MustCompile(
		`traefik|haproxy|contour|kong|istio|ambassador|emissary|skipper|gloo|apisix|pomerium|tailscale|caddy|ngrok|higress|tyk|cloudflare-tunnel`,
	)
	// These come with ingress-nginx, and serve no Ingress.
	companions = regexp.MustCompile(`certgen|defaultbackend|default-backend|error-pages`)
)

func isModelled(controller string) bool {
	return controller == albName || controller == autoModeName ||
		(strings.HasPrefix(controller, "k8s.io/") && strings.Contains(controller, "nginx"))
}

func vendorGap(who string) *fact.Gap {
	return fact.Need("which Ingresses "+who+" serves, whose rules kubeseam does not model",
		"read the events of the Ingress, and that controller's log")
}

// otherVendor returns a gap if a controller that is not modelled may take the Ingress.
func otherVendor(s *snapshot.Snapshot, q question) *fact.Gap {
	if class, found := q.class.Get(); found && !isModelled(class.Controller) {
		return vendorGap(class.Controller)
	} else if found && q.Field != "" && q.Annotated == "" {
		return nil
	}
	if vendors.MatchString(q.Class()) {
		return vendorGap(q.Class())
	}
	return anyOtherVendor(s)
}

// Several take an Ingress by its class's name alone, or take every one that has none.
var anyOtherVendor = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	nginx := controllers.Of(s, kube.IngressNginx)
	for _, class := range kube.IngressClasses.Seen(s) {
		isOwn := func(c *controllers.Controller) bool {
			return c.Flag("controller-class", "").Or("") == class.Controller
		}
		if !isModelled(class.Controller) && !slices.ContainsFunc(nginx, isOwn) {
			return vendorGap(class.Controller)
		}
	}
	for _, w := range slices.Concat(kube.Deployments.Seen(s), kube.DaemonSets.Seen(s)) {
		if i := slices.IndexFunc(w.Containers, isOtherController); i >= 0 {
			return vendorGap(w.Containers[i].Program())
		}
	}
	for _, pod := range kube.Pods.Seen(s) {
		if i := slices.IndexFunc(pod.Containers, isOtherController); i >= 0 {
			return vendorGap(pod.Containers[i].Program())
		}
	}
	return kube.IngressClasses.Incomplete(s)
})

func isOtherController(c kube.Container) bool {
	program := c.Program()
	switch {
	case c.IsLoadBalancerController():
		return !controllers.ParseVersion(c.Tag()).AtLeast(2)
	case c.Software() != "":
		return false
	case program == "pilot":
		return true // Istio
	}
	return vendors.MatchString(program) || (strings.Contains(program, "ingress") && !companions.MatchString(program))
}

// unseenInstallations returns a gap unless the lists would have shown every controller. Ingress controllers often have a
// namespace of their own.
var unseenInstallations = snapshot.Derive(func(s *snapshot.Snapshot) *fact.Gap {
	workloads := fact.FirstGap(kube.Deployments.Incomplete(s), kube.DaemonSets.In(s, "kube-system").Gap())
	pods, gap := kube.Pods.All(s).Unpack()
	if workloads == nil || gap != nil {
		return workloads
	}
	known := controllers.Of(s, kube.IngressNginx)
	for _, pod := range pods {
		if container := kube.Running(pod.Containers, kube.IngressNginx); container != nil {
			isSame := func(c *controllers.Controller) bool {
				return c.Container != nil && maps.Equal(c.Container.Flags, container.Flags)
			}
			if !slices.ContainsFunc(known, isSame) {
				return workloads
			}
		}
	}
	return nil
})

var nginxAddresses = snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
	addresses := map[string]bool{}
	for _, c := range controllers.Of(s, kube.IngressNginx) {
		for _, service := range kube.Services.SeenIn(s, c.Namespace) {
			for _, address := range service.Addresses {
				addresses[strings.ToLower(address)] = true
			}
		}
	}
	return addresses
})

// Of is Serve for an Ingress, less a refusal that its own status casts doubt on.
func Of(s *snapshot.Snapshot, in *kube.Ingress) Verdict {
	v := Serve(s, AskOf(in))
	if !v.IsUnserved() {
		return v
	}
	if i := slices.IndexFunc(in.Malformed, func(pointer string) bool {
		return !strings.HasPrefix(pointer, "/metadata/labels")
	}); i >= 0 {
		v.Gap = fact.Need("a well-formed "+in.Malformed[i]+" in "+in.Subject().String(), "correct it in "+in.From.String())
	}
	// An address outlasts the controller that wrote it, but may also be that of one that was not recognised.
	isForeign := func(address string) bool { return !nginxAddresses(s)[strings.ToLower(address)] }
	namesKnownController := in.ClassName != "" && v.Class != nil
	wasServed := s.Before != nil && len(Serve(s.Before, AskOf(in)).By) > 0
	if !in.Proposed && !namesKnownController && !wasServed && slices.ContainsFunc(in.Addresses, isForeign) {
		v.Gap = fact.NeedKubectl("who gave an address to an Ingress that no known controller serves", "get", "ingresses", "-A",
			"-o", "yaml", "--show-managed-fields")
	}
	return v
}
