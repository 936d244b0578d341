package change

import (
	"fmt"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// checkGitRepos judges the pods with a gitRepo volume, and the workloads that are going to make such pods.
func checkGitRepos(p *check.Pass) (verdict check.Verdict) {
	s := p.Snapshot
	u, isUpgraded := kube.UpgradeOf(s)
	mustSeeAll := isUpgraded && u.ControlPlane >= compat.GitRepoOffIn && u.Today < compat.GitRepoRemovedIn
	if mustSeeAll {
		verdict = check.Unlisted(kube.Pods.Unlisted(s))
	}
	judge := func(pod *kube.Pod) {
		has, gap := pod.HasGitRepo.Fact(pod.From).Unpack()
		if has && p.Selects(pod.Subject()) {
			verdict.Add(judgeGitRepo(s, pod).About(pod.Lasting()))
		} else if gap != nil && mustSeeAll {
			verdict.Add(check.Unknown(gap).About(pod.Lasting()))
		}
	}
	for _, pod := range kube.Pods.Seen(s) {
		if !pod.Finished {
			judge(pod)
		}
	}
	for _, r := range kube.Rollouts.Seen(s) {
		if r.Template != nil && r.IsUnplaced {
			judge(kube.NextPod(r.Subject, r.Template))
		}
	}
	return verdict
}

func judgeGitRepo(s *snapshot.Snapshot, pod *kube.Pod) check.Verdict {
	label := "Kubernetes version"
	version := fact.Map(releases.ControlPlane(s), func(server releases.Component) string { return server.Version })
	isProven := false
	if pod.Node != "" {
		label = "kubelet of node " + pod.Node
		version = fact.Then(kube.Nodes.Require(s, pod.Node), func(node *kube.Node) fact.Fact[string] {
			// One that runs on a kubelet which has the plugin off by default shows that it was turned on.
			isProven = pod.Ready && controllers.ParseVersion(node.KubeletVersion).AtLeast(1, compat.GitRepoOffIn)
			return kube.KubeletVersion(s, node)
		})
	}
	text, gap := version.Unpack()
	minor, isKnown := controllers.ParseVersion(text).Minor()
	switch {
	case !isKnown:
		return check.Unknown(gap, kube.Nodes.Need("the kubelet's version in the Node's status"))
	case minor < compat.GitRepoOffIn || (minor < compat.GitRepoRemovedIn && isProven):
		return check.OK()
	}
	fault := check.Fault{
		Cause:    "gitRepo",
		Subjects: subject.List(pod.Lasting()),
		Summary: fmt.Sprintf("These pods do not start: the kubelet mounts no gitRepo volume by default from %s, "+
			"and none at all from %s.", compat.Name(compat.GitRepoOffIn), compat.Name(compat.GitRepoRemovedIn)),
		Examples: fact.EvidenceList{
			fact.Shows("volume of "+pod.Lasting().String(), "gitRepo", pod.From), fact.Shows(label, text, version.From()),
		},
		Why:    "The API server still takes the field, so nothing fails until a pod is started.",
		Remedy: check.Do("Mount an emptyDir in its place, and clone the repository into it with an init container."),
	}
	if minor < compat.GitRepoRemovedIn {
		fault.Severity = check.Warning
		fault.Summary = "These pods do not start unless the kubelet's feature gate GitRepoVolumeDriver is on: from " +
			compat.Name(compat.GitRepoOffIn) + " it mounts no gitRepo volume by default."
	}
	return check.Fail(fault)
}
