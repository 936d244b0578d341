package network

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// judgeScrapes follows each installation of metrics-server to every kubelet.
func judgeScrapes(s *snapshot.Snapshot, all []*kubelets) check.Verdict {
	if len(all) == 0 {
		return check.Skip()
	}
	pods := xslices.Without(controllers.PodsOf(s, kube.MetricsServer), func(pod *kube.Pod) bool { return pod.Deleting })
	byWorkload := xslices.GroupBy(pods, (*kube.Pod).Lasting)
	verdict := check.Unlisted(controllers.Of(s, kube.MetricsServer)[0].Installed.Gap())
	for _, ref := range controllers.SubjectsOf(s, kube.MetricsServer) {
		own := byWorkload[ref]
		if rollout, ok := kube.Rollouts.Find(s, ref.String()); ok && len(own) == 0 && rollout.Template != nil {
			own = []*kube.Pod{kube.NextPod(ref, rollout.Template)}
		} else {
			verdict.Add(check.Unknown(kube.Pods.In(s, ref.Namespace).Gap()).About(ref))
		}
		if len(own) > 0 {
			verdict.Add(judgeScraper(s, ref, own, all).About(ref))
		}
	}
	return verdict
}

func judgeScraper(s *snapshot.Snapshot, workload subject.Ref, pods []*kube.Pod, all []*kubelets) (verdict check.Verdict) {
	container := kube.Running(pods[0].Containers, kube.MetricsServer)
	fixed, gap := scrapedPort(container, pods[0].From).Unpack()
	if gap != nil {
		return check.Unknown(gap)
	}
	byPort := map[int32][]*hosts.Host{}
	for _, to := range all {
		if fixed == 0 && to.gap != nil {
			verdict.Add(check.Unknown(to.gap).About(subjectsOf(to.members)...))
		} else {
			byPort[cmp.Or(fixed, to.port)] = append(byPort[cmp.Or(fixed, to.port)], to.members...)
		}
	}
	sources := paths.OfPods(s, pods)
	for port, machines := range xslices.InKeyOrder(byPort) {
		for _, path := range paths.Ask(s, sources, paths.ToHosts(s, port, machines...)).Paths {
			verdict.Add(refusal.JudgePaths(s, paths.Answer{Paths: []*paths.Path{path}}, check.Fault{
				Cause: fmt.Sprint("metrics ", port), Subjects: append(unscraped(path, pods), workload),
				Summary:  "kubectl top and the autoscaling of pods lack these nodes: metrics-server cannot reach their kubelets.",
				Evidence: one(fact.Shows("port that metrics-server dials", fmt.Sprint(port), pods[0].From)),
			}))
		}
	}
	if _, isNarrowed := container.Flags["node-selector"]; isNarrowed && verdict.HasFaults() {
		return check.Unknown(fact.Need("which nodes metrics-server's --node-selector leaves out", "look for errors in its log"))
	}
	return verdict
}

// unscraped returns the nodes at the end of a path. AWS does not stand between metrics-server and the only node that it runs on.
func unscraped(path *paths.Path, pods []*kube.Pod) subject.Refs {
	if path.To == nil {
		return nil
	}
	nodes := xslices.Distinct(xslices.Map(pods, func(pod *kube.Pod) string { return pod.Node }))
	if first, ok := xslices.First(path.Refusals()); ok && first.AWS != nil && len(nodes) == 1 {
		return xslices.Remove(path.To.Members(), kube.Nodes.Ref(nodes[0]))
	}
	return path.To.Members()
}

// scrapedPort is absent if metrics-server takes each node's own.
func scrapedPort(c *kube.Container, from fact.Origin) fact.Fact[int32] {
	const usesStatus, flag = "kubelet-use-node-status-port", "kubelet-port"
	if gap := c.HasPathSettings.Fact(from).Gap(); gap != nil {
		return fact.Unknown[int32](gap)
	}
	if isSet, _ := strconv.ParseBool(c.Flags[usesStatus]); isSet {
		return fact.Absent[int32](from)
	}
	port, err := strconv.ParseInt(cmp.Or(c.Flags[flag], strconv.Itoa(defaultKubeletPort)), 10, 32)
	if err != nil || port <= 0 || c.HidesFlag(flag) || c.HidesFlag(usesStatus) {
		return fact.Unknown[int32](fact.Need("the port that metrics-server dials", "its manifest with the flags spelt out"))
	}
	return fact.Known(int32(port), from)
}
