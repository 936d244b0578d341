// Package terraform reads the JSON of Terraform's and OpenTofu's plans and states.
// They hold secrets in clear, so only the attributes that the conversions ask for leave it, and no error quotes a value.
package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// A Stream is the rest of a JSON document. Plans are too large to hold, and hold each resource three times.
type Stream interface {
	PeekKind() jsontext.Kind
	ReadToken() (jsontext.Token, error)
	ReadValue() (jsontext.Value, error)
}

// A Document is one plan or state, while it is being read.
type Document struct {
	IsPlan bool
	// version is format_version, or for a raw state its version.
	version            string
	isRaw, hasValues   bool
	errored, partial   bool
	at                 time.Time
	changed, described []*resource
	// changes counts the plan's actions on all types, those that are not read too.
	changes   map[bool]int // by whether it is a delete
	touched   []Touched
	config    *tfjson.Config
	variables map[string]struct{ Value any }
}

var members = []string{
	"format_version", "terraform_version", "version", "lineage", "variables", "planned_values", "resource_drift",
	"resource_changes", "deferred_changes", "output_changes", "prior_state", "configuration", "relevant_attributes",
	"checks", "check_results", "timestamp", "errored", "complete", "values", "resources", "outputs",
}

// HasMember reports whether plans or states have the top-level key.
func HasMember(key string) bool { return slices.Contains(members, key) }

// Marks reports whether a top-level key shows a document to be Terraform's.
func Marks(key string) bool {
	return key == "terraform_version" || key == "planned_values" || key == "resource_changes"
}

var errShape = errors.New("is not as Terraform prints it")

// Read takes the value of one top-level member.
func (d *Document) Read(key string, in Stream) error {
	var err error
	switch key {
	case "resource_changes":
		d.IsPlan, err = true, elements(in, func() error { return d.readChange(in) })
	case "planned_values":
		d.IsPlan, err = true, skip(in)
	case "prior_state":
		err = member(in, "values", func() error { return d.readValues(in) })
	case "values":
		d.hasValues, err = true, d.readValues(in)
	case "resources":
		d.isRaw, err = true, elements(in, func() error { return d.readRaw(in) })
	case "deferred_changes":
		err = elements(in, func() error { d.partial = true; return skip(in) })
	case "configuration":
		err = decode(in, &d.config)
	case "variables":
		err = decode(in, &d.variables)
	case "format_version", "version", "timestamp", "errored", "complete":
		err = d.readScalar(key, in)
	default:
		err = skip(in)
	}
	if errors.Is(err, errShape) {
		return fmt.Errorf("%s %w", key, err)
	}
	return err
}

func (d *Document) readScalar(key string, in Stream) error {
	var value any
	err := decode(in, &value)
	switch text, _ := lenient.Text(value); key {
	case "timestamp":
		d.at, _ = time.Parse(time.RFC3339, text) // without it, nothing that is planned has an age
	case "errored":
		d.errored = text == "true"
	case "complete":
		d.partial = d.partial || text == "false"
	default:
		d.version = text
	}
	return err
}

func (d *Document) readChange(in Stream) error {
	var change tfjson.ResourceChange
	if err := decode(in, &change); err != nil {
		return err
	}
	if change.Change == nil || change.Address == "" || len(change.Change.Actions) == 0 {
		return errShape
	}
	// A deposed object repeats the address of its successor.
	if change.DeposedKey != "" || change.Mode == tfjson.DataResourceMode {
		return nil
	}
	r := ofChange(&change)
	if d.changes == nil {
		d.changes = map[bool]int{}
	}
	if !change.Change.Actions.NoOp() {
		d.changes[change.Change.Actions.Delete()]++
	}
	d.touch(r)
	if isOfUse(r.Type) {
		d.changed = append(d.changed, r)
	}
	return nil
}

func (d *Document) readValues(in Stream) error {
	return member(in, "root_module", func() error { return d.readModule(in) })
}

func (d *Document) readModule(in Stream) error {
	return object(in, func(key string) error {
		switch key {
		case "child_modules":
			return elements(in, func() error { return d.readModule(in) })
		case "resources":
			return elements(in, func() error {
				var state struct {
					tfjson.StateResource
					Sensitive any `json:"sensitive_values"`
				}
				err := decode(in, &state)
				if err == nil && state.DeposedKey == "" && isOfUse(state.Type) {
					d.described = append(d.described, ofState(state.Address, state.Type, state.AttributeValues, state.Sensitive))
				}
				return err
			})
		}
		return skip(in)
	})
}

func (d *Document) readRaw(in Stream) error {
	var raw struct {
		Module    string `json:"module"`
		Mode      string `json:"mode"`
		Type      string `json:"type"`
		Name      string `json:"name"`
		Instances []struct {
			Key        any                     `json:"index_key"`
			Deposed    string                  `json:"deposed"`
			Attributes map[string]any          `json:"attributes"`
			Sensitive  [][]struct{ Value any } `json:"sensitive_attributes"`
		} `json:"instances"`
	}
	if err := decode(in, &raw); err != nil || !isOfUse(raw.Type) {
		return err
	}
	place := raw.Module
	if raw.Mode == "data" {
		place += ".data"
	}
	address := strings.TrimPrefix(place+"."+raw.Type+"."+raw.Name, ".")
	for _, instance := range raw.Instances {
		sensitive := map[string]any{}
		for _, path := range instance.Sensitive {
			if len(path) > 0 {
				name, _ := path[0].Value.(string)
				sensitive[name] = true
			}
		}
		// Without attributes it has only attributes_flat, which Terraform 0.11 wrote.
		if instance.Deposed == "" && instance.Attributes != nil {
			d.described = append(d.described, ofState(address+indexText(instance.Key), raw.Type, instance.Attributes, sensitive))
		}
	}
	return nil
}

// refusal returns why a whole document cannot be used, or nil.
func (d *Document) refusal() error {
	major, _, _ := strings.Cut(d.version, ".")
	switch {
	case d.IsPlan && d.errored:
		return errors.New(
			"the plan errored, so it cannot be applied and may lack changes; mend what terraform plan reports, and plan again")
	case (d.IsPlan || d.hasValues) && major != "0" && major != "1":
		return fmt.Errorf("its format_version is %s, and kubeseam reads 0.1 to 1.x",
			cmp.Or(major[:min(len(major), 3)], "missing"))
	case !d.IsPlan && !d.hasValues && d.version != "4" && !strings.Contains(d.version, "."):
		return errors.New("a state in another format than version 4; use terraform show -json > state.json")
	}
	return nil
}

func decode(in Stream, into any) error {
	raw, err := in.ReadValue()
	if err == nil && json.Unmarshal(raw, into) != nil {
		return errShape // the decoder's own words may quote a secret
	}
	return err
}

func skip(in Stream) error {
	switch in.PeekKind() {
	case '{':
		return object(in, func(string) error { return skip(in) })
	case '[':
		return elements(in, func() error { return skip(in) })
	}
	_, err := in.ReadToken()
	return err
}

// within calls each until the object or list ends. A null is an empty one.
func within(in Stream, opens, closes jsontext.Kind, each func() error) error {
	token, err := in.ReadToken()
	switch {
	case err != nil || token.Kind() == 'n':
		return err
	case token.Kind() != opens:
		return errShape
	}
	for err == nil && in.PeekKind() != closes {
		err = each()
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

func elements(in Stream, each func() error) error { return within(in, '[', ']', each) }

func object(in Stream, each func(key string) error) error {
	return within(in, '{', '}', func() error {
		key, err := in.ReadToken()
		if err != nil {
			return err
		}
		return each(key.String())
	})
}

func member(in Stream, name string, read func() error) error {
	return object(in, func(key string) error {
		if key == name {
			return read()
		}
		return skip(in)
	})
}
