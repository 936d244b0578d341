package userdata

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

// A shellState follows a script as far as its text decides what it does.
type shellState struct {
	*reader
	scope
	functions map[string]*syntax.Stmt

	at    place
	depth int
	// branches counts the enclosing branches and loops, and loops only the latter.
	branches, loops int
	flow            flow
}

// A flow says whether the next statement is reached.
type flow int

const (
	goesOn flow = iota
	mayHaveReturned
	returned
	exited
)

func newShell(r *reader) *shellState {
	return &shellState{reader: r, scope: newScope(), functions: map[string]*syntax.Stmt{}}
}

// child returns the shell that runs another script.
func (sh *shellState) child() *shellState {
	child := newShell(sh.reader)
	child.exported, child.inherits = maps.Clone(sh.exported), sh.inherits
	child.depth = sh.depth
	child.branches = sh.branches
	child.loops = sh.loops
	for name := range sh.exported {
		child.variables[name] = sh.lookup(name)
	}
	sh.spend(len(sh.exported) / variablesPerStep)
	return child
}

// mostBrackets bounds the parser's stack, which grows by kilobytes for each open one.
const mostBrackets = 10_000

func (sh *shellState) run(script string, at place) {
	if interpreter, _, _ := strings.Cut(strings.TrimSpace(script), "\n"); strings.HasPrefix(interpreter, "#!") &&
		!strings.Contains(interpreter, "sh") {
		sh.unseen("has a script that is not for a shell")
		return
	}
	if strings.Count(script, "(")+strings.Count(script, "{") > mostBrackets {
		sh.spend(maxSteps)
	}
	if !sh.spend(1 + len(script)/bytesPerStep) {
		return
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		what := "has a shell script that does not parse" // the library's words quote the text
		var fault syntax.ParseError
		if errors.As(err, &fault) {
			what += fmt.Sprintf(" at its line %d", fault.Pos.Line())
		}
		sh.lose(what)
		sh.forget()
		return
	}
	outer := sh.at
	sh.at = at
	sh.nested(func() { sh.statements(parsed.Stmts) })
	sh.at = outer
}

func (sh *shellState) nested(follow func()) {
	if sh.depth++; sh.depth > maxNesting {
		sh.lose("is nested too deeply")
	} else {
		follow()
	}
	sh.depth--
}

func (sh *shellState) statements(list []*syntax.Stmt) (last outcome) {
	for i, statement := range list {
		if sh.flow == mayHaveReturned {
			sh.flow = goesOn
			sh.perhaps(func() { sh.statements(list[i:]) })
			sh.flow = mayHaveReturned
			return undecided
		}
		last = sh.statement(statement)
	}
	return last
}

// perhaps follows what may not run. What it changes is computed afterwards.
func (sh *shellState) perhaps(follow func()) {
	before, reached := maps.Clone(sh.variables), sh.flow
	sh.spend(len(before) / variablesPerStep)
	sh.branches++
	follow()
	sh.branches--
	for _, side := range []map[string]string{before, sh.variables} {
		for name := range side {
			earlier, had := before[name]
			if value, has := sh.variables[name]; had != has || earlier != value {
				sh.variables[name] = cmdline.Computed
			}
		}
	}
	if sh.flow == returned && reached < returned {
		sh.flow = mayHaveReturned
	} else if sh.flow == exited {
		sh.flow = reached // a script that gave up makes no node, so only the other way matters
	}
}

// subshell follows what cannot change this shell.
func (sh *shellState) subshell(follow func()) {
	outer, reached := sh.scope, sh.flow
	sh.scope = outer.clone()
	sh.spend(len(outer.variables) / variablesPerStep)
	follow()
	sh.scope, sh.flow = outer, reached
}

func (sh *shellState) statement(statement *syntax.Stmt) outcome {
	if sh.flow >= returned || !sh.spend(1) {
		return undecided
	}
	var result outcome
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		_, result = sh.call(call, statement.Redirs, sh.computed())
	} else {
		result = sh.compound(statement.Cmd)
		sh.redirect(statement.Redirs, sh.computed())
	}
	if statement.Negated {
		return result.negated()
	}
	return result
}

func (sh *shellState) compound(command syntax.Command) outcome {
	switch command := command.(type) {
	case *syntax.BinaryCmd:
		return sh.binary(command)
	case *syntax.TestClause:
		return sh.testExpression(command.X)
	case *syntax.DeclClause:
		sh.declare(command)
		return expected
	case *syntax.Block:
		sh.statements(command.Stmts)
	case *syntax.Subshell:
		sh.subshell(func() { sh.statements(command.Stmts) })
	case *syntax.IfClause:
		sh.branch(command)
	case *syntax.CaseClause:
		for _, item := range command.Items {
			sh.perhaps(func() { sh.statements(item.Stmts) })
		}
	case *syntax.WhileClause:
		sh.loop(command.Cond, command.Do)
	case *syntax.ForClause:
		if words, ok := command.Loop.(*syntax.WordIter); ok {
			sh.variables[words.Name.Value] = cmdline.Computed
		} else {
			sh.calculate(command.Loop)
		}
		sh.loop(nil, command.Do)
	case *syntax.ArithmCmd, *syntax.LetClause:
		sh.calculate(command)
	case *syntax.TimeClause:
		if command.Stmt != nil {
			return sh.statement(command.Stmt)
		}
	case *syntax.FuncDecl:
		if command.Name != nil {
			sh.functions[command.Name.Value] = command.Body
		}
	}
	return undecided
}

func (sh *shellState) loop(condition, body []*syntax.Stmt) {
	sh.loops++
	sh.statements(condition)
	sh.perhaps(func() { sh.statements(body) })
	sh.loops--
}

// pipe follows one stage of a pipeline, and returns what it prints.
func (sh *shellState) pipe(stage *syntax.Stmt, input file) (output file) {
	output = sh.computed()
	if !sh.spend(1) {
		return output
	}
	if pair, ok := stage.Cmd.(*syntax.BinaryCmd); ok && isPipe(pair) {
		return sh.pipe(pair.Y, sh.pipe(pair.X, input))
	}
	sh.subshell(func() {
		if call, ok := stage.Cmd.(*syntax.CallExpr); ok {
			output, _ = sh.call(call, stage.Redirs, input)
		} else {
			sh.statement(stage)
		}
	})
	return output
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}
