package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Setting is where in Terraform a check's fault is mended.
type Setting struct {
	// Types holds the types of the resources, with spaces between.
	Types string
	// Advice names their attribute. InModule is for those of terraform-aws-modules/eks, and has its variables in braces, as version 21 names them.
	Advice, InModule string
	// NewDefault is said where the module has the version Since or a later one, and its call does not set Input.
	NewDefault, Input string
	Since             int
}

var variablePattern = regexp.MustCompile(`\{[a-z_0-9]+\}`)

// For returns the advice on resources, of which the first tells the module.
func (s Setting) For(resources ...*terraform.Managed) string {
	const most = 3
	var addresses []string
	for _, r := range resources {
		addresses = append(addresses, r.Address)
	}
	place, module := prose.Some(addresses, most), resources[0].Module
	if action := resources[0].Action; action != terraform.Keep {
		place += ", which this plan " + string(action)
	}
	if module == nil || s.InModule == "" {
		return "In Terraform (" + place + "): " + s.Advice
	}
	advice := variablePattern.ReplaceAllStringFunc(s.InModule, func(name string) string { return module.Variable(strings.Trim(name, "{}")) })
	if s.NewDefault != "" && module.Major >= s.Since && !module.Inputs[module.Variable(s.Input)] {
		advice += " " + s.NewDefault
	}
	return "In " + module.Address + " (for " + place + "): " + advice
}

var managedByName = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*terraform.Managed {
	var all []*terraform.Managed
	for _, plan := range iac.Plans.Of(s).Seen() {
		if plan.Stance != snapshot.Fills {
			all = append(all, plan.Resources...)
		}
	}
	return snapshot.GroupBy(all, (*terraform.Managed).Names)
})

// managedIn returns the resources that a finding names.
func managedIn(s *snapshot.Snapshot, f Finding) (found []*terraform.Managed) {
	texts := []string{f.Remedy.String()}
	for _, subject := range f.Subjects {
		_, name, _ := strings.Cut(subject, "/")
		texts = append(texts, name)
	}
	for _, e := range f.Evidence {
		texts = append(texts, e.Fact, e.Value, e.Source)
	}
	seen := map[*terraform.Managed]bool{}
	for word := range strings.FieldsFuncSeq(strings.Join(texts, " "), func(r rune) bool { return strings.ContainsRune(" \n,()'", r) }) {
		for _, r := range managedByName(s)[strings.TrimRight(word, ".:")] {
			if !seen[r] {
				seen[r], found = true, append(found, r)
			}
		}
	}
	return found
}

// likeliest keeps the resources with the action that is the most likely cause. A part that is kept, such as one rule of many, is none.
func likeliest(resources []*terraform.Managed, f Finding) []*terraform.Managed {
	order := []terraform.Action{terraform.Delete, terraform.Replace, terraform.Update, terraform.Create, terraform.Keep}
	for _, action := range order {
		if some := slices.DeleteFunc(slices.Clone(resources), func(r *terraform.Managed) bool {
			isCause := f.Change == Introduced && action != terraform.Keep && (action != terraform.Create || r.Type != "aws_security_group_rule")
			return r.Action != action || (!isCause && (!r.IsWhole() || action == terraform.Delete))
		}); len(some) > 0 {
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
		own := likeliest(slices.DeleteFunc(slices.Clone(named), func(r *terraform.Managed) bool { return !slices.Contains(strings.Fields(setting.Types), r.Type) }), *f)
		if len(own) == 0 {
			continue
		}
		// Where the plan is the cause, what it leaves alone is not to be mended.
		switch isCause := f.Change == Introduced && own[0].Action != terraform.Keep; {
		case isCause && !isPlanned:
			steps, isPlanned = Remedy{Do(setting.For(own...))}, true
		case len(steps) == 0:
			steps = Remedy{Do(setting.For(own...))}
		}
	}
	for _, step := range f.Remedy {
		// A command can neither mend a plan nor name what has no id yet.
		if len(step.Commands) > 0 && (isPlanned || slices.ContainsFunc(step.Commands, terraform.IsAddress)) {
			if len(steps) > 0 {
				continue
			}
			step = Do(strings.TrimSuffix(step.Text, ":") + ".")
		}
		steps = append(steps, step)
	}
	f.Remedy = steps
}
