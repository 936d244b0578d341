package node

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/failures"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/karpenter"
	"github.com/kubeseam/kubeseam/internal/model/launchable"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"slices"
)

var templateUnlaunchable = &check.Check{
	Name:     "node-template-unlaunchable",
	Title:    "A group or a NodePool cannot launch: its image, instance types, profile, role, subnet or class will not do",
	Severity: check.Error,
	Needs:    snapshot.Inputs{launchable.Needs, aws.Insights},
	Hops:     hop.Template,
	ByHand:   "it takes a choice of image, type or resource",
	Lines: check.Explains("AMISelector did not match any AMIs", `AMISelector did not match`, `AMINotFound`, `AMIsReady=False`,
		`no amis (?:exist|found)`, `failed to (?:discover|resolve).*\bAMIs?\b`).
		Or("The image id '[ami-0123456789abcdef0]' does not exist", `image id .* does not exist`, `InvalidAMIID`, `AmiIdNotFound`).
		Or("NodeClass not found on cluster", `NodeClass ?not ?found`, `nodeclass\S* \S+ not found`).
		Or("AuthFailure.ServiceLinkedRoleCreationNotPermitted", `ServiceLinkedRoleCreationNotPermitted`).
		Or("The architecture 'arm64' of the specified instance type does not match the architecture 'x86_64' of the specified AMI",
			`does not match the architecture`, `not a valid instance type for requested amiType`).
		Or("Your requested instance type (c7i.xlarge) is not supported in your requested Availability Zone (us-east-1e)",
			`not supported in (?:your requested|the requested|this) Availability Zone`, `requested configuration is currently not supported`).
		Or("AMI Type AL2_x86_64 is only supported for kubernetes versions 1.32 or earlier", `only supported for kubernetes versions`,
			`AMI for this version \S+ is not supported`).
		Or("Value (nodes) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name",
			`Invalid IAM Instance Profile`, `Ec2(?:LaunchTemplate|SecurityGroup|Subnet)NotFound`, `Iam(?:InstanceProfile|NodeRole)NotFound`,
			`InstanceProfileNotFound`, `InvalidLaunchTemplate\w*\.NotFound`, `Invalid(?:Group|SubnetID)\.NotFound`,
			`(?:security group|subnet ID|launch template).{0,60} does not exist`).
		Or("AsgInstanceLaunchFailures: Could not launch On-Demand Instances.", `AsgInstanceLaunchFailures`, `Launching EC2 instance failed`).
		OrVaguely("waiting for EKS Node Group (prod:workers) create: unexpected state 'CREATE_FAILED'", groupFailed),
	Terraform: check.InTerraform("make the change below in ami_type, instance_types or subnet_ids.", "aws_eks_node_group").
		InModule("make the change below in the node group's ami_type, instance_types or subnet_ids.").
		Or("make the change below in its image, types, profile or subnets.", "aws_launch_template", "aws_autoscaling_group"),
	Kops:    "change image, machineType or subnets of the InstanceGroup.",
	Eksctl:  "change amiFamily, instanceTypes or availabilityZones of the node group.",
	Applies: controllers.MayBeOnAWS,
	Run:     checkLaunches,
}

// groupFailed matches what Terraform and eksctl say of a node group that did not come up, whatever the cause.
const groupFailed = `(?:waiting for|creating) EKS Node Group|waiting for CloudFormation stack \S*nodegroup|nodes to join the cluster`

func checkLaunches(p *check.Pass) check.Verdict {
	groupRefs := func(name string) subject.Refs { return aws.NodeGroups.Refs(name) }
	groups := check.List(failures.Groups(p.Snapshot), groupRefs, hosts.GroupLists(p.Snapshot)...)
	pools := check.List(kube.NodePools.Seen(p.Snapshot), poolRefs, unlistedPools(p.Snapshot))
	return check.All(
		check.Unknown(kube.BeyondTables(p.Snapshot)),
		groups.Judge(p, func(s *snapshot.Snapshot, name string) check.Verdict {
			return launchVerdict(s, "Group "+name, name, launchable.OfGroup(s, name))
		}),
		pools.Judge(p, func(s *snapshot.Snapshot, pool *kube.NodePool) check.Verdict {
			return launchVerdict(s, "NodePool "+pool.Name, kube.NodePools.Ref(pool.Name).String(), launchable.OfPool(s, pool)).
				About(poolRefs(pool)...)
		}),
	)
}

// unlistedPools counts a read that failed even where Karpenter does not run, since the pools that are read are judged there too.
func unlistedPools(s *snapshot.Snapshot) *fact.Gap {
	if gap := kube.NodePools.Incomplete(s); gap != nil && gap.Tried {
		return gap
	}
	return karpenter.Unlisted(s)
}

func poolRefs(pool *kube.NodePool) subject.Refs {
	return subject.List(kube.NodePools.Ref(pool.Name), pool.KindOfClass().Ref(pool.Class))
}

func launchVerdict(s *snapshot.Snapshot, label, key string, found fact.Fact[launchable.Answer]) check.Verdict {
	answer, applies := found.Get()
	if !applies {
		return check.Skip()
	} else if len(answer.Obstacles) == 0 {
		return check.OK().Unless(answer.Gap)
	}
	return check.ForEach(answer.Obstacles, func(o launchable.Obstacle) check.Verdict {
		fault := launchFault(s, label, answer.Source, o)
		fault.Cause, fault.Evidence, fault.Zones = key+" "+string(o.Reason)+" "+o.What, o.Evidence, o.Zones
		if o.Reason == launchable.FamilyEnded {
			fault.Evidence = slices.Concat(fault.Evidence, aws.InsightsOn(s, "Amazon Linux 2"))
		}
		fault.Remedy = fault.Remedy.About(answer.SourceRefs...)
		return check.Fail(fault)
	})
}

func launchFault(s *snapshot.Snapshot, label, source string, o launchable.Obstacle) check.Fault {
	fault := func(summary, why string, remedy check.Remedy) check.Fault {
		return check.Fault{Summary: label + " cannot launch a node" + summary + ".", Why: why, Remedy: remedy}
	}
	switch o.Reason {
	case launchable.ImageGone:
		return fault(
			": its image is gone",
			"An image that was deregistered, disabled or unshared launches nothing. Running nodes go on.",
			check.Do("Name an image that exists in "+source+"."),
		)
	case launchable.FamilyEnded:
		return fault(
			": there is no Amazon Linux 2 for its version of Kubernetes",
			"EKS's images of Amazon Linux 2 end at Kubernetes 1.32.",
			check.Do(
				"Move it to Amazon Linux 2023 or Bottlerocket. Its user data then has to be a NodeConfig or TOML, without bootstrap.sh.",
			),
		)
	case launchable.FamilyTooNew:
		return fault(
			": there is no Windows Server 2025 for its version of Kubernetes",
			"EKS's images of Windows Server 2025 begin at Kubernetes 1.35.",
			check.Do("Keep it on Windows Server 2022 until the cluster is upgraded."),
		)
	case launchable.WrongFamily:
		f := fault(
			" that joins: its family does not suit its image",
			"Karpenter writes the user data for the family that the class names.",
			check.Do("Make amiFamily and amiSelectorTerms agree in "+source+"."),
		)
		f.Suspects = []hop.Scope{hop.Launch.On(o.Evidence[0].Refs...)}
		return f
	case launchable.Architecture:
		return fault(
			": its image is of another architecture than its instance types",
			"An instance boots only an image of its own architecture.",
			check.Do("Give it an image of the types' architecture, or types of the image's."),
		)
	case launchable.NotOffered:
		return fault(
			" in "+o.What+": none of its instance types is offered there",
			"EC2 does not offer every type in every zone.",
			check.Do("Add a type that is offered there, or take the zone's subnet out. These are offered:",
				s.AWS("ec2", "describe-instance-type-offerings", "--location-type", "availability-zone",
					"--filters", "Name=location,Values="+o.Zones[0], "--query", "InstanceTypeOfferings[].InstanceType")),
		)
	case launchable.NoSpotRole:
		return fault(
			": it allows only Spot, and the account lacks the role for that",
			"EC2 needs "+aws.SpotRole+", which Karpenter may not create.",
			check.Do("Create the role, once for the account:",
				s.AWS("iam", "create-service-linked-role", "--aws-service-name", "spot.amazonaws.com")),
		)
	}
	return fault(
		": its "+o.What+" does not exist",
		"A launch fails as a whole if anything that it names is gone. Running nodes go on.",
		check.Do("Make the "+o.What+" again, or name another in its place."),
	)
}
