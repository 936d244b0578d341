// Package balancers lists the load balancers that a check has to judge, for the topics that need them.
package balancers

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Requests lists the requests for load balancers of AWS's.
func Requests(p *check.Pass) check.Subjects[*lbowner.Request] {
	s := p.Snapshot
	return check.Subjects[*lbowner.Request]{
		All:  xslices.Filter(lbowner.Requests(s), func(r *lbowner.Request) bool { return r.IsAWS() && p.Selects(r.Subjects...) }),
		Refs: func(r *lbowner.Request) subject.Refs { return r.Subjects },
		Rest: check.All(UnlistedServices(s), UnlistedIngresses(s), check.Unlisted(lbowner.UnlistedGateways(s)...)),
	}
}

// UnlistedServices is the verdict on the Services that were not read.
func UnlistedServices(s *snapshot.Snapshot) check.Verdict {
	if len(kube.Services.Seen(s)) == 0 { // load balancers' tags stand in for some Services, and never for all
		return check.Unknown(kube.Services.Unlisted(s))
	}
	return check.Unlisted(kube.Services.Unlisted(s))
}

// UnlistedIngresses is the verdict on the Ingresses that were not read, and that one of AWS's controllers may serve.
func UnlistedIngresses(s *snapshot.Snapshot) check.Verdict {
	switch {
	case lbowner.HasUnattributedALB(s): // it outlasts its controller
		return check.Unknown(kube.Ingresses.Unlisted(s))
	case controllers.LoadBalancer(s)[0].Installed.IsAbsent() && controllers.HasAutoMode(s).Is(false) &&
		(aws.Balancers.Unlisted(s) == nil || !controllers.MayBeOnAWS(s)):
		return check.Skip()
	}
	return check.Unlisted(kube.Ingresses.Unlisted(s))
}

// BoundRequests is Requests for the checks that also judge load balancers made elsewhere, which only bindings show.
func BoundRequests(p *check.Pass) check.Subjects[*lbowner.Request] {
	requests := Requests(p)
	if !controllers.LoadBalancer(p.Snapshot)[0].Installed.IsAbsent() {
		requests.Rest.Add(check.Unlisted(kube.Bindings.Unlisted(p.Snapshot)))
	}
	return requests
}

// EachPool returns a Check.Run that judges every target group and classic load balancer in use.
func EachPool(judge func(*snapshot.Snapshot, *lbowner.Request, *targets.Pool) check.Verdict) func(*check.Pass) check.Verdict {
	return func(p *check.Pass) check.Verdict {
		return BoundRequests(p).Judge(p, func(s *snapshot.Snapshot, r *lbowner.Request) check.Verdict {
			pools := targets.PoolsOf(s, r)
			verdict := check.Unknown(pools.Gap)
			for _, pool := range pools.All {
				if pool.Backend == nil || p.Selects(pool.Backend.Subject) {
					verdict.Add(judge(s, r, pool))
				}
			}
			return verdict
		})
	}
}
