package failures

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// GroupNeeds lists the kinds that the failures of groups are made from.
var GroupNeeds = snapshot.Inputs{aws.NodeGroups, aws.ScalingGroups, aws.Activities}

// ofStatus returns a failure for each health issue, whatever its code, or else for a state that ends in FAILED.
func ofStatus(kind snapshot.Kind, resource *aws.Resource, kept snapshot.Added[aws.Status]) (found Found) {
	status, isKept := kept.Fact(resource.From).Get()
	if !isKept {
		gap := kind.Need("the health of " + kind.Name())
		gap.Key = resource.ID
		return Found{Gap: gap}
	}
	issues := status.Issues
	if len(issues) == 0 && strings.HasSuffix(status.State, "FAILED") {
		issues = []aws.Issue{{Code: status.State}}
	}
	for _, issue := range issues {
		f := &Failure{
			Report: Report{kind.Ref(resource.ID), issue.Code, issue.Message, resource.From}, Sort: HealthIssue, Excuse: never,
		}
		if len(issue.Resources) > 0 {
			f.Message += " (" + prose.Some(issue.Resources, 3) + ")"
		}
		found.All = append(found.All, f)
	}
	return found
}

// OfCluster returns the health issues of an EKS cluster.
func OfCluster(cluster *aws.EKSCluster) Found {
	found := ofStatus(aws.EKSClusters, &cluster.Resource, cluster.Status)
	for _, f := range found.All {
		if strings.HasPrefix(f.Reason, "Kms") {
			f.Suspects = []hop.Scope{hop.Key.On(f.Subject)}
		}
	}
	return found
}

// OfFargateProfile returns the health issues of a Fargate profile.
func OfFargateProfile(profile *aws.FargateProfile) Found {
	found := ofStatus(aws.FargateProfiles, &profile.Resource, profile.Status)
	for _, f := range found.All {
		f.Hop, f.Suspects = hop.Fargate, []hop.Scope{hop.Fargate.On(f.Subject)}
	}
	return found
}

var softwareOfAddOn = map[string]kube.Software{
	"coredns":                kube.CoreDNS,
	"kube-proxy":             kube.KubeProxy,
	"vpc-cni":                kube.VPCCNI,
	"eks-pod-identity-agent": kube.PodIdentityAgent,
	"aws-ebs-csi-driver":     kube.EBSDriver,
	"aws-efs-csi-driver":     kube.EFSDriver,
	"external-dns":           kube.ExternalDNS,
}

// WorkloadsOf returns those that an add-on installs, if its software is known.
func WorkloadsOf(s *snapshot.Snapshot, addOn *aws.AddOn) subject.Refs {
	if software, isKnown := softwareOfAddOn[addOn.ID]; isKnown {
		return controllers.SubjectsOf(s, software)
	}
	return nil
}

// OfAddOn returns the health issues of an add-on. A finding on its pods explains one that speaks of its replicas.
func OfAddOn(s *snapshot.Snapshot, addOn *aws.AddOn) Found {
	const running = serving | hop.ScaleUp | hop.Fargate | hop.Metadata | hop.Pull
	found := ofStatus(aws.AddOns, &addOn.Resource, addOn.Status)
	for _, f := range found.All {
		f.Awaited = addOn.ID
		if f.Reason == "InsufficientNumberOfReplicas" {
			f.Suspects = []hop.Scope{running.On(WorkloadsOf(s, addOn)...)}
		}
	}
	return found
}

// launchIssues are the codes with which EKS says that a group gets no instances.
var launchIssues = []string{"AsgInstanceLaunchFailures", "InstanceLimitExceeded"}

// joiningIssues are those that a fault on the way to the cluster gives. A failed state without an issue may be one too.
var joiningIssues = []string{"NodeCreationFailure", "AccessDenied", "Ec2SubnetInvalidConfiguration", "CREATE_FAILED"}

var (
	scalingGroupsByName = snapshot.Index(aws.ScalingGroups.Seen, (*aws.ScalingGroup).GroupName)
	instancesByGroup    = snapshot.Index(aws.Instances.Seen, (*aws.Instance).Group)
)

// ScalingGroupsOf returns the Auto Scaling groups that go by a group's name in findings.
func ScalingGroupsOf(s *snapshot.Snapshot, name string) []*aws.ScalingGroup {
	return xslices.Filter(scalingGroupsByName(s, name), func(g *aws.ScalingGroup) bool {
		return g.Tags.MarkNodesOf(s.Name.Or(""))
	})
}

// Groups returns the names of the cluster's managed node groups, and of its other Auto Scaling groups.
func Groups(s *snapshot.Snapshot) []string {
	return xslices.SortedSet(
		append(xslices.Map(aws.OwnScalingGroups(s), (*aws.ScalingGroup).GroupName), aws.NodeGroups.Keys(s)...),
	)
}

// OfGroup returns the health issues of the group with the name, and its failed launches.
var OfGroup = snapshot.DeriveBy(func(s *snapshot.Snapshot, name string) (found Found) {
	ref, scaling := aws.NodeGroups.Ref(name), ScalingGroupsOf(s, name)
	if managed, isRead := aws.NodeGroups.Find(s, name); isRead {
		found = ofStatus(aws.NodeGroups, &managed.Resource, managed.Status)
	} else if len(scaling) > 0 && scaling[0].ManagedBy() != "" {
		found.Gap = aws.NodeGroups.GapFor(s, name)
	}
	for _, group := range scaling {
		launch, gap := failedLaunch(s, group).Unpack()
		found.Gap = fact.FirstGap(found.Gap, gap)
		isTold := slices.ContainsFunc(found.All, func(f *Failure) bool { return slices.Contains(launchIssues, f.Reason) })
		if launch != nil && !isTold {
			found.All = append(
				found.All,
				&Failure{Report: Report{ref, "launch failed", launch.Failure, launch.From}, Sort: Launch},
			)
		}
	}
	for _, f := range found.All {
		if slices.Contains(launchIssues, f.Reason) {
			f.Sort = Launch
		}
		f.Awaited, f.Hop, f.Excuse, f.IsOutage = name, hop.Template, never, f.Sort == Launch || f.Reason == "NodeCreationFailure"
		f.Suspects = suspectsOfGroup(s, f, scaling)
	}
	return found
})

// failedLaunch is absent once a group has its desired size, whatever failed before.
func failedLaunch(s *snapshot.Snapshot, group *aws.ScalingGroup) fact.Fact[*aws.Activity] {
	switch isShort := group.IsShort(); {
	case group.Frozen || isShort.Is(false):
		return fact.Absent[*aws.Activity](group.From)
	case !isShort.IsKnown():
		return fact.Unknown[*aws.Activity](aws.ScalingGroups.Gap())
	}
	found := aws.Activities.Get(s, group.ID)
	if launch, ok := found.Get(); ok && launch.Failure == "" {
		return fact.Absent[*aws.Activity](launch.From)
	}
	return found
}

func suspectsOfGroup(s *snapshot.Snapshot, f *Failure, scaling []*aws.ScalingGroup) []hop.Scope {
	if strings.HasPrefix(f.Reason, "Kms") {
		return []hop.Scope{hop.Key.On(f.Subject)}
	}
	if f.Sort == Launch || strings.HasSuffix(f.Reason, "NotFound") || f.Reason == "InsufficientFreeAddresses" {
		suspects := []hop.Scope{hop.Template.On(f.Subject), keysOf(f.String(), f.Subject)}
		if strings.Contains(f.String(), "InsufficientFreeAddresses") || strings.Contains(f.Message, "free addresses") {
			subnets := xslices.FlatMap(scaling, func(g *aws.ScalingGroup) subject.Refs { return aws.Subnets.Refs(g.Subnets...) })
			suspects = append(suspects, hop.SubnetAddresses.On(subnets...))
		}
		return suspects
	}
	if !slices.Contains(joiningIssues, f.Reason) {
		return nil
	}
	machines := subject.List(f.Subject)
	for _, instance := range instancesByGroup(s, f.Subject.Name) {
		machines = append(machines, instance.Subject())
		if node, ok := kube.NodeOn(s, instance.ID); ok {
			machines = append(machines, node.Subject())
		}
	}
	if f.Reason == "NodeCreationFailure" || f.Reason == "CREATE_FAILED" {
		return append(joining(machines...), starting(s, f.Subject)...)
	}
	return joining(machines...)
}
