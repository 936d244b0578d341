// Package change holds the checks that exist only for what is proposed.
package change

import (
	"embed"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

//go:embed *.md
var pages embed.FS

// Checks lists the topic's checks.
var Checks = check.Topic(check.ChangeTopic, pages, replacesCluster, closesEndpoint, duplicatesRule, specSubnetConflict,
	planRejected, destroyBlocked, apiVersionRemoved, drainBlocked)

const clusterType = "aws_eks_cluster"

func eachPlan(judge func(*snapshot.Snapshot, *iac.Plan) check.Verdict) func(*check.Pass) check.Verdict {
	return func(p *check.Pass) check.Verdict {
		return check.ForEach(iac.Changing(p.Snapshot), func(plan *iac.Plan) check.Verdict { return judge(p.Snapshot, plan) })
	}
}

func plannedResources(p *check.Pass) (list check.Subjects[*terraform.Managed]) {
	for _, plan := range iac.Changing(p.Snapshot) {
		list.All = append(list.All, plan.Resources...)
	}
	list.Refs = func(r *terraform.Managed) subject.Refs { return subject.List(r.Subject()) }
	return list
}
