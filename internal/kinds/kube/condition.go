package kube

import (
	"time"

	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Condition is one entry of an object's status.conditions.
type Condition struct {
	Type    string    `json:"Type"`
	Status  string    `json:"Status"`
	Reason  string    `json:"Reason"`
	Message string    `json:"Message"`
	Since   time.Time `json:"Since"`
}

// Unmet holds the conditions of an object that are not True.
type Unmet []Condition

// Find returns the first of the named conditions that is among them.
func (u Unmet) Find(names ...string) (Condition, bool) {
	for _, name := range names {
		if found, ok := xslices.Find(u, func(c Condition) bool { return c.Type == name }); ok {
			return found, true
		}
	}
	return Condition{}, false
}

// A condition is one of a custom resource.
type condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"lastTransitionTime"`
}

func conditionOf(conditions []condition, name string) (found condition) {
	for _, c := range conditions {
		if c.Type == name {
			found = c
		}
	}
	return found
}

// unmetOf keeps none of a manifest, whose status the API server ignores.
func unmetOf(conditions []condition, meta Meta) snapshot.Added[Unmet] {
	var unmet Unmet
	for _, c := range conditions {
		if c.Status != "True" && !meta.Proposed {
			unmet = append(unmet, Condition{c.Type, c.Status, redact.Message(c.Reason), redact.Message(c.Message), c.Since})
		}
	}
	return snapshot.Keep(unmet)
}

// statusOf returns the condition with the name, whatever it says. It is empty for a manifest, and if the object has none.
func statusOf(conditions []condition, name string, meta Meta) Condition {
	if meta.Proposed {
		return Condition{}
	}
	c := conditionOf(conditions, name)
	return Condition{c.Type, c.Status, redact.Message(c.Reason), redact.Message(c.Message), c.Since}
}

// IsTrue reports whether the condition is said to hold.
func (c Condition) IsTrue() bool { return c.Status == "True" }

// IsFalse reports whether the condition is said not to hold. One that nobody has judged is neither true nor false.
func (c Condition) IsFalse() bool { return c.Status == "False" }
