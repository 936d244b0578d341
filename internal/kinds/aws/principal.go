package aws

import (
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Principals is the kind of Principal.
var Principals = define(Type{
	ID: "principals", Name: "the list of access entries", Scope: snapshot.InCluster,
	Commands: once("eks list-access-entries").inCluster(clusterFlag),
}, all("accessEntries", principalFromAPI).common())

// A Principal is one line in the list of a cluster's access entries. Its ID is its ARN.
type Principal struct{ Resource }

func principalFromAPI(arn *string, from fact.Origin) *Principal {
	return &Principal{Resource: Resource{ID: *arn, From: from}}
}
