package pulls

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// TokenAction is the call without which a machine pulls from no repository.
const TokenAction = "ecr:GetAuthorizationToken" //nolint:gosec // It is an action's name.

// A Result is the calls of a pull that are refused. With a gap there may be more.
type Result struct {
	Refusals []access.Answer
	Gap      *fact.Gap
}

// Judge returns what AWS says to a pull.
func Judge(s *snapshot.Snapshot, p *Pull) Result {
	if p.Gap != nil {
		return Result{Gap: p.Gap}
	}
	result := ask(s, question{p.Actor, p.Repository, p.hasSecret})
	if p.doubt != nil && (len(result.Refusals) > 0 || result.Gap != nil) {
		return Result{Gap: p.doubt}
	}
	return result
}

// A question is all that tells one pull from another.
type question struct {
	actor      *access.Actor
	repository Repository
	hasSecret  bool
}

// calls leaves only the layers to a pod with a pull secret, which signs in as someone who is not known.
func (q question) calls() []access.Call {
	r := q.repository
	// AWS keeps the layers in a bucket of its own, and hands out links that it has signed.
	bucket := aws.ARN{Partition: r.Partition, Service: "s3", Resource: "prod-" + r.Region + "-starport-layer-bucket/" + iam.Some}
	layers := access.Call{Action: "s3:GetObject", Resource: bucket.String(), Region: r.Region, IsPresigned: true}
	if q.hasSecret {
		return []access.Call{layers}
	}
	return []access.Call{
		{Action: TokenAction, Resource: "*", Region: r.Region},
		{Action: "ecr:BatchGetImage", Resource: r.ARN()},
		{Action: "ecr:GetDownloadUrlForLayer", Resource: r.ARN()},
		layers,
	}
}

var ask = snapshot.DeriveBy(func(s *snapshot.Snapshot, q question) (result Result) {
	for _, call := range q.calls() {
		answer := access.Ask(s, q.actor, call)
		if gap := fact.FirstGap(answer.Allowed.Gap(), q.detour(s, answer)); gap != nil {
			result.Gap = fact.FirstGap(result.Gap, gap)
		} else if answer.Allowed.Is(false) {
			result.Refusals = append(result.Refusals, answer)
		}
	}
	return result
})

// detour returns a gap if only an endpoint refuses a call, and the call may not pass it.
func (q question) detour(s *snapshot.Snapshot, answer access.Answer) *fact.Gap {
	kinds := xslices.Distinct(xslices.Map(answer.Refusals(), func(g iam.Gate) iam.Kind { return g.Kind }))
	switch {
	case !slices.Equal(kinds, []iam.Kind{iam.Endpoint}):
		return nil
	case s.Region == "":
		return aws.Subnets.Need("the cluster's region, since an endpoint serves no other")
	case q.repository.IsAside && !answer.Call.IsPresigned:
		return fact.Need("whether a FIPS or dual-stack host of ECR leads to the VPC endpoint that refuses the pull",
			"look the host up on a node")
	}
	return nil
}
