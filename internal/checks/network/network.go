// Package network holds the checks on what may reach what, and on addresses.
package network

import (
	"embed"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic(
	"network",
	pages,
	targetBlocked,
	nodeToNodeBlocked,
	webhookUnreachable,
	dependencyUnreachable,
	apiUnreachable,
	noEgress,
	subnetExhausted,
	maxPodsOverCapacity,
	cidrOverlap,
	cniMissing,
	eniConfigMissing,
	kubeletUnreachable,
	policyBlocked,
)

// nodeFleets lists the subjects of a check on the nodes' place in the VPC.
func nodeFleets(p *check.Pass) check.Subjects[*fleets.Fleet] {
	list := check.Subjects[*fleets.Fleet]{Refs: (*fleets.Fleet).Subjects}
	if controllers.MayBeOnAWS(p.Snapshot) {
		nodes := fleets.OfNodes(p.Snapshot)
		list.All = nodes.All
		list.Rest = check.All(
			check.Unlisted(hosts.ManagedLists(p.Snapshot)...),
			check.Unknown(nodes.Gap).About(nodes.Unplaced...),
		)
	}
	return list
}

var filterSettings = check.InTerraform("keep or add a rule for the port and the peer shown above.", "aws_security_group_rule", "aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule", "aws_security_group").
	InModule("add the port and the peer shown above to node_security_group_additional_rules, or for the control plane's group to {security_group_additional_rules}.").
	Since(18, "node_security_group_additional_rules", "The module's own rules admit little: between nodes DNS and, since version 19, TCP from 1025 on, and from the control plane a few ports of webhooks.").
	Or("keep or add an entry for the ports and the peer shown above, numbered before any that denies them.", "aws_network_acl_rule", "aws_network_acl", "aws_default_network_acl")

func one(evidence fact.Evidence) fact.EvidenceList { return fact.EvidenceList{evidence} }
