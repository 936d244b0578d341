// Package grant words the remedy for refused calls: the narrowest statements that would allow them, and where those go.
// It makes no edit, since only a person may decide who gets a right.
package grant

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// ByHand is the Check.ByHand of the checks that use it.
const ByHand = "only a person may decide who gets a right"

// Remedy returns a step for each policy that refuses one of the calls.
func Remedy(s *snapshot.Snapshot, answers ...access.Answer) (remedy check.Remedy) {
	type obstacle struct {
		kind         iam.Kind
		holder, deny string
	}
	var order []obstacle
	gates, refused := map[obstacle]iam.Gate{}, map[obstacle][]access.Answer{}
	for _, answer := range answers {
		if answer.Actor.Lack != "" && answer.Actor.Account != nil && !answer.Call.IsPresigned {
			return ownRole(answers, statementsFor(iam.Gate{}, answers))
		}
		for _, gate := range answer.Causes() {
			key := obstacle{kind: gate.Kind, holder: gate.Holder}
			if gate.Effect == iam.Denies {
				key.deny = gate.By.Name()
			}
			order, gates[key], refused[key] = xslices.AppendNew(order, key), gate, append(refused[key], answer)
		}
	}
	for _, key := range order {
		remedy.Add(undoPlan(s, gates[key]), pass(s, gates[key], refused[key]))
	}
	return remedy
}

func pass(s *snapshot.Snapshot, gate iam.Gate, answers []access.Answer) check.Remedy {
	actor, statements := answers[0].Actor, statementsFor(gate, answers)
	switch {
	case gate.Effect == iam.Denies:
		return check.Do("No Allow outweighs a Deny. If the call is meant to work, narrow " + gate.By.Name() +
			inCode(s, gate.By.Policy.Ref) + ", so that it leaves it out.")
	case gate.Kind == iam.Identity && actor.Way == access.Fallback && !actor.IsOnHostNetwork:
		return ownRole(answers, statements)
	case gate.Kind == iam.Identity && isDeleted(s, gate):
		return nil
	case gate.Kind == iam.Identity && answers[0].Call.Resource == iam.Some:
		return check.Do("To allow it, give role " + actor.RoleName() + " this, with the resource filled in: " +
			listed(statements))
	case gate.Kind == iam.Resource && answers[0].Key != nil && answers[0].Key.IsAWSManaged:
		return check.Do(
			"The policy of a key that AWS manages cannot be changed, and admits only calls through its own service. " +
				"Ask with --condition kms:ViaService=SERVICE.REGION.amazonaws.com, or use a key of your own.",
		)
	case gate.Kind == iam.Identity:
		return toRole(s, actor, statements)
	case gate.Kind == iam.Control:
		return check.Do("Have the organization's administrators add this to a service control policy on " + gate.Holder + ": " +
			listed(statements))
	}
	policy := gate.Policies[0]
	lead := "To allow it, add this to " + policy.Name + inCode(s, policy.Ref)
	command, ok := amend(s, gate, answers[0], statements)
	if !ok || inCode(s, policy.Ref) != "" {
		return check.Do(lead + ": " + listed(statements))
	}
	if account := aws.ParseARN(answers[0].Call.Resource).AccountID; gate.Kind == iam.Resource && account != "" &&
		account != access.Home(s).AccountID {
		lead += ", with the credentials of account " + account
	}
	return check.Do(lead+":", command)
}

// listed spells statements so that they can be pasted into a policy's list, in JSON or in Terraform's jsonencode.
func listed(statements []statement) string {
	return strings.Join(xslices.Map(statements, func(s statement) string { return shell.JSON(s) }), ", ")
}

func ownRole(answers []access.Answer, statements []statement) check.Remedy {
	var accounts []string
	for _, answer := range answers {
		if actor := answer.Actor; actor.Account != nil && (!actor.IsOnHostNetwork || actor.Lack != "") {
			accounts = xslices.AppendNew(accounts, actor.Account.Key)
		}
	}
	text := "Give ServiceAccount " + prose.Or(xslices.Head(accounts, check.MostExamples))
	if len(accounts) > 1 {
		text += ", or whichever makes the call,"
	}
	text += " a role through Pod Identity or IRSA, and replace its pods."
	if answers[0].Actor.Role != "" {
		text += " A right that is given to the node's role goes to every pod there."
	}
	return check.Do(text + " The role needs: " + documentOf(statements))
}

func toRole(s *snapshot.Snapshot, actor *access.Actor, statements []statement) check.Remedy {
	policy := documentOf(statements)
	if role, ok := xslices.Find(managing(s, aws.RoleRef(actor.Role)), isRole); ok {
		return check.Do(
			"In Terraform, give " + role.Address + " an aws_iam_role_policy with: policy = jsonencode(" + policy + ")",
		)
	}
	// The call replaces an inline policy of the same name, so the name follows from the content.
	sum := sha256.Sum256([]byte(policy))
	name := "allow-" + strings.ReplaceAll(statements[0].Action[0], ":", "-") + "-" + hex.EncodeToString(sum[:3])
	return check.Do("To allow it, add this to role "+actor.RoleName()+", here and in the code that owns the role:",
		s.AWS("iam", "put-role-policy", "--role-name", actor.RoleName(), "--policy-name", name, "--policy-document", policy))
}

// amend returns a command that adds to a policy. AWS only replaces one whole, so it fetches the rest.
func amend(s *snapshot.Snapshot, gate iam.Gate, answer access.Answer, statements []statement) (shell.Command, bool) {
	cluster, key := s.Cluster, gate.Ref.Key()
	if gate.Kind == iam.Resource {
		cluster.Region = cmp.Or(aws.ParseARN(answer.Call.Resource).Region, cluster.Region)
	}
	var get, put []string
	switch {
	case terraform.IsAddress(key):
		return shell.Command{}, false
	case isOf(gate, aws.KeyPolicies):
		target := []string{"--key-id", key, "--policy-name", "default"}
		get = slices.Concat([]string{"kms", "get-key-policy"}, target, []string{"--query", "Policy"})
		put = slices.Concat([]string{"kms", "put-key-policy"}, target, []string{"--policy"})
	case isOf(gate, aws.BucketPolicies):
		get = []string{"s3api", "get-bucket-policy", "--bucket", key, "--query", "Policy"}
		put = []string{"s3api", "put-bucket-policy", "--bucket", key, "--policy"}
	case isOf(gate, aws.RepositoryPolicies):
		account, name, _ := strings.Cut(key, "/")
		target := []string{"--registry-id", account, "--repository-name", name}
		get = slices.Concat([]string{"ecr", "get-repository-policy"}, target, []string{"--query", "policyText"})
		put = slices.Concat([]string{"ecr", "set-repository-policy"}, target, []string{"--policy-text"})
	case isOf(gate, aws.VPCEndpoints):
		get = []string{"ec2", "describe-vpc-endpoints", "--vpc-endpoint-ids", key, "--query", "VpcEndpoints[0].PolicyDocument"}
		put = []string{"ec2", "modify-vpc-endpoint", "--vpc-endpoint-id", key, "--policy-document"}
	default:
		return shell.Command{}, false
	}
	if gate.Policies[0].Document.IsAbsent() {
		return cluster.AWS(append(put, documentOf(statements))...), true
	}
	last := len(put) - 1
	add := shell.New("jq", "-c", ".Statement = ([.Statement, "+shell.JSON(statements)+"] | flatten)")
	return shell.Format(`%s %s "$(%s | %s)"`,
		cluster.AWS(put[:last]...), shell.New(put[last]), cluster.AWS(append(get, "--output", "text")...), add), true
}

// Mend returns the remedy for all that keeps a subject's call from working.
func Mend(s *snapshot.Snapshot, verdicts ...access.Verdict) (remedy check.Remedy) {
	if v, ok := xslices.Find(verdicts, func(v access.Verdict) bool { return v.SignIn.IsBroken }); ok {
		remedy = check.Do("First mend its way to the role. This shows where that breaks:", s.Why(v.Actor.Workloads(s)[0]))
	}
	if v := verdicts[0]; v.KeyFault() != "" {
		remedy = remedy.Do(
			"Unless it is meant to be off, make key " + v.Key.ID + " usable again, with aws kms cancel-key-deletion " +
				"if that is scheduled, and then enable-key.",
		)
	}
	remedy = remedy.Then(Remedy(s, xslices.FlatMap(verdicts, access.Verdict.Refused)...))
	if v := verdicts[0]; len(remedy) == 0 && v.Works().Is(false) {
		remedy = check.Do("Give it a role that exists: " + v.Reason() + ".")
	}
	return remedy
}
