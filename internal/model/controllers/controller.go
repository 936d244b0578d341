// Package controllers finds out which controllers a cluster runs, at which
// version and with which flags.
package controllers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{kube.ServerVersions, kube.DaemonSets}

// A Controller is one controller as a cluster has it, or lacks it.
type Controller struct {
	Name string
	// Installed is known if it is there, and absent if that is disproved. Its
	// value is the workload as kubectl names it, or "" if it runs unseen.
	Installed fact.Fact[string]
	Namespace string
	// Container is nil unless it was seen, and Workload unless that was in a Deployment or a DaemonSet.
	Container *kube.Container
	Workload  *kube.Workload
	// Inferred is set if only what it left behind shows it.
	Inferred bool
	// Idle is set if none of its pods is ready.
	Idle    bool
	Created time.Time

	Version     Version
	VersionFrom fact.Origin
	// newest is the newest minor release whose rules the models were compared with.
	newest [2]int

	flags map[string]string
}

// Flag returns a flag's value, or its default.
func (c *Controller) Flag(name, fallback string) fact.Fact[string] {
	if gap := c.Installed.Gap(); gap != nil {
		return fact.Unknown[string](gap)
	}
	if c.Installed.IsAbsent() {
		return fact.Unknown[string](fact.Need("the flags of the "+c.Name+", which is no longer installed", "install it again"))
	}
	return c.Setting(name, fallback)
}

// Setting is Flag for a caller that has dealt with a controller that was not seen. That one has the defaults.
func (c *Controller) Setting(name, fallback string) fact.Fact[string] {
	if c.Container != nil && c.Container.HidesFlag(name) {
		return fact.Unknown[string](c.hidden(name))
	}
	value, isSet := c.flags[name]
	if !isSet {
		value = fallback
	}
	return fact.Known(value, c.Installed.From())
}

func (c *Controller) hidden(flag string) *fact.Gap {
	return fact.Need(fmt.Sprintf("the value of --%s of the %s, which comes from a variable or a file", flag, c.Name),
		"its manifest with the value spelt out")
}

// Pairs returns a flag of the form k=v,k=v.
func (c *Controller) Pairs(name string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(c.flags[name], ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}

// Gate returns a feature gate's setting, or its default.
func (c *Controller) Gate(name string, fallback bool) fact.Fact[bool] {
	const flag = "feature-gates"
	value, isSet := c.Pairs(flag)[name]
	if on, err := strconv.ParseBool(value); err == nil {
		return fact.Known(on, c.Installed.From())
	}
	mayHoldIt := func(pair string) bool { return strings.HasPrefix(strings.TrimSpace(pair), "$(") }
	hasMore := c.flags[kube.MoreFlags] != "" || c.flags["config"] != "" // the flag can be repeated, and a file has gates too
	if (isSet && mayHoldIt(value)) || hasMore || slices.ContainsFunc(strings.Split(c.flags[flag], ","), mayHoldIt) {
		return fact.Unknown[bool](c.hidden(flag))
	}
	return fact.Known(fallback, c.Installed.From())
}

// Evidence shows whose rules were applied.
func (c *Controller) Evidence() fact.Evidence {
	value := c.Version.String()
	if !c.Version.Known() || c.Version.AtLeast(c.newest[0], c.newest[1]+1) {
		value += fmt.Sprintf(" (judged by the rules of %d.%d, the newest known)", c.newest[0], c.newest[1])
	}
	from := c.VersionFrom
	if from.Source == "" {
		from.Source = "not read"
	}
	return fact.Shows(c.Name, value, from)
}

// A foundContainer is a container of a known controller.
type foundContainer struct {
	container *kube.Container
	meta      *kube.Meta
	workload  string
	idle      bool
	in        *kube.Workload
}

// replicaRuns holds the pods in order, cut where their containers change. A large cluster has far fewer runs than pods.
var replicaRuns = snapshot.Derive(func(s *snapshot.Snapshot) (runs [][]*kube.Pod) {
	pods, start := kube.Pods.Seen(s), 0
	for i, pod := range pods {
		if i+1 == len(pods) || !kube.IsSameSlice(pod.Containers, pods[i+1].Containers) {
			runs, start = append(runs, pods[start:i+1]), i+1
		}
	}
	return runs
})

// podsWith returns those that have a container which matches.
func podsWith(s *snapshot.Snapshot, matches func(*kube.Container) bool) (pods []*kube.Pod) {
	for _, run := range replicaRuns(s) {
		for i := range run[0].Containers {
			if matches(&run[0].Containers[i]) {
				pods = append(pods, run...)
				break
			}
		}
	}
	return pods
}

// findContainers returns the containers that match. Workloads come first, since they say
// what will run; pods serve where there is none, as for static pods. Of those that run,
// kube-system's come first: any tenant can give a pod a controller's image and flags.
func findContainers(s *snapshot.Snapshot, matches func(*kube.Container) bool) []foundContainer {
	var found []foundContainer
	look := func(containers []kube.Container, meta *kube.Meta, kind string, idle bool, in *kube.Workload) {
		for i := range containers {
			if matches(&containers[i]) {
				found = append(found, foundContainer{&containers[i], meta, kind + "/" + meta.Name, idle, in})
			}
		}
	}
	for _, w := range kube.Deployments.Seen(s) {
		look(w.Containers, &w.Meta, "deployment", w.Idle, w)
	}
	for _, w := range kube.DaemonSets.Seen(s) {
		look(w.Containers, &w.Meta, "daemonset", w.Idle, w)
	}
	isInSystem := func(in foundContainer) bool { return in.meta.Namespace == systemNamespace }
	var pods []*kube.Pod
	if len(found) == 0 {
		pods = podsWith(s, matches)
	} else if !slices.ContainsFunc(found, isInSystem) {
		pods = kube.Pods.SeenIn(s, systemNamespace)
	}
	for _, pod := range pods {
		if !pod.Finished {
			look(pod.Containers, &pod.Meta, "pod", !pod.Ready && !pod.Proposed, nil)
		}
	}
	rank := func(in foundContainer) int {
		switch {
		case in.idle:
			return 2
		case !isInSystem(in):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(found, func(a, b foundContainer) int { return rank(a) - rank(b) })
	return found
}

func (c Controller) seen(in foundContainer) *Controller {
	c.Installed = fact.Known(in.workload, in.meta.From)
	c.Namespace = in.meta.Namespace
	c.Idle = in.idle
	c.Container, c.Workload = in.container, in.in
	c.flags = in.container.Flags
	c.VersionFrom = in.meta.From
	c.Created = in.meta.Created
	c.Version = ParseVersion(in.container.Tag())
	if !c.Version.Known() {
		c.Version = ParseVersion(in.meta.Labels["app.kubernetes.io/version"])
	}
	return &c
}

const systemNamespace = "kube-system"

// listedInSystem returns a list that would have shown a controller in kube-system.
func listedInSystem[T snapshot.Record](s *snapshot.Snapshot, kind *snapshot.KindOf[T]) fact.Fact[string] {
	if gap := kube.Deployments.Unresolved(s); gap != nil {
		return fact.Unknown[string](gap)
	}
	list := kind.In(s, systemNamespace)
	shown := len(kube.Pods.SeenIn(s, systemNamespace)) + len(kube.Services.SeenIn(s, systemNamespace)) +
		len(kube.Deployments.SeenIn(s, systemNamespace)) + len(kube.DaemonSets.SeenIn(s, systemNamespace))
	if !list.IsKnown() || (shown == 0 && !list.From().Live) {
		return fact.Unknown[string](kind.GapForMore(s))
	}
	// A controller can run in any namespace.
	if gap := kind.Unlisted(s); gap != nil {
		return fact.Unknown[string](gap)
	}
	return fact.Absent[string](list.From())
}

// Find returns a controller that is not modelled, by its container, or nil if none was seen.
func Find(s *snapshot.Snapshot, name string, matches func(*kube.Container) bool) *Controller {
	if found := findContainers(s, matches); len(found) > 0 {
		return Controller{Name: name}.seen(found[0])
	}
	return nil
}

// OtherVendor returns a workload that gives Services addresses in place of AWS's controllers, or "".
var OtherVendor = snapshot.Derive(func(s *snapshot.Snapshot) string {
	found := findContainers(s, func(c *kube.Container) bool {
		return slices.ContainsFunc([]string{"metallb", "kube-vip", "klipper-lb", "loxilb", "purelb", "openelb"},
			func(name string) bool { return strings.Contains(c.Image, name) })
	})
	if len(found) == 0 {
		return ""
	}
	return found[0].workload
})
