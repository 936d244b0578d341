package trace

import (
	"cmp"
	"regexp"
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
	// yields is above 0 for a kind whose objects often share their names with others. A bare name means the kind that yields least.
	yields int
	list   lister
	hops   func(c Checked, key string) []Hop
}

// A lister returns the keys that were read, and the gap if the namespace may hold more.
type lister func(s *snapshot.Snapshot, namespace string) ([]string, *fact.Gap)

// word returns what its subjects begin with.
func (k *kind) word() subject.Type { return k.Spec().Subject }

func listed[T snapshot.Record](of *snapshot.KindOf[T]) lister {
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
	return kindBy(of, listed(of), func(s *snapshot.Snapshot, key string) []Hop {
		record, gap := of.Require(s, key).Unpack()
		if gap != nil {
			return []Hop{{Name: string(of.Spec().Subject), Subjects: subject.List(of.Ref(key)), Gap: gap}}
		}
		return hops(s, record)
	}, aliases...)
}

// kindBy returns a kind whose hops need no record of the object itself.
func kindBy(of snapshot.Kind, list lister, hops func(*snapshot.Snapshot, string) []Hop, aliases ...string) *kind {
	return &kind{Kind: of, aliases: aliases, list: list, hops: func(c Checked, key string) []Hop { return hops(c.Snapshot, key) }}
}

func (k *kind) yielding(rank int) *kind {
	k.yields = rank
	return k
}

// kinds lists those that have a path of their own. Whatever else a finding names can be asked for too.
var kinds = []*kind{
	kindBy(kube.Services, listed(kube.Services), serviceHops, "svc"),
	kindOf(kube.Ingresses, ingressHops, "ing"),
	kindOf(kube.Gateways, gatewayHops, "gtw", "gw"),
	kindOf(kube.HTTPRoutes, routeHops).yielding(1),
	kindOf(kube.GRPCRoutes, routeHops).yielding(1),
	kindOf(kube.TLSRoutes, routeHops).yielding(1),
	kindOf(kube.TCPRoutes, routeHops).yielding(1),
	kindOf(kube.UDPRoutes, routeHops).yielding(1),
	kindOf(kube.Pods, podHops, "po"),
	workloadKind(kube.Deployments, "deploy"),
	workloadKind(kube.DaemonSets, "ds"),
	workloadKind(kube.StatefulSets, "sts"),
	{Kind: kube.ServiceAccounts, aliases: []string{"sa"}, yields: 3, list: listAccounts, hops: accountHops},
	kindBy(kube.Nodes, listed(kube.Nodes), nodeHops, "no"),
	kindBy(aws.Instances, listed(aws.Instances), instanceHops),
	kindBy(aws.NodeGroups, listGroups, groupHops, "ng", "node-group", "group", "asg"),
	kindOf(kube.NodePools, poolHops).yielding(1),
	kindOf(kube.NodeClasses, nodeClassHops, "ec2nc", "nodeclass").yielding(2),
	kindOf(kube.NodeClaims, nodeClaimHops),
	kindOf(kube.Claims, claimHops, "pvc", "claim"),
	kindOf(kube.ManagedCertificates, certificateHops, "cert"),
	{Kind: aws.AddOns, aliases: []string{"add-on"}, yields: 2, list: listed(aws.AddOns), hops: addOnHops},
	kindOf(aws.FargateProfiles, fargateProfileHops, "fargate-profile").yielding(2),
	kindOf(aws.EKSClusters, clusterHops).yielding(2),
	kindOf(aws.Subnets, subnetHops),
	kindOf(aws.SecurityGroups, securityGroupHops, "sg", "security-group"),
	kindOf(aws.VPCs, vpcHops),
}

var apiGroup = regexp.MustCompile(`^$|(?:^|\.)(?:v1|apps|extensions|k8s\.io|k8s\.aws|karpenter\.sh|cert-manager\.io)\.?$`)

// kindNamed takes kubectl's forms too, such as Services and ingress.networking.k8s.io.
func kindNamed(typed subject.Type) *kind {
	word, group, _ := strings.Cut(strings.ToLower(string(typed)), ".")
	if !apiGroup.MatchString(group) {
		return nil // a host name, such as service.example.com
	}
	isTyped := func(name string) bool { return word == name || word == name+"s" || word == name+"es" }
	k, _ := xslices.Find(kinds, func(k *kind) bool {
		return isTyped(string(k.word())) || slices.ContainsFunc(k.aliases, isTyped)
	})
	return k
}

func hopsOf(c Checked, ref subject.Ref) []Hop {
	if k := kindNamed(ref.Type); k != nil {
		return k.hops(c, ref.Key())
	}
	if len(hostsBySubject(c.Snapshot, ref)) > 0 {
		return machineNamed(c.Snapshot, ref).hops()
	}
	return []Hop{{Name: cmp.Or(string(ref.Type), ref.Name), Subjects: subject.List(ref)}}
}

// concerns reports whether a finding is on the subject. Subnets and security groups are mostly in the evidence.
func concerns(f check.Finding, ref subject.Ref) bool {
	return f.HasSubject(ref) || ((ref.Type == "securitygroup" || ref.Type == "subnet") && f.Shows(ref.Key()))
}
