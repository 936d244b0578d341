package terraform_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/routes"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func wired(changes ...func(*Cluster)) *Cluster { return With(With(OnEKS(""), Wire), changes...)() }

func alone(plan Plan) *Cluster { return wired(Only(), plan.AddTo) }

func run(t *testing.T, c *Cluster) check.Result {
	t.Helper()
	result := check.Run(checks.All(), Read(t, c.Files()).Clusters[0], "")
	if len(result.Crashes) > 0 {
		t.Fatal(result.Crashes)
	}
	return result
}

// expect requires exactly these errors and warnings, each as its mark and its check.
func expect(t *testing.T, c *Cluster, want ...string) (text string) {
	t.Helper()
	var got []string
	result := run(t, c)
	for _, f := range result.Findings {
		if f.Severity > check.Note {
			got = append(got, strings.TrimSpace(string(f.Change)+" "+f.Check))
		}
	}
	encoded, _ := json.Marshal(result.Findings)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q: %s", got, want, encoded)
	}
	return string(encoded)
}

func says(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("lacks %q: %s", word, text)
		}
	}
}

func isUnknown(t *testing.T, c *Cluster, name string) bool {
	return slices.ContainsFunc(run(t, c).Unknown, func(u check.Missing) bool { return u.Check == name })
}

var (
	vpc = Object{
		"id":                   ID("vpc", "prod"),
		"cidr_block":           "10.0.0.0/16",
		"enable_dns_support":   true,
		"enable_dns_hostnames": true,
	}
	natRoute = Object{
		"id":                     "r-1",
		"route_table_id":         ID("rtb", "private"),
		"destination_cidr_block": "0.0.0.0/0",
		"nat_gateway_id":         ID("nat", "prod"),
	}
)

func TestFindingsAreMarked(t *testing.T) {
	off := Updates("aws_vpc.main", vpc, Object{"enable_dns_hostnames": false})
	says(t, expect(t, wired(Plans(off)), "introduced vpc-dns-disabled"),
		"In Terraform (aws_vpc.main, which this plan changes): set enable_dns_support")

	isOff := func(c *Cluster) { c.NoDNSHostnames = true }
	expect(t, wired(isOff, Plans(Updates("aws_vpc.main", off.After, vpc))), "resolved vpc-dns-disabled")
	says(t, expect(t, wired(isOff, Plans(Keeps("aws_vpc.main", off.After))), "existing vpc-dns-disabled"),
		"In Terraform (aws_vpc.main)", "aws ec2 modify-vpc-attribute")
}

func TestWhatIsDeletedLeavesTheComputedAttributes(t *testing.T) {
	table := Object{
		"id":     ID("rtb", "private"),
		"vpc_id": ID("vpc", "prod"),
		"route":  []Object{{"cidr_block": "0.0.0.0/0", "nat_gateway_id": ID("nat", "prod")}},
	}
	retagged := Updates("aws_route_table.private", table, Object{"tags": Object{"team": "a"}})
	says(t, expect(t, wired(Plans(Deletes("aws_route.nat", natRoute), retagged)), "introduced node-no-egress"),
		"aws_route.nat, which this plan deletes")
	says(
		t,
		expect(t, wired(Plans(Deletes("aws_nat_gateway.main", Object{"id": ID("nat", "prod")}), retagged)),
			"introduced node-no-egress"),
		"which is gone",
	)
}

func TestRenamedForgottenAndDeposedObjectsStay(t *testing.T) {
	expect(t, wired(Plans(Deletes("aws_route.old", natRoute), Creates("aws_route.new", natRoute))))
	expect(t, wired(Plans(Change{Address: "aws_route.nat", Actions: "forget", Before: natRoute})))

	plan := Plan{Changes: []Change{Deletes("aws_route.nat", natRoute), Keeps("aws_route.nat", natRoute)}}.Document()
	plan["resource_changes"].([]Object)[0]["deposed"] = "0badcafe"
	expect(t, wired(File("plan.json", plan)))
}

func TestAnUpdateKeepsWhatTerraformDoesNotManage(t *testing.T) {
	const old, added, byDefault = "kubernetes.io/cluster/old", "kubernetes.io/cluster/new", "kubernetes.io/role/cni"
	subnet := Object{
		"id":       ID("subnet", "public-a"),
		"vpc_id":   ID("vpc", "prod"),
		"tags":     Object{old: "owned"},
		"tags_all": Object{old: "owned", byDefault: "a"},
	}
	change := Updates("aws_subnet.public", subnet, Object{"tags": Object{added: "shared"}, "tags_all": Ref{}})
	cluster := Read(t, wired(Plan{Changes: []Change{change}, DefaultTags: Object{byDefault: "1"}}.AddTo).Files()).Clusters[0]

	after := aws.Subnets.Require(cluster.After, ID("subnet", "public-a")).Or(nil)
	if got, want := fmt.Sprint(
		after.Tags,
	), "map[Name:public-a kubernetes.io/cluster/new:shared kubernetes.io/role/cni:1 kubernetes.io/role/elb:1]"; got != want ||
		*after.Free != 200 {
		t.Errorf("got %s and %d free, want %s and 200", got, *after.Free, want)
	}
	if before := aws.Subnets.Require(cluster.Before, after.ID).Or(nil); before.Tags.Has(added) {
		t.Errorf("the plan has changed the present: %v", before.Tags)
	}
}

func TestAStateProvesNothingAbsent(t *testing.T) {
	resources := []Object{
		{
			"mode":      "managed",
			"type":      "aws_subnet",
			"name":      "a",
			"instances": []Object{{"index_key": 0, "attributes": Object{"id": "subnet-1", "vpc_id": "vpc-1"}}},
		},
		{
			"mode":      "data",
			"type":      "aws_subnet",
			"name":      "b",
			"instances": []Object{{"attributes": Object{"id": "subnet-2", "vpc_id": "vpc-1"}}},
		},
		{
			"module":    "module.net",
			"mode":      "managed",
			"type":      "aws_security_group",
			"name":      "g",
			"instances": []Object{{"attributes": Object{"id": "sg-1", "vpc_id": "vpc-1"}}},
		},
	}
	state := File("terraform.tfstate", Object{"version": 4, "terraform_version": "1.9.8", "lineage": "x", "resources": resources})
	cluster := Read(t, wired(Only(), state).Files()).Clusters[0]
	s := cluster.After
	subnet, group := aws.Subnets.Require(s, "subnet-1"), aws.SecurityGroups.Require(s, "sg-1")
	if cluster.Before != nil || subnet.From().Source != "terraform.tfstate: aws_subnet.a[0]" ||
		group.From().Source != "terraform.tfstate: module.net.aws_security_group.g" {
		t.Fatalf("got %+v and %+v", subnet, group)
	}
	if aws.Subnets.In(s, "vpc-1").IsKnown() || group.Or(nil).HasRules {
		t.Error("the state is taken for complete")
	}
}

func TestWhatWasObservedBeatsAState(t *testing.T) {
	stale := Keeps("aws_vpc.main", Object{"id": ID("vpc", "prod"), "cidr_block": "10.0.0.0/16", "enable_dns_hostnames": false})
	expect(
		t,
		wired(
			Plans(
				stale,
				Keeps("aws_route.nat", Object{
					"route_table_id": ID("rtb", "private"), "destination_cidr_block": "0.0.0.0/0", "gateway_id": "igw-1",
				}),
			),
		),
	)
}

// network returns a VPC in the manner of terraform-aws-modules/vpc, whose second subnet's table has the route that is given.
func network(vpcID, secondTarget Ref) []Change {
	changes := []Change{
		Creates("module.vpc.aws_vpc.this[0]", Object{"cidr_block": "10.0.0.0/16", "enable_dns_hostnames": true}),
		Creates("module.vpc.aws_internet_gateway.this[0]", Object{}),
	}
	for i, name := range []string{"first", "second"} {
		at := func(local string) string { return fmt.Sprintf("module.vpc.%s.private[%d]", local, i) }
		target := map[string]Ref{"first": {"aws_internet_gateway.this[0].id"}, "second": secondTarget}[name]
		changes = append(
			changes,
			Creates(at("aws_subnet"), Object{
				"vpc_id": vpcID, "availability_zone": Region + Zones[i], "cidr_block": fmt.Sprintf("10.0.%d.0/24", i),
			}),
			Creates(at("aws_route_table"), Object{"vpc_id": vpcID, "route": Ref{}}),
			Creates(
				at("aws_route_table_association"),
				Object{
					"subnet_id":      Ref{"aws_subnet.private", "count.index"},
					"route_table_id": Ref{"aws_route_table.private", "count.index"},
				},
			),
			Creates(
				"module.vpc.aws_route."+name,
				Object{
					"route_table_id":         Ref{fmt.Sprintf("aws_route_table.private[%d].id", i)},
					"destination_cidr_block": "0.0.0.0/0",
					"gateway_id":             target,
				},
			),
		)
	}
	return changes
}

func TestIdsThatDoNotExistYetAreLinked(t *testing.T) {
	s := alone(Plan{Changes: network(Ref{"local.vpc_id"}, Ref{"local.gateway"})}).Snapshot(t)
	first, second := aws.Subnets.Require(s, "module.vpc.aws_subnet.private[0]").
		Or(nil),
		aws.Subnets.Require(s, "module.vpc.aws_subnet.private[1]").
			Or(nil)
	if table := routes.Table(s, first); first.VPC != "module.vpc.aws_vpc.this[0]" || !table.IsKnown() ||
		table.Or(nil).ID != "module.vpc.aws_route_table.private[0]" || !routes.IsPublic(s, first).Is(true) {
		t.Errorf("the first is in %s, with %+v", first.VPC, table)
	}
	if public := routes.IsPublic(s, second); public.IsKnown() ||
		!strings.Contains(public.Gap().Needs, "gateway_id of module.vpc.aws_route.second") {
		t.Errorf("a gateway behind a local gives %+v", public)
	}
}

func moduleCluster(major int, inputs Object, more ...Change) Plan {
	const group = `module.eks.module.eks_managed_node_group["workers"].`
	inputs["subnet_ids"] = Ref{"module.vpc.private_subnets"}
	return Plan{
		Calls: map[string]Call{
			"module.eks": EKSModule(major, inputs),
			"module.vpc": {Outputs: Object{"private_subnets": Ref{"aws_subnet.private"}}},
		},
		Changes: slices.Concat(network(Ref{"aws_vpc.this[0].id"}, Ref{"aws_internet_gateway.this[0].id"}), more, []Change{
			Creates("module.eks.aws_eks_cluster.this[0]", Object{
				"name":                          "new",
				"version":                       "1.33",
				"bootstrap_self_managed_addons": major < 21,
				"access_config": []Object{
					{"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": false},
				},
				"vpc_config": []Object{
					{
						"endpoint_private_access": true,
						"subnet_ids":              Ref{"var.subnet_ids"},
						"security_group_ids":      Ref{"local.security_group_id"},
					},
				},
			}),
			Creates("module.eks.aws_security_group.node[0]", Object{
				"vpc_id": "vpc-1", "tags": Object{"kubernetes.io/cluster/new": "owned"},
			}),
			Creates(group+"aws_launch_template.this[0]", Object{
				"name": "workers", "latest_version": Ref{}, "vpc_security_group_ids": Ref{"local.security_group_ids"},
			}),
			Creates(group+"aws_eks_node_group.this[0]", Object{
				"node_group_name": "workers",
				"cluster_name":    Ref{"var.cluster_name"},
				"subnet_ids":      Ref{"var.subnet_ids"},
				"node_role_arn":   NodeRole,
				"launch_template": []Object{
					{"id": Ref{"local.launch_template_id"}, "version": Ref{"local.launch_template_version"}},
				},
			}),
		}),
	}
}

func findingsOf(t *testing.T, c *Cluster, name string) []check.Finding {
	return slices.DeleteFunc(run(t, c).Findings, func(f check.Finding) bool { return f.Check != name })
}

func TestTheEKSModuleIsLinkedByItsConventions(t *testing.T) {
	const ambiguous = "sg-cluster-tag-ambiguous"
	attached := Object{"workers": Object{"attach_cluster_primary_security_group": true}}
	found := findingsOf(t, alone(moduleCluster(20, Object{"eks_managed_node_groups": attached})), ambiguous)
	if len(found) != 1 || !strings.Contains(found[0].Remedy.String(), "attach_cluster_primary_security_group = false") ||
		len(found[0].Remedy.Commands()) > 0 {
		t.Errorf("with EKS's group attached: %+v", found)
	}
	plain := alone(moduleCluster(20, Object{"eks_managed_node_groups": Object{"workers": Object{}}}))
	if subnets := aws.NodeGroups.Require(plain.Snapshot(t), "workers").
		Or(nil).
		Subnets; len(findingsOf(t, plain, ambiguous)) > 0 || isUnknown(t, plain, ambiguous) ||
		len(subnets) != 2 {
		t.Errorf("a plain group, in %v, does not pass", subnets)
	}
	if hidden := alone(moduleCluster(20, Object{"eks_managed_node_groups": Ref{"local.groups"}})); !isUnknown(t, hidden,
		ambiguous) {
		t.Error("groups behind a local are judged")
	}
}

func TestANewClusterNeedsAPluginAndAnAdmin(t *testing.T) {
	admin := func(key string) []Change {
		principal := Object{
			"cluster_name":  "new",
			"principal_arn": "arn:aws:iam::" + Account + ":role/" + key,
			"type":          "STANDARD",
		}
		policy := Updates(
			"",
			principal,
			Object{
				"policy_arn":   "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
				"access_scope": []Object{{"type": "cluster"}},
			},
		).After
		return []Change{
			Creates(`module.eks.aws_eks_access_entry.this["`+key+`"]`, principal),
			Creates(`module.eks.aws_eks_access_policy_association.this["`+key+`"]`, policy),
		}
	}
	addOn := func(name string) Change {
		return Creates("aws_eks_addon.it", Object{"cluster_name": "new", "addon_name": name})
	}
	for _, c := range []struct {
		name, check string
		plan        Plan
		want        string
	}{
		{"no add-on", "cni-missing", moduleCluster(21, Object{}), "error"},
		{"another add-on", "cni-missing", moduleCluster(21, Object{}, addOn("aws-ebs-csi-driver")), "error"},
		{"the add-on", "cni-missing", moduleCluster(21, Object{}, addOn("vpc-cni")), "fine"},
		{"the default add-ons", "cni-missing", moduleCluster(20, Object{}), "fine"},
		{"a chart", "cni-missing", moduleCluster(21, Object{}, Creates("helm_release.cilium", Object{})), "unknown"},
		{"no admin", "admin-lockout", moduleCluster(20, Object{}), "error"},
		{"the creator", "admin-lockout", moduleCluster(20, Object{}, admin("cluster_creator")...), "warning"},
		{"a role", "admin-lockout", moduleCluster(20, Object{}, admin("ops")...), "fine"},
	} {
		got := "fine"
		if found := findingsOf(t, alone(c.plan), c.check); len(found) > 0 {
			got = found[0].Severity.String()
		} else if isUnknown(t, alone(c.plan), c.check) {
			got = "unknown"
		}
		if got != c.want {
			t.Errorf("%s: %s is %s, want %s", c.name, c.check, got, c.want)
		}
	}
}

func TestKubernetesResourcesAreProposed(t *testing.T) {
	service := Object{
		"metadata": []Object{{"name": "web", "namespace": "shop", "uid": Ref{}, "annotations": Object{LB + "typ": "nlb"}}},
		"spec": []Object{
			{
				"type":     "LoadBalancer",
				"selector": Object{"app_name": "web"},
				"port":     []Object{{"port": 80, "target_port": "8080"}},
			},
		},
	}
	class := "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: fast}\nprovisioner: ebs.csi.aws.com\n"
	s := wired(Plans(
		Creates("kubernetes_service_v1.web", service),
		Creates("kubectl_manifest.class", Object{"yaml_body": Secret(class)}),
		Creates(
			"kubernetes_manifest.account",
			Object{
				"manifest": Object{
					"apiVersion": "v1",
					"kind":       "ServiceAccount",
					"metadata":   Object{"name": "app", "namespace": "shop"},
				},
			},
		),
	)).Snapshot(t)
	web := kube.Services.Require(s, "shop/web").Or(nil)
	if web == nil || !web.Proposed || web.Selector["app_name"] != "web" || web.Ports[0].Target.IntVal != 8080 ||
		web.Annotations[LB+"typ"] != "nlb" {
		t.Errorf("got %+v", web)
	}
	if !kube.StorageClasses.Require(s, "fast").IsKnown() || !kube.ServiceAccounts.Require(s, "shop/app").IsKnown() {
		t.Error("a manifest is missing")
	}
}

func TestAChartMayBringAnyController(t *testing.T) {
	waits := func(c *Cluster) { c.AddService("web", "type", "external", "nlb-target-type", "ip") }
	chart := Object{"id": "lb", "chart": "aws-load-balancer-controller"}
	expect(t, wired(waits, Plans(Keeps("helm_release.lb", chart), Keeps("aws_vpc.main", vpc))), "existing lb-unowned")

	c := wired(waits, Plans(Creates("helm_release.lb", chart)))
	expect(t, c)
	remarks := slices.ContainsFunc(Read(t, c.Files()).Reads, func(r *snapshot.Read) bool {
		return strings.Contains(r.Remark, "helm_release.lb")
	})
	if !isUnknown(t, c, "lb-unowned") || !remarks {
		t.Error("the chart is not listed as unread")
	}
}

func TestSensitiveValuesAreHiddenButForIds(t *testing.T) {
	s := alone(
		Plan{
			Changes: []Change{
				Creates("aws_subnet.a", Object{"vpc_id": Secret(ID("vpc", "prod")), "tags": Object{"Name": Secret("hunter2")}}),
			},
		},
	).Snapshot(t)
	if subnet := aws.Subnets.Seen(s)[0]; subnet.VPC != ID("vpc", "prod") || strings.Contains(subnet.Label(), "hunter2") {
		t.Errorf("got %+v", subnet)
	}
}

func TestReferencesThatLoopAreUnknown(t *testing.T) {
	s := alone(Plan{
		Calls: map[string]Call{"module.a": {Inputs: Object{"in": Ref{"module.a.out"}}, Outputs: Object{"out": Ref{"var.in"}}}},
		Changes: []Change{
			Creates("aws_subnet.a", Object{"vpc_id": Ref{"module.a.out"}}),
			Creates("aws_subnet.b", Object{"vpc_id": Ref{"aws_subnet.b.vpc_id"}}),
		},
	}).Snapshot(t)
	for _, subnet := range aws.Subnets.Seen(s) {
		if subnet.VPC != terraform.AfterApply {
			t.Errorf("%s is in %s", subnet.ID, subnet.VPC)
		}
	}
}
