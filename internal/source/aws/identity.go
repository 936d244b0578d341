package aws

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	eks "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// A savedRole has its trust policy as an object, where the API has a string.
type savedRole struct {
	iamtypes.Role
	AssumeRolePolicyDocument jsontext.Value
}

func convertSavedRole(in *savedRole, from fact.Origin) []snapshot.Record {
	document := string(in.AssumeRolePolicyDocument)
	_ = json.Unmarshal(in.AssumeRolePolicyDocument, &document) // an object stays as it is
	in.Role.AssumeRolePolicyDocument = &document
	return convertRole(&in.Role, from)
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

// ConvertPolicy returns nil for a document that is missing or does not parse. The API URL-encodes it.
func ConvertPolicy(document string) *snapshot.Policy {
	if decoded, err := url.PathUnescape(document); err == nil && strings.HasPrefix(document, "%") {
		document = decoded
	}
	var members map[string]any
	if json.Unmarshal([]byte(document), &members, lenient.Syntax) != nil || members["Statement"] == nil {
		return nil
	}
	policy := &snapshot.Policy{}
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

func convertStatement(fields map[string]any) snapshot.Statement {
	statement := snapshot.Statement{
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
	for _, operator := range slices.Sorted(maps.Keys(operators)) {
		keys, _ := operators[operator].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			condition := snapshot.Condition{Operator: operator, Key: key}
			if !strings.EqualFold(key, "sts:ExternalId") {
				condition.Values = textsOf(keys[key])
			}
			statement.Conditions = append(statement.Conditions, condition)
		}
	}
	return statement
}

func convertListedProvider(in *iamtypes.OpenIDConnectProviderListEntry, from fact.Origin) []snapshot.Record {
	_, host, _ := strings.Cut(text(in.Arn), ":oidc-provider/")
	return one(&snapshot.OIDCProvider{Resource: snapshot.Resource{ID: host, From: from}, ARN: text(in.Arn)})
}

func convertProvider(in *iam.GetOpenIDConnectProviderOutput, from fact.Origin) []snapshot.Record {
	return one(&snapshot.OIDCProvider{Resource: snapshot.Resource{ID: strings.TrimPrefix(text(in.Url), "https://"), From: from}, Audiences: in.ClientIDList, Described: true})
}

// convertAssociation also takes an element of the list, which has a subset of the fields.
func convertAssociation(in *eks.PodIdentityAssociation, from fact.Origin) []snapshot.Record {
	association := &snapshot.Association{
		Resource: snapshot.Resource{Created: sdk.ToTime(in.CreatedAt), From: from},
		Cluster:  text(in.ClusterName), AssociationID: text(in.AssociationId), Role: text(in.RoleArn), Untagged: sdk.ToBool(in.DisableSessionTags),
	}
	if in.Namespace != nil && in.ServiceAccount != nil {
		association.ID = *in.Namespace + "/" + *in.ServiceAccount
	}
	return one(association)
}
