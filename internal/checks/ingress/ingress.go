// Package ingress holds the checks on Ingresses and their certificates.
package ingress

import (
	"encoding/json"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "ingress"

// Checks lists the topic's checks.
var Checks = []*check.Check{challengeBlocked, classUnserved, groupConflict}

func needs(kinds ...snapshot.Kind) []snapshot.Kind {
	return append(kinds, kube.Ingresses, kube.IngressClasses, kube.DaemonSets, kube.ServerVersions)
}

type object = map[string]any

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it holds only maps, lists and strings
	return string(text)
}
