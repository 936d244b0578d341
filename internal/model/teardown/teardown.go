// Package teardown works out what keeps EC2 from deleting a VPC, a subnet or a security group that a plan deletes.
//
// It follows EC2's DependencyViolation, the EKS user guide on deleting a cluster, and the clean-ups of Terraform's AWS provider.
package teardown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{
	aws.Interfaces, aws.SecurityGroups, aws.RouteTables, aws.NetworkACLs, aws.VPCEndpoints, aws.Databases,
	kube.Ingresses, kube.Gateways,
}

// A Sort is a kind of holder, each with a remedy of its own.
type Sort int

// The values of Sort.
const (
	OtherInterface Sort = iota
	LeftByCNI
	Instance
	KarpenterInstance
	Balancer
	Group
	ControllerGroup
	Rule
	Subnet
	RouteTable
	NetworkACL
	GatewayEndpoint
)

// A Holder is something that is still there when the deletion is tried.
type Holder struct {
	Sort Sort
	// Name is the id of an instance, an interface or a security group, or the name of a load balancer or a NodePool.
	Name    string
	Subject subject.Ref
	// Owners holds the objects whose deletion has their controller take it away.
	Owners subject.Refs
	// Evidence shows what it is, and how it holds.
	Evidence fact.EvidenceList
	// Gap is set if the plan may take it away.
	Gap *fact.Gap
}

// A Deletion is a VPC, a subnet or a security group that goes.
type Deletion struct {
	*terraform.Managed
	ID, VPC string
}

// DeletionIn returns the one that a resource of a plan makes, if it makes one.
func DeletionIn(r *terraform.Managed) (Deletion, bool) {
	if !r.Action.Removes() || !slices.Contains([]string{"aws_vpc", "aws_subnet", "aws_security_group"}, r.Type) {
		return Deletion{}, false
	}
	for _, piece := range r.Before {
		if whole, ok := piece.(snapshot.Whole); ok && whole.Kind == aws.VPCs {
			return Deletion{r, whole.Key(), whole.Key()}, true
		} else if ok && (whole.Kind == aws.Subnets || whole.Kind == aws.SecurityGroups) {
			return Deletion{r, whole.Key(), whole.Record.(aws.Record).Common().VPC}, true
		}
	}
	return Deletion{}, false
}

// HoldersOf returns what keeps a deletion from going through, and the gap if there may be more.
// The snapshot is that after the plan.
func HoldersOf(s *snapshot.Snapshot, d Deletion) (holders []Holder, gap *fact.Gap) {
	if gap := iac.Touched(s).Gap(); gap != nil {
		return nil, gap
	}
	for _, eni := range interfacesUsing(s.Before, d.ID) {
		// A plan can give an interface other security groups.
		if next, remains := interfaceAfter(s, eni.ID); remains && !slices.Contains(usedBy(next), d.ID) {
			continue
		}
		if holder, stays := holderOf(s, eni); stays && !leaves(s, eni, d) {
			holder.Evidence = append(slices.Clip(holder.Evidence), showUse(eni, d))
			holders = append(holders, holder)
		}
	}
	gap = aws.Interfaces.In(s.Before, d.VPC).Gap()
	if d.Type == "aws_subnet" {
		return holders, gap
	}
	if d.Type == "aws_vpc" {
		more, strayGap := strays(s, d.VPC)
		holders, gap = append(holders, more...), fact.FirstGap(gap, strayGap)
	}
	groups, rulesGap := holdingGroups(s, d)
	return append(holders, groups...), fact.FirstGap(gap, aws.SecurityGroups.In(s.Before, d.VPC).Gap(), rulesGap)
}

func interfaceAfter(s *snapshot.Snapshot, id string) (*aws.Interface, bool) {
	if eni, isListed := aws.Interfaces.Find(s, id); isListed {
		return eni, true
	}
	return aws.InterfaceByID(s, id)
}

// strays returns the parts of a VPC that have no interface and that the plan leaves, with the gap if there may be more.
func strays(s *snapshot.Snapshot, vpc string) (holders []Holder, gap *fact.Gap) {
	add := func(sort Sort, resourceType string, kind snapshot.Kind, r *aws.Resource) {
		if ref := kind.Ref(r.ID); !removes(s, resourceType, r.ID) {
			h := Holder{Sort: sort, Name: r.ID, Subject: ref}
			h.Evidence.Add(fact.Shows(r.ID, "in the VPC, and not deleted by the plan", r.From).About(ref))
			if touched, ok := removesAny(s, []string{"aws_cloudformation_stack"}); ok {
				h.Gap = fact.Need("whether "+r.ID+" goes with the plan's "+touched, "delete that resource first, and check again")
			}
			holders = append(holders, h)
		}
	}
	for _, subnet := range aws.Subnets.SeenIn(s.Before, vpc) {
		add(Subnet, "aws_subnet", aws.Subnets, &subnet.Resource)
	}
	for _, table := range aws.RouteTables.SeenIn(s.Before, vpc) {
		// The provider first gives the VPC its original main table back.
		if _, isRestored := removesAny(s, []string{"aws_main_route_table_association"}); !table.Main && !isRestored {
			add(RouteTable, "aws_route_table", aws.RouteTables, &table.Resource)
		}
	}
	for _, acl := range aws.NetworkACLs.SeenIn(s.Before, vpc) {
		if !acl.Default {
			add(NetworkACL, "aws_network_acl", aws.NetworkACLs, &acl.Resource)
		}
	}
	for _, endpoint := range aws.VPCEndpoints.SeenIn(s.Before, vpc) {
		// Other endpoints hold it through their interfaces. A deleted one is still listed for a while.
		if endpoint.Gateway && endpoint.Working {
			add(GatewayEndpoint, "aws_vpc_endpoint", aws.VPCEndpoints, &endpoint.Resource)
		}
	}
	return holders, fact.FirstGap(aws.Subnets.In(s.Before, vpc).Gap(), aws.RouteTables.In(s.Before, vpc).Gap(),
		aws.NetworkACLs.In(s.Before, vpc).Gap(), aws.VPCEndpoints.In(s.Before, vpc).Gap())
}

func usedBy(eni *aws.Interface) []string { return append([]string{eni.VPC, eni.Subnet}, eni.Groups...) }

// interfacesUsing finds them by the id of their VPC, their subnet or one of their security groups.
var interfacesUsing = snapshot.IndexEach(aws.EachInterface, usedBy)

func showUse(eni *aws.Interface, d Deletion) fact.Evidence {
	use, ref := "is in "+cmp.Or(eni.Subnet, eni.VPC), aws.Subnets.Ref(eni.Subnet)
	if d.Type == "aws_security_group" {
		use, ref = "has "+d.ID, aws.SecurityGroups.Ref(d.ID)
	}
	return fact.Shows("interface "+eni.ID, use, eni.From).About(aws.Interfaces.Ref(eni.ID), ref)
}

// leaves reports whether the plan moves one of the control plane's interfaces out of a subnet or a security group.
func leaves(s *snapshot.Snapshot, eni *aws.Interface, d Deletion) bool {
	name, isOfEKS := strings.CutPrefix(eni.Description, "Amazon EKS ")
	was, existed := aws.EKSClusters.Find(s.Before, name)
	eks, exists := aws.EKSClusters.Find(s, name)
	has := func(c *aws.EKSCluster) bool {
		return slices.Contains(c.Subnets, d.ID) || slices.Contains(c.Groups, d.ID)
	}
	return isOfEKS && existed && exists && has(was) && !has(eks)
}

var groupsNaming = snapshot.IndexEach(aws.SecurityGroups.Seen, namedBy)

func namedBy(group *aws.SecurityGroup) []string {
	ids := xslices.Map(slices.Concat(group.In, group.Out), func(rule aws.GroupRule) string { return rule.Group })
	return xslices.Remove(xslices.Distinct(ids), group.ID)
}

// holdingGroups returns the security groups that stay in a VPC, or that have a rule which names the one that goes.
func holdingGroups(s *snapshot.Snapshot, d Deletion) (holders []Holder, gap *fact.Gap) {
	all := aws.SecurityGroups.SeenIn(s.Before, d.VPC)
	if d.Type == "aws_vpc" {
		for _, group := range all {
			if holder, stays := holderOfGroup(s, group); stays && group.Name != "default" {
				holders = append(holders, holder)
			}
		}
		return holders, nil
	}
	if iac.TouchedNamed(s, d.Type, d.ID).Or(terraform.Touched{}).Revokes {
		return nil, nil
	}
	if slices.ContainsFunc(
		all,
		func(g *aws.SecurityGroup) bool { return !g.HasRules && g.ID != d.ID && !removes(s, d.Type, g.ID) },
	) {
		gap = aws.SecurityGroups.Need("all rules of the VPC's security groups")
	}
	for _, group := range groupsNaming(s.Before, d.ID) {
		next, remains := aws.SecurityGroups.Find(s, group.ID)
		holder, stays := holderOfGroup(s, group)
		if !remains || !stays || !slices.Contains(namedBy(next), d.ID) {
			continue
		}
		if holder.Sort != Balancer { // its group goes with it
			holder = Holder{Sort: Rule, Name: group.ID, Subject: aws.SecurityGroups.Ref(group.ID), Gap: holder.Gap}
		}
		holder.Evidence = append(slices.Clip(holder.Evidence),
			fact.Shows("a rule of "+group.Label(), "names "+d.ID, group.From).About(aws.SecurityGroups.Refs(group.ID, d.ID)...))
		holders = append(holders, holder)
	}
	return holders, gap
}
