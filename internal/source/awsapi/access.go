package awsapi

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read the roles that nodes sign in with, and what EKS maps roles to.

// IAM refuses a name with other characters, which would fail the read of all.
var iamName = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)

// namesIn returns the names of IAM in names or ARNs.
func namesIn(arns []string) []string {
	return xslices.Filter(distinct(xslices.Map(arns, aws.NameInARN)), iamName.MatchString)
}

func readsNodeRoles(r *reader) bool   { return isNamed(r) && r.wants(aws.InstanceProfiles) }
func hasAccessEntries(r *reader) bool { return isOfEKS(r) && r.cluster.AuthMode != aws.ConfigMapMode }

func (r *reader) autoModeIdentities() []kube.NodeIdentity {
	return xslices.Map(named(r, kube.AutoNodeClasses), func(class *kube.AutoNodeClass) kube.NodeIdentity {
		return class.Identity.Fact(class.From).Or(kube.NodeIdentity{})
	})
}

func getInstanceProfiles(c *call) error {
	profiles := slices.Concat(
		xslices.Map(c.members(), func(i *aws.Instance) string { return i.Profile }),
		xslices.Map(c.allTemplates(), func(t *aws.LaunchTemplate) string { return t.Profile }),
		xslices.Map(named(c.reader, kube.NodeClasses), func(class *kube.NodeClass) string { return class.Profile }),
		xslices.Map(c.autoModeIdentities(), func(identity kube.NodeIdentity) string { return identity.Profile }))
	for _, instance := range aws.Instances.ReadIn(c.earlier...) {
		if instance.Managed && !instance.Gone && instance.Tags.Names(c.name) {
			profiles = append(profiles, instance.Profile)
		}
	}
	names := namesIn(xslices.Without(profiles, terraform.IsAddress))
	return c.coversEach(names, each(c, names, func(ctx context.Context, name string) error {
		reply, err := c.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if err == nil && reply.InstanceProfile != nil {
			c.keep(aws.InstanceProfileFromAPI(reply.InstanceProfile, c.origin()))
		}
		return err
	}))
}

// nodeRoles returns the names of the roles that the instance profiles have shown, and of those that are only named.
func (c *call) nodeRoles() (shown, others []string) {
	for _, profile := range aws.InstanceProfiles.ReadIn(c.earlier...) {
		if profile.Role != nil {
			shown = append(shown, profile.Role.ID)
		}
	}
	others = xslices.Map(named(c.reader, kube.NodeClasses), func(class *kube.NodeClass) string { return class.Role })
	for _, identity := range c.autoModeIdentities() {
		others = append(others, identity.Role)
	}
	for _, group := range slices.Concat(aws.NodeGroups.ReadIn(c.earlier...), named(c.reader, aws.NodeGroups)) {
		if !terraform.IsAddress(group.Role) {
			others = append(others, group.Role)
		}
	}
	return shown, xslices.Filter(namesIn(others), func(name string) bool { return !slices.Contains(shown, name) })
}

func getNodeRoles(c *call) error {
	_, names := c.nodeRoles()
	if slices.ContainsFunc(named(c.reader, kube.NodePools), (*kube.NodePool).IsOnlySpot) {
		names = append(names, aws.SpotRole)
	}
	return c.coversEach(names, getRoles(c, names))
}

func getRoles(c *call, names []string) error {
	return each(c, names, func(ctx context.Context, name string) error { return getRole(ctx, c, name) })
}

func getRole(ctx context.Context, c *call, name string) error {
	reply, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err == nil && reply.Role != nil {
		c.keep(aws.DescribedRoleFromAPI(reply.Role, c.origin()))
	}
	return err
}

func listPrincipals(c *call) error {
	return pages(c, eks.NewListAccessEntriesPaginator(c.eks, &eks.ListAccessEntriesInput{
		ClusterName: &c.name, MaxResults: smallPageSize,
	}))
}

// principals returns the ARNs of the nodes' and the caller's access entries, and those of the others.
func (c *call) principals() (own, others []string) {
	roles := slices.Concat(c.nodeRoles())
	for _, principal := range aws.Principals.ReadIn(c.earlier...) {
		name := aws.NameInARN(principal.ID)
		if slices.Contains(roles, name) || strings.Contains(c.caller+"/", "/"+name+"/") {
			own = append(own, principal.ID)
		} else {
			others = append(others, principal.ID)
		}
	}
	return own, others
}

// listAccessPolicies stops at the first admin's, since a cluster can have hundreds of entries.
func listAccessPolicies(c *call) error {
	own, others := c.principals()
	for _, batch := range append([][]string{own}, slices.Collect(slices.Chunk(others, parallelCalls))...) {
		err := each(c, batch, func(ctx context.Context, arn string) error { return listPoliciesOf(ctx, c, arn) })
		if err != nil || slices.ContainsFunc(aws.AccessPolicies.ReadIn(c.read), (*aws.EntryPolicies).MakeAdmin) {
			return err
		}
	}
	return nil
}

func listPoliciesOf(ctx context.Context, c *call, arn string) error {
	all := aws.AccessPoliciesReply{ClusterName: &c.name, PrincipalArn: &arn}
	p := eks.NewListAssociatedAccessPoliciesPaginator(c.eks, &eks.ListAssociatedAccessPoliciesInput{
		ClusterName: &c.name, PrincipalArn: &arn,
	})
	err := eachPage(ctx, p, func(page *eks.ListAssociatedAccessPoliciesOutput) {
		all.AssociatedAccessPolicies = append(all.AssociatedAccessPolicies, page.AssociatedAccessPolicies...)
	})
	if err == nil {
		c.keep(aws.AccessPoliciesFromAPI(&all, c.origin()))
	}
	return err
}

// describeAccessEntries reads those of the nodes and the caller, and those whose policies were read.
func describeAccessEntries(c *call) error {
	arns, _ := c.principals()
	arns = append(arns, xslices.Map(aws.AccessPolicies.ReadIn(c.earlier...), (*aws.EntryPolicies).Key)...)
	return each(c, distinct(arns), func(ctx context.Context, arn string) error {
		return c.keepReply(
			c.eks.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &c.name, PrincipalArn: &arn}))
	})
}

// getAdminRoles asks whether the roles that may be admins still exist.
func getAdminRoles(c *call) error {
	var arns []string
	for _, entry := range aws.AccessEntries.ReadIn(c.earlier...) {
		if entry.Type == "STANDARD" {
			arns = append(arns, entry.ID)
		}
	}
	for _, configMap := range named(c.reader, kube.ConfigMaps) {
		for _, line := range cmp.Or(configMap.Auth, &kube.AWSAuth{}).Roles {
			if !slices.Contains(line.Groups, "system:nodes") {
				arns = append(arns, line.ARN)
			}
		}
	}
	return getOwnRoles(c, arns)
}

func readsAdmins(r *reader) bool { return isOfEKS(r) && r.wants(aws.AccessPolicies) }
