package userdata

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

// An outcome is what the text tells of a statement's exit status.
type outcome int

const (
	undecided outcome = iota
	// expected is that of a command which is there for what it does, so that what follows && is taken to run.
	expected
	holds
	fails
)

func outcomeOf(truth bool) outcome {
	if truth {
		return holds
	}
	return fails
}

func (o outcome) negated() outcome {
	if o == holds || o == fails {
		return outcomeOf(o == fails)
	}
	return undecided
}

func (sh *shellState) branch(clause *syntax.IfClause) {
	if clause == nil {
		return
	}
	condition := holds // of a last else
	if len(clause.Cond) > 0 {
		condition = sh.statements(clause.Cond)
	}
	switch condition {
	case holds:
		sh.statements(clause.Then)
	case fails:
		sh.branch(clause.Else)
	default:
		sh.perhaps(func() { sh.statements(clause.Then) })
		sh.perhaps(func() { sh.branch(clause.Else) })
	}
}

func (sh *shellState) binary(command *syntax.BinaryCmd) outcome {
	if isPipe(command) {
		sh.pipe(command.Y, sh.pipe(command.X, sh.computed()))
		return undecided
	}
	first, isAnd := sh.statement(command.X), command.Op == syntax.AndStmt
	switch first {
	case outcomeOf(!isAnd):
		return first
	case outcomeOf(isAnd):
		return sh.statement(command.Y)
	case expected:
		if isAnd {
			return min(sh.statement(command.Y), expected)
		}
	}
	sh.perhaps(func() { sh.statement(command.Y) })
	return undecided
}

// askers are run for their exit status.
var askers = []string{"command", "grep", "id", "ping", "type", "which"}

func (sh *shellState) outcomeOfCall(words []string) outcome {
	switch name := path.Base(words[0]); {
	case name == "true" || name == "false":
		return outcomeOf(name == "true")
	case name == "[" && words[len(words)-1] == "]":
		return sh.test(words[1 : len(words)-1]...)
	case name == "test" || name == "[":
		return sh.test(words[1:]...)
	case slices.Contains(askers, name) || sh.functions[words[0]] != nil || slices.Contains(words, "is-active") ||
		slices.Contains(words, "is-enabled"):
		return undecided
	}
	return expected
}

// test decides comparisons of known text. A loop is followed once, so in one the next turn may differ.
func (sh *shellState) test(words ...string) outcome {
	switch {
	case sh.loops > 0 || slices.ContainsFunc(words, cmdline.IsComputed):
	case len(words) == 2 && (words[0] == "-n" || words[0] == "-z"):
		return outcomeOf((words[1] == "") == (words[0] == "-z"))
	case len(words) == 3 && slices.Contains([]string{"=", "==", "!="}, words[1]) && !strings.ContainsAny(words[2], "*?[("):
		return outcomeOf((words[0] == words[2]) == (words[1] != "!="))
	}
	return undecided
}

func (sh *shellState) testExpression(expression syntax.TestExpr) outcome {
	operand := func(x syntax.TestExpr) string {
		if word, ok := x.(*syntax.Word); ok {
			return sh.text(word)
		}
		return cmdline.Computed
	}
	switch test := expression.(type) {
	case *syntax.UnaryTest:
		return sh.test(test.Op.String(), operand(test.X))
	case *syntax.BinaryTest:
		return sh.test(operand(test.X), test.Op.String(), operand(test.Y))
	}
	return undecided
}
