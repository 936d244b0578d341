package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// SettingMaps holds the ConfigMaps that workloads take variables from, as a live list gives them. That takes a wide right,
// so they are a kind of their own, which can be denied by itself. In files they are ConfigMaps like any other.
var SettingMaps = define(Type{
	ID: "setting-maps", Name: "the ConfigMaps that workloads name", Object: "ConfigMap", Plural: "configmaps",
	Namespaced: true, Unmanaged: true, Optional: true,
}, version(convertSettingMap, "v1"))

// MapSettings is what is kept of a ConfigMap's keys for the workloads that name it.
type MapSettings struct {
	Values map[string]SettingValue `json:"Values"`
	// IsPartial is set if keys were left out since no workload named them. Lacks then holds the named ones that do not exist.
	IsPartial bool     `json:"IsPartial"`
	Lacks     []string `json:"Lacks"`
}

// Tells reports whether it is known what the key holds, or that there is none. The key "" stands for all.
func (m MapSettings) Tells(key string) bool {
	_, has := m.Values[key]
	return has || !m.IsPartial || slices.Contains(m.Lacks, key)
}

func convertSettingMap(in *corev1.ConfigMap, meta Meta) *ConfigMap {
	meta.Labels, meta.Annotations, meta.Finalizers = nil, nil, nil
	return &ConfigMap{Meta: meta, Settings: snapshot.Keep(mapSettingsOf(in, meta))}
}

// mapSettingsOf keeps the name of every key, since one may hide that of another ConfigMap.
func mapSettingsOf(in *corev1.ConfigMap, meta Meta) MapSettings {
	values := make(map[string]SettingValue, len(in.Data))
	for key, text := range in.Data {
		var value SettingValue
		if !setting.IsSecret(key) {
			value.Value, value.Domains, value.Text = setting.Parse(text), setting.Domains(text), plainText(text)
			value.IsUnfilled = meta.Proposed && len(value.Hosts) == 0 && hidesHost(key, text)
		}
		values[key] = value
	}
	return MapSettings{Values: values}
}

// SettingsIn returns those of the ConfigMap with the key. They are absent if there is no such ConfigMap.
func SettingsIn(s *snapshot.Snapshot, key string) fact.Fact[MapSettings] {
	given, listed := ConfigMaps.Get(s, key), SettingMaps.Get(s, key)
	m, isGiven := given.Get()
	switch {
	case isGiven && (m.Proposed || m.From.Planned), ConfigMaps.Withheld(s)[key] != nil:
	case listed.Gap() == nil, given.Gap() != nil:
		given = listed
	}
	return fact.Then(given, func(m *ConfigMap) fact.Fact[MapSettings] {
		if kept := m.Settings.Fact(m.From); kept.IsKnown() {
			return kept
		}
		return fact.Unknown[MapSettings](SettingMaps.Gap())
	})
}

// eachSettings calls visit with those of every pod and template in the reads. It may replace them.
func eachSettings(reads snapshot.Reads, visit func(meta *Meta, settings *snapshot.Added[*Settings])) {
	for _, read := range reads {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			switch r := record.(type) {
			case *Pod:
				visit(&r.Meta, &r.Settings)
			case *Workload:
				visit(&r.Meta, &r.Settings)
			case *StatefulSet:
				if w := r.Pods.Fact(r.From).Or(nil); w != nil {
					visit(&w.Meta, &w.Settings)
				}
			}
		})
	}
}

// A mapUse is a key of a ConfigMap with the variable that gets it, or "" for all keys with their prefix.
type mapUse struct{ key, variable string }

func mapUses(reads snapshot.Reads) map[string]map[mapUse]bool {
	uses, isSeen := map[string]map[mapUse]bool{}, map[*Settings]bool{nil: true}
	eachSettings(reads, func(meta *Meta, field *snapshot.Added[*Settings]) {
		settings := keptSettings(*field)
		if isSeen[settings] {
			return
		}
		isSeen[settings] = true
		settings.eachMap(func(name, key, variable string) {
			id := meta.Namespace + "/" + name
			if uses[id] == nil {
				uses[id] = map[mapUse]bool{}
			}
			uses[id][mapUse{key, variable}] = true
		})
	})
	addOptionUses(reads, uses)
	return uses
}

func keptSettings(field snapshot.Added[*Settings]) *Settings {
	return field.Fact(fact.Origin{}).Or(nil)
}

// NamedMaps returns the keys of the ConfigMaps from which the pods and workloads in the reads take variables.
func NamedMaps(reads snapshot.Reads) map[string]bool {
	named := map[string]bool{}
	for key := range mapUses(reads) {
		if !strings.HasSuffix(key, "/") {
			named[key] = true
		}
	}
	return named
}
