package access

import (
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// MountAction is what a client of EFS has to be allowed.
const MountAction = "elasticfilesystem:ClientMount"

// A Mount is an NFS client's request to a file system. The rules are those of "Using IAM to control access to file systems"
// in the user guide of EFS.
type Mount struct {
	// AccessPoint is an id, which may hold iam.Some, or "".
	FileSystem, AccessPoint string
	HasTLS                  bool
}

// Anonymous is a client that does not sign its request.
var Anonymous = &Actor{}

// Call returns the mount as policies see it.
func (m Mount) Call(s *snapshot.Snapshot) Call {
	arn := ARN(s, "elasticfilesystem", "file-system/"+m.FileSystem)
	if system, ok := aws.FileSystems.Find(s, m.FileSystem); ok && system.ARN != "" {
		arn = system.ARN
	}
	var point []string
	if m.AccessPoint != "" {
		point = []string{strings.TrimSuffix(arn, "file-system/"+m.FileSystem) + "access-point/" + m.AccessPoint}
	}
	return Call{Action: MountAction, Resource: arn, Keys: map[string][]string{
		"aws:SecureTransport":                      {strconv.FormatBool(m.HasTLS)},
		"elasticfilesystem:AccessedViaMountTarget": {"true"},
		"elasticfilesystem:AccessPointArn":         point,
	}}
}

// AskToMount judges a mount of one of the account's own file systems. One without a policy lets anyone mount it.
func AskToMount(s *snapshot.Snapshot, a *Actor, m Mount) Answer {
	call := m.Call(s)
	policy := held(s, aws.FileSystemPolicies, m.FileSystem, "the policy of file system "+m.FileSystem)
	// NFS passes no VPC endpoint.
	client := new(*a)
	client.place.isNowhere = true
	q := question{s: s, actor: client, call: call, target: targetOf(s, a, call)}
	q.target.leftOut = nil
	q.target.take("file system "+m.FileSystem, policy)
	switch {
	case !policy.Document.IsKnown():
		allowed := fact.Known(true, policy.Document.From())
		if gap := policy.Document.Gap(); gap != nil {
			allowed = fact.Unknown[bool](gap)
		}
		return Answer{Actor: a, Call: call, Decision: iam.Decision{Allowed: allowed}}
	case a == Anonymous:
		return q.answerAnonymously()
	case a.Role == "":
		return Ask(s, a, call)
	}
	return q.answer()
}

// answerAnonymously leaves all to the resource's policy, in which only the principal * fits.
func (q question) answerAnonymously() Answer {
	key := func(name string) fact.Fact[[]string] {
		switch lower := strings.ToLower(name); {
		case lower == "aws:principalaccount":
			return fact.Of([]string{"anonymous"})
		case lower == "aws:principaltype":
			return fact.Of([]string{"Anonymous"})
		case strings.HasPrefix(lower, "aws:principal"):
			return absent
		}
		return q.key(name)
	}
	request := iam.Request{
		Principal: iam.Principal{Type: iam.AWS, Name: "anonymous"}, Action: q.call.Action, Resource: q.call.Resource, Key: key,
	}
	policies := iam.Policies{Sets: q.target.policies, IsOwnAccount: fact.Of(true), MustDefer: true}
	return Answer{Actor: Anonymous, Call: q.call, Decision: iam.Decide(request, policies), valueOf: key}
}
