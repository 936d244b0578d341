package config

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// AWSAuth reads the data of the ConfigMap aws-auth as the authenticator does: each key alone, and names in any case.
func AWSAuth(data map[string]string) *snapshot.AWSAuth {
	auth := &snapshot.AWSAuth{}
	auth.Roles, auth.RolesFault = mappings(data["mapRoles"])
	auth.Users, _ = mappings(data["mapUsers"])
	documents, _ := Documents(data["mapAccounts"])
	for _, raw := range documents {
		var accounts any
		if json.Unmarshal(raw, &accounts) == nil {
			auth.Accounts = strings.Split(Text(accounts), ",")
		}
	}
	return auth
}

func mappings(text string) (all []snapshot.Mapping, fault string) {
	documents, err := Documents(text)
	if err != nil {
		return nil, err.Error()
	}
	if len(documents) == 0 {
		return nil, ""
	}
	var lines []struct {
		RoleARN, UserARN, Username string
		Groups                     []string
	}
	if json.Unmarshal(documents[0], &lines, json.MatchCaseInsensitiveNames(true), lenient.Syntax) != nil {
		return nil, "not a list of entries with rolearn, username and a list of groups"
	}
	for _, line := range lines {
		all = append(all, snapshot.Mapping{ARN: cmp.Or(line.RoleARN, line.UserARN), Username: line.Username, Groups: line.Groups})
	}
	return all, ""
}
