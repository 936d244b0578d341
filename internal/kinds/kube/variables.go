package kube

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A few variables that name each other can describe gigabytes, and anyone who may create a pod can write them.
// So a value that is longer than any setting, or that comes after a pod has used up its share, is unknown.
const (
	longestVariable = 1 << 10
	mostExpanded    = 32 << 10
)

var reference = regexp.MustCompile(`\$\$|\$\([^()]*\)`)

// variables resolves $(NAME) in one container, as the kubelet's makeEnvironmentVariables and ExpandContainerCommandAndArgs do.
type variables struct {
	container *corev1.Container
	namespace string
	// budget is the bytes that may still be filled in, for all containers of the pod.
	budget *int

	// values is nil until it is needed, which for most containers is never.
	values map[string]variable
}

type variable struct {
	value   string
	isKnown bool
}

// lookup returns whether the container defines a variable, and its value if that can be told.
func (v *variables) lookup(name string) (found variable, isDefined bool) {
	if v.values == nil {
		v.values = map[string]variable{}
		// Each sees only those before it.
		for _, env := range v.container.Env {
			v.values[env.Name] = v.resolve(env)
		}
	}
	found, isDefined = v.values[name]
	if found.isKnown && len(found.value) <= *v.budget {
		*v.budget -= len(found.value)
		return found, true
	}
	return variable{}, isDefined
}

func (v *variables) resolve(env corev1.EnvVar) variable {
	switch from := env.ValueFrom; {
	case from == nil && len(env.Value) <= longestVariable:
		value := v.expand(env.Value)
		isWhole := !strings.Contains(strings.ReplaceAll(value, OwnNodeName, ""), "$(")
		return variable{value, isWhole && len(value) <= longestVariable}
	case from == nil || from.FieldRef == nil:
	case from.FieldRef.FieldPath == "metadata.namespace":
		return variable{v.namespace, true}
	case from.FieldRef.FieldPath == "spec.nodeName":
		return variable{OwnNodeName, true}
	}
	return variable{}
}

// expand leaves a reference as it is where the value is unknown.
func (v *variables) expand(text string) string {
	return v.expandOr(text, func(reference string, _ bool) string { return reference })
}

// expandOr puts what otherwise returns in the place of a reference whose value is unknown.
func (v *variables) expandOr(text string, otherwise func(reference string, isDefined bool) string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(use string) string {
		if use == "$$" {
			return "$"
		}
		found, isDefined := v.lookup(use[2 : len(use)-1])
		if !found.isKnown {
			return otherwise(use, isDefined)
		}
		return found.value
	})
}
