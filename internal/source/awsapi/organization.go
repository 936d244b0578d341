package awsapi

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/organizations"
	orgtypes "github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read the service control policies above the account. Only the management account, which they spare, and those
// that it delegates to may read more than the first.

// deepestUnit is how many units AWS allows between an account and the root.
const deepestUnit = 5

func describeOrganization(c *call) error {
	err := c.keepReply(c.organizations.DescribeOrganization(c.ctx, &organizations.DescribeOrganizationInput{}))
	if hasCode(err, "AWSOrganizationsNotInUseException") {
		return nil
	} else if err == nil && c.read.Records == nil {
		return errEmptyReply // which must not pass for an account without one
	}
	return err
}

// listParents climbs from the account to the root.
func listParents(c *call) error {
	organization, isMember := xslices.First(aws.Organizations.ReadIn(c.earlier...))
	if !isMember || organization.Management == c.account {
		return nil
	}
	for child, level := c.account, 0; child != "" && !strings.HasPrefix(child, "r-") && level <= deepestUnit; level++ {
		err := c.keepList(c.ctx, child, func(ctx context.Context, list *aws.NameList) error {
			p := organizations.NewListParentsPaginator(c.organizations, &organizations.ListParentsInput{ChildId: &list.ID})
			err := eachPage(ctx, p, func(page *organizations.ListParentsOutput) {
				list.Items = append(
					list.Items,
					xslices.Map(page.Parents, func(p orgtypes.Parent) string { return text(p.Id) })...)
			})
			child, _ = xslices.First(list.Items)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func listControlPolicies(c *call) error {
	targets := xslices.FlatMap(
		aws.Parents.ReadIn(c.earlier...),
		func(l *aws.NameList) []string { return append([]string{l.ID}, l.Items...) },
	)
	return eachApart(c, distinct(targets), func(ctx context.Context, target string) error {
		return c.keepList(ctx, target, func(ctx context.Context, list *aws.NameList) error {
			p := organizations.NewListPoliciesForTargetPaginator(c.organizations, &organizations.ListPoliciesForTargetInput{
				TargetId: &target, Filter: orgtypes.PolicyTypeServiceControlPolicy,
			})
			return eachPage(ctx, p, func(page *organizations.ListPoliciesForTargetOutput) {
				list.Items = append(
					list.Items,
					xslices.Map(page.Policies, func(p orgtypes.PolicySummary) string { return text(p.Id) })...)
			})
		})
	})
}

func describeControlPolicies(c *call) error {
	ids := xslices.FlatMap(aws.ControlPolicyLists.ReadIn(c.earlier...), func(list *aws.NameList) []string { return list.Items })
	return eachApart(c, distinct(ids), func(ctx context.Context, id string) error {
		return c.keepReply(c.organizations.DescribePolicy(ctx, &organizations.DescribePolicyInput{PolicyId: &id}))
	})
}
