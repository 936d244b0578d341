// Package storage holds the checks on storage.
package storage

import "github.com/kubeseam/kubeseam/internal/check"

// Checks lists the topic's checks.
var Checks = []*check.Check{}
