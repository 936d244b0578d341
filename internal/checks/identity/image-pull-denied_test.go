package identity

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func init() { scenarios[imagePullDenied] = pullScenarios }

const (
	registryAccount = "444455556666"
	pullActions     = "ecr:BatchGetImage ecr:GetDownloadUrlForLayer"
)

func inECR(account, name string) string {
	return account + ".dkr.ecr." + Region + ".amazonaws.com/" + name + ":1.0"
}

func runsImage(image string) func(*Cluster) {
	return func(c *Cluster) { c.AddPod(Namespace, "api-0", image, c.Nodes[0]) }
}

// pulling builds a cluster whose nodes may do anything, and whose repository shop/api has a policy for someone else.
func pulling(changes ...func(*Cluster)) func() *Cluster {
	base := With(OnManagedEKS, ReadsIAM, File("aws/fargate-profiles.json", Object{"fargateProfileNames": []string{}}),
		Repository(Account, "shop/api", To(RoleARN("ci"), Allow("ecr:*", "*"))))
	return With(base, changes...)
}

// nodesMayOnly lets the nodes do anything but call ECR, and then what the statements allow.
func nodesMayOnly(statements ...Object) func(*Cluster) {
	return Role("nodes", append(statements, Object{"Effect": "Allow", "NotAction": "ecr:*", "Resource": "*"})...)
}

func waitsWith(message string) func(*Cluster) {
	return func(c *Cluster) { KeepWaiting(c.Pod("api-0"), "ImagePullBackOff", message) }
}

func proposesImage(image string) func(*Cluster) {
	return func(c *Cluster) { c.ProposeDeployment("next").Spec.Containers[0].Image = image }
}

var (
	runsAPI       = runsImage(inECR(Account, "shop/api"))
	runsForeign   = runsImage(inECR(registryAccount, "platform/base"))
	keepsToItself = Repository(registryAccount, "platform/base", To("arn:aws:iam::"+registryAccount+":root", Allow("ecr:*", "*")))
	onlyOwnBucket = EndpointWith("s3", To("*", Allow("s3:*", "arn:aws:s3:::invoices/*")))
	mayGetToken   = Allow("ecr:GetAuthorizationToken", "*")
)

func bringsSecret(c *Cluster) {
	c.Pod("api-0").Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "registry"}}
}

var pullScenarios = []scenario{
	{Name: "the nodes may pull", Build: pulling(runsAPI), Want: check.Passed},
	{
		Name:  "a role that may pull nothing",
		Want:  check.Failed,
		Says:  []string{"role nodes", "ecr:GetAuthorizationToken", "put-role-policy"},
		Build: pulling(runsAPI, nodesMayOnly(), func(c *Cluster) { c.AddAgent("logs", inECR("602401143452", "eks/logs")) }),
	},
	{
		Name: "the repository names the role",
		Want: check.Passed,
		Build: pulling(
			runsAPI,
			nodesMayOnly(mayGetToken),
			Repository(Account, "shop/api", To(NodeRole, Allow(pullActions, "*"))),
		),
	},
	{
		Name: "the repository denies the role, and a pod waits",
		Want: check.Failed,
		Says: []string{"shop/api", "403 Forbidden"},
		Build: pulling(
			runsAPI,
			Repository(Account, "shop/api", To("*", Deny("ecr:*", "*"))),
			waitsWith("failed to resolve reference: 403 Forbidden"),
		),
	},
	{
		Name: "a pod waits for another reason", Want: check.Failed, SaysNot: []string{"no space"},
		Build:         pulling(runsAPI, nodesMayOnly(), waitsWith("failed to extract layer: no space left on device")),
		AlsoElsewhere: []string{"failure-unexplained"},
	},
	{Name: "EKS's own registry", Build: pulling(runsImage(inECR("602401143452", "eks/logs"))), Want: check.Passed},
	{Name: "another account's policy is not read", Build: pulling(runsForeign), Want: check.Undecided},
	{
		Name:  "another account keeps its repository to itself",
		Want:  check.Failed,
		Says:  []string{"set-repository-policy", registryAccount},
		Build: pulling(runsForeign, keepsToItself),
	},
	{Name: "a pull secret", Build: pulling(runsForeign, keepsToItself, bringsSecret), Want: check.Passed},
	{
		Name: "an init container", Want: check.Failed, Says: []string{"platform/base"},
		Build: pulling(runsAPI, keepsToItself, func(c *Cluster) {
			c.Pod("api-0").Spec.InitContainers = []corev1.Container{
				{Name: "migrate", Image: inECR(registryAccount, "platform/base")},
			}
		}),
	},
	{
		Name: "the endpoint of S3 leaves out the layers, even for a pull secret",
		Want: check.Failed,
		Build: pulling(
			runsAPI,
			bringsSecret,
			onlyOwnBucket,
		),
		Says: []string{"prod-us-east-1-starport-layer-bucket", "modify-vpc-endpoint"},
	},
	{
		Name: "another region's layers pass no endpoint", Want: check.Passed,
		Build: pulling(runsImage("602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/logs:1.0"), onlyOwnBucket),
	},
	{
		Name: "the endpoint of ECR refuses", Want: check.Failed, Says: []string{ID("vpce", "ecr.dkr")},
		Build: pulling(runsAPI, EndpointWith("ecr.dkr", To("*", Allow("ecr:PutImage", "*")))),
	},
	{
		Name: "a FIPS host may go around that endpoint", Want: check.Undecided,
		Build: pulling(runsImage(Account+".dkr.ecr-fips."+Region+".amazonaws.com/shop/api:1.0"),
			EndpointWith("ecr.dkr", To("*", Allow("ecr:PutImage", "*")))),
	},
	{
		Name: "a planned workload", Want: check.Failed, Says: []string{"deployment/shop/next", "introduced"},
		Build: pulling(keepsToItself, proposesImage(inECR(registryAccount, "platform/base"))),
	},
	{
		Name: "a planned workload on Fargate", Want: check.Failed, Says: []string{"role fargate"},
		Build: pulling(Role("fargate"), func(c *Cluster) { c.AddFargateProfile("apps", Namespace, "app", "next") },
			proposesImage(inECR(Account, "shop/api"))),
	},
	{
		Name:  "a placeholder for the registry",
		Build: pulling(runsAPI, proposesImage("${REGISTRY}/shop/api:1.0")),
		Want:  check.Undecided,
	},
	{
		Name: "the next node of an empty group",
		Want: check.Failed,
		Says: []string{"nodegroup/workers", "daemonset/kube-system/logs", "role fresh"},
		Build: pulling(Managed("AL2023_x86_64_STANDARD", "", ""), Role("fresh", Allow("ec2:*", "*")), func(c *Cluster) {
			c.AddAgent("logs", inECR("602401143452", "eks/logs"))
			c.Extra["aws/nodegroup.json"].(Object)["nodegroup"].(Object)["nodeRole"] = RoleARN("fresh")
		}),
		AlsoElsewhere: []string{"node-role-unmapped"},
	},
}

func TestPullPoliciesAreNamedBeforeAnyIsRead(t *testing.T) {
	build := pulling(
		runsForeign,
		func(c *Cluster) { c.AddAgent("logs", inECR("602401143452", "eks/logs")) },
		Without("aws/ecr-*", "aws/iam-*"),
	)
	want := []string{"arn:aws:ecr:" + Region + ":" + registryAccount + ":repository/platform/base", NodeRole}
	if got := imagePullDenied.Policies(build().Snapshot(t)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
