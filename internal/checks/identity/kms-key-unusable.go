package identity

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/keys"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var keyUnusable = &check.Check{
	Name:     "kms-key-unusable",
	Title:    "The KMS key of nodes' disks, of volumes or of the secrets is not enabled, or does not admit who must use it",
	Severity: check.Error,
	Needs:    keys.Needs,
	Policies: keys.Policies,
	Hops:     hop.Key,
	ByHand:   grant.ByHand,
	Lines: check.Explains("Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state", `InvalidKMSKey`,
		`KMS key provided is in an incorrect state`, `KMSKeyNotAccessible`, `KMSInvalidState`).
		Or("Client.InternalError: Client error on launch", `Client\.InternalError`, `Client error on launch`).
		Or("KmsKeyDisabled: The KMS key that is associated with your cluster is disabled", `\bKms(?:Key\w+|GrantRevoked)\b`).
		Or(`Could not create volume "pvc-1": could not create volume in EC2`, `Could not (?:create|attach) volume`),
	Applies: controllers.MayBeOnAWS,
	Run:     checkKeys,
}

func checkKeys(p *check.Pass) check.Verdict {
	// One finding tells of all that its key stops.
	purposes := map[string][]keys.Purpose{}
	for _, use := range keys.Uses(p.Snapshot) {
		problems, _ := keys.Judge(p.Snapshot, use)
		for _, problem := range problems {
			purposes[keyCause(problem)] = append(purposes[keyCause(problem)], use.Purpose)
		}
	}
	uses := check.List(keys.Uses(p.Snapshot), func(use keys.Use) subject.Refs { return use.Subjects }, keys.Lists(p.Snapshot)...)
	return uses.Judge(p, func(s *snapshot.Snapshot, use keys.Use) check.Verdict {
		problems, gap := keys.Judge(s, use)
		if len(problems) == 0 {
			return check.OK().Unless(gap)
		}
		return check.All(check.Unknown(gap), check.ForEach(problems, func(problem keys.Problem) check.Verdict {
			fault := keyFault(s, problem)
			fault.Cause, fault.Examples = keyCause(problem), use.Facts
			fault.Summary = harmOf(purposes[fault.Cause]) + ": " + fault.Summary + "."
			fault.Evidence = slices.Concat(problem.Facts, fault.Evidence)
			return check.Fail(fault)
		}))
	})
}

func keyCause(problem keys.Problem) string {
	cause := problem.Name + " " + string(problem.Trouble)
	if problem.Trouble == keys.Refused {
		cause += " " + problem.Refusals[0].Actor.Role
	}
	return cause
}

var harms = map[keys.Purpose]string{
	keys.Secrets:    "the control plane cannot read its secrets once it restarts",
	keys.GroupDisks: "new nodes are terminated as they launch",
	keys.ClassDisks: "new nodes are terminated as they launch",
	keys.Volumes:    "volumes cannot be made or attached",
}

func harmOf(purposes []keys.Purpose) string {
	return capitalized(
		prose.List(xslices.Distinct(xslices.Map(xslices.Sorted(purposes), func(p keys.Purpose) string { return harms[p] }))),
	)
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// keyFault leaves it to the caller to say what is harmed, ahead of the summary.
func keyFault(s *snapshot.Snapshot, problem keys.Problem) check.Fault {
	switch problem.Trouble {
	case keys.Refused:
		return keyRefuses(s, problem)
	case keys.NotEnabled:
		return keyIsOff(s, problem.Key)
	case keys.Revoked:
		return check.Fault{
			Summary: "the grant by which EKS uses key " + problem.Name + " was revoked",
			Why:     "EKS makes that grant once, when encryption is turned on, and the key's policy does not stand in for it.",
			Remedy:  check.Do("Back up the cluster's objects while its API still answers, and open a case with AWS Support."),
		}
	case keys.OtherRegion:
		return check.Fault{
			Summary: "their key is in " + aws.ParseARN(problem.Name).Region + ", and the cluster is in " + s.Region,
			Why:     "EBS and EKS use only keys of their own region, even where a key has replicas.",
			Remedy:  check.Do("Name a key in " + s.Region + ", such as a replica of this one."),
		}
	}
	return check.Fault{
		Summary: "key " + problem.Name + " does not exist",
		Why:     "The name is mistyped, or the key was deleted. In that case, what it encrypted cannot be read again.",
		Remedy:  check.Do("Name a key that exists. These have an alias:", s.AWS("kms", "list-aliases")),
	}
}

func showState(key *aws.Key) fact.Evidence {
	state := key.State
	if !key.DeletedOn.IsZero() {
		state += ", to be deleted on " + key.DeletedOn.UTC().Format(time.DateOnly)
	}
	return fact.Shows("state of key "+key.ID, state, key.From).About(aws.Keys.Ref(key.ID))
}

func keyIsOff(s *snapshot.Snapshot, key *aws.Key) check.Fault {
	enable := s.AWS("kms", "enable-key", "--key-id", cmp.Or(key.ARN, key.ID))
	fault := check.Fault{
		Summary:  "key " + key.ID + " is not enabled",
		Evidence: fact.EvidenceList{showState(key)},
		Why:      "Only an enabled key decrypts. What runs now keeps its data key in memory, and so works until it restarts or moves.",
		Remedy:   check.Do("Make the key usable again: import its material, or connect its key store."),
	}
	switch key.State {
	case "Disabled":
		fault.Summary, fault.Remedy = "key "+key.ID+" is disabled", check.Do(
			"Unless it was disabled for a reason, enable it:",
			enable,
		)
	case "PendingDeletion", "PendingReplicaDeletion":
		fault.Summary = "key " + key.ID + " is scheduled for deletion"
		fault.Why += " Once it is deleted, what it encrypted is lost for good."
		fault.Remedy = check.Do("Cancel the deletion, which leaves the key disabled, and enable it:",
			s.AWS("kms", "cancel-key-deletion", "--key-id", cmp.Or(key.ARN, key.ID)), enable)
	}
	if s.Before != nil {
		if was, ok := aws.Keys.Find(s.Before, key.ID); ok && was.State == "Enabled" {
			fault.Remedy = check.Do(
				"The key is enabled today. Keep it so in the plan, or first move what uses it to another key.",
			)
		}
	}
	return fault
}

func keyRefuses(s *snapshot.Snapshot, problem keys.Problem) check.Fault {
	first := problem.Refusals[0]
	actions := xslices.Map(problem.Refusals, func(a access.Answer) string { return a.Call.Action })
	fault := check.Fault{
		Summary:  "role " + first.Actor.RoleName() + " may not use key " + problem.Name,
		Evidence: slices.Concat(first.Actor.Facts, fact.EvidenceList{showState(problem.Key)}, first.Evidence()),
		Why: "EC2 uses the key on behalf of whoever asks for the volume, which here is a controller and not the node. It needs " +
			prose.List(actions) + ", and " + first.Reason() + ".",
		Remedy: grant.Remedy(s, slices.Concat(problem.Refusals, problem.Advised)...),
	}
	if first.Actor.Way == access.Named {
		fault.Why = "Auto Scaling launches as this role, which lacks " + prose.List(
			actions,
		) + ". No policy can be attached to it, " +
			"so the key's own policy or a grant has to admit it. EC2 reports this as an incorrect state of the key, " +
			"or as an internal error. Running nodes go on."
	}
	return fault
}
