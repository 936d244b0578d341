package awsapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
)

// Someone is waiting at the terminal, so AWS gets this long to show that it is there.
const (
	dialTimeout        = 4 * time.Second
	firstAnswerTimeout = 8 * time.Second
)

// Options are the AWS CLI's flags, and what the kubeconfig suggests in their place.
type Options struct {
	Profile, Region string
	// ProfileHint is the profile of the kubeconfig's exec entry.
	ProfileHint string
	// RoleHint is the role of that entry. It is assumed if it lies in the cluster's account, and the credentials do not.
	RoleHint string
	// Session, if not nil, lets a profile ask for an MFA code.
	Session *Session
	// Fleet is nil unless the cluster is one of several that are read at once.
	Fleet *Fleet
}

// profile returns the profile to ask for. The hint yields to anything that the user has set, except in a fleet:
// the shell's variables can be right for only one of its accounts.
func (o Options) profile() string {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if o.Fleet == nil && slices.ContainsFunc([]string{
		"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
	}, isSet) {
		return o.Profile
	}
	return cmp.Or(o.Profile, o.ProfileHint)
}

// errNoCredentials means that nothing is configured, as opposed to credentials that do not work.
var errNoCredentials = errors.New("no AWS credentials were found, so AWS was not read (set AWS_PROFILE or pass --profile)")

// loadConfig takes the region before any credentials are fetched: assuming a role is itself a call in a region.
func loadConfig(ctx context.Context, opts Options, region string) (cfg sdk.Config, err error) {
	cfg, err = config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(opts.profile()),
		config.WithRegion(region),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithDialerOptions(func(d *net.Dialer) { d.Timeout = dialTimeout })),
		config.WithRetryer(newRetryer),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.Client = roleClient{o.Client, &cfg}
			opts.Session.askForCode(o)
		}),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			if o.Client != nil { // the SDK first asks whether there is one to use in place of its own
				o.Client = webIdentityClient{o.Client, &cfg}
			}
		}),
		// Off EC2 nothing answers at the metadata address, and one short try tells.
		config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) {
			o.Client = imds.New(imds.Options{Retryer: sdk.NopRetryer{}, Logger: logging.Nop{}})
		}),
	)
	if err != nil {
		return cfg, fmt.Errorf("the AWS configuration cannot be used: %w", err)
	}
	retrieve := func() (sdk.CredentialsProvider, error) {
		provider := opts.Session.reuse(opts.profile(), cfg.Credentials)
		_, err := provider.Retrieve(ctx)
		return provider, err
	}
	// Without a region the try can fail where one with a region would not.
	if opts.Fleet == nil || cfg.Region == "" {
		cfg.Credentials, err = retrieve()
	} else {
		cfg.Credentials, err = opts.Fleet.credentials.do(opts.profile(), retrieve)
	}
	switch {
	case err == nil:
		return cfg, nil
	case ctx.Err() == nil && sdk.IsCredentialsProvider(cfg.Credentials, (*ec2rolecreds.Provider)(nil)):
		return cfg, errNoCredentials
	case cfg.Region == "" && strings.Contains(err.Error(), "Missing Region"):
		return cfg, errNoRegion
	case errors.Is(err, errNoCode):
		return cfg, errNoCode
	case isDenied(err):
		return cfg, fmt.Errorf("the profile's role cannot be assumed: %s", rootCause(err))
	}
	return cfg, fmt.Errorf("the AWS credentials cannot be loaded, and may have expired: %s", rootCause(err))
}

func newRetryer() sdk.Retryer {
	return retry.NewAdaptiveMode(func(o *retry.AdaptiveModeOptions) {
		o.StandardOptions = append(o.StandardOptions, func(s *retry.StandardOptions) {
			s.MaxAttempts, s.MaxBackoff = 6, 4*time.Second
			s.Retryables = append(s.Retryables, retry.IsErrorRetryableFunc(isDamaged))
			s.RateLimiter = ratelimit.None // the budgets bound the traffic
		})
	})
}

// briefly does not dial again where nothing has answered. A VPC without a way out often lacks the endpoint of a service that
// only holds policies, and six tries of each call would use up the run's time.
func briefly(next sdk.Retryer) sdk.Retryer { return briefRetryer{next.(sdk.RetryerV2)} }

type briefRetryer struct{ sdk.RetryerV2 }

func (r briefRetryer) IsErrorRetryable(err error) bool {
	var network *net.OpError
	isSilent := errors.As(err, &network) && network.Op == "dial" && network.Timeout()
	return !isSilent && r.RetryerV2.IsErrorRetryable(err)
}
