package credentials

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/trust"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The problems of a role and its trust policy.
const (
	NoRole         Problem = "no role"
	WrongPrincipal Problem = "principal"
	WrongAction    Problem = "action"
	WrongCondition Problem = "condition"
	Denied         Problem = "denied"
)

var roleARN = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+$`)

// arnField returns one of an ARN's fields, or "".
func arnField(arn string, index int) string {
	if fields := strings.Split(arn, ":"); len(fields) > index {
		return fields[index]
	}
	return ""
}

func partitionOf(arn string) string { return arnField(arn, 1) }
func accountIn(arn string) string   { return arnField(arn, 4) }

// ownAccount returns the AWS account that holds the cluster, or "".
func ownAccount(s *snapshot.Snapshot) string {
	if eks, ok := aws.EKS(s); ok {
		return accountIn(eks.ARN)
	}
	return ""
}

// IAM takes a role's name in any case.
var rolesByName = snapshot.Index(aws.Roles.Seen, func(r *aws.Role) string { return strings.ToLower(r.ID) })

// A list of roles does not say whose it is, so it speaks for the cluster's account only if it holds no other's.
var holdsForeignRoles = snapshot.Derive(func(s *snapshot.Snapshot) bool {
	return aws.Roles.Any(s, func(r *aws.Role) bool { return accountIn(r.ARN) != ownAccount(s) })
})

// findRole returns the role if it was read with its trust policy.
func findRole(s *snapshot.Snapshot, arn string) (*aws.Role, Step) {
	name, account := aws.NameInARN(arn), accountIn(arn)
	if !roleARN.MatchString(arn) {
		return nil, Step{
			Gap: fact.Need("a role's whole ARN, where there is a placeholder or something else",
				"the manifests with the ARN spelt out"),
		}
	}
	for _, role := range rolesByName(s, strings.ToLower(name)) {
		switch {
		case accountIn(role.ARN) != account:
		case role.ARN != arn:
			return nil, Step{
				Gap: fact.Need("whether STS takes "+arn+" for "+role.ARN, "spell the ARN as IAM does, with its path"),
			}
		case role.Trust == nil:
			return nil, Step{Gap: aws.Roles.Need("a trust policy of role " + name + " that can be read")}
		default:
			return role, Step{Facts: fact.EvidenceList{fact.Shows("role", arn, role.From)}}
		}
	}
	listed, own := aws.Roles.Get(s, name), ownAccount(s)
	switch {
	case own != "" && own != account:
		return nil, Step{
			Gap: fact.Need("the roles in account "+account,
				"save the output of aws iam list-roles, with that account's credentials"),
		}
	case own == "" && listed.Gap() == nil:
		return nil, Step{Gap: aws.EKSClusters.GapForMore(s)}
	case !listed.IsAbsent() || holdsForeignRoles(s):
		return nil, Step{Gap: aws.Roles.GapForMore(s)}
	}
	return nil, Step{
		Problem: NoRole,
		Facts:   fact.EvidenceList{fact.ShowsAbsence("role "+name+" in account "+account, "none", listed.From())},
	}
}

// judgeTrust puts a request to a role's policy, and shows the part that differs beside what is sent.
func judgeTrust(role *aws.Role, r trust.Request, sentFrom fact.Origin) (Step, trust.Decision) {
	var step Step
	decision, name := trust.Decide(role.Trust, r), "role "+role.ID
	if decision.Uncovered != "" {
		return Step{
			Gap: fact.Need("a verdict on "+decision.Uncovered+" in a trust policy, which kubeseam does not model",
				"run aws sts get-caller-identity in one of the pods"),
		}, decision
	}
	switch decision.Refused {
	case trust.Admitted:
		step.show(name+" allows "+r.Action+" to", r.Principal, role.From, aws.OIDCProviders.Ref(r.Principal))
	case trust.Denial:
		step.Problem = Denied
		step.show(name+" denies "+r.Action+" to", r.Principal, role.From, aws.OIDCProviders.Ref(r.Principal))
	case trust.Principal:
		step.Problem = WrongPrincipal
		step.show(name+" trusts", cmp.Or(prose.List(decision.Trusted), "no "+r.PrincipalType+" principal"), role.From,
			aws.OIDCProviders.Refs(decision.Trusted...)...)
		step.show("the pods come through", r.Principal, sentFrom, aws.OIDCProviders.Ref(r.Principal))
	case trust.Action:
		step.Problem = WrongAction
		step.show(name+" allows", cmp.Or(prose.List(decision.Trusted), "no action"), role.From)
		step.show("the pods need", r.Action, sentFrom)
	case trust.Condition:
		step.Problem = WrongCondition
		for _, c := range decision.Unmet {
			step.Facts = append(step.Facts, unmetFacts(role, c, r, sentFrom)...)
		}
	}
	return step, decision
}

func unmetFacts(role *aws.Role, c aws.Condition, r trust.Request, sentFrom fact.Origin) fact.EvidenceList {
	short, wanted := c.Key, cmp.Or(strings.Join(c.Values, " or "), "no value")
	sent, carried := r.Keys[strings.ToLower(c.Key)]
	if !carried {
		return fact.EvidenceList{
			fact.Shows("role "+role.ID+" has a condition on", c.Key, role.From),
			fact.Shows("the pods come through", r.Principal, sentFrom).About(aws.OIDCProviders.Ref(r.Principal)),
		}
	}
	if r.PrincipalType == federated {
		short = c.Key[strings.LastIndexByte(c.Key, ':')+1:] // the issuer before it is long, and agrees
	}
	return fact.EvidenceList{
		fact.Shows("role "+role.ID+" wants "+short+" ("+c.Operator+")", wanted, role.From),
		fact.Shows("the pods send "+short, sent, sentFrom),
	}
}
