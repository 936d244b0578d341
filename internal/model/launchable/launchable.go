// Package launchable says what keeps a group or a NodePool from launching an instance at all.
package launchable

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	hosts.Needs,
	karpenter.Needs,
	failures.GroupNeeds,
	kube.NodeClaims,
	aws.InstanceTypes,
	aws.Offerings,
	aws.InstanceProfiles,
	aws.Roles,
}

// A Reason is a sort of obstacle.
type Reason string

// The values of Reason. They stand in the ids of findings.
const (
	ImageGone    Reason = "image"
	FamilyEnded  Reason = "family"
	FamilyTooNew Reason = "new family"
	WrongFamily  Reason = "wrong family"
	Architecture Reason = "architecture"
	NotOffered   Reason = "offering"
	// Gone is for any other resource that a launch names.
	Gone       Reason = "gone"
	NoSpotRole Reason = "spot"
)

// An Obstacle is one thing for which launches fail.
type Obstacle struct {
	Reason Reason
	// What names the image, the zones or the resource.
	What     string
	Zones    []string
	Evidence fact.EvidenceList
}

// An Answer is the obstacles of one group or pool. With a gap it may have more.
type Answer struct {
	Obstacles []Obstacle
	Gap       *fact.Gap
	// Source is the thing to edit, and SourceRefs the resources that this names.
	Source     string
	SourceRefs subject.Refs
}

func (a *Answer) add(reason Reason, what string, evidence ...fact.Evidence) {
	a.Obstacles = append(a.Obstacles, Obstacle{Reason: reason, What: what, Evidence: evidence})
}

func (a *Answer) lacks(gap *fact.Gap) { a.Gap = fact.FirstGap(a.Gap, gap) }

func (a *Answer) has(reason Reason) bool {
	return slices.ContainsFunc(a.Obstacles, func(o Obstacle) bool { return o.Reason == reason })
}

// isNamed is false for an id that a plan does not know yet. What it stands for is made in the same apply.
func isNamed(id string) bool {
	return id != "" && id != terraform.AfterApply && !terraform.IsAddress(id)
}

// requireInIAM notes a role or an instance profile that does not exist.
func requireInIAM[T snapshot.Record](
	s *snapshot.Snapshot,
	a *Answer,
	kind *snapshot.KindOf[T],
	noun, arn string,
	from fact.Origin,
) {
	if !isNamed(arn) {
		return
	}
	name := aws.NameInARN(arn)
	found := kind.Get(s, name)
	a.lacks(found.Gap())
	if found.IsAbsent() {
		a.add(Gone, noun+" "+name, fact.Shows(noun+" in "+a.Source, name, from).About(kind.Ref(name)),
			fact.ShowsAbsence(noun+" "+name, "not found", found.From()))
	}
}

// requireRole takes an instance profile's word that its role exists, since a live read does not ask for such a role again.
func requireRole(s *snapshot.Snapshot, a *Answer, arn string, from fact.Origin) {
	name := aws.NameInARN(arn)
	holdsIt := func(profile *aws.InstanceProfile) bool { return profile.Role != nil && profile.Role.ID == name }
	if aws.Roles.Get(s, name).IsAbsent() || !aws.InstanceProfiles.Any(s, holdsIt) {
		requireInIAM(s, a, aws.Roles, "role", arn, from)
	}
}

// requireInVPC notes the subnets or security groups that the cluster's VPC does not have.
func requireInVPC[T snapshot.Record](
	s *snapshot.Snapshot,
	a *Answer,
	kind *snapshot.KindOf[T],
	noun string,
	ids []string,
	from fact.Origin,
) {
	for _, id := range ids {
		if _, exists := kind.Find(s, id); exists || !isNamed(id) {
			continue
		}
		list := kind.In(s, s.VPC.Or(""))
		if gap := fact.FirstGap(s.VPC.Gap(), list.Gap()); gap != nil {
			a.lacks(gap)
			continue
		}
		a.add(Gone, noun+" "+id, fact.Shows(noun+" of "+a.Source, id, from).About(kind.Ref(id)),
			fact.ShowsAbsence(noun+" "+id, "not in the cluster's VPC", list.From()))
	}
}

// imageOf returns an image that launches, and otherwise notes why it does not. A saved list never proves one gone, since a
// deprecated image is left out of it. There the words of a failed launch do.
func (a *Answer) imageOf(s *snapshot.Snapshot, id string, from fact.Origin, reports fact.EvidenceList) *aws.Image {
	named := fact.Shows("image in "+a.Source, id, from).About(aws.Images.Ref(id))
	found := aws.Images.Get(s, id)
	image, isDescribed := found.Get()
	report, isReported := xslices.Find(reports, func(e fact.Evidence) bool {
		return strings.Contains(e.Value, id) && (strings.Contains(e.Value, "not exist") || strings.Contains(e.Value, "NotFound"))
	})
	switch {
	case isDescribed:
		state := image.State.Fact(image.From).Or("")
		if state == "" || state == "available" || state == "pending" {
			return image
		}
		a.add(ImageGone, id, named, fact.Shows("state of "+id, state, image.From))
	case isReported:
		a.add(ImageGone, id, named, report)
	case found.IsAbsent():
		a.add(ImageGone, id, named, fact.ShowsAbsence("image "+id, "not found", found.From()))
	default:
		a.lacks(found.Gap())
	}
	return nil
}

// requireFamily notes a version of Kubernetes, or else the cluster's, for which there is no image of the family that an
// amiType, an amiFamily or an alias names. It reports whether the family has such a bound, and the version is known.
func (a *Answer) requireFamily(s *snapshot.Snapshot, family fact.Evidence, version string, from fact.Origin) (isJudged bool) {
	named := images.Named(family.Value)
	isWindows2025 := named == images.Windows && strings.Contains(family.Value, "2025")
	if named != images.AL2 && !isWindows2025 {
		return false
	}
	if stated, ok := xslices.First(controllers.StatedVersions(s)); ok && version == "" {
		version, from = stated.Version, stated.From
	}
	minor, isKnown := controllers.ParseVersion(version).Minor()
	switch shown := fact.Shows("Kubernetes version", version, from); {
	case !isKnown:
		a.lacks(aws.EKSClusters.Need("the cluster's version"))
	case isWindows2025 && minor < compat.FirstWithWindows2025:
		a.add(FamilyTooNew, "Windows Server 2025", family, shown)
	case !isWindows2025 && minor > compat.LastWithAL2:
		a.add(FamilyEnded, "Amazon Linux 2", family, shown)
	}
	return isKnown
}

// spelt returns an architecture in the words of both Kubernetes and EC2.
func spelt(architecture string) string {
	if architecture == "amd64" {
		return "x86_64 (amd64)"
	}
	return architecture
}

// suiting returns the types that may run an image of one of the architectures, and notes it if none does.
func (a *Answer) suiting(s *snapshot.Snapshot, types, architectures []string, image fact.Evidence) (suiting []string) {
	var others fact.EvidenceList
	var gap *fact.Gap
	for _, name := range types {
		t, missing := aws.InstanceTypes.Require(s, name).Unpack()
		switch {
		case missing == nil && slices.Contains(architectures, t.Architecture):
			return slices.DeleteFunc(slices.Clone(types), func(name string) bool {
				other, ok := aws.InstanceTypes.Find(s, name)
				return ok && other.Architecture != "" && !slices.Contains(architectures, other.Architecture)
			})
		case missing != nil || t.Architecture == "":
			suiting, gap = append(suiting, name), fact.FirstGap(gap, missing, aws.InstanceTypes.GapFor(s, name))
		default:
			others.Show("architecture of "+name, spelt(t.Architecture), t.From)
		}
	}
	a.lacks(gap)
	if gap == nil && len(types) > 0 {
		a.add(Architecture, prose.List(types), append(fact.EvidenceList{image}, xslices.Head(others, 3)...)...)
	}
	return suiting
}

type typeInZone struct{ name, zone string }

var runningIn = snapshot.Index(aws.Instances.Seen, func(i *aws.Instance) typeInZone { return typeInZone{i.Type, i.Zone} })

// isOffered reports whether EC2 offers one of the types in a zone. An instance proves that it does.
func isOffered(s *snapshot.Snapshot, types []string, zone string) fact.Fact[bool] {
	var gap *fact.Gap
	for _, name := range types {
		found := aws.Offerings.Get(s, name)
		offering, isListed := found.Get()
		switch {
		case len(runningIn(s, typeInZone{name, zone})) > 0 || (isListed && slices.Contains(offering.Zones, zone)):
			return fact.Of(true)
		// A saved list without the type at all was made for other types.
		case !isListed && (!found.IsAbsent() || !found.From().Live):
			gap = fact.FirstGap(gap, aws.Offerings.GapForMore(s))
		default:
			gap = fact.FirstGap(gap, aws.Offerings.Unlisted(s))
		}
	}
	if gap != nil {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(false)
}

// addUnoffered notes the zones in which none of the types is offered.
func (a *Answer) addUnoffered(s *snapshot.Snapshot, types, zones []string, wanted fact.Evidence) {
	obstacle := Obstacle{Reason: NotOffered, What: prose.List(zones), Zones: zones, Evidence: fact.EvidenceList{wanted}}
	for _, name := range xslices.Head(types, 3) {
		offering, _ := aws.Offerings.Find(s, name)
		obstacle.Evidence.Add(fact.ShowsAbsence("zones that offer "+name, prose.Commas(cmp.Or(offering, &aws.Offering{}).Zones),
			s.Origin(aws.Offerings, name)))
	}
	a.Obstacles = append(a.Obstacles, obstacle)
}
