package grant

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A statement is one that a policy lacks.
type statement struct {
	Effect    string
	Principal any `json:",omitempty"`
	Action    []string
	Resource  []string                     `json:",omitempty"`
	Condition map[string]map[string]string `json:",omitempty"`
}

type document struct {
	Version   string
	Statement []statement
}

func documentOf(statements []statement) string { return shell.JSON(document{"2012-10-17", statements}) }

// statementsFor returns the narrowest statements that let the calls through a gate, and as few as that takes.
func statementsFor(gate iam.Gate, answers []access.Answer) []statement {
	all := xslices.Map(answers, func(a access.Answer) statement { return statementFor(gate, a) })
	all = combine(all, func(s *statement) *[]string { return &s.Action })
	return combine(all, func(s *statement) *[]string { return &s.Resource })
}

// combine joins the statements that differ in one list alone.
func combine(all []statement, list func(*statement) *[]string) (joined []statement) {
	position := map[string]int{}
	for _, s := range all {
		own := *list(&s)
		*list(&s) = nil
		key := shell.JSON(s)
		if _, ok := position[key]; !ok {
			position[key], joined = len(joined), append(joined, s)
		}
		into := list(&joined[position[key]])
		*into = xslices.SortedSet(append(*into, own...))
	}
	return joined
}

func statementFor(gate iam.Gate, a access.Answer) statement {
	s := statement{Effect: "Allow", Action: []string{a.Call.Action}, Resource: []string{wildcarded(a.Call.Resource)}}
	if a.Call.Resource == iam.Some {
		s.Resource = []string{"ARN"}
	}
	narrow := func(operator, key, value string) {
		if s.Condition == nil {
			s.Condition = map[string]map[string]string{}
		}
		if s.Condition[operator] == nil {
			s.Condition[operator] = map[string]string{}
		}
		s.Condition[operator][key] = value
	}
	for key, value := range a.Call.Narrowing {
		if strings.Contains(value, iam.Some) {
			narrow("StringLike", key, wildcarded(value))
		} else {
			narrow("StringEquals", key, value)
		}
	}
	switch {
	case a.Call.IsViaEC2 && a.Call.Action == "kms:CreateGrant":
		narrow("Bool", "kms:GrantIsForAWSResource", "true")
	case a.Call.IsViaEC2:
		narrow("StringLike", "kms:ViaService", "ec2.*.amazonaws.com")
	}
	switch gate.Kind {
	case iam.Endpoint: // a gateway takes no other principal
		s.Principal = "*"
		if !a.Call.IsPresigned {
			narrow("ArnEquals", "aws:PrincipalArn", a.Actor.Role)
		}
	case iam.Resource:
		s.Principal = map[string]string{iam.AWS: a.Actor.Role}
		if isOf(gate, aws.KeyPolicies) {
			s.Resource = []string{"*"} // which in a key's policy is that key
		} else if !isOf(gate, aws.BucketPolicies) {
			s.Resource = nil
		}
	}
	return s
}

func wildcarded(text string) string { return strings.ReplaceAll(text, iam.Some, "*") }

func isOf(gate iam.Gate, kind snapshot.Kind) bool { return gate.Ref.Type == kind.Ref("").Type }
