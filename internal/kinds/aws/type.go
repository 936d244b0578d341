// Package aws declares the kinds that come from AWS, one to a file: the record, its names, its saved shape, and its
// conversions from the API and from Terraform. Live and saved replies end in the SDK's types, and so in the same conversion.
package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Type declares a kind: how AWS serves it, and how the AWS CLI and Terraform print it.
type Type struct {
	// These are as in snapshot.Spec.
	ID, Name              string
	Subject, OtherSubject subject.Type
	Scope                 snapshot.Scope
	Joins                 snapshot.Kind
	Pieces                snapshot.PieceNames
	Derived               []snapshot.Derivation

	// Commands are those of the AWS CLI that save it. They also give the IAM actions of a live read.
	Commands Commands
	// Hint, if not nil, gives the line that saves it where the Commands alone do not. It adds no action to a live read.
	Hint func(c snapshot.Cluster, keys []string) string
	// MoreActions are those that a live read needs besides.
	MoreActions []string

	// Unnamed is nil unless the replies do not say which resource they are about.
	Unnamed *Naming
	// Absence is nil unless an error stands for "there is none".
	Absence *Absence
	// Terraform holds the conversion of each type of resource that makes or changes its records.
	Terraform conversions

	// The rest is filled in by define.
	Kind  snapshot.Kind
	Saved []*Reply
}

type (
	conversions = map[string]terraform.Conversion
	pieces      = snapshot.Pieces
)

// types is filled while the package is initialised, and only read afterwards.
var types []*Type

// define declares a kind whose commands print replies of the given shapes.
func define[T snapshot.Record](t Type, shapes ...shape[T]) *snapshot.KindOf[T] {
	for _, shape := range shapes {
		t.Saved = append(t.Saved, shape.Reply)
	}
	kind := snapshot.Define[T](snapshot.Spec{
		ID: t.ID, Name: t.Name, Subject: t.Subject, OtherSubject: t.OtherSubject, Source: snapshot.FromAWS, Scope: t.Scope,
		Joins: t.Joins, Save: t.save, Pieces: t.Pieces, Derived: t.Derived,
	})
	t.register(kind)
	return kind
}

func (t *Type) register(kind snapshot.Kind) {
	t.Kind = kind
	types = append(types, t)
	for _, reply := range t.Saved {
		reply.Type = t
		replies[reply.Key] = append(replies[reply.Key], reply)
	}
	for resourceType, convert := range t.Terraform {
		terraform.Register(resourceType, kind, convert)
	}
}

// TypeOf returns the declaration of a kind, or nil if it does not come from AWS.
func TypeOf(kind snapshot.Kind) *Type {
	t, _ := xslices.Find(types, func(t *Type) bool { return t.Kind == kind })
	return t
}

// IsSavedWhole reports whether one command, which names no resource, saves the kind.
func (t *Type) IsSavedWhole() bool {
	return len(t.Commands) == 1 && t.Commands[0].list == nil && t.Commands[0].flag == ""
}

func (t *Type) save(c snapshot.Cluster, keys []string) string {
	if t.Hint != nil {
		return t.Hint(c, keys)
	}
	lines := xslices.Map(t.Commands, func(command Command) string { return command.line(c, keys, t.Absence != nil) })
	return strings.Join(lines, "; ")
}
