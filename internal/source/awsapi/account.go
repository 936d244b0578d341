package awsapi

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// An Account is the clients that fix writes with. They have the credentials, retries and budgets of a read.
type Account struct {
	ID, Region, Profile string
	// Role is the kubeconfig's, if it was assumed.
	Role    string
	EC2     *ec2.Client
	EKS     *eks.Client
	Scaling *autoscaling.Client
}

// SignIn asks which account the credentials are for.
func SignIn(ctx context.Context, opts Options) (*Account, error) {
	cfg, err := loadConfig(ctx, opts, opts.Region)
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, errNoRegion
	}
	in, err := opts.signIn(ctx, cfg, opts.RoleHint)
	if err != nil {
		return nil, err
	}
	if in.identity == nil {
		return nil, errors.New("the call that tells the credentials' account, sts:GetCallerIdentity, was denied")
	}
	return &Account{
		ID: text(in.identity.Account), Region: cfg.Region, Profile: opts.profile(), Role: in.role,
		EC2: in.ec2, EKS: in.eks, Scaling: in.scaling,
	}, nil
}

// Rules returns a security group's permissions as a snapshot has them.
func Rules(permissions []ec2types.IpPermission) []aws.GroupRule {
	return aws.RulesFromAPI(permissions, new(true))
}

// A Failure is a failed call in plain words.
type Failure struct {
	Cause string
	// IsRefusal is set if the call surely did nothing, and IsGone if that is because its resource does not exist.
	IsRefusal, IsGone bool
}

// FailureOf reports false unless the error is that of a call.
func FailureOf(ctx context.Context, err error) (Failure, bool) {
	var call *smithy.OperationError
	if !errors.As(err, &call) {
		return Failure{}, false
	}
	var response *smithyhttp.ResponseError
	isRefused := errors.As(err, &response) && response.HTTPStatusCode()/100 == 4
	switch {
	case isDenied(err):
		action := strings.ToLower(strings.ReplaceAll(call.Service(), " ", "")) + ":" + call.Operation()
		return Failure{Cause: denialOf(action, err).String(), IsRefusal: true}, true
	case isRefused && !isExpired(err) && !isInvalidCredentials(err):
		return Failure{Cause: "AWS refuses: " + rootCause(err), IsRefusal: true, IsGone: isGone(err)}, true
	}
	return Failure{Cause: explain(ctx, err), IsRefusal: isRefused}, true
}
