// Package pulls says which machines pull which images from ECR, and whether AWS lets them. The kubelet's credential provider
// signs in as the machine, so a pod's own role has no part in it.
package pulls

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{access.Needs, access.RepositoryNeeds, kube.StatefulSets, kube.ServiceAccounts}

// A Pull is one image, as machines that AWS cannot tell apart pull it for one workload.
type Pull struct {
	// For is the workload, a pod that has none, or the group whose next nodes pull the image of a DaemonSet.
	For subject.Ref
	// Pods holds those that exist.
	Pods []*kube.Pod
	// Gap is set if it is not known what is pulled. The fields below it then mean nothing.
	Gap *fact.Gap

	Actor      *access.Actor
	Repository Repository
	// Image shows the image, and whose it is.
	Image fact.Evidence

	hasSecret bool
	// doubt is set if the actor may not be the one that signs in. What it may pull is then fine, and the rest is unknown.
	doubt *fact.Gap
}

// Subjects returns what it is for, and its pods.
func (p *Pull) Subjects() subject.Refs {
	return append(subject.List(p.For), xslices.Remove(subject.Of(p.Pods), p.For)...)
}

// RoleFacts shows how the machine of its first pod comes by its role.
func (p *Pull) RoleFacts(s *snapshot.Snapshot) fact.EvidenceList {
	if len(p.Pods) > 0 && p.Pods[0].Node != "" {
		return access.OfNode(s, p.Pods[0].Node).Facts
	}
	return p.Actor.Facts
}

// All returns the pulls for the pods that have not finished, for those that a change will make, and for the groups' next nodes.
var All = snapshot.Derive(func(s *snapshot.Snapshot) []*Pull {
	l := &lister{s: s, repositories: map[string]fact.Fact[Repository]{}, pulls: map[pullKey]*Pull{}}
	pods := xslices.Filter(kube.Pods.Seen(s), func(pod *kube.Pod) bool {
		return !pod.Finished && !pod.Deleting && l.mayPull(access.Present(pod))
	})
	planned := xslices.Filter(plannedPods(s), l.mayPull)
	actors := actorsBeneath(s, pods, planned)
	for _, pod := range pods {
		l.add(pod.Lasting(), access.Present(pod), actors[homeOf(pod)], pod)
	}
	for _, pod := range planned {
		l.add(pod.Subject, pod, actors[pod.Subject], nil)
	}
	l.addNextNodes()
	return l.all
})

// Lists returns the gap of each list that may hold further pulls.
func Lists(s *snapshot.Snapshot) []*fact.Gap {
	return append(hosts.GroupLists(s), kube.Pods.Unlisted(s), kube.DaemonSets.Unlisted(s))
}

// Policies returns the ARNs of the roles and repositories that Judge will ask about.
func Policies(s *snapshot.Snapshot) (arns []string) {
	for _, p := range All(s) {
		if p.Gap != nil || p.hasSecret {
			continue
		}
		if arns = append(arns, p.Actor.Roles()...); !p.Repository.IsOfEKS() {
			arns = append(arns, p.Repository.ARN())
		}
	}
	return xslices.SortedSet(arns)
}

// plannedPods returns the next pod of each workload that a change leaves without any to go by.
func plannedPods(s *snapshot.Snapshot) (pods []access.Pod) {
	for _, rollout := range kube.Rollouts.Seen(s) {
		if rollout.Template != nil && rollout.IsUnplaced {
			pods = append(pods, access.Next(s, rollout.Subject, rollout.Template))
		}
	}
	return pods
}

// homeOf returns what a pod shares with those that get the same machines: its node, or until it has one its controller.
func homeOf(pod *kube.Pod) subject.Ref {
	switch {
	case pod.Node != "":
		return kube.Nodes.Ref(pod.Node)
	case pod.Owner == subject.Ref{}:
		return pod.Subject()
	}
	return pod.Owner.Type.Of(pod.Namespace + "/" + pod.Owner.Name)
}

// actorsBeneath returns the actors of each home and of each planned pod. It asks about one pod for each.
func actorsBeneath(s *snapshot.Snapshot, pods []*kube.Pod, planned []access.Pod) map[subject.Ref][]*access.Actor {
	samples, isSampled := slices.Clone(planned), map[subject.Ref]bool{}
	for _, pod := range pods {
		if home := homeOf(pod); !isSampled[home] {
			sample := access.Present(pod)
			sample.Subject, isSampled[home] = home, true
			samples = append(samples, sample)
		}
	}
	actors := access.Beneath(s, samples...)
	return xslices.GroupByEach(actors, func(a *access.Actor) []subject.Ref { return a.Subjects })
}

// A lister makes one Pull of all that are alike.
type lister struct {
	s            *snapshot.Snapshot
	repositories map[string]fact.Fact[Repository]
	pulls        map[pullKey]*Pull
	all          []*Pull
}

type pullKey struct {
	subject subject.Ref
	question
	isUnknown, isInDoubt bool
}

func (l *lister) repositoryOf(image string) fact.Fact[Repository] {
	found, ok := l.repositories[image]
	if !ok {
		found = repositoryOf(l.s, image)
		l.repositories[image] = found
	}
	return found
}

func imagesOf(pod access.Pod) []string {
	images := xslices.Map(pod.Containers, func(c kube.Container) string { return c.Image })
	return append(images, cmp.Or(pod.Access.Or(nil), &kube.PodAccess{}).InitImages...)
}

func (l *lister) mayPull(pod access.Pod) bool {
	return pod.Access.Gap() != nil ||
		slices.ContainsFunc(imagesOf(pod), func(image string) bool { return !l.repositoryOf(image).IsAbsent() })
}

// add notes the pulls of a pod. present is nil for one that is yet to be made.
func (l *lister) add(ref subject.Ref, pod access.Pod, actors []*access.Actor, present *kube.Pod) {
	if gap := pod.Access.Gap(); gap != nil {
		l.put(Pull{For: ref, Gap: gap}, present)
		return
	}
	secret := hasSecret(l.s, pod)
	doubt := secret.Gap()
	if pod.Node == "" && ref.Type != kube.DaemonSets.Spec().Subject && pod.Subject.Type != kube.DaemonSets.Spec().Subject {
		doubt = fact.FirstGap(doubt, fargate.Unlisted(l.s))
	}
	for _, image := range imagesOf(pod) {
		found := l.repositoryOf(image)
		if found.Gap() != nil {
			l.put(Pull{For: ref, Gap: found.Gap()}, present)
		}
		repository, ok := found.Get()
		for i := 0; ok && i < len(actors); i++ {
			pull := l.put(
				Pull{For: ref, Actor: actors[i], Repository: repository, hasSecret: secret.Is(true), doubt: doubt},
				present,
			)
			if pull.Image.Value == "" {
				owner := pod.Subject
				if present != nil {
					owner = ref
				}
				pull.Image = fact.Shows("image of "+owner.String(), image, pod.From)
			}
		}
	}
}

func (l *lister) put(p Pull, pod *kube.Pod) *Pull {
	key := pullKey{p.For, question{p.Actor, p.Repository, p.hasSecret}, p.Gap != nil, p.doubt != nil}
	pull := l.pulls[key]
	if pull == nil {
		pull = new(p)
		l.pulls[key], l.all = pull, append(l.all, pull)
	}
	if pod != nil && (len(pull.Pods) == 0 || pull.Pods[len(pull.Pods)-1] != pod) {
		pull.Pods = append(pull.Pods, pod)
	}
	return pull
}

// hasSecret reports whether a pod has a pull secret. One that is yet to be made gets those of its ServiceAccount.
func hasSecret(s *snapshot.Snapshot, pod access.Pod) fact.Fact[bool] {
	if own := pod.Access.Or(nil); (own != nil && own.HasPullSecret) || !pod.IsToCome {
		return fact.Of(own != nil && own.HasPullSecret)
	}
	return fact.Then(kube.ServiceAccounts.Get(s, pod.Account), func(account *kube.ServiceAccount) fact.Fact[bool] {
		return account.HasPullSecret.Fact(account.From)
	})
}
