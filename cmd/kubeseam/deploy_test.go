package main

import (
	"os"
	"testing"
)

func TestGeneratedPermissionsAreCurrent(t *testing.T) {
	for name, text := range map[string]string{
		"deploy/iam-policy.json": readPolicy(),
		"deploy/chart/files/rules.yaml": "# Generated from what the checks need, by go test ./cmd/kubeseam -update.\n" +
			readRules(),
	} {
		if *update {
			if err := os.WriteFile("../../"+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		} else if saved, _ := os.ReadFile("../../" + name); string(saved) != text {
			t.Errorf("%s is stale; run go test ./cmd/kubeseam -update", name)
		}
	}
}
