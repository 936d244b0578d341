package awsapi

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read the roles that pods assume, and what lets them.

// mostRolesByName is where listing all of an account's roles takes fewer requests than asking for each.
const mostRolesByName = 20

// webIdentityRoles returns the roles that ServiceAccounts name, and those that pods were given, which may be older ones.
func (r *reader) webIdentityRoles() []string {
	if !r.wants(aws.OIDCProviders) {
		return nil
	}
	arns := xslices.Map(named(r, kube.ServiceAccounts), func(account *kube.ServiceAccount) string { return account.Role })
	for _, pod := range named(r, kube.Pods) {
		for i := range pod.Containers {
			if arn := pod.Containers[i].Env["AWS_ROLE_ARN"]; arn != "" {
				arns = append(arns, arn)
			}
		}
	}
	return distinct(arns)
}

func usesWebIdentity(r *reader) bool { return isOfEKS(r) && len(r.webIdentityRoles()) > 0 }

func getPodRoles(c *call) error {
	associations := slices.Concat(aws.Associations.ReadIn(c.earlier...), named(c.reader, aws.Associations))
	arns := append(c.webIdentityRoles(), xslices.Map(associations, func(a *aws.Association) string { return a.Role })...)
	return getOwnRoles(c, arns)
}

// getOwnRoles reads those of the roles that are the account's own, and so shows which of them do not exist.
func getOwnRoles(c *call, arns []string) error {
	names := namesIn(xslices.Filter(arns, func(arn string) bool { return c.account != "" && AccountOfRole(arn) == c.account }))
	if len(names) == 0 {
		return nil
	}
	if len(names) > mostRolesByName {
		c.read.Source = "iam:ListRoles"
		p := iam.NewListRolesPaginator(c.iam, &iam.ListRolesInput{MaxItems: iamPageSize})
		err := eachPage(c.ctx, p, func(page *iam.ListRolesOutput) { keepAll(c, page.Roles, aws.RoleFromAPI) })
		if !isDenied(err) { // one who may not list roles may still get them
			return c.covers(err)
		}
		c.read.Source = "iam:GetRole"
	}
	return c.covers(getRoles(c, names), names...)
}

func listProviders(c *call) error {
	return c.keepReply(c.iam.ListOpenIDConnectProviders(c.ctx, &iam.ListOpenIDConnectProvidersInput{}))
}

func getOwnProvider(c *call) error {
	own := xslices.Filter(aws.OIDCProviders.ReadIn(c.earlier...), func(p *aws.OIDCProvider) bool {
		return p.ID == c.cluster.Issuer
	})
	return each(c, own, func(ctx context.Context, provider *aws.OIDCProvider) error {
		reply, err := c.iam.GetOpenIDConnectProvider(ctx,
			&iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &provider.ARN})
		if err == nil {
			c.keep(aws.ProviderFromAPI(&aws.ProviderReply{URL: reply.Url, ClientIDList: reply.ClientIDList}, c.origin()))
		}
		return err
	})
}

func listAssociations(c *call) error {
	input := &eks.ListPodIdentityAssociationsInput{ClusterName: &c.name, MaxResults: smallPageSize}
	return eachPage(
		c.ctx,
		eks.NewListPodIdentityAssociationsPaginator(c.eks, input),
		func(page *eks.ListPodIdentityAssociationsOutput) {
			for _, in := range page.Associations {
				c.keep(aws.AssociationFromAPI(&ekstypes.PodIdentityAssociation{
					ClusterName:    in.ClusterName,
					Namespace:      in.Namespace,
					ServiceAccount: in.ServiceAccount,
					AssociationId:  in.AssociationId,
				}, c.origin()))
			}
		},
	)
}

func describeAssociations(c *call) error {
	return each(c, aws.Associations.ReadIn(c.earlier...), func(ctx context.Context, listed *aws.Association) error {
		input := &eks.DescribePodIdentityAssociationInput{ClusterName: &c.name, AssociationId: &listed.AssociationID}
		return c.keepReply(c.eks.DescribePodIdentityAssociation(ctx, input))
	})
}
