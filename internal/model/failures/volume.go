package failures

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// OfClaim returns the failure of a claim whose volume cannot be made.
func OfClaim(s *snapshot.Snapshot, claim *kube.Claim) Found {
	if claim.Bound || claim.Deleting || !claim.Exists() {
		return Found{}
	}
	// An event outlasts the pod for which the volume was wanted.
	class, gap := volumes.ClassOf(s, claim).Unpack()
	if claim.SelectedNode == "" && len(volumes.Users(s, claim)) == 0 && (gap != nil || (class != nil && class.WaitsForPod)) {
		return Found{Gap: fact.FirstGap(gap, kube.Pods.In(s, claim.Namespace).Gap())}
	}
	events := kube.EventsOn(s, claim.Subject(), claim.UID, kube.NotProvisioned)
	if len(events) == 0 {
		return Found{Gap: eventsGap(s, claim.Namespace)}
	}
	message, hops := events[0].Says().Message, hop.Driver|hop.StorageClass
	if strings.Contains(strings.ToLower(message), "file system does not exist") {
		hops |= hop.FileSystem
	}
	return one(&Failure{
		Report: ofEvent(events[0]), Sort: Claim, Hop: hop.Driver, Excuse: s.Clock.IsYoung(claim.Created),
		Suspects: append([]hop.Scope{hops.On(claim.Subject()), controllersOfClaims(s, claim.Key())},
			refusalsOfClaims(s, message, claim.Key())...),
	})
}

// controllersOfClaims selects the findings that say that the CSI controller of one of the claims is down.
func controllersOfClaims(s *snapshot.Snapshot, keys ...string) hop.Scope {
	scope := hop.Controller.On()
	for _, key := range keys {
		if claim, ok := kube.Claims.Find(s, key); ok {
			software := volumes.Software[volumes.DriverOf(s, claim).Or(volumes.Driver{}).Name]
			scope.Subjects = append(scope.Subjects, controller(s, software).Subjects...)
		}
	}
	return scope
}

// refusalsOfClaims selects the findings on the rights of the claims' drivers, and on the keys of their classes.
func refusalsOfClaims(s *snapshot.Snapshot, message string, keys ...string) (scopes []hop.Scope) {
	for _, key := range keys {
		if claim, ok := kube.Claims.Find(s, key); ok {
			software := volumes.Software[volumes.DriverOf(s, claim).Or(volumes.Driver{}).Name]
			scopes = append(scopes, keysOf(message, claim.Subject()), rightsOf(s, software, message))
		}
	}
	return scopes
}
