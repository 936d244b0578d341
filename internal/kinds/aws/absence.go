package aws

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// An Absence is an error by which AWS says that there is none of something. A file that holds it is as good as a reply.
type Absence struct {
	Code string
	// record returns the one that says so, or nil if the message is not as AWS words it. Without it the whole kind is empty.
	record func(message string, from fact.Origin) snapshot.Record
}

// AddAbsence gives a read what an error proves, and reports whether that is anything. The message includes its details.
func AddAbsence(read *snapshot.Read, code, message string, from fact.Origin) bool {
	for _, t := range types {
		if t.Absence == nil || t.Absence.Code != code {
			continue
		}
		if t.Absence.record == nil {
			read.Lists = append(read.Lists, snapshot.List{Kind: t.Kind})
			return true
		}
		if record := t.Absence.record(message, from); record != nil {
			read.Add(t.Kind, record)
			return true
		}
	}
	return false
}
