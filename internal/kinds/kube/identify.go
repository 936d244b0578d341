package kube

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An Identity is which object some JSON is.
type Identity struct {
	Namespace, Name string
	// IsObserved is set if it was read from a cluster.
	IsObserved bool
}

// Key returns the one that its record has.
func (id Identity) Key() string { return strings.TrimPrefix(id.Namespace+"/"+id.Name, "/") }

// Identify reads only an object's metadata, and so works where the rest cannot be decoded.
func Identify(raw []byte) (id Identity) {
	for name, metadata := range mask.Members(raw) {
		if string(name) != `"metadata"` {
			continue
		}
		for name, value := range mask.Members(metadata) {
			switch string(name) {
			case `"name"`:
				id.Name = Unquote(value)
			case `"namespace"`:
				id.Namespace = Unquote(value)
			case `"uid"`, `"resourceVersion"`:
				id.IsObserved = id.IsObserved || Unquote(value) != ""
			}
		}
		break
	}
	return id
}

// Unquote returns "" for a JSON value that is no string.
func Unquote(value []byte) string {
	var room [64]byte
	text, err := jsontext.AppendUnquote(room[:0], value)
	if err != nil {
		return ""
	}
	return string(text)
}

// Withhold records that one object of a list cannot be used. The others still count, and the run goes on.
func Withhold(read *snapshot.Read, kind snapshot.Kind, key string, cause error) {
	read.Withhold(kind, key, &fact.Gap{
		Needs: "the " + kind.Name() + " that could not be decoded", Get: "correct or delete " + key, Tried: true,
	})
	read.Remark = cmp.Or(read.Remark, "left out "+key+": "+cause.Error())
}
