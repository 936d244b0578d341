package terraform

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Conversion returns what one side of a resource puts into a snapshot.
type Conversion func(Values) snapshot.Pieces

type registered struct {
	kind    snapshot.Kind
	convert Conversion
}

// conversions is filled while packages are initialised, and only read afterwards.
var conversions = map[string][]registered{}

// Register has each resource of a type converted for a kind. A type may be registered for several kinds.
// Those of the Kubernetes provider are named without their version.
func Register(resourceType string, kind snapshot.Kind, convert Conversion) {
	conversions[resourceType] = append(conversions[resourceType], registered{kind, convert})
}

var versionSuffix = regexp.MustCompile(`_v\d\w*$`)

func conversionsOf(resourceType string) []registered {
	if strings.HasPrefix(resourceType, "kubernetes_") {
		resourceType = versionSuffix.ReplaceAllString(resourceType, "")
	}
	return conversions[resourceType]
}

func convert(v Values) (pieces snapshot.Pieces) {
	for _, c := range conversionsOf(v.Type) {
		v.Kind = c.kind
		pieces = append(pieces, c.convert(v)...)
	}
	return pieces
}

// Whole returns the piece for a record of the kind that is being converted.
func (v Values) Whole(record snapshot.Record) snapshot.Piece {
	return snapshot.Whole{Kind: v.Kind, Record: record}
}

// Unresolved makes the records with the keys unknown, for want of an attribute.
func (v Values) Unresolved(attribute string, keys ...string) snapshot.Piece {
	return v.UnresolvedIn(v.Kind, attribute, keys...)
}
