// Package ingress holds the checks on ingress.
package ingress

import "github.com/kubeseam/kubeseam/internal/check"

// Checks lists the topic's checks.
var Checks = []*check.Check{}
