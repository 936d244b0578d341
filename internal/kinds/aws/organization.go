package aws

import (
	"regexp"

	orgtypes "github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Organizations is the kind of Organization.
var Organizations = define(Type{
	ID: "organizations", Name: "the account's organization", Scope: snapshot.InAccount,
	Commands: once("organizations describe-organization"),
	Absence:  &Absence{Code: "AWSOrganizationsNotInUseException"},
}, object("Organization", organizationFromAPI).common())

// Parents is the kind of the unit or root that each account or unit lies in. The ID is the child's, and the one Item the parent's.
var Parents = define(Type{
	ID: "parents", Name: "the account's organizational units", Scope: snapshot.InAccount,
	Commands: byKey("organizations list-parents", "--child-id"),
	Hint:     saveControlPolicies,
	Unnamed:  ofTarget,
}, object("Parents", parentsFromAPI).common())

// An Organization is the one that the account is a member of.
type Organization struct {
	Resource
	// Management is the id of the account that service control policies spare.
	Management string `json:"Management"`
}

func organizationFromAPI(in *orgtypes.Organization, from fact.Origin) *Organization {
	return &Organization{Resource: named(in.Id, nil, from), Management: text(in.MasterAccountId)}
}

func parentsFromAPI(in *[]orgtypes.Parent, from fact.Origin) *NameList {
	if len(*in) != 1 || (*in)[0].Id == nil {
		return nil
	}
	return nameList("", []string{*(*in)[0].Id}, false, from)
}

var ofTarget = &Naming{
	Noun: "account, unit or root", ListedBy: "describe-organization",
	Candidates: func(snapshot.Reads) map[string][]string { return nil },
	Strict:     &StrictNaming{ID: regexp.MustCompile(`^(\d{12}|ou-[0-9a-z]{4,32}-[0-9a-z]{8,32}|r-[0-9a-z]{4,32})$`)},
}
