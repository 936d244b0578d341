package change

import (
	"fmt"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/teardown"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var destroyBlocked = &check.Check{
	Name:     "plan-destroy-blocked",
	Title:    "A Terraform plan deletes a VPC, subnet or security group that something outside the plan still uses",
	Severity: check.Error,
	Needs:    teardown.Needs,
	ByHand:   "it deletes things",
	Lines: check.Explains("DependencyViolation: The subnet 'subnet-0123456789abcdef0' has dependencies and cannot be deleted.",
		`DependencyViolation`, `has dependencies and cannot be deleted`, `has a dependent object`).
		Or("Network vpc-0123456789abcdef0 has some mapped public address(es). Please unmap those public address(es) before detaching the gateway.",
			`has some mapped public address`),
	JudgesPlan:  true,
	OnDestroyed: true,
	Run:         check.Each(plannedResources, judgeDeletion),
}

func judgeDeletion(s *snapshot.Snapshot, r *terraform.Managed) check.Verdict {
	deletion, isOne := teardown.DeletionIn(r)
	if !isOne {
		return check.Skip()
	}
	holders, gap := teardown.HoldersOf(s, deletion)
	verdict := check.OK().Unless(gap)
	for _, h := range holders {
		verdict.Add(check.Fail(holderFault(s, deletion, h)).Unless(h.Gap))
	}
	return verdict
}

func holderFault(s *snapshot.Snapshot, d teardown.Deletion, h teardown.Holder) check.Fault {
	const waits = " Terraform tries for up to 20 minutes, and then fails with DependencyViolation."
	fault := check.Fault{Cause: h.Name, Subjects: subject.List(d.Subject(), h.Subject), Examples: h.Evidence}
	word := func(what, why string, remedy check.Remedy) {
		fault.Summary, fault.Why, fault.Remedy = "The apply stops half-way: "+what+".", why+waits, remedy
	}
	switch h.Sort {
	case teardown.KarpenterInstance:
		fault.Cause = "pool " + h.Name
		word("the instances that Karpenter launched for "+h.Name+" still use what the plan deletes",
			"Karpenter's instances are not Terraform's, and nothing ends them once Karpenter is gone.",
			check.Do("Before the apply, while Karpenter still runs, delete the pool. It returns when the nodes are gone:",
				deleteObjects(s, h.Owners, "--cascade=foreground")...))
	case teardown.Balancer:
		word("the load balancer "+h.Name+" still uses what the plan deletes",
			"A load balancer that Kubernetes asked for is not Terraform's, and outlasts its controller and its cluster.",
			check.Do("Before the apply, while its controller still runs, delete what it was made for, and wait for it to go:",
				deleteObjects(s, h.Owners)...))
		if len(h.Owners) == 0 {
			fault.Why = "EC2 deletes nothing that one of its interfaces uses." + waits
			fault.Remedy = check.Do(
				"Before the apply, delete the Service, Ingress or Gateway whose address is that of " + h.Name +
					", while its controller still runs. If there is none, delete the load balancer itself.",
			)
		}
	case teardown.LeftByCNI:
		fault.Cause = "left by the CNI"
		word("interfaces that the VPC CNI left behind still use what the plan deletes",
			"They stay when an instance ends before the CNI has freed them, and only a running node sweeps them up.",
			check.Do("Delete them before the apply:", s.AWS("ec2", "delete-network-interface", "--network-interface-id", h.Name)))
	case teardown.Instance:
		word("the instance "+h.Name+" still uses what the plan deletes", "EC2 deletes nothing that an interface uses.",
			check.Do("Before the apply, terminate "+h.Name+" or the group that launched it, or give it other security groups."))
	case teardown.Rule:
		fault.Cause = "rule in " + h.Name
		word(
			"a rule of "+h.Name+" names a security group that the plan deletes",
			"EC2 deletes no group that another's rule names.",
			check.Do("Revoke that rule before the apply. This lists the group's rules:",
				s.AWS("ec2", "describe-security-group-rules", "--filters", "Name=group-id,Values="+h.Name)),
		)
	case teardown.Group, teardown.ControllerGroup:
		why := "EC2 deletes no VPC that has any group but default."
		if h.Sort == teardown.ControllerGroup {
			why += " A controller made this one, and no load balancer has it any more."
		}
		word("the security group "+h.Name+" is still in the VPC that the plan deletes", why,
			check.Do("Delete it once nothing uses it:", s.AWS("ec2", "delete-security-group", "--group-id", h.Name)))
	case teardown.Subnet:
		word("the subnet "+h.Name+" is still in the VPC that the plan deletes", "EC2 deletes no VPC that has a subnet.",
			check.Do("Delete it once nothing uses it:", s.AWS("ec2", "delete-subnet", "--subnet-id", h.Name)))
	case teardown.RouteTable:
		word(
			"the route table "+h.Name+" is still in the VPC that the plan deletes",
			"EC2 deletes no VPC that has any table but its main one.",
			check.Do("Delete it once no subnet has it:", s.AWS("ec2", "delete-route-table", "--route-table-id", h.Name)),
		)
	case teardown.NetworkACL:
		word(
			"the network ACL "+h.Name+" is still in the VPC that the plan deletes",
			"EC2 deletes no VPC that has any ACL but its default one.",
			check.Do("Delete it once no subnet has it:", s.AWS("ec2", "delete-network-acl", "--network-acl-id", h.Name)),
		)
	case teardown.GatewayEndpoint:
		word(
			"the gateway endpoint "+h.Name+" is still in the VPC that the plan deletes",
			"EC2 deletes no VPC that has an endpoint.",
			check.Do("Delete it before the apply:", s.AWS("ec2", "delete-vpc-endpoints", "--vpc-endpoint-ids", h.Name)),
		)
	default:
		word(
			fmt.Sprintf("the interface %s still uses what the plan deletes", h.Name),
			"EC2 deletes nothing that an interface uses.",
			check.Do("Delete or move what owns it before the apply. Its description tells what that is:",
				s.AWS("ec2", "describe-network-interfaces", "--network-interface-ids", h.Name)),
		)
	}
	return fault
}

func deleteObjects(s *snapshot.Snapshot, objects subject.Refs, flags ...string) []shell.Command {
	return xslices.Map(objects, func(ref subject.Ref) shell.Command {
		resource := string(ref.Type)
		if ref.Type == kube.Gateways.Spec().Subject { // Istio has a kind of that name too
			resource = kube.TypeOf(kube.Gateways).QualifiedName()
		}
		return s.Kubectl(ref.Namespace, append([]string{"delete", resource, ref.Name}, flags...)...)
	})
}
