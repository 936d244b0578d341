package launchable

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// OfPool judges a NodePool with the class that it names. It is absent for one that is being deleted.
func OfPool(s *snapshot.Snapshot, pool *kube.NodePool) fact.Fact[Answer] {
	if pool.Deleting {
		return fact.Absent[Answer](pool.From)
	}
	a := Answer{Source: "NodePool " + pool.Name}
	if pool.IsAutoMode() {
		a.judgeAutoMode(s, pool)
		return fact.Known(a, pool.From)
	}
	class, exists := requireClass(s, &a, kube.NodeClasses, pool)
	if !exists {
		return fact.Known(a, pool.From)
	}
	own := ofClass(s, class)
	a.Source, a.Obstacles, a.Gap = own.Source, slices.Clone(own.Obstacles), own.Gap
	a.judgeTypes(s, pool, own)
	a.judgeSpot(s, pool)
	return fact.Known(a, pool.From)
}

// requireClass returns the class that a pool names, and otherwise notes why there is none.
func requireClass[T snapshot.Record](s *snapshot.Snapshot, a *Answer, kind *snapshot.KindOf[T], pool *kube.NodePool) (T, bool) {
	found, label := kind.Get(s, pool.Class), kube.TypeOf(kind).Object+" "+pool.Class
	a.lacks(found.Gap())
	if found.IsAbsent() {
		a.add(Gone, label, fact.Shows("nodeClassRef of "+a.Source, pool.Class, pool.From),
			fact.ShowsAbsence(label, "not found", found.From()))
	}
	return found.Get()
}

// judgeAutoMode leaves out the image, which is EKS's to choose.
func (a *Answer) judgeAutoMode(s *snapshot.Snapshot, pool *kube.NodePool) {
	// EKS makes its own class once a built-in pool is turned on.
	if _, exists := kube.AutoNodeClasses.Find(
		s,
		pool.Class,
	); !exists && pool.Class == kube.BuiltInClass &&
		s.Changes(aws.EKSClusters) {
		a.lacks(fact.Need("whether the change has EKS make the NodeClass "+pool.Class, "check again after the apply"))
		return
	}
	class, exists := requireClass(s, a, kube.AutoNodeClasses, pool)
	if !exists {
		return
	}
	a.Source = "NodeClass " + class.Name
	identity, gap := class.Identity.Fact(class.From).Unpack()
	if gap = fact.FirstGap(gap, class.Unfilled(identity.Role, identity.Profile)); gap != nil {
		a.lacks(gap)
	} else {
		requireInIAM(s, a, aws.InstanceProfiles, "instance profile", identity.Profile, class.From)
		requireRole(s, a, identity.Role, class.From)
	}
	a.judgeTypes(s, pool, classAnswer{})
}

// A classAnswer has the architectures of the class's images too. It has none if they are not known, or an alias gives both.
type classAnswer struct {
	Answer
	architectures []string
	images        fact.Evidence
}

var ofClass = snapshot.DeriveBy(func(s *snapshot.Snapshot, class *kube.NodeClass) classAnswer {
	a := classAnswer{Answer: Answer{Source: "EC2NodeClass " + class.Name}}
	unmet := class.Unmet.Fact(class.From).Or(nil)
	report := func(name string) (fact.Evidence, bool) {
		c, _ := unmet.Find(name)
		return fact.Quotes(kube.NodeClasses.Ref(class.Name), c.Reason+": "+c.Message, class.From), c.Status == "False"
	}
	selection, gap := class.Images.Fact(class.From).Unpack()
	a.lacks(gap)
	hasAlias := gap == nil && len(selection.Terms) == 0
	isAliasJudged := hasAlias &&
		a.requireFamily(s, fact.Shows("image family of "+a.Source, class.Family, class.From), "", class.From)
	terms := fact.Shows(
		"amiSelectorTerms of "+a.Source,
		cmp.Or(strings.Join(selection.Terms, ", "), "an alias or tags"),
		class.From,
	)
	words, hasFailed := report("AMIsReady")
	// The version decides on an alias, since the status is older than a change to either.
	isOutdated := isAliasJudged && strings.Contains(words.Value, "UnsupportedAlias")
	if hasFailed && !isOutdated && len(a.Obstacles) == 0 {
		a.add(ImageGone, terms.Value, terms, words)
	} else if len(selection.Terms) > 0 {
		a.judgeImages(s, class, selection)
	}
	// Before July 2026 Karpenter calls a class Ready without looking its instance profile up.
	requireInIAM(s, &a.Answer, aws.InstanceProfiles, "instance profile", class.Profile, class.From)
	requireRole(s, &a.Answer, class.Role, class.From)
	words, hasFailed = report("InstanceProfileReady")
	if hasFailed && strings.Contains(words.Value, "NotFound") && !a.has(Gone) {
		a.add(Gone, "instance profile or role "+cmp.Or(class.Profile, class.Role), words)
	}
	return a
})

// judgeImages is for a class without an alias. It launches while one of its terms selects an image.
func (a *classAnswer) judgeImages(s *snapshot.Snapshot, class *kube.NodeClass, selection kube.ClassImages) {
	family := images.Named(class.Family)
	for _, found := range images.OfClass(s, class) {
		if image, ok := found.Get(); ok && family != "" && image.Family.Bootstrapper() != family.Bootstrapper() {
			a.add(
				WrongFamily,
				image.Label,
				fact.Shows("amiFamily of "+a.Source, class.Family, class.From).About(kube.NodeClasses.Ref(class.Name)),
				fact.Shows("image", image.Label, found.From()),
			)
		}
	}
	a.architectures = class.Architectures.Fact(class.From).Or(nil)
	if len(selection.Selected) == 0 {
		byID := Answer{Source: a.Source}
		for _, term := range selection.Terms {
			if !strings.HasPrefix(term, "ami-") {
				byID.lacks(fact.Need("the images that "+a.Source+" selects", "check again once Karpenter has written its status"))
			} else if image := byID.imageOf(s, term, class.From, nil); image != nil {
				a.architectures = append(slices.Clip(a.architectures), image.Architecture.Fact(image.From).Or(""))
			}
		}
		if len(byID.Obstacles) == len(selection.Terms) {
			a.Obstacles = append(a.Obstacles, byID.Obstacles...)
		}
		a.lacks(byID.Gap)
		if byID.Gap != nil || slices.Contains(a.architectures, "") {
			a.architectures = nil
		}
	}
	spelling := prose.List(xslices.Map(xslices.SortedSet(a.architectures), spelt))
	a.images = fact.Shows("architecture of "+prose.Some(xslices.Remove(slices.Clone(selection.Terms), ""), 2)+" in "+a.Source,
		spelling, class.From)
}

// judgeTypes asks for one type in one zone, since Karpenter passes over the others.
func (a *Answer) judgeTypes(s *snapshot.Snapshot, pool *kube.NodePool, class classAnswer) {
	types := pool.NamedTypes()
	allowed := xslices.Filter(
		class.architectures,
		func(own string) bool { return karpenter.Allows(pool, corev1.LabelArchStable, own) },
	)
	switch {
	case len(class.architectures) > 0 && len(allowed) == 0:
		a.add(Architecture, "NodePool "+pool.Name, class.images,
			fact.Shows("requirement of NodePool "+pool.Name, karpenter.Requires(pool, corev1.LabelArchStable), pool.From))
		return
	case len(allowed) > 0:
		types = a.suiting(s, types, allowed, class.images)
	}
	if len(types) == 0 {
		return
	}
	zones, gap := karpenter.Zones(s, pool)
	for _, zone := range zones {
		offered := isOffered(s, types, zone)
		if offered.Is(true) {
			return
		}
		gap = fact.FirstGap(gap, offered.Gap())
	}
	a.lacks(gap)
	if gap == nil && len(zones) > 0 {
		a.addUnoffered(s, types, zones, fact.Shows("zones of NodePool "+pool.Name, prose.Commas(zones), pool.From))
	}
}

var claimsByPool = snapshot.Index(kube.NodeClaims.Seen, func(claim *kube.NodeClaim) string { return claim.Pool })

// judgeSpot waits for a launch to fail, since Karpenter may be allowed to create the role.
func (a *Answer) judgeSpot(s *snapshot.Snapshot, pool *kube.NodePool) {
	role := aws.Roles.Get(s, aws.SpotRole)
	if !pool.IsOnlySpot() || role.IsKnown() {
		return
	}
	for _, claim := range claimsByPool(s, pool.Name) {
		for _, words := range failures.OfNodeClaim(s, claim).Evidence() {
			if strings.Contains(words.Value, "ServiceLinkedRoleCreationNotPermitted") {
				a.add(NoSpotRole, aws.SpotRole, fact.Shows("capacity types of NodePool "+pool.Name, "spot", pool.From), words)
				return
			}
		}
	}
	hasSpot := func(node *kube.Node) bool { return node.Labels["karpenter.sh/capacity-type"] == "spot" }
	if !kube.Nodes.Any(s, hasSpot) {
		a.lacks(
			fact.FirstGap(role.Gap(), fact.Need("whether Karpenter may create the role "+aws.SpotRole+", which does not exist",
				"create it: aws iam create-service-linked-role --aws-service-name spot.amazonaws.com")),
		)
	}
}
