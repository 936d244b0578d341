package awsapi

import (
	"cmp"
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// The SDK makes the STS client for a profile's role before it has read AWS_ENDPOINT_URL, so that
// client alone would go to AWS itself. These wrappers give it the endpoint at the time of the call.

type roleClient struct {
	next stscreds.AssumeRoleAPIClient
	cfg  *sdk.Config
}

func (c roleClient) AssumeRole(
	ctx context.Context,
	in *sts.AssumeRoleInput,
	options ...func(*sts.Options),
) (*sts.AssumeRoleOutput, error) {
	return c.next.AssumeRole(ctx, in, append(options, endpointOf(c.cfg))...)
}

type webIdentityClient struct {
	next stscreds.AssumeRoleWithWebIdentityAPIClient
	cfg  *sdk.Config
}

func (c webIdentityClient) AssumeRoleWithWebIdentity(
	ctx context.Context, in *sts.AssumeRoleWithWebIdentityInput, options ...func(*sts.Options),
) (*sts.AssumeRoleWithWebIdentityOutput, error) {
	return c.next.AssumeRoleWithWebIdentity(ctx, in, append(options, endpointOf(c.cfg))...)
}

func endpointOf(cfg *sdk.Config) func(*sts.Options) {
	return func(o *sts.Options) { o.BaseEndpoint = cmp.Or(o.BaseEndpoint, cfg.BaseEndpoint) }
}
