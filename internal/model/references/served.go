package references

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/certificates"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A saved list of certificates may hold only one type of key, and does not say so. So what it lacks counts as missing only
// where no load balancer can be serving it today.

var usersByName = snapshot.Derive(func(s *snapshot.Snapshot) map[string][]*lbowner.Request {
	return xslices.GroupByEach(lbowner.Requests(s), func(r *lbowner.Request) []string {
		return xslices.Distinct(xslices.Map(secure(namedBy(s, r).all), func(ref Reference) string { return ref.Name }))
	})
})

func secure(all []Reference) []Reference {
	return xslices.Filter(all, func(ref Reference) bool { return ref.Sort == Certificate || ref.Sort == Host })
}

var requestsByObject = snapshot.IndexEach(lbowner.Requests, func(r *lbowner.Request) []subject.Ref { return r.Subjects })

// mayBeServed returns the gap if a load balancer may have a certificate for the reference that the list leaves out.
func (j judge) mayBeServed() *fact.Gap {
	if !certificates.MayLackKeyTypes(j.s) {
		return nil
	}
	gap := aws.Certificates.Need("whether a certificate with another key than RSA 2048 serves " + j.Name)
	present := cmp.Or(j.s.Before, j.s)
	// What the request relied on before a change is not known unless its objects were read.
	if present != j.s && !j.request.Existing.IsAbsent() {
		if before := requestsByObject(present, j.request.Subjects[0]); len(before) > 0 && before[0].Gap != nil {
			return gap
		}
	}
	if mayServe(present, j.Name) {
		return gap
	}
	return nil
}

var mayServe = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) bool {
	users := usersByName(s)[name]
	return !slices.ContainsFunc(users, func(r *lbowner.Request) bool { return isRefused(s, r, name) }) &&
		slices.ContainsFunc(users, func(r *lbowner.Request) bool { return mayHave(s, r, name) })
})

// isRefused reports whether the controller's last word on a request is an error about the certificate or the host.
func isRefused(s *snapshot.Snapshot, r *lbowner.Request, name string) bool {
	for i, object := range r.Objects() {
		events := kube.EventsOn(
			s,
			r.Subjects[i],
			object.UID,
			kube.ModelNotBuilt,
			kube.ModelNotApplied,
			kube.SyncFailed,
			kube.Reconciled,
		)
		if len(events) == 0 {
			continue
		}
		words := strings.FieldsFunc(events[0].Says().Message, func(r rune) bool { return strings.ContainsRune(` '",`, r) })
		if slices.Contains(words, name) {
			return true
		}
	}
	return false
}

// mayHave reports whether a request's listeners leave it open. They show only their default certificates.
func mayHave(s *snapshot.Snapshot, r *lbowner.Request, name string) bool {
	balancer, exists := r.Existing.Get()
	if !exists {
		return r.Existing.Gap() != nil
	}
	listeners, gap := aws.ListenersOf(s, balancer).Unpack()
	endsTLS := func(l aws.Listener) bool { return l.Protocol == "HTTPS" || l.Protocol == "TLS" || l.Protocol == "SSL" }
	if gap != nil || !slices.ContainsFunc(listeners, endsTLS) {
		return gap != nil
	}
	list, isListed := aws.Listeners.Find(s, balancer.ID)
	isOther := func(ref Reference) bool { return ref.Name != name }
	if !isListed || slices.ContainsFunc(secure(namedBy(s, r).all), isOther) {
		return true
	}
	// Its only certificate would be the default, and a default that the list lacks has made the list unknown.
	return len(list.Certificates.Fact(list.From).Or(nil)) == 0
}
