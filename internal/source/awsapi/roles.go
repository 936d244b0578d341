package awsapi

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read what roles may do.

const (
	// A role takes three requests by name, and one for each inline policy. The account's details have a hundred or so to a page,
	// but their pages are slow and come one after another, so they are left for many roles, and given up in a huge account.
	mostDetailsByName = 10
	mostDetailPages   = 12
	detailsTimeout    = 30 * time.Second
	// mostVersionsByName is where a list of the attached policies saves enough: it spares each of them one of its two requests.
	mostVersionsByName = 12
)

var (
	roleResource   = regexp.MustCompile(`^role/([\w+=,.@/-]*/)?[\w+=,.@-]{1,64}$`)
	policyResource = regexp.MustCompile(`^policy/([\w+=,.@/-]*/)?[\w+=,.@-]{1,128}$`)
)

// A wantedRole is one whose policies are asked for.
type wantedRole struct {
	// name is as IAM spells it, if the role was read. IAM takes it in any case.
	name string
	// described is nil until its boundary is known.
	described *aws.Role
}

// wantedRoles leaves out those that are seen not to exist, and the service-linked ones, whose rights nobody can change.
func (c *call) wantedRoles() (roles []wantedRole) {
	reads := slices.Concat(c.reads, c.earlier)
	seen := xslices.GroupBy(aws.Roles.ReadIn(reads...), func(role *aws.Role) string { return strings.ToLower(role.ID) })
	for _, arn := range c.requested("iam", roleResource) {
		if arn.AccountID != c.account || c.account == "" || strings.HasPrefix(arn.Resource, "role/aws-service-role/") {
			continue
		}
		name := aws.NameInARN(arn.Resource)
		if copies := seen[strings.ToLower(name)]; len(copies) > 0 {
			described, _ := xslices.Find(copies, (*aws.Role).IsDescribed)
			roles = xslices.AppendNew(roles, wantedRole{copies[0].ID, described})
		} else if !isAbsent(reads, aws.Roles, name) {
			roles = xslices.AppendNew(roles, wantedRole{name: name})
		}
	}
	return roles
}

// listRoleDetails is only a short cut, so it never fails: the steps after it ask for whatever it has not shown.
// It keeps nothing of other roles.
func listRoleDetails(c *call) error {
	left := map[string]bool{}
	for _, role := range c.wantedRoles() {
		left[strings.ToLower(role.name)] = true
	}
	if len(left) <= mostDetailsByName || !c.wants(aws.AttachedPolicies) {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, detailsTimeout)
	defer cancel()
	p := iam.NewGetAccountAuthorizationDetailsPaginator(c.iam, &iam.GetAccountAuthorizationDetailsInput{
		Filter: []iamtypes.EntityType{iamtypes.EntityTypeRole}, MaxItems: iamPageSize,
	})
	for n := 0; n < mostDetailPages && len(left) > 0 && p.HasMorePages(); n++ {
		page, err := p.NextPage(ctx)
		if err != nil {
			break
		}
		for _, detail := range page.RoleDetailList {
			if name := strings.ToLower(text(detail.RoleName)); left[name] {
				delete(left, name)
				c.keepDetail(detail)
			}
		}
	}
	return nil
}

func (c *call) keepDetail(in iamtypes.RoleDetail) {
	role := aws.DescribedRoleFromAPI(&iamtypes.Role{
		RoleName: in.RoleName, Arn: in.Arn, CreateDate: in.CreateDate, AssumeRolePolicyDocument: in.AssumeRolePolicyDocument,
		PermissionsBoundary: in.PermissionsBoundary, Tags: in.Tags,
	}, c.origin())
	c.keep(role)
	attached := &aws.NameList{Resource: c.resource(role.ID), Items: xslices.Map(in.AttachedManagedPolicies, arnOfAttached)}
	inline := &aws.NameList{Resource: c.resource(role.ID)}
	for _, policy := range in.RolePolicyList {
		name := text(policy.PolicyName)
		inline.Items = append(inline.Items, name)
		c.read.Add(aws.InlinePolicies, c.held(aws.InlineKey(role.ID, name), new(text(policy.PolicyDocument))))
	}
	slices.Sort(attached.Items)
	slices.Sort(inline.Items)
	c.read.Add(aws.AttachedPolicies, attached)
	c.read.Add(aws.InlinePolicyNames, inline)
}

func arnOfAttached(policy iamtypes.AttachedPolicy) string { return text(policy.PolicyArn) }

// describeRoles gets those that only a list or an instance profile has shown, since those hide boundaries and tags.
func describeRoles(c *call) error {
	roles := xslices.Filter(c.wantedRoles(), func(role wantedRole) bool { return role.described == nil })
	return eachApart(c, roles, func(ctx context.Context, role wantedRole) error {
		err := getRole(ctx, c, role.name)
		if isGone(err) {
			c.showAbsent(role.name)
		}
		return err
	})
}

// listForRoles keeps, for each role whose list the account's details have not shown, what list adds to it.
func listForRoles(c *call, kind *snapshot.KindOf[*aws.NameList], list func(context.Context, *aws.NameList) error) error {
	shown := xslices.Map(kind.ReadIn(c.earlier...), (*aws.NameList).Key)
	roles := xslices.Without(c.wantedRoles(), func(role wantedRole) bool { return slices.Contains(shown, role.name) })
	return eachApart(c, roles, func(ctx context.Context, role wantedRole) error { return c.keepList(ctx, role.name, list) })
}

// keepList keeps the list of the resource with the id, once it is whole.
func (c *call) keepList(ctx context.Context, id string, fill func(context.Context, *aws.NameList) error) error {
	list := &aws.NameList{Resource: c.resource(id)}
	err := fill(ctx, list)
	if err == nil {
		slices.Sort(list.Items) // as in a saved reply, with which it may be compared
		c.keep(list)
	}
	return err
}

func listAttachedPolicies(c *call) error {
	return listForRoles(c, aws.AttachedPolicies, func(ctx context.Context, list *aws.NameList) error {
		p := iam.NewListAttachedRolePoliciesPaginator(c.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &list.ID})
		return eachPage(ctx, p, func(page *iam.ListAttachedRolePoliciesOutput) {
			list.Items = append(list.Items, xslices.Map(page.AttachedPolicies, arnOfAttached)...)
		})
	})
}

func listInlinePolicies(c *call) error {
	return listForRoles(c, aws.InlinePolicyNames, func(ctx context.Context, list *aws.NameList) error {
		p := iam.NewListRolePoliciesPaginator(c.iam, &iam.ListRolePoliciesInput{RoleName: &list.ID})
		return eachPage(ctx, p, func(page *iam.ListRolePoliciesOutput) { list.Items = append(list.Items, page.PolicyNames...) })
	})
}

func getInlinePolicies(c *call) error {
	lists := aws.InlinePolicyNames.ReadIn(c.earlier...)
	xslices.SortBy(lists, (*aws.NameList).Key)
	inputs := xslices.FlatMap(lists, func(list *aws.NameList) []*iam.GetRolePolicyInput {
		return xslices.Map(list.Items, func(name string) *iam.GetRolePolicyInput {
			return &iam.GetRolePolicyInput{RoleName: &list.ID, PolicyName: &name}
		})
	})
	return eachApart(c, inputs, func(ctx context.Context, input *iam.GetRolePolicyInput) error {
		reply, err := c.iam.GetRolePolicy(ctx, input)
		if err == nil {
			c.keepPolicy(aws.InlineKey(*input.RoleName, *input.PolicyName), reply.PolicyDocument)
		}
		return err
	})
}

// getManagedPolicies reads each once: those that the roles have, their boundaries, and those that are asked for by their ARNs.
func getManagedPolicies(c *call) error {
	arns := xslices.FlatMap(aws.AttachedPolicies.ReadIn(c.earlier...), func(list *aws.NameList) []string { return list.Items })
	for _, role := range c.wantedRoles() {
		if role.described != nil {
			arns = append(arns, role.described.Boundary.Fact(role.described.From).Or(""))
		}
	}
	for _, arn := range c.requested("iam", policyResource) {
		if arn.AccountID == "aws" || (arn.AccountID == c.account && c.account != "") {
			arns = append(arns, arn.String())
		}
	}
	arns = distinct(arns)
	var versions map[string]*string
	if len(arns) > mostVersionsByName {
		versions = listDefaultVersions(c, len(arns)/2)
	}
	return eachApart(c, arns, func(ctx context.Context, arn string) error { return getManagedPolicy(ctx, c, arn, versions[arn]) })
}

// listDefaultVersions returns the ids of the attached policies' default versions, by ARN, as far as some pages show them.
func listDefaultVersions(c *call, mostPages int) map[string]*string {
	versions := map[string]*string{}
	p := iam.NewListPoliciesPaginator(c.iam, &iam.ListPoliciesInput{OnlyAttached: true, MaxItems: iamPageSize})
	for n := 0; n < mostPages && p.HasMorePages(); n++ {
		page, err := p.NextPage(c.ctx)
		if err != nil { // each policy can still be asked for its own
			break
		}
		for _, policy := range page.Policies {
			versions[text(policy.Arn)] = policy.DefaultVersionId
		}
	}
	return versions
}

// getManagedPolicy takes the id of its default version, or nil if that is not known yet.
func getManagedPolicy(ctx context.Context, c *call, arn string, version *string) error {
	if version == nil {
		reply, err := c.iam.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
		if err != nil || reply.Policy == nil {
			return err
		}
		version = reply.Policy.DefaultVersionId
	}
	reply, err := c.iam.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: version})
	if err == nil && reply.PolicyVersion != nil {
		c.keepPolicy(arn, reply.PolicyVersion.Document)
	}
	return err
}
