package awsapi

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// policySteps is the second phase of a live read. An account has far more policies than a cluster depends on, and only what
// the first phase shows can tell which those are.
var policySteps = []step{
	byName(aws.Roles, listRoleDetails).as("iam:GetAccountAuthorizationDetails"),
	byName(aws.Roles, describeRoles, aws.Roles).as("iam:GetRole"),
	byName(aws.AttachedPolicies, listAttachedPolicies, aws.Roles).as("iam:ListAttachedRolePolicies"),
	byName(aws.InlinePolicyNames, listInlinePolicies, aws.Roles).as("iam:ListRolePolicies"),
	byName(aws.InlinePolicies, getInlinePolicies, aws.InlinePolicyNames).as("iam:GetRolePolicy"),
	byName(aws.ManagedPolicies, getManagedPolicies, aws.Roles, aws.AttachedPolicies).as("iam:GetPolicyVersion"),

	list(aws.KeyAliases, listAliases).onlyIf(namesAlias),
	byName(aws.Keys, describeKeys, aws.KeyAliases).as("kms:DescribeKey"),
	byName(aws.KeyPolicies, getKeyPolicies, aws.KeyAliases, aws.Keys),
	byName(aws.KeyGrants, listGrants, aws.KeyAliases, aws.Keys),

	byName(aws.RepositoryPolicies, getRepositoryPolicies),

	list(aws.Buckets, listBuckets).onlyIf(namesBucket),
	byName(aws.BucketPolicies, getBucketPolicies, aws.Buckets),

	list(aws.Organizations, describeOrganization).ifAllowed(),
	byName(aws.Parents, listParents, aws.Organizations).ifAllowed(),
	byName(aws.ControlPolicyLists, listControlPolicies, aws.Parents).ifAllowed(),
	byName(aws.ControlPolicies, describeControlPolicies, aws.ControlPolicyLists).ifAllowed(),
}

// WantsPolicies reports whether ReadPolicies could read anything. Roles are also wanted by checks that ask about no policy.
func (r Result) WantsPolicies() bool {
	return r.reader != nil && r.unlocated == nil &&
		slices.ContainsFunc(policySteps, func(s step) bool { return s.kind != aws.Roles && r.reader.wants(s.kind) })
}

// ReadPolicies adds the policies of the roles, keys, aliases, repositories and buckets with the ARNs, the managed policies among
// them, and the account's service control policies. It passes over any other text.
func (r *Result) ReadPolicies(ctx context.Context, arns []string) {
	if !r.WantsPolicies() || len(arns) == 0 {
		return
	}
	second := *r.reader
	second.arns, second.isSecondPhase = distinct(arns), true
	r.Reads = bySource(slices.Concat(r.Reads, second.runSteps(ctx, policySteps)))
}

// These ARNs come from what anyone may have written into a cluster, and their regions become part of a host's name.
var (
	regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
	accountID  = regexp.MustCompile(`^\d{12}$`)
)

// requested returns those of the ARNs that are of the service, in the account's partition, and whose resource matches.
func (r *reader) requested(service string, resource *regexp.Regexp) (all []aws.ARN) {
	partition := aws.ParseARN(r.caller).Partition
	for _, text := range r.arns {
		arn := aws.ParseARN(text)
		if arn.Service == service && (arn.Partition == partition || partition == "") && resource.MatchString(arn.Resource) &&
			!terraform.IsAddress(text) {
			all = append(all, arn)
		}
	}
	return all
}

// requestedInRegions is requested for a service whose resources have a region and an account.
func (r *reader) requestedInRegions(service string, resource *regexp.Regexp) []aws.ARN {
	return xslices.Filter(r.requested(service, resource), func(arn aws.ARN) bool {
		return regionName.MatchString(arn.Region) && accountID.MatchString(arn.AccountID)
	})
}

// nameIn returns what follows the type of an ARN's resource.
func nameIn(arn aws.ARN) string {
	_, name, _ := strings.Cut(arn.Resource, "/")
	return name
}

// isAbsent reports whether the reads, which have no record with the key, would have shown one.
func isAbsent(reads snapshot.Reads, kind snapshot.Kind, key string) bool {
	return slices.ContainsFunc(reads, func(read *snapshot.Read) bool {
		return slices.ContainsFunc(read.Lists, func(l snapshot.List) bool {
			return l.Kind == kind && l.Failure == nil && (l.Scopes == nil || slices.Contains(l.Scopes, key))
		})
	})
}

func (c *call) resource(id string) aws.Resource { return aws.Resource{ID: id, From: c.origin()} }

// held returns the record of a holder's policy. The document is nil if it has none.
func (c *call) held(holder string, document *string) *aws.HeldPolicy {
	held := &aws.HeldPolicy{Resource: c.resource(holder), Policy: aws.ParsePolicy(text(document))}
	if held.Policy == nil && document != nil {
		held.Policy = aws.UnreadablePolicy("it is empty")
	}
	return held
}

// keepPolicy keeps the document in a reply. AWS says by an error that there is none, so a reply without one proves nothing.
func (c *call) keepPolicy(holder string, document *string) {
	c.keep(c.held(holder, new(text(document))))
}
