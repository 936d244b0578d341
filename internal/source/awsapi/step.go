package awsapi

import (
	"context"
	"sync"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A step is one API action of a live read. It runs only if its kind is wanted.
type step struct {
	kind snapshot.Kind
	// operation is that of the kind's first command, unless as gives another.
	operation string
	// follows holds the kinds whose records ask gets in call.earlier.
	follows []snapshot.Kind
	// applies is nil if the step is for every cluster.
	applies func(*reader) bool
	ask     func(*call) error
	// isOptional is set if few may make the call, and nothing is unknown without it.
	isOptional bool
	// mayBeOutOfReach is set for a service that a VPC without a way out seldom has an endpoint for.
	mayBeOutOfReach bool
}

// byName is a step that asks for the resources which earlier ones name. If those name none, it leaves no read.
func byName(kind snapshot.Kind, ask func(*call) error, follows ...snapshot.Kind) step {
	return step{kind: kind, operation: aws.TypeOf(kind).Commands[0].Operation(), follows: follows, ask: ask}
}

// list is a step that shows all of a kind.
func list(kind snapshot.Kind, ask func(*call) error) step {
	return byName(kind, func(c *call) error { return c.covers(ask(c)) })
}

// vpcList is a step that shows all of a kind in the VPCs that are being read.
func vpcList(kind snapshot.Kind, ask func(*call) error) step {
	return byName(kind, func(c *call) error { return c.covers(ask(c), c.vpcs()...) })
}

func (s step) as(operation string) step {
	s.operation = operation
	return s
}

func (s step) onlyIf(applies func(*reader) bool) step {
	s.applies = applies
	return s
}

func (s step) ifAllowed() step {
	s.isOptional = true
	return s
}

func (s step) ifInReach() step {
	s.mayBeOutOfReach = true
	return s
}

func isNamed(r *reader) bool { return r.name != "" }
func isOfEKS(r *reader) bool { return r.cluster != nil }

// runSteps returns the reads of the steps that had anything to ask.
func (r *reader) runSteps(ctx context.Context, steps []step) snapshot.Reads {
	// Each of these waits for its step, and then gives its read, or none.
	var results []func() snapshot.Reads
	byKind := map[snapshot.Kind][]func() snapshot.Reads{}
	for _, s := range steps {
		var earlier []func() snapshot.Reads
		for _, kind := range s.follows {
			if byKind[kind] == nil {
				panic("the step " + s.operation + " comes before one that it follows")
			}
			earlier = append(earlier, byKind[kind]...)
		}
		result := sync.OnceValue(func() snapshot.Reads { return r.run(ctx, s, earlier) })
		go result()
		results = append(results, result)
		byKind[s.kind] = append(byKind[s.kind], result)
	}
	return await(results)
}

func await(results []func() snapshot.Reads) (reads snapshot.Reads) {
	for _, result := range results {
		reads = append(reads, result()...)
	}
	return reads
}

func (r *reader) run(ctx context.Context, s step, earlier []func() snapshot.Reads) snapshot.Reads {
	if !r.wants(s.kind) || (s.applies != nil && !s.applies(r)) {
		return nil
	}
	c := r.begin(ctx, s.kind, s.operation)
	c.earlier = await(earlier)
	err := s.ask(c)
	if err == nil && !c.hasAsked.Load() && c.read.Lists == nil && c.read.Records == nil {
		return nil
	}
	read := c.end(err)
	switch {
	case err == nil || ctx.Err() != nil:
	case s.isOptional:
		read.Status, read.Fatal, read.Routine = snapshot.StatusSkipped, false, true
	case (r.isSecondPhase || s.mayBeOutOfReach) && isOutOfReach(err): // as with a denial, only its own checks suffer
		read.Fatal = false
	}
	return snapshot.Reads{read}
}
