package aws

import (
	"context"
	"regexp"
	"slices"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// mostRolesByName is where listing all of an account's roles takes fewer requests than asking for each.
const mostRolesByName = 20

// IAM refuses a name with other characters, which would fail the read of every role.
var roleARN = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):role/(?:.*/)?[\w+=,.@-]{1,64}$`)

var iamName = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)

// readPodIdentities reads the roles that pods assume, and what lets them.
func (r *reader) readPodIdentities(ctx context.Context) {
	var arns []string
	if r.wants(snapshot.OIDCProviders) {
		arns = r.webIdentityRoles()
	}
	var wg sync.WaitGroup
	if len(arns) > 0 && r.cluster != nil {
		wg.Go(func() { r.readProviders(ctx) })
	}
	for _, association := range slices.Concat(r.readAssociations(ctx), named[*snapshot.Association](r, snapshot.Associations)) {
		arns = append(arns, association.Role)
	}
	var names []string
	for _, arn := range arns {
		if account := AccountOfRole(arn); account != "" && account == r.account {
			names = append(names, snapshot.NameInARN(arn))
		}
	}
	if names = distinct(names); len(names) > 0 && r.wants(snapshot.Roles) {
		r.readPodRoles(ctx, names)
	}
	wg.Wait()
}

// webIdentityRoles returns the roles that ServiceAccounts name, and those that pods were given, which may be older ones.
func (r *reader) webIdentityRoles() (arns []string) {
	for _, account := range named[*snapshot.ServiceAccount](r, snapshot.ServiceAccounts) {
		arns = append(arns, account.Role)
	}
	for _, pod := range named[*snapshot.Pod](r, snapshot.Pods) {
		for i := range pod.Containers {
			if arn := pod.Containers[i].Env["AWS_ROLE_ARN"]; arn != "" {
				arns = append(arns, arn)
			}
		}
	}
	return distinct(arns)
}

func (r *reader) readPodRoles(ctx context.Context, names []string) {
	if len(names) > mostRolesByName {
		c := r.begin(ctx, snapshot.Roles, "iam:ListRoles")
		err := pages(c, iam.NewListRolesPaginator(r.iam, &iam.ListRolesInput{MaxItems: sdk.Int32(1000)}),
			func(page *iam.ListRolesOutput) []iamtypes.Role { return page.Roles }, convertRole)
		if !isDenied(err) { // one who may not list roles may still get them
			r.add(c.endList(err))
			return
		}
	}
	c := r.begin(ctx, snapshot.Roles, "iam:GetRole")
	r.add(c.endList(each(c, names, func(ctx context.Context, name string) error {
		reply, err := r.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
		if err == nil && reply.Role != nil {
			c.keep(convertRole(reply.Role, c.origin()))
		}
		return err
	}), names...))
}

// readProviders lists the providers, and describes the cluster's own.
func (r *reader) readProviders(ctx context.Context) {
	list := r.begin(ctx, snapshot.OIDCProviders, "iam:ListOpenIDConnectProviders")
	reply, err := r.iam.ListOpenIDConnectProviders(ctx, &iam.ListOpenIDConnectProvidersInput{})
	if err == nil {
		keepAll(list, reply.OpenIDConnectProviderList, convertListedProvider)
	}
	var arns []string
	for _, provider := range snapshot.RecordsOf[*snapshot.OIDCProvider](list.kind, r.add(list.endList(err))) {
		if provider.ID == r.cluster.Issuer {
			arns = append(arns, provider.ARN)
		}
	}
	c := r.begin(ctx, snapshot.OIDCProviders, "iam:GetOpenIDConnectProvider")
	r.add(c.end(each(c, arns, func(ctx context.Context, arn string) error {
		reply, err := r.iam.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
		if err == nil {
			c.keep(convertProvider(reply, c.origin()))
		}
		return err
	})))
}

func (r *reader) readAssociations(ctx context.Context) []*snapshot.Association {
	if r.cluster == nil || !r.wants(snapshot.Associations) {
		return nil
	}
	list := r.begin(ctx, snapshot.Associations, "eks:ListPodIdentityAssociations")
	r.add(list.endList(pages(list, eks.NewListPodIdentityAssociationsPaginator(r.eks, &eks.ListPodIdentityAssociationsInput{ClusterName: &r.name, MaxResults: groupPageSize}),
		func(page *eks.ListPodIdentityAssociationsOutput) []ekstypes.PodIdentityAssociationSummary {
			return page.Associations
		},
		func(in *ekstypes.PodIdentityAssociationSummary, from fact.Origin) []snapshot.Record {
			return convertAssociation(&ekstypes.PodIdentityAssociation{ClusterName: in.ClusterName, Namespace: in.Namespace, ServiceAccount: in.ServiceAccount, AssociationId: in.AssociationId}, from)
		})))
	c := r.begin(ctx, snapshot.Associations, "eks:DescribePodIdentityAssociation")
	err := each(c, snapshot.RecordsOf[*snapshot.Association](list.kind, list.read), func(ctx context.Context, listed *snapshot.Association) error {
		reply, err := r.eks.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: &r.name, AssociationId: &listed.AssociationID})
		if err == nil && reply.Association != nil {
			c.keep(convertAssociation(reply.Association, c.origin()))
		}
		return err
	})
	return snapshot.RecordsOf[*snapshot.Association](c.kind, r.add(c.end(err)))
}
