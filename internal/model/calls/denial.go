package calls

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Rejudge asks again for the call in a denial. That does not tell its tags and keys, so where the answer turns on those, it
// takes the ones that the role's controller sends with such a call.
func Rejudge(s *snapshot.Snapshot, line *logs.Line) access.Denied {
	call := access.CallIn(line.Denied())
	if strings.HasPrefix(call.Action, "kms:") {
		role := access.OfRole(s, line.Denied().Principal).Role
		// A controller that makes volumes has EC2 use their keys for it.
		call.IsViaEC2 = slices.ContainsFunc(needsOf(s, role), func(need Need) bool {
			return need.Action == "ec2:CreateVolume" || need.Action == "ec2:RunInstances"
		})
	}
	bare := access.Rejudge(s, line, call)
	if bare.Stands.IsKnown() {
		return bare
	}
	var again []access.Denied
	for _, need := range needsOf(s, bare.Answers[0].Actor.Role) {
		if strings.EqualFold(need.Action, call.Action) && sortOf(need.Resource) == sortOf(call.Resource) {
			need.Resource = call.Resource
			again = append(again, access.Rejudge(s, line, need.Call))
		}
	}
	// It may have been any of them, so the worst answer counts.
	gravity := func(d access.Denied) int {
		return slices.Index([]bool{d.Stands.Is(false), !d.Stands.IsKnown(), d.Stands.Is(true)}, true)
	}
	if len(again) == 0 {
		return bare
	}
	return slices.MaxFunc(again, func(a, b access.Denied) int { return gravity(a) - gravity(b) })
}

// sortOf returns the type of the resource in an ARN, such as targetgroup.
func sortOf(arn string) string {
	sort, _, _ := strings.Cut(strings.ReplaceAll(aws.ParseARN(arn).Resource, ":", "/"), "/")
	return sort
}

// needsOf returns those of every user that has the role.
var needsOf = snapshot.DeriveBy(func(s *snapshot.Snapshot, role string) (needs []Need) {
	for _, user := range Users(s) {
		for _, part := range user.Parts {
			if slices.ContainsFunc(part.Actors, func(a *access.Actor) bool { return a.Role == role }) {
				needs = append(needs, part.Needs...)
			}
		}
	}
	return needs
})
