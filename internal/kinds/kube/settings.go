package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Settings is what a pod's variables and arguments say of the hosts that it calls. It is nil if they say nothing.
// Replicas share it, so it is never changed.
type Settings struct {
	// Containers holds init containers too, and none that says nothing.
	Containers []ContainerSettings `json:"Containers"`
	// HasOwnDNS is set if its dnsPolicy sends its queries to the node's resolver, or to one that it names.
	HasOwnDNS bool `json:"HasOwnDNS"`
}

// ContainerSettings are those of one container.
type ContainerSettings struct {
	Name      string       `json:"Name"`
	Arguments SettingValue `json:"Arguments"`
	// Variables holds one without a value only where it may hide a key of one of the Maps.
	Variables []Variable `json:"Variables"`
	// Maps are the ConfigMaps of which every key becomes a variable. A later one wins.
	Maps []MapSource `json:"Maps"`
}

// A Variable is an entry of a container's env. ConfigMap and Key are set if its value is there.
type Variable struct {
	Name       string       `json:"Name"`
	Value      SettingValue `json:"Value"`
	ConfigMap  string       `json:"ConfigMap"`
	Key        string       `json:"Key"`
	IsOptional bool         `json:"IsOptional"`
}

// A MapSource is an entry of a container's envFrom.
type MapSource struct {
	ConfigMap  string `json:"ConfigMap"`
	Prefix     string `json:"Prefix"`
	IsOptional bool   `json:"IsOptional"`
}

// A SettingValue is what is kept of a variable, a command line or a ConfigMap's key.
type SettingValue struct {
	setting.Value
	// IsUnfilled is set if a manifest has a placeholder where it may have a host.
	IsUnfilled bool `json:"IsUnfilled"`
	// LostNames is set if short names were dropped while no list of Services could tell whether they are hosts.
	LostNames bool    `json:"LostNames"`
	Domains   Domains `json:"Domains"`
	// Text is a ConfigMap's value as it is. It is kept only while that gives a controller one of its Options.
	Text snapshot.Added[string] `json:"Text"`
}

func (v SettingValue) isEmpty() bool {
	return v.IsEmpty() && !v.IsUnfilled && !v.LostNames && len(v.Domains) == 0
}

// In returns what counts of a ConfigMap's value in a variable with the name.
func (v SettingValue) In(variable string) SettingValue {
	v.Value = v.Value.In(variable)
	if len(v.Domains) > 0 && !setting.MayCall(variable) {
		v.Domains = nil
	}
	return v
}

func settingsOf(spec *corev1.PodSpec, meta Meta) *Settings {
	var all []ContainerSettings
	budget := mostExpanded
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if c, saysAny := containerSettings(&containers[i], meta, &budget); saysAny {
				all = append(all, c)
			}
		}
	}
	return newSettings(all, spec.DNSPolicy == corev1.DNSDefault || spec.DNSPolicy == corev1.DNSNone)
}

func newSettings(containers []ContainerSettings, hasOwnDNS bool) *Settings {
	if containers == nil && !hasOwnDNS {
		return nil
	}
	return &Settings{Containers: containers, HasOwnDNS: hasOwnDNS}
}

func containerSettings(c *corev1.Container, meta Meta, budget *int) (out ContainerSettings, saysAny bool) {
	out.Name = c.Name
	for _, source := range c.EnvFrom {
		if ref := source.ConfigMapRef; ref != nil {
			out.Maps = append(
				out.Maps,
				MapSource{ConfigMap: ref.Name, Prefix: source.Prefix, IsOptional: ptr.Deref(ref.Optional, false)},
			)
		}
	}
	earlier := variables{namespace: meta.Namespace, budget: budget}
	if hasReferences(c) {
		earlier.values = map[string]variable{}
	}
	fill := func(text string) string {
		if earlier.values == nil {
			return text
		}
		return earlier.expand(text)
	}
	for _, env := range c.Env {
		v := Variable{Name: env.Name}
		if from := env.ValueFrom; from == nil {
			text := fill(env.Value)
			v.Value.Value = setting.Variable(env.Name, text)
			if strings.Contains(text, ".") && setting.MayCall(env.Name) {
				v.Value.Domains = setting.Domains(text)
			}
			v.Value.IsUnfilled = meta.Proposed && len(v.Value.Hosts) == 0 && hidesHost(env.Name, text)
		} else if ref := from.ConfigMapKeyRef; ref != nil && !setting.IsSecret(env.Name) {
			v.ConfigMap, v.Key, v.IsOptional = ref.Name, ref.Key, ptr.Deref(ref.Optional, false)
		}
		// A password is never filled in, so that nothing has to tell it from the rest of a URL.
		if earlier.values != nil && !setting.IsSecret(env.Name) {
			earlier.values[env.Name] = earlier.resolve(env)
		}
		out.Variables = slices.DeleteFunc(out.Variables, func(other Variable) bool { return other.Name == v.Name })
		if (out.Maps != nil || v.ConfigMap != "" || !v.Value.isEmpty()) && len(out.Variables) < mostVariables {
			out.Variables = append(out.Variables, v)
		}
	}
	if len(out.Variables) < cap(out.Variables) { // they are large, and every workload has them
		out.Variables = slices.Clone(out.Variables)
	}
	words := slices.Concat(c.Command, c.Args)
	for i, word := range words {
		words[i] = fill(word)
		if flag, value, isPair := strings.Cut(words[i], "="); isPair && meta.Proposed && strings.HasPrefix(flag, "-") {
			out.Arguments.IsUnfilled = out.Arguments.IsUnfilled || hidesHost(flag, value)
		}
	}
	out.Arguments.Value, out.Arguments.Domains = setting.Arguments(words), setting.DomainsInArguments(words)
	out.Arguments.IsUnfilled = out.Arguments.IsUnfilled && len(out.Arguments.Hosts) == 0
	return out, out.saysAny()
}

// mostVariables bounds the work on a pod that was written to cause some.
const mostVariables = 2000

// saysAny is false for a container that has no more than ports.
func (c *ContainerSettings) saysAny() bool {
	return c.Maps != nil || !c.Arguments.isEmpty() || slices.ContainsFunc(c.Variables, func(v Variable) bool {
		return v.ConfigMap != "" || (v.Value.Port == 0 && !v.Value.isEmpty())
	})
}

func hasReferences(c *corev1.Container) bool {
	has := func(text string) bool { return strings.Contains(text, "$(") }
	return slices.ContainsFunc(c.Command, has) || slices.ContainsFunc(c.Args, has) ||
		slices.ContainsFunc(c.Env, func(env corev1.EnvVar) bool { return has(env.Value) })
}

// hidesHost reports whether a manifest's setting is an address with a placeholder. $(NAME) is the kubelet's to fill in.
func hidesHost(name, text string) bool {
	return (setting.IsAddress(name) || strings.Contains(text, ".amazonaws.com")) && len(text) <= longestVariable &&
		placeholder.In(reference.ReplaceAllString(text, ""))
}

// ofContainersIn leaves out the containers that a template does not have, which a webhook may have added.
func (s *Settings) ofContainersIn(w *Workload) *Settings {
	kept := xslices.Filter(cmp.Or(s, &Settings{}).Containers, func(own ContainerSettings) bool {
		return slices.ContainsFunc(w.Containers, func(c Container) bool { return c.Name == own.Name }) ||
			slices.ContainsFunc(cmp.Or(keptSettings(w.Settings), &Settings{}).Containers,
				func(c ContainerSettings) bool { return c.Name == own.Name })
	})
	return newSettings(kept, s != nil && s.HasOwnDNS)
}

// eachMap calls visit with the name of each ConfigMap that is named, and with the key or "" for all, and the variable or prefix.
func (s *Settings) eachMap(visit func(name, key, variable string)) {
	for _, c := range cmp.Or(s, &Settings{}).Containers {
		for _, source := range c.Maps {
			visit(source.ConfigMap, "", source.Prefix)
		}
		for _, v := range c.Variables {
			if v.ConfigMap != "" {
				visit(v.ConfigMap, v.Key, v.Name)
			}
		}
	}
}
