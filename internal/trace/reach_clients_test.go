package trace

import (
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

// throughNLB has an NLB whose targets' group admits the peer.
func throughNLB(keepsClients bool, peer string, more ...func(*Cluster)) edits {
	return append(edits{
		balancer("internal"), admitting("nodes", Permit("tcp", PodPort, PodPort, peer)),
		func(c *Cluster) {
			c.Services[len(c.Services)-1].Status.LoadBalancer.Ingress[0].Hostname = *c.Balancers[0].DNSName
			c.SetAttributes(&Balancer{Group: c.TargetGroups[0]}, false, keepsClients)
		},
	}, more...)
}

func aclForTheVPC(c *Cluster) {
	entry := ACLEntry(100, "allow", "-1", 0, 0)
	entry.CidrBlock = new("10.0.0.0/16")
	c.SetACL([]ec2.NetworkAclEntry{entry}, nil)
}

func init() {
	const from, to, vpc = "lb/edge", "service/shop/edge:80", "10.0.0.0/16"
	policy := NetworkPolicy("web", `{podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}]}]}`)
	reachCases = append(reachCases, []reachCase{
		{"targets see the NLB", from, to, throughNLB(false, vpc), Allowed, []string{"preserve_client_ip.enabled"}},
		{"or its clients", from, to, throughNLB(true, vpc), Undecided, []string{"the addresses of the load balancer's clients"}},
		{"or either", from, to, throughNLB(false, vpc, Without(AttributesFile)), Undecided, []string{"target group attributes"}},
		{"its group admits them all", from, to, throughNLB(true, "edge"), Allowed, []string{"whatever their addresses"}},
		{"whichever they see", from, to, throughNLB(true, "edge", Without(AttributesFile)), Allowed, nil},
		{"an ACL admits only some", from, to, throughNLB(true, "edge", aclForTheVPC), Undecided, []string{ID("acl", "private")}},
		{
			"a policy admits only some", from, to,
			throughNLB(true, "edge", PoliciesByVPCCNI("true", "true"), ReadyForPolicies, policy), Undecided, []string{"clients"},
		},
		{"its own addresses are refused", from, to, throughNLB(true, "192.0.2.0/24"), Refused, nil},
	}...)
}
