package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Denied is a call that AWS has refused, judged again as things are now.
type Denied struct {
	*logs.Line
	// Users holds those who use the role. It is empty if nothing in the cluster was seen to.
	Users []*Actor
	// Answers has one for each user, or else one for the role by itself.
	Answers []Answer
	// Stands says whether AWS would still refuse it.
	Stands fact.Fact[bool]
	// IsBelieved is set if that rests on AWS's word for a policy that was not read.
	IsBelieved bool
}

// CallIn returns the call that a denial tells of. Its tags and keys are not told.
func CallIn(d *logs.Denial) Call {
	c, caller := Call{Action: d.Action, Resource: d.Resource}, aws.ParseARN(d.Principal)
	switch {
	case d.Resource == "*", strings.HasPrefix(d.Resource, "arn:"):
	case takesNoResource(d.Action):
		c.Resource = "*"
	case serviceOf(d.Action) == "secretsmanager" && d.Resource != "": // a secret's ARN is its name and six letters
		caller.Service, caller.Region, caller.Resource = "secretsmanager", iam.Some, "secret:"+d.Resource+"-"+iam.Some
		c.Resource = caller.String()
	default:
		c.Resource = iam.Some
	}
	return c
}

// Rejudge asks again for the call in a line that holds a denial.
func Rejudge(s *snapshot.Snapshot, line *logs.Line, c Call) Denied {
	denial := line.Denied()
	d := Denied{Line: line, Users: Users(s, denial.Principal)}
	actors := d.Users
	if len(actors) == 0 {
		actors = []*Actor{OfRole(s, denial.Principal)}
	}
	d.Answers = xslices.Map(actors, func(a *Actor) Answer { return Ask(s, a, c) })
	// Of a node's session, a pod without a role is the likelier caller, unless it is the kubelet's work.
	if !strings.HasPrefix(c.Action, "ecr:") {
		xslices.SortBy(d.Answers, func(a Answer) int {
			return slices.Index([]bool{true, false}, a.Actor.Way == Fallback && !a.Actor.IsOnHostNetwork)
		})
	}
	d.Stands = fact.Not(fact.And(xslices.Map(d.Answers, func(a Answer) fact.Fact[bool] { return a.Allowed })...))
	switch isLeftOut := d.Answers[0].LeavesOut(iam.Kind(denial.Policy)); {
	case d.Stands.Is(true) || !isLeftOut:
	case iam.Kind(denial.Policy) == iam.Control:
		d.Stands, d.IsBelieved = fact.Of(true), true
	case d.Stands.Is(false):
		d.Stands = fact.Unknown[bool](fact.Need(
			"the "+cmp.Or(denial.Policy, "other account's policy")+" behind a denial of "+denial.Action+", which is not read",
			"make the call again, and see whether AWS still refuses it"))
	}
	return d
}

// Denials returns the lines of events and logs that hold one.
var Denials = snapshot.Derive(func(s *snapshot.Snapshot) []*logs.Line {
	events := xslices.Map(kube.Events.Seen(s), func(e *kube.Event) *logs.Line { return &e.Line })
	return xslices.Filter(slices.Concat(logs.Lines.Seen(s), events), func(l *logs.Line) bool { return l.Denied() != nil })
})

// AskedBy returns the ARNs whose policies have a say in a line's denial.
func AskedBy(s *snapshot.Snapshot, line *logs.Line) []string {
	return Asked([]*Actor{OfRole(s, line.Denied().Principal)}, CallIn(line.Denied()))
}
