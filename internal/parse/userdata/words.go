package userdata

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

// longestValue stops a variable that doubles on each line. It is twice what EC2 takes in all.
const longestValue = 32 << 10

func bounded(value string) string {
	if len(value) > longestValue {
		return cmdline.Computed
	}
	return value
}

const (
	// fieldBreak stands in an expanded word where the shell would split it.
	fieldBreak = "\uE002"
	// quoteMark keeps an empty field that was quoted from being dropped.
	quoteMark = "\uE003"
)

// A quoting holds the escapes that are taken out of literal text.
type quoting struct {
	escape *regexp.Regexp
	splits bool
}

var (
	asArgument = quoting{regexp.MustCompile(`\\(.)`), true}
	asValue    = quoting{asArgument.escape, false}
	inQuotes   = quoting{regexp.MustCompile("\\\\([$`\"\\\\])"), false}
	inDocument = quoting{regexp.MustCompile("\\\\([$`\\\\])"), false}

	breakAtSpaces = strings.NewReplacer(" ", fieldBreak, "\t", fieldBreak, "\n", fieldBreak)
	joinFields    = strings.NewReplacer(fieldBreak, " ", quoteMark, "")
)

// expand returns a word's text with its marks. Whatever only running would tell is cmdline.Computed.
func (sh *shellState) expand(parts []syntax.WordPart, q quoting) string {
	var word strings.Builder
	for _, part := range parts {
		value := cmdline.Computed
		switch part := part.(type) {
		case *syntax.Lit:
			value = q.escape.ReplaceAllString(part.Value, "$1")
		case *syntax.SglQuoted:
			if !part.Dollar || !strings.Contains(part.Value, `\`) {
				value = quoteMark + part.Value
			}
		case *syntax.DblQuoted:
			value = sh.expand(part.Parts, inQuotes)
			if value != fieldBreak { // an empty array is no field at all
				value = quoteMark + value
			}
		case *syntax.ParamExp:
			value = sh.parameter(part, q)
			if q.splits {
				value = breakAtSpaces.Replace(value)
			}
		case *syntax.CmdSubst:
			sh.nested(func() { sh.subshell(func() { sh.statements(part.Stmts) }) })
		}
		if word.WriteString(value); !sh.spend(len(value) / bytesPerStep) {
			return cmdline.Computed
		}
	}
	return bounded(word.String())
}

func (sh *shellState) parameter(p *syntax.ParamExp, q quoting) string {
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil {
		return cmdline.Computed
	}
	name := p.Param.Value
	value := sh.lookup(name)
	index, _ := p.Index.(*syntax.Word)
	switch isWhole := name == "@" || (index != nil && index.Lit() == "@"); {
	case isWhole && p.Exp == nil && value == "":
		return fieldBreak
	case isWhole && p.Exp == nil:
		return strings.ReplaceAll(strings.TrimPrefix(value, elementMark), elementMark, fieldBreak+quoteMark)
	case p.Index != nil || strings.Contains(value, elementMark):
		return cmdline.Computed
	case p.Exp == nil:
		return value
	}
	isMissing := sh.isUnset(name) || (value == "" && strings.HasPrefix(p.Exp.Op.String(), ":"))
	switch p.Exp.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if isMissing {
			value = sh.textAs(p.Exp.Word, quoting{escape: q.escape})
		}
		if p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull {
			sh.variables[name] = value
		}
		return value
	}
	return cmdline.Computed
}

func (sh *shellState) textAs(word *syntax.Word, q quoting) string {
	if word == nil {
		return ""
	}
	return joinFields.Replace(sh.expand(word.Parts, q))
}

// text expands a word that is not split, such as a variable's value.
func (sh *shellState) text(word *syntax.Word) string { return sh.textAs(word, asValue) }

func (sh *shellState) fields(words ...*syntax.Word) (all []string) {
	for _, word := range words {
		for field := range strings.SplitSeq(sh.expand(word.Parts, asArgument), fieldBreak) {
			if field != "" {
				all = append(all, strings.ReplaceAll(field, quoteMark, ""))
			}
		}
	}
	return all
}

var leadingTabs = regexp.MustCompile(`(?m)^\t+`)

func (sh *shellState) hereDocument(r *syntax.Redirect) string {
	text := r.Hdoc.Lit()
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) { // quoting it turns expansion off
		text = sh.textAs(r.Hdoc, inDocument)
	}
	if r.Op == syntax.DashHdoc {
		return leadingTabs.ReplaceAllString(text, "")
	}
	return text
}
