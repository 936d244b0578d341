package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Reach is the question whether one end may open a connection to another.
type Reach struct {
	from, to paths.Target
	// namespace, unless it is "", is that of a name which has none.
	namespace string
}

// AskReach refuses what it can before anything is read.
func AskReach(from, to, protocol, namespace string) (Reach, error) {
	q := Reach{namespace: namespace}
	number, err := paths.ParseProtocol(protocol)
	if err != nil {
		return q, err
	}
	if q.from, err = paths.ParseEnd(from); err != nil {
		return q, fmt.Errorf("FROM: %w", err)
	}
	if q.to, err = paths.ParseTarget(to, number); err != nil {
		return q, fmt.Errorf("TO: %w", err)
	}
	return q, cmp.Or(q.source().checkKind(), q.target("").checkKind())
}

func (q Reach) source() end { return end{Target: q.from, namespace: q.namespace} }

// target takes the source's namespace, in which a short name is looked up first.
func (q Reach) target(near string) end {
	return end{Target: q.to, namespace: q.namespace, near: near, isTarget: true}
}

// endsIn returns the two ends as a cluster knows them.
func (q Reach) endsIn(s *snapshot.Snapshot) (from, to paths.Target, err error) {
	if from, err = q.source().in(s); err != nil {
		return from, to, err
	}
	to, err = q.target(from.Subject.Namespace).in(s)
	return from, to, err
}

// FarEnds returns the names by which a live read finds the ends that may lie outside the cluster's VPC.
func (q Reach) FarEnds(s *snapshot.Snapshot) []string {
	from, to, err := q.endsIn(s)
	if err != nil { // it may be in what is still to be read
		from, to = q.source().asTyped(), q.target("").asTyped()
	}
	return paths.FarEnds(s, from, to)
}

// Answer asks in the one cluster that holds both ends. An error is the user's.
func (q Reach) Answer(clusters []snapshot.Change) (Ruling, error) {
	var rulings []Ruling
	var names []string
	var firstErr error
	for _, cluster := range clusters {
		from, to, err := q.endsIn(cluster.After)
		if err != nil {
			// The cluster that holds the source has the better complaint.
			if firstErr == nil || from.Name() != "" {
				firstErr = err
			}
			continue
		}
		rulings = append(rulings, ruleOnAll(cluster, func(s *snapshot.Snapshot) Ruling { return ruleOnReach(s, from, to) }))
		names = append(names, cluster.After.Name.Or("the cluster without a name"))
	}
	switch len(rulings) {
	case 0:
		return Ruling{}, firstErr
	case 1:
		return rulings[0], nil
	}
	return Ruling{}, fmt.Errorf("the question can be asked in %s; choose with --cluster-name", prose.List(names))
}

// mostWays bounds the paths in an answer. Those that are refused come first.
const mostWays = 50

func ruleOnReach(s *snapshot.Snapshot, from, to paths.Target) Ruling {
	answer, w := paths.Ask(s, paths.From(s, from), paths.To(s, to)), newWalk(Checked{Snapshot: s})
	r := Ruling{Remedy: inCode(refusal.Open(s, answer.Refused()...))}
	r.Answer, r.Summary = summariseReach(from, to, answer)
	all := slices.Clone(answer.Paths)
	xslices.SortBy(all, func(p *paths.Path) int {
		return slices.Index([]Result{Refused, Undecided, Allowed}, resultOf(p.Allowed))
	})
	isShown := map[string]bool{}
	for _, way := range xslices.Head(all, mostWays) {
		path := w.connection(from.Ref(), way, len(all) > 1)
		outcome := outcomeOf(way)
		path.To, path.IsLikeAnother = to.String(), isShown[outcome] || resultOf(way.Allowed) != r.Answer
		r.Paths, isShown[outcome] = append(r.Paths, path), true
	}
	if len(r.Paths) == 0 {
		r.Paths = []Path{w.along(from.Ref(), []Hop{{Name: "source", Gap: answer.Allowed.Gap()}})}
	}
	if r.Answer == Allowed {
		r.LeftOut = xslices.Distinct(xslices.FlatMap(all, func(p *paths.Path) []string { return p.LeftOut(s) }))
		r.LeftOut = append(r.LeftOut, "the DNS query before it", "whether a process answers there")
	}
	return r
}

// inCode words anew the steps whose commands name what has no id until a plan is applied.
func inCode(remedy check.Remedy) check.Remedy {
	return xslices.Map(remedy, func(step check.Step) check.Step {
		words := strings.FieldsFunc(strings.Join(xslices.FlatMap(step.Commands, shell.Command.Words), " "), func(r rune) bool {
			return strings.ContainsRune(" ={},", r)
		})
		if addresses := xslices.Distinct(xslices.Filter(words, terraform.IsAddress)); len(addresses) > 0 {
			return check.Step{Text: "In Terraform (" + prose.List(addresses) + "): allow the port and the peer shown above."}
		}
		return step
	})
}

func resultOf(allowed fact.Fact[bool]) Result {
	switch {
	case allowed.Is(true):
		return Allowed
	case allowed.Is(false):
		return Refused
	}
	return Undecided
}

// outcomeOf is the same for paths that end alike, and for the same reasons.
func outcomeOf(way *paths.Path) string {
	if gap := way.Allowed.Gap(); gap != nil {
		return gap.Needs
	}
	return strings.Join(xslices.Map(way.Refusals(), func(step paths.Step) string { return step.Cause }), "\n")
}

// connection turns a path's gates into steps. Of one among several, it says whose it is.
func (w *walk) connection(ref subject.Ref, way *paths.Path, isOneOfSeveral bool) Path {
	path := Path{Subject: ref, Cluster: w.Name.Or(""), SeenAs: way.Seen}
	for i, gate := range way.Steps {
		link := Hop{
			Name:   gate.Name,
			Facts:  gate.Evidence,
			Gap:    gate.Passes.Gap(),
			Judged: []string{"that it lets the traffic pass"},
		}
		if gate.Refuses() {
			link.Fault = gate.Fault
		}
		if senders := way.Senders(); i == 0 && len(senders) > 1 {
			what := "it stands for"
			if isOneOfSeveral {
				what = "this path is that of"
			}
			link.Facts = append(slices.Clip(link.Facts), fact.Shows(what, someOf(senders), fact.Origin{}))
		}
		step := w.mark(link)
		step.IsReply = gate.IsReply
		path.Steps = append(path.Steps, step)
	}
	return path
}

func someOf(refs subject.Refs) string {
	return prose.Some(subject.Strings(subject.Sorted(refs)), check.MostExamples)
}

func summariseReach(from, to paths.Target, answer paths.Answer) (Result, string) {
	who, whom := from.Name(), to.String()
	switch resultOf(answer.Allowed) {
	case Undecided:
		return Undecided, "Whether " + who + " may reach " + whom + " depends on " + answer.Allowed.Gap().Needs + "."
	case Allowed:
		seen := xslices.Distinct(xslices.Map(answer.Paths, func(p *paths.Path) string { return p.Seen }))
		if slices.Contains(seen, "") {
			return Allowed, who + " may reach " + whom + "."
		}
		return Allowed, who + " may reach " + whom + ". The far end sees " + prose.Some(seen, check.MostExamples) + "."
	}
	refused := answer.Refused()
	members := func(p *paths.Path) subject.Refs { return p.From.Members() }
	if some := whoIsOn(refused, (*paths.Path).Senders); len(some) < len(whoIsOn(answer.Paths, members)) {
		who = "Of " + who + ", " + someOf(some)
	}
	receivers := func(p *paths.Path) subject.Refs {
		if p.To == nil {
			return nil
		}
		return p.To.Members()
	}
	if some := whoIsOn(refused, receivers); len(some) > 0 && len(some) < len(whoIsOn(answer.Paths, receivers)) {
		whom += " at " + someOf(some)
	}
	step := refused[0].Refusals()[0]
	summary := who + " may not reach " + whom + ". "
	if step.IsReply {
		summary += "It is the reply that is stopped. "
	}
	summary += step.Fault
	if shown, ok := xslices.First(step.Evidence); ok && step.Policy == nil {
		summary += " " + prose.Sentence(shown.Fact+": "+shown.Value)
	}
	return Refused, summary
}

func whoIsOn(all []*paths.Path, of func(*paths.Path) subject.Refs) subject.Refs {
	return subject.Sorted(xslices.FlatMap(all, of))
}
