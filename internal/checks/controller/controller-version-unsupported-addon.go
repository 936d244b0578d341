package controller

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func addOns(p *check.Pass) check.Subjects[*aws.AddOn] {
	list := check.Records(aws.AddOns)(p)
	if eks, ok := aws.EKS(p.Snapshot); !controllers.MayBeEKS(p.Snapshot) || (ok && eks.IsNew()) {
		list.All, list.Rest = nil, check.Skip() // what a plan asks for is for plan-rejected
	}
	return list
}

func judgeAddOn(s *snapshot.Snapshot, addOn *aws.AddOn) check.Verdict {
	version, gap := addOn.Version.Fact(addOn.From).Unpack()
	u, isUpgraded := kube.UpgradeOf(s)
	switch {
	case addOn.From.Planned && (version == "" || !isUpgraded || u.IsPlanned): // that is for plan-rejected
		return check.Skip()
	case version == "":
		return check.Unknown(gap, aws.AddOns.Need("the versions of the cluster's add-ons"))
	}
	server, gap := releases.ControlPlane(s).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	cluster := compat.Name(server.Minor)
	if offered := aws.IsOffered(s, addOn.ID, version, cluster); !offered.Is(false) {
		return check.OK().Unless(offered.Gap())
	}
	offer, _ := aws.AddOnOffers.Find(s, addOn.ID)
	fault := check.Fault{
		Cause:   "add-on " + addOn.ID,
		Summary: "EKS does not offer the add-on " + addOn.ID + " " + version + " for Kubernetes " + cluster + ".",
		Evidence: slices.Concat(
			fact.EvidenceList{fact.Shows("add-on "+addOn.ID, version, addOn.From), server.Evidence(), offer.Evidence(cluster)},
			aws.InsightsOn(s, "add-on")),
		Why: "EKS does not upgrade add-ons with the cluster, and does not test this pair. It may run all the same.",
	}
	// The oldest is the smallest step, which matters for those that have to be taken one minor release at a time.
	choices, when := offer.Versions[cluster], ""
	if isUpgraded && u.Previous != u.ControlPlane {
		before := offer.Versions[compat.Name(u.Previous)]
		if both := xslices.Filter(choices, func(v string) bool { return slices.Contains(before, v) }); len(both) > 0 {
			choices, when = both, " before that step"
		} else {
			fault.FollowsStep, when = true, " right after the control plane has moved"
		}
	}
	later := xslices.Filter(
		choices,
		func(v string) bool { return !controllers.ParseVersion(v).IsBefore(controllers.ParseVersion(version)) },
	)
	choice := choices[0]
	if len(later) > 0 {
		choice = later[len(later)-1]
	}
	fault.Remedy = check.Do("Update it"+when+":",
		s.AWS("eks", "update-addon", "--cluster-name", cmp.Or(addOn.Cluster, s.Name.Or("")), "--addon-name", addOn.ID,
			"--addon-version", choice, "--resolve-conflicts", "PRESERVE"))
	return check.Fail(fault)
}
