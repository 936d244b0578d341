package storage

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var bindsEarly = &check.Check{
	Name:       "volume-binds-early",
	Title:      "A StorageClass picks a volume's zone before its pod has a node",
	Severity:   check.Warning,
	Needs:      snapshot.Inputs{kube.StorageClasses, kube.Claims},
	Hops:       hop.StorageClass,
	AffectedBy: []edit.Kind{edit.DefaultClass, edit.ClassCopy},
	Lines: check.Explains("0/3 nodes are available: 3 node(s) had volume node affinity conflict.", "volume node affinity conflict").
		Or("0/3 nodes are available: 3 node(s) didn't match PersistentVolume's node affinity.", `match PersistentVolume.{0,4}s node affinity`).
		Or("InvalidVolume.ZoneMismatch"),
	Run: check.Each(check.Records(kube.StorageClasses), judgeBinding),
}

func judgeBinding(s *snapshot.Snapshot, class *kube.StorageClass) check.Verdict {
	if class.WaitsForPod || !volumes.IsZonal(class.Provisioner) || len(volumes.AllowedZones(class)) == 1 {
		return check.OK()
	}
	use, zones := useOf(s, class), severalZones(s)
	if use.IsAbsent() || zones.IsAbsent() {
		return check.OK()
	}
	inUse, useGap := use.Unpack()
	inZones, zonesGap := zones.Unpack()
	fault := earlyFault(s, class)
	fault.Evidence.Add(inUse, inZones)
	return check.Fail(fault).Unless(useGap, zonesGap)
}

func earlyFault(s *snapshot.Snapshot, class *kube.StorageClass) check.Fault {
	name := "StorageClass " + class.Name
	fault := check.Fault{
		Cause:    class.Name,
		Summary:  name + " makes each volume in a zone of its own choosing, where the pod may find no node.",
		Evidence: fact.EvidenceList{fact.Shows(name, class.Provisioner+", volumeBindingMode Immediate", class.From)},
		Why:      "Immediate picks the zone before the scheduler has seen the pod, so its selectors, its other volumes and the room on nodes do not count.",
		Remedy:   check.Do("Set volumeBindingMode: WaitForFirstConsumer in the manifest."),
	}
	if allowed := volumes.AllowedZones(class); len(allowed) > 0 {
		fault.Evidence.Show("zones that it allows", prose.List(allowed), class.From)
	}
	if !class.Proposed {
		fault.Remedy = replaceClass(s, class)
	}
	return fault
}

// replaceClass returns the steps that put a class that waits beside one that does not. The old one stays, since its volumes need
// it to be resized.
func replaceClass(s *snapshot.Snapshot, class *kube.StorageClass) check.Remedy {
	name := class.Name + "-wait"
	_, isTaken := kube.StorageClasses.Find(s, name)
	if isTaken {
		return check.Do(
			"The mode cannot be edited. Name a class that waits, such as " + name +
				", in new claims and claim templates, and make that the default if this one is.",
		)
	}
	steps := check.Edit(s, "The mode cannot be edited, so make a class that waits. Existing volumes stay as they are:",
		edit.CopyClass(class.Name, name))
	if class.Default {
		edits := []edit.Edit{edit.Annotate(edit.DefaultClass, kube.StorageClasses, &kube.Meta{Name: name}, defaultKey, "true")}
		for _, key := range []string{defaultKey, "storageclass.beta.kubernetes.io/is-default-class"} {
			if class.Annotations[key] == "true" {
				edits = append(edits, edit.Annotate(edit.DefaultClass, kube.StorageClasses, &class.Meta, key, "false"))
			}
		}
		steps.Add(check.Edit(s, "Make it the default:", edits...))
	}
	return steps.Do("Where claims and claim templates name " + class.Name + ", have new ones name " + name + ".")
}

var claimsByClass = snapshot.IndexEach(kube.Claims.Seen, func(claim *kube.Claim) []string {
	if claim.Class == nil {
		return nil
	}
	return []string{*claim.Class}
})

// useOf shows that a class is the default or in use. It is absent if it is neither.
func useOf(s *snapshot.Snapshot, class *kube.StorageClass) fact.Fact[fact.Evidence] {
	if class.Default {
		return fact.Known(fact.Shows("default class", class.Name, class.From), class.From)
	}
	if claims := claimsByClass(s, class.Name); len(claims) > 0 {
		return fact.Known(fact.Shows("a claim that uses it", claims[0].Key(), claims[0].From), claims[0].From)
	}
	all := kube.Claims.All(s)
	if !all.IsKnown() {
		return fact.Unknown[fact.Evidence](all.Gap())
	}
	return fact.Absent[fact.Evidence](all.From())
}

// severalZones shows that the nodes are in more than one zone. It is absent if they are all in one.
var severalZones = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[fact.Evidence] {
	var zones []string
	var from fact.Origin
	for _, node := range kube.Nodes.Seen(s) {
		if zone := node.Zone(); zone != "" && node.ComputeType() != "fargate" && !slices.Contains(zones, zone) {
			zones, from = append(zones, zone), fact.Origin{Source: node.From.Source, Live: node.From.Live}
		}
	}
	slices.Sort(zones)
	all := kube.Nodes.All(s)
	switch {
	case len(zones) > 1:
		return fact.Known(fact.Shows("zones of the nodes", prose.List(zones), from), from)
	case !all.IsKnown():
		return fact.Unknown[fact.Evidence](all.Gap())
	case len(zones) == 0:
		return fact.Unknown[fact.Evidence](kube.Nodes.Need("a Node that shows its zone"))
	}
	return fact.Absent[fact.Evidence](all.From())
})
