package terraform

import (
	"cmp"
	"strings"
)

// AfterApply stands in the place of a value that a plan does not know yet.
const AfterApply = "<known after apply>"

// SomeAccount stands for the account's id where no resource of a plan shows it.
const SomeAccount = "ACCOUNT"

// IsAddress reports whether text is, or holds, the Terraform address of a resource of AWS.
func IsAddress(text string) bool {
	before, rest, found := strings.Cut(text, "aws_")
	return found && strings.Contains(rest, ".") && (before == "" || strings.ContainsAny(before[len(before)-1:], ". /='"))
}

// What stands for the ids of the resources that AWS makes with a VPC, after the VPC's own.
const (
	MainTableOf    = ".main_route_table_id"
	DefaultACLOf   = ".default_network_acl_id"
	DefaultGroupOf = ".default_security_group_id"
)

// TransitTableOf does the same for a transit gateway's default route table.
const TransitTableOf = ".association_default_route_table_id"

// OwnGroupOf follows an EKS cluster's address to stand for the id of the security group that EKS will make.
const OwnGroupOf = ".vpc_config[0].cluster_security_group_id"

// Adopted returns the id of what AWS made with a VPC, and an aws_default_ resource takes over.
func Adopted(v Values) string {
	switch {
	case !strings.HasPrefix(v.Type, "aws_default_") || v.Known("id") != "":
		return v.Self()
	case v.Type == "aws_default_route_table":
		return v.ID("default_route_table_id", RouteTable)
	case v.Type == "aws_default_network_acl":
		return v.ID("default_network_acl_id", NetworkACL)
	}
	return v.ID("vpc_id", VPC) + DefaultGroupOf
}

// OwnGroup returns the id of the security group that EKS makes for a cluster, or the address that stands for it.
func OwnGroup(v Values) string {
	return cmp.Or(v.Block("vpc_config").Known("cluster_security_group_id"), v.Address+OwnGroupOf)
}

// ScalingGroupName does the same for a managed node group's Auto Scaling group.
func ScalingGroupName(v Values) string {
	return cmp.Or(v.Block("resources").Block("autoscaling_groups").Known("name"),
		v.Address+".resources[0].autoscaling_groups[0].name")
}

// RoleARN returns the ARN that a role has or will get.
func RoleARN(v Values) string { return arnInIAM(v, "role") }

// PolicyARN does the same for a managed policy.
func PolicyARN(v Values) string { return arnInIAM(v, "policy") }

func arnInIAM(v Values, sort string) string {
	return cmp.Or(v.Known("arn"), v.w.account+":"+sort+cmp.Or(v.Known("path"), "/")+strings.ReplaceAll(v.Named("name"), "/", "_"))
}

// Cluster returns the name of the resource's cluster. One that is not known yet is that of the only new cluster.
func (v Values) Cluster() string {
	if name := v.ID("cluster_name", EKSCluster); name != AfterApply || len(v.w.made[EKSCluster]) != 1 {
		return name
	}
	return v.w.after(v.w.byID[[2]string{string(EKSCluster), v.w.made[EKSCluster][0]}]).Named("name")
}

// AnyOf returns the id, or for one that is not known all those that it may be.
func (v Values) AnyOf(id string, kind Type) []string {
	if id == AfterApply {
		return v.w.made[kind]
	}
	return []string{id}
}

// Made returns what a reference to each of the plan's new resources of a type stands for.
func (v Values) Made(kind Type) (ids []string) {
	for _, self := range v.w.made[kind] {
		_, id := v.w.provides(v.w.byID[[2]string{string(kind), self}], "id")
		ids = append(ids, id)
	}
	return ids
}
