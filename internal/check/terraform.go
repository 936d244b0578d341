package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Setting is where in Terraform a check's fault is mended.
type Setting struct {
	// Types holds the types of the resources.
	Types []string
	// Advice names their attribute. InModule is for those of terraform-aws-modules/eks, and has its variables in braces, as
	// version 21 names them.
	Advice, InModule string
	// NewDefault is said where the module has the version Since or a later one, and its call does not set Input.
	NewDefault, Input string
	Since             int
}

// Settings are the places of one fault, the likeliest first.
type Settings []Setting

// InTerraform returns the advice on resources of the types.
func InTerraform(advice string, types ...string) Settings {
	return Settings{{Types: types, Advice: advice}}
}

// Or returns the settings with a further one.
func (s Settings) Or(advice string, types ...string) Settings {
	return slices.Concat(s, InTerraform(advice, types...))
}

// InModule gives the last setting its advice for the EKS module.
func (s Settings) InModule(advice string) Settings {
	s = slices.Clone(s)
	s[len(s)-1].InModule = advice
	return s
}

// Since gives it what to say of a default that a major version of the module has changed.
func (s Settings) Since(major int, input, newDefault string) Settings {
	s = slices.Clone(s)
	last := &s[len(s)-1]
	last.Since, last.Input = major, input
	last.NewDefault = newDefault
	return s
}

var variablePattern = regexp.MustCompile(`\{[a-z_0-9]+\}`)

// For returns the advice on resources, of which the first tells the module.
func (s Setting) For(resources ...*terraform.Managed) string {
	const most = 3
	addresses := xslices.Map(resources, func(r *terraform.Managed) string { return r.Address })
	place, module := prose.Some(addresses, most), resources[0].Module
	if action := resources[0].Action; action != terraform.Keep {
		place += ", which this plan " + string(action)
	}
	if module == nil || s.InModule == "" {
		return "In Terraform (" + place + "): " + s.Advice
	}
	advice := variablePattern.ReplaceAllStringFunc(s.InModule, func(name string) string {
		return module.Variable(strings.Trim(name, "{}"))
	})
	if s.NewDefault != "" && module.Major >= s.Since && !module.Inputs[module.Variable(s.Input)] {
		advice += " " + s.NewDefault
	}
	return "In " + module.Address + " (for " + place + "): " + advice
}

var managedByName = snapshot.IndexEach(iac.InTerraform, (*terraform.Managed).Names)

var managedByOrigin = snapshot.Index(iac.InTerraform, func(r *terraform.Managed) fact.Origin { return r.From })

// managedIn returns the resources that a finding refers to: in its remedy, as a subject, or in its evidence.
func managedIn(s *snapshot.Snapshot, f Finding) (found []*terraform.Managed) {
	add := func(refs subject.Refs) {
		for _, ref := range refs {
			found = append(found, managedByName(s, ref.Key())...)
		}
	}
	for _, step := range f.Remedy {
		add(step.Refs)
		for _, name := range step.names() {
			found = append(found, managedByName(s, name)...)
		}
	}
	add(f.Subjects)
	for _, e := range f.Evidence {
		add(e.Refs)
		found = append(found, managedByOrigin(s, e.From)...)
	}
	return xslices.Distinct(found)
}

// likeliest keeps the resources with the action that is the most likely cause. A part that is kept, such as one rule of many, is
// none.
func likeliest(resources []*terraform.Managed, f Finding) []*terraform.Managed {
	for _, action := range []terraform.Action{terraform.Delete, terraform.Replace, terraform.Update, terraform.Create, terraform.Keep} {
		some := xslices.Filter(resources, func(r *terraform.Managed) bool {
			addsRule := action == terraform.Create && r.Type == "aws_security_group_rule"
			isCause := f.Change == Introduced && action != terraform.Keep && !addsRule
			return r.Action == action && (isCause || (r.IsWhole() && action != terraform.Delete))
		})
		if len(some) > 0 {
			return some
		}
	}
	return nil
}

// advise puts a finding's remedy in the terms of the code that owns what it names.
func advise(s *snapshot.Snapshot, c *Check, f *Finding) {
	var steps Remedy
	isPlanned := false
	named := managedIn(s, *f)
	for _, setting := range c.Terraform {
		own := likeliest(xslices.Filter(named, func(r *terraform.Managed) bool { return slices.Contains(setting.Types, r.Type) }),
			*f)
		if len(own) == 0 {
			continue
		}
		// Where the plan is the cause, what it leaves alone is not to be mended.
		switch isCause := f.Change == Introduced && own[0].Action != terraform.Keep; {
		case isCause && !isPlanned:
			steps, isPlanned = Do(setting.For(own...)), true
		case len(steps) == 0:
			steps = Do(setting.For(own...))
		}
	}
	for _, step := range f.Remedy {
		// A command, unless it is Terraform's own, can neither mend a plan nor name what has no id yet.
		if len(step.Commands) > 0 && !slices.Contains(step.names(), "terraform") &&
			(isPlanned || slices.ContainsFunc(step.names(), terraform.IsAddress)) {
			if len(steps) > 0 {
				continue
			}
			step = Step{Text: strings.TrimSuffix(step.Text, ":") + "."}
		}
		steps = append(steps, step)
	}
	f.Remedy = steps
}
