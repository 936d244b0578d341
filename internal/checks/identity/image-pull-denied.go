package identity

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/grant"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/model/pulls"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var imagePullDenied = &check.Check{
	Name:     "image-pull-denied",
	Title:    "The role of a node or a Fargate profile may not pull an image from ECR",
	Severity: check.Error,
	Needs:    pulls.Needs,
	Policies: pulls.Policies,
	Hops:     hop.Pull,
	ByHand:   grant.ByHand,
	Lines: check.Explains("pull access denied, repository does not exist or may require authorization: no basic auth credentials",
		`no basic auth credentials`, `pull access denied`).
		Or(`failed to resolve reference "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/web:1.0": 403 Forbidden`,
			`(?:failed to (?:resolve reference|pull|copy)|\.dkr[.-]ecr|starport-layer-bucket).*(?:403 Forbidden|401 Unauthorized)`,
			`not authorized to perform:? ecr:(?:GetAuthorizationToken|BatchGetImage|GetDownloadUrlForLayer)`).
		Or(`Back-off pulling image "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/web:1.0"`, `Back-off pulling image`,
			`no match for platform in manifest`).
		Or("ImagePullBackOff", `ImagePullBackOff`, `ErrImagePull`),
	Applies: controllers.MayBeOnAWS,
	Run:     checkPulls,
}

// A denial is all the calls that one role, repository or endpoint is to blame for, and the pulls that they stop.
type denial struct {
	answers []access.Answer
	pulls   []*pulls.Pull
	hasCall map[[3]string]bool
}

func checkPulls(p *check.Pass) check.Verdict {
	denials := map[string]*denial{}
	// An unknown pull is known by its workload alone, since the pods may be all of a large cluster's.
	all := check.List(pulls.All(p.Snapshot), func(pull *pulls.Pull) subject.Refs { return subject.List(pull.For) },
		pulls.Lists(p.Snapshot)...)
	verdict := all.Judge(p, func(s *snapshot.Snapshot, pull *pulls.Pull) check.Verdict {
		result := pulls.Judge(s, pull)
		if len(result.Refusals) == 0 {
			return check.OK().Unless(result.Gap)
		}
		for _, answer := range result.Refusals {
			cause := culpritOf(answer)
			if denials[cause] == nil {
				denials[cause] = &denial{hasCall: map[[3]string]bool{}}
			}
			denials[cause].add(pull, answer)
		}
		return check.Unknown(result.Gap)
	})
	for cause, d := range xslices.InKeyOrder(denials) {
		verdict.Add(check.Fail(d.fault(p.Snapshot, cause)))
	}
	return verdict
}

// gateOf returns the first gate that refuses a call. It is zero for a machine without a role.
func gateOf(answer access.Answer) iam.Gate {
	gate, _ := xslices.First(answer.Causes())
	return gate
}

// culpritOf returns what has to be changed. A repository or an endpoint is one cause however many roles it refuses.
func culpritOf(answer access.Answer) string {
	switch gate := gateOf(answer); gate.Kind {
	case iam.Resource, iam.Endpoint:
		return gate.Ref.String()
	case iam.Control:
		return gate.Holder
	}
	return "role " + answer.Actor.Role
}

func (d *denial) add(pull *pulls.Pull, answer access.Answer) {
	if len(d.pulls) == 0 || d.pulls[len(d.pulls)-1] != pull {
		d.pulls = append(d.pulls, pull)
	}
	if call := [3]string{answer.Actor.Role, answer.Call.Action, answer.Call.Resource}; !d.hasCall[call] {
		d.hasCall[call], d.answers = true, append(d.answers, answer)
	}
}

func (d *denial) fault(s *snapshot.Snapshot, cause string) check.Fault {
	const mostNamed = 3
	first, gate := d.answers[0], gateOf(d.answers[0])
	names := func(name func(access.Answer) string) []string { return xslices.SortedSet(xslices.Map(d.answers, name)) }
	roles, actions := names(
		func(a access.Answer) string { return a.Actor.RoleName() },
	), names(
		func(a access.Answer) string { return a.Call.Action },
	)
	from := prose.Some(
		xslices.SortedSet(xslices.Map(d.pulls, func(p *pulls.Pull) string { return p.Repository.Name })),
		mostNamed,
	)
	if slices.Contains(actions, pulls.TokenAction) || first.Call.IsPresigned {
		from = "ECR"
	}
	fault := check.Fault{
		Cause:    cause,
		Subjects: subject.Sorted(xslices.FlatMap(d.pulls, (*pulls.Pull).Subjects)),
		Summary: "Images cannot be pulled from " + from + ": " + prose.Pick(
			len(roles),
			"role ",
			"roles ",
		) + prose.Some(
			roles,
			mostNamed,
		) +
			" may not call " + prose.List(
			actions,
		) + ".",
		Evidence: slices.Concat(d.pulls[0].RoleFacts(s), first.Evidence()),
		Why: "An image is pulled as the node or the Fargate profile, never as the pod, and " + first.Reason() + ". " +
			"A pod that runs goes on until it needs the image again, as on a new node.",
		Remedy: grant.Remedy(s, d.wanted()...),
	}
	for _, pull := range d.pulls {
		if len(fault.Examples) < check.MostExamples && !slices.ContainsFunc(fault.Examples, pull.Image.Equal) {
			fault.Examples.Add(pull.Image)
		}
	}
	switch {
	case first.Call.IsPresigned:
		bucket := aws.BucketIn(first.Call.Resource)
		fault.Summary = "Images cannot be pulled from ECR: " + gate.Holder + " refuses s3:GetObject on " + bucket + "."
		fault.Evidence = first.Evidence()
		fault.Why = "ECR serves an image's layers from that bucket of AWS's own, and the nodes reach S3 through the endpoint. " +
			"A pod that runs goes on until it needs the image again, as on a new node."
	case first.Actor.Lack != "":
		fault.Summary = "Images cannot be pulled from ECR: their nodes have no role."
		fault.Remedy = check.Do(
			"Put a role into the nodes' instance profile, with AWS's policy AmazonEC2ContainerRegistryPullOnly.",
		)
	}
	return fault
}

// wanted returns the calls to allow. A role that may pull nothing gets every repository, as from AWS's own policy for nodes,
// since a list of today's would fail with the next image.
func (d *denial) wanted() []access.Answer {
	isOfRole := func(a access.Answer) bool { return len(a.Causes()) == 1 && gateOf(a).Kind == iam.Identity }
	token, ok := xslices.Find(d.answers, func(a access.Answer) bool { return a.Call.Action == pulls.TokenAction && isOfRole(a) })
	if !ok || len(d.answers) == 1 {
		return d.answers
	}
	return xslices.Map(d.answers, func(a access.Answer) access.Answer {
		if isOfRole(a) {
			a.Call.Resource = token.Call.Resource
		}
		return a
	})
}
