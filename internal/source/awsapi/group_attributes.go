package awsapi

import (
	"context"
	"strings"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// describeGroupAttributes leaves out the groups of application load balancers, which have neither attribute that is kept.
func describeGroupAttributes(c *call) error {
	groups := xslices.Without(c.ownGroups(), func(g *aws.TargetGroup) bool { return strings.HasPrefix(g.Protocol, "HTTP") })
	return each(c, groups, func(ctx context.Context, group *aws.TargetGroup) error {
		input := &elbv2.DescribeTargetGroupAttributesInput{TargetGroupArn: &group.ID}
		reply, err := c.elbv2.DescribeTargetGroupAttributes(ctx, input)
		if err == nil {
			c.keepAs(group.ID, c.convert(reply))
		}
		return err
	})
}
