package failures

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/gateways"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// retryPeriod is a little more than the longest that the Load Balancer Controller waits before it tries again.
const retryPeriod = 20 * time.Minute

// OfRequest returns the failures of the Service, the Ingresses or the Gateway that ask for one load balancer.
func OfRequest(s *snapshot.Snapshot, r *lbowner.Request) (all []Object) {
	if !r.IsAWS() || r.Owner == lbowner.Outside {
		return nil
	}
	addresses := r.Addresses()
	for i, object := range r.Objects() {
		hasAddress := len(addresses[i]) > 0
		all = append(all, Object{r.Subjects[i], ofFront(s, r, r.Subjects[i], object, hasAddress)})
	}
	return all
}

// onRequest is Set.On without a copy of the subjects, which each member of an Ingress group would otherwise have of all.
func onRequest(hops hop.Set, r *lbowner.Request) hop.Scope {
	if len(r.Subjects) == 0 {
		return hops.On()
	}
	return hop.Scope{IDs: hops, Subjects: slices.Clip(r.Subjects)}
}

func ofFront(s *snapshot.Snapshot, r *lbowner.Request, ref subject.Ref, object *kube.Meta, hasAddress bool) Found {
	if object.Deleting || !object.Exists() {
		return Found{}
	}
	f := &Failure{
		Report: Report{Subject: ref, Reason: "no address", From: object.From}, Sort: NoAddress, IsOutage: true, Hop: hop.Balancer,
		Suspects: []hop.Scope{onRequest(making, r)}, Excuse: s.Clock.IsYoung(object.Created),
	}
	if r.Gateway == nil {
		f.Suspects = append(f.Suspects, onRequest(hop.Backend, r)) // a missing port stops an Ingress's build
	} else { // and one route's targets stop a Gateway's
		f.Suspects = append(
			f.Suspects,
			hop.Targets.On(xslices.Map(r.Backends, func(b *lbowner.Backend) subject.Ref { return b.Subject })...),
		)
	}
	if r.Owner != lbowner.Cloud {
		f.Suspects = append(f.Suspects, controller(s, kube.LoadBalancerController))
	}
	last, _ := xslices.First(
		kube.EventsOn(s, ref, object.UID, kube.ModelNotBuilt, kube.ModelNotApplied, kube.SyncFailed, kube.Reconciled),
	)
	hasFailed := last != nil && last.Says().Reason != kube.Reconciled
	switch {
	case !hasAddress && hasFailed:
		f.Report = ofEvent(last)
	case !hasAddress && r.Gateway != nil && r.Gateway.Accepted.IsFalse():
		f.Report = ReportOnCondition(ref, r.Gateway.Accepted, object.From)
	case !hasAddress && r.Owner == lbowner.Undecided:
		return Found{Gap: r.Gap}
	case !hasAddress && r.Controller != nil && r.Controller.Installed.Gap() != nil: // it may be nobody's
		return Found{Gap: r.Controller.Installed.Gap()}
	case !hasAddress && r.Gateway != nil && gateways.ServingOf(s, r.Gateway).Gap != nil:
		return Found{Gap: gateways.ServingOf(s, r.Gateway).Gap}
	case !hasAddress && r.Owner == lbowner.AutoMode && controllers.HasAutoMode(s).Gap() != nil:
		return Found{Gap: controllers.HasAutoMode(s).Gap()}
	case !hasAddress:
	// The cloud controller's word that it has succeeded since is not read.
	case hasFailed && last.Says().Reason != kube.SyncFailed && s.Clock.Now.Sub(last.Last) < retryPeriod:
		f.Report, f.Sort, f.IsOutage, f.Excuse = ofEvent(last), Unreconciled, false, s.Clock.IsYoung(object.Created, last.First)
	case r.Gateway != nil && r.Gateway.Accepted.IsFalse():
		f.Report, f.Sort, f.IsOutage = ReportOnCondition(ref, r.Gateway.Accepted, object.From), Unreconciled, false
		f.Excuse = s.Clock.IsYoung(object.Created, r.Gateway.Accepted.Since)
	default:
		return Found{Gap: eventsGap(s, object.Namespace)}
	}
	if r.Owner != lbowner.Cloud {
		f.Suspects = append(f.Suspects, rightsOf(s, kube.LoadBalancerController, f.Message))
	}
	return one(f)
}

// OfPool returns the failure of a target group in use that has ready pods behind it, and no healthy target.
func OfPool(s *snapshot.Snapshot, r *lbowner.Request, pool *targets.Pool) Found {
	health, gap := pool.Health.Unpack()
	mayServe := func(t aws.Target) bool {
		return t.State == aws.Healthy || t.State == aws.Initial || t.State == aws.Unchecked
	}
	switch {
	case gap != nil || len(health) == 0 || slices.ContainsFunc(health, mayServe):
		return Found{Gap: gap}
	case pool.Backend == nil:
		return Found{Gap: targets.BackendGap(s, r)}
	}
	ready, gap := targets.ReadyEndpoints(s, pool.Backend).Unpack()
	if len(ready) == 0 {
		return Found{Gap: gap}
	}
	const reaching = hop.Subnets | hop.SecurityGroups | hop.NetworkACL | hop.Routes | hop.Targets | hop.NodeToNode
	nodes := xslices.Map(ready, func(e kube.Endpoint) subject.Ref { return kube.Nodes.Ref(e.Node) })
	return one(&Failure{
		Report: ReportOnTargets(pool, health), Sort: NoHealthyTarget, Awaited: pool.Name(), IsOutage: true, Hop: hop.Targets,
		Suspects: []hop.Scope{
			onRequest(reaching, r), reaching.On(pool.Backend.Subject, kube.Services.Ref(pool.Backend.ServiceKey)),
			(hop.Proxy | hop.NodeToNode).On(nodes...), hop.VPCDNS.Anywhere(),
			controller(s, kube.LoadBalancerController),
		},
		Excuse: areAllNew(s, ready),
	})
}

// IsCheckedAnew reports whether a change gives the targets of a failure other ports or another health check.
func IsCheckedAnew(s *snapshot.Snapshot, f *Failure) bool {
	return f.Sort == NoHealthyTarget && s.Before != nil && outdatedPools(s)[f.Awaited]
}

var outdatedPools = snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
	isOutdated := map[string]bool{}
	for _, r := range lbowner.Requests(s) {
		for _, pool := range targets.PoolsOf(s, r).All {
			isOutdated[pool.Name()] = pool.IsOutdated(s)
		}
	}
	return isOutdated
})

// ReportOnTargets returns what a load balancer says of the first of a pool's targets, none of which is healthy.
func ReportOnTargets(pool *targets.Pool, health []aws.Target) Report {
	report := Report{Reason: cmp.Or(health[0].Reason, string(health[0].State)), From: pool.Health.From()}
	report.Subject = aws.Balancers.Ref(pool.Balancer.Name)
	if pool.Backend != nil {
		report.Subject = pool.Backend.Subject
	}
	report.Message = fmt.Sprintf("%s (0 of %d targets of %s are healthy)",
		cmp.Or(health[0].Description, string(health[0].State)), len(health), pool.Name())
	return report
}

// areAllNew reports whether each pod has only just become ready, so that its health checks have yet to add up.
func areAllNew(s *snapshot.Snapshot, ready []kube.Endpoint) fact.Fact[bool] {
	return fact.And(xslices.Map(ready, func(e kube.Endpoint) fact.Fact[bool] {
		return fact.Then(
			kube.Pods.Require(s, e.Pod),
			func(pod *kube.Pod) fact.Fact[bool] { return s.Clock.IsYoung(pod.ReadySince) },
		)
	})...)
}

// making holds the hops whose faults can keep a load balancer from being made.
const making = hop.Owner | hop.IngressClass | hop.ALBGroup | hop.GatewayClass | hop.Subnets | hop.References | hop.Targets |
	hop.SecurityGroups
