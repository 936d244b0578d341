package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Managed is one resource in infrastructure code. One that has no id yet has its address for one.
type Managed struct {
	Address string `json:"Address"`
	Type    string `json:"Type"`
	Action  Action `json:"Action"`
	// Before and After are what it puts into a snapshot. After is empty if it is kept.
	Before snapshot.Pieces `json:"Before"`
	After  snapshot.Pieces `json:"After"`
	// Key is that of its instance under for_each, or "".
	Key string `json:"Key"`
	// Module is nil unless it lies in terraform-aws-modules/eks.
	Module *Module `json:"Module"`
	// Forces is why an EKS cluster is replaced.
	Forces []Forced `json:"Forces"`
	// DeletesLast is set if a replacement is made before the old one is deleted.
	DeletesLast bool        `json:"DeletesLast"`
	From        fact.Origin `json:"From"`
}

// IsWhole reports whether it is a resource of its own in AWS or Kubernetes, and not a part of one.
func (m *Managed) IsWhole() bool {
	_, was := snapshot.WholeIn[snapshot.Record](m.Before)
	_, is := snapshot.WholeIn[snapshot.Record](m.After)
	return was || is
}

// Names returns what findings may call it, or the resource that it is a part of.
func (m *Managed) Names() []string {
	names := []string{m.Address}
	for _, piece := range slices.Concat(m.Before, m.After) {
		if p, ok := piece.(interface{ Target() string }); ok {
			names = append(names, p.Target())
		}
		if whole, ok := piece.(snapshot.Whole); ok {
			names = append(names, whole.Key())
			if r, ok := whole.Record.(interface{ Aliases() []string }); ok {
				names = append(names, r.Aliases()...)
			}
		}
	}
	return xslices.SortedSet(names)
}

// An Action is what happens to a resource. Its text is how findings speak of it.
type Action string

// Makes reports whether the resource is a new one afterwards.
func (a Action) Makes() bool { return a == Create || a == Replace }

// Removes reports whether the present resource goes away.
func (a Action) Removes() bool { return a == Delete || a == Replace }

// The values of Action. What Terraform forgets is kept.
const (
	Keep    Action = "keeps"
	Create  Action = "creates"
	Update  Action = "changes"
	Replace Action = "replaces"
	Delete  Action = "deletes"
)

// Forced is an attribute whose change forces a replacement. Without an Attribute, New is Terraform's reason.
type Forced struct {
	Attribute string `json:"Attribute"`
	Old       string `json:"Old"`
	New       string `json:"New"`
}

// A Module is one call of terraform-aws-modules/eks.
type Module struct {
	Address string `json:"Address"`
	// Major is its version, from 18 on.
	Major int `json:"Major"`
	// Inputs holds the variables that the call sets.
	Inputs map[string]bool `json:"Inputs"`
}

// Variable takes a name as version 21 has it, which dropped the prefix cluster_ from many.
func (m *Module) Variable(name string) string {
	for _, prefixed := range []string{"endpoint_", "addons", "service_ipv", "security_group_", "additional_security_group_ids", "ip_family", "encryption_config"} {
		if m.Major < 21 && strings.HasPrefix(name, prefixed) {
			return "cluster_" + name
		}
	}
	return name
}

var replaceReasons = map[string]string{
	"replace_because_tainted": "it is tainted",
	"replace_by_request":      "-replace asks for it",
	"replace_by_triggers":     "replace_triggered_by asks for it",
}

// forcesOf trusts the plan's own word. No attribute of a cluster is a secret, unless it is marked.
func forcesOf(r *resource) (forces []Forced) {
	for _, path := range r.forces {
		steps, _ := path.([]any)
		var name strings.Builder
		old := any(r.before)
		value := any(r.after)
		unknown := r.unknown
		for _, s := range steps {
			if key, ok := s.(string); ok {
				name.WriteString("." + key)
			} else {
				name.WriteString(indexText(s))
			}
			old = At(old, s)
			value = At(value, s)
			unknown = At(unknown, s)
		}
		forced := Forced{Attribute: strings.TrimPrefix(name.String(), "."), Old: describe(old), New: describe(value)}
		if HoldsTrue(unknown) {
			forced.New = AfterApply
		}
		forces = append(forces, forced)
	}
	if len(forces) == 0 {
		forces = []Forced{{New: cmp.Or(replaceReasons[r.reason], "the plan does not say")}}
	}
	return forces
}

func describe(value any) string {
	list, isList := value.([]any)
	if !isList {
		text, _ := lenient.Text(value)
		return cmp.Or(text, "not set")
	}
	var texts []string
	for _, element := range list {
		text, ok := lenient.Text(element)
		if !ok {
			return fmt.Sprintf("blocks: %d", len(list))
		}
		texts = append(texts, text)
	}
	return prose.Commas(texts)
}

// Subject returns the resource as findings name it.
func (m *Managed) Subject() subject.Ref { return subject.Terraform.Of(m.Address) }
