package access

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Caller is the subject for the credentials with which AWS was read.
var Caller = subject.Ref{Type: "caller"}

// The types of a subject whose name is the ARN of a role or a session, and of one whose name is that of the account's own role.
const (
	principalType subject.Type = "principal"
	roleType      subject.Type = "role"
)

var (
	principalForm = regexp.MustCompile(`^arn:aws[a-z-]*:(?:iam::\d{12}:(?:role|user)|sts::\d{12}:assumed-role)/[\w+=,.@/-]+$`)
	roleForm      = regexp.MustCompile(`^role/[\w+=,.@/-]*[\w+=,.@-]$`)
)

// ParsePrincipal returns the subject for "caller", an ARN or role/NAME, and the zero value for any other text.
func ParsePrincipal(text string) (subject.Ref, error) {
	switch {
	case text == string(Caller.Type):
		return Caller, nil
	case roleForm.MatchString(text):
		return subject.Ref{Type: roleType, Name: aws.NameInARN(text)}, nil
	case !strings.HasPrefix(text, "arn:"):
		return subject.Ref{}, nil
	case !principalForm.MatchString(text):
		return subject.Ref{}, fmt.Errorf("%q is no role; give it as arn:aws:iam::111122223333:role/NAME", text)
	}
	return subject.Ref{Type: principalType, Name: text}, nil
}

// Spell returns a subject as a user would type it.
func Spell(ref subject.Ref) string {
	switch ref.Type {
	case Caller.Type:
		return string(ref.Type)
	case principalType:
		return ref.Name
	}
	return ref.String()
}

// Shown returns a subject as reports name it.
func Shown(ref subject.Ref) subject.Ref {
	switch {
	case ref == Caller:
		return Caller.Type.Of("self")
	case ref.Type != principalType:
		return ref
	case strings.Contains(ref.Name, ":assumed-role/"):
		return roleType.Of(strings.Split(ref.Name, "/")[1])
	}
	return RoleSubject(ref.Name)
}

// RoleSubject returns the role or user with an ARN as reports name it.
func RoleSubject(arn string) subject.Ref {
	sort, _, _ := strings.Cut(aws.ParseARN(arn).Resource, "/")
	return subject.Ref{Type: subject.Type(sort), Name: aws.NameInARN(arn)}
}

// Kinds holds those whose objects make calls.
var Kinds = []snapshot.Kind{
	kube.Pods, kube.Deployments, kube.DaemonSets, kube.StatefulSets, kube.ServiceAccounts,
	kube.Nodes, aws.Instances, aws.NodeGroups, kube.NodePools, aws.FargateProfiles,
}

var podsByWorkload = snapshot.Index(currentPods, (*kube.Pod).Lasting)

// Of returns the actors that a subject stands for, and none if nothing that was read has that name.
func Of(s *snapshot.Snapshot, ref subject.Ref) []*Actor {
	is := func(kind snapshot.Kind) bool { return ref.Type == kind.Spec().Subject }
	switch {
	case ref == Caller:
		return []*Actor{OfCaller(s)}
	case ref.Type == principalType:
		return []*Actor{OfRole(s, ref.Name)}
	case ref.Type == roleType:
		return []*Actor{OfRole(s, RoleNamed(s, ref.Name))}
	case is(kube.Pods):
		if pod, ok := kube.Pods.Find(s, ref.Key()); ok {
			return OfPods(s, Present(pod))
		}
	case is(kube.Deployments), is(kube.DaemonSets), is(kube.StatefulSets):
		return ofWorkload(s, ref)
	case is(kube.ServiceAccounts):
		return ofAccount(s, ref)
	case is(aws.FargateProfiles):
		if profile, ok := aws.FargateProfiles.Find(s, ref.Key()); ok {
			return merge(OfProfile(s, profile))
		}
	default:
		return OfHosts(s, hostsOf(s, ref)...)
	}
	return nil
}

// ofWorkload goes by the pods that run, which may be older than their ServiceAccount's role.
func ofWorkload(s *snapshot.Snapshot, ref subject.Ref) []*Actor {
	var template *kube.Workload
	switch _, record, _ := s.Lookup(ref); w := record.(type) {
	case *kube.Workload:
		template = w
	case *kube.StatefulSet:
		template = w.Pods.Fact(w.From).Or(nil)
	}
	pods, unlisted := podsByWorkload(s, ref), kube.Pods.In(s, ref.Namespace).Gap()
	actors := OfPods(s, xslices.Map(pods, Present)...)
	switch {
	case len(pods) == 0 && template == nil:
		return nil
	case len(pods) == 0 && (unlisted == nil || template.Proposed):
		return OfPods(s, Next(s, ref, template))
	case unlisted != nil:
		return append(actors, &Actor{Subjects: subject.List(ref), Gap: unlisted})
	}
	return actors
}

func ofAccount(s *snapshot.Snapshot, ref subject.Ref) []*Actor {
	account := credentials.AccountNamed(s, ref.Key())
	if len(account.Pods) > 0 {
		return OfPods(s, xslices.Map(account.Pods, Present)...)
	}
	from := s.Origin(kube.ServiceAccounts, account.Key)
	_, isRead := kube.ServiceAccounts.Find(s, account.Key)
	if _, isAssociated := aws.Associations.Find(s, account.Key); !isRead && !isAssociated {
		return nil
	}
	return OfPods(s, Pod{Subject: ref, Account: account.Key, Access: fact.Of[*kube.PodAccess](nil), IsToCome: true, From: from})
}

func allHosts(s *snapshot.Snapshot) []*hosts.Host {
	return slices.Concat(hosts.All(s), hosts.Managed(s))
}

// hostsOf returns a machine, or a group's machines and its next one.
func hostsOf(s *snapshot.Snapshot, ref subject.Ref) []*hosts.Host {
	isGroup := ref == aws.NodeGroups.Ref(ref.Name) || ref == kube.NodePools.Ref(ref.Name)
	var class subject.Ref
	if pool, ok := kube.NodePools.Find(s, ref.Name); ok && isGroup {
		class = kube.NodeClasses.Ref(pool.Class)
	}
	return xslices.Filter(allHosts(s), func(h *hosts.Host) bool {
		isMember := isGroup && !h.Next && h.Group == ref.Name
		return isMember || h.Subject == ref || h.Subject == class || aws.Instances.Ref(h.InstanceID()) == ref
	})
}

// Workloads returns the actor's subjects, with each pod's workload in the place of the pod.
func (a *Actor) Workloads(s *snapshot.Snapshot) subject.Refs {
	return kube.LastingOf(s, a.Subjects)
}
