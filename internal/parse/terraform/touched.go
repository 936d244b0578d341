package terraform

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Touched is a resource that a plan removes or changes. Any type may hold a network interface, so those that are not
// converted are kept too, and so are those of every cluster in the plan.
type Touched struct {
	Type string `json:"Type"`
	// Name is the id or the name by which interfaces and tags speak of it. It is "" if it has neither, and one
	// then stands for all of its type.
	Name    string `json:"Name"`
	Removes bool   `json:"Removes"`
	// Drains is the attribute whose change has EKS replace a node group's machines, or "". Forces is set if it then evicts pods
	// whatever their budgets say.
	Drains string `json:"Drains"`
	Forces bool   `json:"Forces"`
	// Revokes is set for a security group that takes with it the rules which name it.
	Revokes bool `json:"Revokes"`
}

// namingAttributes holds the attribute that gives Touched.Name. A node group's id is CLUSTER:NAME.
var namingAttributes = map[string]string{
	"aws_alb":                                "name",
	"aws_autoscaling_group":                  "name",
	"aws_db_proxy":                           "name",
	"aws_ec2_transit_gateway_vpc_attachment": "id",
	"aws_efs_mount_target":                   "id",
	"aws_eks_cluster":                        "name",
	"aws_eks_node_group":                     "id",
	"aws_elasticache_cluster":                "cluster_id",
	"aws_elasticache_replication_group":      "replication_group_id",
	"aws_elasticsearch_domain":               "domain_name",
	"aws_msk_cluster":                        "cluster_name",
	"aws_opensearch_domain":                  "domain_name",
	"aws_route_table":                        "id",
	"aws_subnet":                             "id",
	"aws_elb":                                "name",
	"aws_instance":                           "id",
	"aws_lb":                                 "name",
	"aws_nat_gateway":                        "id",
	"aws_network_acl":                        "id",
	"aws_network_interface":                  "id",
	"aws_security_group":                     "id",
	"aws_vpc_endpoint":                       "id",
}

// ResourceID matches the ids that EC2 and its neighbours give, such as rslvr-in-0123456789abcdef0.
var ResourceID = regexp.MustCompile(`\b[a-z]{1,8}(?:-[a-z]{1,8})?-[0-9a-f]{8}(?:[0-9a-f]{9})?\b`)

// IsNamed reports whether all resources of a type have a Touched.Name.
func IsNamed(resourceType string) bool { return namingAttributes[resourceType] != "" }

func (d *Document) touch(r *resource) {
	if r.Action == Keep || r.Action == Create {
		return
	}
	text := func(key string) string { value, _ := r.before[key].(string); return value }
	t := Touched{Type: r.Type, Removes: r.Action.Removes(), Revokes: r.before["revoke_rules_on_delete"] == true}
	if IsNamed(r.Type) {
		t.Name = text(namingAttributes[r.Type])
	} else if id := text("id"); ResourceID.FindString(id) == id {
		t.Name = id
	}
	if r.Type == "aws_eks_node_group" {
		t.Name = text("cluster_name") + ":" + text("node_group_name")
		changes := func(key string) bool { return r.Action == Update && !reflect.DeepEqual(r.before[key], r.after[key]) }
		t.Drains, _ = xslices.Find([]string{"version", "release_version", "launch_template"}, changes)
		t.Forces = r.after["force_update_version"] == true
	}
	d.touched = append(d.touched, t)
}

func sortedTouched(all []Touched) []Touched {
	all = xslices.Distinct(all)
	slices.SortStableFunc(all, func(a, b Touched) int {
		return cmp.Or(strings.Compare(a.Type, b.Type), strings.Compare(a.Name, b.Name))
	})
	return all
}
