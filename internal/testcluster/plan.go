package testcluster

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Ref is a value that is known only after apply, with the traversals of its expression. Without any, the provider computes it.
type Ref []string

// A Secret is a string that the plan marks as sensitive.
type Secret string

// A Change is one resource of a plan. Nested blocks are lists of Objects.
type Change struct {
	Address string
	// Actions has commas between. If it is "", Before and After tell it.
	Actions       string
	Before, After Object
	Forces        [][]any
	ForEach       Ref
}

// Creates returns the change that creates a resource.
func Creates(address string, after Object) Change {
	after = maps.Clone(after)
	after["id"] = Ref{}
	return Change{Address: address, After: after}
}

// Keeps returns the change that leaves a resource alone.
func Keeps(address string, values Object) Change {
	return Change{Address: address, Actions: "no-op", Before: values, After: values}
}

// Deletes returns the change that deletes a resource.
func Deletes(address string, before Object) Change { return Change{Address: address, Before: before} }

// Updates returns the change that sets some attributes.
func Updates(address string, before, changed Object) Change {
	after := maps.Clone(before)
	maps.Copy(after, changed)
	return Change{Address: address, Before: before, After: after}
}

// A Call is that of a module: the variables that it declares, and its inputs and outputs.
type Call struct {
	Variables       []string
	Inputs, Outputs Object
}

// EKSModule returns a call of terraform-aws-modules/eks in a major version.
func EKSModule(major int, inputs Object) Call {
	marks := []string{
		"eks_managed_node_groups",
		"node_security_group_enable_recommended_rules",
		"authentication_mode",
		"kubernetes_version",
	}
	return Call{Variables: marks[:major-17], Inputs: inputs}
}

// A Plan is what terraform show -json prints. Calls are keyed like module.a.module.b.
type Plan struct {
	Changes []Change
	Calls   map[string]Call
	// More holds further top-level members.
	More        Object
	DefaultTags Object
}

// Plans adds plan.json with the changes.
func Plans(changes ...Change) func(*Cluster) { return Plan{Changes: changes}.AddTo }

// AddTo adds plan.json.
func (p Plan) AddTo(c *Cluster) { c.Extra["plan.json"] = p.Document() }

var indexes = regexp.MustCompile(`\[[^\]]*\]`)

// Document returns the plan's JSON.
func (p Plan) Document() Object {
	root, declared := Object{}, map[string]bool{}
	moduleAt := func(path []string) (module Object, rest []string) {
		for module = root; len(path) > 1 && path[0] == "module"; path = path[2:] {
			module = member(member(member(module, "module_calls"), path[1]), "module")
		}
		return module, path
	}
	var changes []Object
	for _, c := range p.Changes {
		address := indexes.ReplaceAllString(c.Address, "")
		module, local := moduleAt(strings.Split(address, "."))
		changes = append(changes, c.document(local[0]))
		if !declared[address] && c.After != nil {
			list, _ := module["resources"].([]Object)
			declared[address], module["resources"] = true, append(list, Object{
				"address":             strings.Join(local, "."),
				"provider_config_key": "aws",
				"expressions":         expressions(c.After),
				"for_each_expression": expression(c.ForEach),
			})
		}
	}
	for address, call := range p.Calls {
		path := strings.Split(address, ".")
		module, _ := moduleAt(path)
		parent, _ := moduleAt(path[:len(path)-2])
		member(member(parent, "module_calls"), path[len(path)-1])["expressions"] = expressions(call.Inputs)
		for _, name := range call.Variables {
			member(member(module, "variables"), name)
		}
		for name, value := range call.Outputs {
			member(member(module, "outputs"), name)["expression"] = expression(value)
		}
	}
	providers := Object{
		"aws": Object{"name": "aws", "expressions": expressions(Object{"default_tags": []Object{{"tags": p.DefaultTags}}})},
	}
	document := Object{
		"format_version": "1.2", "terraform_version": "1.9.8", "planned_values": Object{}, "resource_changes": changes,
		"configuration": Object{"provider_config": providers, "root_module": root}, "timestamp": Now,
	}
	maps.Copy(document, p.More)
	return document
}

func member(parent Object, key string) Object {
	if parent[key] == nil {
		parent[key] = Object{}
	}
	return parent[key].(Object)
}

func (c Change) document(kind string) Object {
	actions := "update"
	if c.Before == nil {
		actions = "create"
	} else if c.After == nil {
		actions = "delete"
	}
	change := Object{
		"actions":       strings.Split(cmp.Or(c.Actions, actions), ","),
		"replace_paths": c.Forces,
		"before":        nil,
		"after":         nil,
	}
	for side, values := range map[string]Object{"before": c.Before, "after": c.After} {
		if values != nil {
			change[side], change[side+"_sensitive"] = known(values), mirror[Secret](values)
		}
	}
	change["after_unknown"] = mirror[Ref](c.After)
	return Object{"address": c.Address, "mode": "managed", "type": kind, "change": change}
}

func rebuild(value any, each func(any) any) (rebuilt any, isContainer bool) {
	switch value := value.(type) {
	case Object:
		members := Object{}
		for key, inner := range value {
			if result := each(inner); result != nil {
				members[key] = result
			}
		}
		return members, true
	case []Object:
		return xslices.Map(value, func(block Object) any { return each(block) }), true
	}
	return value, false
}

func known(value any) any {
	if _, isUnknown := value.(Ref); isUnknown {
		return nil
	}
	rebuilt, _ := rebuild(value, known)
	return rebuilt
}

func mirror[T any](value any) any {
	if rebuilt, isContainer := rebuild(value, mirror[T]); isContainer {
		return rebuilt
	}
	if _, isMarked := value.(T); isMarked {
		return true
	}
	return nil
}

func expressions(values Object) any {
	rebuilt, _ := rebuild(values, expression)
	return rebuilt
}

var lastStep = regexp.MustCompile(`(?:\.[\w-]+|\[[^\]]*\])$`)

func expression(value any) any {
	switch value := value.(type) {
	case []Object:
		rebuilt, _ := rebuild(value, func(block any) any { return expressions(block.(Object)) })
		return rebuilt
	case Ref:
		var references []string
		for _, traversal := range value {
			for ; strings.Contains(traversal, "."); traversal = lastStep.ReplaceAllString(traversal, "") {
				references = append(references, traversal)
			}
		}
		if len(references) == 0 {
			return nil
		}
		return Object{"references": references}
	}
	return Object{"constant_value": known(value)}
}

// ClusterInState returns the attributes of the cluster that EKS and Wire describe, with other ones in its vpc_config.
func ClusterInState(vpcConfig Object) Object {
	config := Object{
		"vpc_id":                    ID("vpc", "prod"),
		"cluster_security_group_id": ID("sg", "eks-cluster-sg-prod"),
		"subnet_ids":                []string{ID("subnet", "private-a"), ID("subnet", "private-b")},
		"endpoint_public_access":    true,
		"endpoint_private_access":   true,
		"public_access_cidrs":       []string{"0.0.0.0/0"},
	}
	maps.Copy(config, vpcConfig)
	return Object{
		"id":         "prod",
		"name":       "prod",
		"arn":        "arn:aws:eks:" + Region + ":" + Account + ":cluster/prod",
		"version":    "1.33",
		"vpc_config": []Object{config},
	}
}

// RuleInState returns the attributes of an aws_security_group_rule that lets a TCP port into the group "nodes". The peers are
// ranges, or one group's name.
func RuleInState(port int, peers ...string) Object {
	rule := Object{
		"type":              "ingress",
		"protocol":          "tcp",
		"from_port":         port,
		"to_port":           port,
		"security_group_id": ID("sg", "nodes"),
		"cidr_blocks":       peers,
	}
	if !slices.ContainsFunc(peers, func(peer string) bool { return strings.Contains(peer, "/") }) {
		rule["source_security_group_id"], rule["cidr_blocks"] = ID("sg", peers[0]), nil
	}
	return rule
}

// UpgradesModule adds the plan that takes terraform-aws-modules/eks from 18 to 19 and changes nothing else in its call.
func UpgradesModule(c *Cluster) {
	webhook := RuleInState(9443, "eks-cluster-sg-prod")
	c.SetRules("nodes", Permit("-1", 0, 0, "nodes"), Permit("tcp", 9443, 9443, "eks-cluster-sg-prod"), ToKubelets)
	Plan{Calls: map[string]Call{"module.eks": EKSModule(19, Object{"cluster_name": c.Name})}, Changes: []Change{
		Updates("module.eks.aws_eks_cluster.this[0]", ClusterInState(nil),
			ClusterInState(Object{"endpoint_public_access": false})),
		Keeps(`module.eks.aws_security_group_rule.node["lb_controller_webhook"]`, webhook),
		Creates(`module.eks.aws_security_group_rule.node["ingress_cluster_9443_webhook"]`, webhook),
	}}.AddTo(c)
}
