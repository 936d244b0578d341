package aws

import (
	"cmp"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// AccessEntries is the kind of AccessEntry.
var AccessEntries = define(Type{
	ID:    "access-entries",
	Name:  "access entries",
	Scope: snapshot.InCluster,
	Commands: byKey("eks describe-access-entry", "--principal-arn").from("eks list-access-entries", "accessEntries").
		inCluster(clusterFlag),
	Terraform: conversions{"aws_eks_access_entry": accessEntryFromPlan},
}, object("accessEntry", accessEntryFromAPI).decisive("kubernetesGroups"))

// An AccessEntry maps an IAM principal, whose ARN is its ID, to a Kubernetes user.
type AccessEntry struct {
	Resource
	Cluster  string   `json:"Cluster"`
	Type     string   `json:"Type"`
	Username string   `json:"Username"`
	Groups   []string `json:"Groups"`
}

// ClusterName returns Cluster.
func (e *AccessEntry) ClusterName() string { return e.Cluster }

// NodeEntry returns an access entry with the user name and groups that EKS gives its type.
func NodeEntry(principal Resource, cluster, entryType string) *AccessEntry {
	entry := &AccessEntry{
		Resource: principal,
		Cluster:  cluster,
		Type:     entryType,
		Username: "system:node:{{SessionName}}",
		Groups:   []string{"system:nodes"},
	}
	if strings.HasPrefix(entryType, "EC2_") {
		entry.Username = "system:node:{{EC2PrivateDNSName}}"
	}
	if entryType == "EC2_WINDOWS" {
		entry.Groups = append(entry.Groups, "eks:kube-proxy-windows")
	}
	return entry
}

func accessEntryFromAPI(in *ekstypes.AccessEntry, from fact.Origin) *AccessEntry {
	return &AccessEntry{
		Resource: named(in.PrincipalArn, in.CreatedAt, from),
		Cluster:  text(in.ClusterName),
		Type:     strings.ToUpper(text(in.Type)),
		Username: text(in.Username),
		Groups:   in.KubernetesGroups,
	}
}

func accessEntryFromPlan(v terraform.Values) pieces {
	principal := Resource{ID: v.ID("principal_arn", terraform.Role), Created: createdFromPlan(v, "created_at"), From: v.From()}
	if principal.ID == terraform.AfterApply {
		return pieces{v.UnresolvedIn(Principals, "principal_arn")}
	}
	entry := &AccessEntry{
		Resource: principal,
		Cluster:  v.Cluster(),
		Type:     cmp.Or(v.Known("type"), "STANDARD"),
		Username: v.Known("user_name"),
	}
	// A null in the module's own expression leaves these to EKS too.
	if !v.IsUnknown("kubernetes_groups") || !v.IsPending("kubernetes_groups") {
		entry.Groups = v.Texts("kubernetes_groups")
	}
	if entry.Type != "STANDARD" && entry.Username == "" {
		entry = NodeEntry(principal, entry.Cluster, entry.Type)
	}
	return pieces{
		v.Whole(entry),
		Principals.Whole(&Principal{Resource: principal}),
		AccessPolicies.Whole(&EntryPolicies{
			Resource: principal, Cluster: entry.Cluster, Partial: !v.IsNew() || v.InPartialPlan(),
		}),
	}
}
