// Package network holds the checks on network.
package network

import "github.com/kubeseam/kubeseam/internal/check"

// Checks lists the topic's checks.
var Checks = []*check.Check{}
