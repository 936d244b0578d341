package terraform

import (
	"cmp"
	"strings"
	"time"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/aws"
)

func identityTypes() map[string]conversion {
	return map[string]conversion{
		"aws_iam_role": convertRole, "aws_iam_instance_profile": convertInstanceProfile, "aws_iam_openid_connect_provider": convertProvider,
		"aws_eks_access_entry": convertAccessEntry, "aws_eks_access_policy_association": convertPolicy,
		"aws_eks_pod_identity_association": convertAssociation,
	}
}

func roleARN(v values) string {
	return cmp.Or(v.known("arn"), v.w.account+":role"+cmp.Or(v.known("path"), "/")+strings.ReplaceAll(v.named("name"), "/", "_"))
}

// created matters where a role is made again after its access entry.
func (v values) created(key string) time.Time {
	if v.isNew() {
		return v.w.at
	}
	created, _ := time.Parse(time.RFC3339, v.known(key)) // without it no order is assumed
	return created
}

func roleOf(v values) *snapshot.Role {
	arn := roleARN(v)
	return &snapshot.Role{
		Resource: snapshot.Resource{ID: snapshot.NameInARN(arn), Created: v.created("create_date"), From: v.from()},
		ARN:      arn, Trust: aws.ConvertPolicy(v.known("assume_role_policy")),
	}
}

func convertRole(v values) pieces { return pieces{whole(snapshot.Roles, roleOf(v))} }

func convertInstanceProfile(v values) pieces {
	profile := &snapshot.InstanceProfile{Resource: snapshot.Resource{ID: v.named("name"), From: v.from()}, ARN: v.known("arn")}
	switch role := v.id("role", roles); {
	case role == snapshot.AfterApply:
		return pieces{v.doubt(snapshot.InstanceProfiles, "role", profile.ID)}
	case role != "":
		profile.Role = &snapshot.Role{Resource: snapshot.Resource{ID: snapshot.NameInARN(role), From: v.from()}}
		if strings.HasPrefix(role, "arn:") {
			profile.Role.ARN = role
		}
	}
	return pieces{whole(snapshot.InstanceProfiles, profile)}
}

func convertProvider(v values) pieces {
	host := strings.TrimPrefix(v.known("url"), "https://")
	if host == "" {
		return pieces{v.doubt(snapshot.OIDCProviders, "url")}
	}
	return pieces{whole(snapshot.OIDCProviders, &snapshot.OIDCProvider{
		Resource: snapshot.Resource{ID: host, From: v.from()}, ARN: cmp.Or(v.known("arn"), v.w.account+":oidc-provider/"+host),
		Audiences: v.texts("client_id_list"), Described: !v.isPending("client_id_list"),
	})}
}

func convertAccessEntry(v values) pieces {
	principal := snapshot.Resource{ID: v.id("principal_arn", roles), Created: v.created("created_at"), From: v.from()}
	if principal.ID == snapshot.AfterApply {
		return pieces{v.doubt(snapshot.Principals, "principal_arn")}
	}
	entry := &snapshot.AccessEntry{Resource: principal, Cluster: v.cluster(), Type: cmp.Or(v.known("type"), "STANDARD"), Username: v.known("user_name")}
	// A null in the module's own expression leaves these to EKS too.
	if !v.isUnknown("kubernetes_groups") || !v.isPending("kubernetes_groups") {
		entry.Groups = v.texts("kubernetes_groups")
	}
	if entry.Type != "STANDARD" && entry.Username == "" {
		entry = snapshot.NodeEntry(principal, entry.Cluster, entry.Type)
	}
	return pieces{
		whole(snapshot.AccessEntries, entry), whole(snapshot.Principals, &snapshot.Principal{Resource: principal}),
		whole(snapshot.AccessPolicies, &snapshot.EntryPolicies{Resource: principal, Cluster: entry.Cluster, Partial: !v.isNew() || v.w.partial}),
	}
}

func convertPolicy(v values) pieces {
	policy := snapshot.PolicyPiece{Cluster: v.cluster(), Principal: v.id("principal_arn", roles), Policy: snapshot.NameInARN(v.text("policy_arn")), From: v.from()}
	scope := v.block("access_scope").text("type")
	switch {
	case policy.Principal == snapshot.AfterApply || policy.Policy == snapshot.AfterApply || scope == snapshot.AfterApply:
		return pieces{v.doubt(snapshot.Principals, "principal_arn or policy_arn")}
	case scope == "cluster":
		return pieces{policy}
	}
	return nil
}

func convertAssociation(v values) pieces {
	association := &snapshot.Association{
		Resource: snapshot.Resource{ID: v.text("namespace") + "/" + v.text("service_account"), From: v.from()},
		Cluster:  v.cluster(), AssociationID: v.named("association_id"), Role: v.id("role_arn", roles),
	}
	if strings.Contains(association.ID+association.Role, snapshot.AfterApply) {
		return pieces{v.doubt(snapshot.Associations, "service_account or role_arn", association.ID)}
	}
	return pieces{whole(snapshot.Associations, association)}
}
