package ingress

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/identity"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var classUnserved = &check.Check{
	Name:     "ingress-class-unserved",
	Title:    "No running controller serves an Ingress's class",
	Severity: check.Error,
	Needs:    ingressclass.Needs,
	Hops:     hop.IngressClass,
	Lines: check.Explains("Ignoring ingress because of error while validating ingress class").
		Or("ingress does not contain a valid IngressClass").
		Or("ingress class annotation is not equal to the expected by Ingress Controller").
		Or(`invalid ingress class: IngressClass.networking.k8s.io "alb" not found`, `invalid ingress class`),
	Run: check.Each(check.Records(kube.Ingresses), judgeClass),
}

func judgeClass(s *snapshot.Snapshot, in *kube.Ingress) check.Verdict {
	// A solver's class is its issuer's doing, and so acme-challenge-blocked's to report.
	if in.Deleting || acme.IsSolver(in) {
		return check.Skip()
	}
	switch v := ingressclass.Of(s, in); {
	case v.Gap != nil:
		return check.Unknown(v.Gap)
	case v.IsUnserved():
		return check.Fail(passedOver(s, in, v))
	case slices.ContainsFunc(v.By, func(c *controllers.Controller) bool { return !c.Idle }):
		return check.OK()
	default:
		return judgeIdle(s, in, v.By[0])
	}
}

func classFact(in *kube.Ingress) fact.EvidenceList {
	return fact.EvidenceList{fact.Shows("class of Ingress "+in.Key(), ingressclass.AskOf(in).String(), in.From)}
}

func passedOver(s *snapshot.Snapshot, in *kube.Ingress, v ingressclass.Verdict) check.Fault {
	const lead = "Requests do not reach the application: "
	ask := ingressclass.AskOf(in)
	fault := check.Fault{
		Cause:    ask.Field + "/" + ask.Annotated,
		Examples: classFact(in),
		Evidence: v.Steps,
		Summary:  lead + "no controller serves the Ingress class " + ask.Class() + ".",
		Why:      "A controller takes an Ingress only if spec.ingressClassName names an IngressClass that names that controller. It ignores any other without an event.",
		Remedy:   chooseClass(s, in),
	}
	switch {
	case ask.Class() == "":
		fault.Summary = lead + "no controller serves an Ingress that has no class."
		fault.Why = "The API server fills in the default class only as an Ingress is created, and no controller here is told to watch those without one."
	case ask.Field == "":
		fault.Why = "Each controller compares the annotation " + ingressclass.Annotation +
			" with its own --ingress-class flag, and not with the names of IngressClasses."
	}
	return fault
}

// chooseClass gives a command only where one class is plainly meant: a wrong one could publish the application.
func chooseClass(s *snapshot.Snapshot, in *kube.Ingress) check.Remedy {
	served := ingressclass.ServedClasses(s, in.Namespace)
	if len(served) == 0 {
		return check.Do("Install the controller that is meant, with its IngressClass, and name that in spec.ingressClassName.")
	}
	meant := xslices.Filter(served, func(class string) bool { return suits(s, in, class) })
	if named := ingressclass.AskOf(in).Class(); slices.Contains(served, named) {
		meant = []string{named}
	}
	if len(meant) != 1 || in.Proposed {
		return check.Do(
			"Set spec.ingressClassName to a class that is served, or install the controller that is meant. Served: " +
				prose.List(served) + ".",
		)
	}
	patch := object{
		"metadata": object{"annotations": object{ingressclass.Annotation: nil}},
		"spec":     object{"ingressClassName": meant[0]},
	}
	return check.Do("If the class "+meant[0]+" is meant, name it, here and in the manifest:",
		s.Kubectl(in.Namespace, "patch", "ingress", in.Name, "--type", "merge", "-p", shell.JSON(patch)))
}

// suits reports whether the Ingress has annotations for the class's controller.
func suits(s *snapshot.Snapshot, in *kube.Ingress, class string) bool {
	prefix := lbannotation.IngressPrefix
	if len(ingressclass.Serve(s, ingressclass.Ask{Namespace: in.Namespace, Field: class}).Nginx()) > 0 {
		prefix = kube.NginxPrefix
	}
	for key := range in.Annotations {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// judgeIdle leaves an Ingress with an address undecided: its controller may only be restarting.
func judgeIdle(s *snapshot.Snapshot, in *kube.Ingress, c *controllers.Controller) check.Verdict {
	young := s.Clock.IsYoung(c.Created)
	label, workload := ingressclass.Label(c), c.Installed.Or("")
	switch {
	case len(in.Addresses) > 0 && c.Name != string(kube.IngressNginx), young.Is(true):
		return check.OK() // a load balancer works on without its controller
	case len(in.Addresses) > 0:
		return check.Unknown(fact.NeedKubectl("why "+label+" has no ready pod", "-n", c.Namespace, "describe", workload))
	}
	return idleController(s, c, "Ingresses", classFact(in))
}

// idleController is the verdict on objects that wait for a controller which has no ready pod.
func idleController(s *snapshot.Snapshot, c *controllers.Controller, objects string, class fact.EvidenceList) check.Verdict {
	young := s.Clock.IsYoung(c.Created)
	if young.Is(true) {
		return check.OK()
	}
	label, workload := ingressclass.Label(c), c.Installed.Or("")
	fault := check.Fault{
		Cause: "idle " + label, Examples: class,
		Summary:  objects + " get no address: their controller has no ready pod.",
		Evidence: fact.EvidenceList{fact.Shows("ready pods of "+label, "none", c.Installed.From())},
		Why:      "The controller that serves the class is scaled to zero, or its pods do not start.",
		Remedy:   check.Do("Scale it up, or find out why it does not start:", s.Kubectl(c.Namespace, "describe", workload)),
	}
	if c.Workload != nil {
		fault.SymptomOf = identity.MetadataUnreachable.On(kube.Deployments.Ref(c.Workload.Key()))
	}
	return check.Fail(fault).Unless(young.Gap())
}
