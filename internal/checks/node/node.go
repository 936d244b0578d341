// Package node holds the checks on nodes and what runs on each of them.
package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = "node"

// Checks lists the topic's checks.
var Checks = []*check.Check{providerIDMissing, versionSkew, vpcDNSDisabled}

// examples is how many nodes of one finding are shown as evidence. All are its subjects.
const examples = 3

func subjectOf(node *snapshot.Node) string { return "node/" + node.Name }
