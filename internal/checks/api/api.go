// Package api holds the checks on how the API server is reached, and by whom.
package api

import (
	"embed"

	"github.com/kubeseam/kubeseam/internal/check"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic("api", pages, addressMismatch, certNameMissing, kubeconfigStale, adminLockout)
