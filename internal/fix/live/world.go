// Package live reads and writes the targets of edits. It is all of fix that changes anything.
package live

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
)

// callTimeout bounds one read or write with its retries, so that a server that hangs does not hold a half-made fix open.
const callTimeout = time.Minute

// Options say which sides to reach. A nil one is left alone.
type Options struct {
	Kubernetes *kubeapi.Options
	AWS        *awsapi.Options
	Machine    bool
}

// A World is the sides that could be reached.
type World struct {
	Place journal.Place

	sides  map[edit.Side]apply.World
	faults map[edit.Side]error
}

// Connect finds out which cluster, account and machine the options lead to. It changes nothing.
func Connect(ctx context.Context, opts Options) *World {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w := &World{sides: map[edit.Side]apply.World{}, faults: map[edit.Side]error{}}
	if opts.Kubernetes != nil {
		w.sides[edit.InKubernetes], w.faults[edit.InKubernetes] = connectKubernetes(ctx, *opts.Kubernetes, &w.Place)
	}
	if opts.AWS != nil {
		w.sides[edit.InAWS], w.faults[edit.InAWS] = connectAWS(ctx, *opts.AWS, &w.Place)
	}
	if opts.Machine {
		w.sides[edit.OnThisMachine] = machine{}
		w.Place.Host, w.faults[edit.OnThisMachine] = os.Hostname()
	}
	return w
}

// Reaches returns why a side cannot be used, or nil.
func (w *World) Reaches(side edit.Side) error {
	if err, asked := w.faults[side]; asked {
		return err
	}
	return errors.New("it needs --live, or --node for this machine")
}

// Read implements apply.World.
func (w *World) Read(ctx context.Context, e edit.Edit) (edit.Value, error) {
	if err := w.Reaches(e.Kind.Side); err != nil {
		return edit.None, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return w.sides[e.Kind.Side].Read(ctx, e)
}

// Write implements apply.World.
func (w *World) Write(ctx context.Context, e edit.Edit, to edit.Value) error {
	if err := w.Reaches(e.Kind.Side); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return w.sides[e.Kind.Side].Write(ctx, e, to)
}

// Objection implements apply.Guard.
func (w *World) Objection(ctx context.Context, e edit.Edit, along []edit.Edit) (string, error) {
	guard, ok := w.sides[e.Kind.Side].(apply.Guard)
	if !ok {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return guard.Objection(ctx, e, along)
}
