package awsapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/ptr"
	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// parallelCalls bounds the calls of one action that are in flight.
const parallelCalls = 8

// A call is every request of one step, and the read that they fill.
type call struct {
	*reader
	ctx  context.Context
	kind snapshot.Kind
	// earlier holds the reads of the steps that it follows.
	earlier  snapshot.Reads
	hasAsked atomic.Bool

	mu   sync.Mutex
	read *snapshot.Read
}

func (r *reader) begin(ctx context.Context, kind snapshot.Kind, operation string) *call {
	return &call{reader: r, ctx: ctx, kind: kind, read: snapshot.LiveRead("AWS", operation)}
}

func (c *call) origin() fact.Origin { return fact.Origin{Source: c.read.Source, Live: true} }

// originOf is origin for a request about one resource.
func (c *call) originOf(id string) fact.Origin {
	return fact.Origin{Source: c.read.Source + " " + id, Live: true}
}

// soFar returns the reads of earlier phases, and of the steps that it follows.
func (c *call) soFar() snapshot.Reads { return slices.Concat(c.reads, c.earlier) }

// unread returns the keys for which no earlier phase has a record of the call's kind.
func (c *call) unread(keys []string) []string {
	isRead := map[string]bool{}
	for _, read := range c.reads {
		for _, record := range read.Records[c.kind] {
			isRead[record.Key()] = true
		}
	}
	return xslices.Without(distinct(keys), func(key string) bool { return isRead[key] })
}

func (c *call) keep(records ...snapshot.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, record := range records {
		c.read.Add(c.kind, record)
	}
	c.progress(len(records))
}

func keepAll[In any, T snapshot.Record](c *call, values []In, convert aws.Conversion[In, T]) {
	for i := range values {
		c.keep(convert(&values[i], c.origin()))
	}
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// pages keeps the records of every page. The SDK goes on while there is a token, past empty pages too.
func pages[Page, Options any](c *call, p paginator[Page, Options]) error {
	return pagesWhere(c, p, func(snapshot.Record) bool { return true })
}

// pagesWhere is pages for a listing that cannot filter by itself.
func pagesWhere[Page, Options any, T snapshot.Record](c *call, p paginator[Page, Options], keep func(T) bool) error {
	return eachPage(c.ctx, p, func(page *Page) {
		c.keep(xslices.Filter(c.convert(page), func(record snapshot.Record) bool { return keep(record.(T)) })...)
	})
}

func eachPage[Page, Options any](ctx context.Context, p paginator[Page, Options], use func(*Page)) error {
	for p.HasMorePages() {
		page, err := p.NextPage(ctx)
		if err != nil {
			return err
		}
		use(page)
	}
	return nil
}

func (c *call) convert(output any) []snapshot.Record {
	return aws.TypeOf(c.kind).Convert(output, c.origin())
}

// keepReply takes the results of one of the SDK's operations.
func (c *call) keepReply(output any, err error) error {
	if err == nil {
		c.keep(c.convert(output)...)
	}
	return err
}

// each makes one request for each input, side by side, and stops at the first failure.
// An input that was deleted since it was listed is passed over, and so stays unknown.
func each[T any](c *call, inputs []T, request func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(c.ctx)
	group.SetLimit(parallelCalls)
	for _, input := range inputs {
		c.hasAsked.Store(true)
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

// end closes the read with the outcome of its requests.
func (c *call) end(err error) *snapshot.Read {
	switch {
	case err == nil:
		c.read.Detail = fmt.Sprintf("%d kept", len(c.read.Records[c.kind]))
	case isDenied(err):
		denied := denialOf(c.actionOf(err), err)
		c.read.Status, c.read.Detail = snapshot.StatusFailed, denied.String()
		c.read.Deny(c.kind, denied.remedy())
	default:
		c.read.Fail(explain(c.ctx, err))
		c.read.Miss(c.kind)
	}
	return c.read
}

// actionOf returns the IAM action of a request that failed. A step may make others of its service than the one it is named for.
func (c *call) actionOf(err error) string {
	service, operation, _ := strings.Cut(c.read.Source, ":")
	if failed := new(smithy.OperationError); errors.As(err, &failed) {
		operation = failed.Operation()
	}
	return aws.ActionOf(service + ":" + operation)
}

// covers claims, unless there is an error, that the read shows all of its kind: in the given VPCs, with the given keys,
// or else everywhere.
func (c *call) covers(err error, scopes ...string) error {
	if err == nil {
		c.read.Lists = []snapshot.List{{Kind: c.kind, Scopes: scopes}}
	}
	return err
}

// coversEach is covers for the records that were asked for by name, of which there may be none.
func (c *call) coversEach(keys []string, err error) error {
	if len(keys) == 0 {
		return err
	}
	return c.covers(err, keys...)
}

// keepAs gives a reply that does not name its resource the id that was asked for.
func (c *call) keepAs(id string, records []snapshot.Record) {
	for _, record := range records {
		aws.SetID(record, id)
	}
	c.keep(records...)
}

func filter(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

// eachFilter is each for names that go into a filter. A filter, unlike a list of ids, does not fail on one that is gone.
func eachFilter(c *call, name string, values []string, request func(context.Context, []ec2types.Filter) error) error {
	return each(
		c,
		slices.Collect(slices.Chunk(distinct(values), mostFilterValues)),
		func(ctx context.Context, batch []string) error {
			return request(ctx, filter(name, batch...))
		},
	)
}

// distinct sorts names, and drops repeats and empty ones.
func distinct(names []string) []string { return xslices.Remove(xslices.SortedSet(names), "") }

var text = ptr.ToString
