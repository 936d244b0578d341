// Package controller holds the checks on how the known controllers are set up.
package controller

import (
	"embed"

	"github.com/kubeseam/kubeseam/internal/check"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic("controller", pages, SettingMismatch, versionUnsupported, definitionMissing)
