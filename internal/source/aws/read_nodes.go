package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A fleet is the cluster's instances, and what its next ones will be launched from.
type fleet struct {
	instances []*snapshot.Instance
	groups    []*snapshot.NodeGroup
	templates []*snapshot.LaunchTemplate
}

// readNodes reads what makes instances into nodes. Its requests grow with groups, and not with nodes.
func (r *reader) readNodes(ctx context.Context) {
	var f fleet
	if r.wants(snapshot.InstanceData) || r.wants(snapshot.InstanceProfiles) {
		f.instances = r.members()
	}
	r.readNodeTemplates(ctx, &f)
	var wg sync.WaitGroup
	wg.Go(func() { r.readImages(ctx, f) })
	wg.Go(func() { r.readUserData(ctx, f) })
	r.readAccess(ctx, r.readRoles(ctx, f))
	wg.Wait()
}

// members returns the instances that are the cluster's by a tag or by their Node.
func (r *reader) members() []*snapshot.Instance {
	joined := map[string]bool{}
	for _, node := range r.nodes() {
		joined[node.InstanceID()] = true
	}
	return slices.DeleteFunc(snapshot.RecordsOf[*snapshot.Instance](snapshot.Instances, r.instances()), func(i *snapshot.Instance) bool {
		return i.Gone || i.Managed || (!joined[i.ID] && (i.Stopped || !i.Tags.Names(r.name)))
	})
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

func (r *reader) readImages(ctx context.Context, f fleet) {
	var ids []string
	for _, instance := range f.instances {
		ids = append(ids, instance.Image)
	}
	for _, template := range f.templates {
		ids = append(ids, template.Image)
	}
	ids = slices.DeleteFunc(distinct(ids), func(id string) bool { return !strings.HasPrefix(id, "ami-") })
	if !r.wants(snapshot.Images) || len(ids) == 0 {
		return
	}
	c := r.begin(ctx, snapshot.Images, "ec2:DescribeImages")
	// A filter, unlike a list of ids, does not fail on an AMI that was deregistered.
	r.add(c.end(each(c, slices.Collect(slices.Chunk(ids, mostFilterValues)), func(ctx context.Context, batch []string) error {
		reply, err := r.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{Filters: filter("image-id", batch...), IncludeDeprecated: sdk.Bool(true)})
		if err == nil {
			keepAll(c, reply.Images, convertImage)
		}
		return err
	})))
}

// readUserData asks the newest instance of each batch whose launch template was not read.
func (r *reader) readUserData(ctx context.Context, f fleet) {
	read := map[string]bool{}
	for _, template := range f.templates {
		read[template.Key()] = true
	}
	newest := map[string]*snapshot.Instance{}
	for _, instance := range f.instances {
		ref, held := instance.Template(), newest[instance.Batch()]
		if !read[ref.ID+":"+ref.Version] && (held == nil || cmp.Or(instance.Created.Compare(held.Created), cmp.Compare(instance.ID, held.ID)) > 0) {
			newest[instance.Batch()] = instance
		}
	}
	if !r.wants(snapshot.InstanceData) || len(newest) == 0 {
		return
	}
	c := r.begin(ctx, snapshot.InstanceData, "ec2:DescribeInstanceAttribute")
	r.add(c.end(each(c, slices.Collect(maps.Values(newest)), func(ctx context.Context, instance *snapshot.Instance) error {
		reply, err := r.ec2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &instance.ID, Attribute: types.InstanceAttributeNameUserData})
		if err == nil {
			reply.InstanceId, reply.UserData = &instance.ID, cmp.Or(reply.UserData, &types.AttributeValue{})
			c.keep(convertUserData(reply, c.origin()))
		}
		return err
	})))
}
