package aws

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Policy is an IAM policy document.
type Policy struct {
	Statements []Statement `json:"Statements"`
	// HasVariables is set if its Version is one in which ${...} is filled in.
	HasVariables bool `json:"HasVariables"`
}

// A Statement is one of a policy. Scalars are lists of one.
type Statement struct {
	Sid       string   `json:"Sid"`
	Deny      bool     `json:"Deny"`
	Actions   []string `json:"Actions"`
	Resources []string `json:"Resources"`
	// Principals are by type, such as Federated or Service. The principal "*" has the type "*".
	Principals map[string][]string `json:"Principals"`
	Conditions []Condition         `json:"Conditions"`
	// Each of these is set if its list holds the exceptions, as under NotAction.
	NotAction    bool `json:"NotAction"`
	NotResource  bool `json:"NotResource"`
	NotPrincipal bool `json:"NotPrincipal"`
	// Negated is from snapshots of version 1, which tell of a NotAction or a NotPrincipal without its list.
	Negated bool `json:"Negated"`
	// Fault says why it cannot be read, as in "statement 2 has no Action". It may then allow or deny anything.
	Fault string `json:"Fault"`
}

// A Condition is one key under one operator.
type Condition struct {
	Operator string `json:"Operator"`
	Key      string `json:"Key"`
	// Values is nil for a key that serves as a password.
	Values []string `json:"Values"`
}

// secretKeys are those whose values admit whoever knows them.
var secretKeys = []string{"sts:externalid", "aws:referer", "aws:useragent"}

// ParsePolicy returns nil for a document that is missing. The API of IAM URL-encodes it.
func ParsePolicy(document string) *Policy {
	if decoded, err := url.PathUnescape(document); err == nil && strings.HasPrefix(document, "%") {
		document = decoded
	}
	if document == "" || document == "null" {
		return nil
	}
	var members map[string]any
	if json.Unmarshal([]byte(document), &members, lenient.Syntax) != nil {
		return UnreadablePolicy("it is not a JSON object")
	}
	if members["Statement"] == nil {
		return UnreadablePolicy("it has no Statement")
	}
	policy := &Policy{HasVariables: members["Version"] == "2012-10-17"}
	for i, entry := range listOf(members["Statement"]) {
		fields, _ := entry.(map[string]any)
		if fault := faultIn(fields); fault != "" {
			policy.Statements = append(policy.Statements, Statement{Fault: fmt.Sprintf("statement %d %s", i+1, fault)})
		} else {
			policy.Statements = append(policy.Statements, convertStatement(fields))
		}
	}
	return policy
}

// UnreadablePolicy returns a policy that exists, and of which nothing more is known.
func UnreadablePolicy(why string) *Policy { return &Policy{Statements: []Statement{{Fault: why}}} }

// requirePolicy is for a reply that always holds a document. One that was emptied by hand does not show that there is none.
func requirePolicy(policy *Policy) *Policy { return cmp.Or(policy, UnreadablePolicy("it is empty")) }

// mayServe reports whether a policy can be that of a service's resource, since it names the service or no other.
func (p *Policy) mayServe(service string) bool {
	namesOther := false
	for _, statement := range p.Statements {
		for _, action := range statement.Actions {
			prefix, _, hasPrefix := strings.Cut(action, ":")
			if strings.EqualFold(prefix, service) {
				return true
			}
			namesOther = namesOther || hasPrefix
		}
	}
	return !namesOther
}

// parseSavedPolicy takes a document as the CLI prints one: an object for IAM, and a string for other services.
func parseSavedPolicy(raw jsontext.Value) *Policy {
	document := string(raw)
	_ = json.Unmarshal(raw, &document) // an object stays as it is
	return ParsePolicy(document)
}

var statementFields = []string{
	"Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition",
}

// faultIn keeps a statement that was edited by hand from being read as a denial, or as one without conditions.
func faultIn(fields map[string]any) string {
	for name := range fields {
		if !slices.Contains(statementFields, name) {
			return "has a member that IAM does not know"
		}
	}
	for _, name := range []string{"Action", "Resource", "Principal"} {
		if fields[name] != nil && fields["Not"+name] != nil {
			return "has both " + name + " and Not" + name
		}
	}
	for _, name := range []string{"Action", "NotAction", "Resource", "NotResource"} {
		if slices.ContainsFunc(listOf(fields[name]), func(element any) bool { _, ok := element.(string); return !ok }) {
			return "has something other than strings under " + name
		}
	}
	switch {
	case fields["Effect"] != "Allow" && fields["Effect"] != "Deny":
		return "has neither Allow nor Deny as its Effect"
	case fields["Action"] == nil && fields["NotAction"] == nil:
		return "has no Action"
	case !isCondition(fields["Condition"]):
		return "has a Condition that is not a map of operators, each with a map of keys"
	}
	return ""
}

func isCondition(value any) bool {
	operators, ok := value.(map[string]any)
	for _, keys := range operators {
		if _, isMap := keys.(map[string]any); !isMap {
			return false
		}
	}
	return ok || value == nil
}

func convertStatement(fields map[string]any) Statement {
	// either returns a member or its negated twin, and whether it is the latter.
	either := func(name string) (any, bool) {
		if exceptions := fields["Not"+name]; exceptions != nil {
			return exceptions, true
		}
		return fields[name], false
	}
	actions, notAction := either("Action")
	resources, notResource := either("Resource")
	principal, notPrincipal := either("Principal")
	statement := Statement{
		Deny: fields["Effect"] != "Allow", Actions: textsOf(actions), Resources: textsOf(resources),
		NotAction: notAction, NotResource: notResource, NotPrincipal: notPrincipal,
		Principals: map[string][]string{}, Conditions: convertConditions(fields["Condition"]),
	}
	statement.Sid, _ = fields["Sid"].(string)
	principals, _ := principal.(map[string]any)
	if principal == "*" {
		principals = map[string]any{"*": "*"}
	}
	for kind, names := range principals {
		statement.Principals[kind] = textsOf(names)
	}
	return statement
}

func convertConditions(value any) (conditions []Condition) {
	operators, _ := value.(map[string]any)
	for _, operator := range xslices.SortedKeys(operators) {
		keys, _ := operators[operator].(map[string]any)
		for key, values := range xslices.InKeyOrder(keys) {
			condition := Condition{Operator: operator, Key: key}
			if !slices.Contains(secretKeys, strings.ToLower(key)) {
				condition.Values = textsOf(values)
			}
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func textsOf(value any) (texts []string) {
	for _, element := range listOf(value) {
		text, _ := lenient.Text(element)
		texts = append(texts, text)
	}
	return texts
}

// A HeldPolicy is the policy that something has. Its ID is that of its holder, as its kind says.
type HeldPolicy struct {
	Resource
	// Policy is nil if the holder is known to have none.
	Policy *Policy `json:"Policy"`
}
