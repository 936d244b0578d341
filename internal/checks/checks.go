// Package checks lists every check.
package checks

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/api"
	"github.com/kubeseam/kubeseam/internal/checks/change"
	"github.com/kubeseam/kubeseam/internal/checks/controller"
	"github.com/kubeseam/kubeseam/internal/checks/health"
	"github.com/kubeseam/kubeseam/internal/checks/identity"
	"github.com/kubeseam/kubeseam/internal/checks/ingress"
	"github.com/kubeseam/kubeseam/internal/checks/loadbalancer"
	"github.com/kubeseam/kubeseam/internal/checks/network"
	"github.com/kubeseam/kubeseam/internal/checks/node"
	"github.com/kubeseam/kubeseam/internal/checks/storage"
)

// All returns the checks, topic by topic.
func All() []*check.Check {
	return slices.Concat(
		loadbalancer.Checks,
		node.Checks,
		api.Checks,
		network.Checks,
		identity.Checks,
		ingress.Checks,
		storage.Checks,
		health.Checks,
		controller.Checks,
		change.Checks,
	)
}
