package awsapi

import (
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"golang.org/x/time/rate"
)

// A budget is what AWS allows an account for one service.
type budget struct {
	perSecond rate.Limit
	burst     int
	// isPerAction is set if each action has the whole of it, and isGlobal if all regions share it.
	isPerAction, isGlobal bool
}

// A bucket names one of AWS's token buckets.
type bucket struct{ account, region, service, action string }

// A spender is who makes the requests.
type spender struct {
	account string
	// principal is the user or role, whatever its session.
	principal string
	limiters  *onceEach[bucket, *rate.Limiter]
	// replies is nil unless it shares them with the reads of other clusters.
	replies *sharedReplies
}

// budgeted spends at most half of a budget. Budgets belong to the account,
// and the cluster's controllers need theirs most during an outage.
type budgeted struct {
	next sdk.HTTPClient
	spender
	budget
}

func (b budgeted) Do(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	from := bucket{account: b.account, service: awsmiddleware.GetServiceID(ctx)}
	if b.isPerAction {
		from.action = awsmiddleware.GetOperationName(ctx)
	}
	if !b.isGlobal {
		from.region = awsmiddleware.GetRegion(ctx)
	}
	send := func(request *http.Request) (*http.Response, error) {
		limiter, _ := b.limiters.do(from, func() (*rate.Limiter, error) { return rate.NewLimiter(b.perSecond/2, b.burst/2), nil })
		if err := limiter.Wait(ctx); err != nil {
			<-ctx.Done() // the turn comes after the deadline, which is the error to report
			return nil, ctx.Err()
		}
		return fetchWhole(b.next, request)
	}
	if b.replies == nil {
		return send(request)
	}
	return b.replies.do(b.principal, from, request, send)
}
