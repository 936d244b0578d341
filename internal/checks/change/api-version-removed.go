package change

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/apiuse"
	"github.com/kubeseam/kubeseam/internal/model/followers"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var apiVersionRemoved = &check.Check{
	Name:     "api-version-removed",
	Title:    "A manifest or an object's last writer uses an API version, or a pod a type of volume, that Kubernetes has removed",
	Severity: check.Error,
	Needs:    snapshot.Inputs{apiuse.Needs, followers.Needs, aws.Insights},
	ByHand:   "it changes manifests or charts",
	Lines: check.Explains(`resource mapping not found for name: "web" namespace: "" from "": no matches for kind "PodDisruptionBudget" in version "policy/v1beta1"`,
		`no matches for kind \S+ in version \S*(?:extensions|apps|policy|batch|autoscaling|\.k8s\.io)/v\dbeta`,
		`manifest contains removed kubernetes api`).
		Or("git-repo volume plugin has been disabled", `git-repo volume plugin has been disabled`),
	Run: checkAPIVersions,
}

func checkAPIVersions(p *check.Pass) check.Verdict {
	s := p.Snapshot
	uses := check.List(apiuse.All(s), func(use apiuse.Use) subject.Refs { return subject.List(use.Subject) })
	verdict := check.All(uses.Judge(p, judgeAPIUse), checkGitRepos(p))
	server, isKnown := releases.ControlPlane(s).Get()
	if u, ok := kube.UpgradeOf(s); ok {
		verdict.Add(check.OK(), unseenWriters(p, u), check.Unknown(kube.BeyondTables(s)))
	} else if isKnown && s.Changes(apiuse.Needs.Kinds()...) {
		verdict.Add(check.OK().Unless(compat.Beyond(server.Minor)))
	}
	return verdict
}

// unseenWriters is the verdict on the kinds that lose a version in an upgrade, as far as it is not seen who writes them.
func unseenWriters(p *check.Pass, u *kube.Upgrade) (verdict check.Verdict) {
	if u.Today == 0 {
		return check.Unknown(kube.ServerVersions.Need("the API server's version"))
	}
	if u.Today < compat.LastMassRemoval && compat.LastMassRemoval <= u.ControlPlane {
		verdict = check.Unknown(fact.Need(
			"who writes the objects of the many kinds that lose a version up to "+compat.Name(compat.LastMassRemoval),
			"check the manifests and rendered charts, and read the API server's metric apiserver_requested_deprecated_apis"))
	}
	for _, kind := range compat.Tracked {
		if !kind.LosesVersion(u.Today, u.ControlPlane) {
			continue
		}
		untold, unlisted := apiuse.Untold(p.Snapshot, kind)
		if verdict.Add(check.Unknown(unlisted)); p.Selects(untold...) {
			verdict.Add(check.Unknown(apiuse.WritersGap(kind)).About(untold...))
		}
	}
	return verdict
}

func judgeAPIUse(s *snapshot.Snapshot, use apiuse.Use) check.Verdict {
	server, gap := releases.ControlPlane(s).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	} else if server.Minor < use.Deprecated {
		return check.OK()
	}
	name, removedIn := use.Kind+" "+use.Version, compat.Name(use.Removed)
	fault := check.Fault{
		Cause:    "manifest " + name,
		Summary:  fmt.Sprintf("Kubernetes does not serve %s from %s on, so these manifests cannot be applied.", name, removedIn),
		Examples: fact.EvidenceList{fact.Shows("apiVersion of "+use.Subject.String(), use.Version, use.From).About(use.Subject)},
		Evidence: fact.EvidenceList{fact.Shows(name, "removed in "+removedIn, compat.APISource.Origin()), server.Evidence()},
		Why:      "The API server answers that it has no such kind, and Helm then refuses the whole release.",
		Remedy:   rewriteAPI(use, server.Minor),
	}
	if !use.IsManifest {
		fault.Cause, fault.Severity = "writer "+name, check.Warning
		fault.Summary = fmt.Sprintf(
			"These objects were last written as %s, which Kubernetes does not serve from %s on.",
			name,
			removedIn,
		)
		fault.Examples[0].Fact = "last written by " + cmp.Or(use.Writer, "a client") + " to " + use.Subject.String()
		fault.Why = "The objects stay, and whatever writes them fails the next time. A write that changes no field leaves no record, " +
			"so a chart that has changed only its apiVersion since still shows the old one."
	}
	if server.Minor < use.Removed {
		fault.Cause, fault.Severity = "deprecated "+fault.Cause, check.Note
		fault.Summary = fmt.Sprintf("%s is deprecated, and goes in Kubernetes %s.", name, removedIn)
		fault.Why = "It still works, and has to be replaced before that upgrade."
		return check.Fail(fault)
	}
	fault.Evidence = slices.Concat(fault.Evidence, aws.InsightsOn(s, "deprecated APIs"))
	return check.Fail(fault)
}

func rewriteAPI(use apiuse.Use, minor int) check.Remedy {
	successor := use.Successor(minor)
	switch {
	case use.Kind == "PodSecurityPolicy":
		return check.Do("The kind has no successor. Take the policies out, and label the namespaces for Pod Security Admission.")
	case successor == "":
		return check.Do("Write them in a version that the cluster serves, which kubectl api-resources shows.")
	case use.IsManifest:
		return check.Do("Write them as " + successor + ", or upgrade the chart that renders them. Some fields may differ.")
	}
	return check.Do("Have whatever writes them use " + successor + ", and apply it. Helm cannot upgrade a release " +
		"whose stored manifest has a version that is gone, until its plugin mapkubeapis has rewritten that.")
}
