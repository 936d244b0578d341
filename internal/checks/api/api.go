// Package api holds the checks on how the API server is reached, and by whom.
package api

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "api"

// Checks lists the topic's checks.
var Checks = []*check.Check{addressMismatch, certNameMissing, kubeconfigStale, adminLockout}

var addressNeeds = slices.Concat(hosts.Needs, []*snapshot.Kind{
	snapshot.Kubeconfigs, snapshot.Joins, snapshot.Certificates, snapshot.EndpointSlices, snapshot.Endpoints,
})
