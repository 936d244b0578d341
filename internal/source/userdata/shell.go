package userdata

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeseam/kubeseam/internal/source/cmdline"
)

// maxSteps bounds the statements that are followed, since functions can call each other many times over.
const maxSteps = 20_000

// A shellState follows a script's variables as far as its text decides them.
type shellState struct {
	*reader
	variables map[string]string
	exported  map[string]bool
	exportAll bool
	// inherits is set once a file that was not seen may have exported anything.
	inherits  bool
	functions map[string]*syntax.Stmt

	at    place
	depth int
	// doubt counts the enclosing branches and loops.
	doubt int
}

func newShell(r *reader) *shellState {
	return &shellState{reader: r, variables: map[string]string{}, exported: map[string]bool{}, functions: map[string]*syntax.Stmt{}}
}

// child returns the shell that runs another script.
func (sh *shellState) child() *shellState {
	child := newShell(sh.reader)
	child.exported, child.inherits, child.depth, child.doubt = maps.Clone(sh.exported), sh.inherits, sh.depth, sh.doubt
	for name := range sh.exported {
		child.variables[name] = sh.lookup(name)
	}
	return child
}

func (sh *shellState) run(script string, at place) {
	if interpreter, _, _ := strings.Cut(strings.TrimSpace(script), "\n"); strings.HasPrefix(interpreter, "#!") && !strings.Contains(interpreter, "sh") {
		sh.unseen("has a script that is not for a shell")
		return
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		what := "has a shell script that does not parse" // the library's words quote the text
		var fault syntax.ParseError
		if errors.As(err, &fault) {
			what += fmt.Sprintf(" at its line %d", fault.Pos.Line())
		}
		sh.unseen(what)
		sh.Edits = true
		return
	}
	outer := sh.at
	sh.at = at
	sh.nested(func() { sh.statements(parsed.Stmts) })
	sh.at = outer
}

func (sh *shellState) nested(follow func()) {
	if sh.depth++; sh.depth > maxNesting {
		sh.unseen("is nested too deeply")
	} else {
		follow()
	}
	sh.depth--
}

func (sh *shellState) statements(list []*syntax.Stmt) {
	for _, statement := range list {
		sh.statement(statement)
	}
}

// perhaps follows statements that may not run. What they set is computed afterwards.
func (sh *shellState) perhaps(list ...*syntax.Stmt) {
	before := maps.Clone(sh.variables)
	sh.steps += len(before) / 16
	sh.doubt++
	sh.statements(list)
	sh.doubt--
	for name, value := range sh.variables {
		if earlier, had := before[name]; !had || earlier != value {
			sh.variables[name] = cmdline.Computed
		}
	}
}

func (sh *shellState) statement(statement *syntax.Stmt) {
	if sh.steps++; sh.steps > maxSteps {
		sh.unseen("is too long to follow")
		sh.Edits = true
		return
	}
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		sh.call(call, statement.Redirs)
		return
	}
	sh.redirect(statement.Redirs, file{text: cmdline.Computed, at: sh.at})
	switch command := statement.Cmd.(type) {
	case *syntax.DeclClause:
		for _, assignment := range command.Args {
			sh.assign(assignment, command.Variant.Value == "export")
		}
	case *syntax.Block:
		sh.statements(command.Stmts)
	case *syntax.Subshell:
		outer := maps.Clone(sh.variables)
		sh.statements(command.Stmts)
		sh.variables = outer
	case *syntax.BinaryCmd:
		sh.binary(command)
	case *syntax.IfClause:
		sh.statements(command.Cond)
		for branch := command; branch != nil; branch = branch.Else {
			sh.perhaps(branch.Then...)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			sh.perhaps(item.Stmts...)
		}
	case *syntax.WhileClause:
		sh.statements(command.Cond)
		sh.perhaps(command.Do...)
	case *syntax.ForClause:
		if loop, ok := command.Loop.(*syntax.WordIter); ok {
			sh.variables[loop.Name.Value] = cmdline.Computed
		}
		sh.perhaps(command.Do...)
	case *syntax.TimeClause:
		if command.Stmt != nil {
			sh.statement(command.Stmt)
		}
	case *syntax.FuncDecl:
		if command.Name != nil {
			sh.functions[command.Name.Value] = command.Body
		}
	}
}

func (sh *shellState) binary(command *syntax.BinaryCmd) {
	sh.statement(command.X)
	if command.Op == syntax.OrStmt || (command.Op == syntax.AndStmt && isTest(command.X)) {
		sh.perhaps(command.Y)
		return
	}
	sh.statement(command.Y)
}

// isTest tells a condition from a command that is expected to succeed.
func isTest(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(command.Args) > 0 {
			name := command.Args[0].Lit()
			return statement.Negated || name == "[" || name == "test" || name == "grep" || name == "command" || name == "which"
		}
	case *syntax.BinaryCmd:
		return isTest(command.X) || isTest(command.Y)
	}
	return true
}

func (sh *shellState) assign(assignment *syntax.Assign, export bool) {
	if assignment.Name == nil {
		return
	}
	name := assignment.Name.Value
	if export || sh.exportAll {
		sh.exported[name] = true
	}
	switch {
	case assignment.Naked:
	case assignment.Array != nil || assignment.Index != nil:
		sh.variables[name] = cmdline.Computed
	case assignment.Append:
		sh.variables[name] = bounded(sh.lookup(name) + sh.text(assignment.Value))
	default:
		sh.variables[name] = sh.text(assignment.Value)
	}
}

// lookup takes a variable that the script did not set to come from its environment or from a template.
func (sh *shellState) lookup(name string) string {
	if value, ok := sh.variables[name]; ok {
		return value
	}
	return cmdline.Computed
}

// forget is for code that was not seen, and that shares this shell's variables.
func (sh *shellState) forget() {
	clear(sh.variables)
	sh.inherits = true
}
