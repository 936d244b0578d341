package live

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/edit"
)

func TestALineOfAWSAuthComesAndGoesWithoutATrace(t *testing.T) {
	const line = `- {rolearn: "arn:aws:iam::1:role/node", username: "system:node:{{SessionName}}"}`
	field := authLine{edit.Edit{Field: "arn:aws:iam::1:role/node", New: edit.To(line)}}
	for before, isRefused := range map[string]bool{
		"- rolearn: a\n  groups:\n  - b\n":                   false,
		"---\n# admins\n    - rolearn: a\n      username: b": false,
		"- rolearn: a\r\n  username: b\r\n":                  false,
		"# none yet\n":                                       false,
		`[{"rolearn": "a"}]`:                                 true,
		"[]\n":                                               true,
		"-\n  rolearn: a\n  groups:\n  - b\n":                true,
	} {
		o := &object{Object: map[string]any{"data": map[string]any{"mapRoles": before}}}
		if err := field.set(o, field.New); (err != nil) != isRefused {
			t.Errorf("%q: %v", before, err)
		} else if err == nil && (field.get(o) != field.New || field.set(o, edit.None) != nil) {
			t.Errorf("%q: the line is not found again in %q", before, mapRoles.get(o))
		}
		if after := mapRoles.get(o).Text; after != before {
			t.Errorf("%q has become %q", before, after)
		}
	}
}

func TestAnObjectOfAnotherShapeIsRefused(t *testing.T) {
	empty := func() *object {
		return &object{Object: map[string]any{"spec": map[string]any{"acme": map[string]any{"solvers": []any{}}}}}
	}
	solver := edit.Edit{Kind: edit.SolverClass, Field: "/spec/acme/solvers/0/http01/ingress/class", New: edit.To("nginx")}
	if err := fieldOf(solver).set(empty(), solver.New); err == nil {
		t.Error("a solver that is gone gets a class")
	}
	proxy := edit.Edit{Kind: edit.ProxyName, Field: "kube-proxy", Base: "0/args", New: edit.To(edit.NameFlag)}
	if now := fieldOf(proxy).get(empty()); now == proxy.Old || now == proxy.New {
		t.Errorf("a container that is gone has the value %v", now)
	}
}
