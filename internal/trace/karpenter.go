package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/components"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/launchable"
	"github.com/kubeseam/kubeseam/internal/model/placement"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var claimsByPool = snapshot.Index(kube.NodeClaims.Seen, func(claim *kube.NodeClaim) string { return claim.Pool })

func failuresOfClaims(s *snapshot.Snapshot, pool *kube.NodePool) failures.Found {
	found := failures.Found{Gap: kube.NodeClaims.Unlisted(s)}
	for _, claim := range claimsByPool(s, pool.Name) {
		found.All = append(found.All, failures.OfNodeClaim(s, claim).All...)
	}
	return found
}

// poolHops leads from Karpenter through a pool's class to its nodes.
func poolHops(s *snapshot.Snapshot, pool *kube.NodePool) []Hop {
	return append(launcherHops(s, pool), membersOf(s, pool.Name).hopsIfAny()...)
}

// launcherHops is what has to work before a pool has an instance.
func launcherHops(s *snapshot.Snapshot, pool *kube.NodePool) (hops []Hop) {
	ref := kube.NodePools.Ref(pool.Name)
	if !pool.IsAutoMode() {
		controller := Hop{Name: "controller"}
		controller.dependOn(components.Controller(s, kube.Karpenter), "Karpenter", "")
		hops = append(hops, controller, rareHop("permissions", hop.Permissions.On(controllers.SubjectsOf(s, kube.Karpenter)...)))
		found := kube.NodeClasses.Get(s, pool.Class)
		if class, ok := found.Get(); ok {
			hops = append(hops, classHopsFor(s, class, pool)...)
		} else {
			link := Hop{Name: "class", IDs: hop.Template, Subjects: subject.List(ref), Gap: found.Gap()}
			if found.IsAbsent() {
				link.breakWith(
					"EC2NodeClass "+pool.Class+" does not exist.",
					fact.ShowsAbsence("class "+pool.Class, "not found", found.From()),
				)
			}
			hops = append(hops, link)
		}
	} else {
		hops = append(hops, rareHop("class", (hop.Template|hop.NodeClass|hop.SignIn).On(ref)))
	}
	scaling := Hop{Name: "scaling", Also: []hop.Scope{hop.ScaleUp.On(ref)}}
	scaling.Judged = []string{"that the pool is not reported unready", "that each NodeClaim is Ready, or in its first minutes"}
	for resource, limit := range xslices.InKeyOrder(pool.Limits) {
		used := placement.Quantity(resource, pool.Used[resource])
		scaling.show("limit of "+resource, used+" of "+placement.Quantity(resource, limit)+" in use", pool.From)
	}
	scaling.addFailures(failures.OfNodePool(s, pool), "The pool is not Ready.")
	scaling.addFailures(failuresOfClaims(s, pool), "The nodes that Karpenter has asked for do not come up.")
	scaling.Suspects = append(scaling.Suspects, hop.NodeClass.On(kube.NodeClasses.Ref(pool.Class)))
	scaling.Next = new(s.Kubectl("", "describe", "nodepool", pool.Name))
	return append(hops, scaling)
}

func nodeClassHops(s *snapshot.Snapshot, class *kube.NodeClass) []Hop {
	return classHopsFor(s, class, karpenter.PoolsOf(s, class)...)
}

// classHopsFor is what a class resolves. Each hop has one of its conditions, and what keeps one of the pools from launching.
func classHopsFor(s *snapshot.Snapshot, class *kube.NodeClass, pools ...*kube.NodePool) []Hop {
	ref := kube.NodeClasses.Ref(class.Name)
	image, profile := Hop{Name: "image"}, Hop{Name: "profile"}
	terms := class.Images.Fact(class.From).Or(kube.ClassImages{}).Terms
	image.show(
		"image of class "+class.Name,
		cmp.Or(strings.Join(xslices.Remove(terms, ""), ", "), class.Family, "by tags"),
		class.From,
	)
	if class.Role != "" {
		profile.show("role of class "+class.Name, class.Role, class.From)
	} else {
		profile.show("instance profile of class "+class.Name, class.Profile, class.From)
	}
	subnets := selectionHop("subnets", karpenter.Subnets(s, class))
	groups := selectionHop("security groups", karpenter.Groups(s, class))

	ready := Hop{Name: "class", IDs: hop.Template | hop.NodeClass, Subjects: subject.List(ref)}
	ready.judged("that the class is not reported unready")
	ready.addFailures(failures.OfNodeClass(s, class), "The class is not Ready.")
	for _, pool := range pools {
		for _, o := range launchable.OfPool(s, pool).Or(launchable.Answer{}).Obstacles {
			switch {
			case o.Reason == launchable.Gone:
				profile.breakWith("Its "+o.What+" does not exist.", o.Evidence...)
			case o.Reason != launchable.NotOffered && o.Reason != launchable.NoSpotRole:
				image.breakWith("No node can be launched from it.", o.Evidence...)
			}
		}
	}
	hops := []Hop{image, profile, subnets, groups, ready}
	unmet, gap := class.Unmet.Fact(class.From).Unpack()
	for i, condition := range []string{"AMIsReady", "InstanceProfileReady", "SubnetsReady", "SecurityGroupsReady"} {
		link := &hops[i]
		link.Suspects = []hop.Scope{(hop.Template | hop.NodeClass).On(ref)}
		switch c, isUnmet := unmet.Find(condition); {
		case link.addGap(gap):
		case c.Status == "False" && ready.Fault != "":
			link.breakWith("Its condition "+condition+" is False.", failures.ReportOnCondition(ref, c, class.From).Evidence())
		case isUnmet || (!class.HasStatus && len(link.Judged) == 0):
			link.addGap(fact.NeedKubectl("Karpenter's verdict on class "+class.Name, "describe", "ec2nodeclass", class.Name))
		case class.HasStatus:
			link.judged("that Karpenter does not report " + condition + " as False")
		}
	}
	for i := range hops {
		hops[i].Next = new(s.Kubectl("", "describe", "ec2nodeclass", class.Name))
	}
	return hops
}

func selectionHop(name string, found fact.Fact[karpenter.Selection]) Hop {
	link := Hop{Name: name}
	selection, gap := found.Unpack()
	if link.addGap(gap) {
		return link
	}
	link.judged("that the class selects some")
	ids := xslices.Map(selection.Picked, func(pick karpenter.Pick) string { return pick.ID })
	link.show("selected", cmp.Or(prose.Some(ids, mostFacts), "none"), found.From())
	if len(ids) == 0 {
		link.Fault = "The class selects no " + name + "."
	}
	return link
}

// nodeClaimHops leads from a claim's class to its machine, if it has one.
func nodeClaimHops(s *snapshot.Snapshot, claim *kube.NodeClaim) (hops []Hop) {
	if class, ok := kube.NodeClasses.Find(s, claim.Class); ok && claim.Instance == "" {
		hops = nodeClassHops(s, class)
	}
	link := Hop{Name: "claim", Judged: []string{"that it is launched, registered and initialized"}}
	link.show("pool of claim "+claim.Name, cmp.Or(claim.Pool, "none"), claim.From)
	link.addFailures(failures.OfNodeClaim(s, claim), "The node that it asks for does not come up.")
	link.Next = new(s.Kubectl("", "describe", "nodeclaim", claim.Name))
	switch {
	case claim.Node != "":
		return slices.Concat(hops, nodeHops(s, claim.Node), []Hop{link})
	case len(hostsBySubject(s, aws.Instances.Ref(claim.Instance))) > 0:
		return slices.Concat(hops, instanceHops(s, claim.Instance), []Hop{link})
	case !claim.Ready && link.Fault == "":
		link.addGap(notYet("its node"))
	}
	return append(hops, link)
}
