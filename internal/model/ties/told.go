// Package ties finds what the known controllers are told of their cluster: its name, region, VPC, API endpoint and queue.
package ties

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{kube.DaemonSets, kube.ConfigMaps, kube.SettingMaps}

// An Installation is a controller as one workload runs it.
type Installation struct {
	Software kube.Software
	Subject  subject.Ref
	// Workload is a pod's own spec where no workload was read.
	Workload  *kube.Workload
	Container *kube.Container
}

// Installations returns those that have options, with the gap of each list that may hold more.
func Installations(s *snapshot.Snapshot) (all []Installation, unlisted []*fact.Gap) {
	for _, software := range xslices.SortedKeys(kube.Options) {
		found := controllers.Of(s, software)
		unlisted = append(unlisted, found[0].Installed.Gap())
		for _, c := range found {
			if in, ok := InstallationOf(s, software, c); ok && in.callsAWS(c.Version) {
				all = append(all, in)
			}
		}
	}
	return all, append(unlisted, kube.Deployments.Unresolved(s))
}

// InstallationOf returns false for a controller that was not seen, or that has no pods to run.
func InstallationOf(s *snapshot.Snapshot, software kube.Software, c *controllers.Controller) (Installation, bool) {
	in := Installation{Software: software, Workload: c.Workload, Container: c.Container}
	switch kind, name, _ := strings.Cut(c.Installed.Or(""), "/"); kind {
	case "deployment":
		in.Subject = kube.Deployments.Ref(c.Workload.Key())
		return in, c.Workload.Count.Fact(c.Workload.From).Or(kube.PodCount{Desired: 1}).Desired > 0
	case "daemonset":
		in.Subject = kube.DaemonSets.Ref(c.Workload.Key())
		return in, true
	case "pod":
		// Beside a workload, a pod of kube-system is another installation.
		pod, _ := kube.Pods.Find(s, c.Namespace+"/"+name)
		in.Subject = pod.Lasting()
		in.Workload = &kube.Workload{Meta: pod.Meta, Containers: pod.Containers, Access: pod.Access, Settings: pod.Settings}
		return in, !pod.Deleting
	}
	return in, false
}

// callsAWS leaves out the EBS driver's node plugin, an autoscaler of another cloud, and the ALB Ingress Controller.
func (in Installation) callsAWS(version controllers.Version) bool {
	switch in.Software {
	case kube.EBSDriver:
		return in.Subject.Type != kube.DaemonSets.Spec().Subject && !strings.Contains(in.Subject.Name, "csi-node")
	case kube.Autoscaler:
		return slices.Contains([]string{"", "aws"}, in.Container.LiteralFlag("cloud-provider"))
	case kube.LoadBalancerController:
		return version.AtLeast(2)
	}
	return true
}

// A Told is the value of an option, with the place that gives it.
type Told struct {
	// Flag or Variable is set, unless it is only a key of a ConfigMap.
	Flag, Variable string
	// Map is the key that holds the whole value, or the zero value.
	Map   kube.MapKey
	Value string
}

// Name returns the flag, the variable or the key.
func (t Told) Name() string {
	switch {
	case t.Flag != "":
		return "--" + t.Flag
	case t.Variable != "":
		return t.Variable
	}
	return t.Map.Key
}

// Told returns an option's value, which is absent if nothing sets it.
func (in Installation) Told(s *snapshot.Snapshot, option kube.Option) fact.Fact[Told] {
	c := in.Container
	told := fact.Absent[Told](in.Workload.From)
	if value, isSet := c.Flags[option.Flag]; isSet {
		told = in.flag(s, option.Flag, value)
	} else if option.Flag != "" && c.HidesFlag(option.Flag) {
		told = in.hidden("--" + option.Flag)
	}
	for _, name := range option.Variables {
		if told.IsAbsent() {
			told = in.variable(s, name)
		}
	}
	if told.IsAbsent() && option.OldKey != "" && c.ReadsOldMap() {
		told = in.inMap(s, kube.MapKey{ConfigMap: kube.OldKarpenterMap, Key: option.OldKey})
	}
	// Snapshots that left out Karpenter's settings kept every other option.
	if gap := c.HasCallSettings.Fact(in.Workload.From).Gap(); told.IsAbsent() && in.Software == kube.Karpenter && gap != nil {
		return fact.Unknown[Told](gap)
	}
	return told
}

func (in Installation) hidden(name string) fact.Fact[Told] {
	return fact.Unknown[Told](
		fact.Need("the value of "+name+" of "+in.Subject.String()+", which may come from a Secret or was not kept",
			"its manifest with the value spelt out"),
	)
}

func (in Installation) known(told Told, from fact.Origin) fact.Fact[Told] {
	switch told.Value {
	case "":
		return fact.Absent[Told](from)
	case redact.IsSet:
		return in.hidden(told.Name())
	}
	return fact.Known(told, from)
}

// flag fills in the variables that come from ConfigMaps. The others were filled in when the container was read.
func (in Installation) flag(s *snapshot.Snapshot, name, value string) fact.Fact[Told] {
	told, from := Told{Flag: name, Value: value}, in.Workload.From
	for _, variable := range kube.VariablesIn(value) {
		found := in.inMaps(s, variable)
		part, isKnown := found.Get()
		switch {
		case found.IsAbsent():
			return in.hidden(told.Name())
		case !isKnown:
			return found
		case value == "$("+variable+")":
			told.Map, from = part.Map, found.From()
		}
		told.Value = strings.ReplaceAll(told.Value, "$("+variable+")", part.Value)
	}
	return in.known(told, from)
}

func (in Installation) variable(s *snapshot.Snapshot, name string) fact.Fact[Told] {
	if in.Container.HidesVariable(name) {
		return fact.Map(in.inMaps(s, name), func(told Told) Told { told.Variable = name; return told })
	}
	return in.known(Told{Variable: name, Value: in.Container.Env[name]}, in.Workload.From)
}

// inMaps returns a variable that the container's own text does not give.
func (in Installation) inMaps(s *snapshot.Snapshot, variable string) fact.Fact[Told] {
	w, c := in.Workload, in.Container
	settings, access := w.Settings.Fact(w.From), w.Access.Fact(w.From)
	if gap := fact.FirstGap(settings.Gap(), access.Gap()); gap != nil {
		return fact.Unknown[Told](gap)
	}
	sources, isDefined := settings.Or(nil).SourcesOf(c.Name, variable)
	hasSecret := access.Or(nil) != nil && slices.Contains(access.Or(nil).WithSecret, c.Name)
	if len(sources) == 0 || (!isDefined && (hasSecret || c.Env[variable] != "")) {
		return in.hidden(variable)
	}
	for _, source := range sources {
		if told := in.inMap(s, source); !told.IsAbsent() {
			return told
		}
	}
	// An optional key that is missing leaves the variable to envFrom, and another keeps the pod from starting.
	if isDefined && (c.EnvFrom || !sources[0].IsOptional) {
		return in.hidden(variable)
	}
	return fact.Absent[Told](w.From)
}

func (in Installation) inMap(s *snapshot.Snapshot, source kube.MapKey) fact.Fact[Told] {
	key := in.Workload.Namespace + "/" + source.ConfigMap
	found := kube.SettingsIn(s, key)
	settings, gap := found.Unpack()
	value, has := settings.Values[source.Key]
	switch text, isKept := value.Text.Fact(found.From()).Get(); {
	case gap != nil:
		return fact.Unknown[Told](gap)
	case isKept:
		return in.known(Told{Map: source, Value: text}, found.From())
	case has || !settings.Tells(source.Key) || (found.IsAbsent() && !source.IsOptional):
		return fact.Unknown[Told](kube.SettingMaps.Need("the key " + source.Key + " of ConfigMap " + key))
	}
	return fact.Absent[Told](found.From())
}
