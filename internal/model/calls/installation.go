package calls

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// An installation is a component as one workload runs it.
type installation struct {
	*component
	*controllers.Controller
	ref subject.Ref
	// containers holds its own and those beside it.
	containers []kube.Container
	actors     []*access.Actor
	// made is what needs fills in beyond its list.
	made User
}

func (c *component) controllers(s *snapshot.Snapshot) []*controllers.Controller {
	if c.software == kube.LoadBalancerController {
		return controllers.LoadBalancer(s)
	}
	return controllers.Of(s, c.software)
}

func (c *component) installations(s *snapshot.Snapshot) (all []*installation) {
	for _, controller := range c.controllers(s) {
		in := &installation{component: c, Controller: controller}
		if controller.Container != nil && in.findActors(s) {
			all = append(all, in)
		}
	}
	return all
}

// findActors reports whether it has pods that call AWS, or is going to.
func (in *installation) findActors(s *snapshot.Snapshot) bool {
	w := in.Workload
	if w != nil {
		in.ref, in.containers = kube.Deployments.Ref(w.Key()), w.Containers
		if strings.HasPrefix(in.Installed.Or(""), "daemonset/") {
			in.ref = kube.DaemonSets.Ref(w.Key())
		}
	}
	pods := xslices.Filter(controllers.PodsOf(s, in.software), in.owns)
	if w == nil && len(pods) > 0 {
		in.ref, in.containers = pods[0].Lasting(), pods[0].Containers
	}
	isScaledToZero := w != nil && in.ref.Type == kube.Deployments.Spec().Subject && w.Count.Fact(w.From).Is(kube.PodCount{})
	switch {
	case in.isNodePlugin(in.ref, in.containers), len(pods) == 0 && (w == nil || isScaledToZero):
		return false
	case w != nil && (w.Proposed || len(pods) == 0):
		in.actors = access.OfPods(s, access.Next(s, in.ref, w).Running(in.software))
		if w.Exists() && !w.Proposed {
			in.made.Predicted = kube.Pods.In(s, w.Namespace).Gap()
		}
	default:
		in.actors = access.OfPods(
			s,
			xslices.Map(pods, func(pod *kube.Pod) access.Pod { return access.Present(pod).Running(in.software) })...)
	}
	return true
}

func (in *installation) owns(pod *kube.Pod) bool {
	switch {
	case pod.Deleting || pod.Namespace != in.Namespace:
		return false
	case in.Workload != nil:
		return pod.Lasting() == in.ref || (pod.Owner == subject.Ref{} && in.isAlike(pod))
	}
	return in.isAlike(pod)
}

func (in *installation) isAlike(pod *kube.Pod) bool {
	return maps.Equal(kube.Running(pod.Containers, in.software).Flags, in.Container.Flags) &&
		!in.isNodePlugin(pod.Lasting(), pod.Containers)
}

// isNodePlugin tells a CSI driver's agent, which makes no call, from its controller. They share an image.
func (in *installation) isNodePlugin(ref subject.Ref, containers []kube.Container) bool {
	isRegistrar := func(c kube.Container) bool { return strings.HasSuffix(c.Program(), "node-driver-registrar") }
	return (in.software == kube.EBSDriver || in.software == kube.EFSDriver) &&
		(ref.Type == kube.DaemonSets.Spec().Subject || strings.Contains(ref.Name, "csi-node") || slices.ContainsFunc(containers, isRegistrar))
}

// user returns nil if it needs nothing.
func (in *installation) user(s *snapshot.Snapshot) *User {
	l := newList(s)
	in.needs(l, in)
	if len(*l.needs) == 0 && fact.FirstGap(in.made.Unlisted...) == nil {
		return nil
	}
	user := in.made
	user.Name, user.Key, user.Harm, user.Workload = in.name, in.ref.Key(), in.harm, subject.List(in.ref)
	user.Parts = append([]Part{{in.actors, *l.needs}}, user.Parts...)
	version := in.Version.String()
	if in.Version.Known() && in.Version.AtLeast(in.newest[0], in.newest[1]+1) {
		version += fmt.Sprintf(" (judged by the calls of %d.%d, the newest known)", in.newest[0], in.newest[1])
	}
	user.Facts.Add(fact.Shows("version of "+in.name+" in "+in.ref.String(), version, in.VersionFrom).About(in.ref))
	return &user
}

// unlisted notes lists that may give it further needs.
func (in *installation) unlisted(gaps ...*fact.Gap) {
	in.made.Unlisted = append(in.made.Unlisted, gaps...)
}

func (in *installation) since(release ...int) fact.Fact[bool] {
	if !in.Version.Known() {
		return fact.Unknown[bool](fact.Need("the version of "+in.name+", which its image's tag does not tell",
			"give its workload the label app.kubernetes.io/version"))
	}
	return fact.Known(in.Version.AtLeast(release...), in.VersionFrom)
}

func (in *installation) before(release ...int) fact.Fact[bool] { return fact.Not(in.since(release...)) }

// setting returns the value of a flag or else of a variable, or "" if neither is set. Either name may be "".
func (in *installation) setting(flag, variable string) fact.Fact[string] {
	c := in.Container
	value, isSet := c.Flags[flag]
	if !isSet {
		value = c.Env[variable]
	}
	switch {
	case flag != "" && c.HidesFlag(flag):
		return in.Setting(flag, "")
	case !isSet && variable != "" && c.HidesVariable(variable):
		return fact.Unknown[string](
			fact.Need("the value of "+variable+" of "+in.name+", which may come from a Secret or a ConfigMap",
				"its manifest with the value spelt out"),
		)
	case placeholder.In(value):
		return fact.Unknown[string](placeholder.Gap)
	case value == "" && !c.HasCallSettings.Fact(in.VersionFrom).Is(true):
		return fact.Unknown[string](fact.Need("the settings of "+in.name+", which an older snapshot did not keep",
			"kubeseam collect, with this release"))
	}
	return fact.Known(value, in.VersionFrom)
}

func isSet(setting fact.Fact[string]) fact.Fact[bool] {
	return fact.Map(setting, func(value string) bool { return value != "" })
}

func isOn(setting fact.Fact[string], fallback bool) fact.Fact[bool] {
	return fact.Map(setting, func(value string) bool {
		on, err := strconv.ParseBool(value)
		return on || (err != nil && fallback)
	})
}

// tagsIn returns the tags in a flag, of which only the keys are kept.
func (in *installation) tagsIn(flag string) fact.Fact[map[string]string] {
	return fact.Map(in.setting(flag, ""), keysIn)
}

func keysIn(pairs string) map[string]string {
	all := map[string]string{}
	for _, pair := range lbannotation.SplitList(pairs) {
		key, _, _ := strings.Cut(pair, "=")
		all[strings.TrimSpace(key)] = iam.Some
	}
	return all
}

// exists is true if something was found, and false if the lists that would show it are complete.
func exists(isFound bool, gaps ...*fact.Gap) fact.Fact[bool] {
	if gap := fact.FirstGap(gaps...); gap != nil && !isFound {
		return fact.Unknown[bool](gap)
	}
	return fact.Of(isFound)
}

// A maybe is a fact without its origin, so that two can be compared.
type maybe struct {
	holds bool
	gap   *fact.Gap
}

var yes = maybe{holds: true}

func maybeOf(f fact.Fact[bool]) maybe { return maybe{f.Is(true), f.Gap()} }

func (m maybe) fact() fact.Fact[bool] { return exists(m.holds, m.gap) }

func (m maybe) isLike(other maybe) bool {
	return m.holds == other.holds && (m.gap == nil) == (other.gap == nil)
}

// ActorsOf returns those as which a controller calls AWS. The gap is set if they are only predicted from its workload.
func ActorsOf(s *snapshot.Snapshot, software kube.Software) (actors []*access.Actor, predicted *fact.Gap) {
	for _, in := range (&component{software: software}).installations(s) {
		actors, predicted = append(actors, in.actors...), fact.FirstGap(predicted, in.made.Predicted)
	}
	return actors, predicted
}
