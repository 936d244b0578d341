package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func expandIn(text string, pairs ...string) string {
	container, budget := &corev1.Container{}, mostExpanded
	for pair := range slices.Chunk(pairs, 2) {
		container.Env = append(container.Env, corev1.EnvVar{Name: pair[0], Value: pair[1]})
	}
	return (&variables{container: container, budget: &budget}).expand(text)
}

func TestVariablesExpandAsTheKubeletDoes(t *testing.T) {
	for want, got := range map[string]string{
		"prod-1": expandIn("$(B)", "A", "prod", "B", "$(A)-1"),
		"ab":     expandIn("$(A)", "A", "a", "A", "$(A)b"),
		"$(A)":   expandIn("$$(A)", "A", "escaped"),
		"$(B)":   expandIn("$(B)", "B", "$(A)", "A", "comes later"),
		"$(C)":   expandIn("$(C)"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVariablesThatMultiplyAreUnknown(t *testing.T) {
	tenfold, doubled := []string{"V0", "x"}, []string{"V40", "x"}
	for i := range 40 {
		tenfold = append(tenfold, fmt.Sprint("V", i+1), strings.Repeat(fmt.Sprintf("$(V%d)", i), 10))
		doubled = append(doubled, "V40", "$(V40)$(V40)")
	}
	for _, pairs := range [][]string{tenfold, doubled} {
		if got := expandIn("$(V40)", pairs...); got != "$(V40)" {
			t.Errorf("got %d bytes", len(got))
		}
	}
	if got := expandIn(strings.Repeat("$(A)", 1000), "A", strings.Repeat("x", longestVariable)); len(got) > 2*mostExpanded {
		t.Errorf("one argument grew to %d bytes", len(got))
	}
}
