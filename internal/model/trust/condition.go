package trust

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

func equal(a, b string) bool { return a == b }

// Both ARN operators take wildcards.
var comparisons = map[string]func(trusted, sent string) bool{
	"StringEquals":           equal,
	"StringEqualsIgnoreCase": strings.EqualFold,
	"StringLike":             aws.MatchesWildcards,
	"ArnEquals":              aws.MatchesWildcards,
	"ArnLike":                aws.MatchesWildcards,
}

func holds(c aws.Condition, r Request) (met, covered bool) {
	operator, forAll := strings.CutPrefix(c.Operator, "ForAllValues:")
	operator, forAny := strings.CutPrefix(operator, "ForAnyValue:")
	operator, ifExists := strings.CutSuffix(operator, "IfExists")
	negated := strings.Contains(operator, "Not")
	compare := comparisons[strings.Replace(operator, "Not", "", 1)]
	if compare == nil {
		return false, false
	}
	matches := func(sent string) bool {
		return slices.ContainsFunc(c.Values, func(trusted string) bool { return compare(trusted, sent) })
	}

	key := strings.ToLower(c.Key)
	if sent, ok := r.Keys[key]; ok {
		return matches(sent) != negated, matches(sent) || !slices.ContainsFunc(c.Values, IsPlaceholder)
	}
	if sent, ok := r.Likely[key]; ok {
		return !negated, matches(sent)
	}
	// A token's claims come only under its own issuer's name, so another's are missing from the request.
	isClaim := strings.HasSuffix(key, ":sub") || strings.HasSuffix(key, ":aud")
	return ifExists || forAll || (negated && !forAny), isClaim && !IsPlaceholder(key)
}
