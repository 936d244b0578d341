package aws

import (
	"slices"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// AddOns is the kind of AddOn.
var AddOns = define(Type{
	ID: "add-ons", Name: "EKS add-ons", Subject: "addon", Scope: snapshot.InCluster,
	Pieces: snapshot.PieceNames{"add-on-request": AddOnRequest{}},
	Commands: slices.Concat(
		once("eks list-addons").inCluster(clusterFlag),
		forEach("eks describe-addon", "--addon-name").from("eks list-addons", "addons").inCluster(clusterFlag),
	),
}, all("addons", listedAddOn).common().ifEmpty(), object("addon", addOnFromAPI).common())

// An AddOn is one of EKS. Its ID is its name.
type AddOn struct {
	Resource
	// Cluster is "" if the add-on was only listed.
	Cluster string                 `json:"Cluster"`
	Status  snapshot.Added[Status] `json:"Status"`
	// Version is "" if it was only listed, or is not known until a plan is applied.
	Version snapshot.Added[string] `json:"Version"`
}

// ClusterName returns Cluster.
func (a *AddOn) ClusterName() string { return a.Cluster }

// Merge keeps an add-on's own reply over its line in the list.
func (a *AddOn) Merge(earlier snapshot.Record) snapshot.Record {
	if a.Cluster == "" {
		return earlier
	}
	return a
}

func listedAddOn(name *string, from fact.Origin) *AddOn {
	return &AddOn{Resource: named(name, nil, from), Version: snapshot.Keep("")}
}

func addOnFromAPI(in *ekstypes.Addon, from fact.Origin) *AddOn {
	addOn := &AddOn{
		Resource: named(in.AddonName, in.CreatedAt, from), Cluster: text(in.ClusterName),
		Version: snapshot.Keep(text(in.AddonVersion)),
		Status: statusOf(in.Status, value(in.Health).Issues, func(i ekstypes.AddonIssue) Issue {
			return newIssue(i.Code, i.Message, i.ResourceIds)
		}),
	}
	addOn.Tags = kube.OnlyIgnoreKey(in.Tags)
	return addOn
}
