package failures

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is all that the model reads.
var Needs = snapshot.Inputs{
	PodNeeds, GroupNeeds, hosts.Needs, targets.PoolNeeds, kube.Claims, kube.Volumes, kube.StorageClasses, kube.NodeClaims,
	kube.ManagedCertificates, kube.Challenges, aws.AddOns, aws.FargateProfiles,
}

// An Object is one that can fail, with its failures.
type Object struct {
	Ref subject.Ref
	Found
}

// Subjects returns the object's own.
func (o Object) Subjects() subject.Refs { return subject.List(o.Ref) }

// All returns what can fail, but for the pods that are Ready. It passes over nodes that are leaving, and over the pods of
// those and of nodes that are not Ready, whose failures are no news. A class that no pool uses does not count either.
var All = snapshot.Derive(func(s *snapshot.Snapshot) (all []Object) {
	add := func(ref subject.Ref, found Found) { all = append(all, Object{ref, found}) }
	for _, pod := range kube.Pods.Seen(s) {
		if !pod.Ready && !pod.Finished {
			add(pod.Subject(), ofPodOnWorkingNode(s, pod))
		}
	}
	for _, node := range kube.Nodes.Seen(s) {
		if !placement.IsLeaving(s, node) {
			add(node.Subject(), ofStayingNode(s, node))
		}
	}
	for _, claim := range kube.Claims.Seen(s) {
		add(claim.Subject(), OfClaim(s, claim))
	}
	for _, certificate := range kube.ManagedCertificates.Seen(s) {
		add(kube.ManagedCertificates.Ref(certificate.Key()), OfCertificate(s, certificate))
	}
	return slices.Concat(all, ofBalancers(s), ofGateways(s), ofPools(s), ofEKS(s))
})

// ofStayingNode needs the instance of a node whose kubelet is silent, since that may have been stopped or terminated.
func ofStayingNode(s *snapshot.Snapshot, node *kube.Node) Found {
	found := OfNode(s, node)
	if len(found.All) > 0 && node.Ready == "Unknown" && node.InstanceID() != "" && !found.All[0].Excuse.Is(true) {
		if gap := aws.Instances.Get(s, node.InstanceID()).Gap(); gap != nil {
			return Found{Gap: gap}
		}
	}
	return found
}

func ofPodOnWorkingNode(s *snapshot.Snapshot, pod *kube.Pod) Found {
	found := OfPod(s, pod)
	if pod.Node == "" || (found.Gap == nil && len(found.All) == 0) {
		return found
	}
	node, gap := kube.Nodes.Get(s, pod.Node).Unpack()
	switch {
	case gap != nil:
		return Found{Gap: gap}
	case node == nil || placement.IsLeaving(s, node) || (node.Ready != "" && !node.IsReady()):
		return Found{}
	}
	return found
}

func ofBalancers(s *snapshot.Snapshot) (all []Object) {
	for _, r := range lbowner.Requests(s) {
		if len(r.Subjects) == 0 || !r.IsAWS() {
			continue
		}
		all = append(all, OfRequest(s, r)...)
		pools := targets.PoolsOf(s, r)
		if r.HasAddress() || r.Owner == lbowner.Outside {
			all = append(all, Object{r.Subjects[0], Found{Gap: pools.Gap}})
		}
		for _, pool := range pools.All {
			ref := r.Subjects[0]
			if pool.Backend != nil {
				ref = pool.Backend.Subject
			}
			all = append(all, Object{ref, OfPool(s, r, pool)})
		}
	}
	return all
}

func ofPools(s *snapshot.Snapshot) (all []Object) {
	for _, claim := range kube.NodeClaims.Seen(s) {
		all = append(all, Object{claim.Subject(), OfNodeClaim(s, claim)})
	}
	isFailing := map[string]bool{}
	for _, class := range kube.NodeClasses.Seen(s) {
		if len(karpenter.PoolsOf(s, class)) > 0 {
			found := OfNodeClass(s, class)
			all, isFailing[class.Name] = append(all, Object{kube.NodeClasses.Ref(class.Name), found}), len(found.All) > 0
		}
	}
	for _, pool := range kube.NodePools.Seen(s) {
		if pool.IsAutoMode() || !isFailing[pool.Class] { // its condition only repeats its class's
			all = append(all, Object{kube.NodePools.Ref(pool.Name), OfNodePool(s, pool)})
		}
	}
	return all
}

func ofEKS(s *snapshot.Snapshot) (all []Object) {
	for _, cluster := range aws.EKSClusters.Seen(s) {
		all = append(all, Object{aws.EKSClusters.Ref(cluster.ID), OfCluster(cluster)})
	}
	for _, name := range Groups(s) {
		all = append(all, Object{aws.NodeGroups.Ref(name), OfGroup(s, name)})
	}
	for _, addOn := range aws.AddOns.Seen(s) {
		all = append(all, Object{aws.AddOns.Ref(addOn.ID), OfAddOn(s, addOn)})
	}
	for _, profile := range aws.FargateProfiles.Seen(s) {
		all = append(all, Object{aws.FargateProfiles.Ref(profile.ID), OfFargateProfile(profile)})
	}
	return all
}

// Lists returns the gap of each list that may hold more that fails.
func Lists(s *snapshot.Snapshot) []*fact.Gap {
	gaps := append(hosts.GroupLists(s),
		kube.Pods.Unlisted(s), kube.Nodes.Unlisted(s), kube.Services.Unlisted(s), kube.Ingresses.Unlisted(s), claimsGap(s),
		karpenter.Unlisted(s), acme.Unlisted(s, kube.ManagedCertificates.Unlisted(s)))
	if gateways.MayBeInUse(s) {
		gaps = append(gaps, kube.Gateways.Unlisted(s))
	}
	if len(kube.Gateways.Seen(s)) > 0 { // without one, no controller reports on a route
		gaps = append(gaps, gateways.UnlistedAnyRoutes(s)...)
	}
	if len(kube.NodePools.Seen(s)) > 0 {
		gaps = append(gaps, kube.NodeClaims.Unlisted(s))
	}
	if controllers.MayBeEKS(s) {
		gaps = append(gaps, aws.AddOns.Unlisted(s), aws.FargateProfiles.Unlisted(s))
		if _, isDescribed := aws.EKS(s); !isDescribed {
			gaps = append(gaps, aws.EKSClusters.GapForMore(s))
		}
	}
	return gaps
}

// claimsGap lets a list that was not given pass where no pod mounts a claim, since nothing then waits for one.
func claimsGap(s *snapshot.Snapshot) *fact.Gap {
	gap := kube.Claims.Unlisted(s)
	if gap == nil || gap.Tried || kube.Pods.Any(s, func(pod *kube.Pod) bool { return len(pod.Claims) > 0 }) {
		return gap
	}
	return nil
}
