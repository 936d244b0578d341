package terraform

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-json"
)

// A resource is one instance in a plan or a state.
type resource struct {
	Address string
	// module is the address of its module's instance, and local its own within that, without the index.
	module, local string
	Type, index   string
	isData        bool

	Action        Action
	deletesLast   bool
	before, after map[string]any
	unknown       any
	// beforeMarks and afterMarks mirror what is sensitive, for the attributes that hide leaves in clear.
	beforeMarks, afterMarks any
	forces                  []any
	reason                  string
}

// A step is one name in an address or a reference, with the index that follows it, as in [0] or ["a"], or "".
type step struct{ name, index string }

var stepPattern = regexp.MustCompile(`([^.\[]+)((?:\[(?:"(?:[^"\\]|\\.)*"|[^\]]*)\])*)`)

func stepsOf(traversal string) (steps []step) {
	for _, match := range stepPattern.FindAllStringSubmatch(traversal, -1) {
		steps = append(steps, step{match[1], match[2]})
	}
	return steps
}

func indexText(key any) string {
	switch key := key.(type) {
	case string:
		return "[" + strconv.Quote(key) + "]"
	case float64:
		return fmt.Sprintf("[%.0f]", key)
	}
	return ""
}

// keyIn returns the key of for_each in an index, or "".
func keyIn(index string) string {
	key, _ := strconv.Unquote(strings.Trim(index, "[]")) // that of count has no quotes
	return key
}

func newResource(address, kind string) *resource {
	r := &resource{Address: address, Type: kind, Action: Keep}
	steps := stepsOf(address)
	for len(steps) > 2 && steps[0].name == "module" {
		r.module, steps = r.module+".module."+steps[1].name+steps[1].index, steps[2:]
	}
	r.module = strings.TrimPrefix(r.module, ".")
	for _, s := range steps {
		r.local, r.index = strings.TrimPrefix(r.local+"."+s.name, "."), s.index
	}
	r.isData = strings.HasPrefix(r.local, "data.")
	return r
}

func ofState(address, kind string, attributes map[string]any, sensitive any) *resource {
	r := newResource(address, kind)
	r.before, r.beforeMarks = r.hide(attributes, sensitive), sensitive
	r.after, r.afterMarks = r.before, sensitive
	return r
}

func ofChange(in *tfjson.ResourceChange) *resource {
	r, c := newResource(in.Address, in.Type), in.Change
	r.before, r.beforeMarks = r.hide(c.Before, c.BeforeSensitive), c.BeforeSensitive
	r.after, r.afterMarks = r.hide(c.After, c.AfterSensitive), c.AfterSensitive
	r.unknown = c.AfterUnknown
	r.forces = c.ReplacePaths
	r.reason = string(in.ActionReason)
	r.deletesLast = c.Actions.CreateBeforeDestroy()
	switch creates, deletes := slices.Contains(c.Actions, tfjson.ActionCreate), slices.Contains(c.Actions, tfjson.ActionDelete); {
	case creates && deletes:
		r.Action = Replace
	case creates: // after forget too, which leaves the old object alone
		r.Action = Create
	case deletes:
		r.Action = Delete
	case c.Actions.Update():
		r.Action = Update
	default:
		r.after, r.afterMarks = r.before, r.beforeMarks
	}
	return r
}

const hidden = "<sensitive value>"

// What Terraform marks as sensitive because it came from a parameter store is often just an id or a range.
var harmless = regexp.MustCompile(
	`^(?:(?:vpc|subnet|sg|rtb|acl|igw|nat|tgw|vpce|pl|ami|lt)-[0-9a-f]{8,17}|[0-9a-f.:]+/\d+|arn:aws[\w-]*:iam::\d{12}:(?:role|user)/[\w/+=,.@-]+|owned|shared|1|)$`,
)

// parsedWhole holds the attributes that go through a parser which keeps no secret.
var parsedWhole = []string{"user_data", "assume_role_policy", "yaml_body", "mapRoles", "mapUsers", "mapAccounts"}

// hide returns one side's attributes without what is sensitive.
func (r *resource) hide(side, marks any) map[string]any {
	attributes, _ := side.(map[string]any)
	for key := range attributes {
		if !slices.Contains(parsedWhole, key) && (r.Type != HelmRelease || !slices.Contains(chartInputs, key)) {
			attributes[key] = hide(attributes[key], At(marks, key))
		}
	}
	return attributes
}

// hide replaces the text that marks calls sensitive. It has the shape of value, with true at any depth.
func hide(value, marks any) any {
	if marks == nil || marks == false {
		return value
	}
	switch value := value.(type) {
	case string:
		if marks == true && !harmless.MatchString(value) {
			return hidden
		}
	case []any:
		for i := range value {
			value[i] = hide(value[i], At(marks, i))
		}
	case map[string]any:
		for key := range value {
			if !slices.Contains(parsedWhole, key) {
				value[key] = hide(value[key], At(marks, key))
			}
		}
	}
	return value
}

// At returns a member or an element of a value, or of its mirror, where true stands for all that is below.
func At(value, place any) any {
	switch value := value.(type) {
	case bool:
		return value
	case map[string]any:
		key, _ := place.(string)
		return value[key]
	case []any:
		i, isIndex := place.(int)
		if number, ok := place.(float64); ok {
			i, isIndex = int(number), true
		}
		if isIndex && i >= 0 && i < len(value) {
			return value[i]
		}
	}
	return nil
}

// HoldsTrue reports whether a mirror marks anything.
func HoldsTrue(mirror any) bool {
	switch mirror := mirror.(type) {
	case []any:
		return slices.ContainsFunc(mirror, HoldsTrue)
	case map[string]any:
		for _, member := range mirror {
			if HoldsTrue(member) {
				return true
			}
		}
	}
	return mirror == true
}
