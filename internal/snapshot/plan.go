package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// AfterApply stands in the place of a value that a plan does not know yet.
const AfterApply = "<known after apply>"

// A Stance is how infrastructure code relates to what was observed.
type Stance int

// The values of Stance.
const (
	// Describes is a state's: it counts as observed, where nothing else shows the resource.
	Describes Stance = iota
	// Changes is a plan's.
	Changes
	// Fills is that of a kops or eksctl file, which may already have been applied, and so adds only what was not observed.
	Fills
)

// A Plan is what one file of infrastructure code says of one cluster.
type Plan struct {
	Stance Stance
	// Cluster is the name that the cluster has before the change, or else will get. It is "" if the file names none.
	Cluster   string
	Resources []*Managed
	// Destroys is set if all that it does is delete.
	Destroys bool
	// Partial is set if it leaves out some of what the code declares.
	Partial bool
	// Spec is set if the stance is Fills.
	Spec *Spec
	From fact.Origin
}

// Key returns its place and its cluster.
func (p *Plan) Key() string { return p.From.String() + " " + p.Cluster }

func (p *Plan) origin() fact.Origin { return p.From }
func (p *Plan) isProposed() bool    { return p.Stance != Describes }

// pieceLists returns every list of pieces that the plan has.
func (p *Plan) pieceLists() (lists []*[]Piece) {
	for _, resource := range p.Resources {
		lists = append(lists, &resource.Before, &resource.After)
	}
	if p.Spec != nil {
		lists = append(lists, &p.Spec.Running)
		for _, group := range p.Spec.Groups {
			lists = append(lists, &group.Pieces)
		}
	}
	return lists
}

func (p *Plan) eachRecord(visit func(*Kind, Record)) {
	for _, list := range p.pieceLists() {
		for _, piece := range *list {
			switch piece := piece.(type) {
			case Whole:
				visit(piece.Kind, piece.Record)
			case Installs:
				visit(piece.Kind, piece.Record)
			}
		}
	}
	for _, group := range cmp.Or(p.Spec, &Spec{}).Groups {
		if group.Own != nil {
			visit(SecurityGroups, group.Own)
		}
	}
}

// An Action is what happens to a resource. Its text is how findings speak of it.
type Action string

// The values of Action. What Terraform forgets is kept.
const (
	Keep    Action = "keeps"
	Create  Action = "creates"
	Update  Action = "changes"
	Replace Action = "replaces"
	Delete  Action = "deletes"
)

// Makes reports whether the resource is a new one afterwards.
func (a Action) Makes() bool { return a == Create || a == Replace }

// Removes reports whether the present resource goes away.
func (a Action) Removes() bool { return a == Delete || a == Replace }

// A Managed is one resource in infrastructure code. One that has no id yet has its address for one.
type Managed struct {
	Address, Type string
	Action        Action
	// Before and After are what it puts into a snapshot. After is empty if it is kept.
	Before, After []Piece
	// Key is that of its instance under for_each, or "".
	Key string
	// Module is nil unless it lies in terraform-aws-modules/eks.
	Module *Module
	// Forces is why an EKS cluster is replaced.
	Forces []Forced
	// DeletesLast is set if a replacement is made before the old one is deleted.
	DeletesLast bool
	From        fact.Origin
}

// IsWhole reports whether it is a resource of its own in AWS or Kubernetes, and not a part of one.
func (m *Managed) IsWhole() bool {
	_, was := WholeIn[Record](m.Before)
	_, is := WholeIn[Record](m.After)
	return was || is
}

// Names returns what findings may call it, or the resource that it is a part of.
func (m *Managed) Names() []string {
	names := []string{m.Address}
	for _, piece := range slices.Concat(m.Before, m.After) {
		switch p := piece.(type) {
		case Whole:
			if names = append(names, p.Key()); p.Kind == LaunchTemplates {
				names = append(names, p.Record.(*LaunchTemplate).Name)
			}
		case RulePiece:
			names = append(names, p.Of)
		case TagPiece:
			names = append(names, p.Of)
		case RoutePiece:
			names = append(names, p.Table)
		case TableLink:
			names = append(names, p.Subnet)
		case EntryPiece:
			names = append(names, p.ACL)
		case PolicyPiece:
			names = append(names, p.Principal)
		case DHCPLink:
			names = append(names, p.Options)
		case SetLeaves:
			names = append(names, string(p))
		case Identifier:
			names = append(names, string(p))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Forced is an attribute whose change forces a replacement. Without an Attribute, New is Terraform's reason.
type Forced struct{ Attribute, Old, New string }

// A Module is one call of terraform-aws-modules/eks.
type Module struct {
	Address string
	// Major is its version, from 18 on.
	Major int
	// Inputs holds the variables that the call sets.
	Inputs map[string]bool
}

// Variable takes a name as version 21 has it, which dropped the prefix cluster_ from many.
func (m *Module) Variable(name string) string {
	for _, prefixed := range []string{"endpoint_", "addons", "service_ipv", "security_group_", "additional_security_group_ids", "ip_family", "encryption_config"} {
		if m.Major < 21 && strings.HasPrefix(name, prefixed) {
			return "cluster_" + name
		}
	}
	return name
}

// WholeIn returns the first record of a type among pieces.
func WholeIn[T Record](pieces []Piece) (record T, ok bool) {
	for _, piece := range pieces {
		if whole, isWhole := piece.(Whole); isWhole {
			if record, ok = whole.Record.(T); ok {
				break
			}
		}
	}
	return record, ok
}

var prefixesOfTypes = map[string]string{
	"aws_internet_gateway": "igw", "aws_egress_only_internet_gateway": "eigw", "aws_nat_gateway": "nat", "aws_ec2_transit_gateway": "tgw",
	"aws_ec2_carrier_gateway": "cagw", "aws_vpc_endpoint": "vpce", "aws_instance": "i", "aws_network_interface": "eni",
}

// IDPrefix returns what an id begins with, such as nat. For an address it returns what the id will begin with, if that is a route's target.
func IDPrefix(id string) string {
	if !IsAddress(id) {
		prefix, _, _ := strings.Cut(id, "-")
		return prefix
	}
	for part := range strings.SplitSeq(id, ".") {
		if prefix := prefixesOfTypes[part]; prefix != "" {
			return prefix
		}
	}
	return ""
}

// IsAddress reports whether text is, or holds, the Terraform address of a resource of AWS.
func IsAddress(text string) bool {
	before, rest, found := strings.Cut(text, "aws_")
	return found && strings.Contains(rest, ".") && (before == "" || strings.ContainsAny(before[len(before)-1:], ". /='"))
}
