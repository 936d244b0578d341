package iam

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A comparison says whether one value of a condition matches one of the request.
type comparison func(e *evaluation, key, written, got string) fact.Fact[bool]

// comparisons has the operators that are not negated. Both of those for ARNs take wildcards.
var comparisons = map[string]comparison{
	"StringEquals":             asText(literal, text.match),
	"StringEqualsIgnoreCase":   asText(literal, matchFolded),
	"StringLike":               asText(wild, text.match),
	"ArnEquals":                asText(wild, text.matchFields),
	"ArnLike":                  asText(wild, text.matchFields),
	"Bool":                     asText(literal, matchFolded),
	"BinaryEquals":             asText(literal, text.match),
	"IpAddress":                inRange,
	"NumericEquals":            inOrder(parseNumber, 0),
	"NumericLessThan":          inOrder(parseNumber, -1),
	"NumericLessThanEquals":    inOrder(parseNumber, -1, 0),
	"NumericGreaterThan":       inOrder(parseNumber, 1),
	"NumericGreaterThanEquals": inOrder(parseNumber, 0, 1),
	"DateEquals":               inOrder(parseDate, 0),
	"DateLessThan":             inOrder(parseDate, -1),
	"DateLessThanEquals":       inOrder(parseDate, -1, 0),
	"DateGreaterThan":          inOrder(parseDate, 1),
	"DateGreaterThanEquals":    inOrder(parseDate, 0, 1),
}

// opposites has the other operators, each with the one that it negates.
var opposites = map[string]string{
	"StringNotEquals":           "StringEquals",
	"StringNotEqualsIgnoreCase": "StringEqualsIgnoreCase",
	"StringNotLike":             "StringLike",
	"ArnNotEquals":              "ArnEquals",
	"ArnNotLike":                "ArnLike",
	"NotIpAddress":              "IpAddress",
	"NumericNotEquals":          "NumericEquals",
	"DateNotEquals":             "DateEquals",
}

func matchFolded(pattern, got text) extent { return pattern.lower().match(got.lower()) }

func asText(read func(string) text, match func(pattern, got text) extent) comparison {
	return func(e *evaluation, key, written, got string) fact.Fact[bool] {
		return e.compare(matching{read, match}, written, got, Some, func() fact.Fact[bool] {
			if strings.Contains(got, Some) {
				return fact.Unknown[bool](NeedKey(key))
			}
			return e.unreadable("compares " + key + " with an ARN that has fewer than six fields")
		})
	}
}

func inOrder(parse func(string) (float64, error), wanted ...int) comparison {
	return func(e *evaluation, key, written, got string) fact.Fact[bool] {
		limit, limitErr := parse(written)
		number, err := parse(got)
		if limitErr != nil || err != nil || math.IsNaN(number-limit) {
			return e.unreadable("compares " + key + " with something that is no number or date")
		}
		return fact.Of(slices.Contains(wanted, cmp.Compare(number, limit)))
	}
}

func parseNumber(s string) (float64, error) { return strconv.ParseFloat(s, 64) }

// parseDate returns seconds since the epoch, which is also a way to write one.
func parseDate(s string) (float64, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if parsed, err := time.Parse(layout, s); err == nil {
			return float64(parsed.UnixMilli()) / 1000, nil
		}
	}
	return parseNumber(s)
}

func inRange(e *evaluation, key, written, got string) fact.Fact[bool] {
	address, err := netip.ParseAddr(got)
	if single, singleErr := netip.ParseAddr(written); err == nil && singleErr == nil {
		return fact.Of(single == address)
	}
	prefix, prefixErr := netip.ParsePrefix(written)
	if err != nil || prefixErr != nil {
		return e.unreadable("compares " + key + " with something that is no address")
	}
	return fact.Of(prefix.Contains(address))
}

// holds evaluates one key under one operator.
func (e *evaluation) holds(c aws.Condition) fact.Fact[bool] {
	operator, forAll := strings.CutPrefix(c.Operator, "ForAllValues:")
	forAny := strings.HasPrefix(c.Operator, "ForAnyValue:")
	if forAny {
		operator = strings.TrimPrefix(operator, "ForAnyValue:")
	}
	operator, ifExists := strings.CutSuffix(operator, "IfExists")
	opposite, isNegated := opposites[operator]
	compare := comparisons[cmp.Or(opposite, operator)]
	values, gap := e.Key(c.Key).Unpack()
	switch {
	case compare == nil && c.Operator != "Null":
		return e.unreadable("has the operator " + c.Operator + ", which kubeseam does not model")
	case IsPlaceholder(c.Key):
		return e.unreadable("has a condition key that was redacted or is a placeholder")
	case gap != nil:
		return fact.Unknown[bool](gap)
	case len(values) == 0 && c.Operator != "Null":
		return fact.Of(ifExists || forAll || (isNegated && !forAny))
	case c.Values == nil:
		return e.unreadable("has a condition on " + c.Key + ", whose values are not kept")
	case c.Operator == "Null":
		return fact.Or(xslices.Map(c.Values, func(written string) fact.Fact[bool] {
			return comparisons["Bool"](e, c.Key, written, strconv.FormatBool(len(values) == 0))
		})...)
	}
	each := xslices.Map(values, func(got string) fact.Fact[bool] {
		matches := fact.Or(
			xslices.Map(c.Values, func(written string) fact.Fact[bool] { return compare(e, c.Key, written, got) })...)
		if isNegated {
			return fact.Not(matches)
		}
		return matches
	})
	some := fact.Or(each...)
	switch {
	case forAll:
		return fact.And(each...)
	case forAny, some.Is(false), len(values) == 1 && !slices.Contains(listKeys, strings.ToLower(c.Key)):
		return some
	}
	// AWS says that a list needs a quantifier, and not what becomes of one without.
	return e.unreadable("tests the list " + c.Key + " without ForAllValues or ForAnyValue")
}

// listKeys holds the common keys that are lists even when they have one value.
var listKeys = []string{
	"aws:tagkeys", "aws:calledvia", "aws:principalorgpaths", "aws:resourceorgpaths",
	"kms:grantoperations", "kms:encryptioncontextkeys", "kms:resourcealiases",
}
