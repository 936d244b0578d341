package awsapi

import (
	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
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
)

type clients struct {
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
// EC2 has a budget for each action, and EKS is taken to have too.
func newClients(cfg sdk.Config, by spender) clients {
	halfOf := func(b budget) sdk.Config {
		own := cfg
		own.HTTPClient = budgeted{cfg.HTTPClient, by, b}
		return own
	}
	return clients{
		acm: acm.NewFromConfig(
			halfOf(budget{perSecond: 8, burst: 16}),
			func(o *acm.Options) { o.Retryer = briefly(o.Retryer) },
		),
		ec2: ec2.NewFromConfig(halfOf(budget{perSecond: 20, burst: 100, isPerAction: true})),
		efs: efs.NewFromConfig(
			halfOf(budget{perSecond: 10, burst: 40}),
			func(o *efs.Options) { o.Retryer = briefly(o.Retryer) },
		),
		eks:     eks.NewFromConfig(halfOf(budget{perSecond: 10, burst: 40, isPerAction: true})),
		elb:     elb.NewFromConfig(halfOf(budget{perSecond: 10, burst: 40})),
		elbv2:   elbv2.NewFromConfig(halfOf(budget{perSecond: 10, burst: 40})),
		scaling: autoscaling.NewFromConfig(halfOf(budget{perSecond: 10, burst: 40})),
		iam:     iam.NewFromConfig(halfOf(budget{perSecond: 10, burst: 40, isGlobal: true})),
		kms: kms.NewFromConfig(
			halfOf(budget{perSecond: 100, burst: 100}),
			func(o *kms.Options) { o.Retryer = briefly(o.Retryer) },
		),
		ecr: ecr.NewFromConfig(
			halfOf(budget{perSecond: 40, burst: 100}),
			func(o *ecr.Options) { o.Retryer = briefly(o.Retryer) },
		),
		rds: rds.NewFromConfig(
			halfOf(budget{perSecond: 10, burst: 40}),
			func(o *rds.Options) { o.Retryer = briefly(o.Retryer) },
		),
		sqs: sqs.NewFromConfig(
			halfOf(budget{perSecond: 10, burst: 40}),
			func(o *sqs.Options) { o.Retryer = briefly(o.Retryer) },
		),
		s3: s3.NewFromConfig(halfOf(budget{perSecond: 10, burst: 40}), func(o *s3.Options) {
			// An endpoint of the user's own has no host name for each bucket.
			o.Retryer, o.UsePathStyle = briefly(o.Retryer), o.BaseEndpoint != nil
		}),
		organizations: organizations.NewFromConfig(
			halfOf(budget{perSecond: 10, burst: 16, isGlobal: true}),
			func(o *organizations.Options) {
				o.Retryer = briefly(o.Retryer)
			},
		),
	}
}

// newSTS needs no budget of the account, which is not known yet: it is asked once or twice, and takes 600 requests a second.
func newSTS(cfg sdk.Config) *sts.Client {
	cfg.HTTPClient = wholeReplies{cfg.HTTPClient}
	return sts.NewFromConfig(cfg, func(o *sts.Options) { o.Retryer = retry.AddWithMaxAttempts(o.Retryer, 2) })
}
