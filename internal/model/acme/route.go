package acme

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An Obstacle is what keeps a challenge from its solver.
type Obstacle string

// The obstacles.
const (
	NoIngress       Obstacle = "no ingress to edit"
	ClassUnserved   Obstacle = "class"
	PathTypeRefused Obstacle = "path type"
	Auth            Obstacle = "auth"
	AllowList       Obstacle = "allow-list"
	DenyList        Obstacle = "deny-list"
	ClientCert      Obstacle = "client certificate"
	Rewrite         Obstacle = "rewrite"
	// Unexplained is a wrong answer that was seen, and that the settings do not predict.
	Unexplained Obstacle = "unexplained"
)

// ThroughGateway is the gap of a solver that uses the Gateway API.
var ThroughGateway = fact.NeedKubectl("the route of a challenge through a Gateway, which kubeseam does not model", "describe",
	"challenges", "-A")

// A Route is the way of an attempt's request.
type Route struct {
	// Carrier is the Ingress that holds the solver's path. Unless Presented is set, cert-manager has yet to add that.
	Carrier   *kube.Ingress
	Presented bool
	// Edited is set if Carrier is the application's own.
	Edited bool
	Path   string
	Class  ingressclass.Verdict
	// ClassFacts show who serves Carrier, and Facts which location answers and how.
	ClassFacts, Facts fact.EvidenceList

	Block
	Gap *fact.Gap
}

// A Block is an obstacle with the setting that makes it.
type Block struct {
	Obstacle Obstacle
	// Nginx is the installation that refuses, and ConfigMap the key of its settings.
	Nginx     *controllers.Controller
	ConfigMap string
	// Setting is an annotation of On, or a key of the ConfigMap if On is nil.
	Setting, Value string
	On             *kube.Ingress
}

// Follow returns the route of an attempt whose solver works through an Ingress.
func Follow(s *snapshot.Snapshot, a *Attempt) *Route {
	r := &Route{Path: challengePrefix + "TOKEN"}
	if a.Challenge != nil {
		r.Path = a.Challenge.Path()
	}
	if r.findCarrier(s, a); r.Carrier != nil {
		r.followClass(s, a)
	}
	r.weigh(s, a)
	return r
}

func (r *Route) findCarrier(s *snapshot.Snapshot, a *Attempt) {
	r.Gap = kube.Ingresses.In(s, a.Namespace).Gap()
	if !a.hasNewSolver() && !a.IsRenewal() && r.findPresented(s, a) {
		r.Gap = nil
		return
	}
	solver, gap := a.Solver.Unpack()
	if gap != nil {
		r.Gap = gap
		return
	}
	if solver.Ingress == "" {
		if r.Gap == nil || !mayBePresented(a, solver) {
			r.Carrier, r.Gap = solverIngress(a, solver), nil
		}
		return
	}
	edited := kube.Ingresses.Get(s, a.Namespace+"/"+solver.Ingress)
	r.Edited = true
	r.Carrier, r.Gap = edited.Unpack()
	if edited.IsAbsent() {
		r.Obstacle = NoIngress
		r.ClassFacts = fact.EvidenceList{
			fact.Shows("the solver edits Ingress", solver.Ingress, a.Solver.From()),
			fact.ShowsAbsence("Ingress "+a.Namespace+"/"+solver.Ingress, "none", edited.From()),
		}
	}
}

// mayBePresented reports whether the solver's Ingress may exist already, with a class that is no longer the default.
func mayBePresented(a *Attempt, solver kube.Solver) bool {
	return !a.IsRenewal() && !a.hasNewSolver() && solver.ClassName+solver.Class == ""
}

func (r *Route) findPresented(s *snapshot.Snapshot, a *Attempt) bool {
	for _, in := range ingressesFor(s, a.Host) {
		for _, path := range in.Paths {
			isOwn := path.Path == r.Path ||
				(a.Challenge == nil && strings.HasPrefix(path.Path, challengePrefix) &&
					strings.HasPrefix(path.Service, "cm-acme-http-solver"))
			if isOwn && in.Namespace == a.Namespace && strings.EqualFold(path.Host, a.Host) {
				r.Carrier = in
				r.Presented = true
				r.Edited = !IsSolver(in)
				r.Path = path.Path
				return true
			}
		}
	}
	return false
}

// solverIngress inherits nothing from the application's.
func solverIngress(a *Attempt, solver kube.Solver) *kube.Ingress {
	in := &kube.Ingress{ClassName: solver.ClassName, Meta: kube.Meta{
		Namespace: a.Namespace, Name: "cm-acme-http-solver-*", From: a.Solver.From(),
		Annotations: map[string]string{kube.NginxPrefix + whitelist: "0.0.0.0/0,::/0", ingressclass.Annotation: solver.Class},
	}}
	maps.Copy(in.Annotations, solver.Annotations)
	return in
}

func (r *Route) followClass(s *snapshot.Snapshot, a *Attempt) {
	r.Class = ingressclass.Of(s, r.Carrier)
	class := ingressclass.AskOf(r.Carrier).String()
	if !r.Carrier.Exists() && r.Class.Class != nil && class == "none" {
		class = r.Class.Class.Name + ", the default"
	}
	r.ClassFacts = append(fact.EvidenceList{fact.Shows("class of Ingress "+r.Carrier.Key(), class, r.Carrier.From)},
		r.Class.Steps...)
	r.Gap = r.Class.Gap
	if r.Class.IsUnserved() {
		r.Obstacle, r.Facts = ClassUnserved, fallThrough(s, a.Host, r.Path)
	}
	// With several installations, the host may point at the one that lets it through.
	for i, c := range r.Class.Nginx() {
		other := *r
		other.Block = Block{}
		other.Facts = nil
		other.Gap = nil
		if other.passThrough(s, a, newServer(s, c)); i == 0 || other.Obstacle == "" {
			*r = other
		}
		if r.Obstacle == "" {
			break
		}
	}
}

func (r *Route) passThrough(s *snapshot.Snapshot, a *Attempt, nginx *server) {
	if !r.Presented {
		if r.admit(s, nginx); r.Obstacle != "" {
			return
		}
	}
	answer := nginx.answer(s, a.Host, r.Carrier, r.Path)
	r.Facts = append(fact.EvidenceList{locationFact(a.Host, r.Carrier, challengePrefix+"...")}, answer.facts...)
	r.Block, r.Gap = answer.Block, fact.FirstGap(answer.gap, r.Gap, kube.Ingresses.In(s, a.Namespace).Gap())
	if r.Obstacle == AllowList && a.PrivateCA {
		r.Block, r.Gap = Block{}, fact.NeedKubectl("whether a private certificate authority is in an allow-list", "describe",
			"challenges", "-A")
	}
	if r.Obstacle != "" {
		r.Gap = nil
	}
}

// admit mirrors the webhook, which in some releases forbids the dot of .well-known in an Exact path.
func (r *Route) admit(s *snapshot.Snapshot, nginx *server) {
	v := nginx.Version
	forbidsDots := (v.AtLeast(1, 8) && !v.AtLeast(1, 12, 6)) || (v.AtLeast(1, 13) && !v.AtLeast(1, 13, 2))
	strict := nginx.values[strictPathType] == "true" || (nginx.values[strictPathType] == "" && v.AtLeast(1, 12))
	webhook := nginx.Flag("validating-webhook", "")
	if !forbidsDots || !strict || webhook.Is("") {
		return
	}
	manager := controllers.Of(s, kube.CertManager)[0]
	isExact := manager.Gate("ACMEHTTP01IngressPathTypeExact", true)
	if manager.Installed.IsAbsent() || !manager.Version.AtLeast(1, 18) || isExact.Is(false) {
		return
	}
	r.Gap = fact.FirstGap(nginx.gap, manager.Installed.Gap(), webhook.Gap(), isExact.Gap())
	if r.Gap == nil && !manager.Version.Known() {
		r.Gap = fact.Need("cert-manager's version", "its manifest with the image's tag")
	}
	if !hasNginxWebhook(s) {
		r.Gap = fact.FirstGap(r.Gap, kube.ValidatingWebhooks.Incomplete(s))
	} else if r.Gap == nil {
		r.Block = Block{Obstacle: PathTypeRefused, Nginx: nginx.Controller, ConfigMap: nginx.key}
		r.Facts = fact.EvidenceList{
			fact.Shows("pathType that cert-manager "+manager.Version.String()+" gives the solver", "Exact", manager.VersionFrom),
			fact.Shows(strictPathType+" of ingress-nginx "+v.String(), cmp.Or(nginx.values[strictPathType], "true, the default"),
				nginx.from),
		}
	}
}

var hasNginxWebhook = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return kube.ValidatingWebhooks.Any(s, func(c *kube.WebhookConfiguration) bool {
		return slices.ContainsFunc(c.Webhooks, func(w kube.Webhook) bool {
			return w.Name == "validate.nginx.ingress.kubernetes.io"
		})
	})
})
