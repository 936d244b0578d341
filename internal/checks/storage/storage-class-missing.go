package storage

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var classMissing = &check.Check{
	Name:       "storage-class-missing",
	Title:      "A pending claim names a StorageClass that does not exist, or none while there is no default",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{kube.Claims, kube.StorageClasses, kube.Volumes},
	Hops:       hop.StorageClass,
	AffectedBy: []edit.Kind{edit.DefaultClass, edit.ClassCopy},
	Lines: check.Explains(`storageclass.storage.k8s.io "fast-ssd" not found`, `storageclass(?:es)?\.storage\.k8s\.io \S+ not found`).
		Or("no persistent volumes available for this claim and no storage class is set").
		Or("0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.", "unbound (?:immediate )?PersistentVolumeClaims", "PersistentVolumeClaim is not bound"),
	Run: check.Each(check.Records(kube.Claims), judgeClaim),
}

func judgeClaim(s *snapshot.Snapshot, claim *kube.Claim) check.Verdict {
	if claim.Deleting {
		return check.Skip()
	}
	if claim.Bound || volumes.IsStatic(claim) {
		return check.OK()
	}
	class, offered := volumes.ClassOf(s, claim), mayBindSoon(s, claim)
	if class.IsKnown() || offered.Is(true) {
		return check.OK()
	}
	fault := classFault(s, claim, class.From())
	fault.Subjects = append(subject.List(claim.Subject()), subject.Of(volumes.Users(s, claim))...)
	return check.Fail(fault).Unless(class.Gap(), offered.Gap(), mayBeBound(s, claim))
}

// mayBeBound returns the gap that hides whether a manifest's claim exists already, and has its volume.
func mayBeBound(s *snapshot.Snapshot, claim *kube.Claim) *fact.Gap {
	if claim.Exists() {
		return nil
	}
	return kube.Claims.In(s, claim.Namespace).Gap()
}

// mayBindSoon reports whether a new claim has a volume waiting, for which its class name is only a label.
// An older one would have been bound to it by now.
func mayBindSoon(s *snapshot.Snapshot, claim *kube.Claim) fact.Fact[bool] {
	young, offered := s.Clock.IsYoung(claim.Created), volumes.IsOffered(s, claim)
	switch {
	case claim.Created.IsZero() || young.Is(true):
		return offered
	case young.IsKnown() || offered.Is(true):
		return young
	}
	return offered
}

const (
	defaultKey   = "storageclass.kubernetes.io/is-default-class"
	needsSharing = "a claim is to be mounted on several nodes, which takes another storage than EBS"
)

// A claim that is bound to the wrong kind of volume has to be deleted.
var otherStorage = regexp.MustCompile(
	`(?i)efs|nfs|fsx|lustre|s3|local|ceph|rook|longhorn|shared|rwx|encrypt|kms|retain|io[12]|manual|static`)

func classFault(s *snapshot.Snapshot, claim *kube.Claim, list fact.Origin) check.Fault {
	var names []string
	for _, class := range kube.StorageClasses.Seen(s) {
		names = append(names, class.Name)
	}
	existing, model := cmp.Or(prose.Some(names, 8), "none"), modelClass(s)
	if claim.Class == nil {
		fault := check.Fault{
			Cause:    "default",
			Summary:  "Claims stay Pending, and their pods with them: they name no StorageClass, and none is the default.",
			Examples: fact.EvidenceList{fact.Shows("class of claim "+claim.Key(), "not set", claim.From)},
			Evidence: fact.EvidenceList{
				fact.Shows("StorageClasses", existing, fact.Origin{Source: list.Source, Live: list.Live}),
				fact.ShowsAbsence("default class", "none", list),
			},
			Why:    "Nothing makes a volume for a claim without a class. EKS clusters made at 1.30 or later have gp2, but not as the default.",
			Remedy: check.Do("Create a StorageClass with the annotation storageclass.kubernetes.io/is-default-class: \"true\"."),
		}
		if model != nil {
			fault.Remedy = check.Edit(s, "Make a class the default:", edit.Annotate(edit.DefaultClass, kube.StorageClasses, &model.Meta, defaultKey, "true")).
				ManualIf(claim.Shared, needsSharing)
		}
		fault.Remedy.Add(check.Do("Before Kubernetes 1.26, also create the waiting claims again."))
		return fault
	}
	wanted := *claim.Class
	fault := check.Fault{
		Cause:    "class/" + wanted,
		Summary:  "Claims stay Pending, and their pods with them: StorageClass " + wanted + " does not exist.",
		Examples: fact.EvidenceList{fact.Shows("class of claim "+claim.Key(), wanted, claim.From)},
		Evidence: fact.EvidenceList{fact.ShowsAbsence("StorageClasses", existing, list)},
		Why:      "The API server accepts any class name, and the claim then waits for such a class to appear.",
		Remedy:   check.Do("Create StorageClass " + wanted + "."),
	}
	if model != nil {
		step := check.Edit(s, "Create the class. If EBS volumes like those of "+model.Name+
			" will do:", edit.CopyClass(model.Name, wanted)).
			ManualIf(otherStorage.MatchString(wanted), "the name "+wanted+" suggests another kind of volume than those of "+
				model.Name).
			ManualIf(claim.Shared, needsSharing).
			Beware("The claims then get new, empty EBS volumes like those of " + model.Name + ".")
		fault.Remedy = step
	}
	other := "another class"
	if near, ok := prose.Nearest(wanted, names, 2); ok {
		other = "another class, such as " + near
	}
	fault.Remedy.Add(
		check.Do("The other way is to delete the claims and create them with " + other + ": a claim's class cannot be edited."))
	return fault
}

// modelClass returns the EBS class that is best to copy or to make the default, or nil. It waits for the pod, and names a CSI
// driver if one does.
func modelClass(s *snapshot.Snapshot) *kube.StorageClass {
	sound := xslices.Without(kube.StorageClasses.Seen(s), func(class *kube.StorageClass) bool {
		return !class.WaitsForPod || !volumes.IsZonal(class.Provisioner) || len(class.Topologies) > 0
	})
	if len(sound) == 0 {
		return nil
	}
	return sound[max(0, slices.IndexFunc(sound, func(class *kube.StorageClass) bool { return class.Provisioner != kube.InTreeEBS }))]
}
