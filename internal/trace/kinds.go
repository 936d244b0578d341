package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A kind is the first part of a subject.
type kind struct {
	snapshot.Kind
	// aliases holds what people type for it besides its own word. Plurals are understood too.
	aliases []string
	// list returns the keys that were read, and the gap if the namespace may hold more.
	list func(s *snapshot.Snapshot, namespace string) ([]string, *fact.Gap)
	hops func(s *snapshot.Snapshot, key string) []Hop
}

// word returns what its subjects begin with.
func (k *kind) word() subject.Type { return k.Spec().Subject }

func listed[T snapshot.Record](of *snapshot.KindOf[T]) func(*snapshot.Snapshot, string) ([]string, *fact.Gap) {
	return func(s *snapshot.Snapshot, namespace string) ([]string, *fact.Gap) {
		if namespace == "" {
			return of.Keys(s), of.Unlisted(s)
		}
		return of.Keys(s), of.In(s, namespace).Gap()
	}
}

// kindOf returns the kind whose records a table holds. A finding can name one that was not read, which has only its findings to
// show.
func kindOf[T snapshot.Record](of *snapshot.KindOf[T], hops func(*snapshot.Snapshot, T) []Hop, aliases ...string) *kind {
	return &kind{of, aliases, listed(of), func(s *snapshot.Snapshot, key string) []Hop {
		record, gap := of.Require(s, key).Unpack()
		if gap != nil {
			return []Hop{{Name: string(of.Spec().Subject), Subjects: subject.List(of.Ref(key)), Gap: gap}}
		}
		return hops(s, record)
	}}
}

// kinds lists those that have a path of their own. Whatever else a finding names can be asked for too.
var kinds = []*kind{
	{kube.Services, []string{"svc"}, listed(kube.Services), serviceHops},
	kindOf(kube.Ingresses, ingressHops, "ing"),
	kindOf(kube.Pods, podHops, "po"),
	{kube.Nodes, []string{"no"}, listed(kube.Nodes), nodeHops},
	{aws.Instances, nil, listed(aws.Instances), instanceHops},
	{aws.NodeGroups, []string{"ng", "node-group", "group", "asg", "nodepool"}, listGroups, groupHops},
	kindOf(kube.Claims, claimHops, "pvc", "claim"),
	kindOf(kube.ManagedCertificates, certificateHops, "cert"),
	kindOf(aws.Subnets, subnetHops),
	kindOf(aws.SecurityGroups, securityGroupHops, "sg", "security-group"),
	kindOf(aws.VPCs, vpcHops),
}

// kindNamed takes kubectl's forms too, such as Services and ingress.networking.k8s.io.
func kindNamed(typed subject.Type) *kind {
	word, _, _ := strings.Cut(strings.ToLower(string(typed)), ".")
	isTyped := func(name string) bool { return word == name || word == name+"s" || word == name+"es" }
	k, _ := xslices.Find(kinds, func(k *kind) bool {
		return isTyped(string(k.word())) || slices.ContainsFunc(k.aliases, isTyped)
	})
	return k
}

func hopsOf(s *snapshot.Snapshot, ref subject.Ref) []Hop {
	if k := kindNamed(ref.Type); k != nil {
		return k.hops(s, ref.Key())
	}
	if len(hostsBySubject(s, ref)) > 0 {
		return machineNamed(s, ref).hops()
	}
	return []Hop{{Name: cmp.Or(string(ref.Type), ref.Name), Subjects: subject.List(ref)}}
}

// concerns reports whether a finding is on the subject. Subnets and security groups are mostly in the evidence.
func concerns(f check.Finding, ref subject.Ref) bool {
	return f.HasSubject(ref) || ((ref.Type == "securitygroup" || ref.Type == "subnet") && f.Shows(ref.Key()))
}
