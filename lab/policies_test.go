package lab

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
)

const (
	awsPolicies = "arn:aws:iam::aws:policy/"
	anyRight    = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}`
	oneRight    = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "logs:PutLogEvents", "Resource": "*"}]}`
)

// policyChecks are those that a live read fetches policies for.
var policyChecks = []string{"role-permission-missing", "kms-key-unusable", "image-pull-denied"}

var skipPolicies = "--skip=need-unmet," + strings.Join(policyChecks, ",")

// addRole adds one with an inline policy and the managed ones, and returns its ARN.
func (a *account) addRole(name string, policies ...string) string {
	ctx := a.t.Context()
	role := must(a.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new("{}")}))(a.t).Role
	must(
		a.iam.PutRolePolicy(
			ctx,
			&iam.PutRolePolicyInput{RoleName: &name, PolicyName: new("logs"), PolicyDocument: new(oneRight)},
		),
	)(
		a.t,
	)
	for _, arn := range policies {
		must(a.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: &arn}))(a.t)
	}
	return *role.Arn
}

func (a *account) addManagedPolicy(name string) string {
	return *must(a.iam.CreatePolicy(a.t.Context(), &iam.CreatePolicyInput{PolicyName: &name, PolicyDocument: new(anyRight)}))(a.t).Policy.Arn
}

// addNodeGroups gives each a role of its own, with AWS's usual policies and one more.
func (c *cluster) addNodeGroups(t *testing.T, count int, further func(group string) string) {
	for i := range count {
		name := fmt.Sprint("group-", i)
		role := c.addRole(name, further(name), awsPolicies+"AmazonEKSWorkerNodePolicy", awsPolicies+"AmazonEKS_CNI_Policy",
			awsPolicies+"AmazonEC2ContainerRegistryReadOnly", awsPolicies+"AmazonSSMManagedInstanceCore")
		must(c.eks.CreateNodegroup(t.Context(), &eks.CreateNodegroupInput{
			ClusterName: new(clusterName), NodegroupName: &name, NodeRole: &role, Subnets: []string{c.subnets["private-a"]},
		}))(t)
	}
}

// addDeploymentAs adds a Deployment whose pod has a role, as the webhook of EKS would give it one.
func (c *cluster) addDeploymentAs(t *testing.T, name, image, role string) {
	c.create(t, fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": %[1]q}, "spec": {
		"selector": {"matchLabels": {"app": %[1]q}}, "template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {"containers": [{
			"name": "controller", "image": %[2]q, "args": ["controller", "--provider=aws", "--cloud-provider=aws"],
			"env": [{"name": "AWS_ROLE_ARN", "value": %[3]q}, {"name": "AWS_WEB_IDENTITY_TOKEN_FILE", "value": "/token"}]}]}}}}`,
		name, image, role))
	eventually(t, name+" has a pod", func() bool {
		return len(
			must(c.kube.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + name}))(t).Items,
		) > 0
	})
}

// addPolicyHolders adds a node whose role may do next to nothing, with a pod whose image is in ECR, and a group whose key does
// not admit Auto Scaling. There is also a bucket, and an organization.
func (c *cluster) addPolicyHolders(t *testing.T) {
	c.addRole("bare", awsPolicies+"AmazonSSMManagedInstanceCore")
	ctx, name := t.Context(), new("bare")
	must(c.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: name}))(t)
	must(c.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: name, RoleName: name}))(t)
	input := c.instanceInput(1, "a")
	input.IamInstanceProfile = &ec2.IamInstanceProfileSpecification{Name: name}
	instance := must(c.ec2.RunInstances(ctx, input))(t).Instances[0]
	node, pod := nodeOf(instance), podAsking("orders", "10m")
	node.Name = *instance.PrivateDnsName // which it has to ask EC2 for
	pod.Spec.NodeName = c.addNode(node).Name
	pod.Spec.Containers[0].Image = accountID + ".dkr.ecr." + region + ".amazonaws.com/shop/orders:1.0"
	must(0, c.runPod(pod, "100.96.8.2"))(t)
	sh(t, "", fmt.Sprintf(`
		aws ecr create-repository --repository-name shop/orders
		aws kms create-alias --alias-name alias/disks --target-key-id "$(aws kms create-key --query KeyMetadata.KeyId --output text)"
		aws ec2 create-launch-template --launch-template-name sealed --launch-template-data \
			'ImageId=%s,InstanceType=m5.large,BlockDeviceMappings=[{DeviceName=/dev/xvda,Ebs={Encrypted=true,KmsKeyId=alias/disks}}]'
		aws autoscaling create-auto-scaling-group --auto-scaling-group-name sealed --launch-template LaunchTemplateName=sealed,Version=1 \
			--min-size 0 --max-size 1 --vpc-zone-identifier %s --tags Key=%s,Value=owned
		aws s3api create-bucket --bucket invoices
		aws organizations create-organization`, ownImage, c.subnets["private-a"], clusterKey))
}

// needingABucket returns a settings file by which the role of addPolicyHolders has to read its bucket.
func needingABucket(t *testing.T) string {
	name := t.TempDir() + "/.kubeseam.yaml"
	writeFile(
		t,
		name,
		`needs: [{from: "arn:aws:iam::`+accountID+`:role/bare", can: "s3:GetObject", resource: "arn:aws:s3:::invoices/*"}]`,
	)
	return name
}

// countRequests runs check, and returns how often it asked AWS for each action. Those that isDenied names are denied.
func countRequests(t *testing.T, tp *tape, isDenied func(string) bool, args ...string) (outcome, map[string]int) {
	var mu sync.Mutex
	counts := map[string]int{}
	variables, stop := tp.serve(t, "", func(w http.ResponseWriter, r *http.Request, c call) bool {
		if !c.isAWS {
			return false
		}
		permission, _ := permissionFor(r, c)
		mu.Lock()
		defer mu.Unlock()
		counts[permission]++
		return isDenied(permission) && answering(http.StatusForbidden, "AccessDenied", "Forbidden")(w, r, c)
	})
	o := kubeseam(t, slices.Concat(variables, []string{"check", "-o", "json"}, args)...)
	stop()
	return o, counts
}

func never(string) bool { return false }

func sumOf(counts map[string]int, isCounted func(string) bool) (sum int) {
	for permission, count := range counts {
		if isCounted(permission) {
			sum += count
		}
	}
	return sum
}

func TestPoliciesTakeFewRequestsAmong500Roles(t *testing.T) {
	const roles, budget = 500, 60
	controllers := map[string]string{
		"balancers":    "public.ecr.aws/eks/aws-load-balancer-controller:v2.13.0",
		"karpenter":    "public.ecr.aws/karpenter/controller:1.5.0",
		"autoscaler":   "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.0",
		"disks":        "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.50.0",
		"external-dns": "registry.k8s.io/external-dns/external-dns:v0.19.0",
	}
	for _, test := range []struct {
		groups        int
		ownPolicyEach bool
	}{{3, false}, {5, false}, {30, false}, {30, true}} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			c := newCluster(t)
			c.addWorkers()
			c.addEKSCluster()
			// The cluster's own come last, and so on the last page.
			for i := range roles - test.groups - len(controllers) {
				input := &iam.CreateRoleInput{RoleName: new(fmt.Sprint("app-", i)), AssumeRolePolicyDocument: new("{}")}
				// The SDK repeats a call whose reply was cut short, and then finds the role made.
				if _, err := c.iam.CreateRole(
					t.Context(),
					input,
				); err != nil &&
					!strings.Contains(err.Error(), "EntityAlreadyExists") {
					t.Fatal(err)
				}
			}
			shared := c.addManagedPolicy("nodes")
			further := func(string) string { return shared }
			if test.ownPolicyEach {
				further = c.addManagedPolicy
			}
			c.addNodeGroups(t, test.groups, further)
			for name, image := range controllers {
				policies := []string{c.addManagedPolicy(name)}
				if name == "disks" {
					policies = append(policies, awsPolicies+"service-role/AmazonEBSCSIDriverPolicy")
				}
				c.addDeploymentAs(t, name, image, c.addRole(name, policies...))
			}

			tp, isIAM := c.newTape(), func(permission string) bool { return strings.HasPrefix(permission, "iam:") }
			_, without := countRequests(t, tp, never, skipPolicies)
			o, with := countRequests(t, tp, never)
			more := sumOf(with, isIAM) - sumOf(without, isIAM)
			t.Logf("%d more requests of IAM than the %d without policies: %v", more, sumOf(without, isIAM), with)
			if more > budget {
				t.Errorf("the budget is %d", budget)
			}
			want := fmt.Sprint(test.groups+len(controllers), " kept")
			if inputs := o.report(t).Inputs; !slices.ContainsFunc(inputs, func(in report.Input) bool {
				return (in.Source == "iam:ListAttachedRolePolicies" || in.Source == "iam:GetAccountAuthorizationDetails") &&
					in.Detail == want
			}) {
				t.Errorf("want the policies of each role, got %+v", inputs)
			}
		})
	}
}

// readsPolicy matches the actions that only policyChecks and need-unmet take.
var readsPolicy = regexp.MustCompile(`^(kms|ecr|s3|organizations):|^ec2:GetEbs|^iam:\w*(Polic|AuthorizationDetails)`).MatchString

func TestOneWhoMayReadNoPolicyLosesOnlyTheirChecks(t *testing.T) {
	c := withFaultsToLose(t)
	c.addPolicyHolders(t)
	c.addNodeGroups(t, 15, c.addManagedPolicy)
	tp := c.newTape()
	allowed, _ := countRequests(t, tp, never)
	for _, name := range policyChecks {
		if !slices.ContainsFunc(allowed.report(t).Findings, func(f check.Finding) bool { return f.Check == name }) {
			t.Errorf("with every right, %s finds nothing: %+v", name, allowed.report(t).Unknown)
		}
	}
	skipped, counts := countRequests(t, tp, never, skipPolicies)
	if n := sumOf(counts, readsPolicy); n > 0 {
		t.Errorf("the other checks take %d requests for policies: %v", n, counts)
	}
	denied, counts := countRequests(t, tp, readsPolicy)
	got, want := denied.expect(t, skipped.code).report(t), skipped.report(t)
	const mostWasted = 20
	wasted := sumOf(counts, readsPolicy)
	if t.Logf("%d requests were denied: %v", wasted, counts); wasted > mostWasted {
		t.Errorf("that is more than %d", mostWasted)
	}
	for _, name := range policyChecks {
		if !slices.ContainsFunc(got.Unknown, func(u check.Missing) bool {
			return u.Check == name && readsPolicy(strings.TrimPrefix(u.Get, "the IAM permission "))
		}) {
			t.Errorf("%s does not name a permission: %+v", name, got.Unknown)
		}
	}
	isNew := func(name string) bool { return slices.Contains(policyChecks, name) || name == "need-unmet" }
	got.Unknown = slices.DeleteFunc(got.Unknown, func(u check.Missing) bool { return isNew(u.Check) })
	got.Checks = slices.DeleteFunc(got.Checks, func(o check.Outcome) bool { return isNew(o.Check) })
	if verdictsOf(got) != verdictsOf(want) {
		t.Errorf("denied: %s\nskipped: %s", verdictsOf(got), verdictsOf(want))
	}
}
