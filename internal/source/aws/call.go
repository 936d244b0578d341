package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// parallelCalls bounds the calls of one action that are in flight.
const parallelCalls = 8

// A call is every request of one API action, and the read that they fill.
type call struct {
	ctx      context.Context
	kind     *snapshot.Kind
	action   string
	progress func(int)

	mu   sync.Mutex
	read *snapshot.Read
}

func (r *reader) begin(ctx context.Context, kind *snapshot.Kind, action string) *call {
	return &call{
		ctx: ctx, kind: kind, action: action, progress: r.progress,
		read: &snapshot.Read{Source: action, Live: true, Format: "AWS", Status: snapshot.StatusRead},
	}
}

func (c *call) origin() fact.Origin { return fact.Origin{Source: c.read.Source, Live: true} }

// from tells the two ELB APIs apart, which share their actions' names.
func (c *call) from(api string) *call {
	_, operation, _ := strings.Cut(c.action, ":")
	c.read.Source = api + ":" + operation
	return c
}

func (c *call) keep(records []snapshot.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, record := range records {
		c.read.Add(c.kind, record)
	}
	c.progress(len(records))
}

func keepAll[T any](c *call, values []T, convert conversion[T]) {
	for i := range values {
		c.keep(convert(&values[i], c.origin()))
	}
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// pages keeps the values of every page. The SDK goes on while there is a token, past empty pages too.
func pages[Page, Options, T any](c *call, p paginator[Page, Options], values func(*Page) []T, convert conversion[T]) error {
	for p.HasMorePages() {
		page, err := p.NextPage(c.ctx)
		if err != nil {
			return err
		}
		keepAll(c, values(page), convert)
	}
	return nil
}

// each makes one request for each input, side by side, and stops at the first failure.
// An input that was deleted since it was listed is passed over, and so stays unknown.
func each[T any](c *call, inputs []T, request func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(c.ctx)
	group.SetLimit(parallelCalls)
	for _, input := range inputs {
		group.Go(func() error {
			if err := request(ctx, input); !isGone(err) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// inBatches is each for actions that take several ids, of which one deleted fails the whole request.
func inBatches(c *call, ids []string, size int, request func(context.Context, []string) error) error {
	return each(c, slices.Collect(slices.Chunk(ids, size)), func(ctx context.Context, batch []string) error {
		if err := request(ctx, batch); !isGone(err) || len(batch) == 1 {
			return err
		}
		return each(c, batch, func(ctx context.Context, id string) error { return request(ctx, []string{id}) })
	})
}

// end closes a call that asked for resources by name.
func (c *call) end(err error) *snapshot.Read {
	switch {
	case err == nil:
		c.read.Detail = fmt.Sprintf("%d kept", len(c.read.Records[c.kind]))
	case isDenied(err):
		denied := denialOf(c.action, err)
		c.read.Status, c.read.Detail = snapshot.StatusFailed, denied.String()
		c.read.Deny(c.kind, denied.remedy())
	default:
		c.read.Fail(explain(c.ctx, err))
		c.read.Miss(c.kind)
	}
	return c.read
}

// endList closes a call that listed a whole kind, in the given VPCs or else everywhere.
func (c *call) endList(err error, vpcs ...string) *snapshot.Read {
	if err == nil {
		c.read.Lists = []snapshot.List{{Kind: c.kind, Scopes: vpcs}}
	}
	return c.end(err)
}
