package kube

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// TrimSettings drops from the reads each short name that is no Service's, each domain that no object publishes, and of
// ConfigMaps' settings all that no workload names. Until then any of them may be a secret.
// It comes once all reads are there, and before anything is saved.
func TrimSettings(reads snapshot.Reads) {
	t, uses := newSettingsTrimmer(reads), mapUses(reads)
	trimmed := map[*Settings]*Settings{}
	eachSettings(reads, func(meta *Meta, field *snapshot.Added[*Settings]) {
		if whole := keptSettings(*field); whole != nil {
			if _, isDone := trimmed[whole]; !isDone {
				trimmed[whole] = t.settings(whole, meta.Namespace)
			}
			*field = snapshot.Keep(trimmed[whole])
		}
	})
	for _, read := range reads {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			if m, ok := record.(*ConfigMap); ok {
				t.configMap(m, uses[m.Key()])
			}
		})
	}
}

// A settingsTrimmer knows which Services exist or are proposed, and where that is all of them.
type settingsTrimmer struct {
	exists    map[string]bool
	published map[string]bool
	lists     *snapshot.Snapshot
}

func newSettingsTrimmer(reads snapshot.Reads) settingsTrimmer {
	t := settingsTrimmer{exists: map[string]bool{}, published: map[string]bool{}}
	var lists snapshot.Read
	for _, read := range reads {
		lists.Lists = append(lists.Lists, xslices.Filter(read.Lists, func(l snapshot.List) bool { return l.Kind == Services })...)
		read.EachRecord(func(kind snapshot.Kind, record snapshot.Record) {
			if kind == Services {
				t.exists[record.Key()] = true
			}
			if publisher, ok := record.(Publisher); ok {
				for _, name := range publisher.Published() {
					t.published[name] = true
				}
			}
		})
	}
	t.lists = snapshot.Build(snapshot.Reads{&lists})
	return t
}

func (t settingsTrimmer) value(v SettingValue, namespace string) SettingValue {
	v.Hosts = xslices.Filter(v.Hosts, func(host setting.Host) bool {
		if !host.IsShort() || t.exists[host.Service(namespace)] {
			return true
		}
		v.LostNames = v.LostNames || Services.Get(t.lists, host.Service(namespace)).Gap() != nil
		return false
	})
	v.Domains = v.Domains.among(t.published)
	v.IsBare = v.IsBare && len(v.Hosts) > 0
	return v
}

func (t settingsTrimmer) settings(whole *Settings, namespace string) *Settings {
	var kept []ContainerSettings
	for _, c := range whole.Containers {
		c.Arguments = t.value(c.Arguments, namespace)
		c.Variables = slices.Clone(c.Variables)
		for i := range c.Variables {
			c.Variables[i].Value = t.value(c.Variables[i].Value, namespace)
		}
		if c.Maps == nil {
			c.Variables = slices.DeleteFunc(c.Variables, func(v Variable) bool { return v.ConfigMap == "" && v.Value.isEmpty() })
		}
		if c.saysAny() {
			kept = append(kept, c)
		}
	}
	return newSettings(kept, whole.HasOwnDNS)
}

func (t settingsTrimmer) configMap(m *ConfigMap, uses map[mapUse]bool) {
	whole, isKept := m.Settings.Fact(m.From).Get()
	if !isKept || len(uses) == 0 {
		m.Settings = snapshot.Added[MapSettings]{}
		return
	}
	kept := MapSettings{Values: map[string]SettingValue{}, IsPartial: true}
	keep := func(key, variable string) {
		// Of several variables that get a key, one is enough to make it count.
		value := kept.Values[key]
		if value.IsEmpty() && !value.LostNames && len(value.Domains) == 0 && variable != asText {
			value = t.value(whole.Values[key].In(variable), m.Namespace)
		}
		if value.Text = (snapshot.Added[string]{}); uses[mapUse{key, asText}] {
			value.Text = whole.Values[key].Text
		}
		kept.Values[key] = value
	}
	for use := range uses {
		switch _, has := whole.Values[use.key]; {
		case use.key == "":
			kept.IsPartial = whole.IsPartial
			for key := range whole.Values {
				keep(key, use.variable+key)
			}
		case has:
			keep(use.key, use.variable)
		case whole.Tells(use.key):
			kept.Lacks = append(kept.Lacks, use.key)
		}
	}
	kept.Lacks = xslices.SortedSet(kept.Lacks)
	m.Settings = snapshot.Keep(kept)
}
