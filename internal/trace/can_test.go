package trace

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/model/access"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	invoice   = "arn:aws:s3:::invoices/2026/a.pdf"
	queue     = "arn:aws:sqs:" + Region + ":" + Account + ":mail"
	dataKey   = "0b3c5e1a-7d2f-4c6b-9a8e-1f2d3c4b5a69"
	firstPod  = "pod/shop/web-a"
	anyObject = "arn:aws:s3:::invoices/*"
)

type edits = []func(*Cluster)

func plainTextDenied() Object {
	return To("*", If(Deny("s3:*", anyObject), "Bool", "aws:SecureTransport", "false"))
}

// withRole gives the web pods the role "web", which may read invoices, through IRSA.
func withRole(changes ...func(*Cluster)) *Cluster {
	c := With(OnManagedEKS, ReadsIAM, Role("web", Allow("s3:GetObject", anyObject)), Bucket("invoices", plainTextDenied()))()
	c.GiveRole("web", c.Pods[:3]...)
	return With(func() *Cluster { return c }, changes...)()
}

func variables(names ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.Pods[0].Spec.Containers[0].Env = nil
		for _, name := range names {
			c.Pods[0].Spec.Containers[0].Env = append(c.Pods[0].Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: "x"})
		}
	}
}

func associatedWith(more Object) func(*Cluster) {
	return func(c *Cluster) {
		variables("AWS_CONTAINER_CREDENTIALS_FULL_URI")(c)
		c.AddPod("kube-system", "agent", "eks/eks-pod-identity-agent:0.1.26", c.Nodes[0])
		association := Object{
			"clusterName":    c.Name,
			"namespace":      Namespace,
			"serviceAccount": "web",
			"associationId":  "a-1",
			"roleArn":        RoleARN("web"),
		}
		for key, value := range more {
			association[key] = value
		}
		c.Extra["aws/associations.json"] = Object{"associations": []Object{association}}
	}
}

func controlledBy(management string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		summary := Object{"Id": "p-regions1", "Name": "regions", "Type": "SERVICE_CONTROL_POLICY"}
		c.Extra["aws/organization.json"] = Object{"Organization": Object{"Id": "o-a1b2c3d4e5", "MasterAccountId": management}}
		c.Extra["aws/list-policies-for-target-"+Account+".json"] = Object{"Policies": []Object{summary}}
		c.Extra["aws/control.json"] = Object{"Policy": Object{"PolicySummary": summary, "Content": PolicyText(statements...)}}
	}
}

func ruleOn(t *testing.T, c *Cluster, who, action, resource string) Ruling {
	t.Helper()
	call, err := access.ParseCall(action, resource, nil)
	if err != nil {
		t.Fatal(err)
	}
	q, err := AskCan(who, "", call)
	if err != nil {
		t.Fatal(err)
	}
	ruling, err := q.Answer(Read(t, c.Files()).Clusters)
	if err != nil {
		t.Fatal(err)
	}
	return ruling
}

func TestCanReadAnObject(t *testing.T) {
	const ofNamespace = "arn:aws:s3:::invoices/${aws:PrincipalTag/kubernetes-namespace}/*"
	onlyThrough := func(id string) func(*Cluster) {
		return Bucket("invoices", To("*", If(Deny("s3:*", anyObject), "StringNotEquals", "aws:SourceVpce", id)))
	}
	openEndpoint := EndpointWith("s3", To("*", Allow("*", "*")))
	chained := edits{
		associatedWith(Object{"targetRoleArn": RoleARN("audit")}),
		Role("audit", Allow("s3:*", "*")),
		func(c *Cluster) {
			c.DescribedRole("audit")["AssumeRolePolicyDocument"] = Document(
				Object{"Effect": "Allow", "Action": "sts:*", "Principal": Object{"AWS": Account}})
		},
	}
	for _, test := range []struct {
		name          string
		edits         edits
		who, resource string
		want          Result
		says          string
	}{
		{name: "by its role", want: Allowed, says: "as role web"},
		{name: "every match", resource: anyObject, want: Allowed},
		{name: "more than the policy covers", resource: "arn:aws:s3:::inv*/*", want: Refused, says: "no policy of role web"},
		{name: "a Deny of some", edits: edits{Role("web", Allow("s3:*", "*"), Deny("s3:*", invoice))}, resource: anyObject, want: Refused},
		{name: "as its ServiceAccount", who: "sa/web", want: Allowed},
		{name: "one old pod of several", edits: edits{variables(), HopLimit(1)}, who: "sa/web", want: Refused, says: ", " + firstPod},
		{name: "falling back", edits: edits{variables()}, want: Allowed, says: "its node's role nodes"},
		{name: "behind a hop limit", edits: edits{variables(), HopLimit(1)}, want: Refused, says: "hop limit"},
		{name: "with keys", edits: edits{variables("AWS_ACCESS_KEY_ID")}, want: Undecided, says: "AWS_ACCESS_KEY_ID"},
		{name: "with a profile", edits: edits{variables("AWS_PROFILE")}, want: Undecided, says: "AWS_PROFILE"},
		{name: "with a mounted folder", edits: edits{variables(), func(c *Cluster) {
			c.Pods[0].Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "aws", MountPath: "/root/.aws"}}
		}}, want: Undecided, says: ".aws"},
		{name: "with all of a Secret", edits: edits{variables(), func(c *Cluster) {
			c.Pods[0].Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{Optional: new(false)}}}
		}}, want: Undecided, says: "envFrom"},
		{name: "not trusted", edits: edits{func(c *Cluster) {
			c.DescribedRole("web")["AssumeRolePolicyDocument"] = Document(To(Account, Allow("sts:AssumeRole", "*")))
		}}, want: Refused, says: "does not trust"},
		{name: "outside its boundary", edits: edits{Boundary("web", Allow("sqs:*", "*"))}, want: Refused, says: "policy limits"},
		{name: "an unread policy", edits: edits{Without("aws/*web-rights*")}, want: Undecided, says: "web-rights"},
		{name: "an unread bucket", edits: edits{Without("aws/s3api-get-*")}, want: Undecided, says: "bucket invoices"},
		{name: "a refusal beside it", edits: edits{Without("aws/s3api-get-*"), Role("web", Deny("*", "*"))}, want: Refused},
		{name: "named by the bucket", edits: edits{Role("web"), Bucket("invoices", To(RoleARN("web"), Allow("s3:*", anyObject)))}, want: Allowed},
		{name: "another account's bucket", edits: edits{File("aws/s3api-list-buckets.json", Object{
			"Buckets": []Object{{"Name": "own"}}, "Owner": Object{"ID": "1"},
		})}, want: Refused, says: "bucket invoices"},
		{name: "a narrow endpoint", edits: edits{EndpointWith("s3", To("*", Allow("*", "arn:aws:s3:::other/*")))}, want: Refused, says: "vpce-"},
		{name: "another service's endpoint", edits: edits{EndpointWith("sts", To("*", Deny("*", "*")))}, want: Allowed},
		{name: "unread endpoints", edits: edits{Without("aws/endpoints.json")}, want: Undecided},
		{name: "through the endpoint that is asked for", edits: edits{openEndpoint, onlyThrough(ID("vpce", "s3"))}, want: Allowed},
		{name: "through none", edits: edits{onlyThrough(ID("vpce", "s3"))}, want: Refused},
		{name: "a role has no place", edits: edits{onlyThrough(ID("vpce", "s3"))}, who: RoleARN("web"), want: Undecided},
		{name: "a session's tag", edits: edits{associatedWith(nil), Role("web", Allow("s3:*", ofNamespace))}, resource: "arn:aws:s3:::invoices/shop/a", want: Allowed},
		{
			name: "without tags", edits: edits{associatedWith(Object{"disableSessionTags": true}), Role("web", Allow("s3:*", ofNamespace))},
			resource: "arn:aws:s3:::invoices/shop/a", want: Refused,
		},
		{name: "a session's policy", edits: edits{associatedWith(Object{"policy": PolicyText(Allow("sqs:*", "*"))})}, want: Refused, says: "a-1"},
		{name: "a target that it may not assume", edits: chained, want: Refused, says: "may not assume its target"},
		{name: "a target", edits: append(edits{Role("web", Allow("sts:*", RoleARN("audit")))}, chained...), want: Allowed, says: "role audit"},
		{name: "the organization", edits: edits{controlledBy("999988887777", Deny("s3:*", "*"))}, want: Refused, says: "regions"},
		{name: "its management account", edits: edits{controlledBy(Account, Deny("s3:*", "*"))}, want: Allowed},
		{name: "a bucket's Deny under a pattern", edits: edits{Role("web", Allow("s3:*", "*")), Bucket("invoices", To("*", Deny("s3:*", invoice)))}, resource: "*", want: Refused, says: "bucket invoices"},
		{name: "a bucket's Allow under a pattern", edits: edits{Role("web"), Bucket("invoices", To("*", Allow("s3:*", "*")))}, resource: "*", want: Refused},
		{name: "a placeholder", resource: "arn:aws:s3:::${BUCKET}/a", want: Undecided},
		{name: "a second container's role", edits: edits{Role("other"), func(c *Cluster) {
			second := *c.Pods[0].Spec.Containers[0].DeepCopy()
			second.Name, second.Env[0].Value = "second", RoleARN("other")
			c.Pods[0].Spec.Containers = append(c.Pods[0].Spec.Containers, second, corev1.Container{Name: "proxy", Image: "envoy"})
		}}, want: Refused, says: "role other"},
		{name: "a plan deletes the role", edits: edits{Plans(Deletes("aws_iam_role.web", Object{"id": "web", "name": "web", "arn": RoleARN("web")}))}, want: Refused, says: "deletes role web"},
		{name: "after a plan", edits: edits{Plans(Deletes("aws_iam_role_policy_attachment.web",
			Object{"id": "web-1", "role": "web", "policy_arn": PolicyARN("web-rights")}))}, want: Refused},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := ruleOn(t, withRole(test.edits...), cmp.Or(test.who, firstPod), "s3:GetObject", cmp.Or(test.resource, invoice))
			if r.Answer != test.want || !strings.Contains(r.Summary, test.says) {
				t.Errorf("%s, want %s with %q: %s", r.Answer, test.want, test.says, r.Summary)
			}
			if isBroken := len(Marked(r.Paths, Broken)) > 0; isBroken != (r.Answer == Refused) {
				t.Errorf("%s, and a hop is broken: %t", r.Answer, isBroken)
			}
			if r.Answer == Undecided && len(Marked(r.Paths, Unknown)) == 0 {
				t.Error("no hop says what is missing")
			}
		})
	}
}

func TestCanMakeOtherCalls(t *testing.T) {
	c := withRole(
		Role("web", Allow("*", "*")),
		Key(dataKey, "Disabled", DeferToIAM()),
		Repository(Account, "web", To("*", Deny("ecr:*", "*"))),
	)
	for _, test := range []struct {
		action, resource string
		want             Result
	}{
		{"kms:DescribeKey", KeyARN(dataKey), Allowed},
		{"kms:Decrypt", KeyARN(dataKey), Refused},
		{"kms:DescribeKey", strings.Replace(KeyARN(dataKey), Region, "eu-west-1", 1), Undecided},
		{"kms:Decrypt", "*", Undecided},
		{"sts:AssumeRole", RoleARN("unread"), Undecided},
		{"ecr:BatchGetImage", "arn:aws:ecr:" + Region + ":" + Account + ":repository/w*", Refused},
		{"ecr:BatchGetImage", "arn:aws:ecr:eu-west-1:" + Account + ":repository/web", Undecided},
		{"ecr:BatchGetImage", "arn:aws:ecr:" + Region + ":602401143452:repository/eks/coredns", Allowed},
		{"ecr:PutImage", "arn:aws:ecr:" + Region + ":602401143452:repository/eks/coredns", Undecided},
	} {
		if r := ruleOn(t, c, firstPod, test.action, test.resource); r.Answer != test.want {
			t.Errorf("want %s: %s", test.want, r.Summary)
		}
	}
	if r := ruleOn(t, withRole(Role("web", Deny("*", "*"))), firstPod, "sts:GetCallerIdentity", "*"); r.Answer != Allowed {
		t.Errorf("no policy can refuse it: %s", r.Summary)
	}
}

func TestCanAsThePluginOfAPlannedCluster(t *testing.T) {
	c := With(
		OnManagedEKS,
		ReadsIAM,
		Plans(Creates("aws_eks_addon.cni", Object{"cluster_name": "prod", "addon_name": "vpc-cni"})),
	)()
	c.Nodes[0].Labels[corev1.LabelOSStable] = "linux"
	if r := ruleOn(t, c, "ds/aws-node", "ec2:AssignPrivateIpAddresses", "*"); r.Answer != Allowed {
		t.Errorf("want its node's role: %s", r.Summary)
	}
}

func TestDenialWithoutAResourceStandsOnlyIfAllAreRefused(t *testing.T) {
	for action, isBroken := range map[string]bool{"s3:GetObject": false, "sqs:SendMessage": true} {
		answer, err := ask(
			t,
			withRole(),
			"User: arn:aws:sts::"+Account+":assumed-role/web/1 is not authorized to perform: "+action,
		)
		if err != nil || answer.IsBroken() != isBroken {
			t.Fatalf("%s: broken: %t, %v", action, answer.IsBroken(), err)
		}
		for _, step := range Marked(answer.Paths, Broken) {
			if strings.Contains(step.Remedy.String(), `"*"`) {
				t.Errorf("the remedy grants every resource: %s", step.Remedy)
			}
		}
	}
}

var printedStatement = regexp.MustCompile(`\{"Effect".*\}`)

// The statement in each remedy allows the call once it is where the remedy says, and allows no neighbouring one.
func TestRemedyAllowsTheCallAndNoMore(t *testing.T) {
	everything := Role("web", Allow("*", "*"))
	for _, test := range []struct {
		name, action, other, resource string
		place                         func(statements ...Object) func(*Cluster)
	}{
		{"role", "sqs:SendMessage", "sqs:DeleteQueue", queue, func(s ...Object) func(*Cluster) { return Role("web", s...) }},
		{"boundary", "sqs:SendMessage", "sqs:DeleteQueue", queue, func(s ...Object) func(*Cluster) { return Boundary("web", s...) }},
		{"key", "kms:Decrypt", "kms:Encrypt", KeyARN(dataKey), func(s ...Object) func(*Cluster) { return Key(dataKey, "Enabled", s...) }},
		{"endpoint", "s3:PutObject", "s3:DeleteObject", invoice, func(s ...Object) func(*Cluster) { return EndpointWith("s3", s...) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			unrelated := To("*", Allow("kms:ListGrants", "*"))
			refused := ruleOn(t, withRole(everything, test.place(unrelated)), firstPod, test.action, test.resource)
			var statement Object
			printed := strings.NewReader(printedStatement.FindString(refused.Remedy.String()))
			if err := json.NewDecoder(printed).Decode(&statement); err != nil || refused.Answer != Refused {
				t.Fatalf("%s, with the remedy %s: %v", refused.Answer, refused.Remedy, err)
			}
			mended := withRole(everything, test.place(unrelated, statement))
			if r := ruleOn(t, mended, firstPod, test.action, test.resource); r.Answer != Allowed {
				t.Errorf("after %v: %s", statement, r.Summary)
			}
			if r := ruleOn(t, mended, firstPod, test.other, test.resource); r.Answer != Refused {
				t.Errorf("after %v: %s", statement, r.Summary)
			}
		})
	}
}

func TestRemedyInTerraformsTerms(t *testing.T) {
	attachment := Object{"id": "web-1", "role": "web", "policy_arn": PolicyARN("web-rights")}
	c := withRole(Plans(
		Keeps("aws_iam_role.web", Object{"id": "web", "name": "web", "arn": RoleARN("web")}),
		Deletes("aws_iam_role_policy_attachment.web", attachment),
	))
	remedy := ruleOn(t, c, firstPod, "s3:GetObject", invoice).Remedy
	for _, words := range []string{"This plan deletes aws_iam_role_policy_attachment.web", "give aws_iam_role.web an aws_iam_role_policy"} {
		if !strings.Contains(remedy.String(), words) || len(remedy.Commands()) > 0 {
			t.Errorf("want %q and no command: %s", words, remedy)
		}
	}
}

func TestDenialNamesWhoUsesTheRole(t *testing.T) {
	c := withRole(func(c *Cluster) { OwnedBy(c.Pods[0], "ReplicaSet", "web-5d9f") })
	answer, err := ask(
		t,
		c,
		"User: arn:aws:sts::"+Account+":assumed-role/web/1 is not authorized to perform: sqs:SendMessage on resource: "+queue,
	)
	if err != nil || !answer.IsBroken() {
		t.Fatalf("broken: %t, %v", answer.IsBroken(), err)
	}
	if users := answer.Paths[0].Steps[0].Evidence[1].Value; !strings.Contains(users, "deployment/shop/web") {
		t.Errorf("the users are %s", users)
	}
}
