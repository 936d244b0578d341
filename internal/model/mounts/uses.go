package mounts

import (
	"fmt"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/fargate"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	TargetNeeds, aws.AccessPoints, aws.FileSystemPolicies, kube.StatefulSets,
	fleets.Needs, reach.BeyondVPC, placement.Needs, fargate.Needs, access.Needs,
}

// A Use is one workload's use of one claim.
type Use struct {
	// Workload is the pod itself, for one that has none.
	Workload subject.Ref
	Claim    string
	// Mount is never absent.
	Mount fact.Fact[Mount]
	// Pods is empty if they are yet to be made from Template, which is otherwise nil.
	Pods     []*kube.Pod
	Template *kube.Workload
}

// Uses returns those of the claims that are, or may be, of EFS.
var Uses = snapshot.Derive(func(s *snapshot.Snapshot) (all []*Use) {
	type key struct {
		workload subject.Ref
		claim    string
	}
	known := map[key]*Use{}
	useOf := func(workload subject.Ref, claim string) *Use {
		if known[key{workload, claim}] == nil {
			use := &Use{Workload: workload, Claim: claim, Mount: Of(s, claim)}
			known[key{workload, claim}], all = use, append(all, use)
		}
		return known[key{workload, claim}]
	}
	for _, pod := range kube.Pods.Seen(s) {
		for _, claim := range claimsOf(s, pod) {
			if !Of(s, claim).IsAbsent() {
				use := useOf(pod.Lasting(), claim)
				use.Pods = append(use.Pods, pod)
			}
		}
	}
	for _, rollout := range kube.Rollouts.Seen(s) {
		for _, claim := range claimsToCome(s, rollout) {
			if Of(s, claim).IsAbsent() {
				continue
			}
			if use := useOf(rollout.Subject, claim); use.Pods == nil {
				use.Template = rollout.Template
			}
		}
	}
	return all
})

// claimsOf takes those of a pod that a change replaces from its new template, but for the ones that were made for the pod.
func claimsOf(s *snapshot.Snapshot, pod *kube.Pod) []string {
	if pod.Finished || pod.Deleting {
		return nil
	}
	if pod.Exists() {
		return pod.Claims
	}
	rollout, ok := kube.Rollouts.Find(s, pod.Lasting().String())
	if !ok || rollout.Template == nil {
		return pod.Claims
	}
	own := xslices.Filter(pod.Claims, func(key string) bool { return strings.Contains(key, pod.Name) })
	return xslices.Distinct(append(own, namedClaims(rollout.Template)...))
}

func namedClaims(w *kube.Workload) []string {
	hosting := w.Hosting.Fact(w.From).Or(nil)
	if hosting == nil {
		return nil
	}
	return xslices.Map(hosting.ClaimNames, func(name string) string { return w.Namespace + "/" + name })
}

// claimsToCome returns those of a workload's new pods. A StatefulSet's first pod stands for all.
func claimsToCome(s *snapshot.Snapshot, rollout *kube.Rollout) []string {
	if rollout.Template == nil || !rollout.IsUnplaced {
		return nil
	}
	claims := namedClaims(rollout.Template)
	if set, ok := kube.StatefulSets.Find(s, rollout.Subject.Key()); ok && rollout.Subject == kube.StatefulSets.Ref(set.Key()) {
		for _, template := range set.Templates {
			claims = append(claims, fmt.Sprintf("%s-%s-%d", template.Key(), set.Name, set.FirstOrdinal))
		}
	}
	return claims
}

// Placed returns the pods that have a node.
func (u *Use) Placed() []*kube.Pod {
	return xslices.Filter(u.Pods, func(pod *kube.Pod) bool { return pod.Node != "" })
}

// FileSystems returns the ids of those that are in use.
func FileSystems(s *snapshot.Snapshot) []string {
	ids := xslices.Map(Uses(s), func(u *Use) string { return u.Mount.Or(Mount{}).FileSystem })
	return xslices.Remove(xslices.SortedSet(ids), "")
}
