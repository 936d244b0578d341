// Package identity holds the checks on identity.
package identity

import "github.com/kubeseam/kubeseam/internal/check"

// Checks lists the topic's checks.
var Checks = []*check.Check{}
