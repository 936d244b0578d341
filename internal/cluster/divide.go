package cluster

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Divide sorts reads into clusters as Split does, and gives each Terraform plan to the cluster that it names.
// live is the name of the cluster that was read live, or "".
func Divide(reads snapshot.Reads, want, live string) ([]Part, error) {
	var plans []*iac.Plan
	others := slices.Clone(reads)
	for i, read := range reads {
		if own := iac.Plans.ReadIn(read); slices.ContainsFunc(own, func(p *iac.Plan) bool { return p.Mode == snapshot.Changes }) {
			plans, others[i] = append(plans, own...), read.Blank()
		}
	}
	if len(plans) == 0 {
		return Split(reads, want)
	}
	parts, err := Split(others, "")
	if err != nil {
		return nil, err
	}
	shared := xslices.Without(others, func(r *snapshot.Read) bool { _, account, _ := sortRead(r); return account == nil })
	observed := observedNames(parts, live)
	if err := requireOwnCluster(plans, observed); err != nil {
		return nil, err
	}
	// A plan that names no cluster comes last, so that it finds those of the others.
	slices.SortStableFunc(plans, func(a, b *iac.Plan) int { return min(len(b.Cluster), 1) - min(len(a.Cluster), 1) })
	for _, plan := range plans {
		read := &snapshot.Read{Source: plan.From.Source}
		read.Add(iac.Plans, plan)
		joined := false
		for i := range parts {
			isOnlyOne := len(parts) == 1 && parts[i].Name == "" && (want == "" || want == plan.Cluster)
			if plan.Cluster == "" || plan.Cluster == parts[i].Name || isOnlyOne {
				parts[i].Reads, joined = append(slices.Clip(parts[i].Reads), read), true
				if plan.Cluster != "" {
					parts[i].Name = plan.Cluster
				}
			}
		}
		if !joined {
			parts = append(parts, Part{Name: plan.Cluster, Reads: append(accountOnly(shared), read)})
		}
	}
	return choose(parts, want)
}

func accountOnly(reads snapshot.Reads) (account snapshot.Reads) {
	for _, read := range reads {
		_, own, _ := sortRead(read)
		account = append(account, own)
	}
	return account
}

// observedNames gives the parts the names that their own objects tell, and returns them. A tag alone makes no cluster.
func observedNames(parts []Part, live string) (names []string) {
	for i, part := range parts {
		hasObjects := slices.ContainsFunc(part.Reads, func(r *snapshot.Read) bool {
			return slices.ContainsFunc(
				slices.Concat(r.Records[kube.Nodes], r.Records[kube.Services], r.Records[kube.Pods], r.Records[kube.Deployments]),
				func(r snapshot.Record) bool { return !snapshot.IsProposed(r) },
			)
		})
		if part.Name == "" && hasObjects {
			s := present(onlyKinds(part.Reads, kube.Nodes, kube.Deployments, kube.Services, logs.Lines, aws.Instances))
			witnesses, _ := collectVotes(s)
			parts[i].Name = witnesses.nodes.most().Or("")
			if parts[i].Name == "" && len(parts) == 1 {
				parts[i].Name = live
			}
		}
		if parts[i].Name != "" {
			names = append(names, parts[i].Name)
		}
	}
	return names
}

func requireOwnCluster(plans []*iac.Plan, observed []string) error {
	for _, own := range xslices.GroupBy(plans, func(p *iac.Plan) string { return p.From.Source }) {
		var named []string
		for _, plan := range own {
			if plan.Cluster != "" {
				named = append(named, plan.Cluster)
			}
		}
		if len(named) > 0 && len(observed) > 0 &&
			!slices.ContainsFunc(named, func(name string) bool { return slices.Contains(observed, name) }) {
			return fmt.Errorf(
				"%s is a plan for cluster %s, and the other input is of %s; check the plan alone, or with its own cluster",
				own[0].From.Source,
				prose.List(named),
				prose.List(observed),
			)
		}
	}
	return nil
}
