package trace

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/prose"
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

// kinds lists those that have a path of their own. Whatever else a finding names can be asked for too.
var kinds = []*kind{
	{strings.Fields("service svc"), true, listed(kube.Services.Of), serviceHops},
	kindOf("ingress ing", true, kube.Ingresses.Of, ingressHops),
	kindOf("pod po", true, kube.Pods.Of, podHops),
	{strings.Fields("node no"), false, listed(kube.Nodes.Of), nodeHops},
	{strings.Fields("instance"), false, listed(aws.Instances.Of), instanceHops},
	{strings.Fields("nodegroup ng node-group group asg nodepool"), false, listGroups, groupHops},
	kindOf("persistentvolumeclaim pvc claim", true, kube.Claims.Of, claimHops),
	kindOf("certificate cert", true, kube.ManagedCertificates.Of, certificateHops),
	kindOf("subnet", false, aws.Subnets.Of, subnetHops),
	kindOf("securitygroup sg security-group", false, aws.SecurityGroups.Of, securityGroupHops),
	kindOf("vpc", false, aws.VPCs.Of, vpcHops),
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
	if len(hostsBySubject(s)[subject]) > 0 {
		return machineNamed(s, subject).hops()
	}
	return []Hop{{Name: name, Subjects: []string{subject}}}
}

// concerns reports whether a finding is on the subject. Subnets and security groups are mostly in the evidence.
func concerns(f check.Finding, subject string) bool {
	if kind, id, _ := strings.Cut(subject, "/"); (kind == "securitygroup" || kind == "subnet") && mentions(f, id) {
		return true
	}
	return Scope{Subjects: []string{subject}}.takes(f)
}

func mentions(f check.Finding, word string) bool {
	return slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return prose.HasWord(e.Fact, word) || prose.HasWord(e.Value, word) })
}
