package nodefiles

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A directive is one line of a unit, or of a file of variables.
type directive struct {
	name, value string
	from        fact.Origin
}

var assignment = regexp.MustCompile(`^\s*(?:export\s+)?(\w+)\s*=\s*(.*?)\s*$`)

func (p *Part) directives(text string) (all []directive) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		var line strings.Builder
		from := p.at(i + 1)
		for ; strings.HasSuffix(lines[i], `\`) && i+1 < len(lines); i++ {
			line.WriteString(strings.TrimSuffix(lines[i], `\`) + " ")
		}
		if match := assignment.FindStringSubmatch(line.String() + lines[i]); match != nil {
			all = append(all, directive{match[1], match[2], from})
		}
	}
	return all
}

func readUnit(p *Part, text string) {
	p.unit = p.directives(text)
	if len(p.unit) > 0 {
		p.Kind = "kubelet unit"
	}
}

func readVariables(p *Part, text string) {
	p.Kind, p.variables = "kubelet variables", map[string]machine.Setting{}
	for _, d := range p.directives(text) {
		if n := len(d.value); n >= 2 && d.value[0] == d.value[n-1] && strings.ContainsAny(d.value[:1], `"'`) {
			d.value = d.value[1 : n-1]
		}
		p.variables[d.name] = machine.Setting{Value: d.value, From: d.from}
	}
}

// mainVariables hold the flags that each installer writes. A unit that names one which
// no file sets was saved without that file. Any other is just empty, unless a file that the unit needs is missing.
var mainVariables = map[string]string{
	"KUBELET_KUBEADM_ARGS": "/var/lib/kubelet/kubeadm-flags.env",
	"NODEADM_KUBELET_ARGS": "/etc/eks/kubelet/environment",
	"KUBELET_ARGS":         "/etc/systemd/system/kubelet.service.d/10-kubelet-args.conf",
	"DAEMON_ARGS":          "/etc/sysconfig/kubelet",
}

// usualStart stands in for a unit that was not saved. Every installer's has its variables in this order.
const usualStart = "kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $NODEADM_KUBELET_ARGS $KUBELET_ARGS $DAEMON_ARGS $KUBELET_EXTRA_ARGS"

// unitCommand returns the kubelet's command line as systemd would put it together, or nil if no part bears on it.
func unitCommand(parts []*Part) *machine.CommandLine {
	start, variables, unsaved := environment(parts)
	isUsual := start.value == ""
	if isUsual {
		start.value = usualStart
	}
	command, sawMain := &machine.CommandLine{From: start.from}, false
	var literal []string
	flush := func() {
		command.Append(cmdline.Parse(literal, start.from))
		literal = nil
	}
	for _, word := range cmdline.Fields(start.value) {
		name := strings.Trim(word, "${}")
		if !strings.HasPrefix(word, "$") || strings.ContainsAny(name, "${}") {
			literal = append(literal, variableUse.ReplaceAllStringFunc(word, func(use string) string {
				return cmp.Or(variables[strings.Trim(use, "${}")].Value, cmdline.Computed)
			}))
			continue
		}
		value, set := variables[name]
		if len(literal) > 0 && strings.HasPrefix(word, "${") { // one word, which may be the value of the flag before it
			literal = append(literal, cmp.Or(value.Value, cmdline.Computed))
			continue
		}
		flush()
		command.Append(cmdline.Parse(cmdline.Fields(value.Value), value.From))
		command.From, sawMain = cmp.Or(command.From, value.From), sawMain || (set && mainVariables[name] != "")
		if !set && !isUsual {
			command.Unread = cmp.Or(command.Unread, mainVariables[name], unsaved)
		}
	}
	flush()
	switch {
	case isUsual && command.From.Source == "":
		return nil
	case isUsual && !sawMain:
		command.Unread = "the kubelet's unit and the files that it names"
	}
	return command
}

// environment applies the unit and then its drop-ins by name. Files of variables override them.
// Unsaved is a file of variables without which the unit does not start, and that the input lacks.
func environment(parts []*Part) (start directive, variables map[string]machine.Setting, unsaved string) {
	variables = map[string]machine.Setting{}
	var named []string
	for _, d := range unitDirectives(parts) {
		switch d.name {
		case "ExecStart":
			start = d
		case "EnvironmentFile":
			named = append(named, d.value)
		case "Environment":
			for _, pair := range cmdline.Fields(d.value) {
				if name, value, ok := strings.Cut(pair, "="); ok {
					variables[name] = machine.Setting{Value: value, From: d.from}
				}
			}
		}
	}
	files := xslices.Without(parts, func(p *Part) bool { return p.variables == nil })
	for _, file := range files {
		// A package can leave a file that the unit in use does not read.
		at := file.Place.onNode()
		isStock := at == "/etc/default/kubelet" || at == "/etc/sysconfig/kubelet"
		if !isStock || start.value == "" || slices.Contains(named, at) || slices.Contains(named, "-"+at) {
			maps.Copy(variables, file.variables)
		}
	}
	for _, name := range named {
		if path.IsAbs(name) &&
			!slices.ContainsFunc(files, func(p *Part) bool { return path.Base(p.Place.Path) == path.Base(name) }) {
			unsaved = name
		}
	}
	return start, variables, unsaved
}

// unitDirectives returns the unit's lines and then its drop-ins'. A file under /etc masks a package's of the same name.
func unitDirectives(parts []*Part) (all []directive) {
	byName := map[string]*Part{}
	for _, p := range parts {
		name := path.Base(p.Place.Path)
		isDropIn := strings.HasSuffix(name, ".conf")
		if p.unit == nil || (strings.Contains(p.Place.Path, ".service.d/") && !isDropIn) {
			continue
		}
		if !isDropIn {
			name = " " + name // sorts first
		}
		if byName[name] == nil || strings.HasPrefix(p.Place.Path, "etc/") {
			byName[name] = p
		}
	}
	for _, named := range xslices.InKeyOrder(byName) {
		all = append(all, named.unit...)
	}
	return all
}

var variableUse = regexp.MustCompile(`\$\{[^}]*\}|\$\w+`)
