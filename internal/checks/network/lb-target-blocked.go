package network

import (
	"cmp"
	_ "embed"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/lbpaths"
	"github.com/kubeseam/kubeseam/internal/model/targets"
)

//go:embed lb-target-blocked.md
var targetBlockedPage string

var targetBlocked = &check.Check{
	Name:     "lb-target-blocked",
	Topic:    topic,
	Title:    "A security group or a network ACL keeps a load balancer from its targets",
	Severity: check.Error,
	Needs:    slices.Concat(needs(aws.TargetHealth, aws.InstanceHealth), balancers.Needs, endpointNeeds),
	Lines: []check.Line{
		check.Explains("Target.Timeout: Request timed out", `Target\.Timeout`, `Request timed out`),
		check.Explains("504 Gateway Time-out", `504 Gateway Time-?out`),
		check.Explains("Target.FailedHealthChecks", `Target\.FailedHealthChecks`, `Health checks failed`, `failed at least the UnhealthyThreshold`),
	},
	Terraform: filterSettings,
	Page:      targetBlockedPage,
	Run:       checkTargets,
}

func checkTargets(p *check.Pass) {
	s := p.Snapshot
	for _, r := range balancers.BoundRequests(p) {
		pools := targets.PoolsOf(s, r)
		p.Lacks(r.Subjects, pools.Gap)
		for _, pool := range pools.All {
			subjects := r.Subjects
			if pool.Backend != nil {
				subjects = []string{pool.Backend.Subject}
			}
			paths, gap := lbpaths.Of(s, pool)
			p.Lacks(subjects, gap)
			for _, path := range paths {
				judgePath(p, r, pool, path, subjects)
			}
		}
	}
}

func judgePath(p *check.Pass, r *lbowner.Request, pool *targets.Pool, path lbpaths.Path, subjects []string) {
	s, answer := p.Snapshot, path.Answer(p.Snapshot)
	managed := pool.Backend != nil && pool.Backend.ManagesRules.Is(true)
	if path.Proven && !answer.Allowed.IsKnown() {
		p.OK()
		return
	}
	if answer.IsRefused() && managed && answer.Refusal().ACL == nil {
		created := pool.Balancer.Created
		if binding := pool.Backend.Binding; binding != nil {
			created = binding.Created
		}
		if young := s.Clock.IsYoung(pool.Balancer.Created, created); young.Is(true) || p.Lacks(subjects, young.Gap()) {
			p.OK() // its controller has yet to write the rule
			return
		}
	}
	report(p, path.Flow, answer, subjects, func() check.Fault {
		fault := check.Fault{
			Cause:    pool.Balancer.Name,
			Summary:  "Load balancer " + pool.Balancer.Name + " cannot reach some of its targets, so requests and health checks time out.",
			Examples: one(fact.Shows(path.Purpose+" of "+pool.Name(), path.Port.String(), pool.From())),
		}
		for _, subject := range slices.Concat(subjects, r.Subjects) {
			fault.SymptomOf = append(fault.SymptomOf, check.Link{Check: "sg-cluster-tag-ambiguous", Subject: subject})
		}
		if b := pool.Backend; b != nil && b.ManagesRules.IsKnown() && !managed && answer.Refusal().ACL == nil {
			fault.Why = "The " + cmp.Or(r.Controller.Name, "controller") + " writes no rule for these targets, as when the load balancer is given security groups of its own."
		}
		return fault
	})
}
