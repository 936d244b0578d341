// Package upgrade lays a change of the Kubernetes version over a cluster, one minor version at a time: first the control plane,
// and then the nodes that follow it. Add-ons and controllers stay as they are.
package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/followers"
	"github.com/kubeseam/kubeseam/internal/model/releases"
	"github.com/kubeseam/kubeseam/internal/overlay"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what an upgrade is worked out from, and what EKS says of it.
var Needs = snapshot.Inputs{followers.Needs, aws.Insights}

// Flag is the origin of the versions that the user has asked for.
const Flag = "--upgrade-to"

var minorVersion = regexp.MustCompile(`^1\.([1-9]\d{0,3})$`)

// Parse returns the minor number of a version such as 1.34.
func Parse(version string) (minor int, ok bool) {
	match := minorVersion.FindStringSubmatch(version)
	if match == nil {
		return 0, false
	}
	minor, err := strconv.Atoi(match[1])
	return minor, err == nil
}

// Lay returns the change with the stages of the upgrade that its plans make, and then with those up to the target, unless that
// is nil. A target that cannot be reached is the change's Refusal.
func Lay(change snapshot.Change, target *string) snapshot.Change {
	r := route{start: change.After, present: cmp.Or(change.Before, change.After)}
	r.addPlanned()
	if target != nil {
		change.Refusal = r.addAsked(*target)
	}
	if len(r.stages) == 0 || change.Refusal != nil || r.start.Gone {
		return change
	}
	last := r.stages[len(r.stages)-1]
	if change.Before != nil && !r.stages[0].IsPlanned {
		change.Proposed = change.After
	}
	for _, stage := range r.stages[:len(r.stages)-1] {
		stage.Target = last.Target
		change.Stages = append(change.Stages, func() *snapshot.Snapshot { return r.at(stage) })
	}
	change.Before, change.After = r.present, r.at(last)
	return change
}

// A route is the stages of one cluster's upgrade.
type route struct {
	// start is the present with all that is proposed.
	present, start *snapshot.Snapshot
	stages         []kube.Upgrade
}

func (r *route) at(stage kube.Upgrade) *snapshot.Snapshot {
	return overlay.Try(r.start, func(d *snapshot.Draft) {
		d.Before = r.present
		d.Put(kube.Upgrades, &stage)
	})
}

// addPlanned adds the step of a plan that changes the version of a cluster which exists. It is taken as it is written.
func (r *route) addPlanned() {
	was, existed := aws.EKS(r.present)
	eks, exists := aws.EKS(r.start)
	if !existed || !exists || eks.IsNew() {
		return
	}
	from, hasFrom := controllers.ParseVersion(was.Version).Minor()
	to, hasTo := controllers.ParseVersion(eks.Version).Minor()
	if hasFrom && hasTo && from != to {
		r.addStep(kube.Upgrade{Today: from, Previous: from, ControlPlane: to, Target: to, IsPlanned: true, From: eks.From})
	}
}

func (r *route) addAsked(version string) error {
	oldest, newest, shown := r.versions()
	target, ok := Parse(version)
	switch {
	case !ok:
		return fmt.Errorf("%s takes a minor version such as %s, not %q; %s", Flag, compat.Name(cmp.Or(newest, compat.Newest-1)+1),
			version, shown)
	case target < newest:
		return fmt.Errorf("%s %s is no upgrade: %s", Flag, version, shown)
	}
	step := kube.Upgrade{Today: oldest, Previous: oldest, Target: target, From: fact.Origin{Source: Flag}}
	if len(r.stages) > 0 {
		step.Today = r.stages[0].Today
	}
	// A cluster that is past the tables still gets one step, for the rules that hold in any version.
	last := min(target, max(compat.Newest, oldest+1, newest))
	// With its own version as the target, only the nodes that trail it move. An unknown one is taken to the last at once.
	first := min(cmp.Or(oldest, last)+1, last)
	for step.ControlPlane = first; step.ControlPlane <= last; step.ControlPlane++ {
		r.addStep(step)
		step.Previous = step.ControlPlane
	}
	return nil
}

// versions returns the API servers' oldest and newest minor versions, and how a message speaks of them.
// Without any, the oldest is 0 and the newest is that of a kubelet, which no API server trails.
func (r *route) versions() (oldest, newest int, shown string) {
	s := r.start
	cluster := "the cluster"
	if name, ok := s.Name.Get(); ok {
		cluster = "cluster " + name
	}
	if servers, ok := releases.APIServers(s).Get(); ok {
		byMinor := func(a, b releases.Component) int { return a.Minor - b.Minor }
		oldest, newest = slices.MinFunc(servers, byMinor).Minor, slices.MaxFunc(servers, byMinor).Minor
		if len(r.stages) > 0 {
			return oldest, newest, cluster + " has " + compat.Name(newest) + " once the plan is applied"
		}
		return oldest, newest, cluster + " runs " + compat.Name(newest)
	}
	for _, node := range kube.Nodes.Seen(s) {
		if minor, ok := controllers.ParseVersion(node.KubeletVersion).Minor(); ok {
			newest = max(newest, minor)
		}
	}
	if newest == 0 {
		return 0, 0, "the input does not show the version of " + cluster
	}
	return 0, newest, "the nodes of " + cluster + " run up to " + compat.Name(newest)
}

// addStep adds both stages of a step.
func (r *route) addStep(step kube.Upgrade) {
	step.Installer = followers.InstallerOf(r.start).Or("")
	if n := len(r.stages); n > 0 {
		step.Kubelets, step.Proxy = r.stages[n-1].Kubelets, r.stages[n-1].Proxy
	}
	// Where the start is not known, neither is how far the nodes trail while the control plane moves.
	if step.Previous != 0 && step.Previous != step.ControlPlane {
		r.stages = append(r.stages, step)
	}
	kubelets := map[subject.Ref]fact.Fact[kube.Kubelet]{}
	maps.Copy(kubelets, step.Kubelets)
	for _, follower := range followers.All(r.start) {
		if kubelet := r.moved(follower, step); !kubelet.IsAbsent() {
			kubelets[follower.Subject] = kubelet
		}
	}
	step.NodesMoved, step.Kubelets = true, kubelets
	if step.Installer == kube.ByKops || step.Installer == kube.ByKubeadm {
		step.Proxy = step.ControlPlane
	}
	r.stages = append(r.stages, step)
}

// moved returns a follower's kubelet after a step. It is absent if the step leaves it alone.
func (r *route) moved(f followers.Follower, step kube.Upgrade) fact.Fact[kube.Kubelet] {
	stays, minor := fact.Absent[kube.Kubelet](step.From), step.ControlPlane
	if step.IsPlanned && f.ManagedGroup != "" { // a plan moves only the groups that it changes
		group, isRead := aws.NodeGroups.Find(r.start, f.ManagedGroup)
		was, existed := aws.NodeGroups.Find(r.present, f.ManagedGroup)
		if !isRead || !existed || was.Version == group.Version {
			return stays
		}
		if own, ok := controllers.ParseVersion(group.Version).Minor(); ok {
			minor = own
		}
	}
	if f.Minor == minor || (f.Minor > minor && !step.IsPlanned) {
		return stays
	}
	return fact.Then(f.InPlace, func(inPlace bool) fact.Fact[kube.Kubelet] {
		return fact.Known(kube.Kubelet{Minor: minor, InPlace: inPlace}, step.From)
	})
}
