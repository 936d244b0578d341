// Package health holds the checks on whether things work, whatever the cause. They keep a broken cluster from being reported
// as clean.
package health

import (
	"embed"

	"github.com/kubeseam/kubeseam/internal/check"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic("health", pages, componentDown, fitsNoNode, needUnmet, failureUnexplained)
