package kube

import (
	"sync"

	"github.com/kubeseam/kubeseam/internal/parse/mask"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// These are in the notation of package mask.
const (
	identityFields = "name generateName namespace uid resourceVersion creationTimestamp deletionTimestamp labels annotations finalizers"
	managerFields  = " managedFields{manager subresource}"
)

// scratch holds the buffers for what a mask keeps. Decoders copy what they take from one.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// masked returns a decoder that is given only what the type's mask keeps. A test compares its records with those of whole
// objects.
func (t *Type) masked(cut func(m *mask.Mask, out, in []byte) []byte, decode Decoder) Decoder {
	return func(raw []byte, at Place) (snapshot.Record, error) {
		if t.Mask == nil {
			return decode(raw, at)
		}
		buffer := scratch.Get().(*[]byte)
		defer scratch.Put(buffer)
		*buffer = cut(t.Mask, (*buffer)[:0], raw)
		if t.WiderMask != nil {
			if wider := t.WiderMask(*buffer); wider != nil {
				*buffer = cut(wider, (*buffer)[:0], raw)
			}
		}
		return decode(*buffer, at)
	}
}
