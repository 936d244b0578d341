// Package api holds the checks on how the API server is reached, and by whom.
package api

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "api"

// Checks lists the topic's checks.
var Checks = []*check.Check{addressMismatch, certNameMissing, kubeconfigStale, adminLockout}

var addressNeeds = slices.Concat(hosts.Needs, []snapshot.Kind{
	machine.Kubeconfigs, machine.Joins, machine.Certificates, kube.EndpointSlices, kube.Endpoints,
})
