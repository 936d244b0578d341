package edit

import "testing"

func TestALineOfAWSAuthComesAndGoesWithoutATrace(t *testing.T) {
	const line = `- {rolearn: "arn:aws:iam::1:role/node", username: "system:node:{{SessionName}}"}`
	field := Edit{Field: "arn:aws:iam::1:role/node", New: To(line)}
	for before, isRefused := range map[string]bool{
		"- rolearn: a\n  groups:\n  - b\n":                   false,
		"---\n# admins\n    - rolearn: a\n      username: b": false,
		"- rolearn: a\r\n  username: b\r\n":                  false,
		"# none yet\n":                                       false,
		`[{"rolearn": "a"}]`:                                 true,
		"[]\n":                                               true,
		"-\n  rolearn: a\n  groups:\n  - b\n":                true,
	} {
		o := &Object{Object: map[string]any{"data": map[string]any{"mapRoles": before}}}
		if err := AuthLine.Set(o, field, field.New); (err != nil) != isRefused {
			t.Errorf("%q: %v", before, err)
		} else if err == nil && (AuthLine.Get(o, field) != field.New || AuthLine.Set(o, field, None) != nil) {
			t.Errorf("%q: the line is not found again in %q", before, mapRoles.get(o))
		}
		if after := mapRoles.get(o).Text; after != before {
			t.Errorf("%q has become %q", before, after)
		}
	}
}

func TestAnObjectOfAnotherShapeIsRefused(t *testing.T) {
	empty := func() *Object {
		return &Object{Object: map[string]any{"spec": map[string]any{"acme": map[string]any{"solvers": []any{}}}}}
	}
	solver := Edit{Kind: SolverClass, Field: "/spec/acme/solvers/0/http01/ingress/class", New: To("nginx")}
	if err := SolverClass.Set(empty(), solver, solver.New); err == nil {
		t.Error("a solver that is gone gets a class")
	}
	proxy := Edit{Kind: ProxyName, Field: "kube-proxy", Base: "0/args", New: To(NameFlag)}
	if now := ProxyName.Get(empty(), proxy); now == proxy.Old || now == proxy.New {
		t.Errorf("a container that is gone has the value %v", now)
	}
}
