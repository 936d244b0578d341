package iam

import (
	"cmp"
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

// comparisons has the operators without "Not". Both of those for ARNs take wildcards.
var comparisons = map[string]comparison{
	"StringEquals":           asText(literal, text.match),
	"StringEqualsIgnoreCase": asText(literal, matchFolded),
	"StringLike":             asText(wild, text.match),
	"ArnEquals":              asText(wild, text.matchFields),
	"ArnLike":                asText(wild, text.matchFields),
	"Bool":                   asText(literal, matchFolded),
	"BinaryEquals":           asText(literal, text.match),
	"IpAddress":              inRange,
}

var orders = map[string][]int{
	"Equals": {0}, "LessThan": {-1}, "LessThanEquals": {-1, 0}, "GreaterThan": {1}, "GreaterThanEquals": {0, 1},
}

func comparisonOf(operator string) comparison {
	if order, ok := strings.CutPrefix(operator, "Numeric"); ok && orders[order] != nil {
		return inOrder(parseNumber, orders[order])
	}
	if order, ok := strings.CutPrefix(operator, "Date"); ok && orders[order] != nil {
		return inOrder(parseDate, orders[order])
	}
	return comparisons[operator]
}

func matchFolded(pattern, got text) extent { return pattern.lower().match(got.lower()) }

func asText(read func(string) text, match func(pattern, got text) extent) comparison {
	return func(e *evaluation, key, written, got string) fact.Fact[bool] {
		against := func(pattern text) extent { return match(pattern, sent(got, Some)) }
		return e.compare(written, read, against, fact.Unknown[bool](NeedKey(key)))
	}
}

func inOrder(parse func(string) (float64, error), wanted []int) comparison {
	return func(e *evaluation, key, written, got string) fact.Fact[bool] {
		limit, limitErr := parse(written)
		number, err := parse(got)
		if limitErr != nil || err != nil {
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
			return float64(parsed.Unix()), nil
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
	operator, forAny := strings.CutPrefix(operator, "ForAnyValue:")
	operator, ifExists := strings.CutSuffix(operator, "IfExists")
	isNegated := strings.Contains(operator, "Not")
	compare := comparisonOf(strings.Replace(operator, "Not", "", 1))
	values, gap := e.Key(c.Key).Unpack()
	switch {
	case compare == nil && c.Operator != "Null":
		return e.unreadable("has the operator " + c.Operator + ", which kubeseam does not model")
	case IsPlaceholder(c.Key):
		return e.unreadable("has a condition key that was redacted or is a placeholder")
	case gap != nil:
		return fact.Unknown[bool](gap)
	case c.Operator == "Null":
		isWanted := func(written string) bool { return strings.EqualFold(written, strconv.FormatBool(len(values) == 0)) }
		return fact.Of(slices.ContainsFunc(c.Values, isWanted))
	case len(values) == 0:
		return fact.Of(ifExists || forAll || (isNegated && !forAny))
	case c.Values == nil:
		return e.unreadable("has a condition on " + c.Key + ", whose values are not kept")
	}
	each := xslices.Map(values, func(got string) fact.Fact[bool] {
		matches := fact.Or(xslices.Map(c.Values, func(written string) fact.Fact[bool] { return compare(e, c.Key, written, got) })...)
		if isNegated {
			return fact.Not(matches)
		}
		return matches
	})
	all, some := fact.And(each...), fact.Or(each...)
	switch {
	case forAll:
		return all
	case forAny, len(values) == 1:
		return some
	}
	// AWS does not say what an operator without a quantifier makes of several values.
	return agreed(all, some, e.unreadable("tests the several values of "+c.Key+" without ForAllValues or ForAnyValue"))
}

// agreed returns what two facts both say, and otherwise the third.
func agreed(a, b, otherwise fact.Fact[bool]) fact.Fact[bool] {
	if value, ok := a.Get(); ok && b.Is(value) {
		return a
	}
	return otherwise
}
