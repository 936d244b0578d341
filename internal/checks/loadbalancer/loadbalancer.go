// Package loadbalancer holds the checks on Services' and Ingresses' load balancers.
package loadbalancer

import (
	"embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic("loadbalancer", pages,
	zoneMissing,
	subnetDiscovery,
	publicInPrivateSubnet,
	internalInPublicSubnet,
	AnnotationIgnored,
	ReferenceUnusable,
	unowned,
	noTargets,
	TargetTypeMismatch,
	healthCheckMismatch,
	backendProtocolMismatch,
	hairpin,
	ClusterTagAmbiguous,
	sharedSubnetDeletable,
)

// ownerName returns the owner as a sentence names it.
func ownerName(r *lbowner.Request) string {
	if r.Owner == lbowner.AutoMode {
		return r.Controller.Name
	}
	return "the " + r.Controller.Name
}

// ownerEvidence shows whose rules were applied, if there is a release to name.
func ownerEvidence(r *lbowner.Request) fact.EvidenceList {
	if r.Owner == lbowner.Undecided || r.Owner == lbowner.Outside || r.Controller.VersionFrom.Source == "" {
		return nil
	}
	return fact.EvidenceList{r.Controller.Evidence()}
}

// said returns what a controller logged or reported on a topic about the subjects. It takes the
// first such line: each retry may name another instance, and the report should not change with it.
func said(s *snapshot.Snapshot, subjects subject.Refs, topics ...logs.Topic) fact.EvidenceList {
	var first *logs.Line
	for _, ref := range subjects {
		for _, line := range kube.LinesAbout(s, ref) {
			if slices.Contains(topics, line.Topic) && (first == nil || line.First.Before(first.First)) {
				first = line
			}
		}
	}
	if first == nil {
		return nil
	}
	return fact.EvidenceList{quote(first), first.Dated()}
}

func quote(line *logs.Line) fact.Evidence {
	return fact.Shows("the controller said", line.Text, line.From).
		About(aws.SecurityGroups.Refs(line.Groups...)...).
		About(aws.Instances.Ref(line.Resource))
}

var subnetTagSettings = check.InTerraform(
	`in tags, give one public subnet of each zone "kubernetes.io/role/elb" = "1", one private subnet "kubernetes.io/role/internal-elb" = "1", `+
		`and both "kubernetes.io/cluster/NAME" = "shared".`,
	"aws_subnet",
	"aws_ec2_tag",
)
