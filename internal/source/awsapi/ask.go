package awsapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

// An Asker asks for the few values that a node cannot boot without. Where Read leaves
// a fact unknown, it waits out what is passing until its context ends, and then fails.
type Asker struct {
	Options
	// Waiting is told each new reason to wait.
	Waiting func(reason string)

	onNode bool
	eks    *eks.Client
	ec2    *ec2.Client
}

// passing marks a failure that may be gone at the next try.
type transient struct{ error }

const (
	firstPause, longestPause = 250 * time.Millisecond, 8 * time.Second
	// A security group drops packets in silence, so one try must not use up all the time.
	tryTimeout = 15 * time.Second
)

func (a *Asker) until(ctx context.Context, what string, try func(context.Context) error) error {
	reason := "no answer in time"
	// The jitter is for the nodes of a group, which boot and are throttled together.
	backoff := wait.Backoff{Duration: firstPause, Factor: 2, Jitter: 1, Steps: math.MaxInt, Cap: longestPause}
	err := backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		limited, cancel := context.WithTimeout(ctx, tryTimeout)
		defer cancel()
		switch err := try(limited); {
		case err == nil || ctx.Err() != nil:
			return err == nil, nil
		case !errors.As(err, new(transient)):
			return false, err
		case err.Error() != reason:
			reason = err.Error()
			a.Waiting(what + ": " + reason)
		}
		return false, nil
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s: %w: %s", what, context.Cause(ctx), reason)
	} else if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (a *Asker) connect(ctx context.Context) error {
	if a.eks != nil {
		return nil
	}
	cfg, err := loadConfig(ctx, a.Options, a.Region)
	switch {
	case errors.Is(err, errNoCredentials) && a.onNode: // they reach instance metadata some time after the launch
		return transient{errors.New("no AWS credentials were found; give the instance a profile with the node's role")}
	case errors.Is(err, errNoCredentials):
		return errors.New("no AWS credentials were found (set AWS_PROFILE or pass --profile)")
	case err != nil:
		return err
	}
	if cfg.Region == "" {
		return errors.New("nothing names the AWS region (pass --region)")
	}
	cfg.Retryer = func() sdk.Retryer { return sdk.NopRetryer{} } // until retries, and keeps the cause
	a.Region = cfg.Region
	a.eks = eks.NewFromConfig(cfg)
	a.ec2 = ec2.NewFromConfig(cfg)
	return nil
}

// failure explains a failed call of an action.
func failure(ctx context.Context, action string, err error) error {
	if isDenied(err) {
		return errors.New("access " + denialOf(action, err).String())
	}
	cause := errors.New(explain(context.WithoutCancel(ctx), err))
	if ctx.Err() != nil || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool() {
		return transient{cause}
	}
	return cause
}

// Cluster returns an EKS cluster that has its endpoint and CA.
func (a *Asker) Cluster(ctx context.Context, name string) (cluster *aws.EKSCluster, err error) {
	const action = "eks:DescribeCluster"
	err = a.until(ctx, "describe cluster "+name, func(ctx context.Context) error {
		if err := a.connect(ctx); err != nil {
			return err
		}
		reply, err := a.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		if isGone(err) {
			return fmt.Errorf("the account has no such cluster in %s (see --cluster-name, --region and --profile)", a.Region)
		} else if err != nil {
			return failure(ctx, action, err)
		}
		described := cmp.Or(reply.Cluster, &ekstypes.Cluster{})
		cluster = aws.ClusterFromAPI(described, fact.Origin{Source: action, Live: true})
		switch status := described.Status; {
		case cluster == nil:
			return errors.New("the reply holds no cluster")
		case status == ekstypes.ClusterStatusDeleting || status == ekstypes.ClusterStatusFailed:
			return fmt.Errorf("its status is %s, so no node can join it", status)
		case described.OutpostConfig != nil:
			return errors.New(
				"it is a local cluster on an Outpost, whose nodes sign in another way, which kubeseam does not set up")
		}

		if described.Status == ekstypes.ClusterStatusCreating && (cluster.Endpoint == "" || cluster.CA.Fingerprints == "") {
			return transient{errors.New("it is being created, and has no endpoint or CA yet")}
		}
		return nil
	})
	return cluster, err
}

// Instance returns an instance that has its private DNS name.
func (a *Asker) Instance(ctx context.Context, id string) (instance *aws.Instance, err error) {
	const action = "ec2:DescribeInstances"
	err = a.until(ctx, "describe instance "+id, func(ctx context.Context) error {
		if err := a.connect(ctx); err != nil {
			return err
		}
		reply, err := a.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
		switch {
		case err != nil && !isGone(err):
			return failure(ctx, action, err)
		case err != nil || len(reply.Reservations) == 0 || len(reply.Reservations[0].Instances) == 0: // EC2's reads lag behind a launch
			return transient{fmt.Errorf("EC2 does not list it in %s (see --region and --profile)", a.Region)}
		}
		instance = aws.InstanceFromAPI(&reply.Reservations[0].Instances[0], fact.Origin{Source: action, Live: true})
		if instance.PrivateDNSName == "" {
			return transient{
				errors.New("its PrivateDnsName is still empty; if that lasts, look at the VPC's DNS attributes and DHCP options"),
			}
		}
		return nil
	})
	return instance, err
}
