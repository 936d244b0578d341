package aws

import (
	"strings"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Buckets is the kind of Bucket. One that is not in their list is another account's.
var Buckets = define(Type{
	ID: "buckets", Name: "the list of buckets", Scope: snapshot.InAccount,
	Commands: once("s3api list-buckets"),
}, all("Buckets", bucketFromAPI).common())

// BucketPolicies is the kind of the policies of buckets. The ID is the bucket's name.
var BucketPolicies = define(Type{
	ID: "bucket-policies", Name: "bucket policies", Scope: snapshot.InAccount,
	Commands: byKey("s3api get-bucket-policy", "--bucket").from("s3api list-buckets", "Buckets[].Name"),
	Unnamed:  &Naming{Noun: "bucket", ListedBy: "list-buckets", Candidates: bucketsIn},
}, object("Policy", policyTextFromAPI).common())

// A Bucket is one of the account's own. Its ID is its name.
type Bucket struct {
	Resource
	// Region is "" unless the list was asked for in pages.
	Region string `json:"Region"`
}

func bucketFromAPI(in *s3types.Bucket, from fact.Origin) *Bucket {
	return &Bucket{named(in.Name, nil, from), text(in.BucketRegion)}
}

// bucketsIn also takes the buckets that the replies' own statements name, which may be another account's.
func bucketsIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, read := range reads {
		read.EachRecord(func(_ snapshot.Kind, record snapshot.Record) {
			switch r := record.(type) {
			case *Bucket:
				words[r.ID] = []string{r.ID}
			case *HeldPolicy:
				for _, statement := range value(r.Policy).Statements {
					for _, resource := range statement.Resources {
						if name := BucketIn(resource); name != "" && r.ID == "" {
							words[name] = []string{name}
						}
					}
				}
			}
		})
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
