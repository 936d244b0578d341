// Package ingress holds the checks on Ingresses and their certificates.
package ingress

import "github.com/kubeseam/kubeseam/internal/check"

const topic = "ingress"

// Checks lists the topic's checks.
var Checks = []*check.Check{challengeBlocked, classUnserved, groupConflict}

type object = map[string]any
