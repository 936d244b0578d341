package acme

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// weigh lets what was seen of a challenge overrule the prediction.
func (r *Route) weigh(s *snapshot.Snapshot, a *Attempt) {
	challenge := a.Challenge
	if challenge == nil {
		if r.Obstacle == "" && !a.IsRenewal() && !a.Certificate.Proposed {
			r.Gap = fact.FirstGap(r.Gap, Unlisted(s, kube.Challenges.In(s, a.Namespace).Gap()))
		}
		return
	}
	if r.isChanging(s, a) {
		return
	}
	probed, wasProbed := kube.ChallengeAnswers.Find(s, challenge.Key())
	if wasProbed && probed.FromSolver {
		r.Facts.Show("the challenge's URL answers", "from the solver", probed.From)
		// An allow-list may hold the one who probes, and still lack the certificate authority.
		if r.Obstacle != AllowList {
			r.Block, r.Gap = Block{}, nil
		}
		return
	}
	if challenge.Reason != "" {
		r.Facts = append(r.Facts, statusFact(challenge))
	}
	// The certificate authority follows redirects, so one proves nothing.
	isRefused := wasProbed && probed.Code != 0 && probed.Code/100 != 3
	if isRefused {
		r.Facts.Show("the challenge's URL answers", "HTTP "+strconv.Itoa(probed.Code)+", not from the solver", probed.From)
	}

	switch {
	case strings.Contains(challenge.Reason, "pathType") && !r.Presented:
		r.refusePathType(s, challenge)
	case r.Obstacle != "", challenge.Reason == "" && !isRefused:
	default:
		r.failUnexplained(s, challenge,
			isRefused || challenge.Code != 0 || strings.Contains(challenge.Reason, "expected response"))
	}
}

// isChanging reports whether a manifest alters the route, so that what was seen is of the past.
func (r *Route) isChanging(s *snapshot.Snapshot, a *Attempt) bool {
	isProposed := func(c *controllers.Controller) bool {
		settings, found := kube.ConfigMaps.Find(s, c.Flag("configmap", "").Or(""))
		return (c.Workload != nil && c.Workload.Proposed) || (found && settings.Proposed)
	}
	return a.hasNewSolver() || (r.Carrier != nil && r.Carrier.Proposed) || (r.Class.Class != nil && r.Class.Class.Proposed) ||
		slices.ContainsFunc(r.Class.Nginx(), isProposed) || slices.ContainsFunc(controllers.Of(s, kube.CertManager), isProposed)
}

func (r *Route) refusePathType(s *snapshot.Snapshot, challenge *kube.Challenge) {
	if r.Obstacle == PathTypeRefused {
		return
	}
	r.Block, r.Gap = Block{Obstacle: PathTypeRefused}, nil
	r.Facts = fact.EvidenceList{statusFact(challenge)} // no location answers, so the predicted one is dropped
	if serving := r.Class.Nginx(); len(serving) > 0 {
		r.Nginx, r.ConfigMap = serving[0], newServer(s, serving[0]).key
		r.Facts = append(r.Facts, r.Nginx.Evidence())
	}
}

// failUnexplained allows for the first minutes, in which the solver starts and nginx reloads.
func (r *Route) failUnexplained(s *snapshot.Snapshot, challenge *kube.Challenge, isWrongAnswer bool) {
	switch young := s.Clock.IsYoung(challenge.Created); {
	case young.Gap() != nil:
		r.Gap = fact.FirstGap(r.Gap, young.Gap())
	case young.Is(true):
	case isWrongAnswer:
		r.Obstacle, r.Gap = Unexplained, nil
	default:
		r.Gap = fact.FirstGap(r.Gap,
			fact.NeedKubectl(`why a Challenge says "`+challenge.Reason+`"`, "describe", "challenges", "-A"))
	}
}

func statusFact(challenge *kube.Challenge) fact.Evidence {
	return fact.Shows("status of Challenge "+challenge.Key(), challenge.Reason, challenge.From)
}
