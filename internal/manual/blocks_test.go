package manual_test

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A script is shell code from a fenced block.
type script struct {
	code string
	// shown is the output that follows a prompt in a console block.
	shown string
}

var (
	bareCommand   = regexp.MustCompile(`(?m)^(sudo )?(kubeseam|kubectl seam)( (.*\\\n)*.*)?$`)
	promptedLines = regexp.MustCompile(`(?m)^\$ ((.*\\\n)*.*)\n`)
	// In YAML a command stands among names and paths that hold the word too.
	commandInYAML      = regexp.MustCompile(`(?m)(^|[|&;] |/)kubeseam [a-z-]`)
	workflowExpression = regexp.MustCompile(`\$\{\{.*?\}\}`)
)

func (p page) scripts(t *testing.T) (all []script) {
	for _, block := range nodesOf[*ast.FencedCodeBlock](p.tree) {
		content := block.Lines().Value(p.source)
		switch string(block.Language(p.source)) {
		case "sh", "bash", "shell":
			all = append(all, script{code: string(content)})
		case "console":
			outputs := promptedLines.Split(string(content), -1)
			for i, match := range promptedLines.FindAllSubmatch(content, -1) {
				all = append(all, script{code: string(match[1]), shown: outputs[i+1]})
			}
		case "yaml", "yml":
			all = append(all, scriptsInYAML(t, content)...)
		default:
			for _, line := range bareCommand.FindAll(content, -1) {
				all = append(all, script{code: string(line)})
			}
		}
	}
	return all
}

func scriptsInYAML(t *testing.T, content []byte) (all []script) {
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if commandInYAML.MatchString(node.Value) {
			all = append(all, script{code: workflowExpression.ReplaceAllString(node.Value, "VALUE")})
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%v:\n%s", err, content)
		}
		visit(&document)
	}
}

// A call is one simple command, with the file that its output goes to, if any.
type call struct {
	words  []string
	output string
}

// calls parses a script, and runs none of it. A variable stands for a placeholder.
func (s script) calls(t *testing.T) (all []call) {
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return "VALUE"
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "VALUE")
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "VALUE", nil },
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(s.code), "")
	if err != nil {
		t.Errorf("%v:\n%s", err, s.code)
		return nil
	}
	for node := range syntax.Preorder(file) {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		if command, ok := statement.Cmd.(*syntax.CallExpr); ok && len(command.Args) > 0 {
			c := call{words: must(expand.Fields(config, command.Args...))(t)}
			for _, redirect := range statement.Redirs {
				if redirect.Op == syntax.RdrOut && redirect.N == nil {
					c.output = must(expand.Literal(config, redirect.Word))(t)
				}
			}
			all = append(all, c)
		}
	}
	return all
}

var waysToStart = [][]string{
	{"kubeseam"},
	{"./kubeseam"},
	{"sudo", "kubeseam"},
	{"kubectl", "seam"},
	{"go", "run", "./cmd/kubeseam"},
}

// arguments returns kubeseam's, if that is what is called.
func (c call) arguments() ([]string, bool) {
	for _, start := range waysToStart {
		if len(c.words) >= len(start) && slices.Equal(c.words[:len(start)], start) {
			return c.words[len(start):], true
		}
	}
	return nil, false
}
