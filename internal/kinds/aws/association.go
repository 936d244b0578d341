package aws

import (
	"slices"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Associations is the kind of Association.
var Associations = define(Type{
	ID: "associations", Name: "Pod Identity associations", Scope: snapshot.InCluster,
	Commands: slices.Concat(
		once("eks list-pod-identity-associations").inCluster(clusterFlag),
		forEach("eks describe-pod-identity-association", "--association-id").
			from("eks list-pod-identity-associations", "associations[].associationId").inCluster(clusterFlag),
	),
	Terraform: conversions{"aws_eks_pod_identity_association": associationFromPlan},
}, all("associations", AssociationFromAPI).common(), object("association", AssociationFromAPI).common())

// An Association is one of EKS Pod Identity. Its ID is its ServiceAccount's key.
type Association struct {
	Resource
	Cluster       string `json:"Cluster"`
	AssociationID string `json:"AssociationID"`
	// Role is its ARN. It is "", and Created zero, if the association was only listed.
	Role string `json:"Role"`
	// Untagged is set if its session tags are turned off.
	Untagged bool `json:"Untagged"`
	// Target is the ARN of the role that EKS assumes with Role, and hands to the pods in its place. It is "" for none.
	Target snapshot.Added[string] `json:"Target"`
	// Policy is its session policy, or nil.
	Policy snapshot.Added[*Policy] `json:"Policy"`
}

// ClusterName returns Cluster.
func (a *Association) ClusterName() string { return a.Cluster }

// Merge keeps an association's own reply over its line in the list.
func (a *Association) Merge(earlier snapshot.Record) snapshot.Record {
	if a.Role == "" && earlier.(*Association).AssociationID == a.AssociationID {
		return earlier
	}
	return a
}

// AssociationFromAPI also takes an element of the list, which has a subset of the fields.
func AssociationFromAPI(in *ekstypes.PodIdentityAssociation, from fact.Origin) *Association {
	association := &Association{
		Resource:      Resource{Created: value(in.CreatedAt), From: from},
		Cluster:       text(in.ClusterName),
		AssociationID: text(in.AssociationId),
		Role:          text(in.RoleArn),
		Untagged:      value(in.DisableSessionTags),
		Target:        snapshot.Keep(text(in.TargetRoleArn)),
		Policy:        snapshot.Keep(ParsePolicy(text(in.Policy))),
	}
	if in.Namespace != nil && in.ServiceAccount != nil {
		association.ID = *in.Namespace + "/" + *in.ServiceAccount
	}
	return association
}

func associationFromPlan(v terraform.Values) pieces {
	association := &Association{
		Resource: planned(v, v.Text("namespace")+"/"+v.Text("service_account")),
		Cluster:  v.Cluster(), AssociationID: v.Named("association_id"), Role: v.ID("role_arn", terraform.Role),
		Untagged: v.Is("disable_session_tags"), Policy: snapshot.Keep(documentIn(v)),
	}
	if strings.Contains(association.ID+association.Role, terraform.AfterApply) {
		return pieces{v.Unresolved("service_account or role_arn", association.ID)}
	}
	target := v.ID("target_role_arn", terraform.Role)
	if target == terraform.AfterApply || v.IsPending("disable_session_tags") {
		return pieces{v.Unresolved("target_role_arn or disable_session_tags", association.ID)}
	}
	association.Target = snapshot.Keep(target)
	return pieces{v.Whole(association)}
}
