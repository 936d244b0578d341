package kube

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ChallengeAnswers are what --probe got.
var ChallengeAnswers = snapshot.Define[*ChallengeAnswer](snapshot.Spec{
	ID: "challenge-answers", Name: "what a challenge's URL answers", Scope: snapshot.InCluster,
	Save: snapshot.Advice("pass --probe"),
})

// A ChallengeAnswer is what --probe got from a challenge's URL, without following a redirect.
type ChallengeAnswer struct {
	Challenge string `json:"Challenge"` // its key
	Code      int    `json:"Code"`
	// FromSolver is set if the body begins with the token, as a key authorization does.
	FromSolver bool        `json:"FromSolver"`
	From       fact.Origin `json:"From"`
}

// Key returns that of the challenge.
func (a *ChallengeAnswer) Key() string { return a.Challenge }
