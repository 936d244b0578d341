package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// eksActions are the REST paths of EKS, with the replies that moto lacks.
var eksActions = []struct{ path, action, reply string }{
	{"/clusters", "ListClusters", ""},
	{"/clusters/*", "DescribeCluster", ""},
	{"/clusters/*/node-groups", "ListNodegroups", ""},
	{"/clusters/*/node-groups/*", "DescribeNodegroup", ""},
	{"/clusters/*/addons", "ListAddons", ""},
	{"/clusters/*/addons/*", "DescribeAddon", ""},
	{"/addons/supported-versions", "DescribeAddonVersions", ""},
	{"/clusters/*/updates", "ListUpdates", `{"updateIds": ["u-1"]}`},
	{"/clusters/*/updates/*", "DescribeUpdate", `{"update": {"id": "u-1", "type": "LoggingUpdate", "status": "Successful"}}`},
	{"/clusters/*/fargate-profiles", "ListFargateProfiles", ""},
	{"/clusters/*/fargate-profiles/*", "DescribeFargateProfile", ""},
	{"/clusters/*/access-entries", "ListAccessEntries", `{"accessEntries": ["arn:aws:iam::123456789012:role/node"]}`},
	{
		"/clusters/*/access-entries/*",
		"DescribeAccessEntry",
		`{"accessEntry": {"principalArn": "arn:aws:iam::123456789012:role/node", "type": "EC2_LINUX"}}`,
	},
	{"/clusters/*/access-entries/*/access-policies", "ListAssociatedAccessPolicies", `{"associatedAccessPolicies": []}`},
	{
		"/clusters/*/pod-identity-associations",
		"ListPodIdentityAssociations",
		`{"associations": [{"associationId": "a-1", "namespace": "default", "serviceAccount": "web"}]}`,
	},
	{
		"/clusters/*/pod-identity-associations/*",
		"DescribePodIdentityAssociation",
		`{"association": {"associationId": "a-1", "namespace": "default", "serviceAccount": "web"}}`,
	},
}

// efsActions are those of EFS, by the end of their paths.
var efsActions = map[string]string{
	"file-systems":    "DescribeFileSystems",
	"access-points":   "DescribeAccessPoints",
	"mount-targets":   "DescribeMountTargets",
	"security-groups": "DescribeMountTargetSecurityGroups",
	"policy":          "DescribeFileSystemPolicy",
}

var (
	signedFor     = regexp.MustCompile(`/([\w-]+)/aws4_request`)
	discoveryPath = regexp.MustCompile(`^/apis(?:/[^/]+/[^/]+)?$`)
	resourcePath  = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+/(?:namespaces/[^/]+/)?([^/]+)(?:/([^/]+))?$`)
)

// A ledger holds the permission that each request took, whatever the program declares.
type ledger struct {
	mu        sync.Mutex
	aws, kube map[string]bool
}

func access(verb, group, resource, name string) string {
	return strings.TrimSpace(verb + " " + resource + "." + group + " " + name)
}

// record is a fault, which answers only where the lab's servers would end the read early.
func (l *ledger) record(w http.ResponseWriter, r *http.Request, c call) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.isAWS {
		return l.recordAWS(w, r, c)
	}
	switch match := resourcePath.FindStringSubmatch(c.name); {
	case r.Method == http.MethodGet && (c.name == "/version" || discoveryPath.MatchString(c.name)): // open to all who have signed in
	case r.Method != http.MethodGet || match == nil:
		l.kube[r.Method+" "+c.name] = true
	case match[3] == "":
		l.kube[access("list", match[1], match[2], "")] = true
	default:
		l.kube[access("get", match[1], match[2], match[3])] = true
	}
	// Not knowing what is served, kubeseam asks for every custom resource, and for Endpoints.
	return c.name == "/apis" && answering(http.StatusForbidden, "", "Forbidden")(w, r, c)
}

// permissionFor returns the IAM action that a request takes, and the reply to it if moto lacks that.
func permissionFor(r *http.Request, c call) (permission, reply string) {
	service, action := signedFor.FindStringSubmatch(r.Header.Get("Authorization"))[1], c.name
	for _, known := range eksActions {
		if matches, _ := path.Match(known.path, r.URL.EscapedPath()); matches && r.Method == http.MethodGet {
			action, reply = known.action, known.reply
		}
	}
	switch {
	case service == "eks" && path.Base(r.URL.Path) == "insights": // a POST, since it takes a filter
		action = "ListInsights"
	case service == "elasticfilesystem":
		action = efsActions[path.Base(r.URL.Path)]
	case service != "s3" || r.Method != http.MethodGet:
	case c.name == "/":
		action = "ListAllMyBuckets"
	case r.URL.Query().Has("policy"):
		action = "GetBucketPolicy"
	}
	return service + ":" + action, reply
}

func (l *ledger) recordAWS(w http.ResponseWriter, r *http.Request, c call) bool {
	permission, reply := permissionFor(r, c)
	l.aws[permission] = true
	switch permission {
	case "eks:DescribeCluster":
		reply = strings.Replace(c.reply.Body.String(), `"resourcesVpcConfig"`,
			`"accessConfig": {"authenticationMode": "API"}, "resourcesVpcConfig"`, 1)
	case "organizations:DescribeOrganization": // moto shows policies only to the management account, which they spare
		reply = strings.ReplaceAll(c.reply.Body.String(), accountID, "444455556666")
	}
	if reply != "" {
		_, _ = io.WriteString(w, reply) //nolint:gosec // A fixed reply of the test's own.
	}
	return reply != ""
}

// withEverythingToRead returns a cluster that gives each conditional call its cause.
func withEverythingToRead(t *testing.T) *cluster {
	c := withFaultsToLose(t)
	c.addCausesOfRarerCalls(t)
	c.addPolicyHolders(t)
	return c
}

func (c *cluster) addCausesOfRarerCalls(t *testing.T) {
	sh(t, "", fmt.Sprintf(`
		aws iam create-role --role-name node --assume-role-policy-document {}
		aws iam create-instance-profile --instance-profile-name batch
		aws iam create-open-id-connect-provider --client-id-list sts.amazonaws.com \
			--url "$(aws eks describe-cluster --name demo --query cluster.identity.oidc.issuer --output text)"
		aws ec2 create-launch-template --launch-template-name managed --launch-template-data 'ImageId=%[1]s,IamInstanceProfile={Name=batch}'
		aws eks create-nodegroup --cluster-name demo --nodegroup-name managed --ami-type CUSTOM --subnets %[2]s \
			--node-role arn:aws:iam::123456789012:role/node --launch-template name=managed,version=1
		list=$(aws ec2 create-managed-prefix-list --prefix-list-name offices --max-entries 1 --address-family IPv4 --query PrefixList.PrefixListId --output text)
		aws ec2 authorize-security-group-ingress --group-id %[3]s --ip-permissions "IpProtocol=tcp,FromPort=22,ToPort=22,PrefixListIds=[{PrefixListId=$list}]"
		options=$(aws ec2 create-dhcp-options --dhcp-configurations Key=domain-name,Values=ec2.internal --query DhcpOptions.DhcpOptionsId --output text)
		aws ec2 associate-dhcp-options --dhcp-options-id "$options" --vpc-id %[4]s
		aws autoscaling create-launch-configuration --launch-configuration-name early --image-id %[1]s --instance-type m5.large
		aws autoscaling create-auto-scaling-group --auto-scaling-group-name early --launch-configuration-name early \
			--min-size 0 --max-size 1 --vpc-zone-identifier %[2]s --tags Key=%[5]s,Value=owned`,
		ownImage, c.subnets["private-a"], c.nodeGroup, c.vpc, clusterKey))
	// So many roles are listed, and not asked for one by one.
	var accounts strings.Builder
	for i := range 25 {
		_ = json.NewEncoder(&accounts).Encode(corev1.ServiceAccount{ // a Builder does not fail
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprint("app-", i),
				Annotations: map[string]string{
					"eks.amazonaws.com/role-arn": fmt.Sprint("arn:aws:iam::123456789012:role/app-", i),
				},
			},
		})
	}
	c.create(t, accounts.String())
}

// namingACertificateAndAQueue returns a file of manifests. The certificate is in no list, so it is asked for by itself.
func namingACertificateAndAQueue(t *testing.T) string {
	file := t.TempDir() + "/manifests.yaml"
	writeFile(t, file, `
apiVersion: v1
kind: Service
metadata:
  name: secure
  annotations:
    `+annotationPrefix+`ssl-cert: arn:aws:acm:`+region+`:`+accountID+`:certificate/00000000-0000-0000-0000-000000000000
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: kube-system}
spec:
  template:
    spec:
      containers:
      - {name: controller, image: "public.ecr.aws/karpenter/controller:1.8.0", env: [{name: INTERRUPTION_QUEUE, value: events}]}
`)
	return file
}

// takingTheVersionBack returns a plan for which the cluster's updates are read.
func takingTheVersionBack(t *testing.T) string {
	file := t.TempDir() + "/plan.json"
	writeFile(
		t,
		file,
		`{"format_version": "1.2", "resource_changes": [{"address": "aws_eks_cluster.main", "type": "aws_eks_cluster",
		"change": {"actions": ["update"], "before": {"name": "demo", "version": "1.34"}, "after": {"name": "demo", "version": "1.18"}}}]}`,
	)
	return file
}

func expectSameSets(t *testing.T, granter string, granted []string, used map[string]bool) {
	t.Helper()
	for _, permission := range slices.Sorted(maps.Keys(used)) {
		if !slices.Contains(granted, permission) {
			t.Errorf("%s lacks %s", granter, permission)
		}
	}
	for _, permission := range granted {
		if !used[permission] {
			t.Errorf("%s grants %s, which no request took", granter, permission)
		}
	}
	t.Logf("%s grants %d permissions, and the requests took %d", granter, len(granted), len(used))
}

func TestPermissionsAreWhatCheckCalls(t *testing.T) {
	c := withEverythingToRead(t)
	farEnds := c.needingFarEnds(t)
	used, tp := &ledger{aws: map[string]bool{}, kube: map[string]bool{}}, c.newTape()
	tp.isEKS = true
	variables, stop := tp.serve(t, "", used.record)
	kubeseam(t, append(variables, "check", "--ignore-file", needingABucket(t))...).expect(t, 1)
	kubeseam(t, append(variables, "check", "--ignore-file", farEnds)...).expect(t, 1)
	kubeseam(t, append(variables, "check", "--live", namingACertificateAndAQueue(t))...).expect(t, 1)
	kubeseam(t, append(variables, "check", "--live", takingTheVersionBack(t))...).expect(t, 1, "plan-rejected")
	kubeseam(t, append(variables, "KUBECONFIG=/dev/null", "check")...).expect(t, 1) // it has to look for the cluster
	stop()
	// So many roles and policies come from the account's lists.
	c.addNodeGroups(t, 15, c.addManagedPolicy)
	variables, stop = c.newTape().serve(t, "", used.record)
	kubeseam(t, append(variables, "check")...).expect(t, 1)
	stop()

	var policy struct{ Statement []struct{ Action []string } }
	must(0, json.Unmarshal(must(os.ReadFile(deployed("iam-policy.json")))(t), &policy))(t)
	var actions []string
	for _, statement := range policy.Statement {
		actions = append(actions, statement.Action...)
	}
	expectSameSets(t, "the IAM policy", actions, used.aws)
	for _, action := range actions {
		if !regexp.MustCompile(`^\w+:(Describe|Get|List|Search)\w+$`).MatchString(action) {
			t.Errorf("%s may write", action)
		}
	}

	c.installChart(t)
	var granted []string
	for _, rule := range must(c.kube.RbacV1().ClusterRoles().Get(t.Context(), "kubeseam", metav1.GetOptions{}))(t).Rules {
		// check has no use for the verb watch, which shows no more than list does.
		verb, verbs, names := "list", []string{"list", "watch"}, []string{""}
		if len(rule.ResourceNames) > 0 {
			verb, verbs, names = "get", []string{"get"}, rule.ResourceNames
		}
		if !slices.Equal(rule.Verbs, verbs) || len(rule.APIGroups) != 1 || slices.Contains(rule.Resources, "secrets") {
			t.Fatalf("this rule may write, or read a Secret: %v", rule)
		}
		for _, resource := range rule.Resources {
			for _, name := range names {
				granted = append(granted, access(verb, rule.APIGroups[0], resource, name))
			}
		}
	}
	expectSameSets(t, "the chart's role", granted, used.kube)
}
