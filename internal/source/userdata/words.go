package userdata

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/source/cmdline"
)

// longestValue stops a variable that doubles on each line. It is twice what EC2 takes in all.
const longestValue = 32 << 10

func bounded(value string) string {
	if len(value) > longestValue {
		return cmdline.Computed
	}
	return value
}

// resolve replaces every expansion by a variable that holds its result. The library
// then only has to quote and split, and never meets anything that it would run.
func (sh *shellState) resolve(parts []syntax.WordPart, values map[string]string) []syntax.WordPart {
	resolved := make([]syntax.WordPart, len(parts))
	for i, part := range parts {
		value := cmdline.Computed
		switch part := part.(type) {
		case *syntax.Lit:
			if !strings.Contains(part.Value, "{") { // braces can multiply words without bound
				resolved[i] = part
				continue
			}
			value = part.Value
		case *syntax.SglQuoted:
			resolved[i] = part
			continue
		case *syntax.DblQuoted:
			resolved[i] = &syntax.DblQuoted{Parts: sh.resolve(part.Parts, values)}
			continue
		case *syntax.ParamExp:
			value = sh.parameter(part)
		case *syntax.CmdSubst:
			sh.nested(func() { sh.perhaps(part.Stmts...) })
		}
		name := "v" + strconv.Itoa(len(values))
		values[name], resolved[i] = value, &syntax.ParamExp{Param: &syntax.Lit{Value: name}}
		sh.steps += len(value) >> 10
	}
	return resolved
}

func (sh *shellState) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || sh.steps > maxSteps {
		return cmdline.Computed
	}
	value := sh.lookup(p.Param.Value)
	switch {
	case p.Exp == nil:
		return value
	case p.Exp.Op == syntax.DefaultUnsetOrNull && value == "":
		return sh.text(p.Exp.Word)
	case p.Exp.Op == syntax.DefaultUnsetOrNull, p.Exp.Op == syntax.DefaultUnset, p.Exp.Op == syntax.ErrorUnsetOrNull:
		return value
	}
	return cmdline.Computed
}

func (sh *shellState) expansion(word *syntax.Word) (*expand.Config, *syntax.Word) {
	values := map[string]string{}
	resolved := &syntax.Word{Parts: sh.resolve(word.Parts, values)}
	var pairs []string
	for name, value := range values {
		pairs = append(pairs, name+"="+value)
	}
	return &expand.Config{Env: expand.ListEnviron(append(pairs, "HOME=/root")...)}, resolved
}

// text expands a word that is not split, such as a variable's value.
func (sh *shellState) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	value, err := expand.Literal(sh.expansion(word))
	if err != nil {
		return cmdline.Computed
	}
	return bounded(value)
}

func (sh *shellState) document(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	value, err := expand.Document(sh.expansion(word))
	if err != nil {
		return cmdline.Computed
	}
	return bounded(value)
}

func (sh *shellState) fields(words []*syntax.Word) (all []string) {
	for _, word := range words {
		fields, err := expand.Fields(sh.expansion(word))
		if err != nil {
			fields = []string{cmdline.Computed}
		}
		all = append(all, fields...)
	}
	return all
}
