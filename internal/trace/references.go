package trace

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/references"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// referencesHop shows the certificates, subnets and security groups that a request names. It is left out if there are none.
func referencesHop(s *snapshot.Snapshot, r *lbowner.Request) Hop {
	review := references.Of(s, r)
	link := Hop{Name: "references", IDs: hop.References, Subjects: r.Subjects, Gap: review.Gap, IsRare: len(review.All) == 0}
	for _, ref := range review.All {
		if ref.Sort == references.Host {
			link.show("certificate to discover for", cmp.Or(ref.Name, "no host"), ref.Place.Object.From)
		} else {
			link.show(string(ref.Sort), ref.Name, ref.Place.Object.From)
		}
	}
	return link
}
