package trace

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A kind is the first part of a subject.
type kind struct {
	// names holds the one that findings use, and then what people type for it. Plurals are understood too.
	names      []string
	namespaced bool
	// list returns the keys that were read, and the gap if the namespace may hold more.
	list func(s *snapshot.Snapshot, namespace string) ([]string, *fact.Gap)
	hops func(s *snapshot.Snapshot, key string) []Hop
}

func listed[T snapshot.Record](table func(*snapshot.Snapshot) *snapshot.Table[T]) func(*snapshot.Snapshot, string) ([]string, *fact.Gap) {
	return func(s *snapshot.Snapshot, namespace string) (keys []string, gap *fact.Gap) {
		for _, row := range table(s).Seen() {
			keys = append(keys, row.Key())
		}
		if namespace == "" {
			return keys, table(s).Unlisted()
		}
		return keys, table(s).In(namespace).Gap()
	}
}

// kindOf returns the kind whose records a table holds. A finding can name one that was not read, which has only its findings to show.
func kindOf[T snapshot.Record](names string, namespaced bool, table func(*snapshot.Snapshot) *snapshot.Table[T], hops func(*snapshot.Snapshot, T) []Hop) *kind {
	k := &kind{names: strings.Fields(names), namespaced: namespaced, list: listed(table)}
	k.hops = func(s *snapshot.Snapshot, key string) []Hop {
		found := table(s).Require(key)
		if !found.IsKnown() {
			return []Hop{{Name: k.names[0], Subjects: []string{k.names[0] + "/" + key}, Gap: found.Gap()}}
		}
		return hops(s, found.Value())
	}
	return k
}

type snap = *snapshot.Snapshot

// kinds lists those that have a path of their own. Whatever else a finding names can be asked for too.
var kinds = []*kind{
	{strings.Fields("service svc"), true, listed(func(s snap) *snapshot.Table[*snapshot.Service] { return s.Services }), serviceHops},
	kindOf("ingress ing", true, func(s snap) *snapshot.Table[*snapshot.Ingress] { return s.Ingresses }, ingressHops),
	kindOf("pod po", true, func(s snap) *snapshot.Table[*snapshot.Pod] { return s.Pods }, podHops),
	{strings.Fields("node no"), false, listed(func(s snap) *snapshot.Table[*snapshot.Node] { return s.Nodes }), nodeHops},
	{strings.Fields("instance"), false, listed(func(s snap) *snapshot.Table[*snapshot.Instance] { return s.Instances }), instanceHops},
	{strings.Fields("nodegroup ng node-group group asg nodepool"), false, listGroups, groupHops},
	kindOf("persistentvolumeclaim pvc claim", true, func(s snap) *snapshot.Table[*snapshot.Claim] { return s.Claims }, claimHops),
	kindOf("certificate cert", true, func(s snap) *snapshot.Table[*snapshot.ManagedCertificate] { return s.ManagedCertificates }, certificateHops),
	kindOf("subnet", false, func(s snap) *snapshot.Table[*snapshot.Subnet] { return s.Subnets }, subnetHops),
	kindOf("securitygroup sg security-group", false, func(s snap) *snapshot.Table[*snapshot.SecurityGroup] { return s.SecurityGroups }, securityGroupHops),
	kindOf("vpc", false, func(s snap) *snapshot.Table[*snapshot.VPC] { return s.VPCs }, vpcHops),
}

// kindNamed takes kubectl's forms too, such as Services and ingress.networking.k8s.io.
func kindNamed(word string) *kind {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, k := range kinds {
		if slices.ContainsFunc(k.names, func(name string) bool { return word == name || word == name+"s" || word == name+"es" }) {
			return k
		}
	}
	return nil
}

func hopsOf(s *snapshot.Snapshot, subject string) []Hop {
	name, key, _ := strings.Cut(subject, "/")
	if k := kindNamed(name); k != nil {
		return k.hops(s, key)
	}
	return []Hop{{Name: name, Subjects: []string{subject}}}
}

// concerns reports whether a finding is on the subject. No finding is on a security group, but its evidence names it.
func concerns(f check.Finding, subject string) bool {
	if id, ok := strings.CutPrefix(subject, "securitygroup/"); ok {
		return mentions(f, id)
	}
	return Scope{Subjects: []string{subject}}.takes(f)
}

func mentions(f check.Finding, word string) bool {
	return slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return snapshot.HasWord(e.Fact, word) || snapshot.HasWord(e.Value, word) })
}
