// Package kubelet mirrors how the kubelet arrives at its configuration, and what it refuses to start with.
package kubelet

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Layer is where a value was set. A later one overrides an earlier one.
type Layer int

// The values of Layer. Served is the running kubelet's own word.
const (
	Default Layer = iota
	File
	DropIn
	Flag
	Served
)

// A Value is the one that a field has in the end. A list is joined with commas.
type Value struct {
	Text  string
	Layer Layer
	// Name is how evidence speaks of the place.
	Name string
}

var fields = map[machine.Key]struct {
	flag, fallback string
	isList         bool
}{
	machine.ClusterDNS:   {flag: "cluster-dns", isList: true},
	machine.MaxPods:      {flag: "max-pods", fallback: "110"},
	machine.FailCgroupV1: {flag: "fail-cgroupv1"},
}

// Effective returns a field's value on a machine. It mirrors NewKubeletCommand in
// cmd/kubelet/app/server.go: defaults, then --config, then --config-dir, then flags.
func Effective(m *machine.Machine, key machine.Key) fact.Fact[Value] {
	if m.Served != nil {
		served := m.Served[key]
		return fact.Known(Value{served.Value, Served, string(key) + " at the kubelet's /configz"}, cmp.Or(served.From, m.From))
	}
	command, gap := Command(m).Unpack()
	if gap != nil {
		return fact.Unknown[Value](gap)
	}
	if value := FromFlags(command, key); !value.IsAbsent() {
		return value
	}
	return FromFiles(m, command, key)
}

// Command returns the kubelet's command line, if all of it was read.
func Command(m *machine.Machine) fact.Fact[*machine.CommandLine] {
	gap := &fact.Gap{Needs: "the kubelet's command line, whose flags override its files"}
	switch command := m.Kubelet.Command; {
	case command == nil && m.Windows:
		gap.Get = "on the node: sc.exe qc kubelet 8192 > kubelet.txt"
	case command == nil:
		gap.Get = "on the node: ps auxww > system/ps.txt, or its unit with /etc/eks/kubelet/environment, /var/lib/kubelet/kubeadm-flags.env or /etc/sysconfig/kubelet"
	case command.Unread != "":
		gap = missing(command.Unread)
	case command.Open:
		gap.Get = "on the node: ps auxww > system/ps.txt"
	default:
		return fact.Known(command, command.From)
	}
	return fact.Unknown[*machine.CommandLine](gap)
}

func missing(file string) *fact.Gap {
	return fact.Need(file+" of the node", "add it to the node's files, or "+machine.HowToRead)
}

// FromFlags returns the value that flags give a field. Repeats of a list add up, and of any other the last wins.
func FromFlags(command *machine.CommandLine, key machine.Key) fact.Fact[Value] {
	field := fields[key]
	uses := command.All(field.flag)
	if len(uses) == 0 {
		return fact.Absent[Value](command.From)
	}
	if !field.isList {
		uses = uses[len(uses)-1:]
	}
	var texts []string
	for _, use := range uses {
		if gap := use.Fact("the kubelet's --" + field.flag).Gap(); gap != nil {
			return fact.Unknown[Value](gap)
		}
		if use.Value != "" {
			texts = append(texts, use.Value)
		}
	}
	return fact.Known(Value{strings.Join(texts, ","), Flag, "kubelet --" + field.flag}, uses[len(uses)-1].From)
}

// FromFiles returns the value that the configuration file and its drop-ins give a field.
// Installers pass --config in their units, which may not have been saved, so the only such file is taken to be in use.
func FromFiles(m *machine.Machine, command *machine.CommandLine, key machine.Key) fact.Fact[Value] {
	dir, hasDir := command.Last("config-dir")
	dropIns := dropInsOf(m.Kubelet.Configs, dir.Value)
	if dir.Computed {
		return fact.Unknown[Value](dir.Fact("the kubelet's --config-dir").Gap())
	}
	if hasDir && dir.Value != "" && len(dropIns) == 0 && !m.Whole {
		return fact.Unknown[Value](missing("the drop-ins in " + dir.Value))
	}
	for _, file := range slices.Backward(dropIns) {
		if file.Settings.Has(key) && hasDir {
			return valueIn(file, key, DropIn)
		}
	}
	named, _ := command.Last("config")
	file, found := MainFile(m.Kubelet.Configs, named.Value)
	if !found {
		return fact.Unknown[Value](missing(cmp.Or(named.Value, "the kubelet's configuration file")))
	}
	return valueIn(file, key, File)
}

func valueIn(file *machine.ConfigFile, key machine.Key, layer Layer) fact.Fact[Value] {
	setting := file.Settings[key]
	value := Value{setting.Value, layer, "kubelet " + string(key)}
	if setting.Value == "" || (setting.Value == "0" && !fields[key].isList) {
		value.Text, value.Layer = fields[key].fallback, Default
	}
	return fact.Known(value, cmp.Or(setting.From, file.From))
}

func isCopy(file *machine.ConfigFile) bool { return !path.IsAbs(file.Path) }

// MainFile returns the file at a path, or else the only one that it can be.
func MainFile(files []*machine.ConfigFile, named string) (*machine.ConfigFile, bool) {
	var possible []*machine.ConfigFile
	for _, file := range files {
		folder := path.Dir(file.Path)
		switch {
		case named != "" && machine.NodePath(file.Path) == machine.NodePath(named):
			return file, true
		case strings.HasSuffix(folder, ".d") || strings.Contains(folder, ".d/"):
		case named == "" || isCopy(file):
			possible = append(possible, file)
		}
	}
	if len(possible) > 1 {
		possible = slices.DeleteFunc(possible, func(file *machine.ConfigFile) bool {
			return strings.ToLower(path.Base(file.Path)) != path.Base(machine.NodePath(named))
		})
	}
	if len(possible) != 1 {
		return nil, false
	}
	return possible[0], true
}

// dropInsOf returns the *.conf files in the order of filepath.WalkDir, which sorts each folder by itself.
func dropInsOf(files []*machine.ConfigFile, dir string) []*machine.ConfigFile {
	dir = machine.NodePath(dir)
	dropIns := xslices.Without(files, func(file *machine.ConfigFile) bool {
		inside := strings.HasPrefix(machine.NodePath(file.Path), dir+"/") ||
			(isCopy(file) && path.Dir(file.Path) == path.Base(dir))
		return !inside || path.Ext(file.Path) != ".conf"
	})
	slices.SortFunc(dropIns, func(a, b *machine.ConfigFile) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
	return dropIns
}
