package ingress

import (
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/acme"
	"github.com/kubeseam/kubeseam/internal/model/ingressclass"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed acme-challenge-blocked.md
var challengeBlockedPage string

var challengeBlocked = &check.Check{
	Name:     "acme-challenge-blocked",
	Topic:    topic,
	Title:    "An HTTP-01 challenge will not reach its solver",
	Severity: check.Error,
	Needs: needs(kube.Issuers, kube.ClusterIssuers, kube.ManagedCertificates, kube.Challenges,
		kube.ChallengeAnswers, kube.ConfigMaps, kube.ValidatingWebhooks),
	Lines: []check.Line{
		check.Explains("Waiting for HTTP-01 challenge propagation: wrong status code '401', expected '200'",
			`Waiting for HTTP-01 challenge propagation`, `wrong status code '?\d{3}'?, expected '?200`, `propagation check failed`),
		check.Explains("path /.well-known/acme-challenge/TOKEN cannot be used with pathType Exact", `cannot be used with pathType Exact`),
		check.Explains(`"GET /.well-known/acme-challenge/TOKEN HTTP/1.1" 401`, `/\.well-known/acme-challenge/`),
	},
	Page: challengeBlockedPage,
	Run:  checkChallenges,
}

func checkChallenges(p *check.Pass) {
	s := p.Snapshot
	p.DrawsOn(acme.Unlisted(s, kube.ManagedCertificates.Of(s).Unlisted()))
	for _, attempt := range acme.Attempts(s) {
		subjects := attempt.Subjects(s)
		switch kind := attempt.Solver.Value().Kind; {
		case !p.Selects(subjects...), p.Lacks(subjects, attempt.Solver.Gap()):
		case kind == kube.ByGateway:
			p.Unknown(acme.ThroughGateway, subjects...)
		case kind == kube.ByDNS:
			p.OK()
		case kind == kube.ByIngress:
			judgeAttempt(p, attempt, subjects)
		}
	}
}

func judgeAttempt(p *check.Pass, attempt *acme.Attempt, subjects []string) {
	route := acme.Follow(p.Snapshot, attempt)
	if p.Lacks(subjects, route.Gap) {
		return
	}
	if route.Obstacle == "" {
		p.OK()
		return
	}
	fault := describeObstacle(p, attempt, route)
	fault.Cause, fault.Subjects = string(route.Obstacle)+" "+fault.Cause, subjects
	if route.Presented {
		fault.Subjects = append(fault.Subjects, route.Carrier.Subject())
	}
	fault.Examples = append([]fact.Evidence{hostFact(attempt)}, route.Facts...)
	if route.Obstacle == acme.ClassUnserved || route.Obstacle == acme.NoIngress {
		fault.Examples = slices.Concat(fault.Examples[:1], route.ClassFacts, route.Facts)
	}

	lead := "Certificates are not issued: "
	if attempt.IsRenewal() {
		// The application's Ingress decides whose finding it is.
		if route.Obstacle == acme.ClassUnserved && p.Lacks(subjects, kube.Ingresses.Of(p.Snapshot).In(attempt.Namespace).Gap()) {
			return
		}
		lead, fault.Severity, fault.IfIntroduced = "Certificates will not be renewed: ", check.Warning, check.Error
	}
	fault.Summary = lead + fault.Summary
	if twin := unservedTwin(p.Snapshot, attempt, route); twin != nil {
		if attempt.IsRenewal() {
			return // the application itself is unreachable, which ingress-class-unserved reports
		}
		fault.SymptomOf = []check.Link{{Check: classUnserved.Name, Subject: twin.Subject()}}
	}
	p.Fail(fault)
}

func hostFact(a *acme.Attempt) fact.Evidence {
	if a.Challenge != nil {
		return fact.Shows("Challenge "+a.Challenge.Key()+" is for", a.Host, a.Challenge.From)
	}
	return fact.Shows("Certificate "+a.Certificate.Key()+" is for", a.Host, a.Certificate.From)
}

// unservedTwin returns an Ingress of the application that is passed over for the same class as the solver's.
func unservedTwin(s *snapshot.Snapshot, a *acme.Attempt, route *acme.Route) *kube.Ingress {
	if route.Obstacle != acme.ClassUnserved {
		return nil
	}
	for _, in := range a.Applications(s) {
		if ingressclass.AskOf(in).Class() == ingressclass.AskOf(route.Carrier).Class() && ingressclass.Of(s, in).IsUnserved() {
			return in
		}
	}
	return nil
}
