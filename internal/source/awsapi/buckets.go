package awsapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// bucketResource takes any object's name, and so a pattern for that too.
var bucketResource = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/|$)`)

func (r *reader) buckets() []string {
	return distinct(
		xslices.Map(r.requested("s3", bucketResource), func(arn aws.ARN) string { return aws.BucketIn(arn.String()) }),
	)
}

func namesBucket(r *reader) bool { return len(r.buckets()) > 0 }

// listBuckets asks for pages, since only then does S3 tell each bucket's region.
func listBuckets(c *call) error {
	return pages(c, s3.NewListBucketsPaginator(c.s3, &s3.ListBucketsInput{MaxBuckets: new(int32(10000))}))
}

func getBucketPolicies(c *call) error {
	listed := xslices.GroupBy(aws.Buckets.ReadIn(c.earlier...), (*aws.Bucket).Key)
	return eachApart(c, c.buckets(), func(ctx context.Context, name string) error {
		region, isElsewhere := c.region, isAbsent(c.earlier, aws.Buckets, name)
		if bucket, ok := xslices.First(listed[name]); ok {
			region, isElsewhere = cmp.Or(bucket.Region, region), false
		}
		if !isElsewhere {
			err := getBucketPolicy(ctx, c, name, region)
			if other := regionNamedBy(err); other != "" && other != region {
				err = getBucketPolicy(ctx, c, name, other)
			}
			// The second is S3's answer to another account, even one that the policy admits.
			if !hasCode(err, "NoSuchBucket", "MethodNotAllowed") {
				return err
			}
		}
		c.withhold(name, "the policy of bucket "+name+", which is none of this account's",
			"save the output of aws s3api get-bucket-policy, with its owner's credentials")
		return nil
	})
}

func getBucketPolicy(ctx context.Context, c *call, name, region string) error {
	reply, err := c.s3.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &name}, func(o *s3.Options) { o.Region = region })
	switch {
	case hasCode(err, "NoSuchBucketPolicy"):
		c.keep(c.held(name, nil))
	case err != nil:
		return err
	default:
		c.keepPolicy(name, reply.Policy)
	}
	return nil
}

// regionNamedBy returns the region to which S3 refers a request that came to the wrong one, or "".
func regionNamedBy(err error) string {
	var response *smithyhttp.ResponseError
	if !errors.As(err, &response) || response.HTTPStatusCode() == http.StatusNotFound {
		return ""
	}
	return regionName.FindString(response.Response.Header.Get("X-Amz-Bucket-Region"))
}
