package aws

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Callers is the kind of Caller.
var Callers = define(Type{
	ID: "callers", Name: "the caller's identity", Scope: snapshot.InAccount,
	Commands: once("sts get-caller-identity"),
}, object("UserId", CallerFromAPI).flat().common())

// A Caller is the IAM principal that read AWS.
type Caller struct {
	ARN  string      `json:"ARN"`
	From fact.Origin `json:"From"`
}

// Key returns the ARN.
func (c *Caller) Key() string { return c.ARN }

// CallerReply is the reply of GetCallerIdentity.
type CallerReply struct {
	Arn *string
}

// CallerFromAPI converts what the API gives.
func CallerFromAPI(in *CallerReply, from fact.Origin) *Caller {
	return &Caller{ARN: text(in.Arn), From: from}
}
