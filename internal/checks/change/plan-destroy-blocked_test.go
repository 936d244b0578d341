package change

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/testcheck"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

var (
	spareGroup = Deletes(
		"aws_security_group.spare",
		Object{"id": ID("sg", "spare"), "name": "spare", "vpc_id": ID("vpc", "prod")},
	)
	ownVPC    = Deletes("aws_vpc.main", Object{"id": ID("vpc", "prod"), "cidr_block": "10.0.0.0/16"})
	ownSubnet = Deletes("aws_subnet.private", Object{"id": ID("subnet", "private-a"), "vpc_id": ID("vpc", "prod")})
)

// spare returns a cluster with a further group, which the plan deletes with the other changes.
func spare(change func(*Cluster), more ...Change) func() *Cluster {
	return wired(func(c *Cluster) {
		c.AddGroup("spare")
		c.AddServiceInterface("Amazon EKS prod", "eks-cluster-sg-prod", "10.0.1.250")
	}, change, Plans(append(more, spareGroup)...))
}

func heldBy(description string) func(*Cluster) {
	return func(c *Cluster) { c.AddServiceInterface(description, "spare", "10.0.1.200") }
}

func lastInterface(c *Cluster) Object {
	all := c.Extra["aws/interfaces.json"].(Object)["NetworkInterfaces"].([]Object)
	return all[len(all)-1]
}

func heldByIngress(c *Cluster) {
	c.AddController("kube-system", "public.ecr.aws/eks/aws-load-balancer-controller:v2.13.4", "--cluster-name=prod")
	_, balancer := c.AddALB("web", "internet-facing", Public...)
	heldBy("ELB app/" + *balancer.LoadBalancerName + "/0123456789abcdef")(c)
}

func leftByCNI(c *Cluster) {
	heldBy("aws-K8S-" + ID("i", "gone"))(c)
	lastInterface(c)["Status"] = "available"
}

func heldByKarpenter(c *Cluster) {
	c.Attach("nodes", "spare")
	for _, instance := range c.Instances {
		Tag(&instance.Tags, "karpenter.sh/nodepool", "default")
	}
	heldBy("")(c)
	first, eni := c.Instances[0], lastInterface(c)
	eni["Groups"] = first.SecurityGroups
	eni["NetworkInterfaceId"], eni["Attachment"] = first.NetworkInterfaces[0].NetworkInterfaceId, Object{
		"InstanceId": first.InstanceId,
	}
}

func namedByRule(c *Cluster) { c.SetRules("database", Permit("tcp", 5432, 5432, "spare")) }

// onlyNetwork leaves the VPC with its subnet private-a and a group that a controller made.
func onlyNetwork(c *Cluster) {
	c.Instances, c.Groups, c.RouteTables, c.Subnets = nil, nil, nil, append(c.Subnets[:0], c.Subnet("private-a"))
	c.AddGroup("k8s-traffic-prod-0123456789", "elbv2.k8s.aws/cluster", c.Name)
	c.Extra["aws/interfaces.json"] = Object{"NetworkInterfaces": []Object{}}
	c.Withhold("k8s/*", "aws/cluster.json")
}

// emptyVPC leaves the VPC with its default ACL, and the plan deletes it with the other changes.
func emptyVPC(change func(*Cluster), more ...Change) func() *Cluster {
	return With(OnEKS(""), onlyNetwork, func(c *Cluster) {
		c.Groups = nil
		c.AddGroup("default")
		c.SetVPCEndpoints()
		withACL("default")(c)
	}, change, Plans(append(more, ownVPC, ownSubnet)...))
}

func withACL(name string) func(*Cluster) {
	return func(c *Cluster) {
		acl := Object{"NetworkAclId": ID("acl", name), "VpcId": c.VPC, "IsDefault": name == "default"}
		c.Extra["aws/network-acls.json"] = Object{"NetworkAcls": []Object{acl}}
	}
}

func withEndpoint(state string) func(*Cluster) {
	return func(c *Cluster) { c.SetVPCEndpoints("s3")[0]["State"] = state }
}

func init() { scenarios[destroyBlocked] = destroyScenarios }

var destroyScenarios = []testcheck.Scenario{
	{Name: "a group that nothing uses", Build: spare(Without()), Want: check.Passed},
	{
		Name: "an Ingress's load balancer", Build: spare(heldByIngress), Want: check.Failed,
		Says: []string{"kubectl -n shop delete ingress web", "DependencyViolation"},
	},
	{
		Name: "which a release of Helm may take with it",
		Build: spare(
			heldByIngress,
			Deletes("helm_release.apps", Object{"name": "apps", "namespace": "argocd", "chart": "argocd-apps"}),
		),
		Want: check.Undecided,
		Says: []string{"helm_release"},
	},
	{
		Name: "a load balancer of the plan's own", Want: check.Passed,
		Build: spare(heldBy("ELB app/edge/0123456789abcdef"), Deletes("aws_lb.edge", Object{"name": "edge"})),
	},
	{
		Name: "Karpenter's instances", Build: spare(heldByKarpenter), Want: check.Failed,
		Says: []string{"kubectl delete nodepool default --cascade=foreground"},
	},
	{
		Name:  "an interface that the CNI left",
		Build: spare(leftByCNI),
		Want:  check.Failed,
		Says:  []string{"delete-network-interface"},
	},
	{Name: "a cache", Build: spare(heldBy("ElastiCache sessions-001")), Want: check.Failed, Says: []string{"sessions-001"}},
	{
		Name: "a cache that goes too", Want: check.Passed,
		Build: spare(heldBy("ElastiCache sessions-001"),
			Deletes("aws_elasticache_replication_group.sessions", Object{"replication_group_id": "sessions"})),
	},
	{
		Name: "another cache goes", Want: check.Failed,
		Build: spare(heldBy("ElastiCache sessions-001"),
			Deletes("aws_elasticache_replication_group.carts", Object{"replication_group_id": "carts"})),
	},
	{Name: "the provider clears up after Lambda", Build: spare(heldBy("AWS Lambda VPC ENI-resize")), Want: check.Passed},
	{
		Name:  "another group's rule",
		Build: spare(namedByRule),
		Want:  check.Failed,
		Says:  []string{"describe-security-group-rules"},
	},
	{
		Name: "a controller's group and a subnet stay in the VPC", Build: With(OnEKS(""), onlyNetwork, Plans(ownVPC)),
		Want: check.Failed, Findings: 2, Says: []string{"A controller made this one", "delete-subnet"},
	},
	{Name: "only the default ACL stays", Build: emptyVPC(Without()), Want: check.Passed},
	{Name: "another ACL stays", Build: emptyVPC(withACL("strict")), Want: check.Failed, Says: []string{"delete-network-acl"}},
	{
		Name: "an ACL of the plan's own",
		Want: check.Passed,
		Build: emptyVPC(
			withACL("strict"),
			Deletes("aws_network_acl.strict", Object{"id": ID("acl", "strict"), "vpc_id": ID("vpc", "prod")}),
		),
	},
	{
		Name:  "ACLs are unread",
		Build: emptyVPC(Without("aws/network-acls.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-network-acls"},
	},
	{
		Name:  "a gateway endpoint stays",
		Build: emptyVPC(withEndpoint("available")),
		Want:  check.Failed,
		Says:  []string{"delete-vpc-endpoints"},
	},
	{Name: "a deleted endpoint is still listed", Build: emptyVPC(withEndpoint("deleted")), Want: check.Passed},
	{
		Name: "an endpoint of the plan's own",
		Want: check.Passed,
		Build: emptyVPC(
			withEndpoint("available"),
			Deletes("aws_vpc_endpoint.s3", Object{"id": ID("vpce", "s3"), "vpc_id": ID("vpc", "prod")}),
		),
	},
	{
		Name:  "endpoints are unread",
		Build: emptyVPC(Without("aws/vpc-endpoints.json")),
		Want:  check.Undecided,
		Says:  []string{"describe-vpc-endpoints"},
	},
	{
		Name: "interfaces are unread", Build: spare(Without("aws/interfaces.json")), Want: check.Undecided,
		Says: []string{"describe-network-interfaces"},
	},
	{Name: "no plan", Build: wired(), Want: check.NotApplicable},
}
