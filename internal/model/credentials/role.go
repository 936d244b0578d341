package credentials

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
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

func partitionOf(arn string) string { return aws.ParseARN(arn).Partition }
func accountIn(arn string) string   { return aws.ParseARN(arn).AccountID }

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
