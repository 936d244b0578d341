package change

import (
	"maps"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const office = "10.60.0.0/16"

func admitsOffice(c *Cluster) {
	c.SetRules("nodes", Permit("-1", 0, 0, "nodes"), ToKubelets, Permit("tcp", 9100, 9100, office), Permit("icmp", 3, 4, office))
}

func ruleWith(changed Object) Object {
	rule := RuleInState(9100, office)
	maps.Copy(rule, changed)
	return rule
}

func init() { scenarios[duplicatesRule] = duplicateScenarios }

var (
	newRule = Creates("aws_security_group_rule.new", RuleInState(9100, office))

	duplicateScenarios = []testcheck.Scenario{
		{
			Name:  "added by hand",
			Build: wired(admitsOffice, Plans(newRule)),
			Want:  check.Failed,
			Says:  []string{"TCP 9100 from " + office, "import"},
		},
		{
			Name: "by the other type of resource", Want: check.Failed,
			Build: wired(admitsOffice, Plans(Creates("aws_vpc_security_group_ingress_rule.new", Object{
				"security_group_id": ID("sg", "nodes"),
				"ip_protocol":       "6",
				"from_port":         9100,
				"to_port":           9100,
				"cidr_ipv4":         office,
			}))),
		},
		{
			Name:  "twice in the plan",
			Build: wired(Plans(newRule, Creates("aws_security_group_rule.twin", RuleInState(9100, "10.70.0.0/16", office)))),
			Want:  check.Failed,
			Says:  []string{"the same rule in aws_security_group_rule.new"},
		},
		{
			Name:  "by the default of module 19",
			Build: wired(UpgradesModule),
			Want:  check.Failed,
			Also:  []*check.Check{closesEndpoint},
			Says:  []string{"remove lb_controller_webhook from node_security_group_additional_rules", "new default"},
		},
		{
			Name: "created before it is destroyed",
			Want: check.Failed,
			Build: wired(
				admitsOffice,
				Plans(
					Change{
						Address: "aws_security_group_rule.old",
						Actions: "create,delete",
						Before:  RuleInState(9100, office),
						After:   RuleInState(9100, office, "10.70.0.0/16"),
					},
				),
			),
		},
		{
			Name:  "the old one is deleted",
			Build: wired(admitsOffice, Plans(newRule, Deletes("aws_security_group_rule.old", RuleInState(9100, office)))),
			Want:  check.Passed,
		},
		{
			Name:  "overlapping",
			Build: wired(admitsOffice, Plans(Creates("aws_security_group_rule.new", RuleInState(9100, "10.60.1.0/24")))),
			Want:  check.Passed,
		},
		{
			Name:  "outbound",
			Build: wired(admitsOffice, Plans(Creates("aws_security_group_rule.new", ruleWith(Object{"type": "egress"})))),
			Want:  check.Passed,
		},
		{
			Name: "another type of ICMP",
			Want: check.Passed,
			Build: wired(
				admitsOffice,
				Plans(Creates("aws_security_group_rule.new", ruleWith(Object{"protocol": "icmp", "from_port": 8, "to_port": 0}))),
			),
		},
		{
			Name:  "the groups were not read",
			Build: wired(admitsOffice, Plans(newRule), Without("aws/security-groups.json")),
			Want:  check.Undecided,
		},
		{
			Name: "its range is known after apply",
			Want: check.Undecided,
			Build: wired(admitsOffice,
				Plans(Creates("aws_security_group_rule.new", ruleWith(Object{"cidr_blocks": Ref{"local.office"}})))),
		},
	}
)
