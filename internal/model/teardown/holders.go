package teardown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// The functions of this file return the holder that something is part of, and false if that goes with the plan.

func holderOf(s *snapshot.Snapshot, eni *aws.Interface) (Holder, bool) {
	use, gap := eni.Use.Fact(eni.From).Unpack()
	owner, isOfBalancer := strings.CutPrefix(eni.Description, "ELB ")
	switch {
	case removes(s, "aws_network_interface", eni.ID), goesWithService(s, eni, use):
		return Holder{}, false
	case eni.Instance != "":
		return holderOfInstance(s, eni.Instance)
	case isOfBalancer:
		if parts := strings.Split(owner, "/"); len(parts) == 3 {
			owner = parts[1]
		}
		return holderOfBalancer(s, owner, eni.From)
	// The provider deletes those that these services leave behind.
	case use.Maker == aws.LambdaInterface,
		use.IsDetached && (use.Maker == aws.DMSInterface || eni.Description == aws.RDSInterface):
		return Holder{}, false
	}
	h := Holder{Name: eni.ID, Subject: aws.Interfaces.Ref(eni.ID), Gap: gap}
	description := cmp.Or(eni.Description, use.Maker)
	if description != "" {
		h.Evidence.Add(fact.Shows("description of "+eni.ID, description, eni.From).About(h.Subject).AsQuote())
	}
	if use.IsDetached && strings.HasPrefix(use.Maker, aws.CNIInterface) {
		h.Sort = LeftByCNI
		h.Evidence.Add(fact.Shows("state of "+eni.ID, "available: attached to nothing", eni.From).About(h.Subject))
		return h, true
	}
	if resourceType, name, isNamed := resourceIn(description); isNamed {
		h.Gap = fact.FirstGap(h.Gap, ifChanged(s, resourceType, name))
		return h, !removes(s, resourceType, name)
	}
	if touched, ok := mayOwn(s, description); ok {
		h.Gap = fact.Need("whether an interface such as "+eni.ID+" goes with the plan's "+touched,
			"delete that resource first, and check again")
	}
	return h, true
}

// namedInDescriptions gives the type of the resource whose id or name ends a description, by how that begins.
var namedInDescriptions = map[string]string{
	"Amazon EKS ":           "aws_eks_cluster",
	aws.NATInterface:        "aws_nat_gateway",
	aws.EndpointInterface:   "aws_vpc_endpoint",
	aws.AttachmentInterface: "aws_ec2_transit_gateway_vpc_attachment",
	aws.ProxyInterface:      "aws_db_proxy",
	aws.MountInterface:      "aws_efs_mount_target",
}

func resourceIn(description string) (resourceType, name string, ok bool) {
	for start, resourceType := range namedInDescriptions {
		if name, ok := strings.CutPrefix(description, start); ok {
			return resourceType, strings.Trim(name[strings.LastIndexByte(name, ' ')+1:], "()"), true
		}
	}
	return "", "", false
}

func holderOfInstance(s *snapshot.Snapshot, id string) (Holder, bool) {
	h := Holder{Sort: Instance, Name: id, Subject: aws.Instances.Ref(id)}
	instance, gap := aws.Instances.Require(s.Before, id).Unpack()
	if removes(s, "aws_instance", id) || (gap == nil && instance.Gone) {
		return h, false
	} else if gap != nil {
		h.Gap = gap
		return h, true
	}
	tags := instance.Tags
	group, scaler := tags["eks:cluster-name"]+":"+tags["eks:nodegroup-name"], tags["aws:autoscaling:groupName"]
	isOfAutoMode := instance.Managed &&
		slices.ContainsFunc(tags.Clusters(), func(name string) bool { return removes(s, "aws_eks_cluster", name) })
	if isOfAutoMode || removes(s, "aws_eks_node_group", group) || removes(s, "aws_autoscaling_group", scaler) {
		return h, false
	}
	h.Gap = fact.FirstGap(ifChanged(s, "aws_autoscaling_group", scaler), ifChanged(s, "aws_instance", id))
	if iac.TouchedNamed(s, "aws_eks_node_group", group).Or(terraform.Touched{}).Drains != "" {
		h.Gap = ifChanged(s, "aws_eks_node_group", group)
	}
	pool := instance.Pool()
	if pool == "" {
		h.Evidence.Add(fact.Shows("instance "+id, "of "+cmp.Or(instance.Group(), "no group")+", which the plan does not delete",
			instance.From).About(h.Subject))
		if touched, ok := removesAny(s, makersOfMachines); ok && instance.Group() == "" {
			h.Gap = fact.Need(
				"whether an instance such as "+id+" goes with the plan's "+touched,
				"delete that resource first, and check again",
			)
		}
		return h, true
	}
	h.Sort, h.Name, h.Owners = KarpenterInstance, pool, kube.NodePools.Refs(pool)
	if !tags.Has("karpenter.sh/nodepool") {
		h.Owners = subject.List(subject.Type("provisioner").Of(pool))
	}
	h.Evidence.Add(fact.Shows("instance "+id, "launched by Karpenter for "+h.Owners[0].String(), instance.From).About(h.Subject))
	return h.unlessOwnersGo(s)
}

func holderOfBalancer(s *snapshot.Snapshot, name string, from fact.Origin) (Holder, bool) {
	h := Holder{Sort: Balancer, Name: name, Subject: paths.BalancerType.Of(name)}
	for _, resourceType := range []string{"aws_lb", "aws_alb", "aws_elb"} {
		if h.Gap = fact.FirstGap(h.Gap, ifChanged(s, resourceType, name)); removes(s, resourceType, name) {
			return h, false
		}
	}
	var tags aws.Tags
	balancer, isRead := balancerNamed(s.Before, name)
	if isRead {
		tags, from = aws.TagsOf(s.Before, balancer.ID), balancer.From
	}
	if cluster := tags["eks:eks-cluster-name"]; cluster != "" && removes(s, "aws_eks_cluster", cluster) {
		return h, false // Auto Mode's
	}
	h.Owners = ownersOf(s.Before, name, tags)
	if len(h.Owners) == 0 {
		h.Evidence.Add(fact.Shows("load balancer "+name, "not deleted by the plan", from).About(h.Subject))
	} else {
		h.Evidence.Add(
			fact.Shows("load balancer "+name, "made for "+prose.Some(subject.Strings(h.Owners), 3), from).About(h.Subject),
		)
	}
	// Only its tags tell Auto Mode's from the controller's.
	if eks, isEKS := aws.EKS(s.Before); tags == nil && isEKS && eks.AutoModeBalancing && s.Gone {
		h.Gap = aws.BalancerTags.GapForMore(s.Before)
	}
	return h.unlessOwnersGo(s)
}

// unlessOwnersGo is for what a controller takes away once its objects are deleted.
func (h Holder) unlessOwnersGo(s *snapshot.Snapshot) (Holder, bool) {
	deleted := deletedObjects(s)
	stays := func(owner subject.Ref) bool { return !deleted[owner] && !deleted[kube.Namespaces.Ref(owner.Namespace)] }
	if len(h.Owners) > 0 && !slices.ContainsFunc(h.Owners, stays) {
		return h, false
	}
	if by, ok := mayDeleteObjects(s, len(h.Owners) == 0); ok {
		h.Gap = fact.Need(
			"whether the plan's "+by+" takes with it the Services, Ingresses and NodePools that have resources in the VPC",
			"delete those that it does not hold, and wait for their load balancers and nodes to go, before the apply",
		)
	}
	return h, true
}

func holderOfGroup(s *snapshot.Snapshot, group *aws.SecurityGroup) (Holder, bool) {
	h := Holder{Sort: Group, Name: group.ID, Subject: aws.SecurityGroups.Ref(group.ID)}
	eks, isEKS := aws.EKS(s.Before)
	if removes(s, "aws_security_group", group.ID) || removes(s, "aws_eks_cluster", group.Tags["aws:eks:cluster-name"]) ||
		removes(s, "aws_eks_cluster", group.Tags["eks:eks-cluster-name"]) ||
		(isEKS && eks.SecurityGroup == group.ID && removes(s, "aws_eks_cluster", eks.ID)) {
		return h, false
	}
	if isEKS && strings.HasPrefix(group.Name, "eks-remoteAccess-") &&
		removes(s, "aws_eks_node_group", eks.ID+":"+group.Tags["eks:nodegroup-name"]) {
		return h, false
	}
	shown := fact.Shows("security group "+group.Label(), "not deleted by the plan", group.From).About(h.Subject)
	if h.Evidence.Add(shown); !strings.HasPrefix(group.Name, "k8s-") {
		if touched, ok := removesAny(s, makersOfMachines); ok && group.Name != "default" {
			h.Gap = fact.Need("whether a security group such as "+group.ID+" goes with the plan's "+touched,
				"delete that resource first, and check again")
		}
		return h, true
	}
	// A controller deletes its group with the last load balancer that has it.
	h.Sort, h.Gap = ControllerGroup, aws.Interfaces.In(s.Before, group.VPC).Gap()
	users := xslices.Filter(
		interfacesUsing(s.Before, group.ID),
		func(eni *aws.Interface) bool { return strings.HasPrefix(eni.Description, "ELB ") },
	)
	stays := len(users) == 0
	for _, eni := range users {
		if balancer, remains := holderOf(s, eni); remains && (!stays || h.Gap != nil) {
			h, stays = balancer, true
			h.Evidence = append(slices.Clip(h.Evidence), shown)
		}
	}
	return h, stays
}
