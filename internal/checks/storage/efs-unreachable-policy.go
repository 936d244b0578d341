package storage

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/mounts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// judgeFileSystemPolicy asks for the client on each of the pods' nodes. An anonymous one is the same on all.
func judgeFileSystemPolicy(s *snapshot.Snapshot, use *mounts.Use, mount mounts.Mount) (verdict check.Verdict) {
	placed := use.Placed()
	if !mount.UsesIAM || len(placed) == 0 {
		return judgeClients(s, mount, mount.Clients(s, ""))
	}
	for node, pods := range xslices.InKeyOrder(xslices.GroupBy(placed, func(pod *kube.Pod) string { return pod.Node })) {
		verdict.Add(judgeClients(s, mount, mount.Clients(s, node)).About(usersOf(use, pods)...))
	}
	return verdict
}

// judgeClients takes those of which one will make the mount, and decides only if it is all the same which.
func judgeClients(s *snapshot.Snapshot, mount mounts.Mount, clients []*access.Actor) check.Verdict {
	var refused []access.Answer
	for _, client := range clients {
		answer := access.AskToMount(s, client, mount.Request())
		if gap := answer.Allowed.Gap(); gap != nil {
			return check.Unknown(gap)
		} else if answer.Allowed.Is(false) {
			refused = append(refused, answer)
		}
	}
	if len(refused) > 0 && len(refused) < len(clients) {
		return check.Unknown(fact.Need("a pod's node, since only some nodes' roles may mount", "check again once it has one"))
	}
	if len(refused) == 0 {
		return check.OK()
	}
	return check.ForEach(refused, func(answer access.Answer) check.Verdict { return check.Fail(policyFault(s, mount, answer)) })
}

func policyFault(s *snapshot.Snapshot, mount mounts.Mount, answer access.Answer) check.Fault {
	id, causes := mount.FileSystem, answer.Causes()
	fault := check.Fault{
		Cause:    id + " policy " + answer.Actor.Role,
		Summary:  "Pods cannot mount file system " + id + ": " + access.MountAction + " is refused.",
		Examples: fact.EvidenceList{mount.Evidence()},
		Evidence: answer.Evidence(),
	}
	if len(causes) > 0 && causes[0].Effect == iam.Denies {
		fault.Cause += " " + causes[0].By.Name()
	}
	switch source := mount.Source.String(); {
	case !mount.Request().HasTLS && slices.ContainsFunc(causes, asksForTLS):
		fault.Examples.Show("encryptInTransit of "+source, "false", mount.From)
		fault.Why = "The policy asks for TLS, which the driver uses unless the volume turns it off and has no access point."
		fault.Remedy = check.Do("Take encryptInTransit out of the volume's attributes. " + remake)
	case answer.Actor != access.Anonymous:
		fault.Evidence = slices.Concat(answer.Actor.Facts, fault.Evidence)
		fault.Why = "With the option iam the driver's node plugin mounts as its own role, and not as the pod's: " +
			answer.Reason() + "."
		fault.Remedy = grant.Remedy(s, answer)
	default:
		fault.Examples.Show("mount option iam of "+source, "not set", mount.From)
		fault.Why = "Without the option iam the client is anonymous, and only a statement for the principal * fits it."
		fault.Remedy = anonymousRemedy(causes[0])
	}
	return fault
}

// conditionsAtFault returns those under which a gate denies, or that its nearest Allow misses.
func conditionsAtFault(gate iam.Gate) []aws.Condition {
	if gate.Effect == iam.Denies {
		return gate.By.Statement.Conditions
	}
	return xslices.FlatMap(gate.Nearest, func(miss iam.Miss) []aws.Condition { return miss.Unmet })
}

func asksForTLS(gate iam.Gate) bool {
	return slices.ContainsFunc(conditionsAtFault(gate), func(c aws.Condition) bool {
		return strings.EqualFold(c.Key, "aws:SecureTransport")
	})
}

// anonymousRemedy never offers a statement for the principal *, which would admit every client in the network.
func anonymousRemedy(gate iam.Gate) check.Remedy {
	if gate.Effect == iam.Denies {
		return check.Do("No Allow outweighs a Deny. Have the mount meet the conditions of " + gate.By.Name() +
			", or narrow that statement.")
	}
	remedy := check.Do("Add iam to the mountOptions of the volume, and of its StorageClass if it has one. Allow " +
		access.MountAction + ", and ClientWrite unless the pods only read, to the role of the EFS driver's node plugin.")
	if len(conditionsAtFault(gate)) > 0 {
		return remedy.Do("Or have the mount meet the condition shown above.")
	}
	return remedy
}
