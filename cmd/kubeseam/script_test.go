package main

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// isSavedWithPolicies reports whether policyScript saves the kind. Its own hint would ask about every resource in the account.
func isSavedWithPolicies(kind snapshot.Kind) bool {
	return slices.Contains([]snapshot.Kind{
		aws.AttachedPolicies, aws.InlinePolicyNames, aws.InlinePolicies, aws.ManagedPolicies,
		aws.Keys, aws.KeyPolicies, aws.KeyGrants, aws.RepositoryPolicies, aws.Buckets, aws.BucketPolicies,
		aws.Parents, aws.ControlPolicyLists, aws.ControlPolicies,
	}, kind)
}

func policyScript() string {
	save := func(kind snapshot.Kind) string { return kind.Spec().Save(snapshot.Cluster{}, nil) + "\n" }
	return "\n# Every role with its policies, and the service control policies where this account may read them.\n" +
		save(aws.ManagedPolicies) + save(aws.ControlPolicies) + `
# The keys that the files above name for disks and secrets.
aws kms list-keys --output json > kms-list-keys.json
grep -ohiE '"(kmsKeyId|keyArn)": *"[[:alnum:]][[:alnum:]:/_-]*"' ./ec2*.json ./eks-describe-cluster*.json ./storageclasses.json |
	cut -d '"' -f 4 | sort -u | while read -r name; do
	key=$(aws kms describe-key --key-id "$name" --query KeyMetadata.Arn --output text) || continue
	aws kms describe-key --key-id "$key" --output json > kms-describe-key-"${key##*/}".json
	aws kms get-key-policy --policy-name default --key-id "$key" --output json > kms-get-key-policy-"${key##*/}".json
	aws kms list-grants --key-id "$key" --output json > kms-list-grants-"${key##*/}".json
done

# The repositories of the cluster's images. "No policy" is an error, which is kept.
grep -ohE '"image": *"[0-9]{12}\.dkr\.ecr\.[a-z0-9.-]+/[a-z0-9._/-]+' ./pods.json ./deployments.json ./daemonsets.json |
	cut -d '"' -f 4 | sort -u | while IFS=/ read -r host name; do
	aws ecr get-repository-policy --registry-id "${host%%.*}" --repository-name "$name" --region "$(echo "$host" | cut -d . -f 4)" \
		--output json > ecr-get-repository-policy-"${host%%.*}+$(echo "$name" | tr / +)".json 2>&1
done

# The policies of the buckets that BUCKETS names, or else of the first 100.
` + save(aws.Buckets) + `for id in ${BUCKETS:-$(aws s3api list-buckets --query 'Buckets[:100].Name' --output text)}; do
	aws s3api get-bucket-policy --bucket "$id" --output json > s3api-get-bucket-policy-"$id".json 2>&1
done
`
}
