package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// readRoles reads the roles that nodes sign in with, and returns their names. Only EKS maps roles to users.
func (r *reader) readRoles(ctx context.Context, f fleet) (names []string) {
	if !r.wants(snapshot.InstanceProfiles) || r.cluster == nil {
		return nil
	}
	var profiles, roles []string
	for _, instance := range f.instances {
		profiles = append(profiles, snapshot.NameInARN(instance.Profile))
	}
	for _, template := range f.templates {
		profiles = append(profiles, snapshot.NameInARN(template.Profile))
	}
	for _, group := range f.groups {
		roles = append(roles, snapshot.NameInARN(group.Role))
	}
	for _, class := range named[*snapshot.NodeClass](r, snapshot.NodeClasses) {
		profiles, roles = append(profiles, class.Profile), append(roles, class.Role)
	}
	for _, group := range named[*snapshot.NodeGroup](r, snapshot.NodeGroups) {
		if !snapshot.IsAddress(group.Role) {
			roles = append(roles, snapshot.NameInARN(group.Role))
		}
	}
	isNoName := func(name string) bool { return !iamName.MatchString(name) }
	profiles, roles = slices.DeleteFunc(profiles, isNoName), slices.DeleteFunc(roles, isNoName)

	c := r.begin(ctx, snapshot.InstanceProfiles, "iam:GetInstanceProfile")
	r.add(c.end(each(c, distinct(profiles), func(ctx context.Context, name string) error {
		reply, err := r.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if err == nil && reply.InstanceProfile != nil {
			c.keep(convertInstanceProfile(reply.InstanceProfile, c.origin()))
		}
		return err
	})))
	for _, profile := range snapshot.RecordsOf[*snapshot.InstanceProfile](c.kind, c.read) {
		if profile.Role != nil {
			names = append(names, profile.Role.ID)
		}
	}

	roles = slices.DeleteFunc(distinct(roles), func(name string) bool { return slices.Contains(names, name) })
	c = r.begin(ctx, snapshot.Roles, "iam:GetRole")
	r.add(c.end(each(c, roles, func(ctx context.Context, name string) error {
		reply, err := r.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
		if err == nil && reply.Role != nil {
			c.keep(convertRole(reply.Role, c.origin()))
		}
		return err
	})))
	return append(names, roles...)
}

// readAccess lists the access entries, and describes those of the nodes and the caller.
// A cluster can have hundreds, so the others are described only until one is an admin's.
func (r *reader) readAccess(ctx context.Context, nodeRoles []string) {
	if !r.wants(snapshot.Principals) || r.cluster == nil || r.cluster.AuthMode == snapshot.ConfigMapMode {
		return
	}
	list := r.begin(ctx, snapshot.Principals, "eks:ListAccessEntries")
	r.add(list.endList(pages(list, eks.NewListAccessEntriesPaginator(r.eks, &eks.ListAccessEntriesInput{ClusterName: &r.name, MaxResults: groupPageSize}),
		func(page *eks.ListAccessEntriesOutput) []string { return page.AccessEntries }, convertPrincipal)))
	var first, others []string
	for _, principal := range snapshot.RecordsOf[*snapshot.Principal](list.kind, list.read) {
		if name := snapshot.NameInARN(principal.ID); slices.Contains(nodeRoles, name) || strings.Contains(r.caller+"/", "/"+name+"/") {
			first = append(first, principal.ID)
		} else if r.wants(snapshot.AccessPolicies) {
			others = append(others, principal.ID)
		}
	}

	entries := r.begin(ctx, snapshot.AccessEntries, "eks:DescribeAccessEntry")
	policies := r.begin(ctx, snapshot.AccessPolicies, "eks:ListAssociatedAccessPolicies")
	var entriesErr, policiesErr error
	for _, batch := range append([][]string{first}, slices.Collect(slices.Chunk(others, parallelCalls))...) {
		if entriesErr = each(entries, batch, func(ctx context.Context, arn string) error { return r.describeEntry(ctx, entries, arn) }); entriesErr != nil || !r.wants(policies.kind) {
			break
		}
		policiesErr = each(policies, batch, func(ctx context.Context, arn string) error { return r.listPolicies(ctx, policies, arn) })
		if policiesErr != nil || slices.ContainsFunc(snapshot.RecordsOf[*snapshot.EntryPolicies](policies.kind, policies.read), (*snapshot.EntryPolicies).MakeAdmin) {
			break
		}
	}
	r.add(entries.end(entriesErr))
	r.add(policies.end(policiesErr))
}

func (r *reader) describeEntry(ctx context.Context, c *call, arn string) error {
	reply, err := r.eks.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &r.name, PrincipalArn: &arn})
	if err == nil && reply.AccessEntry != nil {
		c.keep(convertAccessEntry(reply.AccessEntry, c.origin()))
	}
	return err
}

func (r *reader) listPolicies(ctx context.Context, c *call, arn string) error {
	all := &eks.ListAssociatedAccessPoliciesOutput{ClusterName: &r.name, PrincipalArn: &arn}
	for p := eks.NewListAssociatedAccessPoliciesPaginator(r.eks, &eks.ListAssociatedAccessPoliciesInput{ClusterName: &r.name, PrincipalArn: &arn}); p.HasMorePages(); {
		page, err := p.NextPage(ctx)
		if err != nil {
			return err
		}
		all.AssociatedAccessPolicies = append(all.AssociatedAccessPolicies, page.AssociatedAccessPolicies...)
	}
	c.keep(convertAccessPolicies(all, c.origin()))
	return nil
}
