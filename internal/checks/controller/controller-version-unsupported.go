package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/model/supported"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var versionUnsupported = &check.Check{
	Name:     "controller-version-unsupported",
	Title:    "A controller or an EKS add-on does not support the Kubernetes version, a flag that it is given, or Pod Identity",
	Severity: check.Warning,
	Needs:    snapshot.Inputs{supported.Needs, aws.AddOns, aws.AddOnOffers, aws.Insights},
	Hops:     hop.Controller,
	ByHand:   "it takes a choice of release",
	Lines: check.Explains("karpenter version is not compatible with K8s version 1.33", `not compatible with K8s version`).
		Or(`invalid endpoint host, "169.254.170.23", only loopback hosts are allowed`, `only loopback hosts are allowed`).
		Or("unknown flag: --enable-manage-backend-security-group-rules",
			`unknown flag: --(?:`+strings.Join(xslices.SortedKeys(compat.LoadBalancerController.Flags), "|")+`)`),
	Run: func(p *check.Pass) check.Verdict {
		all := installationsWith(p, func(*compat.Controller) bool { return true })
		return check.All(all.Judge(p, judgeRelease), addOns(p).Judge(p, judgeAddOn), check.Unknown(kube.BeyondTables(p.Snapshot)))
	},
}

func installationsWith(p *check.Pass, test func(*compat.Controller) bool) check.Subjects[supported.Installation] {
	all, unlisted := supported.Installations(p.Snapshot, test)
	return check.List(all, func(in supported.Installation) subject.Refs { return subject.List(in.Subject) }, unlisted...)
}

func judgeRelease(s *snapshot.Snapshot, in supported.Installation) check.Verdict {
	verdict := retired(in)
	if gap := in.VersionGap(); gap != nil {
		if in.Table.Source.From == "" && in.OnlyPodIdentity(s).IsAbsent() { // nothing else depends on its release
			return check.OK()
		}
		return check.All(verdict, check.Unknown(gap))
	}
	return check.All(verdict, judgeRange(s, in), judgeFlags(in), judgePodIdentity(s, in))
}

// releaseFault begins a fault that has the controller and its release in it.
func releaseFault(in supported.Installation, cause string) check.Fault {
	release := fact.Shows(
		string(in.Software)+" in "+in.Subject.String(),
		in.Controller.Version.String(),
		in.Controller.VersionFrom,
	)
	return check.Fault{Cause: in.Subject.String() + " " + cause, Evidence: fact.EvidenceList{release.About(in.Subject)}}
}

func nameOf(in supported.Installation) string {
	return string(in.Software) + " " + in.Controller.Version.String()
}

func retired(in supported.Installation) check.Verdict {
	if in.Table.Retired == "" {
		return check.Skip()
	}
	fault := releaseFault(in, "retired")
	fault.Severity, fault.Summary = check.Note, "The project "+string(in.Software)+" was retired in "+in.Table.Retired+"."
	fault.Why = "It gets no more fixes, for security or for later versions of Kubernetes."
	fault.Remedy = check.Do("Plan a move to another controller, or to the Gateway API.")
	return check.Fail(fault)
}

func judgeRange(s *snapshot.Snapshot, in supported.Installation) check.Verdict {
	u, isUpgraded := kube.UpgradeOf(s)
	supports, isListed := in.Range()
	if isUpgraded && in.IsNewerThanTable() {
		fault := releaseFault(in, "newer than the table")
		fault.Severity = check.Note
		fault.Summary = fmt.Sprintf("Whether %s supports Kubernetes %s was not judged.", nameOf(in), compat.Name(u.ControlPlane))
		fault.Evidence.Show("newest release in kubeseam's table", in.Table.Source.Newest, in.Table.Source.Origin())
		fault.Why = "The release is newer than this one of kubeseam."
		fault.Remedy = check.Do("Look it up in " + in.Table.Source.From + ".")
		return check.Fail(fault)
	} else if !isListed {
		return check.OK()
	}
	server, gap := releases.ControlPlane(s).Unpack()
	if gap != nil || supports.Holds(server.Minor) {
		return check.OK().Unless(gap)
	}
	if supports.Highest >= compat.Newest && !in.Table.FollowsKubernetes {
		return check.Unknown(compat.Beyond(server.Minor))
	}
	if manager := in.Workload.Manager; isUpgraded && manager != nil && manager.Tool == kube.Kops {
		return check.Unknown(fact.Need("the release of "+in.Subject.String()+" that kops installs for "+server.Version,
			"kops update cluster shows it"))
	}
	fault := releaseFault(in, "Kubernetes")
	fault.Summary = nameOf(in) + " does not support Kubernetes " + compat.Name(server.Minor) + "."
	fault.Evidence.Add(fact.Shows("it supports", spellRange(supports), in.Table.Source.Origin()), server.Evidence())
	fault.Why = "Its makers do not test it there. It may run all the same, and fail at what has changed."
	if supports.Failure != "" && server.Minor > supports.Highest {
		fault.Severity, fault.Why = check.Error, supports.Failure
	}
	fault.Remedy, fault.FollowsStep = moveTo(in, server.Minor, u)
	return check.Fail(fault)
}

func spellRange(r compat.Range) string {
	switch {
	case r.Lowest == r.Highest:
		return compat.Name(r.Lowest)
	case r.Lowest == 0:
		return "up to " + compat.Name(r.Highest)
	case r.Highest == 0:
		return compat.Name(r.Lowest) + " and later"
	}
	return compat.Name(r.Lowest) + " to " + compat.Name(r.Highest)
}

// moveTo returns the remedy for a release outside its range, and whether that has to wait for the control plane. u may be nil.
func moveTo(in supported.Installation, minor int, u *kube.Upgrade) (remedy check.Remedy, followsStep bool) {
	version, from, to := compat.Name(minor), minor, minor
	if u != nil {
		from, to = min(cmp.Or(u.Previous, minor), minor), min(u.Target, compat.Newest)
	}
	if in.Table.FollowsKubernetes {
		text := "Give " + in.Subject.String() + " an image of release " + version + ", and again with each step of the control plane."
		return check.Do(text), u != nil
	}
	// One release for the whole way is best, and one for both sides of this step will do.
	for _, span := range [][2]int{{from, max(to, minor)}, {from, minor}, {minor, minor}} {
		if release, ok := in.Supporting(span[0], span[1]); ok {
			versions := spellRange(compat.Range{Lowest: span[0], Highest: span[1]})
			text := fmt.Sprintf("Move %s to a release that supports %s. The nearest is %s.", in.Subject, versions,
				compat.Spell(release))
			if in.Table.Needs != nil && !in.Is(release, nil) {
				text += " Upgrade its definitions with it, which Helm does not."
			}
			return check.Do(text), span[0] != from
		}
	}
	return check.Do("No release up to " + in.Table.Source.Newest + " supports " + version + ". Look for a later one in " +
		in.Table.Source.From + ", or replace the controller."), false
}

func judgeFlags(in supported.Installation) check.Verdict {
	names, gap := in.UnknownFlags()
	if len(names) == 0 {
		return check.OK().Unless(gap)
	}
	fault := releaseFault(in, "flags")
	var newest compat.Release
	for _, name := range names {
		since := in.Table.Flags[name]
		fault.Evidence.Show("its flag --"+name, "exists from "+compat.Spell(since), in.Workload.From)
		if slices.Compare(since, newest) > 0 {
			newest = since
		}
	}
	flags := prose.List(xslices.Map(names, func(name string) string { return "--" + name }))
	fault.Severity, fault.Summary = check.Error, fmt.Sprintf("%s exits at its start: it does not know %s.", nameOf(in), flags)
	fault.Why = "The flags are those of a later release, as when the chart is upgraded and the image's tag stays pinned."
	fault.Remedy = check.Do("Give it the image of " + compat.Spell(newest) + " or later, or take " + flags + " out.")
	return check.Fail(fault)
}

func judgePodIdentity(s *snapshot.Snapshot, in supported.Installation) check.Verdict {
	first, isTooOld := in.FirstWithPodIdentity()
	if !isTooOld {
		return check.OK()
	}
	found := in.OnlyPodIdentity(s)
	shown, hasOnlyThat := found.Get()
	if !hasOnlyThat {
		return check.OK().Unless(found.Gap())
	}
	fault := releaseFault(in, "Pod Identity")
	fault.Severity, fault.Summary = check.Error, nameOf(in)+" gets no credentials: it is too old for Pod Identity."
	fault.Evidence.Add(shown, fact.Shows("first release that can use it", compat.Spell(first), compat.PodIdentitySource.Origin()))
	fault.Why = "Its AWS SDK asks only a loopback address for a container's credentials, and the agent listens on another."
	fault.Remedy = check.Do(
		"Upgrade it to " + compat.Spell(first) + " or later. Until then, delete the association and give it a role with IRSA.",
	)
	return check.Fail(fault)
}
