package paths

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The words for the ends that are no objects.
const (
	Internet     = "internet"
	ControlPlane = "control-plane"
)

// The types of the subjects that have no record under their own name.
const (
	BalancerType subject.Type = "loadbalancer"
	HostType     subject.Type = "host"
)

// Kinds holds those whose objects can be an end. So can a load balancer, and a Service can be a target.
var Kinds = []snapshot.Kind{
	kube.Pods, kube.Deployments, kube.DaemonSets, kube.StatefulSets, kube.Nodes, aws.Instances, aws.NodeGroups, kube.NodePools,
}

// A Target names one end of a connection, by its Subject or else by its Host.
type Target struct {
	Subject subject.Ref
	// Host is a DNS name in lower case, an address, Internet or ControlPlane.
	Host string
	// Port is 0 for the target's own, and for a source.
	Port     int32
	Protocol inet.Protocol
	// PortName stands for Port if that is given by a Service's name for it.
	PortName string
	// Namespace is that of the caller, in which a Service's short name is looked up.
	Namespace string
}

// Name returns it as a user would type it, without the port.
func (t Target) Name() string {
	if t.Subject.IsZero() {
		return t.Host
	}
	return t.Subject.String()
}

func (t Target) String() string {
	if t.Port == 0 && t.PortName == "" {
		return t.Name()
	}
	text := inet.Address{Host: t.Name(), Port: cmp.Or(t.PortName, strconv.Itoa(int(t.Port)))}.String()
	if t.Protocol != inet.TCP {
		text += " over " + t.Protocol.String()
	}
	return text
}

// Ref returns it as a subject of findings.
func (t Target) Ref() subject.Ref {
	return cmp.Or(t.Subject, subject.Ref{Type: HostType, Name: t.Host})
}

// A Destination is what a Target stands for.
type Destination struct {
	Target
	// behind returns the ends that a source gets to. Many names resolve differently for each.
	behind func(from *End) resolution
}

// A resolution has no ends if one of its steps refuses or is unknown.
type resolution struct {
	steps []Step
	ends  []*End
	// service is nil unless its address is dialled, on port.
	service *kube.Service
	port    kube.ServicePort
	// keepsClients is nil unless a load balancer dials a Service's targets.
	keepsClients *fact.Fact[targets.Attribute]
}

type resolver = func(from *End) resolution

func always(r resolution) resolver { return func(*End) resolution { return r } }

func endsAt(step Step) resolution { return resolution{steps: []Step{step}} }

// named puts the step that says what a host name stands for before the ends.
func named(t Target, what string, from fact.Origin, ends []*End) resolution {
	return resolution{steps: []Step{passing("name", fact.Shows(t.Host, what, from))}, ends: ends}
}

// To returns what a target stands for. No name is looked up.
var To = snapshot.DeriveBy(func(s *snapshot.Snapshot, t Target) Destination {
	t.Protocol = cmp.Or(t.Protocol, inet.TCP)
	return Destination{t, resolve(s, t, mostAliases)}
})

// mostAliases ends a circle of ExternalName Services.
const mostAliases = 5

func resolve(s *snapshot.Snapshot, t Target, aliases int) resolver {
	if key, pod, ok := ServiceNamed(s, t); ok {
		return toService(s, t, key, pod, aliases)
	}
	if b, ok := balancerNamed(s, t); ok {
		return toBalancer(s, t, b)
	}
	if address, err := netip.ParseAddr(t.Host); err == nil {
		return toAddress(s, t, address.Unmap())
	}
	for _, lookUp := range []func(*snapshot.Snapshot, Target) resolver{toControlPlane, toDatabase, toDataService, toFileSystem, toAPI} {
		if found := lookUp(s, t); found != nil {
			return found
		}
	}
	ends := From(s, t)
	switch {
	case len(ends) == 0:
		return always(endsAt(lacking("name", unknownName(s, t))))
	case t.Port == 0:
		return always(endsAt(lacking("name", noPort(t))))
	}
	return toEnds(ends, dialling{port: t.Port, isPublic: t.Host == Internet})
}

// toEnds dials them at their public addresses for a source on the internet.
func toEnds(ends []*End, how dialling) resolver {
	private := resolution{ends: dialled(ends, how)}
	how.isPublic = true
	public := resolution{ends: dialled(ends, how)}
	return func(from *End) resolution {
		if from.isOnInternet() {
			return public
		}
		return private
	}
}

func (e *End) isOnInternet() bool {
	return e.isOutside() && (e.peer.IsInternet || reach.IsPublic(e.peer.Addresses[0].Addr()))
}

func noPort(t Target) *fact.Gap {
	return fact.Need("the port on which "+t.Name()+" is called", "declare it under needs, as in reach: HOST:PORT")
}

func unknownName(s *snapshot.Snapshot, t Target) *fact.Gap {
	switch gap := cmp.Or(aws.Balancers.Unlisted(s), aws.ClassicBalancers.Unlisted(s)); {
	case !t.Subject.IsZero():
		return fact.Need(t.Name()+", which the input does not show", "add it to the input")
	case gap != nil && strings.Contains(t.Host, ".elb."):
		return gap
	}
	return fact.Need("what "+t.Host+" stands for, which is nothing known in this account",
		"look its address up, and ask about that, or about internet")
}

// From returns the ends that a source stands for, and none if nothing that was read has that name.
func From(s *snapshot.Snapshot, t Target) []*End {
	is := func(kind snapshot.Kind) bool { return t.Subject.Type == kind.Spec().Subject }
	if b, ok := balancerNamed(s, t); ok {
		return ofBalancer(s, b)
	}
	if address, err := netip.ParseAddr(t.Host); err == nil {
		return holderOf(s, address.Unmap(), s.VPC.Or("")).ends
	}
	switch {
	case t.Host == Internet:
		return []*End{ofClass(t.Ref(), "the internet", reach.Internet, fact.Origin{})}
	case t.Host == ControlPlane:
		return OfControlPlane(s)
	case t.Subject.IsZero():
		return xslices.FlatMap(instancesByName(s, t.Host), func(i *aws.Instance) []*End { return ofMachines(s, i.Subject()) })
	case is(kube.Pods):
		if pod, ok := kube.Pods.Find(s, t.Subject.Key()); ok {
			return OfPods(s, []*kube.Pod{pod})
		}
		return nil
	case is(kube.Deployments), is(kube.DaemonSets), is(kube.StatefulSets):
		return ofWorkload(s, t.Subject)
	}
	return ofMachines(s, t.Subject)
}

var instancesByName = snapshot.Index(runningInstances, func(i *aws.Instance) string { return strings.ToLower(i.PrivateDNSName) })

func runningInstances(s *snapshot.Snapshot) []*aws.Instance {
	return xslices.Without(aws.Instances.Seen(s), func(i *aws.Instance) bool { return i.Gone })
}

// FarEnds returns the names by which a live read finds the ends that may lie in another VPC.
func FarEnds(s *snapshot.Snapshot, all ...Target) (names []string) {
	for _, t := range all {
		if key, _, ok := ServiceNamed(s, t); ok {
			if service, ok := kube.Services.Find(s, key); ok {
				t = Target{Host: service.ExternalName.Fact(service.From).Or("")}
			}
		}
		if b, ok := balancerNamed(s, t); ok {
			t = Target{Host: strings.ToLower(b.DNSName)}
		}
		if match := fileSystemHost.FindStringSubmatch(t.Host); match != nil {
			t.Host = match[2]
		}
		if t.Subject == aws.Instances.Ref(t.Subject.Name) {
			t.Host = t.Subject.Name
		}
		if t.Host != "" && t.Host != Internet && t.Host != ControlPlane {
			names = append(names, t.Host)
		}
	}
	return names
}
