package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"
)

func TestActionScript(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/action/check.txtar"},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			script, err := filepath.Abs("../../deploy/action/check")
			env.Setenv("SCRIPT", script)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// GitHub pastes an expression's value into the script, where a pull request's file name would run as code.
func TestActionPutsNoExpressionInAScript(t *testing.T) {
	text, err := os.ReadFile("../../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal(text, &action); err != nil || len(action.Runs.Steps) == 0 {
		t.Fatalf("action.yml has no steps: %v", err)
	}
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("pass the value through env: %s", step.Run)
		}
	}
}
