package awsapi

import (
	"context"
	"path"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/time/rate"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// A Fleet is what the reads of several clusters share: sign-ins, each account's budgets, and the replies to equal requests.
// It is for one read of each, since it keeps the replies.
type Fleet struct {
	// credentials is by profile.
	credentials onceEach[string, sdk.CredentialsProvider]
	signIns     onceEach[signInKey, signIn]
	limiters    onceEach[bucket, *rate.Limiter]
	replies     sharedReplies
}

type signInKey struct{ profile, region, role string }

// signIn is signInAs, once for all clusters that have the same profile, region and role.
func (o Options) signIn(ctx context.Context, cfg sdk.Config, role string) (signIn, error) {
	if o.Fleet == nil {
		return signInAs(ctx, cfg, role, nil)
	}
	key := signInKey{o.profile(), cfg.Region, role}
	return o.Fleet.signIns.do(key, func() (signIn, error) { return signInAs(ctx, cfg, role, o.Fleet) })
}

// spender returns a caller's. Outside a fleet, or where the account is not known, it shares nothing.
func (f *Fleet) spender(caller string) spender {
	arn := aws.ParseARN(caller)
	if f == nil || arn.AccountID == "" {
		return spender{limiters: new(onceEach[bucket, *rate.Limiter])}
	}
	if strings.HasPrefix(arn.Resource, "assumed-role/") {
		caller = path.Dir(caller)
	}
	return spender{account: arn.AccountID, principal: caller, limiters: &f.limiters, replies: &f.replies}
}

// onceEach is sync.OnceValues for each of many keys.
type onceEach[K comparable, V any] struct{ results sync.Map }

func (o *onceEach[K, V]) do(key K, compute func() (V, error)) (V, error) {
	once, _ := o.results.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
