// Package change holds the checks that exist only for what is proposed.
package change

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const topic = check.ChangeTopic

// Checks lists the topic's checks.
var Checks = []*check.Check{replacesCluster, closesEndpoint, duplicatesRule, specSubnetConflict}

const clusterType = "aws_eks_cluster"

// plans returns Terraform's, and leaves out states and installers' files.
func plans(s *snapshot.Snapshot) (all []*iac.Plan) {
	for _, plan := range iac.Plans.Of(s).Seen() {
		if plan.Stance == snapshot.Changes {
			all = append(all, plan)
		}
	}
	return all
}
