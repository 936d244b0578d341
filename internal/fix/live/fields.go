package live

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/redact"
)

// A field is the part of an object that an edit concerns. Setting the old value back leaves the object as it was, to the byte.
type field interface {
	get(*object) edit.Value
	set(*object, edit.Value) error
}

func fieldOf(e edit.Edit) field {
	switch e.Kind {
	case edit.AuthLine:
		return authLine{e}
	case edit.Server:
		return server{}
	case edit.ProxyName:
		return proxyName{e}
	case edit.ClassCopy:
		return classCopy{e}
	case edit.SolverClass:
		return text(strings.Split(strings.TrimPrefix(e.Field, "/"), "/"))
	case edit.Restart:
		return text{"spec", "template", "metadata", "annotations", e.Field}
	default:
		return annotation{text{"metadata", "annotations", e.Field}}
	}
}

// An annotation shows no more of its value than a check keeps, since a refusal prints it.
type annotation struct{ text }

func (a annotation) get(o *object) edit.Value {
	value := a.text.get(o)
	if kept, ok := lbannotation.Keep(a.text[len(a.text)-1], value.Text); ok {
		value.Text = redact.Shown(kept)
	}
	return value
}

// text is the path to a string, through maps and lists.
type text []string

// walk returns what lies at the path, or nil.
func walk(at any, path ...string) any {
	for _, step := range path {
		switch parent := at.(type) {
		case map[string]any:
			at = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			at = parent[i]
		default:
			return nil
		}
	}
	return at
}

func (t text) get(o *object) edit.Value {
	value, isSet := walk(o.Object, t...).(string)
	return edit.Value{Text: value, IsSet: isSet}
}

func (t text) set(o *object, to edit.Value) error {
	path, key := t[:len(t)-1], t[len(t)-1]
	if len(path) > 0 && walk(o.Object, path...) == nil && (path[len(path)-1] == "annotations" || path[0] == "data") {
		_ = unstructured.SetNestedMap(o.Object, map[string]any{}, path...) // the next line tells if it failed
	}
	parent, ok := walk(o.Object, path...).(map[string]any)
	if !ok {
		return refusal("the object no longer has " + strings.Join(path, "."))
	}
	if parent[key] = to.Text; !to.IsSet {
		delete(parent, key)
	}
	return nil
}

// A classCopy is the whole class, which is made and deleted and never set.
type classCopy struct{ edit.Edit }

func (c classCopy) get(o *object) edit.Value {
	if o.GetAnnotations()[edit.CopyKey] == c.Base {
		return c.New
	}
	return edit.To("a class that kubeseam did not make")
}

func (classCopy) set(*object, edit.Value) error { return nil }

type server struct{}

var serverLine = regexp.MustCompile(`(server: )(https://[\]\[A-Za-z0-9_.:/-]*)`)

func (server) kubeconfig(o *object) text {
	if key := (text{"data", "kubeconfig.conf"}); key.get(o).IsSet {
		return key
	}
	return text{"data", "kubeconfig"}
}

func (s server) get(o *object) edit.Value {
	if matches := serverLine.FindAllStringSubmatch(s.kubeconfig(o).get(o).Text, -1); len(matches) == 1 {
		return edit.To(matches[0][2])
	}
	return edit.None
}

func (s server) set(o *object, to edit.Value) error {
	key := s.kubeconfig(o)
	return key.set(o, edit.To(serverLine.ReplaceAllLiteralString(key.get(o).Text, "server: "+to.Text)))
}

type authLine struct{ edit.Edit }

var (
	mapRoles  = text{"data", "mapRoles"}
	firstItem = regexp.MustCompile(`(?m)^( *)- `)
)

func (a authLine) own() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(a.New.Text) + `(?:\n|\z)`)
}

func rolesIn(text string) *kube.AWSAuth {
	return kube.ParseAWSAuth(map[string]string{"mapRoles": text})
}

func (a authLine) get(o *object) edit.Value {
	roles := mapRoles.get(o).Text
	switch {
	case a.own().MatchString(roles):
		return a.New
	case slices.ContainsFunc(rolesIn(roles).Roles, func(m kube.Mapping) bool { return strings.EqualFold(m.ARN, a.Field) }):
		return edit.To("a line that kubeseam did not write")
	}
	return edit.None
}

// set reads the result back, since a mapRoles that does not parse locks every node out.
func (a authLine) set(o *object, to edit.Value) error {
	before := mapRoles.get(o).Text
	after, more := a.own().ReplaceAllLiteralString(before, ""), -1
	if at := firstItem.FindStringSubmatchIndex(before); to.IsSet && at != nil {
		after, more = before[:at[3]]+to.Text+"\n"+before[at[0]:], 1
	} else if to.IsSet {
		after, more = to.Text+"\n"+before, 1
	}
	if parsed := rolesIn(after); parsed.RolesFault != "" || len(parsed.Roles) != len(rolesIn(before).Roles)+more {
		return refusal("mapRoles is not a list with one dash for each role; edit it by hand")
	}
	return mapRoles.set(o, edit.Value{Text: after, IsSet: after != ""})
}

type proxyName struct{ edit.Edit }

// parts returns the container, or nil, and the key of its list that takes the flag.
func (p proxyName) parts(o *object) (container map[string]any, list string) {
	index, list, _ := strings.Cut(p.Base, "/")
	container, _ = walk(o.Object, "spec", "template", "spec", "containers", index).(map[string]any)
	if container["name"] != p.Field {
		return nil, ""
	}
	return container, list
}

func (p proxyName) get(o *object) edit.Value {
	container, list := p.parts(o)
	switch words, _ := container[list].([]any); {
	case len(words) == 0:
		return edit.To("in a container that is started otherwise")
	case slices.Contains(words, any(edit.NameFlag)):
		return p.New
	}
	return edit.None
}

func (p proxyName) set(o *object, to edit.Value) error {
	container, list := p.parts(o)
	words, _ := container[list].([]any)
	variables, _ := container["env"].([]any)
	words = slices.DeleteFunc(words, func(word any) bool { return word == edit.NameFlag })
	variables = slices.DeleteFunc(variables, func(variable any) bool { return walk(variable, "name") == edit.NameVariable })
	if to.IsSet { // a strategic merge, as in the printed command, puts a new variable first
		words, variables = append(words, edit.NameFlag), slices.Insert(variables, 0, any(edit.NameSource()))
	}
	container[list], container["env"] = words, variables
	return nil
}
