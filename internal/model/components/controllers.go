package components

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/autoscaler"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	failures.PodNeeds,
	targets.Needs,
	lbowner.Needs,
	kube.ConfigMaps,
	kube.NodePools,
	kube.Claims,
	kube.Volumes,
	kube.StorageClasses,
	aws.ScalingGroups,
	aws.AddOns,
	aws.FargateProfiles,
}

// Controllers lists those whose work is known.
var Controllers = []kube.Software{kube.LoadBalancerController, kube.Karpenter, kube.Autoscaler, kube.EBSDriver, kube.EFSDriver}

// Controller returns one of Controllers. It is down when no replica is Ready, and it has work.
var Controller = snapshot.DeriveBy(func(s *snapshot.Snapshot, software kube.Software) fact.Fact[Component] {
	found := judgeController(s, software)
	c, isKnown := found.Get()
	if found.IsAbsent() || (isKnown && !c.IsBroken()) {
		return found
	}
	work := workOf(s, software)
	switch {
	case work.IsAbsent():
		return unneeded()
	case !isKnown:
		return found
	}
	return fact.Map(work, func(shown fact.Evidence) Component {
		c.Evidence = append(slices.Clip(c.Evidence), shown)
		if len(c.Subjects) == 0 {
			c.Subjects = shown.Refs
		}
		return c
	})
})

func judgeController(s *snapshot.Snapshot, software kube.Software) fact.Fact[Component] {
	c := Component{Software: software, Hop: hop.Controller}
	isDriver := software == kube.EBSDriver || software == kube.EFSDriver
	// A driver's node plugin has the image of its controller.
	pods := xslices.Without(controllers.PodsOf(s, software), func(pod *kube.Pod) bool { return isDriver && pod.IsOfDaemonSet() })
	if len(pods) > 0 {
		return c.withPods(s, pods, kube.Pods.Unlisted(s))
	}
	workloads := controllers.DeploymentsOf(s, software)
	if len(workloads) > 0 {
		w, _ := xslices.Find(workloads, func(w *kube.Workload) bool { return !w.Idle })
		return c.withoutPods(s, cmp.Or(w, workloads[0]))
	}
	installed := controllers.Of(s, software)[0].Installed
	switch gap := fact.FirstGap(installed.Gap(), kube.Deployments.Unresolved(s)); {
	case gap != nil:
		return unknown(gap)
	case s.Before != nil && len(controllers.DeploymentsOf(s.Before, software)) > 0:
		was := controllers.DeploymentsOf(s.Before, software)[0]
		return c.removed(s, kube.Deployments.Ref(was.Key()), was.From)
	case isDriver && installed.IsKnown() && fact.FirstGap(kube.Deployments.Unlisted(s), kube.Pods.Unlisted(s)) != nil:
		return unknown(fact.FirstGap(kube.Deployments.Unlisted(s), kube.Pods.Unlisted(s)))
	case isDriver || installed.IsKnown(): // csi-driver-missing speaks of a driver that was never there
		return unneeded()
	}
	return c.as(Missing, fact.ShowsAbsence(string(software), "not installed", installed.From()))
}

// workOf shows one thing that needs a controller. It is absent if nothing does.
func workOf(s *snapshot.Snapshot, software kube.Software) fact.Fact[fact.Evidence] {
	var work fact.EvidenceList
	var gap *fact.Gap
	add := func(ref subject.Ref, from fact.Origin) {
		work.Add(fact.Shows("needed by", ref.String(), from).About(ref))
	}
	// What is left of a controller that is proved absent counts only if it was read.
	unlisted := func(gaps ...*fact.Gap) *fact.Gap {
		first := fact.FirstGap(gaps...)
		if first == nil || first.Tried || !controllers.Of(s, software)[0].Installed.IsAbsent() {
			return first
		}
		return kube.Deployments.Unlisted(s) // one that is scaled to zero has no pod
	}
	switch software {
	case kube.LoadBalancerController:
		gap = unlisted(kube.Services.Unlisted(s), kube.Ingresses.Unlisted(s), kube.Bindings.Unlisted(s))
		gap = fact.FirstGap(gap, unlisted(lbowner.UnlistedGateways(s)...))
		for _, r := range lbowner.Requests(s) {
			if r.Owner == lbowner.Undecided && r.HasAddress() { // someone has made its load balancer
				gap = fact.FirstGap(gap, r.Gap)
			} else if r.Owner == lbowner.Undecided {
				gap = fact.FirstGap(gap, unlisted(r.Gap))
			} else if isOwnedByController(r) {
				add(r.Subjects[0], r.Controller.Installed.From())
			}
		}
		for _, binding := range kube.Bindings.Seen(s) {
			if _, isOfAutoMode := kube.AutoModeBindings.Find(s, binding.Key()); !isOfAutoMode && !binding.Deleting {
				add(kube.Bindings.Ref(binding.Key()), binding.From)
			}
		}
	case kube.Karpenter:
		gap = unlisted(kube.NodePools.Unlisted(s))
		for _, pool := range xslices.Without(kube.NodePools.Seen(s), (*kube.NodePool).IsAutoMode) {
			add(kube.NodePools.Ref(pool.Name), pool.From)
		}
	case kube.Autoscaler:
		gap = autoscaler.Unread(s)
		for _, group := range xslices.Filter(autoscaler.Groups(s), (*autoscaler.Group).IsDiscovered) {
			add(group.Subject(), group.From)
		}
	default:
		gap = unlisted(kube.Claims.Unlisted(s), kube.Pods.Unlisted(s))
		for _, claim := range kube.Claims.Seen(s) {
			driver, own := volumes.DriverOf(s, claim).Unpack()
			gap = fact.FirstGap(gap, unlisted(own))
			// EFS needs its controller only to make volumes. EBS needs it to attach them too.
			isDone := claim.Bound && software == kube.EFSDriver
			if volumes.Software[driver.Name] == software && !isDone && len(volumes.Users(s, claim)) > 0 {
				add(claim.Subject(), claim.From)
			}
		}
	}
	if len(work) > 0 {
		return fact.Of(work[0])
	} else if gap != nil {
		return fact.Unknown[fact.Evidence](gap)
	}
	return fact.Absent[fact.Evidence](fact.Origin{})
}

// isOwnedByController counts a request that would be the controller's if that ran.
func isOwnedByController(r *lbowner.Request) bool {
	isIdleOwner := r.Owner == lbowner.Nobody && r.Controller.Idle && r.Controller.Container != nil &&
		r.Controller.Container.IsLoadBalancerController()
	return len(r.Subjects) > 0 && (r.Owner == lbowner.LoadBalancerController || isIdleOwner)
}
