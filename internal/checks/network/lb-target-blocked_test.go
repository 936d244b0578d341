package network

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func alb(c *Cluster) {
	_, b := c.AddALB("web", "internet-facing", Public...)
	b.SecurityGroups = []string{*c.SetRules("alb").GroupId}
	c.SetHealth(b, "unhealthy", "Target.Timeout", "Request timed out")
}

func admitALB(peer string) change {
	return admit("nodes", fromNodes, fromControlPlane, Permit("tcp", PodPort, PodPort, peer))
}

func init() { scenarios[targetBlocked] = targetBlockedScenarios }

var targetBlockedScenarios = []scenario{
	{
		Name:  "no rule for the pods' port",
		Build: wired(alb),
		Want:  check.Failed,
		Says: []string{
			"TCP 8080",
			"authorize-security-group-ingress --group-id " + ID("sg", "nodes"),
			"GroupId=" + ID("sg", "alb"),
		},
	},
	{
		Name:  "both sides refuse",
		Build: wired(alb, func(c *Cluster) { c.SetRules("alb").IpPermissionsEgress = []ec2.IpPermission{} }),
		Want:  check.Failed,
		Says:  []string{"authorize-security-group-egress", "authorize-security-group-ingress"},
	},
	{
		Name:          "only the health check port is closed",
		Build:         wired(alb, admitALB("alb"), func(c *Cluster) { c.TargetGroups[0].HealthCheckPort = new("9090") }),
		Want:          check.Failed,
		Says:          []string{"health check port", "FromPort=9090"},
		AlsoElsewhere: []string{"lb-health-check-mismatch"},
	},
	{
		Name: "the ACL lets out only Linux's reply ports",
		Build: wired(alb, admitALB("alb"), outboundACL(
			ACLEntry(90, "deny", "6", 3389, 3389), ACLEntry(100, "allow", "17", 0, 65535), ACLEntry(110, "allow", "6", 0, 1023),
			ACLEntry(120, "allow", "6", PodPort, PodPort), ACLEntry(130, "allow", "6", 32768, 65535))),
		Want:    check.Failed,
		Says:    []string{"no entry allows replies on TCP 1024-65535", "create-network-acl-entry", "--egress"},
		SaysNot: []string{"entry 90"},
		Also:    []*check.Check{kubeletUnreachable},
	},
	{
		Name: "an entry denies the port",
		Build: wired(alb, admitALB("alb"), func(c *Cluster) {
			c.SetACL(
				[]ec2.NetworkAclEntry{
					ACLEntry(48, "deny", "6", 22, 22),
					ACLEntry(50, "deny", "6", PodPort, PodPort),
					ACLEntry(100, "allow", "-1", 0, 0),
				},
				nil,
			)
		}),
		Want: check.Failed,
		Says: []string{"entry 50 denies TCP 8080", "--ingress --rule-number 49"},
	},
	{
		Name:          "allowed by group",
		Build:         wired(alb, admitALB("alb")),
		Want:          check.Passed,
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name:          "allowed by range",
		Build:         wired(alb, admitALB("10.0.0.0/16")),
		Want:          check.Passed,
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name: "allowed by another attached group",
		Build: wired(alb, admit("extra", Permit("tcp", 0, 65535, "alb")),
			func(c *Cluster) { c.Attach("nodes", "extra") }),
		Want:          check.Passed,
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name: "allowed by prefix list",
		Build: wired(alb, admitALB(ID("pl", "edge")), func(c *Cluster) {
			c.Extra["aws/"+ID("pl", "edge")+".json"] = Object{"Entries": []Object{{"Cidr": "10.0.0.0/20"}}}
		}),
		Want:          check.Passed,
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name: "the ACL denies one reply port",
		Build: wired(alb, admitALB("alb"),
			outboundACL(ACLEntry(90, "deny", "6", 3389, 3389), ACLEntry(100, "allow", "-1", 0, 0))),
		Want:          check.Passed,
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name:          "the prefix list was not read",
		Build:         wired(alb, admitALB(ID("pl", "edge"))),
		Want:          check.Undecided,
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{
		Name: "healthy on another port, and the interfaces were not read",
		Build: wired(Without("aws/instances.json"), func(c *Cluster) {
			_, b := c.AddALB("web", "internet-facing", Public...)
			b.Group.HealthCheckPort = new("9090")
		}),
		Want: check.Undecided,
	},
}
