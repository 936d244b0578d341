// Package checks lists every check.
package checks

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/api"
	"github.com/kubeseam/kubeseam/internal/checks/loadbalancer"
	"github.com/kubeseam/kubeseam/internal/checks/node"
)

// All returns the checks, topic by topic.
func All() []*check.Check { return slices.Concat(loadbalancer.Checks, node.Checks, api.Checks) }
