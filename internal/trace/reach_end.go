package trace

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An end is one of a Reach, as it was typed.
type end struct {
	paths.Target
	// namespace is that of a name which has none, or "". Of several objects with that name, the one in near is meant.
	namespace, near string
	isTarget        bool
}

var balancerWords = []subject.Type{paths.BalancerType, "loadbalancers", "load-balancer", "lb", "elb", "alb", "nlb"}

// name returns it with its kind spelt as subjects spell it.
func (e end) name() name {
	switch k := kindNamed(e.Subject.Type); {
	case e.Subject.IsZero():
		return name{key: e.Host}
	case k != nil:
		return name{k.word(), e.Subject.Key()}
	case slices.Contains(balancerWords, e.Subject.Type):
		return name{paths.BalancerType, e.Subject.Key()}
	}
	return name{e.Subject.Type, e.Subject.Key()}
}

func (e end) asTyped() paths.Target {
	if n := e.name(); n.kind != "" {
		e.Subject = n.kind.Of(n.key)
	}
	return e.Target
}

func (e end) kinds() []subject.Type {
	words := append(xslices.Map(paths.Kinds, func(k snapshot.Kind) subject.Type { return k.Spec().Subject }), paths.BalancerType)
	if e.isTarget {
		words = append(words, kube.Services.Spec().Subject)
	}
	return words
}

// checkKind passes an unknown word before one slash, which may be a namespace.
func (e end) checkKind() error {
	n := e.name()
	if n.kind == "" || slices.Contains(e.kinds(), n.kind) || (kindNamed(n.kind) == nil && !strings.Contains(n.key, "/")) {
		return nil
	}
	role := "FROM"
	if e.isTarget {
		role = "TO"
	}
	words := xslices.Map(e.kinds(), func(word subject.Type) string { return string(word) })
	return fmt.Errorf("%q cannot be %s; give an address, %s, %s, or KIND/NAME of a %s",
		e.Name(), role, paths.ControlPlane, paths.Internet, prose.Or(words))
}

// in returns what the end means in a cluster.
func (e end) in(s *snapshot.Snapshot) (paths.Target, error) {
	t, n, c := e.Target, e.name(), Checked{Snapshot: s}
	t.Namespace = cmp.Or(e.namespace, e.near)
	if _, err := netip.ParseAddr(t.Host); err == nil || t.Host == paths.Internet || t.Host == paths.ControlPlane {
		return t, nil
	}
	key, pod, isService := paths.ServiceNamed(s, t)
	if isService && t.Subject.IsZero() && e.isTarget {
		n = name{kube.Services.Spec().Subject, key}
	}
	all := slices.Concat(subjectsOf(c), paths.Balancers(s))
	if s.Before != nil && e.isTarget { // a Service that a change deletes refuses
		all = append(all, kube.Services.Refs(kube.Services.Keys(s.Before)...)...)
	}
	all = xslices.Filter(subject.Sorted(all), func(ref subject.Ref) bool { return slices.Contains(e.kinds(), ref.Type) })
	found := e.narrow(xslices.Filter(all, func(ref subject.Ref) bool { return n.matches(ref, e.namespace) }))
	isHost := t.Subject.IsZero() && strings.Contains(t.Host, ".")
	if len(found) == 1 && n.kind == "" && e.isTarget && found[0].Namespace != "" && found[0].Type != kube.Pods.Spec().Subject &&
		kube.Services.In(s, found[0].Namespace).Gap() != nil {
		found[0] = kube.Services.Ref(found[0].Key()) // a workload's Service would come first, and may well have its name
	}
	switch {
	case len(found) > 1:
		const most = 10
		return paths.Target{}, fmt.Errorf("%q is ambiguous: there are %s; give KIND/NAMESPACE/NAME",
			e.Name(), prose.Some(subject.Strings(found), most))
	case len(found) == 1 && pod == "" && !strings.Contains(t.Host, ".svc"):
		t.Subject, t.Host = found[0], ""
		return t, nil
	case len(found) == 1, isHost && e.isTarget && !isService, isHost && !e.isTarget && len(paths.From(s, t)) > 0:
		return t, nil
	case isHost && e.isTarget && kube.Services.Get(s, key).Gap() != nil && kube.Services.Unlisted(s) != nil:
		return t, nil // the answer says what to read
	}
	if n.kind == paths.BalancerType {
		all = paths.Balancers(s)
	}
	return paths.Target{}, Question{text: e.Name(), namespace: e.namespace, isOnlyName: true}.notFound(n, []Checked{c}, all)
}

// narrow picks among the objects that have a short name: for a target its Service, for a machine its instance, and then the
// one in the source's namespace.
func (e end) narrow(found subject.Refs) subject.Refs {
	for _, isPreferred := range []func(subject.Ref) bool{
		func(ref subject.Ref) bool {
			return ref == kube.Services.Ref(ref.Key()) || ref == aws.Instances.Ref(ref.Key())
		},
		func(ref subject.Ref) bool { return ref.Namespace == e.near },
		func(ref subject.Ref) bool { return yieldOf(ref) == 0 },
	} {
		if preferred := xslices.Filter(found, isPreferred); len(preferred) > 0 {
			found = preferred
		}
	}
	return found
}
