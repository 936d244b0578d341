package aws

import (
	"slices"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// UpdateIDs holds the ids of the cluster's own updates, and Updates those that were described. A node group's look the same.
var (
	UpdateIDs = define(Type{
		ID: "update-ids", Name: "the list of the cluster's updates", Scope: snapshot.InCluster,
		Commands: once("eks list-updates").inCluster("--name"),
	}, all("updateIds", listedUpdate).common())
	Updates = define(Type{
		ID: "updates", Name: "the cluster's updates", Scope: snapshot.InCluster,
		Commands: byKey("eks describe-update", "--update-id").from("eks list-updates", "updateIds").inCluster("--name"),
	}, object("update", updateFromAPI).common())
)

// An Update is one change that EKS has made to a cluster. Created is when it began.
type Update struct {
	Resource
	// Version is the one that it brought the cluster to. It is "" unless it is a successful update of the version.
	Version string `json:"Version"`
}

func listedUpdate(id *string, from fact.Origin) *Resource { return new(named(id, nil, from)) }

func updateFromAPI(in *ekstypes.Update, from fact.Origin) *Update {
	if in.Type == "" || in.Status == "" {
		return nil // other tools have an "update" with an id
	}
	update := &Update{Resource: named(in.Id, in.CreatedAt, from)}
	i := slices.IndexFunc(in.Params, func(p ekstypes.UpdateParam) bool { return p.Type == ekstypes.UpdateParamTypeVersion })
	if i >= 0 && in.Type == ekstypes.UpdateTypeVersionUpdate && in.Status == ekstypes.UpdateStatusSuccessful {
		update.Version = text(in.Params[i].Value)
	}
	return update
}
