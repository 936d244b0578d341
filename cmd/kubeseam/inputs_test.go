package main

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// A layout is files in the folder "in", and what check says of them.
type layout struct {
	name string
	// cluster, if set, is saved too.
	cluster func() *testcluster.Cluster
	files   map[string]string
	args    string
	code    int
	// says and saysNot are words of the output.
	says, saysNot []string
}

func (d *desk) save(cluster *testcluster.Cluster) {
	if err := os.CopyFS(d.dir+"/in", cluster.Files()); err != nil {
		d.Fatal(err)
	}
}

func expectLayouts(t *testing.T, layouts ...layout) {
	for _, l := range layouts {
		t.Run(l.name, func(t *testing.T) {
			d := newDesk(t)
			if l.cluster != nil {
				d.save(l.cluster())
			}
			for name, text := range l.files {
				d.write("in/"+name, text)
			}
			if !strings.Contains(l.args, "in/") {
				l.args += " in"
			}
			said := d.expect("", "check --verbose --fail-on warning "+l.args, l.code, l.says...)
			for _, words := range l.saysNot {
				if strings.Contains(said, words) {
					t.Errorf("it says %q: %s", words, said)
				}
			}
		})
	}
}

func words(all ...string) []string { return all }

var onEKS = testcluster.OnEKS("2.8.0")

// service returns a manifest that is at fault unless the scheme is one that exists.
func service(scheme string) string {
	return `apiVersion: v1
kind: Service
metadata:
  name: orders
  namespace: shop
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip
    service.beta.kubernetes.io/aws-load-balancer-scheme: ` + scheme + `
spec:
  type: LoadBalancer
  ports: [{port: 80}]
`
}

const ofScheme = "--only lb-annotation-ignored"

func TestARepositoryAsItIs(t *testing.T) {
	const chart, template = "apiVersion: v2\nname: shop\n", "apiVersion: v1\nkind: Service\n{{- if .Values.x }}\nspec: {}\n{{- end }}\n"
	const kustomization = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
	page, faulty, sound := "# Shop\n\nDo not write this:\n\n```yaml\n"+service("public")+"```\n", service(
		"public"), service("internal")
	expectLayouts(
		t,
		layout{
			name:    "a manifest",
			cluster: onEKS,
			files:   map[string]string{"a.yaml": faulty},
			args:    ofScheme,
			code:    1,
			says:    words("service/shop/orders"),
		},
		layout{name: "an example in prose", cluster: onEKS, files: map[string]string{"README.md": page}, args: ofScheme},
		layout{
			name:    "prose that is named",
			cluster: onEKS,
			files:   map[string]string{"README.md": page},
			args:    ofScheme + " in/k8s in/README.md",
			code:    1,
		},
		layout{
			name:    "source code",
			cluster: onEKS,
			files:   map[string]string{"a.py": "x = 1\nreply = \\\n  {\n\"apiVersion\": None,"},
			args:    ofScheme,
		},
		layout{name: "a chart beside a manifest", cluster: onEKS, args: ofScheme, code: 1, says: words("helm template"),
			files: map[string]string{"chart/Chart.yaml": chart, "chart/templates/a.yaml": template, "a.yaml": faulty}},
		layout{
			name:  "a template that is named",
			files: map[string]string{"a.yaml": template},
			args:  "in/a.yaml",
			code:  2,
			says:  words("helm template"),
		},
		layout{
			name:    "a rendered chart",
			cluster: onEKS,
			files:   map[string]string{"shop/templates/a.yaml": faulty},
			args:    ofScheme,
			code:    1,
		},
		layout{name: "a chart that concerns no cluster", says: words("holds nothing that concerns a cluster"),
			files: map[string]string{"a.yaml": "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: a}\n"}},
		layout{
			name:    "a fragment",
			cluster: onEKS,
			files:   map[string]string{"a.yaml": "apiVersion: v1\nkind: Service\nspec: {}\n"},
			args:    ofScheme,
		},
		layout{
			name:    "a damaged reply",
			cluster: onEKS,
			files:   map[string]string{"b.json": `{"Subnets": [{"SubnetId": "sub`},
			code:    2,
			says:    words("cut short"),
		},
		layout{name: "a template is not passed", cluster: onEKS, args: ofScheme + " --strict", code: 3,
			files: map[string]string{"chart/Chart.yaml": chart, "chart/templates/a.yaml": faulty}},
		layout{
			name:    "a script's variable makes no template",
			cluster: onEKS,
			args:    ofScheme,
			code:    2,
			says:    words("service/shop/orders"),
			files: map[string]string{
				"a.yaml": faulty + "---\napiVersion: v1\nkind: ConfigMap\ndata:\n  run: echo ${HOME}\n   bad: indent\n",
			},
		},
		layout{
			name:    "a word for a person to replace",
			cluster: onEKS,
			files:   map[string]string{"a.yaml": service("changeme")},
			args:    ofScheme + " --strict",
			code:    3,
		},
		layout{
			name:    "a patch is no object",
			cluster: onEKS,
			args:    ofScheme + " --strict",
			code:    3,
			says:    words("kubectl kustomize"),
			files:   map[string]string{"kustomization.yaml": kustomization + "patches: [{path: a.yaml}]\n", "a.yaml": faulty},
		},
		layout{
			name:    "a resource gets its namespace",
			cluster: onEKS,
			args:    ofScheme,
			code:    1,
			says:    words("service/blog/orders"),
			files: map[string]string{
				"kustomization.yaml": kustomization + "namespace: blog\nresources: [a.yaml]\n",
				"a.yaml":             faulty,
			},
		},
		layout{
			name:    "a patched resource is unknown",
			cluster: onEKS,
			args:    ofScheme + " --strict",
			code:    3,
			files: map[string]string{
				"kustomization.yaml": kustomization + "resources: [a.yaml]\npatches: [{path: b.yaml}]\n",
				"a.yaml":             faulty,
				"b.yaml":             sound,
			},
		},
		layout{
			name:    "a placeholder",
			cluster: onEKS,
			files:   map[string]string{"a.yaml": service("${SCHEME}")},
			args:    ofScheme + " --strict",
			code:    3,
			says:    words("placeholders"),
		},
		layout{
			name:    "a fault in the first overlay",
			cluster: onEKS,
			files:   map[string]string{"dev/a.yaml": faulty, "prod/a.yaml": sound},
			args:    ofScheme,
			code:    1,
			says:    words("dev/a.yaml"),
		},
		layout{
			name:    "a fault in the last",
			cluster: onEKS,
			files:   map[string]string{"dev/a.yaml": sound, "prod/a.yaml": faulty},
			args:    ofScheme,
			code:    1,
			says:    words("prod/a.yaml"),
		},
		layout{
			name:    "two sound overlays",
			cluster: onEKS,
			files:   map[string]string{"dev/a.yaml": sound, "prod/a.yaml": service("internet-facing")},
			args:    ofScheme + " --strict",
		},
		layout{
			name:    "lines that end in CR",
			cluster: onEKS,
			files:   map[string]string{"a.yaml": strings.ReplaceAll(faulty, "\n", "\r")},
			args:    ofScheme,
			code:    1,
		},
		layout{
			name: "flattened by PowerShell",
			code: 2,
			says: words("-Depth"),
			files: map[string]string{
				"a.json": `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Service", "metadata": "@{name=web}"}]}`,
			},
		},
	)
}

func TestWhatKustomizeChangesIsUnknown(t *testing.T) {
	const object = "apiVersion: v1\\nkind: Service\\nmetadata: {name: orders, namespace: shop}\\n"
	const scheme = "service.beta.kubernetes.io/aws-load-balancer-scheme"
	for overlay, code := range map[string]int{
		"commonAnnotations: {team: shop}":                                                    1,
		"patches: [{target: {kind: Ingress}, patch: '[]'}]":                                  1,
		"commonAnnotations: {" + scheme + ": internal}":                                      3,
		"patches: [{target: {kind: 'Service|Ingress'}, patch: '[]'}]":                        3,
		`patches: [{patch: "$patch: delete\n` + object + `"}]`:                               3,
		`patchesStrategicMerge: ["kind: Secret\n---\n` + object + `spec: {type: NodePort}"]`: 3,
		"transformers: [t.yaml]":                                                             3,
		"replacements: [{path: r.yaml}]":                                                     3,
		"namePrefix: prod-":                                                                  3,
	} {
		files := map[string]string{
			"base/a.yaml":             service("public"),
			"base/kustomization.yaml": "resources: [a.yaml]\n",
			"prod/kustomization.yaml": "resources: [../base]\n" + overlay + "\n",
		}
		withDev := maps.Clone(files)
		withDev["dev/kustomization.yaml"] = "resources: [../base]\n"
		expectLayouts(t,
			layout{name: overlay, cluster: onEKS, files: files, args: ofScheme + " --strict", code: code},
			layout{name: "beside an overlay that changes nothing", cluster: onEKS, files: withDev, args: ofScheme, code: 1},
		)
	}
}

const nodePool = "---\napiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: default}\n" +
	"spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: default}}}}\n"

func TestAnInstallersDefaults(t *testing.T) {
	const eksctl = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod, region: us-east-1, tags: {karpenter.sh/discovery: prod}}\n"
	const ofSelectors = "--only karpenter-selector-mismatch --strict"
	class := func(value string) string {
		terms := "[{tags: {karpenter.sh/discovery: " + value + "}}]"
		return "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default}\n" +
			"spec: {role: nodes, subnetSelectorTerms: " + terms + ", securityGroupSelectorTerms: " + terms + "}\n" + nodePool
	}
	plan := func(access string) map[string]string {
		return map[string]string{
			"plan.json": `{"format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": [{"address": "aws_eks_cluster.this",
			"mode": "managed", "type": "aws_eks_cluster", "name": "this", "change": {"actions": ["create"], "after": {"name": "prod", "access_config": [{` + access + `}]}}}]}`,
		}
	}
	expectLayouts(
		t,
		layout{
			name:  "eksctl's stacks pass their tags on",
			files: map[string]string{"a.yaml": eksctl, "b.yaml": class("prod")},
			args:  ofSelectors,
			code:  3,
			says:  words("karpenter-selector-mismatch (1 subject judged) needs EC2NodeClasses"),
		},
		layout{
			name:  "but no other",
			files: map[string]string{"a.yaml": eksctl, "b.yaml": class("other")},
			args:  ofSelectors,
			code:  1,
		},
		layout{
			name: "a file that only adds a node group",
			args: ofSelectors,
			code: 3,
			files: map[string]string{
				"a.yaml": eksctl + "managedNodeGroups: [{name: a, subnets: [subnet-0a]}]\n",
				"b.yaml": class("other"),
			},
		},
		layout{
			name:  "Terraform sends false for the creator's flag",
			files: plan(`"authentication_mode": "API"`),
			args:  "--only admin-lockout",
			code:  1,
			says:  words("1 error"),
		},
		layout{
			name: "a user is no node's role",
			args: "--only node-role-unmapped --strict",
			code: 3,
			files: map[string]string{"plan.json": strings.Replace(
				plan(`"authentication_mode": "API"`)["plan.json"],
				"[",
				`[{"address": "aws_eks_node_group.a", "mode": "managed", "type": "aws_eks_node_group", "name": "a",
			"change": {"actions": ["create"], "after": {"cluster_name": "prod", "node_group_name": "a", "node_role_arn": "arn:aws:iam::111122223333:user/a"}}}, `,
				1,
			)},
		},
		layout{
			name:  "a creator's flag that is set",
			files: plan(`"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": true`),
			args:  "--only admin-lockout",
			code:  1,
			says:  words("1 warning"),
		},
	)
}
