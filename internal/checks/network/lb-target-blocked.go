package network

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/checks/loadbalancer"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/model/fleets"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/lbpaths"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var targetBlocked = &check.Check{
	Name:       "lb-target-blocked",
	Title:      "A security group or a network ACL keeps a load balancer from its targets",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{fleets.Needs, targets.PoolNeeds},
	Hops:       hop.SecurityGroups | hop.NetworkACL | hop.Routes,
	AffectedBy: []edit.Kind{edit.Rule, edit.Annotation},
	Lines: check.Explains("Target.Timeout: Request timed out", `Target\.Timeout`, `Request timed out`).
		Or("504 Gateway Time-out", `504 Gateway Time-?out`).
		Or("Target.FailedHealthChecks", `Target\.FailedHealthChecks`, `Health checks failed`, `failed at least the UnhealthyThreshold`),
	Terraform: filterSettings,
	Run:       balancers.EachPool(judgePaths),
}

func judgePaths(s *snapshot.Snapshot, r *lbowner.Request, pool *targets.Pool) check.Verdict {
	subjects := r.Subjects
	if pool.Backend != nil {
		subjects = subject.List(pool.Backend.Subject)
	}
	if r.Gateway != nil { // its security groups are the Gateway's, and no route's
		subjects = xslices.AppendNew(subjects, r.Gateway.Subject())
	}
	paths, gap := lbpaths.Of(s, pool)
	verdict := check.Unknown(gap)
	for _, path := range paths {
		verdict.Add(judgePath(s, r, pool, path, subjects))
	}
	return verdict.About(subjects...)
}

func judgePath(
	s *snapshot.Snapshot,
	r *lbowner.Request,
	pool *targets.Pool,
	path lbpaths.Path,
	subjects subject.Refs,
) check.Verdict {
	answer := path.Answer(s)
	managed := pool.Backend != nil && pool.Backend.ManagesRules.Is(true)
	if path.Proven && !answer.Allowed.IsKnown() {
		return check.OK()
	}
	if answer.IsRefused() && managed && answer.Refusal().ACL == nil {
		if pool.IsOutdated(s) {
			return check.OK() // its controller writes the rule for the new port
		}
		if gap := pool.Registered.Gap(); gap != nil {
			return check.Unknown(gap) // its controller writes rules only for the targets that it registers
		}
		created := pool.Balancer.Created
		if binding := pool.Backend.Binding; binding != nil {
			created = binding.Created
		}
		if young := s.Clock.IsYoung(pool.Balancer.Created, created); !young.Is(false) {
			return check.OK().Unless(young.Gap()) // its controller has yet to write the rule
		}
	}
	fault := check.Fault{
		Cause: pool.Balancer.Name,
		Summary: "Load balancer " + pool.Balancer.Name +
			" cannot reach some of its targets, so requests and health checks time out.",
		Examples:  one(fact.Shows(path.Purpose+" of "+pool.Name(), path.Port.String(), pool.From())),
		SymptomOf: loadbalancer.ClusterTagAmbiguous.On(slices.Concat(subjects, r.Subjects)...),
	}
	if b := pool.Backend; b != nil && b.ManagesRules.Is(false) && answer.IsRefused() && answer.Refusal().ACL == nil {
		fault.Why = "The " + cmp.Or(r.Controller.Name,
			"controller") + " writes no rule for these targets, as when the load balancer is given security groups of its own."
		if b.Route != nil {
			fault.Why += " It does if the Gateway's LoadBalancerConfiguration has manageBackendSecurityGroupRules: true."
		}
	}
	for _, step := range answer.Steps {
		if step.Refuses() {
			fault.Hops |= step.Gate.Hop()
		}
	}
	return refusal.JudgeAnswer(s, answer, fault)
}
