package aws

import (
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The reply of get-account-authorization-details holds the records of several kinds. Its lists are empty where --filter
// leaves them out, so an empty one proves nothing.

type roleDetail struct {
	savedRole
	InstanceProfileList     []savedProfile
	AttachedManagedPolicies []iamtypes.AttachedPolicy
	RolePolicyList          []inlinePolicyReply
}

func detailedRole(in *roleDetail, from fact.Origin) []snapshot.Record {
	role := savedDescribedRole(&in.savedRole, from)
	records := []snapshot.Record{role}
	if in.AttachedManagedPolicies != nil {
		records = append(
			records,
			AttachedPolicies.Whole(nameList(role.ID, attachedARNs(in.AttachedManagedPolicies), false, from)),
		)
	}
	if in.RolePolicyList != nil {
		names := xslices.Map(in.RolePolicyList, func(p inlinePolicyReply) string { return p.PolicyName })
		records = append(records, InlinePolicyNames.Whole(nameList(role.ID, names, false, from)))
	}
	for _, inline := range in.RolePolicyList {
		inline.RoleName = role.ID
		if policy := inlinePolicyFromAPI(&inline, from); policy != nil {
			records = append(records, InlinePolicies.Whole(policy))
		}
	}
	for i := range in.InstanceProfileList {
		if profile := savedProfileFromAPI(&in.InstanceProfileList[i], from); profile.ID != "" && profile.Role != nil {
			records = append(records, InstanceProfiles.Whole(profile))
		}
	}
	return records
}

type policyDetail struct {
	Arn, DefaultVersionID string
	PolicyVersionList     []struct {
		Document         jsontext.Value
		VersionID        string
		IsDefaultVersion bool
	}
}

// detailedPolicy gives no record for a line of list-policies, and one without an id for what is not IAM's at all.
func detailedPolicy(in *policyDetail, from fact.Origin) *HeldPolicy {
	if ParseARN(in.Arn).Service != "iam" {
		return &HeldPolicy{}
	}
	for _, version := range in.PolicyVersionList {
		if version.IsDefaultVersion || (version.VersionID != "" && version.VersionID == in.DefaultVersionID) {
			return &HeldPolicy{Resource{ID: in.Arn, From: from}, requirePolicy(parseSavedPolicy(version.Document))}
		}
	}
	return nil
}

// otherPrincipals lets users and groups pass one by one. Held whole, they could be over the limit on an object's size.
func otherPrincipals(key string) shape[*Role] {
	return some(key, func(*struct{}, fact.Origin) *Role { return nil }).common()
}
