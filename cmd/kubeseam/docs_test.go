package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/cli"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/source/kube"
)

var update = flag.Bool("update", false, "write the generated parts of the docs again")

func demoOutput(t *testing.T) string {
	var out, errs bytes.Buffer
	if code := cli.Run(t.Context(), []string{"demo"}, cli.Streams{Out: &out, Err: &errs}); code != 0 {
		t.Fatalf("demo: exit %d: %s", code, &errs)
	}
	return "```\n" + out.String() + "```\n"
}

func catalogue() string {
	table := "| Check | Topic | Severity | Flags |\n|---|---|---|---|\n"
	for _, c := range checks.All() {
		table += fmt.Sprintf("| [`%s`](../internal/checks/%s/%[1]s.md) | %[2]s | %s | %s |\n", c.Name, c.Topic, c.Severity, c.Title)
	}
	return table
}

func readPolicy() string {
	var actions []string
	for _, kind := range check.Needs(checks.All()) {
		actions = append(actions, kind.Actions...)
	}
	return iamPolicy(actions)
}

func writePolicy() string {
	var actions []string
	for _, kind := range edit.Kinds() {
		if kind.Side() == edit.InAWS {
			actions = append(actions, kind.Rights()...)
		}
	}
	// With no condition, the right to pass any role would lead to every other right.
	const onlyToEKS = `, {
    "Effect": "Allow",
    "Resource": "*",
    "Action": "iam:PassRole",
    "Condition": {"StringEqualsIfExists": {"iam:PassedToService": "eks.amazonaws.com"}}
  }]`
	policy := iamPolicy(slices.DeleteFunc(slices.Clone(actions), func(action string) bool { return action == "iam:PassRole" }))
	if slices.Contains(actions, "iam:PassRole") {
		policy = strings.Replace(policy, "\n  }]", "\n  }"+onlyToEKS, 1)
	}
	return policy
}

func iamPolicy(actions []string) string {
	slices.Sort(actions)
	list, _ := json.MarshalIndent(slices.Compact(actions), "    ", "  ")
	return "{\n  \"Version\": \"2012-10-17\",\n  \"Statement\": [{\n    \"Effect\": \"Allow\",\n    \"Resource\": \"*\",\n    \"Action\": " + string(list) + "\n  }]\n}\n"
}

func writeRole(t *testing.T) string {
	rules, err := yaml.Marshal(edit.Rules())
	if err != nil {
		t.Fatal(err)
	}
	return clusterRole("kubeseam-fix", string(rules))
}

func clusterRole(name, rules string) string {
	return "```yaml\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: " + name + "\nrules:\n" + rules + "```\n"
}

func readRules() string {
	resources, named := map[string][]string{}, ""
	for _, kind := range check.Needs(checks.All()) {
		if len(kind.Keys) > 0 {
			var names []string
			for _, key := range kind.Keys {
				names = append(names, path.Base(key))
			}
			named += fmt.Sprintf("- apiGroups: [%q]\n  resources: [%s]\n  resourceNames: [%s]\n  verbs: [get]\n", kind.Group, kind.Resource, strings.Join(names, ", "))
		} else if kind.Resource != "" {
			for _, group := range kube.Groups(kind) {
				resources[group] = append(resources[group], kind.Resource)
			}
		}
	}
	rules := ""
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		rules += fmt.Sprintf("- apiGroups: [%q]\n  resources: [%s]\n  verbs: [list, watch]\n", group, strings.Join(slices.Sorted(slices.Values(resources[group])), ", "))
	}
	return rules + named
}

func TestGeneratedDocsAreCurrent(t *testing.T) {
	for _, part := range []struct{ file, name, text string }{
		{"README.md", "demo", demoOutput(t)},
		{"docs/checks.md", "catalogue", catalogue()},
		{"docs/permissions.md", "iam", "```json\n" + readPolicy() + "```\n"},
		{"docs/permissions.md", "rbac", clusterRole("kubeseam", readRules())},
		{"docs/permissions.md", "write-iam", "```json\n" + writePolicy() + "```\n"},
		{"docs/permissions.md", "write-rbac", writeRole(t)},
	} {
		file := "../../" + part.file
		page, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		begin, end := "<!-- generated: "+part.name+" -->\n", "<!-- end -->"
		place := regexp.MustCompile("(?s)" + begin + ".*?" + end)
		current := place.ReplaceAllLiteral(page, []byte(begin+part.text+end))
		switch {
		case !place.Match(page):
			t.Errorf("%s has no place for the %s", part.file, part.name)
		case *update:
			if err := os.WriteFile(file, current, 0o600); err != nil {
				t.Fatal(err)
			}
		case !bytes.Equal(current, page):
			t.Errorf("the %s in %s is stale; run go test ./cmd/kubeseam -update", part.name, part.file)
		}
	}
}
