package aws

import (
	"regexp"
	"strings"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Buckets is the kind of Bucket. One that is not in their list is another account's.
var Buckets = define(Type{
	ID: "buckets", Name: "the list of buckets", Scope: snapshot.InAccount,
	Commands:  once("s3api list-buckets"),
	Terraform: conversions{"aws_s3_bucket": bucketFromPlan},
}, all("Buckets", bucketFromAPI).alone("Owner", "Prefix").common())

// BucketPolicies is the kind of the policies of buckets. The ID is the bucket's name.
var BucketPolicies = define(Type{
	ID: "bucket-policies", Name: "bucket policies", Scope: snapshot.InAccount,
	Commands: byKey("s3api get-bucket-policy", "--bucket").from("s3api list-buckets", "Buckets[].Name"),
	Unnamed: &Naming{
		Noun: "bucket", ListedBy: "list-buckets", Candidates: bucketsIn,
		Strict: &StrictNaming{TakesAnyName: true, Others: regexp.MustCompile(`(?i)key[-_. ]?policy`)},
	},
	Terraform: conversions{"aws_s3_bucket": bucketsPolicyFromPlan, "aws_s3_bucket_policy": bucketPolicyFromPlan},
	Absence:   &Absence{Code: "NoSuchBucketPolicy", record: noBucketPolicy},
}, object("Policy", bucketPolicyFromAPI).alone().common())

// A Bucket is one of the account's own. Its ID is its name.
type Bucket struct {
	Resource
	// Region is "" unless the list was asked for in pages.
	Region string `json:"Region"`
}

func bucketFromAPI(in *s3types.Bucket, from fact.Origin) *Bucket {
	return &Bucket{named(in.Name, nil, from), text(in.BucketRegion)}
}

// bucketPolicyFromAPI takes the bucket from the statements, since S3 refuses those that name another.
func bucketPolicyFromAPI(document *string, from fact.Origin) *HeldPolicy {
	policy := resourcePolicy(*document, "s3")
	if policy == nil {
		return nil
	}
	return &HeldPolicy{Resource{ID: only(policy.buckets()), From: from}, policy}
}

func (p *Policy) buckets() []string {
	resources := xslices.FlatMap(p.Statements, func(s Statement) []string { return s.Resources })
	return xslices.Remove(xslices.Distinct(xslices.Map(resources, BucketIn)), "")
}

// Newer releases of the CLI print the bucket among an error's details.
var bucketInError = regexp.MustCompile(`\bBucketName: *([\w.-]+)`)

func noBucketPolicy(message string, from fact.Origin) snapshot.Record {
	none := &HeldPolicy{Resource: Resource{From: from}}
	if match := bucketInError.FindStringSubmatch(message); match != nil {
		none.ID = match[1]
	}
	return none
}

func bucketFromPlan(v terraform.Values) pieces {
	return pieces{v.Whole(&Bucket{planned(v, v.Named("bucket")), v.Known("region")})}
}

func bucketsPolicyFromPlan(v terraform.Values) pieces {
	return holdersPolicy(v, v.Kind, v.Named("bucket"))
}

func bucketPolicyFromPlan(v terraform.Values) pieces {
	return attachedPolicy(v, "bucket", terraform.Bucket, asItIs)
}

func bucketsIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, bucket := range Buckets.ReadIn(reads...) {
		words[bucket.ID] = []string{bucket.ID}
	}
	return words
}

// BucketIn returns the bucket that an ARN of S3 names or lies in, or "".
func BucketIn(arn string) string {
	parsed := ParseARN(arn)
	name, _, _ := strings.Cut(parsed.Resource, "/")
	if parsed.Service != "s3" || parsed.AccountID != "" || strings.ContainsAny(name, "*?$") {
		return ""
	}
	return name
}
