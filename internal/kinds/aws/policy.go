package aws

import (
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Policy is an IAM policy document.
type Policy struct {
	Statements []Statement `json:"Statements"`
}

// A Statement is one of a policy. Scalars are lists of one.
type Statement struct {
	Deny    bool     `json:"Deny"`
	Actions []string `json:"Actions"`
	// Principals are by type, such as Federated or Service. The principal "*" has the type "*".
	Principals map[string][]string `json:"Principals"`
	Conditions []Condition         `json:"Conditions"`
	// Negated is set if it has NotAction or NotPrincipal.
	Negated bool `json:"Negated"`
}

// A Condition is one key under one operator. The values of sts:ExternalId are not kept.
type Condition struct {
	Operator string   `json:"Operator"`
	Key      string   `json:"Key"`
	Values   []string `json:"Values"`
}

// ParsePolicy returns nil for a document that is missing or does not parse. The API URL-encodes it.
func ParsePolicy(document string) *Policy {
	if decoded, err := url.PathUnescape(document); err == nil && strings.HasPrefix(document, "%") {
		document = decoded
	}
	var members map[string]any
	if json.Unmarshal([]byte(document), &members, lenient.Syntax) != nil || members["Statement"] == nil {
		return nil
	}
	policy := &Policy{}
	for _, entry := range listOf(members["Statement"]) {
		fields, ok := entry.(map[string]any)
		if !ok || !isWellFormed(fields) {
			return nil
		}
		policy.Statements = append(policy.Statements, convertStatement(fields))
	}
	return policy
}

// isWellFormed keeps a statement that was edited by hand from being read as a denial, or as one without conditions.
func isWellFormed(fields map[string]any) bool {
	operators, ok := fields["Condition"].(map[string]any)
	if !ok && fields["Condition"] != nil {
		return false
	}
	for _, keys := range operators {
		if _, ok := keys.(map[string]any); !ok {
			return false
		}
	}
	return fields["Effect"] == "Allow" || fields["Effect"] == "Deny"
}

func convertStatement(fields map[string]any) Statement {
	statement := Statement{
		Deny: fields["Effect"] != "Allow", Actions: textsOf(fields["Action"]), Principals: map[string][]string{},
		Negated: fields["NotAction"] != nil || fields["NotPrincipal"] != nil,
	}
	principals, _ := fields["Principal"].(map[string]any)
	if fields["Principal"] == "*" {
		principals = map[string]any{"*": "*"}
	}
	for kind, names := range principals {
		statement.Principals[kind] = textsOf(names)
	}
	operators, _ := fields["Condition"].(map[string]any)
	for _, operator := range xslices.SortedKeys(operators) {
		keys, _ := operators[operator].(map[string]any)
		for key, values := range xslices.InKeyOrder(keys) {
			condition := Condition{Operator: operator, Key: key}
			if !strings.EqualFold(key, "sts:ExternalId") {
				condition.Values = textsOf(values)
			}
			statement.Conditions = append(statement.Conditions, condition)
		}
	}
	return statement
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
