package userdata

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

// elementMark stands before each element of an array. Like cmdline.Computed, it is a private-use character.
const elementMark = "\uE001"

// ambient are the variables that a script has without setting them.
var ambient = []string{
	"EUID", "HOME", "HOSTNAME", "HOSTTYPE", "INSTANCE_ID", "LANG", "OSTYPE", "PATH", "PWD", "RANDOM", "SHELL", "UID",
	"USER",
}

// A scope is a shell's variables.
type scope struct {
	variables map[string]string
	exported  map[string]bool
	exportAll bool
	// inherits is set once code that was not seen may have set or exported anything.
	inherits bool
	// shadowed holds what the running function's local variables were before it.
	shadowed map[string]string
}

func newScope() scope { return scope{variables: map[string]string{}, exported: map[string]bool{}} }

func (s *scope) clone() scope {
	return scope{maps.Clone(s.variables), maps.Clone(s.exported), s.exportAll, s.inherits, maps.Clone(s.shadowed)}
}

// lookup takes a variable that the script did not set to come from its environment or from a template.
func (s *scope) lookup(name string) string {
	if value, ok := s.variables[name]; ok {
		return value
	}
	return cmdline.Computed
}

// isUnset reports whether a default applies. cloud-init passes next to nothing to a script.
func (s *scope) isUnset(name string) bool {
	_, set := s.variables[name]
	return !set && !s.inherits && syntax.ValidName(name) && !slices.Contains(ambient, name)
}

// forget is for code that was not seen, and that shares this shell's variables.
func (s *scope) forget() {
	clear(s.variables)
	s.inherits = true
}

func (s *scope) shadow(name string) {
	if _, done := s.shadowed[name]; !done && s.shadowed != nil {
		s.shadowed[name] = s.lookup(name)
	}
}

func (sh *shellState) declare(clause *syntax.DeclClause) {
	variant, options := clause.Variant.Value, ""
	for _, assignment := range clause.Args {
		if assignment.Name == nil {
			if word := sh.text(assignment.Value); strings.HasPrefix(word, "-") {
				options += word
			} else {
				sh.forget() // such as export $(cat file)
			}
			continue
		}
		name := assignment.Name.Value
		if variant != "export" && variant != "readonly" && !strings.Contains(options, "g") {
			sh.shadow(name)
		}
		sh.assign(assignment, variant == "export" || strings.Contains(options, "x"))
		if strings.ContainsAny(options, "ilnu") { // these change the value, or what the name means
			sh.variables[name] = cmdline.Computed
		}
	}
}

func (sh *shellState) assign(assignment *syntax.Assign, export bool) {
	name := assignment.Name.Value
	if export || sh.exportAll {
		sh.exported[name] = true
	}
	if assignment.Naked {
		return
	}
	value := sh.text(assignment.Value)
	if assignment.Array != nil {
		for _, element := range assignment.Array.Elems {
			if element.Index != nil || element.Value == nil {
				value += elementMark + cmdline.Computed
			} else {
				value = bounded(value + array(sh.fields(element.Value)))
			}
		}
	}
	if assignment.Append && !sh.isUnset(name) {
		value = sh.lookup(name) + value
	}
	if assignment.Index != nil {
		value = cmdline.Computed
	}
	sh.variables[name] = bounded(value)
}

func array(elements []string) string {
	return strings.Join(append([]string{""}, elements...), elementMark)
}

// calculate is for arithmetic, which may assign to any variable that it names.
func (sh *shellState) calculate(arithmetic syntax.Node) {
	syntax.Walk(arithmetic, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Lit); ok {
			variable, _, _ := strings.Cut(name.Value, "=")
			sh.variables[strings.TrimRight(variable, "+-")] = cmdline.Computed
		}
		return true
	})
}

// withArguments follows a function or a script, and then takes back its arguments and local variables.
func (sh *shellState) withArguments(args []string, follow func()) {
	outer := sh.shadowed
	sh.shadowed = map[string]string{}
	sh.shadow("@")
	sh.variables["@"] = bounded(array(args))
	for i := range 9 {
		name := strconv.Itoa(i + 1)
		sh.shadow(name)
		sh.variables[name] = cmdline.Computed
		if i < len(args) && !slices.Contains(args[:i], cmdline.Computed) {
			sh.variables[name] = args[i]
		}
	}
	follow()
	maps.Copy(sh.variables, sh.shadowed)
	sh.shadowed = outer
	if sh.flow != exited {
		sh.flow = goesOn
	}
}

// builtin follows the commands that set variables, and reports whether it was one.
func (sh *shellState) builtin(name string, args []string) bool {
	switch {
	case name == "return":
		sh.flow = returned
	case name == "exit":
		sh.flow = exited
	case name == "shift", name == "set" && slices.Contains(args, "--"):
		for _, position := range "@123456789" {
			sh.variables[string(position)] = cmdline.Computed
		}
	case name == "set":
		sh.exportAll = exportsAll(args, sh.exportAll)
	case name == "unset":
		for _, variable := range args {
			delete(sh.variables, variable)
			delete(sh.exported, variable)
		}
	case slices.Contains([]string{"read", "readarray", "mapfile", "getopts"}, name),
		name == "printf" && slices.Contains(args, "-v"):
		for _, variable := range args {
			sh.variables[variable] = cmdline.Computed
		}
	default:
		return false
	}
	return true
}

func exportsAll(args []string, is bool) bool {
	for i, arg := range args {
		if arg == "allexport" && i > 0 {
			is = strings.HasPrefix(args[i-1], "-")
		} else if strings.Contains(arg, "a") && strings.ContainsAny(arg[:1], "+-") {
			is = arg[0] == '-'
		}
	}
	return is
}
