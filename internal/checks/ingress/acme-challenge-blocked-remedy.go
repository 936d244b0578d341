package ingress

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// describeObstacle returns the wording and the remedy, and a cause that names where the mistake is.
func describeObstacle(s *snapshot.Snapshot, a *acme.Attempt, r *acme.Route) check.Fault {
	switch r.Obstacle {
	case acme.NoIngress:
		return check.Fault{
			Cause:   issuerKey(a),
			Summary: "the solver is to edit an Ingress that does not exist.",
			Why:     "With http01.ingress.name, or edit-in-place, cert-manager adds the challenge's path to that Ingress in the Certificate's namespace.",
			Remedy: check.Do("Name the application's Ingress in the solver of " + issuerKey(a) +
				", or give the solver an ingressClassName instead.").
				Then(retry(s, a)),
		}
	case acme.ClassUnserved:
		fault := check.Fault{
			Cause:   issuerKey(a),
			Summary: "no controller serves the solver's Ingress, so the challenge never reaches the solver.",
			Why: "The solver's Ingress inherits nothing from the application's, not even its class. The request falls to the application's own location, " +
				"and the exemption from auth goes by that location's path, not by the URL.",
			Remedy: giveSolverClass(s, a).Then(retry(s, a)),
		}
		if r.Edited {
			fault.Cause, fault.Why = r.Carrier.Key(), "cert-manager adds the challenge's path to the application's Ingress, which every controller passes over."
			fault.Remedy = check.Do("Give the edited Ingress a class that is served.")
		}
		return fault
	case acme.PathTypeRefused:
		return check.Fault{
			Cause:   r.ConfigMap,
			Summary: "the webhook of ingress-nginx refuses the solver's path, of type Exact.",
			Why:     "From 1.18 cert-manager gives the path the type Exact. Before 1.12.6, and in 1.13.0 and 1.13.1, strict validation forbids a dot in such a path.",
			Remedy: setInConfigMap(s, r,
				"Upgrade ingress-nginx to 1.12.6, or to 1.13.2 or later. Until then, turn the validation off",
				"strict-validate-path-type", "false"),
		}
	case acme.Auth:
		exempt := strings.TrimPrefix(r.Value+","+acme.DefaultExemption, ",")
		return check.Fault{
			Cause: r.ConfigMap, Summary: "ingress-nginx asks the challenge for a login.",
			Why:    "Setting " + acme.Exemptions + " replaces its default, which is what exempts challenges from auth.",
			Remedy: setInConfigMap(s, r, "Exempt the challenges again", acme.Exemptions, exempt),
		}
	case acme.Unexplained:
		return check.Fault{
			Cause:   a.Namespace + "/" + a.Host,
			Summary: "something other than the solver answers the challenge for " + a.Host + ".",
			Why:     "The settings that were read do not explain it. The name may point at another controller or a proxy, or the solver's pod may not run.",
			Remedy: check.Do("Compare the host's DNS record with the solver's address, and see that the solver's pod is ready:",
				s.Kubectl(a.Namespace, "get", "ingresses,pods", "-l", "acme.cert-manager.io/http01-solver=true")),
		}
	}
	return describeGuard(s, a, r)
}

var guards = map[acme.Obstacle]struct{ summary, why string }{
	acme.AllowList: {
		"an allow-list turns the challenge away with 403.",
		"The exemption for challenges lifts auth and nothing else, and a public certificate authority calls from addresses that it does not publish.",
	},
	acme.DenyList: {
		"a deny-list turns the challenge away with 403.",
		"The exemption for challenges lifts auth and nothing else.",
	},
	acme.ClientCert: {
		"the host wants a client certificate, and turns the challenge away with 403.",
		"auth-tls-match-cn holds for every location of the host, over plain HTTP too.",
	},
	acme.Rewrite: {
		"the challenge's path is rewritten before it reaches the solver.",
		"rewrite-target holds for every path of its Ingress, and so for the one that cert-manager adds.",
	},
}

func describeGuard(s *snapshot.Snapshot, a *acme.Attempt, r *acme.Route) check.Fault {
	fault := check.Fault{Cause: r.ConfigMap, Summary: guards[r.Obstacle].summary, Why: guards[r.Obstacle].why}
	isHostWide := r.Obstacle == acme.ClientCert || (r.Obstacle == acme.DenyList && r.On == nil)
	switch {
	case isHostWide:
		fault.Remedy = check.Do("Use a DNS-01 solver for this host, or do without " + r.Setting + ".")
	case r.Edited:
		fault.Remedy = stopEditing(s, a, r).Then(retry(s, a))
	default:
		fault.Cause = issuerKey(a)
		fault.Remedy = check.Do("Take " + r.Setting + " out of the ingressTemplate of the solver of " + issuerKey(a) + ".").
			Then(retry(s, a))
	}
	if r.On != nil && (r.Edited || isHostWide) {
		fault.Cause = r.On.Key()
	}
	return fault
}

func issuerKey(a *acme.Attempt) string {
	if a.IssuerRef.Kind == "ClusterIssuer" {
		return "ClusterIssuer " + a.IssuerRef.Name
	}
	return "Issuer " + a.Namespace + "/" + a.IssuerRef.Name
}

// orText ends a step that has no command with a full stop.
func orText(text string, commands ...shell.Command) check.Remedy {
	if len(commands) == 0 {
		return check.Do(text + ".")
	}
	return check.Do(text+":", commands...)
}

func retry(s *snapshot.Snapshot, a *acme.Attempt) check.Remedy {
	const text = "A Challenge keeps the solver that it began with, so then delete any that waits, and cert-manager makes another"
	if a.Challenge == nil {
		return orText(text)
	}
	return orText(text, s.Kubectl(a.Namespace, "delete", "challenges.acme.cert-manager.io", a.Challenge.Name))
}

func setInConfigMap(s *snapshot.Snapshot, r *acme.Route, text, key, value string) check.Remedy {
	namespace, name, named := strings.Cut(r.ConfigMap, "/")
	if !named {
		return orText(fmt.Sprintf("%s with %s: %q in the controller's ConfigMap", text, key, value))
	}
	return orText(text+", here and in the controller's chart",
		s.Kubectl(namespace, "patch", "configmap", name, "--type", "merge", "-p", shell.JSON(object{"data": object{key: value}})))
}

func stopEditing(s *snapshot.Snapshot, a *acme.Attempt, r *acme.Route) check.Remedy {
	const (
		text     = "Let the solver have an Ingress of its own, which is open to all: give it the application's class in the issuer, and end edit-in-place, also in the manifests"
		inPlace  = "acme.cert-manager.io/http01-edit-in-place"
		override = "acme.cert-manager.io/http01-override-ingress-name"
	)
	var commands []shell.Command
	if r.Carrier.Annotations[inPlace] != "" && !r.Carrier.Proposed {
		commands = append(commands, s.Kubectl(a.Namespace, "annotate", "ingress", r.Carrier.Name, inPlace+"-"))
	}
	if c := a.Certificate; c != nil && c.Annotations[override] != "" && !c.Proposed {
		commands = append(commands, s.Kubectl(a.Namespace, "annotate", "certificates.cert-manager.io", c.Name, override+"-"))
	}
	return orText(text, commands...)
}

// giveSolverClass gives the solver the class by which the application is served.
func giveSolverClass(s *snapshot.Snapshot, a *acme.Attempt) check.Remedy {
	text := "Give the solver of " + issuerKey(a) + " the application's class"
	apps := a.Applications(s)
	i := slices.IndexFunc(apps, func(in *kube.Ingress) bool {
		return len(ingressclass.Of(s, in).By) > 0 && ingressclass.AskOf(in).Class() != ""
	})
	if i < 0 {
		return orText(text + ", as http01.ingress.ingressClassName")
	}
	ask := ingressclass.AskOf(apps[i])
	field := "ingressClassName"
	other := "class"
	class := ask.Field
	if ask.Field == "" || !controllers.Of(s, kube.CertManager)[0].Version.AtLeast(1, 12) {
		// Before 1.12 the solver can have only the annotation, which ingress-nginx compares with its flag.
		field, other, class = other, field, ask.Annotated
		if nginx := ingressclass.Of(s, apps[i]).Nginx(); len(nginx) > 0 {
			class = nginx[0].Flag("ingress-class", "nginx").Or("")
		}
		class = cmp.Or(class, ask.Field)
	}
	issuer := a.Issuer.Or(&kube.Issuer{})
	index := slices.IndexFunc(issuer.Solvers, func(solver kube.Solver) bool {
		return reflect.DeepEqual(solver, a.Solver.Or(kube.Solver{}))
	})
	if index < 0 || issuer.Proposed {
		return orText(text + ": set http01.ingress." + field + " to " + class)
	}
	set := func(field string, to edit.Value) edit.Edit {
		return edit.SetSolverClass(acme.IssuerKind(a.IssuerRef), issuer, index, field, to)
	}
	// cert-manager refuses a solver that has both.
	edits := slices.DeleteFunc([]edit.Edit{set(other, edit.None), set(field, edit.To(class))}, func(e edit.Edit) bool {
		return e.Old == e.New
	})
	return check.Edit(s, text+", here and in its manifest:", edits...)
}
