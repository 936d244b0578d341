// Package api holds the checks on how the API server is reached, and by whom.
package api

import "github.com/kubeseam/kubeseam/internal/check"

const topic = "api"

// Checks lists the topic's checks.
var Checks = []*check.Check{addressMismatch, certNameMissing, kubeconfigStale, adminLockout}
