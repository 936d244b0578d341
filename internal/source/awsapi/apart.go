package awsapi

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// trials is how many inputs have to be refused, and none answered, before the action itself is taken to be.
// Each denial is a line in the account's audit log, on which some have an alarm.
const trials = 4

// eachApart is each for resources that have policies of their own, so that the failure of one says nothing of the next.
// It goes on after one, and returns the gravest.
func eachApart[T any](c *call, inputs []T, request func(context.Context, T) error) error {
	first := xslices.Head(inputs, trials)
	errs := sideBySide(c, first, request)
	if slices.ContainsFunc(errs, func(err error) bool { return !isRefusal(err) }) {
		errs = append(errs, sideBySide(c, inputs[len(first):], request)...)
	}
	return gravest(errs)
}

// eachByPlace is eachApart in each account and region, since one may refuse what another allows.
func eachByPlace(c *call, arns []aws.ARN, request func(context.Context, aws.ARN) error) error {
	var places [][]aws.ARN
	for _, place := range xslices.InKeyOrder(xslices.GroupBy(arns, func(arn aws.ARN) string { return arn.AccountID + arn.Region })) {
		places = append(places, place)
	}
	return gravest(sideBySide(c, places, func(_ context.Context, place []aws.ARN) error { return eachApart(c, place, request) }))
}

// sideBySide returns the outcome of each request. A resource that is gone is no failure.
func sideBySide[T any](c *call, inputs []T, request func(context.Context, T) error) []error {
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	errs := make([]error, len(inputs))
	for i, input := range inputs {
		c.hasAsked.Store(true)
		group.Go(func() error {
			if err := request(c.ctx, input); !isGone(err) {
				errs[i] = err
			}
			return nil
		})
	}
	_ = group.Wait() // errs has them
	return errs
}

func gravest(errs []error) error {
	failure, _ := xslices.Find(errs, func(err error) bool { return err != nil && !isRefusal(err) })
	return cmp.Or(failure, cmp.Or(errs...))
}

// isRefusal reports whether a call failed for a reason that lasts, and that is no fault of AWS.
func isRefusal(err error) bool { return isDenied(err) || isOutOfReach(err) }

// isOutOfReach reports whether, although others have answered, a service does not. A VPC without a way out reaches only those
// that it has endpoints for, and a region that the account has not enabled knows none of its credentials.
func isOutOfReach(err error) bool {
	return errors.As(err, new(*net.OpError)) || isInvalidCredentials(err)
}

// showAbsent records that the resources with the keys do not exist, unless the read has their records.
func (c *call) showAbsent(keys ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addList(snapshot.List{Kind: c.kind, Scopes: keys})
}

// withhold records why the record with the key cannot be read.
func (c *call) withhold(key, needs, get string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addList(snapshot.List{Kind: c.kind, Withheld: []string{key}, Failure: &fact.Gap{Needs: needs, Get: get, Tried: true}})
}

// addList keeps the lists in an order that does not depend on which reply came first.
func (c *call) addList(list snapshot.List) {
	c.read.Lists = append(c.read.Lists, list)
	xslices.SortBy(c.read.Lists, func(l snapshot.List) string { return slices.Concat(l.Scopes, l.Withheld)[0] })
}
