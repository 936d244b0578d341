package awsapi

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read what EKS says of versions.

// planned returns the resources of the plans that were given with the live read.
func (r *reader) planned() []*terraform.Managed {
	if r.target.Saved == nil {
		return nil
	}
	return xslices.FlatMap(
		iac.Plans.ReadIn(r.target.Saved()...),
		func(plan *iac.Plan) []*terraform.Managed { return plan.Resources },
	)
}

// describeAddOnVersions asks for every version of Kubernetes, so that a snapshot can be asked about any upgrade.
func describeAddOnVersions(c *call) error {
	names := xslices.Map(aws.AddOns.ReadIn(c.earlier...), (*aws.AddOn).Key)
	for _, resource := range c.planned() {
		if request, ok := snapshot.PieceIn[aws.AddOnRequest](resource.After); ok && request.Version != "" {
			names = append(names, request.Name)
		}
	}
	return each(c, distinct(names), func(_ context.Context, name string) error {
		var whole []snapshot.Record // a list that breaks off would prove versions absent
		paginator := eks.NewDescribeAddonVersionsPaginator(
			c.eks,
			&eks.DescribeAddonVersionsInput{AddonName: &name, MaxResults: smallPageSize},
		)
		err := eachPage(
			c.ctx,
			paginator,
			func(page *eks.DescribeAddonVersionsOutput) { whole = append(whole, c.convert(page)...) },
		)
		if err == nil {
			c.keep(whole...)
		}
		return err
	})
}

// plansRollback reports whether a plan lowers the cluster's version. A cluster can have hundreds of updates, each a call.
func plansRollback(r *reader) bool {
	return r.cluster != nil && slices.ContainsFunc(r.planned(), func(resource *terraform.Managed) bool {
		next, ok := snapshot.WholeIn[*aws.EKSCluster](resource.After)
		return ok && next.ID == r.cluster.ID &&
			controllers.ParseVersion(next.Version).IsBefore(controllers.ParseVersion(r.cluster.Version))
	})
}

func listUpdates(c *call) error {
	return pages(c, eks.NewListUpdatesPaginator(c.eks, &eks.ListUpdatesInput{Name: &c.name, MaxResults: smallPageSize}))
}

func describeUpdates(c *call) error {
	return each(c, aws.UpdateIDs.ReadIn(c.earlier...), func(ctx context.Context, listed *aws.Resource) error {
		return c.keepReply(c.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &c.name, UpdateId: &listed.ID}))
	})
}

func listInsights(c *call) error {
	return pages(c, eks.NewListInsightsPaginator(c.eks, &eks.ListInsightsInput{ClusterName: &c.name, MaxResults: smallPageSize}))
}
