package identity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[rolePermissionMissing] = slices.Concat(permissionScenarios, deniedScenarios) }

const (
	isError   = `"severity":"error"`
	isWarning = `"severity":"warning"`
)

// onlyIf allows everything, but some actions only under a condition.
func onlyIf(actions, operator, key, value string) func(site) {
	return may(allBut(actions), If(Allow(actions, "*"), operator, key, value))
}

func withEnvFrom(c site) {
	c.pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{}}}
}

// upgradedTo adds a manifest that gives the controller another image.
func upgradedTo(image string) func(*Cluster) {
	return func(c *Cluster) {
		next := c.Deployments[len(c.Deployments)-1].DeepCopy()
		next.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
		next.ObjectMeta = metav1.ObjectMeta{Namespace: next.Namespace, Name: next.Name}
		next.Spec.Template.Spec.Containers[0].Image = image
		c.Manifests = append(c.Manifests, next)
	}
}

func listsRoles(c site) {
	c.Extra["aws/iam-list-roles.json"] = Object{
		"Roles": []Object{c.DescribedRole("nodes"), c.DescribedRole("controller"), {"RoleName": "admin", "Arn": AdminRole}},
	}
}

var permissionScenarios = []scenario{
	{
		Name: "tags only on what has the cluster's",
		Want: check.Failed,
		Build: running(balancerImage+"v2.12.0", balancerFlags, nlb(),
			onlyIf("elasticloadbalancing:AddTags", "Null", "aws:ResourceTag/elbv2.k8s.aws/cluster", "false")),
		Says: []string{
			isError,
			"Role controller may not call elasticloadbalancing:AddTags",
			"to tag at creation",
			"aws:RequestTag/elbv2",
		},
	},
	{
		Name: "a condition that its own tags meet", Want: check.Passed,
		Build: running(balancerImage+"v2.12.0", balancerFlags, nlb(),
			onlyIf("elasticloadbalancing:AddTags", "StringEquals", "aws:RequestTag/elbv2.k8s.aws/cluster", "prod")),
	},
	{
		Name: "rules only in groups of its own", Want: check.Failed, Says: []string{"ec2:AuthorizeSecurityGroupIngress"},
		Build: running(balancerImage+"v2.12.0", balancerFlags, nlb(),
			onlyIf("ec2:AuthorizeSecurityGroupIngress", "Null", "aws:ResourceTag/elbv2.k8s.aws/cluster", "false")),
	},
	{
		Name: "calls of features that are not in use",
		Want: check.Passed,
		Build: running(
			balancerImage+"v2.12.0",
			balancerFlags,
			nlb(),
			lacking("acm:* wafv2:* shield:CreateProtection shield:DescribeProtection elasticloadbalancing:CreateRule"),
		),
	},
	{
		Name: "no load balancer yet", Want: check.Failed, Says: []string{isWarning, "that work yet"},
		Build: running(balancerImage+"v2.12.0", balancerFlags, lacking("elasticloadbalancing:CreateLoadBalancer")),
	},
	{
		Name: "an old controller looks for a web ACL", Want: check.Failed, Says: []string{"wafv2:GetWebACLForResource"},
		Build: running(balancerImage+"v2.8.1", balancerFlags, alb(), lacking("wafv2:*")),
	},
	{
		Name: "an old controller with WAF turned off", Want: check.Passed,
		Build: running(balancerImage+"v2.8.1", balancerFlags+" --enable-wafv2=false", alb(), lacking("wafv2:*")),
	},
	{
		Name: "an unknown version that may need the call", Want: check.Undecided, Says: []string{"the version of Karpenter"},
		Build: running(karpenterImage+"main", karpenterEnv, pool("on-demand"), lacking("iam:ListInstanceProfiles")),
	},
	{
		Name:  "an unknown version that may do all",
		Want:  check.Passed,
		Build: running(karpenterImage+"main", karpenterEnv, pool("on-demand")),
	},
	{
		Name: "a version beyond those known", Want: check.Failed, Says: []string{isWarning, "carries on", "the newest known"},
		Build: running(karpenterImage+"1.99.0", karpenterEnv, pool("on-demand"), lacking("iam:ListInstanceProfiles")),
	},
	{
		Name: "a queue that may be set elsewhere", Want: check.Undecided, Says: []string{"INTERRUPTION_QUEUE"},
		Build: running(karpenterImage+"1.8.0", "CLUSTER_NAME=prod", pool("on-demand"), withEnvFrom, lacking("sqs:*")),
	},
	{
		Name: "an upgrade adds a refusal to an old one",
		Want: check.Failed,
		Says: []string{`"introduced"`, "iam:ListInstanceProfiles"},
		Build: With(
			running(karpenterImage+"1.6.0", karpenterEnv, pool("on-demand"), lacking("iam:ListInstanceProfiles pricing:*")),
			upgradedTo(karpenterImage+"1.7.0"),
		),
	},
	{
		Name:    "a change leaves fewer refusals",
		Want:    check.Failed,
		Says:    []string{`"existing"`},
		SaysNot: []string{"iam:ListInstanceProfiles"},
		Build: With(
			running(karpenterImage+"1.7.0", karpenterEnv, pool("on-demand"), lacking("iam:ListInstanceProfiles pricing:*")),
			upgradedTo(karpenterImage+"1.6.0"),
		),
	},
	{
		Name:  "the first Spot instance",
		Want:  check.Failed,
		Says:  []string{isError, "iam:CreateServiceLinkedRole", "spot.amazonaws.com"},
		Build: running(karpenterImage+"1.8.0", karpenterEnv, pool("spot"), listsRoles, lacking("iam:CreateServiceLinkedRole")),
	},
	{
		Name: "groups of another cluster only", Want: check.Failed, Says: []string{isError, "autoScalingGroupName/"},
		Build: running(autoscalerImage+"v1.33.0", autoscalerFlags, group,
			onlyIf("autoscaling:SetDesiredCapacity", "StringEquals", "aws:ResourceTag/k8s.io/cluster-autoscaler/old", "owned")),
	},
	{
		Name:  "a controller on its node's role",
		Want:  check.Failed,
		Build: running(ebsImage+"v1.44.0", "", ebsClass, claim, roleless, nodesMay(Allow("ec2:Describe* ecr:*", "*"))),
		Says: []string{
			isError,
			"Role nodes",
			"fall back on their node's",
			"ec2:DetachVolume",
			"Give ServiceAccount kube-system/default a role",
		},
	},
	{
		Name: "a boundary", Want: check.Failed, Says: []string{"permissions boundary of role controller", "ec2:CreateVolume"},
		Build: With(running(ebsImage+"v1.44.0", "", ebsClass, claim), Boundary("controller", allBut("ec2:CreateVolume"))),
	},
	{
		Name: "a policy that was not read",
		Want: check.Undecided,
		Says: []string{"controller-rights"},
		Build: With(
			running(ebsImage+"v1.44.0", "", ebsClass, claim),
			Without("aws/iam-get-policy-version-controller-rights.json"),
		),
	},
	{
		Name: "a tag beside the driver's", Want: check.Failed, Says: []string{isWarning, "team"}, SaysNot: []string{"hunter2"},
		Build: running(efsImage+"v2.1.0", "--tags=team:hunter2", efsClass,
			onlyIf("elasticfilesystem:CreateAccessPoint", "ForAllValues:StringEquals", "aws:TagKeys", "efs.csi.aws.com/cluster")),
	},
	{
		Name: "tags from a variable", Want: check.Undecided, Says: []string{"--tags"},
		Build: running(efsImage+"v2.1.0", "--tags=$(TAGS)", efsClass,
			onlyIf("elasticfilesystem:CreateAccessPoint", "ForAllValues:StringEquals", "aws:TagKeys", "efs.csi.aws.com/cluster")),
	},
	{Name: "EFS without a class", Want: check.Passed, Build: running(efsImage+"v2.1.0", "", may())},
	{Name: "DNS at another provider", Want: check.Passed, Build: running(dnsImage+"v0.18.0", "--provider=cloudflare", may())},
	{
		Name: "a role that external-dns assumes",
		Want: check.Failed,
		Says: []string{"Role zones", "route53:ChangeResourceRecordSets"},
		Build: With(
			running(dnsImage+"v0.18.0", "--provider=aws --aws-assume-role="+RoleARN("zones"), may(Allow("sts:AssumeRole", "*"))),
			Role("zones", Allow("route53:List*", "*")),
			func(c *Cluster) {
				c.DescribedRole("zones")["AssumeRolePolicyDocument"] = Document(
					Object{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": Object{"AWS": RoleARN("controller")}})
			},
		),
	},
	{
		Name: "one zone, which may be the right one", Want: check.Undecided,
		Build: running(dnsImage+"v0.18.0", "--provider=aws",
			may(Allow("route53:ListHostedZones", "*"), Allow("route53:*", "arn:aws:route53:::hostedzone/Z1"))),
	},
	{
		Name: "one zone, which is the only one", Want: check.Passed,
		Build: running(dnsImage+"v0.18.0", "--provider=aws --zone-id-filter=Z1",
			may(Allow("route53:ListHostedZones", "*"), Allow("route53:*", "arn:aws:route53:::hostedzone/Z1"))),
	},
	{
		Name:  "the CNI on a role without its rights",
		Want:  check.Failed,
		Says:  []string{"Role nodes", "ec2:AssignPrivateIpAddresses", "put-role-policy"},
		Build: running(cniImage+"v1.19.0", "", roleless, nodesMay(Allow("ec2:DescribeInstances ecr:*", "*"))),
	},
	{
		Name:  "the CNI on a role of its own",
		Want:  check.Passed,
		Build: running(cniImage+"v1.19.0", "", nodesMay(Allow("ec2:DescribeInstances ecr:*", "*"))),
	},
	{
		Name:  "nodes that cannot learn their name",
		Want:  check.Failed,
		Says:  []string{"ec2:DescribeInstances, which the nodes need."},
		Build: running("web:1", "", nodesMay(Allow("ecr:*", "*"))),
	},
}
