package source

import (
	"context"
	"slices"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/access"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// readOnDemand adds to what was read of an account the far ends and the policies that its clusters depend on.
// It has to come before TrimTags, which keeps the tags that the policies' conditions name.
func (o Options) readOnDemand(ctx context.Context, account *awsapi.Result, build func() []snapshot.Change) {
	wantsEnds, wantsPolicies := o.FarEnds != nil && account.WantsFarEnds(), o.Policies != nil && account.WantsPolicies()
	if !wantsEnds && !wantsPolicies {
		return
	}
	var ends, arns []string
	for _, change := range build() {
		for _, s := range xslices.Remove([]*snapshot.Snapshot{change.Before, change.After}, nil) {
			if wantsEnds {
				ends = append(ends, o.FarEnds(s)...)
			}
			if wantsPolicies {
				arns = append(arns, o.policiesIn(s)...)
			}
		}
	}
	account.ReadFarEnds(ctx, ends)
	account.ReadPolicies(ctx, arns)
}

func (o Options) policiesIn(s *snapshot.Snapshot) (arns []string) {
	for _, arn := range o.Policies(s) {
		arns = append(append(arns, arn), referredToBy(s, arn)...)
	}
	return arns
}

// referredToBy returns what the files give a role or an alias. AWS does not know of it yet, if they are a plan.
func referredToBy(s *snapshot.Snapshot, arn string) (arns []string) {
	switch parsed := aws.ParseARN(arn); parsed.Service {
	case "kms":
		parsed.Resource = "key/" + access.KeyID(s, arn).Or("")
		return []string{parsed.String()}
	case "s3", "ecr":
		return nil
	}
	if list, ok := aws.AttachedPolicies.Find(s, aws.NameInARN(arn)); ok {
		arns = slices.Clone(list.Items)
	}
	if role, ok := aws.Roles.Find(s, aws.NameInARN(arn)); ok {
		arns = append(arns, role.Boundary.Fact(role.From).Or(""))
	}
	return arns
}
