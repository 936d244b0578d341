// Package ingressclass works out which controller serves an Ingress.
//
// It mirrors GetIngressClass of ingress-nginx up to 1.14, and classifyIngress of the AWS Load Balancer Controller 2.0 to 3.8.
package ingressclass

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{controllers.Needs, kube.Ingresses, kube.IngressClasses}

// Annotation is the older way to name a class.
const Annotation = "kubernetes.io/ingress.class"

// What IngressClasses name their controllers.
const (
	nginxName    = "k8s.io/ingress-nginx"
	albName      = "ingress.k8s.aws/alb"
	autoModeName = "eks.amazonaws.com/alb"
)

// An Ask is all of an Ingress that decides who serves it.
type Ask struct {
	Namespace        string
	Field, Annotated string
	// New is set if the API server has yet to fill in the default class.
	New bool
}

// AskOf returns what an Ingress asks for.
func AskOf(in *kube.Ingress) Ask {
	return Ask{Namespace: in.Namespace, Field: in.ClassName, Annotated: in.Annotations[Annotation], New: !in.Exists()}
}

// Class returns the class's name, or "".
func (a Ask) Class() string { return cmp.Or(a.Field, a.Annotated) }

func (a Ask) String() string {
	switch {
	case a.Field != "" && a.Annotated != "":
		return a.Field + ", and " + a.Annotated + " by annotation"
	case a.Annotated != "":
		return a.Annotated + ", by annotation"
	}
	return cmp.Or(a.Field, "none")
}

// A Verdict is who serves an Ingress.
type Verdict struct {
	// By holds the controllers that take it. If it is empty and Gap nil, none does.
	By []*controllers.Controller
	// Class is the IngressClass that it names or gets by default, or nil.
	Class *kube.IngressClass
	// Steps show why it is taken, or else why each controller passes it over.
	Steps fact.EvidenceList
	Gap   *fact.Gap
}

// IsUnserved reports whether every controller is known to pass it over.
func (v Verdict) IsUnserved() bool { return len(v.By) == 0 && v.Gap == nil }

// Nginx returns the installations of ingress-nginx among those that take it.
func (v Verdict) Nginx() []*controllers.Controller {
	return xslices.Filter(v.By, func(c *controllers.Controller) bool { return c.Name == string(kube.IngressNginx) })
}

// An answer is one controller's.
type answer struct {
	takes bool
	why   fact.Evidence
	gap   *fact.Gap
}

// A question is an Ask with its IngressClass looked up.
type question struct {
	Ask
	class fact.Fact[*kube.IngressClass]
}

// Serve asks every controller.
var Serve = snapshot.DeriveBy(func(s *snapshot.Snapshot, ask Ask) Verdict {
	q := lookUp(s, ask)
	v := Verdict{Class: q.class.Or(nil)}
	var refusals fact.EvidenceList
	note := func(c *controllers.Controller, a answer) {
		switch {
		case a.gap != nil:
			v.Gap = fact.FirstGap(v.Gap, a.gap)
		case a.takes:
			v.By, v.Steps = append(v.By, c), append(v.Steps, a.why)
		case a.why.Fact != "":
			refusals = append(refusals, a.why)
		}
	}
	for _, c := range controllers.Of(s, kube.IngressNginx) {
		note(c, askController(c, q, askNginx))
	}
	for _, c := range controllers.LoadBalancer(s) {
		note(c, askController(c, q, askALB))
	}
	if v.Class != nil && v.Class.Controller == autoModeName {
		on := controllers.HasAutoMode(s)
		note(
			controllers.AutoMode,
			answer{
				on.Is(true),
				fact.Shows("load balancing of EKS Auto Mode is on", strconv.FormatBool(on.Is(true)), on.From()),
				on.Gap(),
			},
		)
	}
	if len(v.By) > 0 {
		v.Gap = nil
		return v
	}
	v.Steps, v.Gap = append(classSteps(q), refusals...), fact.FirstGap(v.Gap, q.class.Gap(), otherVendor(s, q),
		unseenInstallations(s))
	return v
})

func lookUp(s *snapshot.Snapshot, ask Ask) question {
	q := question{Ask: ask, class: fact.Absent[*kube.IngressClass](fact.Origin{})}
	switch {
	case ask.Field != "":
		q.class = kube.IngressClasses.Get(s, ask.Field)
	case ask.Annotated == "":
		q.class = defaultClass(s)
		if class, ok := q.class.Get(); ok && ask.New {
			q.Field = class.Name
		}
	}
	return q
}

// Of several defaults, the API server takes the newest.
var defaultClass = snapshot.Derive(func(s *snapshot.Snapshot) fact.Fact[*kube.IngressClass] {
	all := kube.IngressClasses.All(s)
	classes, gap := all.Unpack()
	if gap != nil {
		return fact.Unknown[*kube.IngressClass](gap)
	}
	defaults := xslices.Filter(classes, (*kube.IngressClass).IsDefault)
	if len(defaults) == 0 {
		return fact.Absent[*kube.IngressClass](all.From())
	}
	newest := slices.MaxFunc(defaults, func(a, b *kube.IngressClass) int { return a.Created.Compare(b.Created) })
	return fact.Known(newest, newest.From)
})

func classSteps(q question) fact.EvidenceList {
	class, found := q.class.Get()
	switch {
	case found && q.Field == "":
		return fact.EvidenceList{fact.Shows("default IngressClass, which only a new Ingress gets", class.Name, class.From)}
	case found:
		return fact.EvidenceList{
			fact.Shows("controller of IngressClass "+class.Name, cmp.Or(class.Controller, "none"), class.From),
		}
	case q.class.Gap() != nil:
	case q.Field != "":
		return fact.EvidenceList{fact.ShowsAbsence("IngressClass "+q.Field, "none", q.class.From())}
	case q.Annotated == "":
		return fact.EvidenceList{fact.ShowsAbsence("default IngressClass", "none", q.class.From())}
	}
	return nil
}

// Label names one installation.
func Label(c *controllers.Controller) string {
	if c.Installed.Or("") == "" {
		return c.Name
	}
	return c.Installed.Or("") + " in " + c.Namespace
}

// A setup reads one installation's flags, and remembers the first that is not known.
type setup struct {
	*controllers.Controller
	gap *fact.Gap
}

func (c *setup) flag(name, fallback string) string {
	value, gap := c.Flag(name, fallback).Unpack()
	c.gap = fact.FirstGap(c.gap, gap)
	return value
}

func (c *setup) isOn(name string) bool {
	on, _ := strconv.ParseBool(c.flag(name, "false"))
	return on
}

func (c *setup) by(takes bool, flag, value string) answer {
	return answer{takes, fact.Shows("--"+flag+" of "+Label(c.Controller), cmp.Or(value, "empty"), c.Installed.From()), c.gap}
}

func (c *setup) compare(flag, fallback, wanted string) answer {
	value := c.flag(flag, fallback)
	return c.by(value == wanted, flag, value)
}

func askController(controller *controllers.Controller, q question, ask func(*setup, question) answer) answer {
	if controller.Installed.IsAbsent() {
		return answer{why: fact.ShowsAbsence(controller.Name, "not installed", controller.Installed.From())}
	}
	c := &setup{Controller: controller, gap: controller.Installed.Gap()}
	if watched := c.flag("watch-namespace", ""); watched != "" && watched != q.Namespace {
		return c.by(false, "watch-namespace", watched)
	}
	a := ask(c, q)
	if a.takes && c.flag("watch-namespace-selector", "") != "" {
		a.gap = fact.NeedKubectl("the namespaces that --watch-namespace-selector picks, which kubeseam does not read", "get",
			"namespaces", "--show-labels")
	}
	return a
}

// askNginx looks at the field first. It compares the annotation with its own flag, and with no IngressClass.
func askNginx(c *setup, q question) answer {
	const nginx = "nginx"
	switch class, gap := q.class.Unpack(); {
	case !c.Version.AtLeast(1):
		return c.compare("ingress-class", nginx, cmp.Or(q.Annotated, q.Field, nginx))
	case q.Field == "" && q.Annotated != "":
		return c.compare("ingress-class", nginx, q.Annotated)
	case q.Field == "":
		on := c.isOn("watch-ingress-without-class")
		return c.by(on, "watch-ingress-without-class", strconv.FormatBool(on))
	case class == nil:
		return answer{gap: gap}
	case c.isOn("ingress-class-by-name") && c.flag("ingress-class", nginx) == class.Name:
		return c.by(true, "ingress-class", class.Name)
	default:
		return c.compare("controller-class", nginxName, class.Controller)
	}
}

// askALB looks at the annotation first. From 2.5 it gives the default class to an older Ingress too.
func askALB(c *setup, q question) answer {
	switch class, gap := q.class.Unpack(); {
	case q.Annotated != "":
		flag := c.flag("ingress-class", "alb")
		return c.by(cmp.Or(flag, "alb") == q.Annotated, "ingress-class", flag)
	case gap != nil:
		return answer{gap: gap}
	case class != nil && (q.Field != "" || c.Version.AtLeast(2, 5)):
		if class.Controller != albName {
			return answer{}
		}
		return answer{true, fact.Shows(Label(c.Controller)+" serves", albName, c.Installed.From()), c.gap}
	case q.Field == "":
		return c.compare("ingress-class", "alb", "")
	}
	return answer{}
}

// ServedClasses returns the names of the IngressClasses that would serve a namespace.
var ServedClasses = snapshot.DeriveBy(func(s *snapshot.Snapshot, namespace string) (names []string) {
	for _, class := range kube.IngressClasses.Seen(s) {
		if len(Serve(s, Ask{Namespace: namespace, Field: class.Name}).By) > 0 {
			names = append(names, class.Name)
		}
	}
	return names
})
