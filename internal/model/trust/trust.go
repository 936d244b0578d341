// Package trust decides whether a role's trust policy admits a caller, and if not, which part differs.
// It follows IAM's documented evaluation logic. What it does not cover is left undecided.
package trust

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Request is one call to STS.
type Request struct {
	// PrincipalType is Federated or Service.
	PrincipalType, Principal string
	Action                   string
	// Keys holds the condition keys that the call carries, in lower case.
	Keys map[string]string
	// Likely holds keys whose value is not documented well enough to refuse a call on.
	Likely map[string]string
}

// A Part is the element of a policy that keeps a request out.
type Part int

// The parts, from the furthest miss to the nearest.
const (
	Admitted Part = iota
	Principal
	Action
	Condition
	Denial
)

// A Decision is what a policy says to a request.
type Decision struct {
	// Uncovered, if not "", names what the model cannot evaluate. The other fields then mean nothing.
	Uncovered string
	Refused   Part
	// Trusted holds the principals or the actions that the policy has instead.
	Trusted []string
	// Unmet holds the failing conditions of the statement that comes nearest.
	Unmet []aws.Condition
}

// Decide evaluates a policy.
func Decide(policy *aws.Policy, r Request) Decision {
	nearest := Decision{Refused: Principal}
	var admitted bool
	var mayAllow, mayDeny string
	for _, statement := range policy.Statements {
		switch d := match(statement, r); {
		case d.Refused != Admitted && statement.Deny:
		case d.Refused != Admitted:
			nearest = nearer(nearest, d)
		case d.Uncovered != "" && statement.Deny:
			mayDeny = d.Uncovered
		case d.Uncovered != "":
			mayAllow = d.Uncovered
		case statement.Deny:
			return Decision{Refused: Denial}
		default:
			admitted = true
		}
	}
	switch {
	case admitted:
		return Decision{Uncovered: mayDeny}
	case mayAllow != "":
		return Decision{Uncovered: mayAllow}
	}
	nearest.Trusted = xslices.SortedSet(nearest.Trusted)
	return nearest
}

func nearer(a, b Decision) Decision {
	switch {
	case b.Refused > a.Refused, b.Refused == a.Refused && len(b.Unmet) < len(a.Unmet):
		return b
	case b.Refused == a.Refused:
		a.Trusted = slices.Concat(a.Trusted, b.Trusted)
	}
	return a
}

// match says whether a statement applies, whatever its effect. One part that fails settles that, even beside one that is not
// covered.
func match(statement aws.Statement, r Request) Decision {
	named := statement.Principals[r.PrincipalType]
	isAnyone := statement.Principals["*"] != nil || slices.Contains(statement.Principals["AWS"], "*") ||
		slices.Contains(named, "*")
	uncovered := ""
	switch {
	case slices.Contains(named, r.Principal), isAnyone && statement.Deny:
	case isAnyone:
		uncovered = "the principal *"
	case len(statement.Principals) == 0:
		uncovered = "a statement without Principal"
	case slices.ContainsFunc(named, IsPlaceholder):
		uncovered = "a principal that is a placeholder"
	default:
		return Decision{Refused: Principal, Trusted: named}
	}

	covers := func(action string) bool {
		return aws.MatchesWildcards(strings.ToLower(action), strings.ToLower(r.Action))
	}
	if statement.Negated {
		uncovered = "NotAction or NotPrincipal"
	} else if !slices.ContainsFunc(statement.Actions, covers) {
		return Decision{Refused: Action, Trusted: statement.Actions}
	}

	var unmet []aws.Condition
	for _, condition := range statement.Conditions {
		if met, covered := holds(condition, r); !covered {
			uncovered = "the condition " + condition.Operator + " on " + condition.Key
		} else if !met {
			unmet = append(unmet, condition)
		}
	}
	if len(unmet) > 0 {
		return Decision{Refused: Condition, Unmet: unmet}
	}
	return Decision{Uncovered: uncovered}
}

var placeholder = regexp.MustCompile(`(?i)<.*>|x{5}|redacted|\*{3}|\.{3}|\$\{`)

// IsPlaceholder reports whether a value was redacted by hand, or holds a variable.
func IsPlaceholder(value string) bool { return placeholder.MatchString(value) }
