package awsapi

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	efstypes "github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read the file systems that volumes and storage classes name. A cluster without any makes no request.

// namedInEFS returns the ids of the file systems that are named, each with those of its named access points.
func (r *reader) namedInEFS() map[string][]string {
	points := map[string][]string{}
	add := func(handle, option string) {
		if system, point := kube.ParseEFSHandle(handle); system != "" {
			points[system] = append(points[system], point, option)
		}
	}
	for _, volume := range named(r, kube.Volumes) {
		if volume.Driver == kube.EFSDriverName {
			add(volume.Handle, volume.Mount.Fact(volume.From).Or(kube.MountSettings{}).AccessPoint)
		}
	}
	for _, class := range named(r, kube.StorageClasses) {
		if class.Provisioner == kube.EFSDriverName {
			add(class.AWS.Fact(class.From).Or(kube.ClassSettings{}).FileSystem, "")
		}
	}
	for system, ids := range points {
		points[system] = distinct(ids)
	}
	return points
}

// listFileSystems takes one request for a hundred, where asking by id would take one for each.
func listFileSystems(c *call) error {
	ids := xslices.SortedKeys(c.namedInEFS())
	if len(ids) == 0 {
		return nil
	}
	p := efs.NewDescribeFileSystemsPaginator(c.efs, &efs.DescribeFileSystemsInput{MaxItems: smallPageSize})
	return c.coversEach(ids, pagesWhere(c, p, func(system *aws.FileSystem) bool { return slices.Contains(ids, system.ID) }))
}

// fileSystems leaves out those that are seen not to exist.
func (c *call) fileSystems() []string {
	listed := xslices.GroupBy(aws.FileSystems.ReadIn(c.earlier...), (*aws.FileSystem).Key)
	return xslices.Without(xslices.SortedKeys(c.namedInEFS()), func(id string) bool {
		return listed[id] == nil && isAbsent(c.earlier, aws.FileSystems, id)
	})
}

func listAccessPoints(c *call) error {
	points := c.namedInEFS()
	systems := xslices.Filter(c.fileSystems(), func(id string) bool { return len(points[id]) > 0 })
	return eachApart(c, systems, func(_ context.Context, id string) error {
		input := &efs.DescribeAccessPointsInput{FileSystemId: &id, MaxResults: new(int32(1000))}
		err := pagesWhere(c, efs.NewDescribeAccessPointsPaginator(c.efs, input), func(point *aws.AccessPoint) bool {
			_, isNamed := slices.BinarySearch(points[id], point.ID)
			return isNamed
		})
		if err == nil {
			c.showAbsent(points[id]...)
		}
		return err
	})
}

func listMountTargets(c *call) error {
	return eachApart(c, c.fileSystems(), func(ctx context.Context, id string) error {
		reply := aws.MountTargetsReply{MountTargets: []efstypes.MountTargetDescription{}}
		p := efs.NewDescribeMountTargetsPaginator(c.efs, &efs.DescribeMountTargetsInput{FileSystemId: &id})
		err := eachPage(ctx, p, func(page *efs.DescribeMountTargetsOutput) {
			reply.MountTargets = append(reply.MountTargets, page.MountTargets...)
		})
		if list := aws.MountTargetsFromAPI(&reply, c.origin()); err == nil && list != nil {
			list.ID = id
			c.keep(list)
		}
		return err
	})
}

// getMountTargetGroups asks only about the targets whose interfaces, which tell the same, were not read.
func getMountTargetGroups(c *call) error {
	interfaceOf := map[string]string{}
	for _, list := range aws.MountTargets.ReadIn(c.earlier...) {
		for _, target := range list.Targets {
			interfaceOf[target.ID] = target.Interface
		}
	}
	if len(interfaceOf) == 0 {
		return nil
	}
	interfaces := xslices.GroupBy(aws.Interfaces.ReadIn(c.earlier...), (*aws.Interface).Key)
	ids := xslices.Filter(xslices.SortedKeys(interfaceOf), func(id string) bool { return interfaces[interfaceOf[id]] == nil })
	return eachApart(c, ids, func(ctx context.Context, id string) error {
		input := &efs.DescribeMountTargetSecurityGroupsInput{MountTargetId: &id}
		reply, err := c.efs.DescribeMountTargetSecurityGroups(ctx, input)
		if err == nil {
			c.keepAs(id, c.convert(reply))
		}
		return err
	})
}

func getFileSystemPolicies(c *call) error {
	return eachApart(c, c.fileSystems(), func(ctx context.Context, id string) error {
		reply, err := c.efs.DescribeFileSystemPolicy(ctx, &efs.DescribeFileSystemPolicyInput{FileSystemId: &id})
		switch {
		case hasCode(err, "PolicyNotFound"):
			c.keep(c.held(id, nil))
		case err != nil:
			return err
		default:
			c.keepPolicy(id, reply.Policy)
		}
		return nil
	})
}
