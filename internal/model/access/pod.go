package access

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Pod is one that exists, or the next one of a workload or a ServiceAccount.
type Pod struct {
	Subject subject.Ref
	// Account is its ServiceAccount's key.
	Account string
	// Containers may be narrowed to the one that makes the calls.
	Containers  []kube.Container
	Access      fact.Fact[*kube.PodAccess]
	HostNetwork bool
	// Node is "" unless it has one. Placement then says which it may get.
	Node      string
	Placement kube.Placement
	// IsToCome is set if the webhook has yet to give it a role.
	IsToCome bool
	From     fact.Origin

	audience string
	// isPart is set if it stands for the containers with one of several roles.
	isPart  bool
	hosting func() fact.Fact[fargate.Pod]
}

// Present returns a pod of the snapshot, which may be one that a change has made.
func Present(pod *kube.Pod) Pod {
	return Pod{
		Subject: pod.Subject(), Account: pod.Namespace + "/" + pod.ServiceAccount, Containers: pod.Containers,
		Access: pod.Access.Fact(pod.From), HostNetwork: pod.HostNetwork, Node: pod.Node, IsToCome: !pod.Exists(),
		Placement: ptr.Deref(pod.Placement, kube.Placement{}), From: pod.From, audience: pod.Audience,
		hosting: func() fact.Fact[fargate.Pod] { return fargate.OfPod(pod) },
	}
}

// Next returns the next pod of a workload.
func Next(s *snapshot.Snapshot, ref subject.Ref, w *kube.Workload) Pod {
	p := Pod{
		Subject: ref, Account: w.Namespace + "/" + w.ServiceAccount, Containers: w.Containers, Access: w.Access.Fact(w.From),
		HostNetwork: w.HostNetwork, Placement: w.Placement, IsToCome: true, From: w.From,
	}
	if ref.Type != kube.DaemonSets.Spec().Subject {
		p.hosting = func() fact.Fact[fargate.Pod] {
			return fargate.OfTemplate(s, placement.Template{Subject: ref, Workload: w})
		}
	}
	return p
}

// profile returns the Fargate profile that will take a pod which has no node.
func (p Pod) profile(s *snapshot.Snapshot) fact.Fact[*aws.FargateProfile] {
	if p.hosting == nil || (len(aws.FargateProfiles.Seen(s)) == 0 && fargate.Unlisted(s) == nil) {
		return fact.Absent[*aws.FargateProfile](fact.Origin{})
	}
	return fact.Then(p.hosting(), func(pod fargate.Pod) fact.Fact[*aws.FargateProfile] {
		if pod.Hosting != nil && pod.OnEC2 {
			return fact.Absent[*aws.FargateProfile](pod.From)
		}
		return fargate.Selecting(s, pod)
	})
}

// Running narrows the pod to the container of some software.
func (p Pod) Running(software kube.Software) Pod {
	p.Containers = xslices.Filter(p.Containers, func(c kube.Container) bool { return c.Software() == software })
	return p
}

func (p Pod) label() string {
	if p.Subject.Type == kube.Pods.Spec().Subject {
		return "pod " + p.Subject.Key()
	}
	return "the next pod of " + p.Subject.String()
}

// OfPods returns the actors that some pods are.
func OfPods(s *snapshot.Snapshot, pods ...Pod) []*Actor {
	return merge(xslices.FlatMap(xslices.FlatMap(pods, Pod.bySource), func(p Pod) []*Actor {
		own := ownRole(s, p)
		if own != nil && len(pods) == 1 && !p.IsToCome && own.tags != nil {
			own.tags[podNameTag] = p.Subject.Name
		}
		return xslices.Map(homesOf(s, p), func(h home) *Actor {
			a := new(*cmp.Or(own, &Actor{}))
			if own == nil {
				a = fallBack(s, p, h)
			}
			a.Subjects, a.Account = subject.List(p.Subject), credentials.AccountNamed(s, p.Account)
			a.node, a.place, a.IsOnHostNetwork = p.Node, h.place, p.HostNetwork
			a.Assumes = p.assumptions(a)
			return a
		})
	}))
}

// bySource returns the pod once for each role that its containers name. Those that name none beside one that does are left out,
// since a proxy that is added after the webhook has run makes no calls.
func (p Pod) bySource() []Pod {
	if len(p.Containers) < 2 || !p.sets(credentials.RoleVariable) {
		return []Pod{p}
	}
	byRole := xslices.GroupBy(p.Containers, func(c kube.Container) string { return c.Env[credentials.RoleVariable] })
	if len(byRole) == 1 {
		return []Pod{p}
	}
	var parts []Pod
	for role, containers := range xslices.InKeyOrder(byRole) {
		part := p
		if part.Containers, part.isPart = containers, true; role != "" || part.sets(credentials.KeyVariable) {
			parts = append(parts, part)
		}
	}
	return parts
}

func (p Pod) assumptions(a *Actor) (all []string) {
	if p.isPart {
		names := xslices.Map(p.Containers, func(c kube.Container) string { return c.Name })
		all = append(all, "The pod's containers differ, and only "+prose.List(names)+prose.Pick(len(names), " has", " have")+
			" role "+a.RoleName()+".")
	}
	if p.hasOptionalKey() {
		all = append(
			all,
			"The optional Secret that the EBS driver's chart names for "+credentials.KeyVariable+" is taken not to exist.",
		)
	}
	if extras := p.Access.Or(nil); a.Role != "" && extras != nil && p.isAmong(extras.WithSecret) {
		all = append(
			all,
			"The Secret under envFrom is taken to hold no "+credentials.KeyVariable+", which would come before the role.",
		)
	}
	return all
}

// hasOptionalKey reports whether it is the EBS driver as its chart makes it, which always refers to a Secret that few have.
func (p Pod) hasOptionalKey() bool {
	return credentials.Variable(p.Containers, credentials.KeyVariable) == redact.PerhapsSet &&
		kube.Running(p.Containers, kube.EBSDriver) != nil
}

func (p Pod) sets(variable string) bool { return credentials.Variable(p.Containers, variable) != "" }

func (p Pod) isAmong(containers []string) bool {
	return slices.ContainsFunc(p.Containers, func(c kube.Container) bool { return slices.Contains(containers, c.Name) })
}

// hidden returns the actor of a pod whose credentials come from something that is never read.
func (p Pod) hidden(source string) *Actor {
	return &Actor{
		Facts: fact.EvidenceList{fact.Shows("credentials of "+p.label(), source, p.From)},
		Gap:   fact.Need("whose credentials a pod gets from "+source, "run aws sts get-caller-identity in one of the pods"),
	}
}

// ownRole follows the SDKs' chain, which takes the first source that is set even if that then fails.
// It returns nil for a pod that is left with instance metadata.
func ownRole(s *snapshot.Snapshot, p Pod) *Actor {
	extras, gap := p.Access.Unpack()
	extras = cmp.Or(extras, &kube.PodAccess{})
	hasToken, hasAgent := p.sets(credentials.RoleVariable) && p.sets(credentials.TokenVariable), p.sets(credentials.AgentVariable)
	if p.sets(credentials.KeyVariable) && !p.hasOptionalKey() {
		return p.hidden(credentials.KeyVariable)
	}
	var next *Actor
	if isRebound(s, p.Account) || (p.IsToCome && !hasToken) {
		next = nextRole(s, p)
		hasToken, hasAgent = false, false
	}
	switch {
	case next != nil && next.Way == IRSA:
		return next
	case hasToken:
		return withToken(
			s,
			p,
			credentials.RoleVariable+" of "+p.label(),
			credentials.Variable(p.Containers, credentials.RoleVariable),
			p.audience,
			p.From,
		)
	case p.sets("AWS_PROFILE") || p.sets("AWS_SHARED_CREDENTIALS_FILE") || p.sets("AWS_CONFIG_FILE"):
		return p.hidden("AWS_PROFILE or a file of profiles")
	case p.isAmong(extras.WithFolder):
		return p.hidden("a mounted .aws folder")
	case next != nil:
		return next
	case hasAgent:
		return withAssociation(s, p, credentials.AssociationOf(s, p.Account))
	case gap != nil:
		return &Actor{Gap: gap}
	case p.isAmong(extras.WithSecret):
		return p.hidden("a Secret under envFrom, which may hold " + credentials.KeyVariable)
	}
	return nil
}

// isRebound reports whether a change gives a ServiceAccount another role, so that its present pods tell nothing of the next.
var isRebound = snapshot.DeriveBy(func(s *snapshot.Snapshot, key string) bool {
	if s.Before == nil {
		return false
	}
	was, is := kube.ServiceAccounts.Get(s.Before, key), kube.ServiceAccounts.Get(s, key)
	none := &kube.ServiceAccount{}
	wasAssociated, isAssociated := aws.Associations.Get(s.Before, key), aws.Associations.Get(s, key)
	return (was.Gap() == nil && was.Or(none).Role != is.Or(none).Role) || wasAssociated.IsKnown() != isAssociated.IsKnown()
})

// nextRole returns what the webhook will give a new pod, or nil for nothing.
func nextRole(s *snapshot.Snapshot, p Pod) *Actor {
	if association := credentials.AssociationOf(s, p.Account); !association.IsAbsent() {
		return withAssociation(s, p, association)
	}
	switch account, gap := kube.ServiceAccounts.Get(s, p.Account).Unpack(); {
	case gap != nil:
		return &Actor{Gap: gap}
	case account != nil && account.Role != "":
		return withToken(s, p, "role of ServiceAccount "+p.Account, account.Role, account.Audience, account.From)
	}
	return nil
}

func withToken(s *snapshot.Snapshot, p Pod, setting, role, audience string, from fact.Origin) *Actor {
	if role == redact.SetElsewhere || role == redact.PerhapsSet {
		return p.hidden("an " + credentials.RoleVariable + " that is set elsewhere")
	}
	return &Actor{
		Way: IRSA, Role: withPath(s, role), Facts: fact.EvidenceList{fact.Shows(setting, role, from).About(aws.RoleRef(role))},
		claim: credentials.NewClaim(credentials.AccountNamed(s, p.Account), role, audience, from),
	}
}

const podNameTag = "kubernetes-pod-name"

func withAssociation(s *snapshot.Snapshot, p Pod, found fact.Fact[*aws.Association]) *Actor {
	association, ok := found.Get()
	if !ok {
		return &Actor{Gap: fact.FirstGap(found.Gap(), credentials.NoAssociation)}
	}
	target, gap := association.Target.Fact(association.From).Unpack()
	if association.Role == "" || gap != nil {
		return &Actor{Gap: fact.FirstGap(gap, aws.Associations.GapForMore(s))}
	}
	a := &Actor{Way: PodIdentity, Role: withPath(s, cmp.Or(target, association.Role)), association: association}
	a.Facts.Add(fact.Shows("role of the association of "+p.Account, association.Role, association.From).
		About(aws.RoleRef(association.Role)))
	if target != "" {
		a.Facts.Add(fact.Shows("its target role", target, association.From).About(aws.RoleRef(target)))
	}
	if !association.Untagged {
		namespace, name, _ := strings.Cut(p.Account, "/")
		cluster := cmp.Or(association.Cluster, s.Name.Or(iam.Some))
		a.tags = map[string]string{
			"eks-cluster-arn": ARN(s, "eks", "cluster/"+cluster), "eks-cluster-name": cluster,
			"kubernetes-namespace": namespace, "kubernetes-service-account": name,
			podNameTag: iam.Some, "kubernetes-pod-uid": iam.Some,
		}
	}
	return a
}

// fallBack returns the actor of a pod that asks instance metadata.
func fallBack(s *snapshot.Snapshot, p Pod, h home) *Actor {
	a := &Actor{Way: Fallback, session: h.session}
	a.Facts.Show("role of "+p.label(), "none of its own", p.From)
	var metadata credentials.Step
	switch {
	case h.isFargate:
		metadata.Problem = credentials.OnFargate
	case h.node != "":
		metadata = credentials.MetadataOn(s, h.node, p.HostNetwork)
	case !p.HostNetwork:
		metadata.Gap = fact.FirstGap(h.Gap, fact.Need("the node that a pod gets", "check again once it has one"))
	}
	a.Facts.Add(metadata.Facts...)
	switch {
	case metadata.Problem != "":
		a.Lack = lacks[metadata.Problem]
	case metadata.Gap != nil:
		a.Gap = metadata.Gap
	case credentials.HasMetadataProxy(s) && !p.HostNetwork:
		a.Gap = credentials.ProxyGap
	default:
		a.Role, a.Gap, a.Lack = h.Role, h.Gap, h.Lack
		a.Facts.Add(h.Facts...)
	}
	return a
}

var lacks = map[credentials.Problem]string{
	credentials.OneHop:      "it has no role, and a hop limit of 1 keeps it from its node's",
	credentials.MetadataOff: "it has no role, and its node has instance metadata turned off",
	credentials.OnFargate:   "it has no role, and Fargate has no instance metadata",
}
