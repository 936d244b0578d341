package aws

import (
	"slices"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AccessPolicies is the kind of EntryPolicies.
var AccessPolicies = define(Type{
	ID: "access-policies", Name: "the entries' access policies", Scope: snapshot.InCluster,
	Commands: byKey("eks list-associated-access-policies", "--principal-arn").
		from("eks list-access-entries", "accessEntries").inCluster(clusterFlag),
	Terraform: conversions{"aws_eks_access_policy_association": accessPolicyFromPlan},
	Pieces:    snapshot.PieceNames{"policy-piece": PolicyPiece{}},
}, object("associatedAccessPolicies", AccessPoliciesFromAPI).
	decisive("associatedAccessPolicies").flat())

// EntryPolicies are the access policies of the entry with the same ID.
type EntryPolicies struct {
	Resource
	Cluster string `json:"Cluster"`
	// ClusterWide holds the names of those that are not limited to namespaces.
	ClusterWide []string `json:"ClusterWide"`
	// Partial is set if a further page was not read.
	Partial bool `json:"Partial"`
}

// ClusterName returns Cluster.
func (p *EntryPolicies) ClusterName() string { return p.Cluster }

// MakeAdmin reports whether one of the policies is an admin's for the whole cluster.
func (p *EntryPolicies) MakeAdmin() bool {
	return slices.Contains(p.ClusterWide, "AmazonEKSClusterAdminPolicy") || slices.Contains(p.ClusterWide, "AmazonEKSAdminPolicy")
}

// AccessPoliciesReply is the reply of ListAssociatedAccessPolicies.
type AccessPoliciesReply struct {
	ClusterName, PrincipalArn, NextToken *string
	AssociatedAccessPolicies             []ekstypes.AssociatedAccessPolicy
}

// AccessPoliciesFromAPI converts what the API gives.
func AccessPoliciesFromAPI(in *AccessPoliciesReply, from fact.Origin) *EntryPolicies {
	policies := &EntryPolicies{
		Resource: named(in.PrincipalArn, nil, from), Cluster: text(in.ClusterName), Partial: text(in.NextToken) != "",
	}
	for _, policy := range in.AssociatedAccessPolicies {
		if value(policy.AccessScope).Type == ekstypes.AccessScopeTypeCluster {
			policies.ClusterWide = append(policies.ClusterWide, NameInARN(text(policy.PolicyArn)))
		}
	}
	return policies
}

func accessPolicyFromPlan(v terraform.Values) pieces {
	policy := PolicyPiece{
		Cluster:   v.Cluster(),
		Principal: v.ID("principal_arn", terraform.Role),
		Policy:    NameInARN(v.Text("policy_arn")),
		From:      v.From(),
	}
	scope := v.Block("access_scope").Text("type")
	switch {
	case policy.Principal == terraform.AfterApply || policy.Policy == terraform.AfterApply || scope == terraform.AfterApply:
		return pieces{v.UnresolvedIn(Principals, "principal_arn or policy_arn")}
	case scope == "cluster":
		return pieces{policy}
	}
	return nil
}

// A PolicyPiece is an access policy that holds for the whole cluster.
type PolicyPiece struct {
	snapshot.Part
	Cluster   string      `json:"Cluster"`
	Principal string      `json:"Principal"`
	Policy    string      `json:"Policy"`
	From      fact.Origin `json:"From"`
}

// Target returns the id of the resource that it changes.
func (p PolicyPiece) Target() string { return p.Principal }

// Put implements snapshot.Piece.
func (p PolicyPiece) Put(d *snapshot.Draft) {
	if _, read := AccessPolicies.Find(d.Snapshot, p.Principal); !read {
		d.Put(AccessPolicies, &EntryPolicies{
			Resource: Resource{ID: p.Principal, From: p.From}, Cluster: p.Cluster, Partial: true,
		})
	}
	if policies, ok := AccessPolicies.Edit(d, p.Principal); ok {
		policies.ClusterWide = xslices.AppendNew(policies.ClusterWide, p.Policy)
	}
}

// Take implements snapshot.Piece.
func (p PolicyPiece) Take(d *snapshot.Draft) {
	if policies, ok := AccessPolicies.Edit(d, p.Principal); ok {
		policies.ClusterWide = xslices.Remove(policies.ClusterWide, p.Policy)
	}
}
