package awsapi

import (
	"context"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// repositoryResource holds ECR's own rule for names. It refuses another, which would fail the read.
var repositoryResource = regexp.MustCompile(`^repository/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*(/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*$`)

func repositoryKey(arn aws.ARN) string { return aws.RepositoryKey(arn.AccountID, nameIn(arn)) }

func getRepositoryPolicies(c *call) error {
	const shortest, longest = 2, 256
	arns := xslices.Filter(c.requestedInRegions("ecr", repositoryResource), func(arn aws.ARN) bool {
		return len(nameIn(arn)) >= shortest && len(nameIn(arn)) <= longest
	})
	namesakes := xslices.GroupBy(arns, repositoryKey)
	firsts := xslices.Filter(arns, func(arn aws.ARN) bool { return namesakes[repositoryKey(arn)][0] == arn })
	return eachByPlace(c, firsts, func(ctx context.Context, arn aws.ARN) error {
		return getRepositoryPolicy(ctx, c, namesakes[repositoryKey(arn)])
	})
}

// getRepositoryPolicy takes a repository in each region that is pulled from. One record stands for all, so they have to agree.
func getRepositoryPolicy(ctx context.Context, c *call, namesakes []aws.ARN) error {
	key, name := repositoryKey(namesakes[0]), nameIn(namesakes[0])
	var document *string
	for i, arn := range namesakes {
		reply, err := c.ecr.GetRepositoryPolicy(
			ctx,
			&ecr.GetRepositoryPolicyInput{RegistryId: &arn.AccountID, RepositoryName: &name},
			func(o *ecr.Options) { o.Region = arn.Region },
		)
		var own *string
		switch {
		case hasCode(err, "RepositoryPolicyNotFoundException"):
		case isGone(err):
			c.withhold(key, "repository "+name+", which account "+arn.AccountID+" does not have in "+arn.Region,
				"correct the image's name, or check again once the repository exists")
			return nil
		case err != nil:
			return err
		default:
			own = new(text(reply.PolicyText))
		}
		if i > 0 && text(own) != text(document) {
			c.withhold(
				key,
				"one policy for repository "+name+", which has different ones in "+namesakes[0].Region+" and "+arn.Region,
				"ask about each with kubeseam can",
			)
			return nil
		}
		document = own
	}
	c.keep(c.held(key, document))
	return nil
}
