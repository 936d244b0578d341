// Package ingress holds the checks on Ingresses, Gateways and routes: who serves them, their backends and their certificates.
package ingress

import (
	"embed"

	"github.com/kubeseam/kubeseam/internal/check"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic("ingress", pages, challengeBlocked, classUnserved, groupConflict, backendMissing, gatewayUnserved)

type object = map[string]any
