package kube

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeseam/kubeseam/internal/parse/config"
	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// AWSAuth is the content of the ConfigMap aws-auth.
type AWSAuth struct {
	Roles    []Mapping `json:"Roles"`
	Users    []Mapping `json:"Users"`
	Accounts []string  `json:"Accounts"`
	// RolesFault says where mapRoles does not parse, or is "". The authenticator then maps no role.
	RolesFault string `json:"RolesFault"`
}

// A Mapping is one line of aws-auth.
type Mapping struct {
	ARN      string   `json:"ARN"`
	Username string   `json:"Username"`
	Groups   []string `json:"Groups"`
}

// ParseAWSAuth reads the data of the ConfigMap aws-auth as the authenticator does: each key alone, and names in any case.
func ParseAWSAuth(data map[string]string) *AWSAuth {
	auth := &AWSAuth{}
	auth.Roles, auth.RolesFault = mappings(data["mapRoles"])
	auth.Users, _ = mappings(data["mapUsers"])
	documents, _ := config.Documents(data["mapAccounts"])
	for _, raw := range documents {
		var accounts any
		if json.Unmarshal(raw, &accounts) == nil {
			auth.Accounts = strings.Split(config.Text(accounts), ",")
		}
	}
	return auth
}

func mappings(text string) (all []Mapping, fault string) {
	documents, err := config.Documents(text)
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
		all = append(all, Mapping{ARN: cmp.Or(line.RoleARN, line.UserARN), Username: line.Username, Groups: line.Groups})
	}
	return all, ""
}
