package lab

import (
	"maps"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A simulator answers with isAllowed, lacksAllow or meetsDeny, or says why it does not take the trial.
type simulator func(trial) string

// A simulatorFault is a way in which the simulator departs from AWS's documentation.
type simulatorFault struct {
	name string
	// avoid returns a trial that means the same by the documentation, and does not meet the fault. It never asks the model.
	avoid func(trial, simulator) trial
}

// faultIn names the fault that explains a disagreement, or returns "". It is not enough that a trial could meet one:
// once all are avoided, the simulator has to give the answer that the model gave to the trial as it was.
func (simulate simulator) faultIn(t trial, model string) (name string) {
	for _, fault := range simulatorFaults {
		t = fault.avoid(t, simulate)
		switch {
		case !isSameAnswer(model, simulate(t)):
			name = ""
		case name == "":
			name = fault.name
		}
	}
	return name
}

// Each comment names the page of the IAM user guide that settles it.
var simulatorFaults = []simulatorFault{
	// "Policy evaluation logic", and "Service control policies" in the guide of Organizations: they do not affect such a role.
	{"applies service control policies to a service-linked role", spareServiceLinked},
	// "Version": before 2012-10-17, a variable is a literal string.
	{"fills in variables under an older Version", dropOldVariables},
	// "Variables and tags": inverted operators match a null value, and a resource that has one matches nothing.
	{"fails a negated operator or a NotResource on a variable without a value", dropEmptyVariables},
	// "Variables and tags": ${*}, ${?} and ${$} give those characters.
	{"misreads an escaped character where there are no wildcards", dropEscapes},
	// "Condition operators": a date can be in epoch time.
	{"misreads a date in epoch time", spellOutDates},
	// "Condition operators": IfExists goes on any operator but Null, and is true if the key is not present.
	{"fails ForAnyValue with IfExists on an absent key", dropAbsentForAny},
	// "Condition operators": ranges are in CIDR notation, and one list can mix IPv4 with IPv6.
	{"misjudges 0.0.0.0/0, or an address of the other family", simplifyRanges},
	// "Resource": a * that ends a field can match beyond its colon.
	{"keeps one * from matching several fields of an ARN", spellOutFields},
	// "Resource": any field can have wildcards. The page on ARNs calls one in a resource's type invalid, and gives no answer
	// for it. The model goes by the first page, also since the simulator takes a bucket's name for a type.
	{"misreads a wildcard in a resource's type, or throws", resolveTypes},
	// "Policies and permissions": what a resource's policy gives to the session's ARN is not limited by the session policy.
	{"limits by a session policy what a resource gives to the session", widenSessionPolicy},
}

func spareServiceLinked(t trial, _ simulator) trial {
	if strings.Contains(t.Caller, "/aws-service-role/") {
		t.Sets = xslices.Without(t.Sets, func(set trialSet) bool { return set.Kind == iam.Control })
	}
	return t
}

var trialVariable = regexp.MustCompile(`\$\{([^}]*)\}`)

func dropOldVariables(t trial, _ simulator) trial {
	drop := func(s string) string { return trialVariable.ReplaceAllString(s, "in-no-request") }
	return t.rewritten(func(_ iam.Kind, p *trialPolicy, s *trialStatement) {
		if p.Version != "2012-10-17" {
			s.editResources(drop)
			s.editConditions(func(_, _ string, values []string) []string { return xslices.Map(values, drop) })
		}
	})
}

func dropEmptyVariables(t trial, _ simulator) trial {
	drop := func(variable string) string {
		name := variable[2 : len(variable)-1]
		if len(name) == 1 || strings.Contains(name, ",") || t.key(name) != nil {
			return variable
		}
		return "in-no-request"
	}
	edit := func(s string) string { return trialVariable.ReplaceAllStringFunc(s, drop) }
	return t.withResources(edit).withConditions(func(_, _ string, values []string) []string { return xslices.Map(values, edit) })
}

func dropEscapes(t trial, _ simulator) trial {
	return t.withConditions(func(operator, _ string, values []string) []string {
		if strings.Contains(operator, "Like") || strings.Contains(operator, "Arn") {
			return values
		}
		return xslices.Map(values, strings.NewReplacer("${*}", "*", "${?}", "?", "${$}", "$").Replace)
	})
}

func spellOutDates(t trial, _ simulator) trial {
	return t.withConditions(func(_, _ string, values []string) []string {
		return xslices.Map(values, strings.NewReplacer("1735689600", "2025-01-01T00:00:00Z").Replace)
	})
}

func dropAbsentForAny(t trial, _ simulator) trial {
	return t.withConditions(func(operator, key string, values []string) []string {
		if strings.HasPrefix(operator, "ForAnyValue:") && strings.HasSuffix(operator, "IfExists") && t.key(key) == nil {
			return nil
		}
		return values
	})
}

func simplifyRanges(t trial, _ simulator) trial {
	return t.withConditions(func(operator, key string, values []string) []string {
		if !strings.Contains(operator, "IpAddress") || t.key(key) == nil {
			return values
		}
		isV6 := strings.Contains(t.key(key)[0], ":")
		return xslices.Map(values, func(value string) string {
			switch {
			case isV6 && !strings.Contains(value, ":"):
				return "fd00::/8"
			case !isV6 && strings.Contains(value, ":"):
				return "192.0.2.0/24"
			case value == "0.0.0.0/0":
				return t.key(key)[0]
			}
			return value
		})
	})
}

// oneStarForTwo matches an ARN in which what follows the region is no account.
var oneStarForTwo = regexp.MustCompile(`^(arn:[^:]*:[^:]*:\*:)([^:*\d]|\*[^:]|\*$|[^:]+$)`)

func spellOutFields(t trial, _ simulator) trial {
	return t.withResources(func(arn string) string {
		arn = oneStarForTwo.ReplaceAllString(arn, "$1*:$2")
		for strings.HasSuffix(arn, ":*") && strings.Count(arn, ":") < 5 {
			arn += ":*"
		}
		return arn
	})
}

var wildType = regexp.MustCompile(`^((?:[^:]*:){5})([^:/]*[*?].*)`)

// resolveTypes matches the last field with a regular expression, and leaves the rest of the ARN to the simulator.
func resolveTypes(t trial, _ simulator) trial {
	return t.withResources(func(arn string) string {
		parts, sent := wildType.FindStringSubmatch(arn), strings.SplitN(t.Resource, ":", 6)
		if parts == nil || len(sent) < 6 || strings.Contains(arn, "${") {
			return arn
		}
		pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(parts[2]))
		if regexp.MustCompile("^" + pattern + "$").MatchString(sent[5]) {
			return parts[1] + "*"
		}
		return parts[1] + "in-no-request"
	})
}

// widenSessionPolicy asks the simulator whether the resource's policy gets the call past a boundary, as it does in the same cases.
func widenSessionPolicy(t trial, simulate simulator) trial {
	alone := t
	alone.Sets = append(xslices.Filter(t.Sets, func(set trialSet) bool { return set.Kind == iam.Resource }),
		trialSet{Kind: iam.Identity}, trialSet{iam.Boundary, []trialPolicy{trialAllow(nil, "sqs:ListQueues")}})
	if simulate(alone) != isAllowed {
		return t
	}
	t = t.clone()
	for _, set := range t.Sets {
		if set.Kind == iam.Session {
			set.Policies[0].Statement = append(set.Policies[0].Statement, trialAllow(nil, "*").Statement...)
		}
	}
	return t
}

func (t trial) withResources(edit func(string) string) trial {
	return t.rewritten(func(_ iam.Kind, _ *trialPolicy, s *trialStatement) { s.editResources(edit) })
}

func (t trial) withConditions(edit func(operator, key string, values []string) []string) trial {
	return t.rewritten(func(_ iam.Kind, _ *trialPolicy, s *trialStatement) { s.editConditions(edit) })
}

func (s *trialStatement) editResources(edit func(string) string) {
	s.Resource, s.NotResource = xslices.Map(s.Resource, edit), xslices.Map(s.NotResource, edit)
}

// editConditions drops a key for which edit returns no values.
func (s *trialStatement) editConditions(edit func(operator, key string, values []string) []string) {
	for operator, keys := range s.Condition {
		s.Condition[operator] = map[string][]string{}
		for key, values := range keys {
			if edited := edit(operator, key, values); edited != nil {
				s.Condition[operator][key] = edited
			}
		}
	}
	maps.DeleteFunc(s.Condition, func(_ string, keys map[string][]string) bool { return len(keys) == 0 })
}
