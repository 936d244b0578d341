package change

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

func judgeVersionStep(s *snapshot.Snapshot, r *terraform.Managed, was, eks *aws.EKSCluster) check.Verdict {
	if was.Version == eks.Version {
		return check.OK()
	}
	from, hasFrom := controllers.ParseVersion(was.Version).Minor()
	to, hasTo := controllers.ParseVersion(eks.Version).Minor()
	if !hasFrom || !hasTo {
		return check.Unknown(
			fact.Need("the version on both sides of "+r.Address, "give it a version that is known before the apply"),
		)
	}
	fault := check.Fault{
		Cause:   "version " + r.Address,
		Summary: "EKS refuses to take the cluster from " + was.Version + " to " + eks.Version + ".",
		Evidence: fact.EvidenceList{
			fact.Shows("version today", was.Version, was.From),
			fact.Shows("in the plan", eks.Version, r.From),
		},
		Remedy: check.Do(
			"Keep the version at " + was.Version + ". For " + eks.Version + ", make a new cluster and move the workloads over.",
		),
	}
	switch {
	case to == from || to == from+1:
		return check.OK()
	case to > from:
		fault.Why = "A control plane moves one minor version at a time."
		fault.Remedy = check.Do(
			"Set the version to " + compat.Name(from+1) + ", apply that with the node groups, and only then go on.",
		)
	case to < from-1:
		fault.Why = "A control plane can go back by one minor version, and only within 7 days of its upgrade."
	default:
		return judgeRollback(s, eks, to, fault)
	}
	return check.Fail(fault)
}

const day = 24 * time.Hour

// judgeRollback takes the fault with both versions in it.
func judgeRollback(s *snapshot.Snapshot, eks *aws.EKSCluster, to int, fault check.Fault) check.Verdict {
	const window = 7 * day
	found := lastUpgrade(s.Before)
	upgrade, gap := found.Unpack()
	switch {
	case gap != nil:
		return check.Unknown(gap)
	case found.IsAbsent():
		fault.Why = "Only an upgrade can be taken back, and the cluster was created at its version."
		fault.Evidence.Add(fact.ShowsAbsence("its updates of the version", "none", found.From()))
		return check.Fail(fault)
	}
	// The days count from the end of the upgrade, and EKS tells only when it began.
	switch age := s.Clock.Now.Sub(upgrade.Created); {
	case age > window+day:
		fault.Why = "A control plane can go back only within 7 days of its upgrade."
		fault.Evidence.Show(
			"its upgrade began",
			fmt.Sprintf("%s, %d days earlier", upgrade.Created.UTC().Format(time.DateOnly), age/day),
			upgrade.From,
		)
		return check.Fail(fault)
	case age > window || s.Clock.Gap != nil:
		return check.Unknown(
			s.Clock.Gap,
			fact.Need("whether the upgrade ended less than 7 days ago", "look at the cluster's update history in the console"),
		)
	}
	support, gap := eks.Support.Fact(eks.From).Unpack()
	ends, isListed := compat.StandardSupportEnds(to)
	switch {
	case support == "EXTENDED" || (isListed && s.Clock.Now.Before(ends)):
		return check.OK()
	case support == "" || !isListed:
		return check.Unknown(
			gap,
			fact.Need("whether "+eks.Version+" is in standard support, or the cluster may use extended support",
				"aws eks describe-cluster-versions, and upgradePolicy in aws eks describe-cluster"),
		)
	}
	fault.Why = "A cluster can go back to a version in extended support only if its upgrade policy allows that."
	fault.Evidence.Show("upgrade policy", support, eks.From)
	fault.Evidence.Show("standard support of "+eks.Version+" ended", ends.Format(time.DateOnly), compat.SupportSource.Origin())
	fault.Remedy = check.Do(`Apply upgrade_policy.support_type = "EXTENDED" first, which costs more, and go back afterwards.`)
	return check.Fail(fault)
}

// lastUpgrade returns the newest update that changed the cluster's version.
func lastUpgrade(s *snapshot.Snapshot) fact.Fact[*aws.Update] {
	list := aws.UpdateIDs.All(s)
	return fact.Then(list, func(ids []*aws.Resource) fact.Fact[*aws.Update] {
		last := fact.Absent[*aws.Update](list.From())
		for _, id := range ids {
			found := aws.Updates.Require(s, id.ID)
			update, gap := found.Unpack()
			switch {
			case gap != nil:
				return found
			case update.Version != "" && update.Created.IsZero():
				return fact.Unknown[*aws.Update](aws.Updates.Need("when the cluster was upgraded"))
			case update.Version != "" && update.Created.After(last.Or(&aws.Update{}).Created):
				last = found
			}
		}
		return last
	})
}

// judgeRoomForUpgrade asks for the addresses of the new control plane's interfaces. AWS's texts disagree on whether they are
// counted in each subnet or in all together, so only what both ways agree on is decided.
func judgeRoomForUpgrade(s *snapshot.Snapshot) check.Verdict {
	const wanted = 5
	u, isUpgraded := kube.UpgradeOf(s)
	if !isUpgraded || u.ControlPlane <= u.Previous || controllers.IsEKS(s).Is(false) {
		return check.Skip()
	}
	eks, isRead := aws.EKS(s)
	if !isRead || len(eks.Subnets) == 0 {
		return check.Unknown(aws.EKSClusters.Need("the subnets of the EKS cluster"))
	}
	fault := check.Fault{Cause: "addresses", Subjects: subject.List(aws.EKSClusters.Ref(eks.ID))}
	var gap *fact.Gap
	var total int32
	roomy := map[string]bool{}
	for _, id := range slices.Sorted(slices.Values(eks.Subnets)) {
		subnet, missing := aws.Subnets.Require(s, id).Unpack()
		if missing != nil || subnet.Free == nil {
			gap = fact.FirstGap(gap, missing, aws.Subnets.Need("the free addresses of the cluster's subnets"))
			continue
		}
		if total += *subnet.Free; *subnet.Free >= wanted {
			roomy[subnet.Zone] = true
		}
		fault.Subjects = append(fault.Subjects, subnet.Subject())
		fault.Evidence.Add(
			fact.Shows("free addresses in "+subnet.Label(), strconv.Itoa(int(*subnet.Free)), subnet.From).About(subnet.Subject()),
		)
	}
	switch {
	case len(roomy) >= 2:
		return check.OK()
	case gap != nil || total >= wanted:
		return check.Unknown(gap, fact.Need("whether EKS finds room for the new control plane, with fewer than two zones that have 5 free addresses",
			"free some in the cluster's subnets, or give it further ones")).
			About(aws.EKSClusters.Ref(eks.ID))
	}
	fault.Summary = "EKS refuses the upgrade: the cluster's subnets have no room for the new control plane's interfaces."
	fault.Why = "It needs up to 5 free addresses in the subnets that the cluster was given."
	fault.Remedy = check.Do("Free addresses there, or give the cluster further subnets in the same zones, " +
		"with vpc_config.subnet_ids or aws eks update-cluster-config.")
	return check.Fail(fault)
}
