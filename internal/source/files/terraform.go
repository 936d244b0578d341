package files

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A wrongForm is a file of Terraform's that is not its JSON. It says how to make that.
type wrongForm string

func (w wrongForm) Error() string { return string(w) }

func (w wrongForm) Unwrap() error { return skip(w) }

const makePlan = "terraform plan -out=tfplan && terraform show -json tfplan > plan.json"

const (
	errBinaryPlan = wrongForm("a binary Terraform plan; use terraform show -json tfplan > plan.json")
	errPlanText   = wrongForm("the text of a Terraform plan; use " + makePlan)
	errPlanEvents = wrongForm("the event stream of terraform plan -json, which lacks the values; use " + makePlan)
	errEncrypted  = wrongForm(
		"an encrypted OpenTofu state or plan; use tofu show -json > state.json, or tofu show -json tfplan > plan.json")
	errSource = wrongForm("Terraform source, whose values only Terraform can work out; use " + makePlan)
)

var (
	planText = signOf(
		`(?:Terraform|OpenTofu) (?:will perform|used the selected providers)|: Refreshing state\.\.\. \[id=|No changes\..{0,12} Your infrastructure matches|(?m)^.{0,8}Plan:.{0,8} \d+ to add`,
		"will perform",
		"used the selected",
		"Refreshing state",
		"No changes.",
		"Plan:",
	)
	planEvents = regexp.MustCompile(`"@module": ?"(?:terraform|tofu)\.ui"`)
	encrypted  = regexp.MustCompile(`"encrypted_data": ?"`)
	sourceText = signOf(
		`(?m)^(?:(?:resource|data) "\w+" "[\w-]+"|(?:module|variable|provider|output) "[\w-]+"|terraform|locals) *\{`,
		`resource "`,
		`data "`,
		`module "`,
		`variable "`,
		`provider "`,
		`output "`,
		"terraform",
		"locals",
	)
)

func refuseTerraform(name string, glance []byte) error {
	switch {
	case planEvents.Match(glance):
		return errPlanEvents
	case encrypted.Match(glance):
		return errEncrypted
	case planText.Match(glance):
		return errPlanText
	case sourceText.Match(glance), path.Ext(name) == ".tf", path.Ext(name) == ".tofu":
		return errSource
	}
	return nil
}

// settleWrongForms fails a run whose files are nothing but these: with --live it would otherwise pass for a plan that was
// checked.
func settleWrongForms(files []*file) {
	if slices.ContainsFunc(files, func(f *file) bool { return len(f.read.Records)+len(f.read.Lists) > 0 }) {
		return
	}
	var form wrongForm
	if i := slices.IndexFunc(files, func(f *file) bool { return len(f.faults) > 0 && errors.As(f.faults[0], &form) }); i >= 0 {
		files[i].read.Fatal = true
	}
}

// isTerraform reports whether a top-level key belongs to a plan or a state that is being read.
func (d *document) isTerraform(key string) bool {
	if d.plan == nil && terraform.Marks(key) {
		d.plan = &terraform.Document{}
		d.recognise("Terraform")
	}
	return d.plan != nil && terraform.HasMember(key)
}

func (d *document) finishTerraform() {
	// These came before the key that marks the document.
	for key, member := range xslices.InKeyOrder(d.members) {
		if err := d.plan.Read(key, jsontext.NewDecoder(bytes.NewBuffer(member), lenient.Syntax)); err != nil {
			d.fault(atLine(d.lines[key], err))
			return
		}
	}
	if err := iac.AddPlans(d.read, d.plan); err != nil {
		d.fault(err)
	} else if d.read.Incidental {
		d.note(strings.TrimSuffix("Terraform's, with no resource that a check uses; "+d.read.Remark, "; "))
	}
}

func countResources(plans []snapshot.Record) (count int) {
	for _, plan := range plans {
		count += len(plan.(*iac.Plan).Resources)
	}
	return count
}
