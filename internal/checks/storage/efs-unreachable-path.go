package storage

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/mounts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// judgePlaces follows the mount from where the pods are, and from where the next one may be put.
func judgePlaces(s *snapshot.Snapshot, use *mounts.Use, mount mounts.Mount) (verdict check.Verdict) {
	placed := use.Placed()
	placeOf := func(pod *kube.Pod) mounts.Place { return mounts.PlaceOf(s, pod.Node) }
	podsAt := xslices.GroupBy(placed, placeOf)
	for _, place := range xslices.Distinct(xslices.Map(placed, placeOf)) {
		pod := podsAt[place][0]
		at := fact.Shows("node of pod "+pod.Key(), pod.Node+" in "+place.Zone, pod.From)
		verdict.Add(judgeWay(s, mount, place, check.Error, at).About(usersOf(use, podsAt[place])...))
	}

	possible := use.Possible(s)
	others := xslices.Filter(possible.All, func(place mounts.Place) bool { return podsAt[place] == nil })
	mayWork := func(place mounts.Place) bool { return !judgeWay(s, mount, place, check.Warning).HasFaults() }
	severity, hit := check.Warning, usersOf(use, nil)
	if len(placed) == 0 && possible.Gap == nil && !slices.ContainsFunc(others, mayWork) {
		severity, hit = check.Error, usersOf(use, use.Pods)
	}
	for _, place := range others {
		at := fact.Shows("a zone in which "+use.Workload.String()+" may run", place.Zone, fact.Origin{Source: "its selectors"})
		verdict.Add(judgeWay(s, mount, place, severity, at).About(hit...))
	}
	if len(placed)+len(others) == 0 {
		verdict.Add(check.Unknown(fact.Need("the node of a pod that none suits today", "check again once it has one")))
	}
	return check.All(verdict, check.Unknown(possible.Gap))
}

// judgeWay follows a mount from one place to its mount target. The evidence shows what ties the pods to the place.
func judgeWay(
	s *snapshot.Snapshot, mount mounts.Mount, place mounts.Place, severity check.Severity, at ...fact.Evidence,
) check.Verdict {
	fault := func(reason string) check.Fault {
		lead := "Pods cannot mount file system "
		if severity == check.Warning {
			lead = "Pods may be put where they cannot mount file system "
		}
		return check.Fault{
			Cause: mount.FileSystem, Severity: severity, Summary: lead + mount.FileSystem + ": " + reason + ".",
			Examples: append(fact.EvidenceList{mount.Evidence()}, at...),
		}
	}
	targets, zone := mounts.Listed(s, mount.FileSystem), cmp.Or(mount.Zone, place.Zone)
	if zone == "" && !mount.Address.IsValid() {
		return check.Unknown(place.Gap, aws.Subnets.Need("the zone of a node's subnet"))
	}
	target, gap := targets.For(mount, zone).Unpack()
	switch {
	case gap != nil:
		return check.Unknown(gap)
	case target == nil && mount.Address.IsValid():
		return judgeStrayAddress(s, mount, targets, fault("it has no mount target at "+mount.Address.String()))
	case target == nil && len(targets.All) == 0:
		return check.Fail(lackFault(s, mount, targets, place, fault("it has no mount target")))
	case target == nil:
		own := fault("it has no mount target in " + zone)
		own.Cause, own.Zones = own.Cause+" "+zone, []string{zone}
		return check.Fail(lackFault(s, mount, targets, place, own))
	}
	to, gap := target.Class.Unpack()
	if gap = cmp.Or(place.Gap, gap); gap != nil {
		return check.Unknown(gap)
	}
	isIPv6 := mount.Address.Is6() || (!mount.Address.IsValid() && len(to.Addresses) > 0 && to.Addresses[0].Is6())
	flow := reach.Flow{From: place.Class, To: to, Port: mounts.NFS, IPv6: isIPv6}
	answer := reach.Ask(s, flow)
	if !answer.IsRefused() {
		return check.OK().Unless(answer.Allowed.Gap())
	}
	own := fault(mounts.NFS.String() + " is refused between their nodes and its mount targets")
	own.Why = "It is the node that mounts, from its own address, so the pod's address and groups play no part."
	own.Sample = fact.EvidenceList{
		fact.Shows("mount target in "+target.Zone, target.ID, targets.From).About(aws.MountTargetGroups.Ref(target.ID)),
	}
	return check.Fail(refusal.Explain(s, answer, own))
}

func showTargets(mount mounts.Mount, targets mounts.Targets, what string, values []string) fact.EvidenceList {
	shown := fact.Shows(what+" of the mount targets of "+mount.FileSystem, cmp.Or(prose.List(values), "none"), targets.From)
	return fact.EvidenceList{shown.About(aws.FileSystems.Ref(mount.FileSystem))}
}

// judgeStrayAddress finds fault only with an address that nothing has. Another may be a proxy's.
func judgeStrayAddress(s *snapshot.Snapshot, mount mounts.Mount, targets mounts.Targets, fault check.Fault) check.Verdict {
	vpc := s.VPC.Or("")
	_, isInVPC := aws.SubnetAt(s, vpc, mount.Address)
	if _, isTaken := aws.InterfaceAt(s, vpc, mount.Address); isTaken || !isInVPC {
		return check.Unknown(fact.Need(
			"what answers at "+mount.Address.String()+", which is no mount target of "+mount.FileSystem, "try the mount"))
	}
	var addresses []string
	for _, target := range targets.All {
		for _, address := range target.Addresses {
			addresses = append(addresses, address.String())
		}
	}
	fault.Cause += " " + mount.Address.String()
	fault.Evidence = showTargets(mount, targets, "addresses", addresses)
	fault.Why = "With mounttargetip every node mounts from that address. A mount target that is made again gets another."
	fault.Remedy = check.Do("Take mounttargetip out of " + mount.Source.String() + ", or give it a mount target's address.")
	return check.Fail(fault).Unless(aws.Interfaces.In(s, vpc).Gap())
}

func lackFault(
	s *snapshot.Snapshot, mount mounts.Mount, targets mounts.Targets, place mounts.Place, fault check.Fault,
) check.Fault {
	zones := xslices.SortedSet(xslices.Map(targets.All, func(t mounts.Target) string { return t.Zone }))
	fault.Evidence = showTargets(mount, targets, "zones", zones)
	fault.Why = "A file system's name resolves only to the mount target in the node's own zone."
	system, _ := aws.FileSystems.Find(s, mount.FileSystem)
	switch {
	case mount.Zone != "":
		fault.Why = "With the option az every node mounts from the mount target in that zone."
		fault.Remedy = check.Do("Take the option az out of " + mount.Source.String() + ", or add a mount target in that zone.")
	case system != nil && system.Zone != "" && system.Zone != place.Zone:
		fault.Remedy = check.Do("The file system lies in " + system.Zone + " alone. Keep the pods there with a node selector, " +
			"or give the volume the mount option az=" + system.Zone + " and pay for the traffic between zones.")
	default:
		fault.Remedy = addTarget(s, mount, targets, place)
	}
	return fault
}

// addTarget gives a command where the other mount targets show which security groups a new one needs.
func addTarget(s *snapshot.Snapshot, mount mounts.Mount, targets mounts.Targets, place mounts.Place) check.Remedy {
	var like *reach.Class
	if target, ok := xslices.First(targets.All); ok {
		like = target.Class.Or(nil)
	}
	if like == nil || len(like.Groups) == 0 || place.Class == nil || like.Subnet.VPC != place.Class.Subnet.VPC ||
		slices.ContainsFunc(append([]string{place.Class.Subnet.ID}, like.Groups...), terraform.IsAddress) {
		return check.Do("Add a mount target in " + place.Zone + ", with a security group that admits TCP 2049 from the nodes.")
	}
	// A zone takes one target, so every place in it has to name the same subnet.
	subnet := mounts.SubnetFor(s, place.Class.Subnet)
	words := []string{
		"efs", "create-mount-target", "--file-system-id", mount.FileSystem, "--subnet-id", subnet.ID, "--security-groups",
	}
	return check.Do("Add one, here and in the code that owns the file system:", s.AWS(append(words, like.Groups...)...))
}
