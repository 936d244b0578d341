package edit

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An Object is one of Kubernetes, whole, so that fields which kubeseam does not know are written back as they were.
type Object = unstructured.Unstructured

type fields = map[string]any

var getAndUpdate = []string{"get", "update"}

// A Refusal is an answer by which a write surely was not made.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// IsRefusal is true.
func (Refusal) IsRefusal() bool { return true }

// Walk returns what lies at a path through maps and lists, or nil.
func Walk(at any, path ...string) any {
	for _, step := range path {
		switch parent := at.(type) {
		case fields:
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

// A textPath leads to a string in an object.
type textPath []string

func (t textPath) get(o *Object) Value {
	value, isSet := Walk(o.Object, t...).(string)
	return Value{value, isSet}
}

func (t textPath) set(o *Object, to Value) error {
	path, key := t[:len(t)-1], t[len(t)-1]
	if len(path) > 0 && Walk(o.Object, path...) == nil && (path[len(path)-1] == "annotations" || path[0] == "data") {
		_ = unstructured.SetNestedMap(o.Object, fields{}, path...) // the next line tells if it failed
	}
	parent, ok := Walk(o.Object, path...).(fields)
	if !ok {
		return Refusal("the object no longer has " + strings.Join(path, "."))
	}
	parent[key] = to.Text
	if !to.IsSet {
		delete(parent, key)
	}
	return nil
}

// throughFilter returns the command that gets an object in the target's namespace, filters it, and hands it to a verb of kubectl.
func throughFilter(c snapshot.Cluster, e Edit, name, format, verb string, filter ...string) shell.Command {
	get := c.Kubectl(e.Target.Namespace, "get", string(e.Target.Type), name, "-o", format)
	return shell.Format("%s | %s | %s", get, shell.New(filter...), c.Kubectl(e.Target.Namespace, verb, "-f", "-"))
}
