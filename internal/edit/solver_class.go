package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// SolverClass sets the class of an issuer's HTTP-01 solver. Its Field is a JSON pointer.
var SolverClass = define(spec{
	ID: "solver-class", Targets: targets{kube.Issuers, kube.ClusterIssuers}, Rights: getAndUpdate, IsShared: true,
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		operation := fields{"op": "remove", "path": e.Field}
		if e.New.IsSet {
			operation["op"], operation["value"] = "add", e.New.Text
		}
		resource := string(e.Target.Type) + "s.cert-manager.io"
		return c.Kubectl(e.Target.Namespace, "patch", resource, e.Target.Name, "--type", "json", "-p",
			shell.JSON([]fields{operation}))
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if issuer, ok := d.Edit(e.TargetKind(), e.Key()).(*kube.Issuer); ok {
			*e.Payload.(solverField).in(issuer) = e.New.Text
		}
		retryChallenges(d, e)
	},
	Risk: always(""),
	Get:  func(o *Object, e Edit) Value { return pointer(e.Field).get(o) },
	Set:  func(o *Object, e Edit, to Value) error { return pointer(e.Field).set(o, to) },
})

func pointer(text string) textPath { return strings.Split(strings.TrimPrefix(text, "/"), "/") }

// A solverField is class or ingressClassName, of the solver with the index.
type solverField struct {
	index int
	name  string
}

func (f solverField) in(issuer *kube.Issuer) *string {
	if f.name == "class" {
		return &issuer.Solvers[f.index].Class
	}
	return &issuer.Solvers[f.index].ClassName
}

// SetSolverClass changes the field class or ingressClassName of one of an issuer's solvers.
func SetSolverClass(table snapshot.Kind, issuer *kube.Issuer, index int, name string, to Value) Edit {
	field := solverField{index, name}
	old := *field.in(issuer)
	return Edit{
		Kind:    SolverClass,
		Target:  table.Ref(issuer.Key()),
		Field:   fmt.Sprintf("/spec/acme/solvers/%d/http01/ingress/%s", index, name),
		Old:     Value{old, old != ""},
		New:     to,
		Payload: field,
	}
}

// retryChallenges looks ahead to the next attempt: a Challenge keeps the solver that it began with until it is deleted or
// expires.
func retryChallenges(d *snapshot.Draft, e Edit) {
	for _, a := range acme.Attempts(d.Base) {
		if issuer, ok := a.Issuer.Get(); !ok || issuer.Key() != e.Key() || a.Challenge == nil {
			continue
		}
		d.Forget(kube.Challenges, a.Challenge.Key())
		d.Forget(kube.ChallengeAnswers, a.Challenge.Key())
		isForHost := func(path kube.IngressPath) bool { return strings.EqualFold(path.Host, a.Host) }
		for _, in := range kube.Ingresses.SeenIn(d.Base, a.Namespace) {
			if acme.IsSolver(in) && slices.ContainsFunc(in.Paths, isForHost) {
				d.Forget(kube.Ingresses, in.Key())
			}
		}
	}
}
