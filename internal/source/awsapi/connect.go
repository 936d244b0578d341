package awsapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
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
	"github.com/aws/aws-sdk-go-v2/service/acm"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/rds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/time/rate"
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
}

// profile returns the profile to ask for. The hint yields to anything that the user has set.
func (o Options) profile() string {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if slices.ContainsFunc([]string{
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
	cfg.Credentials = opts.Session.reuse(opts.profile(), cfg.Credentials)
	_, err = cfg.Credentials.Retrieve(ctx)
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
			s.RateLimiter = ratelimit.None // the budgets below bound the traffic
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

// budgeted spends at most half of a request budget. Budgets belong to the account,
// and the cluster's controllers need theirs most during an outage.
type budgeted struct {
	next    sdk.HTTPClient
	limiter *rate.Limiter
}

func halfOf(perSecond rate.Limit, burst int, cfg sdk.Config) sdk.Config {
	cfg.HTTPClient = budgeted{cfg.HTTPClient, rate.NewLimiter(perSecond/2, burst/2)}
	return cfg
}

func (b budgeted) Do(request *http.Request) (*http.Response, error) {
	if err := b.limiter.Wait(request.Context()); err != nil {
		<-request.Context().Done() // the turn comes after the deadline, which is the error to report
		return nil, request.Context().Err()
	}
	return fetchWhole(b.next, request)
}

type clients struct {
	sts           *sts.Client
	acm           *acm.Client
	ec2           *ec2.Client
	efs           *efs.Client
	eks           *eks.Client
	elb           *elb.Client
	elbv2         *elbv2.Client
	scaling       *autoscaling.Client
	iam           *iam.Client
	kms           *kms.Client
	ecr           *ecr.Client
	rds           *rds.Client
	s3            *s3.Client
	sqs           *sqs.Client
	organizations *organizations.Client
}

// EKS, IAM, S3 and Auto Scaling publish no budget for these calls, so they get that of ELB, the smallest known.
// ECR publishes none either, but is asked once for each repository, so it gets twice that of EC2.
func newClients(cfg sdk.Config) clients {
	return clients{
		sts: sts.NewFromConfig(halfOf(600, 600, cfg), func(o *sts.Options) {
			o.Retryer = retry.AddWithMaxAttempts(o.Retryer, 2)
		}),
		acm:     acm.NewFromConfig(halfOf(8, 16, cfg), func(o *acm.Options) { o.Retryer = briefly(o.Retryer) }),
		ec2:     ec2.NewFromConfig(halfOf(20, 100, cfg)),
		efs:     efs.NewFromConfig(halfOf(10, 40, cfg), func(o *efs.Options) { o.Retryer = briefly(o.Retryer) }),
		eks:     eks.NewFromConfig(halfOf(10, 40, cfg)),
		elb:     elb.NewFromConfig(halfOf(10, 40, cfg)),
		elbv2:   elbv2.NewFromConfig(halfOf(10, 40, cfg)),
		scaling: autoscaling.NewFromConfig(halfOf(10, 40, cfg)),
		iam:     iam.NewFromConfig(halfOf(10, 40, cfg)),
		kms:     kms.NewFromConfig(halfOf(100, 100, cfg), func(o *kms.Options) { o.Retryer = briefly(o.Retryer) }),
		ecr:     ecr.NewFromConfig(halfOf(40, 100, cfg), func(o *ecr.Options) { o.Retryer = briefly(o.Retryer) }),
		rds:     rds.NewFromConfig(halfOf(10, 40, cfg), func(o *rds.Options) { o.Retryer = briefly(o.Retryer) }),
		sqs:     sqs.NewFromConfig(halfOf(10, 40, cfg), func(o *sqs.Options) { o.Retryer = briefly(o.Retryer) }),
		s3: s3.NewFromConfig(halfOf(10, 40, cfg), func(o *s3.Options) {
			// An endpoint of the user's own has no host name for each bucket.
			o.Retryer, o.UsePathStyle = briefly(o.Retryer), o.BaseEndpoint != nil
		}),
		organizations: organizations.NewFromConfig(halfOf(10, 16, cfg), func(o *organizations.Options) {
			o.Retryer = briefly(o.Retryer)
		}),
	}
}
