package terraform

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-json"
)

// A Type is what an attribute names. Its text is the type of the resource that has such ids.
type Type string

// The types that attributes refer to.
const (
	VPC             Type = "aws_vpc"
	Subnet          Type = "aws_subnet"
	SecurityGroup   Type = "aws_security_group"
	RouteTable      Type = "aws_route_table"
	NetworkACL      Type = "aws_network_acl"
	VPCEndpoint     Type = "aws_vpc_endpoint"
	DHCPOptions     Type = "aws_vpc_dhcp_options"
	PrefixList      Type = "aws_ec2_managed_prefix_list"
	ElasticIP       Type = "aws_eip"
	EKSCluster      Type = "aws_eks_cluster"
	Role            Type = "aws_iam_role"
	InstanceProfile Type = "aws_iam_instance_profile"
	LaunchTemplate  Type = "aws_launch_template"
	ScalingGroup    Type = "aws_autoscaling_group"
	Policy          Type = "aws_iam_policy"
	Key             Type = "aws_kms_key"
	Bucket          Type = "aws_s3_bucket"
	Repository      Type = "aws_ecr_repository"
	Certificate     Type = "aws_acm_certificate"

	SubnetGroup       Type = "aws_db_subnet_group"
	DatabaseCluster   Type = "aws_rds_cluster"
	Peering           Type = "aws_vpc_peering_connection"
	TransitGateway    Type = "aws_ec2_transit_gateway"
	TransitAttachment Type = "aws_ec2_transit_gateway_vpc_attachment"
	TransitTable      Type = "aws_ec2_transit_gateway_route_table"
	FileSystem        Type = "aws_efs_file_system"
)

var idPrefixes = map[Type]string{
	VPC:           "vpc-",
	Subnet:        "subnet-",
	SecurityGroup: "sg-",
	RouteTable:    "rtb-",
	NetworkACL:    "acl-",
	Role:          "arn:",
}

// nameAttributes are those by which others refer to a type of resource, and that are known before its id is.
var nameAttributes = map[Type]string{SubnetGroup: "name", DatabaseCluster: "cluster_identifier"}

// provides returns what a reference to an attribute of a resource stands for.
func (w *world) provides(r *resource, attribute string) (Type, string) {
	v := w.after(r)
	madeWith := func(suffix string) string {
		if id := v.Known(attribute); id != "" {
			return id
		}
		return v.Self() + suffix
	}
	switch kind := Type(strings.Replace(r.Type, "aws_default_", "aws_", 1)); {
	case kind == EKSCluster && attribute == "cluster_security_group_id":
		return SecurityGroup, OwnGroup(v)
	case kind == EKSCluster && (attribute == "id" || attribute == "name"):
		return EKSCluster, v.Named("name")
	case kind == EKSCluster:
		return "", ""
	case r.Type == "aws_eks_node_group":
		return ScalingGroup, ScalingGroupName(v)
	case kind == VPC && strings.HasSuffix(attribute, "_route_table_id"):
		return RouteTable, madeWith(MainTableOf)
	case kind == VPC && attribute == "default_network_acl_id":
		return NetworkACL, madeWith(DefaultACLOf)
	case kind == VPC && attribute == "default_security_group_id":
		return SecurityGroup, madeWith(DefaultGroupOf)
	case kind == TransitGateway && strings.HasSuffix(attribute, "_default_route_table_id"):
		return TransitTable, madeWith(TransitTableOf)
	case nameAttributes[kind] != "" && attribute != "vpc_id":
		return kind, v.Named(nameAttributes[kind])
	case attribute == "vpc_id" && w.depth < deepest:
		w.depth++
		defer func() { w.depth-- }()
		return VPC, v.ID("vpc_id", VPC)
	case kind == Role:
		return Role, RoleARN(v)
	case kind == Policy:
		return Policy, PolicyARN(v)
	case r.Type == "aws_kms_alias" && w.depth < deepest:
		w.depth++
		defer func() { w.depth-- }()
		return Key, v.ID("target_key_id", Key)
	case kind == Bucket:
		return Bucket, v.Named("bucket")
	case kind == InstanceProfile || kind == ScalingGroup || kind == Repository:
		return kind, v.Named("name")
	case kind != Type(r.Type):
		return kind, Adopted(v)
	default:
		return kind, v.Self()
	}
}

// deepest bounds the chains of references, which a file could make into a loop.
const deepest = 32

// A place is where an expression stands: in a module, and in one instance of a resource or a call.
type place struct {
	*scope
	index   string
	forEach *tfjson.Expression
}

// candidates are what an expression's references lead to. Functions and conditions do not show in a plan, so they are not yet a
// value.
type candidates struct {
	ids []string
	// fresh holds those that are yet to be made, and byIndex all by the index of their instance.
	fresh   []string
	byIndex map[string][]string
	// opaque is set if a reference cannot be followed, conditional if one is to a switch, and indexed if one is to count or each.
	opaque, conditional, indexed bool
}

func (c *candidates) add(id, index string, isFresh bool) {
	if id == AfterApply {
		c.opaque = true
		return
	}
	if c.byIndex == nil {
		c.byIndex = map[string][]string{}
	}
	c.ids, c.byIndex[index] = append(c.ids, id), append(c.byIndex[index], id)
	if isFresh {
		c.fresh = append(c.fresh, id)
	}
}

func (c *candidates) include(other *candidates) {
	fresh := map[string]bool{}
	for _, id := range other.fresh {
		fresh[id] = true
	}
	indexes := map[string]string{}
	for index, ids := range other.byIndex {
		for _, id := range ids {
			indexes[id] = index
		}
	}
	for _, id := range other.ids {
		c.add(id, indexes[id], fresh[id])
	}
	c.opaque = c.opaque || other.opaque
	c.conditional = c.conditional || other.conditional
	c.indexed = c.indexed || other.indexed
}

// one picks for an attribute that is not known, and so names something fresh. Pairing instances by their index is a guess.
func (c *candidates) one(p place) string {
	switch paired := c.byIndex[p.index]; {
	case c.opaque || len(c.fresh) == 0:
	case !slices.ContainsFunc(c.fresh, func(id string) bool { return id != c.fresh[0] }):
		return c.fresh[0]
	case c.indexed && p.index != "" && len(paired) == 1:
		return paired[0]
	}
	return AfterApply
}

func (c *candidates) all(p place) []string {
	switch {
	case c.indexed && len(c.fresh) > 1:
		if len(c.byIndex[p.index]) == 1 && len(c.byIndex) == len(c.ids) {
			return []string{c.one(p)}
		}
	case !c.opaque && len(c.fresh) > 0 && (!c.conditional || len(c.ids) == 1):
		return c.ids
	}
	return []string{AfterApply}
}

type linkKey struct {
	*scope
	*tfjson.Expression
	Type
}

// link follows an expression once for all the instances that share it.
func (w *world) link(p place, expression *tfjson.Expression, wanted Type) *candidates {
	if expression == nil || expression.ExpressionData == nil || w.depth >= deepest {
		return &candidates{opaque: true}
	}
	key := linkKey{p.scope, expression, wanted}
	if found := w.links[key]; found != nil {
		return found
	}
	w.depth++
	defer func() { w.depth-- }()
	found := &candidates{}
	found.addConstant(expression.ConstantValue, wanted)
	for i, reference := range expression.References {
		// Each traversal is followed by its own beginnings.
		if i == 0 || !isBeginningOf(reference, expression.References[i-1]) {
			w.follow(found, p, stepsOf(reference), wanted)
		}
	}
	w.links[key] = found
	return found
}

func isBeginningOf(short, long string) bool {
	rest, ok := strings.CutPrefix(long, short)
	return ok && rest != "" && (rest[0] == '.' || rest[0] == '[')
}

func (c *candidates) addConstant(value any, wanted Type) {
	switch value := value.(type) {
	case bool:
		c.conditional = true
	case string:
		if prefix := idPrefixes[wanted]; prefix != "" && strings.HasPrefix(value, prefix) && harmless.MatchString(value) {
			c.add(value, "", false)
		}
	case []any:
		for _, element := range value {
			c.addConstant(element, wanted)
		}
	case map[string]any: // which of its members is meant does not show
		inner := &candidates{}
		for _, member := range value {
			inner.addConstant(member, wanted)
		}
		c.conditional = c.conditional || len(inner.ids) > 0 || inner.conditional
	}
}

func (w *world) follow(found *candidates, p place, steps []step, wanted Type) {
	if len(steps) < 2 {
		found.opaque = true
		return
	}
	switch steps[0].name {
	case "path", "terraform":
	case "count":
		found.indexed = true
	case "each":
		found.indexed = true
		if steps[1].name == "value" {
			found.include(w.link(place{scope: p.scope}, p.forEach, wanted))
		}
	case "var":
		expression, constant := w.argument(p.scope, steps[1].name)
		if found.addConstant(constant, wanted); expression != nil {
			found.include(w.link(p.caller(), expression, wanted).passedTo(p.scope).element(steps[1].index))
		}
	case "module":
		child := w.scopeOf(p.within("module." + steps[1].name + steps[1].index))
		if len(steps) < 3 || child.module == nil || child.module.Outputs[steps[2].name] == nil {
			found.opaque = true
			return
		}
		found.include(w.link(place{scope: child}, child.module.Outputs[steps[2].name].Expression, wanted).element(steps[2].index))
	default:
		w.followResource(found, p, steps, wanted)
	}
}

func (s *scope) caller() place { return place{s.parent, s.index, s.call.ForEachExpression} }

// passedTo narrows a call's argument to what one instance of the module gets.
func (c *candidates) passedTo(s *scope) *candidates {
	if !c.indexed {
		return c
	}
	narrowed := &candidates{opaque: c.opaque, conditional: c.conditional}
	if paired := c.byIndex[s.index]; len(paired) == 1 {
		narrowed.add(paired[0], "", slices.Contains(c.fresh, paired[0]))
	} else {
		narrowed.opaque = narrowed.opaque || len(c.ids) > 0
	}
	return narrowed
}

// element applies a constant index to the ids of a resource with count.
func (c *candidates) element(index string) *candidates {
	if _, err := strconv.Atoi(strings.Trim(index, "[]")); err != nil {
		return c
	}
	return (&candidates{fresh: c.fresh, ids: c.ids, byIndex: c.byIndex, opaque: c.opaque, indexed: true}).passedTo(
		&scope{index: index})
}

func (w *world) followResource(found *candidates, p place, steps []step, wanted Type) {
	local := ""
	if steps[0].name == "data" && len(steps) > 2 {
		local, steps = "data.", steps[1:]
	}
	// A local, or the likes of time_sleep, can pass on anything.
	if !strings.HasPrefix(steps[0].name, "aws_") {
		found.opaque = true
		return
	}
	instances := w.instances[p.within(local+steps[0].name+"."+steps[1].name)]
	if steps[1].index != "" {
		instances = w.instances[p.within(local+steps[0].name+"."+steps[1].name+steps[1].index)]
	}
	if len(instances) == 0 && local != "" {
		found.opaque = true
	}
	for _, r := range instances {
		attribute := "id"
		if len(steps) > 2 {
			attribute = steps[len(steps)-1].name
		}
		if kind, id := w.provides(r, attribute); kind == wanted {
			found.add(id, r.index, r.Action.Makes() || IsAddress(id))
		}
	}
}
